apiVersion: coordination.k8s.io/v1
kind: Lease
cases:
- name: an empty one
  create: {}
  want: {spec: {}}
  cells: {Holder: ''}

- name: a held one
  create: {spec: {holderIdentity: me, leaseDurationSeconds: 1, leaseTransitions: 0, renewTime: '2024-01-02T04:04:05.123456+01:00'}}
  want: {spec: {holderIdentity: me, leaseDurationSeconds: 1, renewTime: '2024-01-02T03:04:05.123456Z', leaseTransitions: 0}}
  cells: {Holder: me}

- name: numbers out of range
  create: {spec: {leaseDurationSeconds: 0, leaseTransitions: -1}}
  errors:
    - "spec.leaseDurationSeconds Invalid"
    - "spec.leaseTransitions Invalid"

- name: coordinated election is off
  create: {spec: {strategy: OldestEmulationVersion, preferredHolder: me}}
  want: {spec: {}}
  cells: {Holder: ''}

apiVersion: v1
kind: PersistentVolume
base: {spec: {accessModes: [ReadWriteMany, ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}
columns: [Name, Capacity, Access Modes, Reclaim Policy, Status, Claim, StorageClass, VolumeAttributesClass, Reason, Age, +VolumeMode]
cases:
- name: the defaults
  want: {metadata: {}, spec: {capacity: {storage: 1Gi}, hostPath: {path: /data, type: ''}, accessModes: [ReadWriteMany, ReadWriteOnce], persistentVolumeReclaimPolicy: Retain,
      volumeMode: Filesystem}, status: {phase: Pending, lastPhaseTransitionTime: NOW}}
  row: "1Gi|RWO,RWX|Retain|Pending|||<unset>||Filesystem"

- name: nothing
  with: {spec: {accessModes: null, capacity: null, hostPath: null}}
  errors:
  - "spec Required"
  - "spec.accessModes Required"
  - "spec.capacity NotSupported"
  - "spec.capacity Required"

- name: bad values
  with: {spec: {accessModes: [x], capacity: {storage: 0}, persistentVolumeReclaimPolicy: x, volumeMode: x, nfs: {server: s, path: /}}}
  errors:
  - "spec.accessModes NotSupported"
  - "spec.capacity[storage] Invalid"
  - "spec.nfs Forbidden"
  - "spec.persistentVolumeReclaimPolicy NotSupported"
  - "spec.volumeMode NotSupported"

- name: a local one needs its node
  with: {spec: {hostPath: null, local: {path: /x}}}
  errors:
  - "spec.nodeAffinity Required"

- name: its source is fixed
  patch: {spec: {volumeMode: Block, hostPath: {path: /other}}}
  errors:
  - "spec.persistentvolumesource Forbidden"
  - "volumeMode Invalid"

- name: bound
  with: {spec: {storageClassName: fast, claimRef: {namespace: 'n', name: c}}}
  patch: {status: {phase: Bound}}
  subresource: status
  want: {spec: {claimRef: {namespace: 'n', name: c}, storageClassName: fast}, status: {phase: Bound}}
  row: "1Gi|RWO,RWX|Retain|Bound|n/c|fast|<unset>||Filesystem"

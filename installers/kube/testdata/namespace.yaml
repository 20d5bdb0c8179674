apiVersion: v1
kind: Namespace
cases:
- name: a new one is active, labelled and finalized
  create: {}
  want: {metadata: {labels: {kubernetes.io/metadata.name: test}}, spec: {finalizers: [kubernetes]}, status: {phase: Active}}
  cells: {Status: Active}

- name: its own finalizers are kept
  create: {spec: {finalizers: [example.com/a]}}
  want: {metadata: {labels: {kubernetes.io/metadata.name: test}}, spec: {finalizers: [example.com/a, kubernetes]}, status: {phase: Active}}
  cells: {Status: Active}

- name: the name label cannot be forged
  create: {metadata: {labels: {kubernetes.io/metadata.name: other, a: b}}}
  want: {metadata: {labels: {a: b, kubernetes.io/metadata.name: test}}, spec: {finalizers: [kubernetes]}, status: {phase: Active}}
  cells: {Status: Active}

- name: a finalizer needs a domain
  create: {spec: {finalizers: [mine]}}
  errors:
    - "spec.finalizers Invalid"

- name: a finalizer must be a qualified name
  create: {spec: {finalizers: [example.com/a b]}}
  errors:
    - "spec.finalizers Invalid"

- name: an update leaves the finalizers alone
  create: {}
  patch: {spec: {finalizers: []}}
  want: {metadata: {labels: {kubernetes.io/metadata.name: test}}, spec: {finalizers: [kubernetes]}, status: {phase: Active}}
  cells: {Status: Active}

- name: an update cannot drop the name label
  create: {}
  patch: {metadata: {labels: null}}
  want: {metadata: {labels: {kubernetes.io/metadata.name: test}}, spec: {finalizers: [kubernetes]}, status: {phase: Active}}
  cells: {Status: Active}

- name: it cannot terminate before it is deleted
  create: {}
  patch: {status: {phase: Terminating}}
  subresource: status
  errors:
    - "status.Phase Invalid"

- name: an empty phase is Active
  create: {}
  patch: {status: {phase: null}}
  subresource: status
  want: {metadata: {labels: {kubernetes.io/metadata.name: test}}, spec: {finalizers: [kubernetes]}, status: {phase: Active}}
  cells: {Status: Active}

apiVersion: v1
kind: ServiceAccount
cases:
- name: secrets keep only their names
  create: {secrets: [{name: a, namespace: other, kind: Secret}], imagePullSecrets: [{name: b}], automountServiceAccountToken: false}
  want: {secrets: [{name: a}], imagePullSecrets: [{name: b}], automountServiceAccountToken: false}
  cells: {Secrets: '1'}

- name: also in an update
  create: {}
  patch: {secrets: [{name: a, namespace: other}, {name: b}]}
  want: {secrets: [{name: a}, {name: b}]}
  cells: {Secrets: '2'}

- name: a finalizer needs a domain
  create: {metadata: {finalizers: [hold]}}
  errors:
    - "metadata.finalizers[0] Invalid"

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
cases:
- name: an account
  create: {roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: ServiceAccount, name: s, namespace: ns}]}
  want: {subjects: [{kind: ServiceAccount, name: s, namespace: ns}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: r}}
  cells: {Role: ClusterRole/r, Users: '', Groups: '', ServiceAccounts: ns/s}

- name: a Role cannot be bound
  create: {roleRef: {kind: Role, name: r}}
  errors:
    - "roleRef.kind NotSupported"

- name: an account needs its namespace
  create: {roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: ServiceAccount, name: s}]}
  errors:
    - "subjects[0].namespace Required"

apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
cases:
- name: API groups are filled in
  create: {roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: u}, {kind: User, name: v}, {kind: Group, name: g}, {kind: ServiceAccount, name: s}]}
  want: {subjects: [{kind: User, apiGroup: rbac.authorization.k8s.io, name: u}, {kind: User, apiGroup: rbac.authorization.k8s.io, name: v}, {kind: Group, apiGroup: rbac.authorization.k8s.io, name: g}, {kind: ServiceAccount, name: s}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}}
  cells: {Role: Role/r, Users: 'u, v', Groups: g, ServiceAccounts: /s}

- name: no role
  create: {}
  errors:
    - "roleRef.kind NotSupported"
    - "roleRef.name Required"

- name: a bad role
  create: {roleRef: {apiGroup: x, kind: Role, name: a/b}}
  errors:
    - "roleRef.apiGroup NotSupported"
    - "roleRef.name Invalid"

- name: bad subjects
  create: {roleRef: {kind: Role, name: r}, subjects: [{}, {kind: User, name: u, apiGroup: x}, {kind: ServiceAccount, name: A, apiGroup: x}]}
  errors:
    - "subjects[0].kind NotSupported"
    - "subjects[0].name Required"
    - "subjects[1].apiGroup NotSupported"
    - "subjects[2].apiGroup NotSupported"
    - "subjects[2].name Invalid"

- name: the role cannot change
  create: {roleRef: {kind: Role, name: r}}
  patch: {roleRef: {name: s}}
  errors:
    - "roleRef Invalid"

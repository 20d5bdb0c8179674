apiVersion: rbac.authorization.k8s.io/v1
kind: Role
cases:
- name: no rules
  create: {}
  want: {rules: null}

- name: a rule
  create: {rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}
  want: {rules: [{verbs: [get], apiGroups: [''], resources: [pods]}]}

- name: an empty rule
  create: {rules: [{}]}
  errors:
    - "rules[0].apiGroups Required"
    - "rules[0].resources Required"
    - "rules[0].verbs Required"

- name: URLs need a ClusterRole
  create: {rules: [{nonResourceURLs: [/x], verbs: [get]}]}
  errors:
    - "rules[0].nonResourceURLs Invalid"

- name: a finalizer needs a domain
  create: {metadata: {finalizers: [hold]}}
  errors:
    - "metadata.finalizers[0] Invalid"

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
cases:
- name: URLs
  create: {rules: [{nonResourceURLs: [/x], verbs: [get]}]}
  want: {rules: [{verbs: [get], nonResourceURLs: [/x]}]}

- name: URLs and resources in one rule
  create: {rules: [{nonResourceURLs: [/x], resourceNames: [a], verbs: [get]}]}
  errors:
    - "rules[0].nonResourceURLs Invalid"

- name: aggregation
  create: {aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/a: b}}]}}
  want: {rules: null, aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/a: b}}]}}

- name: aggregation needs a selector
  create: {aggregationRule: {}}
  errors:
    - "aggregationRule.clusterRoleSelectors Required"

- name: a bad selector
  create: {aggregationRule: {clusterRoleSelectors: [{matchExpressions: [{key: a, operator: In}]}]}}
  errors:
    - "aggregationRule.clusterRoleSelectors[0] Invalid"
    - "aggregationRule.clusterRoleSelectors[0].matchExpressions[0].values Required"

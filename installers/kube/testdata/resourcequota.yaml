apiVersion: v1
kind: ResourceQuota
cases:
- name: amounts are made canonical
  create: {spec: {hard: {count/configmaps: 1000, cpu: 0.0001, memory: 1024Mi, hugepages-2Mi: 1, requests.example.com/gpu: 0.5}}}
  want: {spec: {hard: {count/configmaps: 1k, cpu: 1m, hugepages-2Mi: '1', memory: 1Gi, requests.example.com/gpu: 500m}}, status: {}}
  cells: {Request: '', Limit: ''}

- name: bad names
  create: {spec: {hard: {widgets: 1, storage: 1, a/b/c: 1}}}
  errors:
    - "spec.hard[a/b/c] Invalid"
    - "spec.hard[storage] Invalid"
    - "spec.hard[widgets] Invalid"

- name: bad amounts
  create: {spec: {hard: {cpu: -1, secrets: 1.5, count/secrets: 500m}}}
  errors:
    - "spec.hard[count/secrets] Invalid"
    - "spec.hard[cpu] Invalid"
    - "spec.hard[secrets] Invalid"

- name: scopes
  create: {spec: {hard: {pods: 1, cpu: 1, count/secrets: 1}, scopes: [Terminating, NotBestEffort]}}
  want: {spec: {hard: {count/secrets: '1', cpu: '1', pods: '1'}, scopes: [Terminating, NotBestEffort]}, status: {}}
  cells: {Request: '', Limit: ''}

- name: an unknown scope
  create: {spec: {scopes: [Other]}}
  errors:
    - "spec.scopes Invalid"

- name: opposite scopes
  create: {spec: {scopes: [Terminating, NotTerminating]}}
  errors:
    - "spec.scopes Invalid"

- name: a scope that does not apply
  create: {spec: {hard: {cpu: 1}, scopes: [BestEffort]}}
  errors:
    - "spec.scopes Invalid"

- name: a storage scope
  create: {spec: {hard: {requests.storage: 1}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: In, values: [a]}]}}}
  want: {spec: {hard: {requests.storage: '1'}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: In, values: [a]}]}}, status: {}}
  cells: {Request: '', Limit: ''}

- name: a selector without values
  create: {spec: {scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: In}]}}}
  errors:
    - "spec.scopeSelector.matchExpressions.operator Invalid"
    - "spec.scopeSelector.matchExpressions.values Required"

- name: a selector with needless values
  create: {spec: {hard: {secrets: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Exists, values: [a]}]}}}
  errors:
    - "spec.scopeSelector.matchExpressions Invalid"
    - "spec.scopeSelector.matchExpressions.values Invalid"

- name: an unknown operator
  create: {spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Is}]}}}
  errors:
    - "spec.scopeSelector.matchExpressions.operator Invalid"

- name: scopes are immutable
  create: {spec: {scopes: [Terminating]}}
  patch: {spec: {scopes: null}}
  errors:
    - "spec.scopes Invalid"

- name: usage
  create: {}
  patch: {status: {hard: {secrets: 2, count/a: 3, limits.cpu: 1}, used: {secrets: 1}}}
  subresource: status
  want: {spec: {}, status: {hard: {count/a: '3', limits.cpu: '1', secrets: '2'}, used: {secrets: '1'}}}
  cells: {Request: 'count/a: 0/3, secrets: 1/2', Limit: 'limits.cpu: 0/1'}

- name: negative usage
  create: {}
  patch: {status: {used: {secrets: -1}}}
  subresource: status
  errors:
    - "status.used[secrets] Invalid"

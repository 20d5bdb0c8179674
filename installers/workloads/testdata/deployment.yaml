apiVersion: apps/v1
kind: Deployment
base: {spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: 'i:1'}]}}}}
columns: [Name, Ready, Up-to-date, Available, Age, +Containers, +Images, +Selector]
cases:
- name: the defaults
  want: {metadata: {generation: 1}, spec: {replicas: 1, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {
          containers: [{name: a, image: 'i:1', resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
              imagePullPolicy: IfNotPresent}], restartPolicy: Always, terminationGracePeriodSeconds: 30, dnsPolicy: ClusterFirst, securityContext: {},
          schedulerName: default-scheduler}}, strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 25%, maxSurge: 25%}}, revisionHistoryLimit: 10,
      progressDeadlineSeconds: 600}, status: {}}
  row: "0/1|0|0|a|i:1|app=a"

- name: recreated
  with: {spec: {strategy: {type: Recreate}}}
  want: {spec: {strategy: {rollingUpdate: null, type: Recreate}}}
  row: "0/1|0|0|a|i:1|app=a"

- name: no selector
  with: {spec: {selector: null}}
  errors:
  - "spec.selector Required"
  - "spec.template.metadata.labels Invalid"

- name: an empty selector
  with: {spec: {selector: {matchLabels: null}}}
  errors:
  - "spec.selector Invalid"

- name: a selector that misses
  with: {spec: {selector: {matchLabels: {app: b}}}}
  errors:
  - "spec.template.metadata.labels Invalid"

- name: bad numbers
  with: {spec: {replicas: -1, minReadySeconds: 700, revisionHistoryLimit: -1}}
  errors:
  - "spec.progressDeadlineSeconds Invalid"
  - "spec.replicas Invalid"
  - "spec.revisionHistoryLimit Invalid"

- name: a bad template
  with: {spec: {template: {metadata: {annotations: {a b: c}}, spec: {containers: [{name: a}]}}}}
  errors:
  - "spec.template.annotations Invalid"
  - "spec.template.spec.containers[0].image Required"

- name: a rolling recreation
  with: {spec: {strategy: {type: Recreate, rollingUpdate: {}}}}
  errors:
  - "spec.strategy.rollingUpdate Forbidden"

- name: an unknown strategy
  with: {spec: {strategy: {type: x}}}
  errors:
  - "spec.strategy NotSupported"

- name: no way forward
  with: {spec: {strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}}}
  errors:
  - "spec.strategy.rollingUpdate.maxUnavailable Invalid"

- name: bad shares
  with: {spec: {strategy: {rollingUpdate: {maxSurge: '1', maxUnavailable: 101%}}}}
  errors:
  - "spec.strategy.rollingUpdate.maxSurge Invalid"
  - "spec.strategy.rollingUpdate.maxUnavailable Invalid"

- name: its selector is fixed
  patch: {spec: {selector: {matchLabels: {b: c}}, template: {metadata: {labels: {b: c}}}}}
  errors:
  - "spec.selector Invalid"

- name: scaled
  patch: {spec: {replicas: 3}}
  subresource: scale
  want: {metadata: {}, spec: {replicas: 3}, status: {replicas: 0, selector: app=a}}
  row: "0/3|0|0|a|i:1|app=a"

- name: scaled below zero
  patch: {spec: {replicas: -1}}
  subresource: scale
  errors:
  - "spec.replicas Invalid"

- name: a status
  patch: {status: {replicas: 2, readyReplicas: 1, updatedReplicas: 2, availableReplicas: 1}}
  subresource: status
  want: {status: {replicas: 2, updatedReplicas: 2, readyReplicas: 1, availableReplicas: 1}}
  row: "1/1|2|1|a|i:1|app=a"

- name: a status brings its revision
  patch: {metadata: {labels: {a: b}, annotations: {deployment.kubernetes.io/revision: '1'}}, status: {replicas: 1}}
  subresource: status
  want: {metadata: {annotations: {deployment.kubernetes.io/revision: '1'}}, status: {replicas: 1}}
  row: "0/1|0|0|a|i:1|app=a"

- name: a negative status
  patch: {status: {updatedReplicas: -1}}
  subresource: status
  errors:
  - "status.updatedReplicas Invalid"

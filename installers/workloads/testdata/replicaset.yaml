apiVersion: apps/v1
kind: ReplicaSet
base: {spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: 'i:1'}]}}}}
columns: [Name, Desired, Current, Ready, Age, +Containers, +Images, +Selector]
cases:
- name: the defaults
  want: {metadata: {generation: 1}, spec: {replicas: 1, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {
          containers: [{name: a, image: 'i:1', resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
              imagePullPolicy: IfNotPresent}], restartPolicy: Always, terminationGracePeriodSeconds: 30, dnsPolicy: ClusterFirst, securityContext: {},
          schedulerName: default-scheduler}}}, status: {replicas: 0}}
  row: "1|0|0|a|i:1|app=a"

- name: its selector is fixed
  patch: {spec: {selector: {matchLabels: {b: c}}, template: {metadata: {labels: {b: c}}}}}
  errors:
  - "spec.selector Invalid"

- name: scaled by expressions
  with: {spec: {selector: {matchExpressions: [{key: app, operator: In, values: [b, a]}]}}}
  patch: {spec: {replicas: 0}}
  subresource: scale
  want: {metadata: {}, spec: {}, status: {replicas: 0, selector: 'app=a,app in (a,b)'}}
  row: "0|0|0|a|i:1|app=a,app in (a,b)"

- name: a status
  patch: {status: {replicas: 2, readyReplicas: 1}}
  subresource: status
  want: {status: {replicas: 2, readyReplicas: 1}}
  row: "1|2|1|a|i:1|app=a"

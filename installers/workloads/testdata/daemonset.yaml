apiVersion: apps/v1
kind: DaemonSet
base: {spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: 'i:1'}]}}}}
columns: [Name, Desired, Current, Ready, Up-to-date, Available, Node Selector, Age, +Containers, +Images, +Selector]
cases:
- name: the defaults
  want: {metadata: {generation: 1, annotations: {deprecated.daemonset.template.generation: '1'}}, spec: {selector: {matchLabels: {app: a}},
      template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: 'i:1', resources: {}, terminationMessagePath: /dev/termination-log,
              terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}], restartPolicy: Always, terminationGracePeriodSeconds: 30,
          dnsPolicy: ClusterFirst, securityContext: {}, schedulerName: default-scheduler}}, updateStrategy: {type: RollingUpdate, rollingUpdate: {
          maxUnavailable: 1, maxSurge: 0}}, revisionHistoryLimit: 10}, status: {currentNumberScheduled: 0, numberMisscheduled: 0, desiredNumberScheduled: 0,
      numberReady: 0}}
  row: "0|0|0|0|0|<none>|a|i:1|app=a"

- name: surge and unavailable
  with: {spec: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}}
  errors:
  - "spec.updateStrategy.rollingUpdate.maxSurge Invalid"

- name: neither
  with: {spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 0}}}}
  errors:
  - "spec.updateStrategy.rollingUpdate.maxUnavailable Required"

- name: templates are counted
  patch: {spec: {template: {spec: {nodeSelector: {a: b}}}}}
  want: {metadata: {generation: 2, annotations: {deprecated.daemonset.template.generation: '2'}}, spec: {template: {spec: {nodeSelector: {a: b}}}}}
  row: "0|0|0|0|0|a=b|a|i:1|app=a"

- name: its selector is fixed
  patch: {spec: {selector: {matchLabels: {b: c}}, template: {metadata: {labels: {b: c}}}}}
  errors:
  - "spec.selector Invalid"

- name: a negative status
  patch: {status: {numberReady: -1}}
  subresource: status
  errors:
  - "status.numberReady Invalid"

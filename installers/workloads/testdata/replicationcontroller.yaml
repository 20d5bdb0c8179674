apiVersion: v1
kind: ReplicationController
base: {spec: {template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: 'i:1'}]}}}}
columns: [Name, Desired, Current, Ready, Age, +Containers, +Images, +Selector]
cases:
- name: the defaults
  want: {metadata: {generation: 1, labels: {app: a}}, spec: {replicas: 1, selector: {app: a}, template: {metadata: {labels: {app: a}}, spec: {
          containers: [{name: a, image: 'i:1', resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
              imagePullPolicy: IfNotPresent}], restartPolicy: Always, terminationGracePeriodSeconds: 30, dnsPolicy: ClusterFirst, securityContext: {},
          schedulerName: default-scheduler}}}, status: {replicas: 0}}
  row: "1|0|0|a|i:1|app=a"

- name: an image that is yet to come
  with: {spec: {replicas: 0, template: {spec: {containers: [{name: a, image: ' '}]}}}}
  want: {spec: {replicas: 0, template: {spec: {containers: [{name: a, image: ' ', resources: {}, terminationMessagePath: /dev/termination-log,
              terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}]}}}}
  row: "0|0|0|a| |app=a"

- name: no template
  with: {spec: {template: null}}
  errors:
  - "spec.selector Required"
  - "spec.template Required"

- name: a selector that misses
  with: {spec: {replicas: -1, selector: {app: b}}}
  errors:
  - "spec.replicas Invalid"
  - "spec.template.metadata.labels Invalid"

- name: pods that end
  with: {spec: {template: {spec: {restartPolicy: Never, activeDeadlineSeconds: 1}}}}
  errors:
  - "spec.template.spec.activeDeadlineSeconds Forbidden"
  - "spec.template.spec.restartPolicy NotSupported"

- name: its selector may change
  patch: {spec: {selector: {app: b}, template: {metadata: {labels: {app: b}}}}}
  want: {metadata: {generation: 2}, spec: {selector: {app: b}, template: {metadata: {labels: {app: b}}}}}
  row: "1|0|0|a|i:1|app=b"

- name: scaled
  patch: {spec: {replicas: 3}}
  subresource: scale
  want: {metadata: {}, spec: {replicas: 3}, status: {replicas: 0, selector: app=a}}
  row: "3|0|0|a|i:1|app=a"

- name: more ready than there are
  patch: {status: {replicas: 1, readyReplicas: 2, availableReplicas: 3}}
  subresource: status
  errors:
  - "status.availableReplicas Invalid"
  - "status.readyReplicas Invalid"

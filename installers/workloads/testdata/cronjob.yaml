apiVersion: batch/v1
kind: CronJob
base: {spec: {schedule: '*/5 * * * MON-FRI', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'i:1'}]}}}}}}
columns: [Name, Schedule, Timezone, Suspend, Active, Last Schedule, Age, +Containers, +Images, +Selector]
cases:
- name: the defaults
  want: {metadata: {generation: 1}, spec: {schedule: '*/5 * * * MON-FRI', concurrencyPolicy: Allow, suspend: false, jobTemplate: {metadata: {},
        spec: {template: {metadata: {}, spec: {containers: [{name: a, image: 'i:1', resources: {}, terminationMessagePath: /dev/termination-log,
                  terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}], restartPolicy: Never, terminationGracePeriodSeconds: 30,
              dnsPolicy: ClusterFirst, securityContext: {}, schedulerName: default-scheduler}}}}, successfulJobsHistoryLimit: 3, failedJobsHistoryLimit: 1},
    status: {}}
  row: "*/5 * * * MON-FRI|<none>|False|0|<none>|a|i:1|<none>"

- name: a named schedule
  with: {spec: {schedule: '@daily', timeZone: Etc/UTC, suspend: true}}
  want: {spec: {schedule: '@daily', timeZone: Etc/UTC, suspend: true}}
  row: "@daily|Etc/UTC|True|0|<none>|a|i:1|<none>"

- name: no schedule
  with: {spec: {schedule: null}}
  errors:
  - "spec.schedule Required"

- name: a bad schedule
  with: {spec: {schedule: 61 * * * *, concurrencyPolicy: x, timeZone: Local, failedJobsHistoryLimit: -1}}
  errors:
  - "spec.concurrencyPolicy NotSupported"
  - "spec.failedJobsHistoryLimit Invalid"
  - "spec.schedule Invalid"
  - "spec.timeZone Invalid"

- name: a zone in the schedule
  with: {spec: {schedule: TZ=UTC 1 * * * *}}
  errors:
  - "spec.schedule Invalid"

- name: a long name
  with: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
  errors:
  - "metadata.name Invalid"

- name: a selector
  with: {spec: {jobTemplate: {spec: {selector: {matchLabels: {a: b}}}}}}
  errors:
  - "spec.jobTemplate.spec.selector Invalid"

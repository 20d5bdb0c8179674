apiVersion: batch/v1
kind: Job
base: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'i:1'}]}}}}
columns: [Name, Status, Completions, Duration, Age, +Containers, +Images, +Selector]
cases:
- name: the defaults
  want: {metadata: {generation: 1, labels: {batch.kubernetes.io/controller-uid: UID, batch.kubernetes.io/job-name: test, controller-uid: UID,
        job-name: test}}, spec: {parallelism: 1, completions: 1, backoffLimit: 6, selector: {matchLabels: {batch.kubernetes.io/controller-uid: UID}},
      manualSelector: false, template: {metadata: {labels: {batch.kubernetes.io/controller-uid: UID, batch.kubernetes.io/job-name: test,
            controller-uid: UID, job-name: test}}, spec: {containers: [{name: a, image: 'i:1', resources: {}, terminationMessagePath: /dev/termination-log,
              terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}], restartPolicy: Never, terminationGracePeriodSeconds: 30,
          dnsPolicy: ClusterFirst, securityContext: {}, schedulerName: default-scheduler}}, completionMode: NonIndexed, suspend: false,
      podReplacementPolicy: TerminatingOrFailed}, status: {}}
  row: "Running|0/1||a|i:1|batch.kubernetes.io/controller-uid=UID"

- name: in parallel
  with: {metadata: {labels: {a: b}}, spec: {parallelism: 2}}
  want: {metadata: {labels: {batch.kubernetes.io/controller-uid: null, batch.kubernetes.io/job-name: null, controller-uid: null, job-name: null,
        a: b}}, spec: {completions: null, parallelism: 2}}
  row: "Running|0/1 of 2||a|i:1|batch.kubernetes.io/controller-uid=UID"

- name: with labels on its pods
  with: {spec: {template: {metadata: {labels: {a: b}}}}}
  want: {metadata: {labels: {a: b}}, spec: {template: {metadata: {labels: {a: b}}}}}
  row: "Running|0/1||a|i:1|batch.kubernetes.io/controller-uid=UID"

- name: a selector of its own
  with: {spec: {manualSelector: true, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}
  want: {metadata: {labels: {batch.kubernetes.io/controller-uid: null, batch.kubernetes.io/job-name: null, controller-uid: null, job-name: null,
        a: b}}, spec: {selector: {matchLabels: {batch.kubernetes.io/controller-uid: null, a: b}}, manualSelector: true, template: {metadata: {
          labels: {batch.kubernetes.io/controller-uid: null, batch.kubernetes.io/job-name: null, controller-uid: null, job-name: null,
            a: b}}}}}
  row: "Running|0/1||a|i:1|a=b"

- name: one that is not declared
  with: {spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}
  errors:
  - "spec.selector Invalid"

- name: pods that never end
  with: {spec: {template: {spec: {restartPolicy: null}}}}
  errors:
  - "spec.template.spec.restartPolicy Required"

- name: bad numbers
  with: {spec: {parallelism: -1, backoffLimit: -1, completionMode: Indexed}}
  errors:
  - "spec.backoffLimit Invalid"
  - "spec.completions Required"
  - "spec.parallelism Invalid"

- name: a failure policy
  with: {spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}
  want: {spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: 'True'}]}]}, podReplacementPolicy: Failed}}
  row: "Running|0/1||a|i:1|batch.kubernetes.io/controller-uid=UID"

- name: its template is fixed
  patch: {spec: {completions: 2, template: {spec: {hostname: h}}}}
  errors:
  - "spec.completions Invalid"
  - "spec.template Invalid"

- name: but for placing a suspended one
  with: {spec: {suspend: true}}
  patch: {spec: {template: {spec: {nodeSelector: {a: b}}}}}
  want: {metadata: {generation: 2}, spec: {template: {spec: {nodeSelector: {a: b}}}, suspend: true}}
  row: "Running|0/1||a|i:1|batch.kubernetes.io/controller-uid=UID"

- name: complete
  patch: {status: {succeeded: 1, startTime: '2024-01-02T03:04:05Z', completionTime: '2024-01-02T03:05:10Z', conditions: [{type: SuccessCriteriaMet,
          status: 'True'}, {type: Complete, status: 'True'}]}}
  subresource: status
  want: {status: {conditions: [{type: SuccessCriteriaMet, status: 'True'}, {type: Complete, status: 'True'}], startTime: '2024-01-02T03:04:05Z',
      completionTime: '2024-01-02T03:05:10Z', succeeded: 1}}
  row: "Complete|1/1|65s|a|i:1|batch.kubernetes.io/controller-uid=UID"

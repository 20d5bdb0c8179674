apiVersion: apps/v1
kind: StatefulSet
base: {spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: 'i:1'}]}}}}
columns: [Name, Ready, Age, +Containers, +Images]
cases:
- name: the defaults
  want: {metadata: {generation: 1}, spec: {replicas: 1, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {
          containers: [{name: a, image: 'i:1', resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
              imagePullPolicy: IfNotPresent}], restartPolicy: Always, terminationGracePeriodSeconds: 30, dnsPolicy: ClusterFirst, securityContext: {},
          schedulerName: default-scheduler}}, serviceName: '', podManagementPolicy: OrderedReady, updateStrategy: {type: RollingUpdate,
        rollingUpdate: {partition: 0}}, revisionHistoryLimit: 10, persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}},
    status: {replicas: 0, availableReplicas: 0}}
  row: "0/1|a|i:1"

- name: claims are mounted
  with: {spec: {serviceName: s, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {
                storage: 1Gi}}}}], template: {spec: {containers: [{name: a, image: 'i:1', volumeMounts: [{name: data, mountPath: /d}]}]}}}}
  want: {spec: {template: {spec: {containers: [{name: a, image: 'i:1', resources: {}, volumeMounts: [{name: data, mountPath: /d}], terminationMessagePath: /dev/termination-log,
              terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}]}}, volumeClaimTemplates: [{kind: PersistentVolumeClaim,
          apiVersion: v1, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeMode: Filesystem},
          status: {phase: Pending}}], serviceName: s}}
  row: "0/1|a|i:1"

- name: a strategy by name alone
  with: {spec: {updateStrategy: {type: RollingUpdate}}}
  want: {spec: {updateStrategy: {rollingUpdate: null}}}
  row: "0/1|a|i:1"

- name: a name with a dot
  with: {metadata: {name: a.b}}
  errors:
  - "metadata.name Invalid"

- name: bad policies
  with: {spec: {podManagementPolicy: x, serviceName: a.b, updateStrategy: {type: OnDelete, rollingUpdate: {}}, persistentVolumeClaimRetentionPolicy: {
        whenScaled: x}}}
  errors:
  - "spec.persistentVolumeClaimRetentionPolicy.whenScaled NotSupported"
  - "spec.podManagementPolicy Invalid"
  - "spec.serviceName Invalid"
  - "spec.updateStrategy.rollingUpdate Invalid"

- name: its service is fixed
  patch: {spec: {serviceName: s}}
  errors:
  - "spec Forbidden"

- name: its template is not
  patch: {spec: {replicas: 2, revisionHistoryLimit: 1, template: {spec: {hostname: h}}}}
  want: {metadata: {generation: 2}, spec: {replicas: 2, template: {spec: {hostname: h}}, revisionHistoryLimit: 1}}
  row: "0/2|a|i:1"

- name: scaled
  patch: {spec: {replicas: 3}}
  subresource: scale
  want: {metadata: {}, spec: {replicas: 3}, status: {replicas: 0, selector: app=a}}
  row: "0/3|a|i:1"

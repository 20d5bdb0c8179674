apiVersion: v1
kind: Pod
base: {spec: {containers: [{name: a, image: 'i:1'}]}}
columns: [Name, Ready, Status, Restarts, Age, +IP, +Node, +Nominated Node, +Readiness Gates]
cases:
- name: the defaults
  want: {metadata: {generation: 1}, spec: {containers: [{name: a, image: 'i:1', resources: {}, terminationMessagePath: /dev/termination-log,
          terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}], restartPolicy: Always, terminationGracePeriodSeconds: 30, dnsPolicy: ClusterFirst,
      securityContext: {}, schedulerName: default-scheduler, enableServiceLinks: true}, status: {phase: Pending, qosClass: BestEffort}}
  row: "0/1|Pending|0|<none>|<none>|<none>|<none>"

- name: an image with no tag is always pulled
  with: {spec: {containers: [{name: a, image: 'registry.example.com:5000/i'}, {name: b, image: 'i:latest'}, {name: c, image: 'i@sha256:0000000000000000000000000000000000000000000000000000000000000000'}]}}
  want: {spec: {containers: [{name: a, image: 'registry.example.com:5000/i', resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
          imagePullPolicy: Always}, {name: b, image: 'i:latest', resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
          imagePullPolicy: Always}, {name: c, image: 'i@sha256:0000000000000000000000000000000000000000000000000000000000000000', resources: {},
          terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}]}}
  row: "0/3|Pending|0|<none>|<none>|<none>|<none>"

- name: limits become requests
  with: {spec: {containers: [{name: a, image: 'i:1', resources: {limits: {cpu: '0.0001', memory: 1Gi}}}]}}
  want: {spec: {containers: [{name: a, image: 'i:1', resources: {limits: {cpu: 1m, memory: 1Gi}, requests: {cpu: 1m, memory: 1Gi}}, terminationMessagePath: /dev/termination-log,
          terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}]}, status: {qosClass: Guaranteed}}
  row: "0/1|Pending|0|<none>|<none>|<none>|<none>"

- name: requests alone are burstable
  with: {spec: {containers: [{name: a, image: 'i:1', resources: {requests: {cpu: 1}}}]}}
  want: {spec: {containers: [{name: a, image: 'i:1', resources: {requests: {cpu: '1'}}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
          imagePullPolicy: IfNotPresent}]}, status: {qosClass: Burstable}}
  row: "0/1|Pending|0|<none>|<none>|<none>|<none>"

- name: host ports follow the host's network
  with: {spec: {hostNetwork: true, serviceAccount: old, containers: [{name: a, image: 'i:1', ports: [{containerPort: 80}]}]}}
  want: {spec: {containers: [{name: a, image: 'i:1', ports: [{hostPort: 80, containerPort: 80, protocol: TCP}], resources: {}, terminationMessagePath: /dev/termination-log,
          terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}], serviceAccountName: old, serviceAccount: old, hostNetwork: true}}
  row: "0/1|Pending|0|<none>|<none>|<none>|<none>"

- name: probes, hooks and variables
  with: {spec: {containers: [{name: a, image: 'i:1', env: [{name: 1.x, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], livenessProbe: {
            httpGet: {port: http}}, startupProbe: {grpc: {port: 1}}, lifecycle: {preStop: {httpGet: {port: 80}}}}]}}
  want: {spec: {containers: [{name: a, image: 'i:1', env: [{name: 1.x, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}],
          resources: {}, livenessProbe: {httpGet: {path: /, port: http, scheme: HTTP}, timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1,
            failureThreshold: 3}, startupProbe: {grpc: {port: 1, service: ''}, timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1,
            failureThreshold: 3}, lifecycle: {preStop: {httpGet: {path: /, port: 80, scheme: HTTP}}}, terminationMessagePath: /dev/termination-log,
          terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}]}}
  row: "0/1|Pending|0|<none>|<none>|<none>|<none>"

- name: volumes
  with: {spec: {serviceAccountName: s, volumes: [{name: a}, {name: b, hostPath: {path: /x}}, {name: c, secret: {secretName: s}}, {name: d, configMap: {
            name: c}}, {name: e, downwardAPI: {items: [{path: p, fieldRef: {fieldPath: metadata.name}}]}}, {name: f, projected: {sources: [
              {serviceAccountToken: {path: t}}]}}, {name: g, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {
                  requests: {storage: 1Gi}}}}}}]}}
  want: {spec: {volumes: [{name: a, emptyDir: {}}, {name: b, hostPath: {path: /x, type: ''}}, {name: c, secret: {secretName: s, defaultMode: 420}},
        {name: d, configMap: {name: c, defaultMode: 420}}, {name: e, downwardAPI: {items: [{path: p, fieldRef: {apiVersion: v1, fieldPath: metadata.name}}],
            defaultMode: 420}}, {name: f, projected: {sources: [{serviceAccountToken: {expirationSeconds: 3600, path: t}}], defaultMode: 420}},
        {name: g, ephemeral: {volumeClaimTemplate: {metadata: {}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}},
                volumeMode: Filesystem}}}}], serviceAccountName: s, serviceAccount: s}}
  row: "0/1|Pending|0|<none>|<none>|<none>|<none>"

- name: a status is dropped
  with: {status: {phase: Running}}
  want: {}
  row: "0/1|Pending|0|<none>|<none>|<none>|<none>"

- name: no containers
  with: {spec: {containers: null}}
  errors:
  - "spec.containers Required"

- name: a container without name and image
  with: {spec: {containers: [{}]}}
  errors:
  - "spec.containers[0].image Required"
  - "spec.containers[0].name Required"

- name: a blank image
  with: {spec: {containers: [{name: a, image: ' '}]}}
  errors:
  - "spec.containers[0].image Invalid"

- name: names that clash
  with: {spec: {initContainers: [{name: a, image: i}], containers: [{name: a, image: i}, {name: a, image: i}, {name: B, image: i}]}}
  errors:
  - "spec.containers[1].name Duplicate"
  - "spec.containers[2].name Invalid"
  - "spec.initContainers[0].name Duplicate"

- name: unknown policies
  with: {spec: {restartPolicy: x, dnsPolicy: x, containers: [{name: a, image: i, imagePullPolicy: x, terminationMessagePolicy: x}]}}
  errors:
  - "spec.containers[0].imagePullPolicy NotSupported"
  - "spec.containers[0].terminationMessagePolicy NotSupported"
  - "spec.dnsPolicy NotSupported"
  - "spec.restartPolicy NotSupported"

- name: bad ports
  with: {spec: {containers: [{name: a, image: i, ports: [{}, {containerPort: 70000, hostPort: -1, name: A_, protocol: x}, {containerPort: 1,
              name: p}, {containerPort: 2, name: p}]}]}}
  errors:
  - "spec.containers[0].ports[0].containerPort Required"
  - "spec.containers[0].ports[1].containerPort Invalid"
  - "spec.containers[0].ports[1].hostPort Invalid"
  - "spec.containers[0].ports[1].name Invalid"
  - "spec.containers[0].ports[1].protocol NotSupported"
  - "spec.containers[0].ports[3].name Duplicate"

- name: bad variables
  with: {spec: {containers: [{name: a, image: i, env: [{}, {name: a=b}, {name: c, valueFrom: {}}, {name: d, value: x, valueFrom: {secretKeyRef: {
                  name: s, key: k}}}, {name: e, valueFrom: {configMapKeyRef: {}}}], envFrom: [{}]}]}}
  errors:
  - "spec.containers[0].envFrom Invalid"
  - "spec.containers[0].env[0].name Required"
  - "spec.containers[0].env[1].name Invalid"
  - "spec.containers[0].env[2].valueFrom Invalid"
  - "spec.containers[0].env[3].valueFrom Invalid"
  - "spec.containers[0].env[4].valueFrom.configMapKeyRef.key Required"
  - "spec.containers[0].env[4].valueFrom.configMapKeyRef.name Invalid"

- name: bad mounts
  with: {spec: {volumes: [{name: v}], containers: [{name: a, image: i, volumeMounts: [{name: x, mountPath: /a}, {name: v, mountPath: /a, subPath: ../b},
            {name: v}]}]}}
  errors:
  - "spec.containers[0].volumeMounts.subPath Invalid"
  - "spec.containers[0].volumeMounts[0].name NotFound"
  - "spec.containers[0].volumeMounts[1].mountPath Invalid"
  - "spec.containers[0].volumeMounts[2].mountPath Required"

- name: bad volumes
  with: {spec: {volumes: [{name: a}, {name: a}, {name: b, emptyDir: {}, secret: {secretName: s}}, {name: c, secret: {defaultMode: 644, items: [
              {path: /x}]}}, {name: d, hostPath: {path: /a/../b, type: x}}, {name: e, persistentVolumeClaim: {}}, {name: f, nfs: {path: x}},
        {name: g, configMap: {}}]}}
  errors:
  - "spec.volumes[1].name Duplicate"
  - "spec.volumes[2].secret Forbidden"
  - "spec.volumes[3].secret.defaultMode Invalid"
  - "spec.volumes[3].secret.items[0].key Required"
  - "spec.volumes[3].secret.items[0].path Invalid"
  - "spec.volumes[3].secret.secretName Required"
  - "spec.volumes[4].hostPath.path Invalid"
  - "spec.volumes[4].hostPath.type NotSupported"
  - "spec.volumes[5].persistentVolumeClaim.claimName Required"
  - "spec.volumes[6].nfs.path Invalid"
  - "spec.volumes[6].nfs.server Required"
  - "spec.volumes[7].configMap.name Required"

- name: bad resources
  with: {spec: {containers: [{name: a, image: i, resources: {limits: {cpu: 1, gpu: 1}, requests: {cpu: 2, memory: -1}}}]}}
  errors:
  - "spec.containers[0].resources.limits[gpu] Invalid"
  - "spec.containers[0].resources.requests Invalid"
  - "spec.containers[0].resources.requests[gpu] Invalid"
  - "spec.containers[0].resources.requests[memory] Invalid"

- name: bad probes
  with: {spec: {containers: [{name: a, image: i, readinessProbe: {}, livenessProbe: {tcpSocket: {port: 0}, successThreshold: 2, periodSeconds: -1},
          startupProbe: {exec: {}, httpGet: {port: 80}}, lifecycle: {postStart: {}}}]}}
  errors:
  - "spec.containers[0].lifecycle.postStart Required"
  - "spec.containers[0].livenessProbe.periodSeconds Invalid"
  - "spec.containers[0].livenessProbe.successThreshold Invalid"
  - "spec.containers[0].livenessProbe.tcpSocket.port Invalid"
  - "spec.containers[0].readinessProbe Required"
  - "spec.containers[0].startupProbe.exec.command Required"
  - "spec.containers[0].startupProbe.httpGet Forbidden"

- name: an init container has no probes
  with: {spec: {initContainers: [{name: b, image: i, readinessProbe: {tcpSocket: {port: 1}}}]}}
  errors:
  - "spec.initContainers[0].readinessProbe Forbidden"

- name: a sidecar has
  with: {spec: {initContainers: [{name: b, image: 'i:1', restartPolicy: Always, readinessProbe: {tcpSocket: {port: 1}}}]}}
  want: {spec: {initContainers: [{name: b, image: 'i:1', resources: {}, restartPolicy: Always, readinessProbe: {tcpSocket: {port: 1}, timeoutSeconds: 1,
            periodSeconds: 10, successThreshold: 1, failureThreshold: 3}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
          imagePullPolicy: IfNotPresent}]}}
  row: "0/2|Pending|0|<none>|<none>|<none>|<none>"

- name: bad names and numbers
  with: {spec: {serviceAccountName: A, nodeName: A, hostname: a.b, nodeSelector: {a b: c}, activeDeadlineSeconds: 0, dnsPolicy: None, securityContext: {
        runAsUser: -1}}}
  errors:
  - "spec.activeDeadlineSeconds Invalid"
  - "spec.dnsConfig Required"
  - "spec.hostname Invalid"
  - "spec.nodeName Invalid"
  - "spec.nodeSelector Invalid"
  - "spec.securityContext.runAsUser Invalid"
  - "spec.serviceAccountName Invalid"

- name: bad tolerations
  with: {spec: {tolerations: [{value: x}, {key: a, operator: Exists, value: x}, {key: a, operator: x, effect: x}, {key: a, tolerationSeconds: 1}]}}
  errors:
  - "spec.tolerations[0].operator Invalid"
  - "spec.tolerations[1].operator Invalid"
  - "spec.tolerations[2].effect NotSupported"
  - "spec.tolerations[2].operator NotSupported"
  - "spec.tolerations[3].effect Invalid"

- name: an image may change
  patch: {spec: {activeDeadlineSeconds: 5, tolerations: [{operator: Exists}], containers: [{name: a, image: 'i:2'}]}}
  want: {metadata: {generation: 2}, spec: {containers: [{name: a, image: 'i:2', resources: {}, terminationMessagePath: /dev/termination-log,
          terminationMessagePolicy: File, imagePullPolicy: IfNotPresent}], activeDeadlineSeconds: 5, tolerations: [{operator: Exists}]}}
  row: "0/1|Pending|0|<none>|<none>|<none>|<none>"

- name: its node may not
  patch: {spec: {nodeName: 'n'}}
  errors:
  - "spec Forbidden"

- name: nor its containers
  patch: {spec: {containers: [{name: a, image: 'i:1'}, {name: b, image: 'i:1'}]}}
  errors:
  - "spec.containers Forbidden"

- name: a deadline may not rise
  with: {spec: {activeDeadlineSeconds: 5}}
  patch: {spec: {activeDeadlineSeconds: 6}}
  errors:
  - "spec.activeDeadlineSeconds Invalid"

- name: a toleration may not go
  with: {spec: {tolerations: [{operator: Exists}]}}
  patch: {spec: {tolerations: null}}
  errors:
  - "spec.tolerations Forbidden"

- name: an agent reports it running
  with: {spec: {nodeName: 'n', readinessGates: [{conditionType: x}]}}
  patch: {status: {phase: Running, podIP: 192.0.2.1, containerStatuses: [{name: a, ready: true, restartCount: 2, state: {running: {}}}]}}
  subresource: status
  want: {spec: {nodeName: 'n', readinessGates: [{conditionType: x}]}, status: {phase: Running, podIP: 192.0.2.1, podIPs: [{ip: 192.0.2.1}],
      containerStatuses: [{name: a, state: {running: {}}, lastState: {}, ready: true, restartCount: 2, image: '', imageID: ''}]}}
  row: "1/1|Running|2|192.0.2.1|n|<none>|0/1"

- name: or waiting
  patch: {metadata: {annotations: {a: b}}, status: {containerStatuses: [{name: a, state: {waiting: {reason: ErrImagePull}}}]}}
  subresource: status
  want: {metadata: {annotations: {a: b}}, status: {containerStatuses: [{name: a, state: {waiting: {reason: ErrImagePull}}, lastState: {}, ready: false,
          restartCount: 0, image: '', imageID: ''}]}}
  row: "0/1|ErrImagePull|0|<none>|<none>|<none>|<none>"

- name: or ended
  patch: {status: {phase: Failed, containerStatuses: [{name: a, state: {terminated: {exitCode: 3}}}]}}
  subresource: status
  want: {status: {phase: Failed, containerStatuses: [{name: a, state: {terminated: {exitCode: 3}}, lastState: {}, ready: false, restartCount: 0,
          image: '', imageID: ''}]}}
  row: "0/1|ExitCode:3|0|<none>|<none>|<none>|<none>"

- name: or initializing
  with: {spec: {initContainers: [{name: b, image: 'i:1'}]}}
  patch: {status: {initContainerStatuses: [{name: b, state: {running: {}}}]}}
  subresource: status
  want: {spec: {initContainers: [{name: b, image: 'i:1', resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
          imagePullPolicy: IfNotPresent}]}, status: {initContainerStatuses: [{name: b, state: {running: {}}, lastState: {}, ready: false,
          restartCount: 0, image: '', imageID: ''}]}}
  row: "0/1|Init:0/1|0|<none>|<none>|<none>|<none>"

- name: a bad address
  patch: {status: {podIP: x, qosClass: Guaranteed}}
  subresource: status
  errors:
  - "status.podIPs[0] Invalid"
  - "status.qosClass Invalid"

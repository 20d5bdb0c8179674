apiVersion: v1
kind: Node
base: {}
columns: [Name, Status, Roles, Age, Version, +Internal-IP, +External-IP, +OS-Image, +Kernel-Version, +Container-Runtime]
cases:
- name: the defaults
  want: {metadata: {}, spec: {}, status: {daemonEndpoints: {kubeletEndpoint: {Port: 0}}, nodeInfo: {machineID: '', systemUUID: '', bootID: '',
        kernelVersion: '', osImage: '', containerRuntimeVersion: '', kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}}}
  row: "Unknown|<none>||<none>|<none>|<unknown>|<unknown>|<unknown>"

- name: it registers with a status
  with: {metadata: {labels: {node-role.kubernetes.io/edge: ''}}, spec: {podCIDR: 10.1.0.0/24}, status: {capacity: {cpu: 2}, addresses: [{type: InternalIP,
          address: 192.0.2.1}], conditions: [{type: Ready, status: 'True'}], nodeInfo: {kubeletVersion: v1, osImage: x}}}
  want: {metadata: {labels: {node-role.kubernetes.io/edge: ''}}, spec: {podCIDR: 10.1.0.0/24, podCIDRs: [10.1.0.0/24]}, status: {capacity: {
        cpu: '2'}, allocatable: {cpu: '2'}, conditions: [{type: Ready, status: 'True'}], addresses: [{type: InternalIP, address: 192.0.2.1}],
      nodeInfo: {osImage: x, kubeletVersion: v1}}}
  row: "Ready|edge|v1|192.0.2.1|<none>|x|<unknown>|<unknown>"

- name: its agent annotates it
  patch: {metadata: {annotations: {a: b}}, status: {conditions: [{type: Ready, status: 'False'}]}}
  subresource: status
  want: {metadata: {annotations: {a: b}}, status: {conditions: [{type: Ready, status: 'False'}]}}
  row: "NotReady|<none>||<none>|<none>|<unknown>|<unknown>|<unknown>"

- name: cordoned
  patch: {spec: {unschedulable: true}}
  want: {spec: {unschedulable: true}}
  row: "Unknown,SchedulingDisabled|<none>||<none>|<none>|<unknown>|<unknown>|<unknown>"

- name: bad taints
  with: {spec: {podCIDR: x, taints: [{key: a b, effect: x}, {key: a}, {key: b, effect: NoSchedule}, {key: b, effect: NoSchedule}]}}
  errors:
  - "metadata.taints[0].effect NotSupported"
  - "metadata.taints[0].key Invalid"
  - "metadata.taints[1].effect Required"
  - "metadata.taints[3] Duplicate"
  - "spec.podCIDRs[0] Invalid"

- name: what is set stays
  with: {spec: {podCIDR: 10.1.0.0/24, providerID: a}}
  patch: {spec: {podCIDR: 10.2.0.0/24, providerID: b}}
  errors:
  - "spec.podCIDRs Forbidden"
  - "spec.providerID Forbidden"

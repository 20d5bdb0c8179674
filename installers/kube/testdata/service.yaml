apiVersion: v1
kind: Service
cases:
- name: defaults
  create: {spec: {clusterIP: 10.0.0.9, selector: {b: '2', a: '1'}, ports: [{port: 80}]}}
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], selector: {a: '1', b: '2'}, clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: ClusterIP, sessionAffinity: None, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: ClusterIP, Cluster-IP: 10.0.0.9, External-IP: <none>, Port(s): 80/TCP, Selector: 'a=1,b=2'}

- name: headless
  create: {spec: {clusterIP: None, selector: {a: b}}}
  want: {spec: {selector: {a: b}, clusterIP: None, clusterIPs: [None], type: ClusterIP, sessionAffinity: None, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: ClusterIP, Cluster-IP: None, External-IP: <none>, Port(s): <none>, Selector: a=b}

- name: an alias
  create: {spec: {type: ExternalName, externalName: example.com., internalTrafficPolicy: Local}}
  want: {spec: {type: ExternalName, sessionAffinity: None, externalName: example.com.}, status: {loadBalancer: {}}}
  cells: {Type: ExternalName, Cluster-IP: <none>, External-IP: example.com., Port(s): <none>, Selector: <none>}

- name: client affinity
  create: {spec: {clusterIP: 10.0.0.9, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: http}]}}
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: http}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: ClusterIP, sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 10800}}, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: ClusterIP, Cluster-IP: 10.0.0.9, External-IP: <none>, Port(s): 80/TCP, Selector: <none>}

- name: no affinity drops its settings
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80}], sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}}}
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: ClusterIP, sessionAffinity: None, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: ClusterIP, Cluster-IP: 10.0.0.9, External-IP: <none>, Port(s): 80/TCP, Selector: <none>}

- name: external IPs
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80}], externalIPs: [192.0.2.1, 192.0.2.2]}}
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: ClusterIP, externalIPs: [192.0.2.1, 192.0.2.2], sessionAffinity: None, externalTrafficPolicy: Cluster, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: ClusterIP, Cluster-IP: 10.0.0.9, External-IP: '192.0.2.1,192.0.2.2', Port(s): 80/TCP, Selector: <none>}

- name: a load balancer
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30010}], type: LoadBalancer, loadBalancerSourceRanges: [' 192.0.2.0/24 ']}}
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80, nodePort: 30010}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: LoadBalancer, sessionAffinity: None, loadBalancerSourceRanges: [' 192.0.2.0/24 '], externalTrafficPolicy: Cluster, allocateLoadBalancerNodePorts: true, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: LoadBalancer, Cluster-IP: 10.0.0.9, External-IP: <pending>, Port(s): '80:30010/TCP', Selector: <none>}

- name: no ports
  create: {}
  errors:
    - "spec.ports Required"

- name: an unknown type
  create: {spec: {ports: [{port: 80}], type: Other}}
  errors:
    - "spec.type NotSupported"

- name: bad ports
  create: {spec: {ports: [{port: 0}, {name: A, port: 1, protocol: x, targetPort: a_b, appProtocol: a b}, {name: a, port: 2, targetPort: 70000}, {name: a, port: 2}]}}
  errors:
    - "spec.ports[0].name Required"
    - "spec.ports[0].port Invalid"
    - "spec.ports[0].targetPort Invalid"
    - "spec.ports[1].appProtocol Invalid"
    - "spec.ports[1].name Invalid"
    - "spec.ports[1].protocol NotSupported"
    - "spec.ports[1].targetPort Invalid"
    - "spec.ports[2].targetPort Invalid"
    - "spec.ports[3] Duplicate"
    - "spec.ports[3].name Duplicate"

- name: a node port on a ClusterIP
  create: {spec: {ports: [{port: 80, nodePort: 30010}]}}
  errors:
    - "spec.ports[0].nodePort Forbidden"

- name: a bad cluster IP
  create: {spec: {ports: [{port: 80}], clusterIP: x}}
  errors:
    - "spec.clusterIPs[0] Invalid"

- name: clusterIPs alone
  create: {spec: {ports: [{port: 80}], clusterIPs: [10.0.0.9]}}
  errors:
    - "spec.clusterIPs Invalid"

- name: clusterIPs that disagree
  create: {spec: {ports: [{port: 80}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.8]}}
  errors:
    - "spec.clusterIPs Invalid"

- name: two addresses of one family
  create: {spec: {ports: [{port: 80}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9, 10.0.0.8]}}
  errors:
    - "spec.clusterIPs Invalid"

- name: three addresses
  create: {spec: {ports: [{port: 80}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9, 'fd00::1', 10.0.0.8]}}
  errors:
    - "spec.clusterIPs Invalid"

- name: an address after None
  create: {spec: {clusterIP: None, clusterIPs: [None, 10.0.0.9], ports: [{port: 80}]}}
  errors:
    - "spec.clusterIPs Invalid"

- name: an address of the wrong family
  create: {spec: {ports: [{port: 80}], clusterIP: 10.0.0.9, ipFamilies: [IPv6]}}
  errors:
    - "spec.clusterIPs[0] Invalid"

- name: bad families
  create: {spec: {ports: [{port: 80}], ipFamilies: [IPv5, IPv4, IPv4], ipFamilyPolicy: Any}}
  errors:
    - "spec.ipFamilies[0] NotSupported"
    - "spec.ipFamilies[2] Duplicate"
    - "spec.ipFamilyPolicy NotSupported"

- name: a headless NodePort
  create: {spec: {ports: [{port: 80}], type: NodePort, clusterIP: None}}
  errors:
    - "spec.clusterIPs[0] Invalid"

- name: an alias with an address
  create: {spec: {clusterIP: 10.0.0.9, type: ExternalName, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack}}
  errors:
    - "spec.clusterIPs Forbidden"
    - "spec.externalName Required"
    - "spec.ipFamilies Forbidden"
    - "spec.ipFamilyPolicy Forbidden"

- name: a bad alias
  create: {spec: {type: ExternalName, externalName: A}}
  errors:
    - "spec.externalName Invalid"

- name: an alias warns of external IPs
  create: {spec: {type: ExternalName, externalName: a, externalIPs: [192.0.2.1]}}
  want: {spec: {type: ExternalName, externalIPs: [192.0.2.1], sessionAffinity: None, externalName: a}, status: {loadBalancer: {}}}
  cells: {Type: ExternalName, Cluster-IP: <none>, External-IP: a, Port(s): <none>, Selector: <none>}
  warnings: 1

- name: a stray externalName draws a warning
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80}], externalName: a}}
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: ClusterIP, sessionAffinity: None, externalName: a, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: ClusterIP, Cluster-IP: 10.0.0.9, External-IP: <none>, Port(s): 80/TCP, Selector: <none>}
  warnings: 1

- name: a bad selector
  create: {spec: {ports: [{port: 80}], selector: {a: b c}}}
  errors:
    - "spec.selector Invalid"

- name: bad external IPs
  create: {spec: {ports: [{port: 80}], externalIPs: [x, 127.0.0.1, 0.0.0.0]}}
  errors:
    - "spec.externalIPs[0] Invalid"
    - "spec.externalIPs[1] Invalid"
    - "spec.externalIPs[2] Invalid"

- name: load balancer fields on another type
  create: {spec: {ports: [{port: 80}], allocateLoadBalancerNodePorts: true, loadBalancerClass: a, loadBalancerSourceRanges: [192.0.2.0/24], externalTrafficPolicy: Local, healthCheckNodePort: 30010}}
  errors:
    - "spec.LoadBalancerSourceRanges Forbidden"
    - "spec.allocateLoadBalancerNodePorts Forbidden"
    - "spec.externalTrafficPolicy Invalid"
    - "spec.healthCheckNodePort Invalid"
    - "spec.loadBalancerClass Forbidden"

- name: bad load balancer fields
  create: {spec: {ports: [{port: 80}], type: LoadBalancer, loadBalancerClass: a b, loadBalancerSourceRanges: [x], externalTrafficPolicy: x}}
  errors:
    - "spec.LoadBalancerSourceRanges[0] Invalid"
    - "spec.externalTrafficPolicy NotSupported"
    - "spec.loadBalancerClass Invalid"

- name: source ranges in an annotation
  create: {metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: '192.0.2.0/24, x'}}, spec: {ports: [{port: 80}]}}
  errors:
    - "metadata.annotations[service.beta.kubernetes.io/load-balancer-source-ranges] Forbidden"
    - "metadata.annotations[service.beta.kubernetes.io/load-balancer-source-ranges] Invalid"

- name: bad routing
  create: {metadata: {annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: Disabled}}, spec: {ports: [{port: 80}], sessionAffinity: x, internalTrafficPolicy: x, trafficDistribution: x}}
  errors:
    - "metadata.annotations[service.kubernetes.io/topology-mode] Invalid"
    - "spec.internalTrafficPolicy NotSupported"
    - "spec.sessionAffinity NotSupported"
    - "spec.trafficDistribution NotSupported"

- name: an affinity of over a day
  create: {spec: {ports: [{port: 80}], sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 86401}}}}
  errors:
    - "spec.sessionAffinityConfig.clientIP.timeoutSeconds Invalid"

- name: allocated values that are left out are kept
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30010}], type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30011}}
  patch: {spec: {clusterIP: null, clusterIPs: null, healthCheckNodePort: null, ports: [{port: 81}]}}
  want: {spec: {ports: [{protocol: TCP, port: 81, targetPort: 81, nodePort: 30010}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: LoadBalancer, sessionAffinity: None, externalTrafficPolicy: Local, healthCheckNodePort: 30011, allocateLoadBalancerNodePorts: true, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: LoadBalancer, Cluster-IP: 10.0.0.9, External-IP: <pending>, Port(s): '81:30010/TCP', Selector: <none>}

- name: the address cannot change
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80}]}}
  patch: {spec: {clusterIP: 10.0.0.8}}
  errors:
    - "spec.clusterIPs[0] Invalid"

- name: nor be given up
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80}]}}
  patch: {spec: {clusterIP: None}}
  errors:
    - "spec.clusterIPs[0] Invalid"

- name: nor be gained
  create: {spec: {clusterIP: None, ports: [{port: 80}], selector: {a: b}}}
  patch: {spec: {clusterIP: 10.0.0.9}}
  errors:
    - "spec.clusterIPs[0] Invalid"

- name: the health check and the class cannot change
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30010}], type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30011}}
  patch: {spec: {healthCheckNodePort: 30012, loadBalancerClass: a}}
  errors:
    - "spec.healthCheckNodePort Forbidden"
    - "spec.loadBalancerClass Invalid"

- name: LoadBalancer to ClusterIP drops the leftovers
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30010}], type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30011, loadBalancerClass: a}}
  patch: {spec: {type: ClusterIP}}
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: ClusterIP, sessionAffinity: None, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: ClusterIP, Cluster-IP: 10.0.0.9, External-IP: <none>, Port(s): 80/TCP, Selector: <none>}

- name: LoadBalancer to NodePort keeps the node ports
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30010}], type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30011}}
  patch: {spec: {type: NodePort}}
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80, nodePort: 30010}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: NodePort, sessionAffinity: None, externalTrafficPolicy: Local, internalTrafficPolicy: Cluster}, status: {loadBalancer: {}}}
  cells: {Type: NodePort, Cluster-IP: 10.0.0.9, External-IP: <none>, Port(s): '80:30010/TCP', Selector: <none>}

- name: NodePort to ExternalName drops the address
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30010}], type: NodePort}}
  patch: {spec: {type: ExternalName, externalName: a}}
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], type: ExternalName, sessionAffinity: None, externalName: a}, status: {loadBalancer: {}}}
  cells: {Type: ExternalName, Cluster-IP: <none>, External-IP: a, Port(s): 80/TCP, Selector: <none>}

- name: a changed node port is no leftover
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30010}], type: NodePort}}
  patch: {spec: {type: ClusterIP, ports: [{port: 80, nodePort: 30012}]}}
  errors:
    - "spec.ports[0].nodePort Forbidden"

- name: ingress
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30010}], type: LoadBalancer, externalIPs: [192.0.2.9]}}
  patch: {status: {loadBalancer: {ingress: [{hostname: a.example.com}, {ip: 192.0.2.1}]}}}
  subresource: status
  want: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80, nodePort: 30010}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], type: LoadBalancer, externalIPs: [192.0.2.9], sessionAffinity: None, externalTrafficPolicy: Cluster, allocateLoadBalancerNodePorts: true, internalTrafficPolicy: Cluster}, status: {loadBalancer: {ingress: [{hostname: a.example.com}, {ip: 192.0.2.1, ipMode: VIP}]}}}
  cells: {Type: LoadBalancer, Cluster-IP: 10.0.0.9, External-IP: '192.0.2.1,a.example.com,192.0.2.9', Port(s): '80:30010/TCP', Selector: <none>}

- name: bad ingress
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30010}], type: LoadBalancer}}
  patch: {status: {loadBalancer: {ingress: [{ip: x}, {hostname: 192.0.2.1, ipMode: VIP}, {ip: 192.0.2.1, ipMode: x}]}}}
  subresource: status
  errors:
    - "status.loadBalancer.ingress[0].ip Invalid"
    - "status.loadBalancer.ingress[1].hostname Invalid"
    - "status.loadBalancer.ingress[1].ipMode Forbidden"
    - "status.loadBalancer.ingress[2].ipMode NotSupported"

- name: ingress on another type
  create: {spec: {clusterIP: 10.0.0.9, ports: [{port: 80}]}}
  patch: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
  subresource: status
  errors:
    - "status.loadBalancer.ingress Forbidden"

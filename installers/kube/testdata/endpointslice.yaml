apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
cases:
- name: an empty one
  create: {addressType: IPv4}
  want: {addressType: IPv4, endpoints: null, ports: null}
  cells: {AddressType: IPv4, Ports: <unset>, Endpoints: <unset>}

- name: ports are filled in, and topology dropped
  create: {addressType: IPv4, endpoints: [{addresses: [192.0.2.1, 192.0.2.2], deprecatedTopology: {a: b}}, {addresses: [192.0.2.3, 192.0.2.4]}], ports: [{port: 80}, {name: any}]}
  want: {addressType: IPv4, endpoints: [{addresses: [192.0.2.1, 192.0.2.2], conditions: {}}, {addresses: [192.0.2.3, 192.0.2.4], conditions: {}}], ports: [{name: '', protocol: TCP, port: 80}, {name: any, protocol: TCP}]}
  cells: {AddressType: IPv4, Ports: '80,any', Endpoints: '192.0.2.1,192.0.2.2,192.0.2.3 + 1 more...'}

- name: names
  create: {addressType: FQDN, endpoints: [{addresses: [a.example.com]}]}
  want: {addressType: FQDN, endpoints: [{addresses: [a.example.com], conditions: {}}], ports: null}
  cells: {AddressType: FQDN, Ports: <unset>, Endpoints: a.example.com}
  warnings: 1

- name: no address type
  create: {}
  errors:
    - "addressType Required"

- name: an unknown address type
  create: {addressType: IP, endpoints: [{addresses: [x]}]}
  errors:
    - "addressType NotSupported"

- name: bad IPv4 addresses
  create: {addressType: IPv4, endpoints: [{addresses: [x, '2001:db8::1', 0.0.0.0]}, {}]}
  errors:
    - "endpoints[0].addresses Invalid"
    - "endpoints[0].addresses[0] Invalid"
    - "endpoints[0].addresses[2] Invalid"
    - "endpoints[1].addresses Required"

- name: bad IPv6 addresses
  create: {addressType: IPv6, endpoints: [{addresses: [192.0.2.1, '2001:DB8::1', 'fe80::1']}]}
  errors:
    - "endpoints[0].addresses Invalid"
    - "endpoints[0].addresses[1] Invalid"
    - "endpoints[0].addresses[2] Invalid"

- name: a bad name
  create: {addressType: FQDN, endpoints: [{addresses: [host]}]}
  errors:
    - "endpoints[0].addresses[0] Invalid"

- name: bad host names and hints
  create: {addressType: IPv4, endpoints: [{addresses: [192.0.2.1], hostname: a.b, nodeName: A, hints: {forZones: [{name: a}, {name: a}, {name: '-'}], forNodes: [{name: B}]}}]}
  errors:
    - "endpoints[0].hints.forNodes[0].name Invalid"
    - "endpoints[0].hints.forZones[1].name Duplicate"
    - "endpoints[0].hints.forZones[2].name Invalid"
    - "endpoints[0].hostname Invalid"
    - "endpoints[0].nodeName Invalid"

- name: bad ports
  create: {addressType: IPv4, ports: [{}, {}, {name: A, protocol: x, appProtocol: a b}]}
  errors:
    - "ports[1].name Duplicate"
    - "ports[2].appProtocol Invalid"
    - "ports[2].name Invalid"
    - "ports[2].protocol NotSupported"

- name: the address type is immutable
  create: {addressType: IPv4}
  patch: {addressType: IPv6}
  errors:
    - "addressType Invalid"

apiVersion: v1
kind: Endpoints
cases:
- name: no subsets
  create: {}
  want: {}
  cells: {Endpoints: <none>}

- name: the protocol is filled in, and the order kept
  create: {subsets: [{addresses: [{ip: 192.0.2.2}, {ip: '2001:db8::1'}], ports: [{name: b, port: 81}, {name: a, port: 80}]}, {addresses: [{ip: 192.0.2.3}]}]}
  want: {subsets: [{addresses: [{ip: 192.0.2.2}, {ip: '2001:db8::1'}], ports: [{name: b, port: 81, protocol: TCP}, {name: a, port: 80, protocol: TCP}]}, {addresses: [{ip: 192.0.2.3}]}]}
  cells: {Endpoints: '192.0.2.2:81,[2001:db8::1]:81,192.0.2.2:80 + 2 more...'}

- name: no ports
  create: {subsets: [{addresses: [{ip: 192.0.2.1}]}]}
  want: {subsets: [{addresses: [{ip: 192.0.2.1}]}]}
  cells: {Endpoints: 192.0.2.1}

- name: none is ready
  create: {subsets: [{notReadyAddresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
  want: {subsets: [{notReadyAddresses: [{ip: 192.0.2.1}], ports: [{port: 80, protocol: TCP}]}]}
  cells: {Endpoints: ''}

- name: no addresses
  create: {subsets: [{ports: [{port: 80}]}]}
  errors:
    - "subsets[0] Required"

- name: bad addresses
  create: {subsets: [{addresses: [{ip: x}, {ip: 0.0.0.0}, {ip: 169.254.0.1}], notReadyAddresses: [{ip: 224.0.0.1, hostname: a.b, nodeName: A}]}]}
  errors:
    - "subsets[0].addresses[0].ip Invalid"
    - "subsets[0].addresses[1].ip Invalid"
    - "subsets[0].addresses[2].ip Invalid"
    - "subsets[0].notReadyAddresses[0].hostname Invalid"
    - "subsets[0].notReadyAddresses[0].ip Invalid"
    - "subsets[0].notReadyAddresses[0].nodeName Invalid"

- name: bad ports
  create: {subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 0}, {name: A, port: 65536, protocol: tcp, appProtocol: a b}]}]}
  errors:
    - "subsets[0].ports[0].name Required"
    - "subsets[0].ports[0].port Invalid"
    - "subsets[0].ports[1].appProtocol Invalid"
    - "subsets[0].ports[1].name Invalid"
    - "subsets[0].ports[1].port Invalid"
    - "subsets[0].ports[1].protocol NotSupported"

- name: leading zeros draw a warning
  create: {subsets: [{addresses: [{ip: 192.0.2.01}]}]}
  want: {subsets: [{addresses: [{ip: 192.0.2.01}]}]}
  cells: {Endpoints: 192.0.2.01}
  warnings: 1

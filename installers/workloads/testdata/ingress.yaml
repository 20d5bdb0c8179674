apiVersion: networking.k8s.io/v1
kind: Ingress
base: {spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}]}}
columns: [Name, Class, Hosts, Address, Ports, Age]
cases:
- name: the defaults
  want: {metadata: {generation: 1}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s,
                    port: {number: 80}}}}]}}]}, status: {loadBalancer: {}}}
  row: "<none>|a.example.com||80"

- name: with TLS
  with: {spec: {ingressClassName: c, rules: null, defaultBackend: {service: {name: s, port: {number: 80}}}, tls: [{hosts: ['*.example.com'],
          secretName: s}]}}
  want: {spec: {rules: null, ingressClassName: c, defaultBackend: {service: {name: s, port: {number: 80}}}, tls: [{hosts: ['*.example.com'],
          secretName: s}]}}
  row: "c|*||80, 443"

- name: nothing
  with: {spec: {rules: null}}
  errors:
  - "spec Invalid"

- name: bad rules
  with: {spec: {rules: [{host: 192.0.2.1, http: {}}, {http: {paths: [{path: /, backend: {service: {name: s, port: {number: 80}}}}, {path: x,
                pathType: Exact, backend: {}}, {path: /a/../b, pathType: Prefix, backend: {service: {name: 1a}}}]}}]}}
  errors:
  - "spec.rules[0].host Invalid"
  - "spec.rules[0].http.paths Required"
  - "spec.rules[1].http.paths[0].pathType Required"
  - "spec.rules[1].http.paths[1].backend Invalid"
  - "spec.rules[1].http.paths[1].path Invalid"
  - "spec.rules[1].http.paths[2].backend Required"
  - "spec.rules[1].http.paths[2].backend.service.name Invalid"
  - "spec.rules[1].http.paths[2].path Invalid"

- name: an address
  patch: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
  subresource: status
  want: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
  row: "<none>|a.example.com|192.0.2.1|80"

- name: a bad address
  patch: {status: {loadBalancer: {ingress: [{ip: x}]}}}
  subresource: status
  errors:
  - "status.loadBalancer.ingress[0].ip Invalid"

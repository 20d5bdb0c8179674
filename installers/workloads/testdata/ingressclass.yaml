apiVersion: networking.k8s.io/v1
kind: IngressClass
base: {spec: {controller: example.com/router}}
columns: [Name, Controller, Parameters, Age]
cases:
- name: the defaults
  want: {metadata: {generation: 1}, spec: {controller: example.com/router}}
  row: "example.com/router|<none>"

- name: with parameters
  with: {spec: {parameters: {apiGroup: example.com, kind: K, name: p}}}
  want: {spec: {parameters: {apiGroup: example.com, kind: K, name: p, scope: Cluster}}}
  row: "example.com/router|K.example.com/p"

- name: no domain
  with: {spec: {controller: router}}
  errors:
  - "spec.controller Invalid"

- name: its controller is fixed
  patch: {spec: {controller: example.com/other}}
  errors:
  - "spec.controller Invalid"

apiVersion: networking.k8s.io/v1
kind: IPAddress
base: {metadata: {name: 192.0.2.9}, spec: {parentRef: {resource: services, namespace: 'n', name: s}}}
columns: [Name, ParentRef]
cases:
- name: the defaults
  want: {metadata: {}, spec: {parentRef: {resource: services, namespace: 'n', name: s}}}
  row: "services/n/s"

- name: no address
  with: {metadata: {name: x}, spec: {parentRef: null}}
  errors:
  - "metadata.name Invalid"
  - "spec.parentRef Required"

- name: its parent is fixed
  with: {metadata: {name: '2001:db8::1'}}
  patch: {spec: {parentRef: {name: t}}}
  errors:
  - "spec.parentRef Invalid"

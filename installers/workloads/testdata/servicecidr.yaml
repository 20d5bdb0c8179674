apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
base: {spec: {cidrs: [10.9.0.0/24]}}
columns: [Name, CIDRs, Age]
cases:
- name: the defaults
  want: {metadata: {}, spec: {cidrs: [10.9.0.0/24]}, status: {}}
  row: "10.9.0.0/24"

- name: two of a family
  with: {spec: {cidrs: [10.9.0.0/24, 10.8.0.0/24]}}
  errors:
  - "spec.cidrs Invalid"

- name: no range
  with: {spec: {cidrs: [x]}}
  errors:
  - "spec.cidrs[0] Invalid"

- name: a range is fixed
  patch: {spec: {cidrs: [10.8.0.0/24]}}
  errors:
  - "spec.cidrs[0] Invalid"

- name: a family may be added
  patch: {spec: {cidrs: [10.9.0.0/24, '2001:db8::/112']}}
  want: {spec: {cidrs: [10.9.0.0/24, '2001:db8::/112']}}
  row: "10.9.0.0/24,2001:db8::/112"

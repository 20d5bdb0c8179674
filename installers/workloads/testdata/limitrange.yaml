apiVersion: v1
kind: LimitRange
base: {spec: {limits: [{type: Container, max: {cpu: 2}, min: {cpu: 1, memory: 1Mi}}]}}
columns: [Name, Created At]
cases:
- name: the defaults
  want: {metadata: {}, spec: {limits: [{type: Container, max: {cpu: '2'}, min: {cpu: '1', memory: 1Mi}, default: {cpu: '2'}, defaultRequest: {
            cpu: '2', memory: 1Mi}}]}}
  row: ""

- name: bad types
  with: {spec: {limits: [{type: x}, {type: Pod, default: {cpu: 1}}, {type: Pod}]}}
  errors:
  - "spec.limits[0].type Invalid"
  - "spec.limits[1].default Forbidden"
  - "spec.limits[2].type Duplicate"

- name: bounds that cross
  with: {spec: {limits: [{type: Container, min: {cpu: 2}, max: {cpu: 1}}]}}
  errors:
  - "spec.limits[0].defaultRequest[cpu] Invalid"
  - "spec.limits[0].default[cpu] Invalid"
  - "spec.limits[0].min[cpu] Invalid"

apiVersion: apps/v1
kind: ControllerRevision
base: {revision: 1, data: {a: b}}
columns: [Name, Controller, Revision, Age]
cases:
- name: the defaults
  want: {metadata: {}, data: {a: b}, revision: 1}
  row: "<none>|1"

- name: no data
  with: {data: null, revision: -1}
  errors:
  - "data Required"
  - "revision Invalid"

- name: its data is fixed
  patch: {data: {a: c}}
  errors:
  - "data Invalid"

- name: its number is not
  patch: {revision: 2}
  want: {revision: 2}
  row: "<none>|2"

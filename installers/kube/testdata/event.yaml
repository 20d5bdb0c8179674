apiVersion: v1
kind: Event
cases:
- name: the older style
  create: {involvedObject: {kind: Secret, namespace: lab, name: s, fieldPath: data}, type: Odd, reason: Why, message: ' text

    ', count: 3, source: {component: c, host: h}}
  want: {involvedObject: {kind: Secret, namespace: lab, name: s, fieldPath: data}, reason: Why, message: ' text

    ', source: {component: c, host: h}, firstTimestamp: null, lastTimestamp: null, count: 3, type: Odd, eventTime: null, reportingComponent: '', reportingInstance: ''}
  cells: {Last Seen: <unknown>, Type: Odd, Reason: Why, Object: secret/s, Subobject: data, Source: 'c, h', Message: text, First Seen: <unknown>, Count: '3'}

- name: next to nothing
  create: {involvedObject: {kind: Secret, namespace: lab}}
  want: {involvedObject: {kind: Secret, namespace: lab}, source: {}, firstTimestamp: null, lastTimestamp: null, eventTime: null, reportingComponent: '', reportingInstance: ''}
  cells: {Last Seen: <unknown>, Type: '', Reason: '', Object: secret, Subobject: '', Source: '', Message: '', First Seen: <unknown>, Count: '1'}

- name: an object in another namespace
  create: {involvedObject: {namespace: other}}
  errors:
    - "involvedObject.namespace Invalid"

- name: a cluster-scoped object
  create: {involvedObject: {kind: Node}}
  errors:
    - "involvedObject.namespace Invalid"

- name: the newer style must say more
  create: {involvedObject: {namespace: other}, eventTime: '2024-01-02T03:04:05.000000Z'}
  errors:
    - "action Required"
    - "reason Required"
    - "reportingComponent Invalid"
    - "reportingComponent Required"
    - "reportingInstance Required"

- name: anything may change
  create: {involvedObject: {namespace: lab}, reason: A}
  patch: {reason: B, count: 2}
  want: {involvedObject: {namespace: lab}, reason: B, source: {}, firstTimestamp: null, lastTimestamp: null, count: 2, eventTime: null, reportingComponent: '', reportingInstance: ''}
  cells: {Last Seen: <unknown>, Type: '', Reason: B, Object: '', Subobject: '', Source: '', Message: '', First Seen: <unknown>, Count: '2'}

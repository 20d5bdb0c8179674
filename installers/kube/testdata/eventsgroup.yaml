apiVersion: events.k8s.io/v1
kind: Event
cases:
- name: a series
  create: {eventTime: '2024-01-02T03:04:05.000000Z', type: Normal, action: Do, reason: Why, reportingController: example.com/c, reportingInstance: i, regarding: {kind: Secret, namespace: lab, name: s}, note: text, related: {name: r}, series: {count: 2, lastObservedTime: '2024-01-02T03:04:06.000000Z'}}
  want: {eventTime: '2024-01-02T03:04:05.000000Z', series: {count: 2, lastObservedTime: '2024-01-02T03:04:06.000000Z'}, reportingController: example.com/c, reportingInstance: i, action: Do, reason: Why, regarding: {kind: Secret, namespace: lab, name: s}, related: {name: r}, note: text, type: Normal, deprecatedSource: {}, deprecatedFirstTimestamp: null, deprecatedLastTimestamp: null}
  cells: {Type: Normal, Reason: Why, Object: secret/s, Subobject: '', Source: 'example.com/c, i', Message: text, Count: '2'}

- name: next to nothing
  create: {regarding: {namespace: lab}}
  errors:
    - "eventTime Required"
    - "type Invalid"

- name: only a time
  create: {type: Normal, eventTime: '2024-01-02T03:04:05.000000Z'}
  errors:
    - "action Required"
    - "involvedObject.namespace Invalid"
    - "reason Required"
    - "reportingController Invalid"
    - "reportingController Required"
    - "reportingInstance Required"

- name: deprecated fields
  create: {eventTime: '2024-01-02T03:04:05.000000Z', type: Normal, action: Do, reason: Why, reportingController: example.com/c, reportingInstance: i, regarding: {kind: Secret, namespace: lab, name: s}, deprecatedCount: 1, deprecatedSource: {host: h}, deprecatedFirstTimestamp: '2024-01-02T03:04:05Z', deprecatedLastTimestamp: '2024-01-02T03:04:05Z'}
  errors:
    - "count Invalid"
    - "firstTimestamp Invalid"
    - "lastTimestamp Invalid"
    - "source Invalid"

- name: a bad series
  create: {eventTime: '2024-01-02T03:04:05.000000Z', type: Normal, action: Do, reason: Why, reportingController: example.com/c, reportingInstance: i, regarding: {kind: Secret, namespace: lab, name: s}, series: {count: 1}}
  errors:
    - "series.count Invalid"
    - "series.lastObservedTime Required"

- name: the series may change
  create: {eventTime: '2024-01-02T03:04:05.000000Z', type: Normal, action: Do, reason: Why, reportingController: example.com/c, reportingInstance: i, regarding: {kind: Secret, namespace: lab, name: s}}
  patch: {series: {count: 2, lastObservedTime: '2024-01-02T03:04:06.000000Z'}}
  want: {eventTime: '2024-01-02T03:04:05.000000Z', series: {count: 2, lastObservedTime: '2024-01-02T03:04:06.000000Z'}, reportingController: example.com/c, reportingInstance: i, action: Do, reason: Why, regarding: {kind: Secret, namespace: lab, name: s}, type: Normal, deprecatedSource: {}, deprecatedFirstTimestamp: null, deprecatedLastTimestamp: null}
  cells: {Type: Normal, Reason: Why, Object: secret/s, Subobject: '', Source: 'example.com/c, i', Message: '', Count: '2'}

- name: nothing else may
  create: {eventTime: '2024-01-02T03:04:05.000000Z', type: Normal, action: Do, reason: Why, reportingController: example.com/c, reportingInstance: i, regarding: {kind: Secret, namespace: lab, name: s}}
  patch: {note: x, reason: x, action: x, type: Warning, regarding: {name: x}, related: {name: x}, reportingController: x, reportingInstance: x, eventTime: '2025-01-02T03:04:05.000000Z', deprecatedCount: 1, deprecatedSource: {host: h}, deprecatedFirstTimestamp: '2024-01-02T03:04:05Z', deprecatedLastTimestamp: '2024-01-02T03:04:05Z'}
  errors:
    - "action Invalid"
    - "count Invalid"
    - "eventTime Invalid"
    - "firstTimestamp Invalid"
    - "involvedObject Invalid"
    - "lastTimestamp Invalid"
    - "message Invalid"
    - "reason Invalid"
    - "related Invalid"
    - "reportingController Invalid"
    - "reportingInstance Invalid"
    - "source Invalid"
    - "type Invalid"

apiVersion: v1
kind: ConfigMap
cases:
- name: text and binary data
  create: {data: {a: '1', b.c_d-E: ''}, binaryData: {c: AAE=}}
  want: {data: {a: '1', b.c_d-E: ''}, binaryData: {c: AAE=}}
  cells: {Data: '3'}

- name: empty maps are dropped
  create: {data: {}, binaryData: {}}
  want: {}
  cells: {Data: '0'}

- name: null values
  create: {data: {a: null}, binaryData: {b: null}}
  want: {data: {a: ''}, binaryData: {b: ''}}
  cells: {Data: '2'}

- name: bad keys
  create: {data: {a/b: x, ..: x}, binaryData: {? '' : eA==}}
  errors:
    - "binaryData[] Invalid"
    - "data[..] Invalid"
    - "data[a/b] Invalid"

- name: a key in both maps
  create: {data: {a: x}, binaryData: {a: eA==}}
  errors:
    - "data[a] Invalid"

- name: a finalizer needs a domain
  create: {metadata: {finalizers: [example.com/a, hold]}}
  errors:
    - "metadata.finalizers[1] Invalid"

- name: immutable data
  create: {immutable: true, data: {a: x}}
  patch: {data: {a: z}, binaryData: {b: eA==}}
  errors:
    - "binaryData Forbidden"
    - "data Forbidden"

- name: immutable cannot be unset
  create: {immutable: true}
  patch: {immutable: null}
  errors:
    - "immutable Forbidden"

- name: immutable leaves labels free
  create: {immutable: true, data: {a: x}}
  patch: {metadata: {labels: {a: b}}}
  want: {metadata: {labels: {a: b}}, immutable: true, data: {a: x}}
  cells: {Data: '1'}

- name: data may change as it turns immutable
  create: {data: {a: x}}
  patch: {immutable: true, data: {a: z}}
  want: {immutable: true, data: {a: z}}
  cells: {Data: '1'}

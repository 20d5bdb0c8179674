apiVersion: v1
kind: Secret
cases:
- name: stringData wins over data
  create: {data: {a: eA==, b: eA==}, stringData: {a: z, c: ''}}
  want: {data: {a: eg==, b: eA==, c: ''}, type: Opaque}
  cells: {Type: Opaque, Data: '3'}

- name: null values
  create: {data: {a: null}}
  want: {data: {a: ''}, type: Opaque}
  cells: {Type: Opaque, Data: '1'}

- name: stringData in an update
  create: {data: {a: eA==}}
  patch: {stringData: {b: z}}
  want: {data: {a: eA==, b: eg==}, type: Opaque}
  cells: {Type: Opaque, Data: '2'}

- name: a bad key in stringData
  create: {stringData: {a b: x}}
  errors:
    - "data[a b] Invalid"

- name: a type of one's own
  create: {type: helm.sh/release.v1, stringData: {release: x}}
  want: {data: {release: eA==}, type: helm.sh/release.v1}
  cells: {Type: helm.sh/release.v1, Data: '1'}

- name: a token needs its account
  create: {type: kubernetes.io/service-account-token}
  errors:
    - "metadata.annotations[kubernetes.io/service-account.name] Required"

- name: a token
  create: {type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: a}}}
  want: {metadata: {annotations: {kubernetes.io/service-account.name: a}}, type: kubernetes.io/service-account-token}
  cells: {Type: kubernetes.io/service-account-token, Data: '0'}

- name: dockercfg needs its key
  create: {type: kubernetes.io/dockercfg}
  errors:
    - "data[.dockercfg] Required"

- name: dockercfg must be JSON
  create: {type: kubernetes.io/dockercfg, stringData: {.dockercfg: x}}
  errors:
    - "data[.dockercfg] Invalid"

- name: dockerconfigjson must be an object
  create: {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '[]'}}
  errors:
    - "data[.dockerconfigjson] Invalid"

- name: dockerconfigjson
  create: {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{}'}}
  want: {data: {.dockerconfigjson: e30=}, type: kubernetes.io/dockerconfigjson}
  cells: {Type: kubernetes.io/dockerconfigjson, Data: '1'}

- name: basic-auth needs something
  create: {type: kubernetes.io/basic-auth}
  errors:
    - "data[password] Required"
    - "data[username] Required"

- name: basic-auth with an empty password alone
  create: {type: kubernetes.io/basic-auth, stringData: {password: ''}}
  want: {data: {password: ''}, type: kubernetes.io/basic-auth}
  cells: {Type: kubernetes.io/basic-auth, Data: '1'}

- name: ssh-auth needs a key that is not empty
  create: {type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: ''}}
  errors:
    - "data[ssh-privatekey] Required"

- name: tls needs both keys
  create: {type: kubernetes.io/tls}
  errors:
    - "data[tls.crt] Required"
    - "data[tls.key] Required"

- name: tls only warns of an unusable pair
  create: {type: kubernetes.io/tls, stringData: {tls.crt: '', tls.key: ''}}
  want: {data: {tls.crt: '', tls.key: ''}, type: kubernetes.io/tls}
  cells: {Type: kubernetes.io/tls, Data: '2'}
  warnings: 1

- name: the type is immutable
  create: {}
  patch: {type: other}
  errors:
    - "type Invalid"

- name: immutable data
  create: {immutable: true, data: {a: eA==}}
  patch: {immutable: false, stringData: {a: z}}
  errors:
    - "data Forbidden"
    - "immutable Forbidden"

- name: immutable data may be restated
  create: {immutable: true, data: {a: eA==}}
  patch: {stringData: {a: x}}
  want: {immutable: true, data: {a: eA==}, type: Opaque}
  cells: {Type: Opaque, Data: '1'}

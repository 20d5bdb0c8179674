apiVersion: v1
kind: PersistentVolumeClaim
base: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
columns: [Name, Status, Volume, Capacity, Access Modes, StorageClass, VolumeAttributesClass, Age, +VolumeMode]
cases:
- name: the defaults
  want: {metadata: {}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeMode: Filesystem}, status: {phase: Pending}}
  row: "Pending|||||<unset>|Filesystem"

- name: nothing
  with: {spec: {accessModes: null, resources: null}}
  errors:
  - "spec.accessModes Required"
  - "spec.resources[storage] Required"

- name: bad values
  with: {spec: {accessModes: [ReadWriteOncePod, ReadWriteOnce], storageClassName: A, resources: {requests: {storage: 0}}}}
  errors:
  - "spec.accessModes Forbidden"
  - "spec.resources[storage] Invalid"
  - "spec.storageClassName Invalid"

- name: it may get a volume and a class
  patch: {spec: {volumeName: v, storageClassName: fast}}
  want: {spec: {volumeName: v, storageClassName: fast}}
  row: "Pending|v|0||fast|<unset>|Filesystem"

- name: but no other volume
  with: {spec: {volumeName: v}}
  patch: {spec: {volumeName: w}}
  errors:
  - "spec Forbidden"

- name: an unbound one may not grow
  patch: {spec: {resources: {requests: {storage: 2Gi}}}}
  errors:
  - "spec Forbidden"

- name: bound
  with: {spec: {volumeName: v}}
  patch: {status: {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}}}
  subresource: status
  want: {spec: {volumeName: v}, status: {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}}}
  row: "Bound|v|2Gi|RWO||<unset>|Filesystem"

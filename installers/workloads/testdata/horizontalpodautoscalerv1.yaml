apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
base: {spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}
columns: [Name, Reference, Targets, MinPods, MaxPods, Replicas, Age]
cases:
- name: the defaults
  want: {metadata: {}, spec: {scaleTargetRef: {kind: Deployment, name: d, apiVersion: apps/v1}, minReplicas: 1, maxReplicas: 3, targetCPUUtilizationPercentage: 50},
    status: {currentReplicas: 0, desiredReplicas: 0}}
  row: "Deployment/d|cpu: <unknown>/50%|1|3|0"

- name: a new target
  patch: {spec: {targetCPUUtilizationPercentage: 60}}
  want: {spec: {targetCPUUtilizationPercentage: 60}}
  row: "Deployment/d|cpu: <unknown>/60%|1|3|0"

- name: bad bounds
  with: {spec: {maxReplicas: 0}}
  errors:
  - "spec.maxReplicas Invalid"

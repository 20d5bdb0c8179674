apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
base: {spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}
columns: [Name, Reference, Targets, MinPods, MaxPods, Replicas, Age]
cases:
- name: the defaults
  want: {metadata: {}, spec: {scaleTargetRef: {kind: Deployment, name: d, apiVersion: apps/v1}, minReplicas: 1, maxReplicas: 3, metrics: [{
          type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]}, status: {desiredReplicas: 0}}
  row: "Deployment/d|cpu: <unknown>/80%|1|3|0"

- name: a behaviour
  with: {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 5}}}}
  want: {spec: {behavior: {scaleUp: {stabilizationWindowSeconds: 0, selectPolicy: Max, policies: [{type: Pods, value: 4, periodSeconds: 15},
            {type: Percent, value: 100, periodSeconds: 15}]}, scaleDown: {stabilizationWindowSeconds: 5, selectPolicy: Max, policies: [
            {type: Percent, value: 100, periodSeconds: 15}]}}}}
  row: "Deployment/d|cpu: <unknown>/80%|1|3|0"

- name: several metrics
  with: {spec: {metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}, {type: Pods, pods: {
            metric: {name: m}, target: {type: AverageValue, averageValue: 1}}}, {type: External, external: {metric: {name: m}, target: {
              type: Value, value: 1}}}]}}
  want: {spec: {metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}, {type: Pods, pods: {
            metric: {name: m}, target: {type: AverageValue, averageValue: '1'}}}, {type: External, external: {metric: {name: m}, target: {
              type: Value, value: '1'}}}]}}
  row: "Deployment/d|memory: <unknown>/1Gi, <unknown>/1 + 1 more...|1|3|0"

- name: bad bounds
  with: {spec: {minReplicas: 4, scaleTargetRef: {name: null}}}
  errors:
  - "spec.maxReplicas Invalid"
  - "spec.scaleTargetRef.name Required"

- name: bad metrics
  with: {spec: {metrics: [{type: x}, {type: Pods}, {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 0}}}]}}
  errors:
  - "spec.metrics[0].type NotSupported"
  - "spec.metrics[1].pods Required"
  - "spec.metrics[2].resource.target.averageUtilization Invalid"

- name: a reading
  patch: {status: {currentReplicas: 2, desiredReplicas: 2, currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 40}}}]}}
  subresource: status
  want: {status: {currentReplicas: 2, desiredReplicas: 2, currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 40}}}]}}
  row: "Deployment/d|cpu: 40%/80%|1|3|2"

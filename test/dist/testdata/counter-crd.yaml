apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: counters.stats.example.com
spec:
  group: stats.example.com
  scope: Cluster
  names: {kind: Counter, plural: counters}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                total:
                  type: integer
                  format: int64
                  minimum: 4294967296
                  x-kubernetes-validations:
                    - {rule: self >= oldSelf, message: it only goes up}

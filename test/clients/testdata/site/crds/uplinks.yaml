apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: uplinks.site.example.com
spec:
  group: site.example.com
  scope: Namespaced
  names: {kind: Uplink, plural: uplinks}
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
                host: {type: string}
                port: {type: integer, default: 443}

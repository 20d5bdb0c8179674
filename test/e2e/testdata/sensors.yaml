apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sensors.test.example.com
spec:
  group: test.example.com
  scope: Namespaced
  names: {kind: Sensor, plural: sensors, shortNames: [sens]}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Pin, type: integer, jsonPath: .spec.pin}
        - {name: Edge, type: string, jsonPath: .spec.edge}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                pin: {type: integer, maximum: 40, description: The pin that it is wired to.}
                edge: {type: string, default: rising}

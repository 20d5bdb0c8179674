apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: broken}
webhooks:
- name: short
  clientConfig: {}
  timeoutSeconds: 31
  failurePolicy: X
  matchPolicy: X
  reinvocationPolicy: X
  rules:
  - {}
  - {operations: ["*", CREATE, FOO], apiGroups: ["*", a], apiVersions: ["*", ""], resources: ["*/*", a, ""], scope: X}
  - {operations: [CREATE], apiGroups: [a], apiVersions: [v1], resources: ["*", a, "a/*", "a/b", "*/c", "d/c"]}
  namespaceSelector: {matchExpressions: [{key: a, operator: X}]}
  matchConditions:
  - {}
  - {name: "a b", expression: "1"}
  - {name: c, expression: "foo("}
  - {name: c, expression: "params.x"}
- name: a.b.c
  sideEffects: Some
  admissionReviewVersions: [v9, v9, "X_"]
  clientConfig: {url: "http://u@/x?y#z"}
- name: a.b.c
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig: {service: {port: 0, path: "x//Y"}}
- {sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1"}}

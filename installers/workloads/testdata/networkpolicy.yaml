apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
base: {spec: {podSelector: {}}}
columns: [Name, Pod-Selector, Age]
cases:
- name: the defaults
  want: {metadata: {generation: 1}, spec: {podSelector: {}, policyTypes: [Ingress]}}
  row: "<none>"

- name: egress
  with: {spec: {podSelector: {matchLabels: {a: b}}, egress: [{ports: [{port: 53, endPort: 54}], to: [{ipBlock: {cidr: 10.0.0.0/8, except: [
                  10.1.0.0/16]}}]}]}}
  want: {spec: {podSelector: {matchLabels: {a: b}}, egress: [{ports: [{protocol: TCP, port: 53, endPort: 54}], to: [{ipBlock: {cidr: 10.0.0.0/8,
                except: [10.1.0.0/16]}}]}], policyTypes: [Ingress, Egress]}}
  row: "a=b"

- name: bad rules
  with: {spec: {policyTypes: [x], ingress: [{ports: [{port: 0}, {port: a, endPort: 2}, {port: 3, endPort: 2}], from: [{}, {ipBlock: {cidr: x}},
            {podSelector: {}, ipBlock: {cidr: 10.0.0.0/8, except: [11.0.0.0/16]}}]}]}}
  errors:
  - "spec.ingress[0].from[0] Required"
  - "spec.ingress[0].from[1].ipBlock.cidr Invalid"
  - "spec.ingress[0].from[2] Forbidden"
  - "spec.ingress[0].from[2].ipBlock.except[0] Invalid"
  - "spec.ingress[0].ports[0].port Invalid"
  - "spec.ingress[0].ports[1].endPort Invalid"
  - "spec.ingress[0].ports[2].endPort Invalid"
  - "spec.policyTypes[0] NotSupported"

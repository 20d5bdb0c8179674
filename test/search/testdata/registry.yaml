apiVersion: search.karmada.io/v1alpha1
kind: ResourceRegistry
metadata:
  name: site
spec:
  resourceSelectors:
    - {apiVersion: v1, kind: ConfigMap}
    - {apiVersion: net.example.com/v1, kind: Interface}
    - {apiVersion: net.example.com/v1, kind: Link}

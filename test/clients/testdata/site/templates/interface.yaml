apiVersion: net.example.com/v1
kind: Interface
metadata:
  name: {{ .Release.Name }}
spec:
  addresses: [192.0.2.1/24]
  mtu: {{ .Values.mtu }}

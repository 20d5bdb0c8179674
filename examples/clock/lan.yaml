apiVersion: time.example.com/v1
kind: Clock
metadata:
  name: lan
spec:
  server: 192.0.2.1

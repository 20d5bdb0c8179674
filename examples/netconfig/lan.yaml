apiVersion: net.example.com/v1
kind: Interface
metadata:
  name: lan
spec:
  addresses:
    - 192.0.2.1/24
    - 2001:db8::1/64
  mtu: 1500

apiVersion: test.example.com/v1
kind: Sensor
metadata:
  name: door
spec:
  pin: 4

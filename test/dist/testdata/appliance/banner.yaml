apiVersion: login.example.com/v1
kind: Banner
metadata:
  name: login
spec:
  text: Welcome

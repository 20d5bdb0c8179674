apiVersion: stats.example.com/v1
kind: Counter
metadata:
  name: bytes
spec:
  total: 9007199254740993 # fits neither 32 bits nor a float

{{- with .Values.uplink }}
apiVersion: site.example.com/v1
kind: Uplink
metadata:
  name: {{ $.Release.Name }}
spec:
  host: {{ . }}
{{- end }}

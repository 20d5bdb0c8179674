apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  mtu: {{ .Values.mtu | quote }}
  hasInterfaces: {{ .Capabilities.APIVersions.Has "net.example.com/v1/Interface" | quote }}
  upgraded: {{ lookup "v1" "ConfigMap" .Release.Namespace .Release.Name | empty | not | quote }}

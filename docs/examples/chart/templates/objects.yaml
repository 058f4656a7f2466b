apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  edition: {{ .Values.edition | default 1 | quote }}
  ca.crt: {{ .Values.ca | default "" | quote }}
{{- with .Values.tls }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}
type: kubernetes.io/tls
stringData:
  tls.crt: {{ quote .crt }}
  tls.key: {{ quote .key }}
{{- end }}

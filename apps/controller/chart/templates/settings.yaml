{{- with .Values.settings }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "belay.configMap" $ }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "belay.labels" $ | nindent 4 }}
data:
  config: | {{- toYaml . | nindent 4 }}
{{- end }}

{{- if gt (int .Values.controller.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "belay.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "belay.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "belay.selector" . | nindent 6 }}
{{- end }}

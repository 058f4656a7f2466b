{{- with .Values.server }}
{{- if and .tlsSecret .insecure }}
{{- fail "server.tlsSecret and server.insecure are both set: keep one" }}
{{- else if or .tlsSecret .insecure }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "belay.name" $ }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "belay.labels" $ | nindent 4 }}
spec:
  type: {{ .serviceType }}
  selector: {{- include "belay.selector" $ | nindent 4 }}
  ports:
    - name: {{ empty .tlsSecret | ternary "http" "https" }}
      port: {{ int .servicePort }}
      targetPort: http
{{- else if ne .serviceType "ClusterIP" }}
{{- fail "server.serviceType would expose callers' tokens: set server.tlsSecret, or server.insecure" }}
{{- end }}
{{- end }}

{{- $monitoring := .Values.monitoring | default dict }}
{{- $labels := merge (include "belay.labels" . | fromYaml) ($monitoring.labels | default dict) }}
{{- $name := include "belay.name" . }}
{{- $job := printf "%s/%s" .Release.Namespace $name }}
{{- if $monitoring.serviceMonitor }}
# Headless, so that each replica is scraped, a standby too.
apiVersion: v1
kind: Service
metadata:
  name: {{ printf "%s-metrics" (trunc 55 $name | trimSuffix "-") }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "belay.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "belay.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int .Values.controller.port }}, targetPort: http}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "belay.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      {{- if .Values.server.tlsSecret }}
      scheme: https
      tlsConfig: {{ $monitoring.tlsConfig | default nil | required "with server.tlsSecret, the ServiceMonitor needs monitoring.tlsConfig" | toJson }}
      {{- end }}
      relabelings:
        - {targetLabel: job, replacement: {{ quote $job }}}
      # Prometheus gives the label 'namespace' to the controller's own. Our metrics mean the workflow's.
      metricRelabelings:
        - {sourceLabels: [__name__, exported_namespace], regex: 'belay_.+;(.+)', targetLabel: namespace}
{{- end }}
{{- if $monitoring.alerts }}
{{- if not $monitoring.serviceMonitor }}
{{- fail "monitoring.alerts needs monitoring.serviceMonitor" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "alerts.yaml" | replace "JOB" $job | fromYaml | toYaml | nindent 2 }}
{{- end }}

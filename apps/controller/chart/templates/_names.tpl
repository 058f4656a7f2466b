{{- define "belay.name" -}}
{{- $prefix := contains "belay" .Release.Name | ternary .Release.Name (printf "%s-belay" .Release.Name) -}}
{{- printf "%s-controller" $prefix -}}
{{- end -}}

{{/* For what lies outside the release's namespace, where another release may have the same name. */}}
{{- define "belay.qualifiedName" -}}
{{- printf "%s:%s" .Release.Namespace (include "belay.name" .) -}}
{{- end -}}

{{- define "belay.selector" -}}
app.kubernetes.io/name: belay-controller
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "belay.labels" -}}
{{ include "belay.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Empty when there are no settings. */}}
{{- define "belay.configMap" -}}
{{- if and .Values.settings .Values.existingConfigMap -}}
{{- fail "settings and existingConfigMap are both set: keep one" -}}
{{- else if .Values.settings -}}
{{- include "belay.name" . -}}
{{- else -}}
{{- .Values.existingConfigMap | default "" -}}
{{- end -}}
{{- end -}}

{{/* The name that the controller gives its Lease: what a name cannot hold is spelled by its character code. */}}
{{- define "belay.lease" -}}
belay-controller
{{- with $id := .Values.instanceId -}}
-
{{- range $at, $character := splitList "" $id -}}
{{- regexMatch "[-a-z0-9]" $character | ternary $character (printf "-%dx" (index $id $at)) -}}
{{- end -}}
{{- end -}}
{{- with .Values.namespace }}.{{ . }}{{ end -}}
{{- end -}}

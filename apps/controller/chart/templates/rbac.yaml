{{- define "belay.rules.workflows" }}
- apiGroups: [argoproj.io]
  resources: [workflows]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [argoproj.io]
  resources: [cronworkflows]
  verbs: [get, list, watch, patch]
# Where admission checks owner references, this allows one that blocks its owner's deletion.
- apiGroups: [argoproj.io]
  resources: [cronworkflows/finalizers]
  verbs: [update]
- apiGroups: [argoproj.io]
  resources: [workflowtemplates{{ if not .Values.namespace }}, clusterworkflowtemplates{{ end }}]
  verbs: [get, list, watch]
- apiGroups: [argoproj.io]
  resources: [workflowtaskresults]
  verbs: [get, list, watch, delete]
{{- if not .Values.namespace }}
- apiGroups: ['']
  resources: [namespaces]
  verbs: [list, watch]
{{- end }}
- apiGroups: ['']
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ['']
  resources: [pods/log]
  verbs: [get]
- apiGroups: ['']
  resources: [events]
  verbs: [create, list]
- apiGroups: ['']
  resources: [configmaps, resourcequotas]
  verbs: [get, list, watch]
# For the caches of `memoize`. The controller writes only a ConfigMap that is labelled as one.
- apiGroups: ['']
  resources: [configmaps]
  verbs: [create, patch]
- apiGroups: ['']
  resources: [persistentvolumeclaims]
  verbs: [get, create, patch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, create, delete]
{{- with .Values.pullSecrets }}
{{- if and .readAll .names }}
{{- fail "pullSecrets.readAll and pullSecrets.names are both set: keep one" }}
{{- end }}
{{- if or .readAll .names }}
- apiGroups: ['']
  resources: [serviceaccounts]
  verbs: [get]
- apiGroups: ['']
  resources: [secrets]
  {{- with .names }}
  resourceNames: {{ toJson . }}
  {{- end }}
  verbs: [get]
{{- end }}
{{- end }}
{{- end }}

{{- define "belay.rules.tokens" }}
- apiGroups: ['']
  resources: [serviceaccounts/token]
  verbs: [create]
{{- end }}

{{- define "belay.rules.own" }}
# RBAC cannot limit a create by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "belay.lease" . | quote }}]
  verbs: [get, update, delete]
{{- with include "belay.configMap" . }}
- apiGroups: ['']
  resources: [configmaps]
  resourceNames: [{{ quote . }}]
  verbs: [get, list, watch]
{{- end }}
{{- $secrets := dig "archive" "secrets" list .Values.AsMap }}
{{- range $field := list "userNameSecret" "passwordSecret" }}
{{- $secrets = append $secrets (dig "persistence" "postgresql" $field "name" "" ($.Values.settings | default dict)) }}
{{- end }}
{{- with compact $secrets | uniq }}
- apiGroups: ['']
  resources: [secrets]
  resourceNames: {{ toJson . }}
  verbs: [get]
{{- end }}
{{- end }}

{{- define "belay.rules.webhooks" }}
- apiGroups: ['']
  resources: [secrets]
  resourceNames: [argo-workflows-webhook-clients]
  verbs: [get]
{{- include "belay.rules.tokens" . }}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "belay.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "belay.labels" . | nindent 4 }}
{{- $watched := .Values.namespace | default "" }}
{{- include "belay.grant" (dict "root" . "purpose" "own" "namespace" .Release.Namespace "rules" (include "belay.rules.own" .)) }}
{{- include "belay.grant" (dict "root" . "purpose" "workflows" "namespace" $watched "rules" (include "belay.rules.workflows" .)) }}
{{- range .Values.server.webhookNamespaces }}
{{- include "belay.grant" (dict "root" $ "purpose" "webhooks" "namespace" . "rules" (include "belay.rules.webhooks" $)) }}
{{- end }}
{{- if eq .Values.resourceSteps "auto" }}
{{- range .Values.tokenNamespaces | default (list $watched) }}
{{- if and $watched (ne . $watched) }}
{{- fail (printf "tokenNamespaces lists %s, but only %s is watched: remove it" . $watched) }}
{{- end }}
{{- include "belay.grant" (dict "root" $ "purpose" "tokens" "namespace" . "rules" (include "belay.rules.tokens" $)) }}
{{- end }}
{{- end }}

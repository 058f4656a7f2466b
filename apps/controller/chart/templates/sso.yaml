{{- define "belay.rules.sessions" }}
- apiGroups: ['']
  resources: [secrets]
  resourceNames: {{ toJson . }}
  verbs: [get]
# Each session is a ConfigMap with a random name.
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get, list, create, delete]
{{- end }}

{{- define "belay.rules.sso" }}
- apiGroups: ['']
  resources: [serviceaccounts]
  verbs: [list]
{{- include "belay.rules.tokens" . }}
{{- end }}

{{- $sso := .Values.sso | default dict }}
{{- $secrets := $sso.secrets | default list }}
{{- range $field := list "clientId" "clientSecret" }}
{{- $secrets = append $secrets (dig "sso" $field "name" "" ($.Values.settings | default dict)) }}
{{- end }}
{{- $secrets = compact $secrets | uniq }}
{{- if and $sso.delegationNamespaces (not $sso.delegation) }}
{{- fail "sso.delegationNamespaces needs sso.delegation: set that too" }}
{{- else if and $sso.delegation .Values.namespace }}
{{- fail "sso.delegation and namespace are both set: a release for one namespace uses that namespace's rules anyway" }}
{{- else if and $sso.delegation (not $secrets) }}
{{- fail "sso.delegation needs single sign-on: set settings.sso, or sso.secrets with existingConfigMap" }}
{{- end }}
{{- if $secrets }}
{{- include "belay.grant" (dict "root" . "purpose" "sessions" "namespace" .Release.Namespace "rules" (include "belay.rules.sessions" $secrets)) }}
{{- $namespaces := prepend ($sso.delegationNamespaces | default list) (.Values.namespace | default .Release.Namespace) | uniq }}
{{- if and $sso.delegation (not $sso.delegationNamespaces) }}
{{- $namespaces = list "" }}
{{- end }}
{{- range $namespaces }}
{{- include "belay.grant" (dict "root" $ "purpose" "sso" "namespace" . "rules" (include "belay.rules.sso" $)) }}
{{- end }}
{{- end }}

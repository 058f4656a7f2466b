{{- /* Roles for others to be bound to. A release for one namespace makes nothing outside it. */}}
{{- $roles := .Values.roles | default dict }}
{{- $kind := empty .Values.namespace | ternary "ClusterRole" "Role" }}
{{- $prefix := include "belay.qualifiedName" . }}
{{- if and $roles.aggregate .Values.namespace }}
{{- fail "roles.aggregate needs ClusterRoles, and a release with a namespace makes none" }}
{{- end }}
{{- range $role := list "viewer" "editor" "executor" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ printf "%s:%s" $prefix $role | quote }}
  {{- with $.Values.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "belay.labels" $ | nindent 4 }}
    {{- if and $roles.aggregate (ne $role "executor") }}
    rbac.authorization.k8s.io/aggregate-to-{{ eq $role "viewer" | ternary "view" "edit" }}: 'true'
    {{- end }}
rules:
  {{- if eq $role "executor" }}
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
  {{- else }}
  - apiGroups: [argoproj.io]
    resources: [workflows, workflowtemplates, cronworkflows, workfloweventbindings]
    verbs: [get, list, watch{{ if eq $role "editor" }}, create, update, patch, delete, deletecollection{{ end }}]
  - {apiGroups: [''], resources: [pods, pods/log, events], verbs: [get, list, watch]}
  {{- end }}
{{- end }}
{{- range $namespace := $roles.executorNamespaces }}
{{- if and $.Values.namespace (ne $namespace $.Values.namespace) }}
{{- fail (printf "roles.executorNamespaces lists %s, but only %s is watched: remove it" $namespace $.Values.namespace) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ printf "%s:executor" $prefix | quote }}
  namespace: {{ quote $namespace }}
  labels: {{- include "belay.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ printf "%s:executor" $prefix | quote }}}
subjects:
  - {kind: ServiceAccount, name: default, namespace: {{ quote $namespace }}}
{{- end }}

{{- $controller := .Values.controller -}}
{{- $scheme := empty .Values.server.tlsSecret | ternary "HTTP" "HTTPS" -}}
{{- $caSecret := dig "archive" "caSecret" "" .Values.AsMap -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "belay.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "belay.labels" . | nindent 4 }}
spec:
  replicas: {{ int $controller.replicas }}
  selector:
    matchLabels: {{- include "belay.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "belay.labels" . | fromYaml) ($controller.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $controller.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "belay.name" . }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: {{ quote $controller.image }}
          imagePullPolicy: {{ $controller.imagePullPolicy }}
          args:
            - {{ printf "--host=%s" $controller.host | quote }}
            - --port={{ int $controller.port }}
            - --qps={{ toJson $controller.qps }}
            {{- with $controller.leaseSeconds }}
            - --lease-seconds={{ int . }}
            {{- end }}
            - --log-level={{ $controller.logLevel }}
            - --resource-steps={{ .Values.resourceSteps }}
            - --executor-image-pull-policy={{ .Values.executor.imagePullPolicy }}
            {{- with .Values.executor.image }}
            - {{ printf "--executor-image=%s" . | quote }}
            {{- end }}
            {{- with .Values.instanceId }}
            - --instance-id={{ . }}
            {{- end }}
            {{- with .Values.namespace }}
            - --namespace={{ . }}
            {{- end }}
            {{- with include "belay.configMap" . }}
            - {{ printf "--configmap=%s" . | quote }}
            {{- end }}
            {{- if dig "sso" "delegation" false .Values.AsMap }}
            - --sso-delegation
            {{- end }}
            {{- if .Values.server.insecure }}
            - --insecure
            {{- end }}
            {{- if .Values.server.tlsSecret }}
            - --tls-cert=/etc/belay/tls/tls.crt
            - --tls-key=/etc/belay/tls/tls.key
            {{- end }}
          volumeMounts:
            # A container that crashes leaves a record here for the next one.
            - {name: home, mountPath: /tmp}
            {{- if .Values.server.tlsSecret }}
            - {name: tls, mountPath: /etc/belay/tls, readOnly: true}
            {{- end }}
            {{- if $caSecret }}
            - {name: archive-ca, mountPath: /etc/belay/archive, readOnly: true}
            {{- end }}
          {{- $env := $controller.env | default list }}
          {{- if $caSecret }}
          {{- $env = append $env (dict "name" "PGSSLROOTCERT" "value" "/etc/belay/archive/ca.crt") }}
          {{- end }}
          {{- with $env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ int $controller.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 5
          # Lenient, because a standby takes over from a stuck leader well before this.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          {{- with $controller.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        # The cluster autoscaler does not move a pod that has an emptyDir on disk.
        - name: home
          emptyDir: {medium: Memory, sizeLimit: 4Mi}
        {{- with .Values.server.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- with $caSecret }}
        - name: archive-ca
          secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $controller $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with $controller.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "belay.selector" . | nindent 14 }}
        {{- end }}

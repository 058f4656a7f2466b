controller:
  # A reference, with a tag or a digest.
  image: localhost/belay-controller:dev
  imagePullPolicy: IfNotPresent
  imagePullSecrets: []
  # One leads, and the others stand by.
  replicas: 2
  # Requests a second to the API server, those of steps included.
  qps: 500
  # How long a standby waits for a leader that has gone silent.
  leaseSeconds: 10
  logLevel: info
  # For the API, the dashboard, /healthz, /readyz and /metrics. Use "::" where pods have only IPv6.
  host: 0.0.0.0
  port: 9090
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {cpu: '2', memory: 1Gi}
  env: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # When empty, replicas prefer different nodes.
  topologySpreadConstraints: []
  priorityClassName: ''

# The API and the dashboard get a Service only with one of the first two. Without, they answer only through
# kubectl port-forward.
server:
  # A Secret of type kubernetes.io/tls. The whole port then speaks HTTPS, /metrics included.
  tlsSecret: ''
  # Takes callers' tokens in plain HTTP, for use behind a proxy or mesh that has TLS.
  insecure: false
  serviceType: ClusterIP
  servicePort: 2746
  # The namespaces that take signed webhooks. There the controller may read the Secret argo-workflows-webhook-clients,
  # and request tokens of service accounts.
  webhookNamespaces: []

# For the setting `persistence`. Its Secrets are in the release's namespace.
archive:
  # The Secrets with the database's login, under existingConfigMap. Those that `settings` names need not be listed.
  secrets: []
  # A Secret whose ca.crt is the authority of the database's certificate.
  caSecret: ''

# For the setting `sso`. Its Secrets are in the release's namespace.
sso:
  # The Secrets with the client's id and secret, under existingConfigMap. Naming them gives the controller its rights
  # for single sign-on. With settings.sso, it has those anyway.
  secrets: []
  # Lets the service accounts of the namespace that a request is about have rules too. Not with `namespace`.
  delegation: false
  # The only namespaces in which they may. When empty, every namespace.
  delegationNamespaces: []

executor:
  # Needed only once a step has an executor pod, or a result or output file that is used.
  image: ''
  imagePullPolicy: IfNotPresent

# auto: the controller carries out a resource step itself, with a token of the step's service account.
# pod: every resource step gets a pod, and the controller may request no token.
resourceSteps: auto
# Under auto, the only namespaces in which it may request tokens; elsewhere steps get pods. When empty,
# every namespace that it watches.
tokenNamespaces: []

# The pull Secrets that the controller may read, to ask a private registry for the command of a step's image.
pullSecrets:
  # Secrets of these names, in every namespace that it watches.
  names: []
  # Or every Secret there, of any type.
  readAll: false

# Runs only workflows with this instance id. When empty, only those with none.
instanceId: ''
# Runs only this namespace's workflows, with Roles alone. When empty, all.
namespace: ''

# Settings such as workflowDefaults and parallelism, as in Argo's controller ConfigMap.
settings: {}
# Or the name of such a ConfigMap in the release's namespace.
existingConfigMap: ''

# These need the Prometheus operator.
monitoring:
  serviceMonitor: false
  # A PrometheusRule with the alerts of alerts.yaml. They need the ServiceMonitor.
  alerts: false
  # For both, so that a Prometheus selects them.
  labels: {}
  # How Prometheus checks the certificate of server.tlsSecret.
  tlsConfig: {}

roles:
  # Adds the roles for viewers and editors to Kubernetes' own view, edit and admin.
  aggregate: false
  # The namespaces whose default service account gets the role for executors.
  executorNamespaces: []

# The image of the operator, and of the pods that run jobs.
image:
  # Required. Build the image from the project's Dockerfile and push it to a registry of yours.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# For example [{name: registry}]. Pods of jobs use the same names, so a namespace that runs jobs
# needs its own copy of each Secret.
imagePullSecrets: []

# One operator leads, and the others stand by. Jobs run on while there is none.
replicas: 2

# The namespaces whose jobs this release runs; none means all. Each must exist, and gets a Role
# in place of the ClusterRole.
watchNamespaces: []

crds:
  # Install and upgrade the CRDs with the release. `helm uninstall` keeps them, and so every job.
  install: true

rbac:
  # Let holders of the built-in roles `admin` and `edit` manage jobs and schedules, and of
  # `view` read them. Whoever may create a job may run a pod in that namespace.
  aggregateToDefaultRoles: false

# A level (error, warn, info, debug, trace), or a filter as in RUST_LOG.
logLevel: info
# text or json, for the operator and for the pods of jobs.
logFormat: text

# Defaults for the pods of jobs, laid under each job's own spec.resources and spec.podTemplate.
# A change restarts no running pod.
runtime:
  resources: {}
  podTemplate: {}
  # Leaves the pods' user and groups to a cluster that assigns them, as OpenShift does.
  assignedIds: false

# The monitors and the rule need the Prometheus Operator's CRDs. Give them the `labels` that your
# Prometheus selects.
metrics:
  # Scrapes the operator.
  serviceMonitor: {enabled: false, interval: 30s, labels: {}}
  # Scrapes the pods of jobs.
  podMonitor: {enabled: false, interval: 30s, labels: {}}
  # Alerts on what the two monitors scrape.
  prometheusRule:
    enabled: false
    labels: {}
    # Changes to single alerts, for example:
    #   SeaTunnelCheckpointsStale: {for: 2h, labels: {severity: critical}}
    #   SeaTunnelJobRestarting: {enabled: false}
    alerts: {}
  # A ConfigMap for Grafana's sidecar to find.
  dashboard:
    enabled: false
    # The default is the release's.
    namespace: ""
    labels: {grafana_dashboard: "1"}
    annotations: {}

networkPolicy:
  # Who may scrape metrics, as the `from` of an ingress rule; none means anyone.
  metricsFrom: []
  # The API server behind its Service: see `kubectl get endpointslice kubernetes -n default`.
  apiServer:
    # With none, these ports are open to any address.
    cidrs: []
    ports: [443, 6443]
  # Lets in only scrapes, and lets out only DNS and calls to the API server.
  operator:
    enabled: false
  # Lets in only scrapes.
  jobs:
    enabled: false
    # The default is watchNamespaces.
    namespaces: []
    # Egress rules for your sources and sinks. With any, all else but DNS and the API server is shut.
    egress: []

# The rest applies to the operator's pod.
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# The default prefers different nodes.
topologySpreadConstraints: []
# With two replicas or more, a drain takes one at a time.
podDisruptionBudget:
  enabled: true
livenessProbe: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
readinessProbe: {periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3}

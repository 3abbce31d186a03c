image:
  # A release's chart names that release's image here. Set it for a mirror, or for your own build.
  repository: horizon-operator
  # Default: the chart's appVersion.
  tag: ""
  # Outranks the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Of each shard. One leads; all serve the webhooks.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 1536Mi}

# Serve only this namespace's Horizons, with a Role in place of the ClusterRole.
watchNamespace: ""
# Where the registration Secrets are. It is created if it is missing, and kept on uninstall.
# Empty turns target clusters off.
clustersNamespace: c5c3-clusters
# Inventories on the hub whose clusters are used in place. The chart grants the right to read them.
clusterSources: []
#  - kind: argocd              # or cluster-api, cluster-profile
#    namespace: argocd
#    namespaces: [openstack]   # whose Horizons may use its clusters by default; leave out for all
# The programs that a registration may get its credential from; see docs/inventories.md.
credentialPlugins: []
#  - name: kubelogin
#    command: /plugins/kubelogin/kubelogin
#    # The servers that may get its credential, as regular expressions.
#    allowedHosts: ['.*\.azmk8s\.io']
#    # Mounted at /plugins/<name>. In its place, `install: {image, command}` copies the program there.
#    volume: {image: {reference: registry.example.com/kubelogin:0.2}}
# Use clusters whose server is http://, though credentials and keys then travel in the clear.
allowHttpClusters: false
# What marks this hub's children on a target. Default: kept in ConfigMap horizon-operator-hub.
hubId: ""
# The ClusterSecretStore that must be Ready where External Secrets is installed; empty for none.
defaultSecretStore: openbao-cluster-store
defaultImagePullPolicy: ""
# More Deployments, by name. Each serves the clusters labelled horizon.c5c3.io/shard=<name>.
shards: []
logLevel: info
extraArgs: []
extraEnv: []

crds:
  # They are upgraded with the chart, and kept on uninstall.
  install: true

# For an API server that can't reach the pods' network. The three ports must then be free on the nodes.
hostNetwork: false
metrics:
  port: 8080
health:
  port: 8081

webhook:
  enabled: true
  port: 9443
  certManager:
    # Otherwise the operator issues and renews the certificate itself.
    enabled: false
    # Default: a self-signed CA that the chart sets up.
    issuerRef: {}

networkPolicy:
  enabled: false
  # Who may scrape the metrics, as NetworkPolicy peers. Default: anyone.
  metricsFrom: []
  # With these, the operator reaches nothing but these API servers (the hub's endpoints and every
  # target's), DNS and the hub's dashboards; and by default nobody may scrape the metrics.
  kubeApiServer:
    cidrs: []
    ports: []
  dns:
    enabled: true
    # Labels. Default: kube-system, and k8s-app=kube-dns.
    namespaceSelector: {}
    podSelector: {}
  # Who may call the webhooks. Default: kubeApiServer.cidrs, or else anyone.
  webhookClients:
    cidrs: []
  # The CobaltCore chart's name for metricsFrom.
  allowMetricsFrom: []

serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
grafanaDashboard:
  # A ConfigMap for Grafana's sidecar.
  enabled: false

serviceAccount:
  create: true
  # Default: the release's name, or "default" if none is created.
  name: ""
  # Such as the cloud identity that a credential plugin acts as.
  annotations: {}
# If it is empty, the pods run as user 65532, or on OpenShift as the user that it assigns.
podSecurityContext: {}
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# In place of the chart's name, in the objects' names and in their label app.kubernetes.io/name.
nameOverride: ""
# In place of the whole name that the objects' names begin with.
fullnameOverride: ""

# The rest of the CobaltCore chart's values.
rbac:
  # Sets watchNamespace to the release's, and turns target clusters off.
  namespaceScoped: false
leaderElection:
  # Turn it off only with one replica.
  enabled: true
controller: {}
#  maxConcurrentReconciles: 3   # on each cluster
#  defaultImagePullPolicy: IfNotPresent
logging:
  # Text and debug, unless the two below say otherwise.
  development: false
  # debug, info, error, panic, or a verbosity from 1. Outranks logLevel.
  level: ""
  # json or console.
  encoder: ""
monitoring:
  # As serviceMonitor, but the job label keeps the value that it has under the CobaltCore chart.
  serviceMonitor:
    enabled: false
    interval: ""

image:
  repository: horizon-operator
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 2
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 1536Mi}
watchNamespace: ""
clustersNamespace: c5c3-clusters
clusterSources: []
credentialPlugins: []
allowHttpClusters: false
hubId: ""
defaultSecretStore: openbao-cluster-store
defaultImagePullPolicy: ""
shards: []
logLevel: info
extraArgs: []
extraEnv: []
crds:
  install: true
hostNetwork: false
metrics:
  port: 8080
health:
  port: 8081
webhook:
  enabled: true
  port: 9443
  certManager:
    enabled: false
    issuerRef: {}
networkPolicy:
  enabled: false
  metricsFrom: []
  kubeApiServer:
    cidrs: []
    ports: []
  dns:
    enabled: true
    namespaceSelector: {}
    podSelector: {}
  webhookClients:
    cidrs: []
  allowMetricsFrom: []
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
grafanaDashboard:
  enabled: false
serviceAccount:
  create: true
  name: ""
  annotations: {}
podSecurityContext: {}
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
nameOverride: ""
fullnameOverride: ""
rbac:
  namespaceScoped: false
leaderElection:
  enabled: true
controller: {}
logging:
  development: false
  level: ""
  encoder: ""
monitoring:
  serviceMonitor:
    enabled: false
    interval: ""

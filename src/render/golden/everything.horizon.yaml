# A spec that uses every field of the base contract.
targetClusterRef: {name: edge}
image: {repository: registry.example.com/horizon, digest: "sha256:0000000000000000000000000000000000000000000000000000000000000000"}
cache: {servers: ["a:11211, b:11212", "[::1]:11211", c]}
keystoneEndpoint: http://[::1]:5000/v3
secretKeyRef: {name: key, key: django}
deployment:
  replicas: 2
  resources: {limits: {cpu: 2}, requests: {memory: 1Gi}}
  terminationGracePeriodSeconds: 60
  preStopSleepSeconds: 0
  strategy: {type: Recreate}
  topologySpreadConstraints: []
  priorityClassName: high
  nodeSelector: {role: control}
  tolerations: [{key: control, operator: Exists}]
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]}}}
autoscaling: {minReplicas: 1, maxReplicas: 5, targetCPUUtilization: 70, targetMemoryUtilization: 90, behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}
gateway: {hostname: dash.example.com, parentRef: {name: public, namespace: gateways, sectionName: https}, path: horizon, annotations: {a: b}}
networkPolicy:
  ingress: [{namespaceSelector: {}, podSelector: {matchLabels: {app: monitor}}}]
  additionalEgress: [{ports: [{port: 8774}]}]
logging: {format: json, level: WARNING, perLoggerLevels: {django: ERROR}}
extraConfig: {SITE_BRANDING: "Wolke \u2601 \U0001F600", SESSION_TIMEOUT: 1800}
websso:
  enabled: true
  choices: [{id: credentials, label: Local}, {id: corp, label: Corporate}]
  idpMapping: {corp: {identityProvider: idp, protocol: openid}}
  initialChoice: corp
  keystoneURL: https://keystone.example.com/v3
multiDomain: {enabled: true, domainDropdown: true, domainChoices: [{name: b, label: B}, {name: a, label: A}]}

# Every field beyond the base contract, to merge into a minimal spec.
caBundleRef: {name: ca, key: ca.crt}
imagePullSecrets: [{name: registry}]
podDisruptionBudget: {maxUnavailable: 25%}
extraConfigFrom: [{name: EMAIL_HOST_PASSWORD, secretKeyRef: {name: mail, key: password}}]
horizonConfig: {help_url: "https://help.example.com/"}
policyFiles: [{service: identity, from: {name: files, key: keystone.yaml}}]
branding: {theme: material, logo: {name: files, key: logo.svg}, splashLogo: {name: files, key: splash.svg}}
extraFiles: [{path: /etc/cloud/token, from: {kind: Secret, name: files, key: token}}]
panels: [{dashboard: identity, panel: groups, enabled: false}]
tls: {secretName: pod-tls}
gateway: {hostname: gateway.example.com, parentRef: {name: public}, timeoutSeconds: 3600}
ingress: {hostname: ingress.example.com, className: traefik, annotations: {a: b}, tls: {secretName: ingress-tls}}
hostnames: [more.example.com]
service: {type: LoadBalancer, annotations: {c: d}}
regions: [{name: North, keystoneEndpoint: "https://north:5443/v3"}]
session: {storage: cache, timeoutSeconds: 7200}
loginDomain: corp
keyRotation: {graceSeconds: 3600}
uwsgi: {processes: 4, requestTimeoutSeconds: 1800}
keystoneCheck: true
networkPolicy: {ingress: [{namespaceSelector: {}}], openStackAPIs: ["https://nova:8774"]}
deployment:
  podLabels: {team: cloud}
  podAnnotations: {e: f}
  extraEnv: [{name: TZ, value: UTC}, {name: MODE, valueFrom: {name: files, key: mode}}]

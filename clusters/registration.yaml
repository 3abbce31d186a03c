# Registers the cluster edge-1. Apply it on the hub, from wherever you keep secrets.
# docs/clusters.md explains it, and the access manifests beside it.
apiVersion: v1
kind: Secret
metadata:
  name: edge-1
  namespace: c5c3-clusters
  labels:
    sigs.k8s.io/multicluster-runtime-kubeconfig: "true"
    env: prod
  # With this annotation the operator renews the token, and so rewrites this Secret. Leave it
  # out if a GitOps tool would put the old token back.
  annotations:
    horizon.c5c3.io/service-account: horizon-operator-access/horizon-operator
stringData:
  # Leave this out to allow every namespace.
  namespaces: openstack
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: edge-1
    contexts:
      - name: edge-1
        context: {cluster: edge-1, user: horizon-operator}
    clusters:
      - name: edge-1
        cluster:
          server: https://edge-1.example.com:6443
          certificate-authority-data: BASE64_OF_THE_CA
    users:
      - name: horizon-operator
        # kubectl -n horizon-operator-access create token horizon-operator --duration 24h
        user: {token: THE_TOKEN}

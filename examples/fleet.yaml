# One dashboard on every production cluster. A change goes to the canaries first.
apiVersion: horizon.openstack.c5c3.io/v1alpha1
kind: HorizonFleet
metadata:
  name: dashboard
  namespace: openstack
spec:
  clusterSelector:
    matchLabels: {env: prod}
  template:
    spec:
      image:
        repository: ghcr.io/c5c3/horizon
        tag: "2026.1"
      cache:
        clusterRef:
          name: memcached
      keystoneEndpoint: https://keystone.${cluster.name}.example.com/v3
      secretKeyRef:
        name: horizon-secret-key
  overrides:
    - clusterSelector:
        matchLabels: {ring: canary}
      patch:
        deployment: {replicas: 1}
  rollout:
    waves:
      - name: canary
        clusterSelector:
          matchLabels: {ring: canary}
        soakSeconds: 600
    maxUnavailable: 1
    progressDeadlineSeconds: 600
    onFailure: Rollback

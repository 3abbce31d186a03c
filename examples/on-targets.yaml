# Dashboards on two registered clusters. The key is copied from the hub unless the target has
# its own Secret of that name.
apiVersion: horizon.openstack.c5c3.io/v1alpha1
kind: Horizon
metadata:
  name: north
  namespace: openstack
spec:
  targetClusterRef:
    name: edge-a
  image:
    repository: ghcr.io/c5c3/horizon
    tag: "2026.1"
  cache:
    servers: [memcached-0.memcached:11211, memcached-1.memcached:11211]
  keystoneEndpoint: https://keystone.north.example.com/v3
  secretKeyRef:
    name: horizon-secret-key
  autoscaling:
    minReplicas: 2
    maxReplicas: 6
    targetCPUUtilization: 80
---
apiVersion: horizon.openstack.c5c3.io/v1alpha1
kind: Horizon
metadata:
  name: south
  namespace: openstack
spec:
  targetClusterRef:
    name: edge-b
  image:
    repository: ghcr.io/c5c3/horizon
    tag: "2026.1"
  cache:
    clusterRef:
      name: memcached
  keystoneEndpoint: https://keystone.south.example.com/v3
  secretKeyRef:
    name: horizon-secret-key
  deployment:
    replicas: 1
  logging:
    format: json
  extraConfig:
    SITE_BRANDING: South Cloud

# A dashboard on the operator's own cluster. It needs a Secret with the Django key:
#   kubectl -n openstack create secret generic horizon-secret-key \
#     --from-literal=secret-key="$(openssl rand -hex 32)"
apiVersion: horizon.openstack.c5c3.io/v1alpha1
kind: Horizon
metadata:
  name: central
  namespace: openstack
spec:
  image:
    repository: ghcr.io/c5c3/horizon
    tag: "2026.1"
  cache:
    clusterRef:
      name: memcached
  keystoneEndpoint: http://keystone.openstack.svc.cluster.local:5000/v3
  secretKeyRef:
    name: horizon-secret-key

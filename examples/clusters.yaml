# Three clusters as `kubectl get targetclusters -n c5c3-clusters -o yaml` gives them, shortened. They are
# not to be applied. With them, `validate` and `render` check each member of the fleet:
#
#   horizon-operator validate -f examples/fleet.yaml -f examples/clusters.yaml
apiVersion: horizon.openstack.c5c3.io/v1alpha1
kind: TargetCluster
metadata:
  name: edge-a
  namespace: c5c3-clusters
  labels: {env: prod, ring: canary}
---
apiVersion: horizon.openstack.c5c3.io/v1alpha1
kind: TargetCluster
metadata:
  name: edge-b
  namespace: c5c3-clusters
  labels: {env: prod, ring: prod, region: eu}
---
apiVersion: horizon.openstack.c5c3.io/v1alpha1
kind: TargetCluster
metadata:
  name: edge-c
  namespace: c5c3-clusters
  labels: {env: prod, ring: prod}

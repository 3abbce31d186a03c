apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: horizon
spec:
  shortDescription: Run OpenStack Horizon dashboards on many clusters
  description: |
    The command line of horizon-operator. It joins clusters to the hub, shows what
    a change will do, follows and steers its rollout, and finds a dashboard's fault.
  caveats: |
    The manual and the operator's messages call this program horizon-operator:
      alias horizon-operator='kubectl horizon'

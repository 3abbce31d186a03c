apiVersion: v2
name: horizon-operator
description: Runs OpenStack Horizon dashboards on a fleet of Kubernetes clusters, from one hub
type: application
# Above CobaltCore's 0.2.3, and within the range that its users pin: >=0.2.0 <1.0.0.
version: 0.4.0
appVersion: 0.4.0
kubeVersion: ">=1.30.0-0"

apiVersion: v2
name: horizon-operator
description: Runs OpenStack Horizon dashboards on a fleet of Kubernetes clusters, from one hub
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

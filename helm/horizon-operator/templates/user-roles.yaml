{{- include "horizon.fillValues" . -}}
{{- $read := "{apiGroups: [horizon.openstack.c5c3.io], resources: [horizons, horizons/scale, horizonfleets, rolloutdecisions, targetclusters], verbs: [get, list, watch]}" }}
{{- $history := "{apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, watch]}" }}
{{- $decide := "{apiGroups: [horizon.openstack.c5c3.io], resources: [rolloutdecisions], verbs: [create]}" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "horizon.globalName" . }}-view
  labels:
    {{- include "horizon.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {{ $read }}
---
# It is not part of `edit`, since a Horizon runs pods on the targets. Bind it to whom you trust there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "horizon.globalName" . }}-edit
  labels:
    {{- include "horizon.labels" . | nindent 4 }}
rules:
  - {{ $read }}
  - {apiGroups: [horizon.openstack.c5c3.io], resources: [horizons, horizons/scale, horizonfleets], verbs: [create, update, patch, delete, deletecollection]}
  - {{ $history }}
  - {{ $decide }}
---
# It approves and skips waves, and can change nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "horizon.globalName" . }}-approve
  labels:
    {{- include "horizon.labels" . | nindent 4 }}
rules:
  - {{ $read }}
  - {{ $history }}
  - {{ $decide }}

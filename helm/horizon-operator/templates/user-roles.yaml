{{- range $role, $rule := dict
  "view" "resources: [horizons, horizons/scale, horizonfleets, targetclusters], verbs: [get, list, watch]"
  "edit" "resources: [horizons, horizons/scale, horizonfleets], verbs: [create, update, patch, delete, deletecollection]" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "horizon.globalName" $ }}-{{ $role }}
  labels:
    {{- include "horizon.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - {apiGroups: [horizon.openstack.c5c3.io], {{ $rule }}}
{{- end }}

{{- include "horizon.fillValues" . -}}
{{- $name := include "horizon.name" . }}
{{- $global := include "horizon.globalName" . }}
{{- $watched := include "horizon.watchNamespace" . }}
{{- $issues := and .Values.webhook.enabled (not .Values.webhook.certManager.enabled) -}}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "horizon.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "horizon.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- end }}

{{ include "horizon.boundRole" (list . (print $name "-dashboards") $watched) }}
rules:
  - {apiGroups: [horizon.openstack.c5c3.io], resources: [horizons], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [horizon.openstack.c5c3.io], resources: [horizonfleets], verbs: [get, list, watch, patch]}
  - {apiGroups: [horizon.openstack.c5c3.io], resources: [horizons/status, horizonfleets/status], verbs: [patch]}
  - {apiGroups: [horizon.openstack.c5c3.io], resources: [horizons/finalizers, horizonfleets/finalizers], verbs: [update]}
  # It creates one only in a dry run, to see that the webhook signs them.
  - {apiGroups: [horizon.openstack.c5c3.io], resources: [rolloutdecisions], verbs: [list, watch, create, delete]}
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- .Files.Get "files/dashboard-rules.yaml" | trim | nindent 2 }}

{{ include "horizon.boundRole" (list . $global "") }}
rules:
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
  - {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [get]}
  {{- with include "horizon.foreignCRDs" . | fromJsonArray }}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: {{ toJson . }}, verbs: [patch]}
  {{- end }}
  {{- if not $watched }}
  - {apiGroups: [external-secrets.io], resources: [clustersecretstores], verbs: [list, watch]}
  {{- end }}
  {{- if $issues }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $global }}]
    verbs: [get, patch]
  {{- end }}

{{ include "horizon.boundRole" (list . $name .Release.Namespace) }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, patch]}
  {{- if $issues }}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $name }}-webhook-tls], verbs: [get, patch]}
  {{- end }}

{{- with include "horizon.clustersNamespace" . }}
{{ include "horizon.boundRole" (list $ (print $global "-clusters") .) }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [horizon.openstack.c5c3.io], resources: [targetclusters], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [horizon.openstack.c5c3.io], resources: [targetclusters/status], verbs: [patch]}
{{- end }}

{{- range .Values.clusterSources }}
{{ include "horizon.boundRole" (list $ (print $global "-source-" .kind) .namespace) }}
rules:
  {{- if eq .kind "cluster-profile" }}
  - {apiGroups: [multicluster.x-k8s.io], resources: [clusterprofiles], verbs: [get, list, watch]}
  {{- else }}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
  {{- end }}
  {{- if eq .kind "cluster-api" }}
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get, list, watch]}
  {{- end }}
{{- end }}

{{- define "horizon.appName" -}}
{{- default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* Short enough for the longest suffix. */}}
{{- define "horizon.name" -}}
{{- $app := include "horizon.appName" . }}
{{- $usual := ternary .Release.Name (printf "%s-%s" .Release.Name $app) (contains $app .Release.Name) }}
{{- default $usual .Values.fullnameOverride | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{/* For cluster-scoped objects, of which each namespace-scoped release needs its own. */}}
{{- define "horizon.globalName" -}}
{{ include "horizon.name" . }}{{ with include "horizon.watchNamespace" . }}-{{ . }}{{ end }}
{{- end }}

{{- define "horizon.selector" -}}
app.kubernetes.io/name: {{ include "horizon.appName" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "horizon.labels" -}}
{{ include "horizon.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object in the release's namespace: (list $ "-suffix"). */}}
{{- define "horizon.metadata" -}}
{{- $root := first . -}}
name: {{ include "horizon.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "horizon.labels" $root | nindent 2 }}
{{- end }}

{{/* A role's head and its binding: (list $ name namespace). The rules follow it. */}}
{{- define "horizon.boundRole" -}}
{{- $root := index . 0 }}{{ $name := index . 1 }}{{ $namespace := index . 2 }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $name "labels" (include "horizon.labels" $root | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "horizon.serviceAccount" $root | quote }}, namespace: {{ $root.Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
{{- end }}


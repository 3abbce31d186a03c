{{- $name := .Values.clustersNamespace }}
{{- if and $name (ne $name .Release.Namespace) (not (lookup "v1" "Namespace" "" $name)) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $name | quote }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}

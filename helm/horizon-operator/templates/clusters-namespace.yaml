{{- include "horizon.fillValues" . -}}
{{- $name := include "horizon.clustersNamespace" . }}
{{- if and $name (ne $name .Release.Namespace) }}
{{- $live := lookup "v1" "Namespace" "" $name }}
{{- $owner := dig "metadata" "annotations" dict $live }}
{{- /* One that the release has made stays in it, or Helm 3 can't roll back to the revision that had it. */}}
{{- $isOurs := and (eq (get $owner "meta.helm.sh/release-name") .Release.Name) (eq (get $owner "meta.helm.sh/release-namespace") .Release.Namespace) }}
{{- if or (not $live) $isOurs }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $name | quote }}
  # It holds every registration, so no tool may delete it with the release.
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}
{{- end }}

{{/*
Every template begins with this. It gives its default to each value that is missing: Helm drops one that
is left empty, and an upgrade with --reuse-values lacks the newer ones. A chart can't read its own
values.yaml, so files/defaults.yaml is a copy.
*/}}
{{- define "horizon.fillValues" -}}
{{- if not (pick .Values "crds" "shards" "watchNamespace") }}
{{- fail "--reuse-values has put the CobaltCore chart's defaults in place of this chart's; use --reset-then-reuse-values" }}
{{- end }}
{{- /* For these three, empty means none. */}}
{{- $defaults := .Files.Get "files/defaults.yaml" | fromYaml }}
{{- $defaults = merge (dict "clustersNamespace" "" "defaultSecretStore" "" "resources" dict) (omit $defaults "clustersNamespace" "defaultSecretStore" "resources") }}
{{- include "horizon.fillMap" (list .Values $defaults) }}
{{- end }}

{{/* (list values defaults). Sprig's merge would also replace false and 0. */}}
{{- define "horizon.fillMap" -}}
{{- $values := first . }}
{{- range $key, $default := last . }}
{{- $value := index $values $key }}
{{- if kindIs "invalid" $value }}
{{- $_ := set $values $key $default }}
{{- else if kindIs "map" $default }}
{{- include "horizon.fillMap" (list $value $default) }}
{{- end }}
{{- end }}
{{- end }}

{{/* What the values come to, where the CobaltCore chart has a name for the same thing. */}}

{{- define "horizon.watchNamespace" -}}
{{- ternary .Release.Namespace .Values.watchNamespace .Values.rbac.namespaceScoped }}
{{- end }}

{{- define "horizon.clustersNamespace" -}}
{{- ternary "" .Values.clustersNamespace .Values.rbac.namespaceScoped }}
{{- end }}

{{- define "horizon.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (ternary (include "horizon.name" .) "default" .Values.serviceAccount.create) }}
{{- end }}

{{/* The flags that are passed only if they have a value. */}}
{{- define "horizon.optionalFlags" -}}
{{- $values := .Values }}
{{- dict
  "namespace" (include "horizon.watchNamespace" .)
  "hub-id" $values.hubId
  "default-image-pull-policy" (default $values.controller.defaultImagePullPolicy $values.defaultImagePullPolicy)
  "max-concurrent-reconciles" $values.controller.maxConcurrentReconciles
  "zap-devel" $values.logging.development
  "zap-log-level" $values.logging.level
  "zap-encoder" $values.logging.encoder
  | toJson }}
{{- end }}

{{/* Of each of our CRDs that exists: its Helm release as namespace/name, or "" if it has none. */}}
{{- define "horizon.crdOwners" -}}
{{- $owners := dict }}
{{- range ternary (list "horizons" "horizonfleets" "rolloutdecisions" "targetclusters") list .Values.crds.install }}
{{- $name := print . ".horizon.openstack.c5c3.io" }}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- $marks := dig "metadata" "annotations" dict . }}
{{- $release := get $marks "meta.helm.sh/release-name" }}
{{- $_ := set $owners $name (and $release (print (get $marks "meta.helm.sh/release-namespace") "/" $release)) }}
{{- end }}
{{- end }}
{{- toJson $owners }}
{{- end }}

{{/*
The names of those that belong to no release, as the CobaltCore chart leaves its own. They must not
join this release: going back to that chart under Flux would then delete every Horizon.
*/}}
{{- define "horizon.foreignCRDs" -}}
{{- $names := list }}
{{- range $name, $owner := include "horizon.crdOwners" . | fromJson }}
{{- if not $owner }}
{{- $names = append $names $name }}
{{- end }}
{{- end }}
{{- toJson $names }}
{{- end }}

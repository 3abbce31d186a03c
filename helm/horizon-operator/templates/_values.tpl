{{/*
What the values come to, where the CobaltCore chart has a name for the same thing.
An upgrade with --reuse-values lacks the newer defaults, so `dig` repeats them.
*/}}

{{- define "horizon.checkValues" -}}
{{- if not (hasKey .Values "crds") }}
{{- fail "--reuse-values has put the CobaltCore chart's defaults in place of this chart's; use --reset-then-reuse-values" }}
{{- end }}
{{- end }}

{{- define "horizon.watchNamespace" -}}
{{- ternary .Release.Namespace (default "" .Values.watchNamespace) (dig "rbac" "namespaceScoped" false .Values.AsMap) }}
{{- end }}

{{- define "horizon.clustersNamespace" -}}
{{- ternary "" (default "" .Values.clustersNamespace) (dig "rbac" "namespaceScoped" false .Values.AsMap) }}
{{- end }}

{{- define "horizon.serviceAccount" -}}
{{- $creates := dig "serviceAccount" "create" true .Values.AsMap }}
{{- dig "serviceAccount" "name" "" .Values.AsMap | default (ternary (include "horizon.name" .) "default" $creates) }}
{{- end }}

{{- define "horizon.ports" -}}
{{- $values := .Values.AsMap -}}
metrics: {{ dig "metrics" "port" 8080 $values }}
health: {{ dig "health" "port" 8081 $values }}
webhook: {{ dig "webhook" "port" 9443 $values }}
{{- end }}

{{/* The flags that are passed only if they have a value. */}}
{{- define "horizon.optionalFlags" -}}
{{- $values := .Values.AsMap }}
{{- dict
  "namespace" (include "horizon.watchNamespace" .)
  "hub-id" $values.hubId
  "default-image-pull-policy" (default (dig "controller" "defaultImagePullPolicy" "" $values) $values.defaultImagePullPolicy)
  "max-concurrent-reconciles" (dig "controller" "maxConcurrentReconciles" "" $values)
  "zap-devel" (dig "logging" "development" false $values)
  "zap-log-level" (dig "logging" "level" "" $values)
  "zap-encoder" (dig "logging" "encoder" "" $values)
  | toJson }}
{{- end }}

{{/*
The names of our CRDs that exist and belong to no Helm release, as the CobaltCore chart leaves its own.
They must not join this release: going back to that chart under Flux would then delete every Horizon.
*/}}
{{- define "horizon.foreignCRDs" -}}
{{- $names := list }}
{{- range ternary (list "horizons" "horizonfleets" "rolloutdecisions" "targetclusters") list .Values.crds.install }}
{{- $name := print . ".horizon.openstack.c5c3.io" }}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- if not (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) }}
{{- $names = append $names $name }}
{{- end }}
{{- end }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{- include "horizon.fillValues" . -}}
{{- /* Templates, since Helm never upgrades what is in crds/. The operator upgrades the foreign ones. */}}
{{- if .Values.crds.install }}
{{- $foreign := include "horizon.foreignCRDs" . | fromJsonArray }}
{{- range .Files.Get "files/crds.yaml" | trimPrefix "---\n" | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
{{- if not (has $crd.metadata.name $foreign) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}

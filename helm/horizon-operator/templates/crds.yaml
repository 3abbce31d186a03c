{{- include "horizon.fillValues" . -}}
{{- /* Templates, since Helm never upgrades what is in crds/. One that exists outside this release is left to its own release, or else to the operator. */}}
{{- if .Values.crds.install }}
{{- $owners := include "horizon.crdOwners" . | fromJson }}
{{- $ours := print .Release.Namespace "/" .Release.Name }}
{{- range .Files.Get "files/crds.yaml" | trimPrefix "---\n" | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
{{- if eq (dig $crd.metadata.name $ours $owners) $ours }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}

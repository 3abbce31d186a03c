{{- include "horizon.fillValues" . -}}
{{- if .Values.credentialPlugins }}
{{- $plugins := list }}
{{- range .Values.credentialPlugins }}
{{- $plugins = append $plugins (omit . "volume" "install") }}
{{- end }}
# A Secret, since a plugin's env may hold one.
apiVersion: v1
kind: Secret
metadata:
  {{- include "horizon.metadata" (list . "-plugins") | nindent 2 }}
data:
  plugins.json: {{ dict "plugins" $plugins | toJson | b64enc }}
{{- end }}

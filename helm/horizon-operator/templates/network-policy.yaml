{{- include "horizon.fillValues" . -}}
{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $servers := $policy.kubeApiServer.cidrs }}
{{- $callers := $policy.webhookClients.cidrs | default $servers }}
{{- $scrapers := concat $policy.metricsFrom $policy.allowMetricsFrom }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "horizon.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "horizon.selector" . | nindent 6 }}
  # Egress stays open until the API servers are named: a target's may be at any address and port.
  policyTypes: [Ingress{{ if $servers }}, Egress{{ end }}]
  ingress:
    - ports: [{port: health}]
    # An API server is no pod, so no selector can name it.
    - ports: [{port: webhook}]
      {{- with $callers }}
      from: [{{ range . }}{ipBlock: {cidr: {{ quote . }}}}, {{ end }}]
      {{- end }}
    {{- if or $scrapers (not $servers) }}
    - ports: [{port: metrics}]
      {{- with $scrapers }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  {{- if $servers }}
  {{- if not $policy.kubeApiServer.ports }}
  {{- fail "networkPolicy.kubeApiServer.cidrs needs networkPolicy.kubeApiServer.ports" }}
  {{- end }}
  egress:
    - to: [{{ range $servers }}{ipBlock: {cidr: {{ quote . }}}}, {{ end }}]
      ports: [{{ range $policy.kubeApiServer.ports }}{port: {{ . }}}, {{ end }}]
    # The health probe of the hub's own dashboards.
    - to: [{namespaceSelector: {}, podSelector: {matchLabels: {app.kubernetes.io/name: horizon}}}]
      ports: [{port: 8080}]
    {{- if $policy.dns.enabled }}
    - to:
        - namespaceSelector: {matchLabels: {{ $policy.dns.namespaceSelector | default (dict "kubernetes.io/metadata.name" "kube-system") | toJson }}}
          podSelector: {matchLabels: {{ $policy.dns.podSelector | default (dict "k8s-app" "kube-dns") | toJson }}}
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    {{- end }}
  {{- end }}
{{- end }}

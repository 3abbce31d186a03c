{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "horizon.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "horizon.selector" . | nindent 6 }}
  # Egress stays open: a target's API server may be at any address and port.
  policyTypes: [Ingress]
  ingress:
    # An API server is no pod, so no selector can name it.
    - ports: [{port: webhook}, {port: health}]
    - ports: [{port: metrics}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
{{- end }}

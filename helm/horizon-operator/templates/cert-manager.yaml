{{- include "horizon.fillValues" . -}}
{{- if and .Values.webhook.enabled .Values.webhook.certManager.enabled }}
{{- $name := include "horizon.name" . }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "horizon.metadata" (list . "-webhook") | nindent 2 }}
spec:
  secretName: {{ $name }}-cert-manager-tls
  dnsNames: [{{ $name }}-webhook.{{ .Release.Namespace }}.svc]
  issuerRef: {{ .Values.webhook.certManager.issuerRef | default (dict "name" (print $name "-ca")) | toJson }}
{{- if not .Values.webhook.certManager.issuerRef }}
{{- /* A lasting CA, so that the bundle stays good while the certificate is renewed. */}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "horizon.metadata" (list . "-root") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "horizon.metadata" (list . "-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  duration: 87600h
  secretName: {{ $name }}-ca
  issuerRef: {name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "horizon.metadata" (list . "-ca") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
{{- end }}
{{- end }}

{{- include "horizon.fillValues" . -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "horizon.metadata" (list . "-metrics") | nindent 2 }}
spec:
  selector:
    {{- include "horizon.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics}
{{- $theirs := .Values.monitoring.serviceMonitor }}
{{- if or .Values.serviceMonitor.enabled $theirs.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ mergeOverwrite (include "horizon.metadata" (list . "") | fromYaml) (pick .Values.serviceMonitor "labels") | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "horizon.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ default .Values.serviceMonitor.interval $theirs.interval | quote }}
      # Keeps a Horizon's own namespace label.
      honorLabels: true
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_horizon_c5c3_io_shard], targetLabel: shard}
        {{- if $theirs.enabled }}
        # The job is named after the Service, which that chart names after the release.
        - {action: replace, targetLabel: job, replacement: {{ include "horizon.name" . }}}
        {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ mergeOverwrite (include "horizon.metadata" (list . "") | fromYaml) (pick .Values.prometheusRule "labels") | toJson }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "horizon.metadata" (list . "-dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  horizon-operator.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}

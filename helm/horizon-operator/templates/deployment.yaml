{{- $values := .Values }}
{{- $name := include "horizon.name" . }}
{{- $mountsCertificate := and $values.webhook.enabled $values.webhook.certManager.enabled }}
{{- range $shard := prepend $values.shards "default" }}
{{- $suffix := ternary "" (print "-" $shard) (eq $shard "default") }}
{{- $selector := set (include "horizon.selector" $ | fromYaml) "horizon.c5c3.io/shard" $shard }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "horizon.metadata" (list $ $suffix) | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{ toJson $selector }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {{ toJson $selector }}
      {{- with $values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      {{- range $field, $value := pick $values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      containers:
        - name: operator
          {{- with $values.image }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ default $.Chart.AppVersion .tag }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - run
            - --leader-elect
            - --clusters-namespace={{ $values.clustersNamespace }}
            - {{ print "--default-secret-store=" $values.defaultSecretStore | quote }}
            {{- range $flag, $value := dict "namespace" $values.watchNamespace "hub-id" $values.hubId "default-image-pull-policy" $values.defaultImagePullPolicy }}
            {{- with $value }}
            - {{ printf "--%s=%s" $flag . | quote }}
            {{- end }}
            {{- end }}
            {{- if $suffix }}
            - --shard-selector=horizon.c5c3.io/shard={{ $shard }}
            {{- else if $values.shards }}
            - --shard-selector=horizon.c5c3.io/shard notin ({{ join "," $values.shards }})
            {{- end }}
            {{- if not $values.webhook.enabled }}
            - --enable-webhooks=false
            {{- else }}
            - --webhook-drain=5s
            {{- if $mountsCertificate }}
            - --webhook-cert-dir=/certificate
            {{- else }}
            - --webhook-service={{ $name }}-webhook
            - --webhook-configuration={{ include "horizon.globalName" $ }}
            {{- end }}
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: RUST_LOG, value: {{ $values.logLevel }}}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
            - {name: webhook, containerPort: 9443}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
          resources: {{ toJson $values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if $mountsCertificate }}
          volumeMounts:
            - {name: certificate, mountPath: /certificate, readOnly: true}
      volumes:
        - {name: certificate, secret: {secretName: {{ $name }}-cert-manager-tls}}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "horizon.metadata" (list $ $suffix) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}

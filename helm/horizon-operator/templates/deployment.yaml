{{- include "horizon.fillValues" . -}}
{{- $values := .Values }}
{{- $name := include "horizon.name" . }}
{{- $mountsCertificate := and $values.webhook.enabled $values.webhook.certManager.enabled }}
{{- $restricted := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- $podContext := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- if $values.podSecurityContext }}
{{- $podContext = mergeOverwrite $podContext $values.podSecurityContext }}
{{- else if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- $podContext = merge $podContext (dict "runAsUser" 65532 "runAsGroup" 65532) }}
{{- end }}
{{- $annotations := deepCopy $values.podAnnotations }}
{{- with $values.credentialPlugins }}
{{- /* The list is read once, so a change must restart the pods. */}}
{{- $_ := set $annotations "horizon.c5c3.io/plugins-hash" (toJson . | sha256sum) }}
{{- end }}
{{- range $shard := prepend $values.shards "default" }}
{{- $suffix := ternary "" (print "-" $shard) (eq $shard "default") }}
{{- $selector := set (include "horizon.selector" $ | fromYaml) "horizon.c5c3.io/shard" $shard }}
{{- /* A selector is immutable, and that of the CobaltCore chart lacks the shard. */}}
{{- $live := lookup "apps/v1" "Deployment" $.Release.Namespace (print $name $suffix) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "horizon.metadata" (list $ $suffix) | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  # The Service leads to a pod only a moment after it is ready. Whoever waits for the rollout
  # would otherwise have their first manifest refused, as the webhook can't be reached.
  minReadySeconds: 5
  selector:
    matchLabels: {{ dig "spec" "selector" "matchLabels" $selector $live | toJson }}
  strategy:
    {{- if $values.hostNetwork }}
    # A node has room for one pod, so a surge might never be scheduled.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  template:
    metadata:
      labels: {{ merge (dict) $selector $values.podLabels | toJson }}
      {{- with $annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "horizon.serviceAccount" $ | quote }}
      securityContext: {{ toJson $podContext }}
      {{- if $values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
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
      {{- $installers := list }}
      {{- range $plugin := $values.credentialPlugins }}
      {{- with .install }}
      {{- $mount := dict "name" (print "plugin-" $plugin.name) "mountPath" (print "/plugins/" $plugin.name) }}
      {{- $installers = append $installers (merge (dict "name" $mount.name "volumeMounts" (list $mount) "securityContext" $restricted "resources" $values.resources) .) }}
      {{- end }}
      {{- end }}
      {{- with $installers }}
      initContainers: {{ toJson . }}
      {{- end }}
      containers:
        - name: operator
          {{- with $values.image }}
          image: "{{ .repository }}{{ if .digest }}{{ with .tag }}:{{ . }}{{ end }}@{{ .digest }}{{ else }}:{{ default $.Chart.AppVersion .tag }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - run
            {{- if $values.leaderElection.enabled }}
            - --leader-elect
            {{- end }}
            - --metrics-bind-address=:{{ $values.metrics.port }}
            - --health-probe-bind-address=:{{ $values.health.port }}
            - --clusters-namespace={{ include "horizon.clustersNamespace" $ }}
            - {{ print "--default-secret-store=" $values.defaultSecretStore | quote }}
            {{- range $flag, $value := include "horizon.optionalFlags" $ | fromJson }}
            {{- with $value }}
            - {{ printf "--%s=%v" $flag . | quote }}
            {{- end }}
            {{- end }}
            {{- range include "horizon.foreignCRDs" $ | fromJsonArray }}
            - --apply-crd={{ . }}
            {{- end }}
            {{- range $values.clusterSources }}
            - "--cluster-source={{ .kind }}={{ .namespace }}{{ with .namespaces }}:{{ join "," . }}{{ end }}"
            {{- end }}
            {{- if $suffix }}
            - --shard-selector=horizon.c5c3.io/shard={{ $shard }}
            {{- else if $values.shards }}
            - --shard-selector=horizon.c5c3.io/shard notin ({{ join "," $values.shards }})
            {{- end }}
            {{- if not $values.webhook.enabled }}
            - --enable-webhooks=false
            {{- else }}
            - --webhook-port={{ $values.webhook.port }}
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
            {{- if $values.allowHttpClusters }}
            - {name: HORIZON_OPERATOR_ALLOW_HTTP_CLUSTERS, value: "true"}
            {{- end }}
            {{- if $values.credentialPlugins }}
            - {name: HORIZON_OPERATOR_CREDENTIAL_PLUGINS, value: /etc/horizon-operator/plugins.json}
            - {name: HOME, value: /tmp}
            {{- end }}
            {{- range $values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ $values.metrics.port }}}
            - {name: health, containerPort: {{ $values.health.port }}}
            - {name: webhook, containerPort: {{ $values.webhook.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
          resources: {{ toJson $values.resources }}
          securityContext: {{ toJson $restricted }}
      {{- if or $mountsCertificate $values.credentialPlugins }}
          volumeMounts:
            {{- if $mountsCertificate }}
            - {name: certificate, mountPath: /certificate, readOnly: true}
            {{- end }}
            {{- if $values.credentialPlugins }}
            - {name: plugins, mountPath: /etc/horizon-operator, readOnly: true}
            - {name: home, mountPath: /tmp}
            {{- end }}
            {{- range $values.credentialPlugins }}
            {{- if or .volume .install }}
            - {name: plugin-{{ .name }}, mountPath: /plugins/{{ .name }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        {{- if $mountsCertificate }}
        - {name: certificate, secret: {secretName: {{ $name }}-cert-manager-tls}}
        {{- end }}
        {{- if $values.credentialPlugins }}
        - {name: plugins, secret: {secretName: {{ $name }}-plugins}}
        - {name: home, emptyDir: {sizeLimit: 64Mi}}
        {{- end }}
        {{- range $values.credentialPlugins }}
        {{- if .volume }}
        - {{ merge (dict "name" (print "plugin-" .name)) .volume | toJson }}
        {{- else if .install }}
        - {name: plugin-{{ .name }}, emptyDir: {}}
        {{- end }}
        {{- end }}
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

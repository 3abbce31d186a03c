{{- include "horizon.fillValues" . -}}
{{- if .Values.webhook.enabled }}
{{- $name := include "horizon.name" . }}
{{- /* No namespaceSelector: AKS adds to that field, and Helm 4 then finds a conflict at each upgrade. */}}
{{- $inOurNamespace := "" }}
{{- with include "horizon.watchNamespace" . }}
{{- $inOurNamespace = print "- " (dict "name" "in-our-namespace" "expression" (printf "request.namespace == '%s'" .) | toJson) }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "horizon.metadata" (list . "-webhook") | nindent 2 }}
spec:
  selector:
    {{- include "horizon.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
{{- range $type := list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $type }}WebhookConfiguration
metadata:
  name: {{ include "horizon.globalName" $ }}
  labels:
    {{- include "horizon.labels" $ | nindent 4 }}
  {{- if $.Values.webhook.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}-webhook
  {{- end }}
webhooks:
  {{- range list "horizon" "horizonfleet" }}
  - name: {{ lower $type | trunc 1 }}{{ . }}.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        namespace: {{ $.Release.Namespace | quote }}
        name: {{ $name }}-webhook
        path: /{{ lower $type | trimSuffix "ing" }}e-horizon-openstack-c5c3-io-v1alpha1-{{ . }}
    rules:
      - {apiGroups: [horizon.openstack.c5c3.io], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [{{ . }}s], scope: Namespaced}
    # So that a finalizer can be removed while the operator is down.
    matchConditions:
      - name: not-just-finalizers
        expression: >-
          oldObject == null || !has(object.metadata.deletionTimestamp) && (
            object.?spec != oldObject.?spec ||
            {{- if eq . "horizonfleet" }}
            object.metadata.?annotations != oldObject.metadata.?annotations ||
            {{- end }}
            object.metadata.?finalizers == oldObject.metadata.?finalizers)
      {{- with $inOurNamespace }}
      {{ . }}
      {{- end }}
  {{- end }}
  {{- if eq $type "Mutating" }}
  - name: mrolloutdecision.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        namespace: {{ $.Release.Namespace | quote }}
        name: {{ $name }}-webhook
        path: /mutate-horizon-openstack-c5c3-io-v1alpha1-rolloutdecision
    rules:
      - {apiGroups: [horizon.openstack.c5c3.io], apiVersions: [v1alpha1], operations: [CREATE], resources: [rolloutdecisions], scope: Namespaced}
    {{- with $inOurNamespace }}
    matchConditions:
      {{ . }}
    {{- end }}
  {{- else }}
  - name: protection.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        namespace: {{ $.Release.Namespace | quote }}
        name: {{ $name }}-webhook
        path: /validate-horizon-openstack-c5c3-io-v1alpha1-protection
    rules:
      - {apiGroups: [horizon.openstack.c5c3.io], apiVersions: [v1alpha1], operations: [UPDATE, DELETE], resources: [horizons, horizons/scale], scope: Namespaced}
      - {apiGroups: [horizon.openstack.c5c3.io], apiVersions: [v1alpha1], operations: [DELETE], resources: [horizonfleets], scope: Namespaced}
    matchConditions:
      - name: by-a-person
        expression: >-
          !(request.userInfo.username in [
            {{ printf "system:serviceaccount:%s:%s" $.Release.Namespace (include "horizon.serviceAccount" $) | quote }},
            "system:serviceaccount:kube-system:namespace-controller"])
      # A Scale doesn't say whether its Horizon is protected.
      - name: may-be-protected
        expression: >-
          !has(oldObject.metadata.deletionTimestamp) && (request.kind.kind == 'Scale' ||
            oldObject.metadata.?annotations[?'horizon.c5c3.io/fleet-protected'].hasValue() ||
            oldObject.?status.?protectedMembers.hasValue())
      {{- with $inOurNamespace }}
      {{ . }}
      {{- end }}
  - name: dhorizon.kb.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    clientConfig:
      service:
        namespace: {{ $.Release.Namespace | quote }}
        name: {{ $name }}-webhook
        path: /validate-horizon-openstack-c5c3-io-v1alpha1-horizon-deletion
    rules:
      - {apiGroups: [horizon.openstack.c5c3.io], apiVersions: [v1alpha1], operations: [DELETE], resources: [horizons], scope: Namespaced}
    # Only a deletion that is to keep the dashboard, and would lose it as things stand, needs the operator.
    {{- $keeps := "(oldObject.?spec.?deletionPolicy.orValue('') == 'Keep' || oldObject.metadata.?annotations[?'horizon.c5c3.io/keep-children'].orValue('') == 'true')" }}
    {{- $orphans := "(request.options.?propagationPolicy.orValue('') == 'Orphan' || request.options.?orphanDependents.orValue(false))" }}
    matchConditions:
      - name: dashboard-at-risk
        expression: >-
          !has(oldObject.metadata.deletionTimestamp) && (oldObject.?spec.?targetClusterRef.hasValue()
            ? {{ $orphans }} && !{{ $keeps }}
            : {{ $keeps }} && !{{ $orphans }} && oldObject.?status.?releasedGeneration.orValue(0) != oldObject.metadata.generation)
      {{- with $inOurNamespace }}
      {{ . }}
      {{- end }}
  {{- end }}
{{- end }}
{{- end }}

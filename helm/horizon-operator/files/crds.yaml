---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: horizons.horizon.openstack.c5c3.io
spec:
  group: horizon.openstack.c5c3.io
  names:
    kind: Horizon
    plural: horizons
    singular: horizon
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
    - jsonPath: .spec.targetClusterRef.name
      name: Cluster
      type: string
    - jsonPath: .status.pods
      name: Pods
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.image
      name: Image
      priority: 1
      type: string
    - jsonPath: .status.templateVersion
      name: Template
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=='LoginWorks')].reason
      name: Login
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An OpenStack Horizon dashboard, on the hub or on a target cluster.
        properties:
          spec:
            description: The dashboard to run.
            properties:
              autoscaling:
                description: Adds a HorizontalPodAutoscaler, which then owns the replica count.
                properties:
                  behavior:
                    description: How fast to scale.
                    properties:
                      scaleDown:
                        description: The rules for removing pods.
                        properties:
                          policies:
                            items:
                              properties:
                                periodSeconds:
                                  format: int32
                                  type: integer
                                type:
                                  type: string
                                value:
                                  format: int32
                                  type: integer
                              required:
                              - periodSeconds
                              - type
                              - value
                              type: object
                            type: array
                          selectPolicy:
                            type: string
                          stabilizationWindowSeconds:
                            format: int32
                            type: integer
                          tolerance:
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                        type: object
                      scaleUp:
                        description: The rules for adding pods.
                        properties:
                          policies:
                            items:
                              properties:
                                periodSeconds:
                                  format: int32
                                  type: integer
                                type:
                                  type: string
                                value:
                                  format: int32
                                  type: integer
                              required:
                              - periodSeconds
                              - type
                              - value
                              type: object
                            type: array
                          selectPolicy:
                            type: string
                          stabilizationWindowSeconds:
                            format: int32
                            type: integer
                          tolerance:
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  maxReplicas:
                    description: The most pods.
                    format: int32
                    minimum: 1
                    type: integer
                  minReplicas:
                    description: "The fewest pods. Default: deployment.replicas."
                    format: int32
                    minimum: 1
                    type: integer
                  targetCPUUtilization:
                    description: The CPU use to aim for, in percent of the request.
                    format: int32
                    minimum: 1
                    type: integer
                  targetMemoryUtilization:
                    description: The memory use to aim for, in percent of the request.
                    format: int32
                    minimum: 1
                    type: integer
                required:
                - maxReplicas
                type: object
                x-kubernetes-validations:
                - message: at least one of targetCPUUtilization or targetMemoryUtilization must be set
                  rule: has(self.targetCPUUtilization) || has(self.targetMemoryUtilization)
                - message: minReplicas must not exceed maxReplicas
                  rule: "!has(self.minReplicas) || self.minReplicas <= self.maxReplicas"
              branding:
                description: The theme, the colours and the logos.
                properties:
                  colors:
                    description: Colours in place of the theme's own, each as "#rrggbb" or "#rgb".
                    properties:
                      danger:
                        description: Of errors, and of buttons that delete.
                        pattern: ^#([0-9A-Fa-f]{3}){1,2}$
                        type: string
                      info:
                        description: Of hints.
                        pattern: ^#([0-9A-Fa-f]{3}){1,2}$
                        type: string
                      primary:
                        description: Of links, the main buttons and the chosen panel.
                        pattern: ^#([0-9A-Fa-f]{3}){1,2}$
                        type: string
                      success:
                        description: Of what has gone well.
                        pattern: ^#([0-9A-Fa-f]{3}){1,2}$
                        type: string
                      warning:
                        description: Of warnings.
                        pattern: ^#([0-9A-Fa-f]{3}){1,2}$
                        type: string
                    type: object
                  favicon:
                    description: An ICO file for the browser's tab.
                    properties:
                      key:
                        description: The key in it.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]{1,253}$
                        type: string
                      kind:
                        description: "The object's kind. Default: ConfigMap."
                        enum:
                        - ConfigMap
                        - Secret
                        type: string
                      name:
                        description: The object's name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  logo:
                    description: An SVG for the top bar.
                    properties:
                      key:
                        description: The key in it.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]{1,253}$
                        type: string
                      kind:
                        description: "The object's kind. Default: ConfigMap."
                        enum:
                        - ConfigMap
                        - Secret
                        type: string
                      name:
                        description: The object's name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  splashLogo:
                    description: An SVG for the login page.
                    properties:
                      key:
                        description: The key in it.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]{1,253}$
                        type: string
                      kind:
                        description: "The object's kind. Default: ConfigMap."
                        enum:
                        - ConfigMap
                        - Secret
                        type: string
                      name:
                        description: The object's name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  theme:
                    description: "The one theme to show: one of spec.themes, or of the image. Default: users choose among default and spec.themes."
                    minLength: 1
                    type: string
                type: object
              caBundleRef:
                description: The CA bundle to trust for Keystone and the other OpenStack APIs, in place of the system's.
                properties:
                  key:
                    description: The key in it.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]{1,253}$
                    type: string
                  kind:
                    description: "The object's kind. Default: ConfigMap."
                    enum:
                    - ConfigMap
                    - Secret
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - key
                - name
                type: object
              cache:
                description: Django's cache.
                properties:
                  backend:
                    default: django.core.cache.backends.memcached.PyMemcacheCache
                    description: A Django cache backend.
                    type: string
                  clusterRef:
                    description: A Memcached in the dashboard's namespace. Excludes servers.
                    properties:
                      name:
                        default: ""
                        description: The name of its Service.
                        maxLength: 253
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  replicas:
                    description: Accepted and ignored.
                    format: int32
                    minimum: 1
                    type: integer
                  servers:
                    description: Cache servers as host:port. Excludes clusterRef.
                    items:
                      pattern: ^[^\n\r]*$
                      type: string
                    type: array
                  tls:
                    description: Reaches Memcached over TLS. Only for the default backend.
                    properties:
                      caBundleRef:
                        description: "The CA bundle that Memcached's certificate is checked against. Default: the image's."
                        properties:
                          key:
                            description: The key in it.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]{1,253}$
                            type: string
                          kind:
                            description: "The object's kind. Default: ConfigMap."
                            enum:
                            - ConfigMap
                            - Secret
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      clientCertificate:
                        description: For a Memcached that demands one.
                        properties:
                          secretName:
                            description: A Secret with tls.crt and tls.key.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - secretName
                        type: object
                    type: object
                required:
                - backend
                type: object
                x-kubernetes-validations:
                - message: exactly one of clusterRef or servers must be set
                  rule: has(self.clusterRef) != (has(self.servers) && size(self.servers) > 0)
                - message: clusterRef.name must not contain a newline or carriage return
                  rule: "!has(self.clusterRef) || !self.clusterRef.name.matches('[\\n\\r]')"
              clusterDomain:
                description: "The DNS domain of the cluster that runs the dashboard. Default: cluster.local."
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              commonAnnotations:
                additionalProperties:
                  type: string
                description: More annotations for every child. The pods' are in deployment.podAnnotations.
                type: object
              commonLabels:
                additionalProperties:
                  type: string
                description: More labels for every child. The pods' are in deployment.podLabels.
                type: object
              deletionPolicy:
                description: "Whether the dashboard goes when the Horizon is deleted, or keeps running. Default: Delete."
                enum:
                - Delete
                - Keep
                - null
                type: string
              deployment:
                description: The pods' number, size and placement.
                properties:
                  affinity:
                    description: The pods' affinity.
                    properties:
                      nodeAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  externalScaling:
                    description: Leaves the number of pods to a scaler of yours, such as KEDA; replicas is then only the first. Excludes spec.autoscaling.
                    type: boolean
                  extraEnv:
                    description: More environment variables.
                    items:
                      properties:
                        name:
                          description: The variable's name.
                          maxLength: 253
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                          type: string
                        value:
                          description: The variable's value, taken literally.
                          type: string
                        valueFrom:
                          description: Where its value is.
                          properties:
                            key:
                              description: The key in it.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]{1,253}$
                              type: string
                            kind:
                              description: "The object's kind. Default: ConfigMap."
                              enum:
                              - ConfigMap
                              - Secret
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              minLength: 1
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: exactly one of value or valueFrom must be set
                        rule: has(self.value) != has(self.valueFrom)
                    maxItems: 64
                    type: array
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that the pods' nodes must have.
                    type: object
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: More annotations for the pods.
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: More labels for the pods.
                    type: object
                  podSecurityContext:
                    description: The pods' security context. With it, even if it is empty, the operator sets no user, group or fsGroup, as OpenShift demands.
                    properties:
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      fsGroup:
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        type: string
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        type: string
                      seLinuxOptions:
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        items:
                          format: int64
                          type: integer
                        type: array
                      supplementalGroupsPolicy:
                        type: string
                      sysctls:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                        type: object
                    type: object
                  preStopSleepSeconds:
                    description: "How long a stopping pod keeps serving while it leaves the Service. Default: 5."
                    format: int64
                    minimum: 0
                    type: integer
                  priorityClassName:
                    description: A PriorityClass of the cluster that runs the pods.
                    maxLength: 253
                    type: string
                  replicas:
                    default: 3
                    description: The number of pods, which may be 0; with autoscaling, the default lower bound.
                    format: int32
                    minimum: 0
                    type: integer
                  resources:
                    description: The container's resources. Where neither map names it, cpu gets a request of 70m, and memory a request and limit of 720Mi, or what spec.uwsgi needs.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  runtimeClassName:
                    description: A RuntimeClass of the cluster that runs the pods.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  securityContext:
                    description: Fields to set in the container's security context, over the operator's own.
                    properties:
                      allowPrivilegeEscalation:
                        type: boolean
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      capabilities:
                        properties:
                          add:
                            items:
                              type: string
                            type: array
                          drop:
                            items:
                              type: string
                            type: array
                        type: object
                      privileged:
                        type: boolean
                      procMount:
                        type: string
                      readOnlyRootFilesystem:
                        type: boolean
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxOptions:
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                        type: object
                    type: object
                  serviceAccountName:
                    description: "A ServiceAccount of the cluster that runs the pods. Default: the namespace's."
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  strategy:
                    description: "How pods are replaced. Default: RollingUpdate with maxUnavailable 0 and maxSurge 1."
                    properties:
                      rollingUpdate:
                        properties:
                          maxSurge:
                            x-kubernetes-int-or-string: true
                          maxUnavailable:
                            x-kubernetes-int-or-string: true
                        type: object
                      type:
                        type: string
                    type: object
                  templateVersion:
                    description: "The version of the operator's pod template; setting another restarts the pods. Default: the one that runs, and the newest once the pods restart anyway."
                    format: int32
                    maximum: 3
                    minimum: 1
                    type: integer
                  terminationGracePeriodSeconds:
                    description: "How long a pod may take to stop, and so to finish its requests. Default: 30."
                    format: int64
                    minimum: 10
                    type: integer
                  tolerations:
                    description: The pods' tolerations.
                    items:
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          format: int64
                          type: integer
                        value:
                          type: string
                      type: object
                    type: array
                  topologySpreadConstraints:
                    description: "Default: a best-effort spread over zones and nodes. An empty list turns that off."
                    items:
                      properties:
                        labelSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        matchLabelKeys:
                          items:
                            type: string
                          type: array
                        maxSkew:
                          format: int32
                          type: integer
                        minDomains:
                          format: int32
                          type: integer
                        nodeAffinityPolicy:
                          type: string
                        nodeTaintsPolicy:
                          type: string
                        topologyKey:
                          type: string
                        whenUnsatisfiable:
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    type: array
                  verticalAutoscaling:
                    description: Adds a VerticalPodAutoscaler. Excludes spec.autoscaling.
                    properties:
                      maxAllowed:
                        additionalProperties:
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The highest cpu and memory requests.
                        maxProperties: 2
                        type: object
                      minAllowed:
                        additionalProperties:
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The lowest cpu and memory requests.
                        maxProperties: 2
                        type: object
                      minReplicas:
                        description: The fewest live pods at which one may be evicted.
                        format: int32
                        minimum: 1
                        type: integer
                      updateMode:
                        description: When recommendations are applied.
                        enum:
                        - "Off"
                        - Initial
                        - Recreate
                        - InPlaceOrRecreate
                        - Auto
                        type: string
                    required:
                    - updateMode
                    type: object
                    x-kubernetes-validations:
                    - message: minAllowed may only name cpu and memory
                      rule: "!has(self.minAllowed) || self.minAllowed.all(k, k in ['cpu','memory'])"
                    - message: maxAllowed may only name cpu and memory
                      rule: "!has(self.maxAllowed) || self.maxAllowed.all(k, k in ['cpu','memory'])"
                type: object
                x-kubernetes-validations:
                - message: preStopSleepSeconds must be strictly less than terminationGracePeriodSeconds
                  rule: "(has(self.preStopSleepSeconds) ? self.preStopSleepSeconds : 5) < (has(self.terminationGracePeriodSeconds) ? self.terminationGracePeriodSeconds : 30)"
              extraConfig:
                additionalProperties:
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                description: Django settings by name. Each replaces the whole setting.
                type: object
              extraConfigFrom:
                description: Django settings whose values come from Secrets, and never reach a ConfigMap.
                items:
                  properties:
                    format:
                      description: "Whether the value is a string as it stands, or JSON. Default: text."
                      enum:
                      - text
                      - json
                      type: string
                    name:
                      description: The Django setting.
                      maxLength: 253
                      type: string
                    secretKeyRef:
                      description: Where its value is.
                      properties:
                        key:
                          description: The key in it.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]{1,253}$
                          type: string
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                  required:
                  - name
                  - secretKeyRef
                  type: object
                maxItems: 64
                type: array
              extraFiles:
                description: More files in the container.
                items:
                  properties:
                    from:
                      description: The file's content.
                      properties:
                        key:
                          description: The key in it.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]{1,253}$
                          type: string
                        kind:
                          description: "The object's kind. Default: ConfigMap."
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    path:
                      description: The file's absolute path in the container.
                      type: string
                  required:
                  - from
                  - path
                  type: object
                maxItems: 64
                type: array
              gateway:
                description: Adds a Gateway API HTTPRoute.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations of the route.
                    type: object
                  hostname:
                    description: The dashboard's public hostname.
                    minLength: 1
                    type: string
                  parentRef:
                    description: The Gateway to attach to.
                    properties:
                      name:
                        description: The Gateway's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: "The Gateway's namespace. Default: the Horizon's."
                        maxLength: 253
                        type: string
                      sectionName:
                        description: One listener of the Gateway.
                        maxLength: 253
                        type: string
                    required:
                    - name
                    type: object
                  path:
                    description: "The path prefix that the route matches, and under which Horizon serves. Default: spec.pathPrefix, or else /."
                    type: string
                  timeoutSeconds:
                    description: "How long the gateway waits for a request, such as an image upload. Default: the gateway's own."
                    format: int32
                    maximum: 86400
                    minimum: 1
                    type: integer
                required:
                - hostname
                - parentRef
                type: object
              horizonConfig:
                additionalProperties:
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                description: Entries to add to Horizon's own HORIZON_CONFIG.
                type: object
              hostnames:
                description: "More public hostnames: of the route and the Ingress or, with neither, of the Service."
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  type: string
                maxItems: 15
                type: array
              image:
                description: The Horizon image.
                properties:
                  digest:
                    description: A digest. Excludes tag.
                    pattern: ^sha256:[a-f0-9]{64}$
                    type: string
                  pullPolicy:
                    description: "Default: the operator's --default-image-pull-policy, else IfNotPresent with a digest and Always with a tag."
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  repository:
                    description: The image's name. A tag or a digest at its end, as kustomize's images write one, replaces the two fields.
                    minLength: 1
                    pattern: ^[a-z0-9]+([._:/-][a-z0-9]+)*(:[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127})?(@sha256:[a-f0-9]{64})?$
                    type: string
                  tag:
                    description: A tag; one that names an OpenStack release must be 2026.1 or later. Excludes digest.
                    pattern: ^[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}$
                    type: string
                required:
                - repository
                type: object
                x-kubernetes-validations:
                - message: exactly one of image.tag or image.digest must be set
                  rule: has(self.tag) != has(self.digest)
              imagePullSecrets:
                description: Secrets with a .dockerconfigjson for the image's registry.
                items:
                  properties:
                    name:
                      description: The object's name.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - name
                  type: object
                type: array
              ingress:
                description: Adds an Ingress.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations of the Ingress.
                    type: object
                  className:
                    description: "The IngressClass. Default: the cluster's."
                    maxLength: 253
                    type: string
                  hostname:
                    description: The dashboard's public hostname.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tls:
                    description: Serves HTTPS. With an issuer's annotation, such as cert-manager's or kubernetes.io/tls-acme, the Ingress doesn't wait for the Secret.
                    properties:
                      secretName:
                        description: A Secret with tls.crt and tls.key.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - secretName
                    type: object
                required:
                - hostname
                type: object
              keyRotation:
                description: Makes a change of the key log nobody out.
                properties:
                  graceSeconds:
                    description: How long the previous key stays valid once the pods begin to sign with the new one.
                    format: int32
                    minimum: 1
                    type: integer
                required:
                - graceSeconds
                type: object
              keystoneCheck:
                description: Adds the KeystoneReachable condition before template version 3, which always has it. Pods that can't be asked then make it False, and not Unknown.
                type: boolean
              keystoneEndpoint:
                description: Keystone's URL, as the pods reach it.
                minLength: 1
                pattern: ^https?://
                type: string
              logging:
                description: Horizon's logs.
                properties:
                  debug:
                    description: Lowers the root level to DEBUG. Django's DEBUG stays off.
                    type: boolean
                  format:
                    default: text
                    description: Plain lines, or one JSON object a line.
                    enum:
                    - text
                    - json
                    type: string
                  level:
                    default: INFO
                    description: The root logger's level.
                    enum:
                    - DEBUG
                    - INFO
                    - WARNING
                    - ERROR
                    - CRITICAL
                    type: string
                  perLoggerLevels:
                    additionalProperties:
                      type: string
                    description: Levels by logger name.
                    type: object
                    x-kubernetes-validations:
                    - message: logger name must not be empty
                      rule: self.all(k, k != '')
                    - message: per-logger level must be one of DEBUG, INFO, WARNING, ERROR, CRITICAL
                      rule: self.all(k, self[k] in ['DEBUG','INFO','WARNING','ERROR','CRITICAL'])
                type: object
              loginCheck:
                description: "Adds the LoginWorks condition: a Job logs in through the form after each rollout, and then at an interval."
                properties:
                  credentialsSecretRef:
                    description: The Secret with the keys username and password, and optionally domain and region. A target's own Secret of this name is used if it has one; otherwise it is copied from the hub.
                    properties:
                      name:
                        description: The object's name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  intervalSeconds:
                    description: "The time between two checks. Default: 300."
                    format: int32
                    maximum: 86400
                    minimum: 60
                    type: integer
                  pages:
                    description: The paths to open after the login, such as /project/api_access/. Each must answer 200.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 16
                    type: array
                required:
                - credentialsSecretRef
                type: object
              loginDomain:
                description: "The one Keystone domain to log in to. Default: Default. Excludes multiDomain."
                maxLength: 64
                minLength: 1
                type: string
              multiDomain:
                description: Login to more than one Keystone domain.
                properties:
                  defaultDomain:
                    description: "Keystone's default domain. Default: Default."
                    maxLength: 64
                    type: string
                  domainChoices:
                    description: The dropdown's entries, in order.
                    items:
                      properties:
                        label:
                          description: What the dropdown shows.
                          maxLength: 128
                          minLength: 1
                          type: string
                        name:
                          description: The domain's name in Keystone.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - label
                      - name
                      type: object
                    maxItems: 32
                    type: array
                  domainDropdown:
                    default: false
                    description: Offers domainChoices as a dropdown in place of a text field.
                    type: boolean
                  enabled:
                    default: false
                    description: Asks for a domain at login.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: multiDomain.domainDropdown requires multiDomain.enabled
                  rule: "!self.domainDropdown || self.enabled"
                - message: multiDomain.domainChoices must contain at least one choice when multiDomain.domainDropdown is true
                  rule: "!self.domainDropdown || (has(self.domainChoices) && size(self.domainChoices) > 0)"
              networkPolicy:
                description: Adds a NetworkPolicy.
                properties:
                  additionalEgress:
                    description: Egress rules besides those for DNS, Keystone and the cache.
                    items:
                      properties:
                        ports:
                          items:
                            properties:
                              endPort:
                                format: int32
                                type: integer
                              port:
                                x-kubernetes-int-or-string: true
                              protocol:
                                type: string
                            type: object
                          type: array
                        to:
                          items:
                            properties:
                              ipBlock:
                                properties:
                                  cidr:
                                    type: string
                                  except:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - cidr
                                type: object
                              namespaceSelector:
                                properties:
                                  matchExpressions:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        operator:
                                          type: string
                                        values:
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              podSelector:
                                properties:
                                  matchExpressions:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        operator:
                                          type: string
                                        values:
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                            type: object
                          type: array
                      type: object
                    type: array
                  ingress:
                    description: Who may reach the pods, besides the gateway's and the operator's namespaces.
                    items:
                      properties:
                        namespaceSelector:
                          description: The namespaces that may connect.
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        podSelector:
                          description: "The pods in them that may connect. Default: all."
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                      required:
                      - namespaceSelector
                      type: object
                    type: array
                  openStackAPIs:
                    description: URLs of the other OpenStack APIs. Egress to their ports is allowed.
                    items:
                      type: string
                    type: array
                required:
                - ingress
                type: object
                x-kubernetes-validations:
                - message: at least one ingress source must be specified
                  rule: size(self.ingress) > 0
              panels:
                description: Turns panels of the image on or off.
                items:
                  properties:
                    dashboard:
                      description: The dashboard's slug, such as identity.
                      minLength: 1
                      type: string
                    enabled:
                      description: Whether it is there.
                      type: boolean
                    panel:
                      description: The panel's slug, such as groups.
                      minLength: 1
                      type: string
                  required:
                  - dashboard
                  - enabled
                  - panel
                  type: object
                maxItems: 256
                type: array
              pathPrefix:
                description: "The path under which Horizon serves, such as /dashboard, and which the route and the Ingress match. Each pod then builds its assets when it starts. Default: gateway.path, or else /."
                maxLength: 200
                pattern: ^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$
                type: string
              plugins:
                description: Turns on plugins that the image has installed, with their panels, settings and policies.
                items:
                  properties:
                    module:
                      description: "The Python package with the plugin's enabled files, such as our_ui.enabled. Default: found by the name."
                      maxLength: 253
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*$
                      type: string
                    name:
                      description: The service, such as heat, octavia, designate or manila.
                      maxLength: 253
                      pattern: ^[a-z0-9][-_a-z0-9]{0,62}$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
              podDisruptionBudget:
                description: "Default: minAvailable 1, or maxUnavailable 1 for a single pod."
                properties:
                  maxUnavailable:
                    description: "The pods that a drain may take at once: a count or a percentage."
                    x-kubernetes-int-or-string: true
                  minAvailable:
                    description: "The pods that a drain must leave: a count or a percentage."
                    x-kubernetes-int-or-string: true
                type: object
                x-kubernetes-validations:
                - message: exactly one of minAvailable or maxUnavailable must be set
                  rule: has(self.minAvailable) != has(self.maxUnavailable)
              policyFiles:
                description: Policy files, which decide what each user is offered.
                items:
                  properties:
                    from:
                      description: An oslo.policy file.
                      properties:
                        key:
                          description: The key in it.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]{1,253}$
                          type: string
                        kind:
                          description: "The object's kind. Default: ConfigMap."
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    service:
                      description: The service type, such as identity or compute.
                      pattern: ^[a-z0-9][-_a-z0-9]{0,62}$
                      type: string
                  required:
                  - from
                  - service
                  type: object
                maxItems: 64
                type: array
              regions:
                description: The login page's choice of Keystones.
                items:
                  properties:
                    keystoneEndpoint:
                      description: The region's Keystone's URL, as the pods reach it.
                      type: string
                    name:
                      description: What the login page shows. Where regions share a Keystone, it must be the region's id there.
                      maxLength: 128
                      minLength: 1
                      type: string
                  required:
                  - keystoneEndpoint
                  - name
                  type: object
                maxItems: 64
                type: array
              secretKeyRef:
                description: The Secret with Django's SECRET_KEY. A target's own Secret of this name is used if it has one; otherwise the key is copied from this namespace on the hub.
                properties:
                  key:
                    description: "The key in that Secret. Default: secret-key."
                    maxLength: 253
                    type: string
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              secretStoreRef:
                description: "The External Secrets store that must be Ready first. Default: the operator's --default-secret-store, where the cluster serves that API."
                properties:
                  kind:
                    default: ClusterSecretStore
                    description: The store's kind.
                    enum:
                    - ClusterSecretStore
                    - SecretStore
                    type: string
                  name:
                    description: The store's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              service:
                description: The Service's type and annotations.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations of the Service.
                    type: object
                  type:
                    description: "The Service's type. Default: ClusterIP."
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
              session:
                description: Where sessions are kept, and for how long.
                properties:
                  storage:
                    description: "Signed cookies outlive the cache, which then holds only a session that is too large for one. Default: cookies."
                    enum:
                    - cookies
                    - cache
                    type: string
                  timeoutSeconds:
                    description: "How long a session lasts, within its token's life. Default: Horizon's, an hour."
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              settingsSnippets:
                description: Python that runs after all other settings, in order.
                items:
                  properties:
                    from:
                      description: A Python file, as for Horizon's local_settings.d.
                      properties:
                        key:
                          description: The key in it.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]{1,253}$
                          type: string
                        kind:
                          description: "The object's kind. Default: ConfigMap."
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                  required:
                  - from
                  type: object
                maxItems: 64
                type: array
              suspend:
                description: Changes no child, and keeps reporting on them. Deletion still follows deletionPolicy.
                type: boolean
              targetClusterRef:
                description: "The registered cluster that runs the dashboard. Default: the hub. Immutable."
                properties:
                  name:
                    description: The object's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              themes:
                description: Themes to add to the image's.
                items:
                  properties:
                    from:
                      description: A .tar.gz of the theme's folder, of at most 2,000 entries and 32 MiB when unpacked.
                      properties:
                        key:
                          description: The key in it.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]{1,253}$
                          type: string
                        kind:
                          description: "The object's kind. Default: ConfigMap."
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    label:
                      description: "What the users' menu shows. Default: the name."
                      maxLength: 128
                      minLength: 1
                      type: string
                    name:
                      description: The name that branding.theme and other themes know it by.
                      maxLength: 253
                      pattern: ^[a-z0-9][-_a-z0-9]{0,62}$
                      type: string
                  required:
                  - from
                  - name
                  type: object
                maxItems: 8
                type: array
              tls:
                description: Makes the pods serve HTTPS, on the same port.
                properties:
                  secretName:
                    description: A Secret with tls.crt and tls.key.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - secretName
                type: object
              trustedProxies:
                description: Networks, such as 10.0.0.0/8, whose X-Forwarded-For is believed. The access log and Horizon's own then show the client's address.
                items:
                  type: string
                maxItems: 64
                type: array
              uwsgi:
                description: The web server's size; the default memory follows it.
                properties:
                  processes:
                    description: "Worker processes in each pod. Default: 2."
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
                  requestTimeoutSeconds:
                    description: "How long a request may take, after which its worker is replaced. Default: a request is given up after 300 s in which nothing was sent, or after gateway.timeoutSeconds if that is longer."
                    format: int32
                    minimum: 1
                    type: integer
                  threads:
                    description: "Threads in each process. Default: 1."
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
                type: object
              websso:
                description: Federated login.
                properties:
                  choices:
                    description: The ways to log in, in order. Admission puts a credentials choice first if there is none, so at most 16 others fit.
                    items:
                      properties:
                        id:
                          description: The choice's id; credentials is the password login.
                          maxLength: 64
                          minLength: 1
                          pattern: ^[A-Za-z0-9_.-]+$
                          type: string
                        label:
                          description: What the login page shows.
                          maxLength: 128
                          minLength: 1
                          type: string
                      required:
                      - id
                      - label
                      type: object
                    maxItems: 17
                    type: array
                  enabled:
                    default: false
                    description: Shows the choices on the login page.
                    type: boolean
                  idpMapping:
                    additionalProperties:
                      properties:
                        identityProvider:
                          description: The identity provider's id in Keystone.
                          maxLength: 64
                          minLength: 1
                          type: string
                        protocol:
                          description: The federation protocol's id in Keystone.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - identityProvider
                      - protocol
                      type: object
                    description: The identity provider behind each choice id.
                    maxProperties: 16
                    type: object
                  initialChoice:
                    description: The id that is selected at first. Admission sets it to credentials.
                    maxLength: 64
                    type: string
                  keystoneURL:
                    description: "Keystone's URL as browsers reach it. Default: keystoneEndpoint."
                    maxLength: 512
                    pattern: ^https?://
                    type: string
                type: object
                x-kubernetes-validations:
                - message: websso.choices must contain at least one choice when websso.enabled is true
                  rule: "!self.enabled || (has(self.choices) && size(self.choices) > 0)"
                - message: websso.initialChoice must match the id of one of websso.choices
                  rule: "!has(self.initialChoice) || size(self.initialChoice) == 0 || (has(self.choices) && self.choices.exists(c, c.id == self.initialChoice))"
                - message: every websso.idpMapping key must match the id of one of websso.choices
                  rule: "!has(self.idpMapping) || self.idpMapping.all(k, has(self.choices) && self.choices.exists(c, c.id == k))"
            required:
            - cache
            - image
            - keystoneEndpoint
            - secretKeyRef
            type: object
            x-kubernetes-validations:
            - message: targetClusterRef is immutable
              rule: has(self.targetClusterRef) == has(oldSelf.targetClusterRef)
            - message: targetClusterRef is immutable
              rule: "!has(self.targetClusterRef) || !has(oldSelf.targetClusterRef) || self.targetClusterRef.name == oldSelf.targetClusterRef.name"
            - message: spec.deployment.verticalAutoscaling cannot be set while spec.autoscaling scales the same Deployment
              rule: "!has(self.autoscaling) || !has(self.deployment) || !has(self.deployment.verticalAutoscaling)"
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw.
            properties:
              certificateExpiry:
                description: When the first of the certificates that users get expires.
                format: date-time
                type: string
              clusterID:
                description: The identity of the target cluster that holds the children.
                type: string
              conditions:
                description: One condition for each step, Ready and Available.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              desiredPods:
                description: The pods that the Deployment should have.
                format: int32
                type: integer
              earlierTemplate:
                description: The earlier pod template that is kept, or that a rollback returns to until the newest has been Ready.
                properties:
                  hash:
                    description: The template is kept for as long as the spec gives this hash at that version.
                    type: string
                  version:
                    description: The template's version.
                    format: int32
                    type: integer
                required:
                - hash
                - version
                type: object
              endpoint:
                description: The dashboard's URL.
                type: string
              heldByTarget:
                description: The referenced objects, as Kind/name, that the target holds itself. The hub's never stand in for these.
                items:
                  type: string
                type: array
              image:
                description: The image that runs. It changes once no pod of an earlier template is left.
                type: string
              lastLoginCheck:
                description: The last login check that ended, whatever pods it ran against.
                properties:
                  credentialsHash:
                    description: Changes with the credentials. It is keyed with the dashboard's secret key, so it gives no password away.
                    type: string
                  durationMilliseconds:
                    description: From the request for the form to the logout. Absent if the check did not run.
                    format: uint32
                    minimum: 0
                    type: integer
                  generation:
                    description: The Horizon's generation at the time.
                    format: int64
                    type: integer
                  jobUID:
                    description: The Job that ran the check.
                    type: string
                  message:
                    description: The same in words.
                    type: string
                  podsHash:
                    description: Names the rollout of the pods that were checked.
                    type: string
                  reason:
                    description: LoggedIn, or what failed.
                    type: string
                  time:
                    description: When the operator read the result.
                    format: date-time
                    type: string
                required:
                - credentialsHash
                - generation
                - jobUID
                - message
                - podsHash
                - reason
                - time
                type: object
              lastLook:
                description: "Of a fleet's member: the value of the annotation horizon.c5c3.io/fleet-look, once the operator has looked at the dashboard for it."
                type: string
              observedGeneration:
                description: The generation that the last reconcile saw, whether or not it succeeded.
                format: int64
                type: integer
              observedPins:
                description: "Of a fleet's member: a hash of the pinned Secret and ConfigMap values that the last reconcile saw."
                type: string
              pods:
                description: Those two as ready/desired, for tables.
                type: string
              readyPods:
                description: The pods that are ready, on any template.
                format: int32
                type: integer
              reason:
                description: "Why it is not Ready: the reason of the first step that fails, or NoReadyPod if it is down for no known cause."
                type: string
              releasedGeneration:
                description: "With deletionPolicy Keep on the hub: the generation at which no child named the Horizon as its owner."
                format: int64
                type: integer
              soak:
                description: "Of a fleet's member that has a change to prove: its soak, while it is healthy."
                properties:
                  since:
                    description: When the soak began, or last started over.
                    format: date-time
                    type: string
                  watchedSeconds:
                    description: How long the dashboard was watched to be healthy. Set once the soak has ended.
                    format: uint32
                    minimum: 0
                    type: integer
                required:
                - since
                type: object
              templateVersion:
                description: The version of the operator's pod template that the Deployment has; 0 is the CobaltCore operator's.
                format: int32
                type: integer
              traffic:
                description: "Of a fleet's member that has a change to prove: its users' requests and errors."
                properties:
                  after:
                    description: Since then, in the last 15 minutes at most.
                    properties:
                      errors:
                        description: Those that ended in a 5xx, or in a red message about an API.
                        format: uint32
                        minimum: 0
                        type: integer
                      requests:
                        description: The requests of logged-in users, but for assets.
                        format: uint32
                        minimum: 0
                        type: integer
                    required:
                    - errors
                    - requests
                    type: object
                  before:
                    description: In the worst span of up to 15 minutes that ends then.
                    properties:
                      errors:
                        description: Those that ended in a 5xx, or in a red message about an API.
                        format: uint32
                        minimum: 0
                        type: integer
                      requests:
                        description: The requests of logged-in users, but for assets.
                        format: uint32
                        minimum: 0
                        type: integer
                    required:
                    - errors
                    - requests
                    type: object
                  since:
                    description: When the member took the change.
                    format: date-time
                    type: string
                required:
                - after
                - before
                - since
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.deployment.replicas
        statusReplicasPath: .status.readyPods
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: horizonfleets.horizon.openstack.c5c3.io
spec:
  group: horizon.openstack.c5c3.io
  names:
    kind: HorizonFleet
    plural: horizonfleets
    singular: horizonfleet
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.desiredMembers
      name: Desired
      type: integer
    - jsonPath: .status.updatedMembers
      name: Updated
      type: integer
    - jsonPath: .status.readyMembers
      name: Available
      type: integer
    - jsonPath: .status.currentWave
      name: Wave
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A dashboard on every selected cluster, changed wave by wave.
        properties:
          spec:
            description: One Horizon for each selected cluster, and how changes reach them.
            properties:
              clusterSelector:
                description: Selects clusters by the labels of their TargetClusters. Empty selects all.
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              deletionPolicy:
                description: "Whether the members go when the fleet is deleted, or stay as Horizons of their own. Default: Delete."
                enum:
                - Delete
                - Keep
                - null
                type: string
              overrides:
                description: Changes for some clusters, applied in order.
                items:
                  properties:
                    clusterSelector:
                      description: The clusters that get the patch.
                      properties:
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    patch:
                      description: A JSON merge patch on the template's spec.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    remove:
                      description: Fields to take out of the spec before the patch, each as a JSON pointer such as /gateway.
                      items:
                        maxLength: 1024
                        pattern: ^/.
                        type: string
                      maxItems: 64
                      type: array
                  required:
                  - clusterSelector
                  type: object
                maxItems: 64
                type: array
              removal:
                description: "What becomes of a member whose cluster stops matching: it is deleted, deleted once that is confirmed, or kept as a Horizon of its own. Default: Automatic."
                enum:
                - Automatic
                - Confirm
                - Keep
                - null
                type: string
              rollout:
                description: How a change moves through the fleet.
                properties:
                  heldClusters:
                    description: Clusters whose members stay as they are. The annotation horizon.c5c3.io/hold=true on a member does the same.
                    items:
                      type: string
                    maxItems: 5000
                    type: array
                  ignoredChecks:
                    description: Conditions that a change may lose, as when it moves the dashboards to an address that their clusters can't reach.
                    items:
                      description: A condition that a fleet can be told to ignore.
                      enum:
                      - KeystoneReachable
                      - EndpointReachable
                      - LoginWorks
                      type: string
                    maxItems: 3
                    type: array
                  maxFailures:
                    description: "How many members of each wave may fail without failing the rollout: a count, or a percentage of the wave (rounded down). They are left as they are, and a wave still needs one proof. Default: 0."
                    x-kubernetes-int-or-string: true
                  maxUnavailable:
                    description: "How many healthy members may be changing at once: a count, or a percentage (rounded down, at least 1). Default: 1."
                    x-kubernetes-int-or-string: true
                  onFailure:
                    description: "What a member's failure does: stop, or return each member to the last spec that it proved. Default: Halt."
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  paused:
                    description: Changes and deletes no member. A new cluster still gets the last good revision.
                    type: boolean
                  progressDeadlineSeconds:
                    description: "How long a changed member may take to become Ready and stay so. Time that its cluster is away doesn't count. Default: 600."
                    format: int32
                    minimum: 1
                    type: integer
                  requireKeystone:
                    description: Counts a member as Ready only when its KeystoneReachable is True. Needs keystoneCheck in the template.
                    type: boolean
                  requireLogin:
                    description: Counts a member as Ready only when its LoginWorks is True. Needs loginCheck in the template.
                    type: boolean
                  revisionHistoryLimit:
                    description: "How many earlier revisions are kept to go back to, beside those that a member still needs. Default: 10."
                    format: uint8
                    maximum: 100
                    minimum: 0
                    type: integer
                  traffic:
                    description: When its users' errors fail a member.
                    properties:
                      maxErrorRate:
                        description: "A member fails if more than this share of its logged-in users' requests end in an error, and more than twice the share before the change. Default: 10%."
                        pattern: ^(100|[0-9]{1,2}(\.[0-9]{1,2})?)%$
                        type: string
                      minRequests:
                        description: "Fewer requests than this give no verdict. Default: 20."
                        format: uint32
                        maximum: 1000000
                        minimum: 1
                        type: integer
                    type: object
                  waves:
                    description: Groups of clusters, in order. A cluster is in the first that it matches; those that match none go last.
                    items:
                      properties:
                        clusterSelector:
                          description: The wave's clusters.
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        name:
                          description: What the status calls it.
                          maxLength: 63
                          minLength: 1
                          type: string
                        requireApproval:
                          description: The wave's members take a change only once a person has approved it. A rollback needs no approval.
                          type: boolean
                        requireSecondPerson:
                          description: The same, and whoever made the change can't approve or skip the wave. Its approval also covers the later waves, and no editor can take their members out of its reach alone. Needs the webhook.
                          type: boolean
                        soakSeconds:
                          description: "How long its members must stay Ready before the next wave starts. Default: 0."
                          format: int32
                          minimum: 0
                          type: integer
                        window:
                          description: The wave's members start to take a change only at these times. A rollback doesn't wait for them.
                          properties:
                            durationMinutes:
                              description: How long it stays open, up to a week.
                              format: int32
                              maximum: 10080
                              minimum: 1
                              type: integer
                            schedule:
                              description: "When it opens, in cron's five fields: minute, hour, day of the month, month and weekday."
                              maxLength: 256
                              type: string
                            timeZone:
                              description: "The schedule's time zone, such as Europe/Berlin. Default: UTC."
                              type: string
                          required:
                          - durationMinutes
                          - schedule
                          type: object
                      required:
                      - clusterSelector
                      - name
                      type: object
                    maxItems: 32
                    type: array
                type: object
              template:
                description: What each member starts from.
                properties:
                  metadata:
                    description: Labels and annotations for the members, whose values may hold the same placeholders as the spec. They are no part of a revision, and reach every member at once.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations of each member.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels of each member.
                        type: object
                    type: object
                  spec:
                    description: A Horizon's spec without targetClusterRef. Its strings may hold ${cluster.name}, ${cluster.labels.KEY}, ${cluster.values.KEY} and ${member.name}, and a default as in ${cluster.values.KEY:-DEFAULT}.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - spec
                type: object
            required:
            - clusterSelector
            - template
            type: object
          status:
            default:
              observedGeneration: -1
            description: How far the rollout is.
            properties:
              conditions:
                description: Ready, Progressing and Stalled.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentWave:
                description: The wave in progress.
                type: string
              desiredMembers:
                description: The number of clusters that should have a member.
                format: int64
                type: integer
              failedMembers:
                description: The members that failed this revision, as they were then. They stay listed after a rollback. At most 10 are listed.
                items:
                  properties:
                    cluster:
                      description: The member's cluster.
                      type: string
                    message:
                      description: What is wrong.
                      type: string
                    name:
                      description: The Horizon's name.
                      maxLength: 253
                      type: string
                    reason:
                      description: The member's first failing reason.
                      type: string
                  required:
                  - cluster
                  - message
                  - name
                  - reason
                  type: object
                type: array
              failedRevision:
                description: The revision that was rolled back. It is not tried again until the template or the overrides change, or somebody runs `rollout retry`.
                type: string
              failingMembers:
                description: The members that are not Ready, the rollout's obstacles first. At most 10 are listed.
                items:
                  properties:
                    cluster:
                      description: The member's cluster.
                      type: string
                    message:
                      description: What is wrong.
                      type: string
                    name:
                      description: The Horizon's name.
                      maxLength: 253
                      type: string
                    reason:
                      description: The member's first failing reason.
                      type: string
                  required:
                  - cluster
                  - message
                  - name
                  - reason
                  type: object
                type: array
              finishedAt:
                description: When this revision's rollout finished.
                format: date-time
                type: string
              heldClusters:
                description: The clusters whose members are held. At most 100 are listed.
                items:
                  type: string
                type: array
              lastGood:
                description: The last revision whose rollout finished.
                properties:
                  name:
                    description: A hash of its template and overrides, which a ControllerRevision holds.
                    maxLength: 253
                    type: string
                  overrides:
                    description: A copy of the overrides, unless the revision is larger than 32 KiB.
                    items:
                      properties:
                        clusterSelector:
                          description: The clusters that get the patch.
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        patch:
                          description: A JSON merge patch on the template's spec.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        remove:
                          description: Fields to take out of the spec before the patch, each as a JSON pointer such as /gateway.
                          items:
                            maxLength: 1024
                            pattern: ^/.
                            type: string
                          maxItems: 64
                          type: array
                      required:
                      - clusterSelector
                      type: object
                    type: array
                  template:
                    description: A copy of the template, unless the revision is larger than 32 KiB.
                    properties:
                      spec:
                        description: As in the fleet's template.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                    - spec
                    type: object
                required:
                - name
                type: object
              observedGeneration:
                description: The generation that the last reconcile saw.
                format: int64
                type: integer
              passedWaves:
                description: The waves that this revision has passed.
                items:
                  type: string
                type: array
              pendingApprovals:
                description: The waves that need an approval for this revision, also those whose turn is yet to come.
                items:
                  properties:
                    members:
                      description: How many members it releases.
                      format: int64
                      type: integer
                    signatures:
                      description: Set if the wave has requireSecondPerson. Only a RolloutDecision counts then.
                      properties:
                        by:
                          description: Those who have so far.
                          items:
                            type: string
                          type: array
                        needed:
                          description: "How many people must decide: 1, or 2 if the hub doesn't know who made a part of the change. One of them must not have edited the fleet."
                          format: uint8
                          maximum: 255
                          minimum: 0
                          type: integer
                      required:
                      - needed
                      type: object
                    token:
                      description: The value for the annotation approve.horizon.c5c3.io/WAVE. It stands for these very changes.
                      type: string
                    wave:
                      description: The wave's name.
                      type: string
                  required:
                  - members
                  - token
                  - wave
                  type: object
                type: array
              pendingLift:
                description: Set while members would lose that protection. They stay as they are until a second person agrees.
                properties:
                  clusters:
                    description: The clusters whose members would lose their protection. At most 500 are listed.
                    items:
                      type: string
                    type: array
                  signatures:
                    description: Who must still decide.
                    properties:
                      by:
                        description: Those who have so far.
                        items:
                          type: string
                        type: array
                      needed:
                        description: "How many people must decide: 1, or 2 if the hub doesn't know who made a part of the change. One of them must not have edited the fleet."
                        format: uint8
                        maximum: 255
                        minimum: 0
                        type: integer
                    required:
                    - needed
                    type: object
                  token:
                    description: The token for `rollout lift`. It stands for these very members.
                    type: string
                required:
                - clusters
                - signatures
                - token
                type: object
              pendingRemoval:
                description: A removal of more than maxUnavailable members, which waits for its confirmation.
                properties:
                  clusters:
                    description: The clusters that would lose their dashboard. At most 500 are listed.
                    items:
                      type: string
                    type: array
                  token:
                    description: The value for the annotation horizon.c5c3.io/confirm-removal.
                    type: string
                required:
                - clusters
                - token
                type: object
              protectedMembers:
                description: How many members are in or after a wave with requireSecondPerson, if any are. The fleet can't be deleted meanwhile.
                format: int64
                type: integer
              readyMembers:
                description: The members that are Ready at their own current spec.
                format: int64
                type: integer
              revision:
                description: A hash of the template, the overrides, and the values of the hub's Secrets and ConfigMaps that they name.
                type: string
              revisionNumber:
                description: The revision's number in the fleet's history. A revision that returns gets a new one.
                format: int64
                type: integer
              updatedMembers:
                description: The members that have the spec of the current revision.
                format: int64
                type: integer
              waiting:
                description: Set while the current wave waits for its approval or its window.
                properties:
                  since:
                    description: When the wait began.
                    format: date-time
                    type: string
                  tooLong:
                    description: The wave has waited a day for an approval, or eight days for a window.
                    type: boolean
                  until:
                    description: When the window opens.
                    format: date-time
                    type: string
                required:
                - since
                - tooLong
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: targetclusters.horizon.openstack.c5c3.io
spec:
  group: horizon.openstack.c5c3.io
  names:
    kind: TargetCluster
    plural: targetclusters
    singular: targetcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Version
      type: string
    - jsonPath: .status.horizons
      name: Horizons
      type: integer
    - jsonPath: .status.optionalAPIs
      name: APIs
      type: string
    - jsonPath: .status.conditions[?(@.type=='PermissionsGranted')].reason
      name: Permissions
      type: string
    - jsonPath: .status.credentialExpiry
      name: Expires
      type: string
    - jsonPath: .status.source
      name: Source
      type: string
    - jsonPath: .status.conditions[?(@.type=='SourceReady')].reason
      name: Source-State
      type: string
    - jsonPath: .status.missingPermissions
      name: Missing
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The labels, values and state of the cluster that a registration Secret or an inventory gives this name.
        properties:
          spec:
            description: What fleets know of the cluster, besides its labels.
            properties:
              values:
                additionalProperties:
                  maxLength: 1024
                  type: string
                description: Texts that a fleet's template reads as ${cluster.values.KEY}. Each may have 1024 characters.
                maxProperties: 32
                type: object
            type: object
          status:
            description: What the operator knows of the cluster.
            properties:
              clusterID:
                description: "The cluster's identity: the UID of its kube-system namespace or, if that can't be read, a hash of its URL."
                type: string
              conditions:
                description: Ready and PermissionsGranted; for a joined cluster TokenRenewing, and for one from an inventory SourceReady.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              credentialExpiry:
                description: When the token or client certificate expires.
                format: date-time
                type: string
              horizons:
                default: 0
                description: The number of Horizons that name this cluster.
                format: int64
                type: integer
              kubernetesVersion:
                description: The API server's version.
                type: string
              leftBehind:
                description: Horizons, as namespace/name, whose children were left on a cluster of this name and await cleaning. At most 20 are listed.
                items:
                  type: string
                type: array
              missingPermissions:
                description: What the credential may not do, of all that the operator can use.
                items:
                  type: string
                type: array
              namespaces:
                description: The namespaces whose Horizons may use the cluster. Absent if all may.
                items:
                  type: string
                type: array
              optionalAPIs:
                description: The optional kinds that the cluster serves.
                items:
                  type: string
                type: array
              source:
                description: What registers the cluster, as kind/namespace/name. The kind is secret, cluster-api, argocd or cluster-profile.
                type: string
              unclaimed:
                description: This hub's dashboards there, as namespace/name, that no Horizon claims. At most 20 are listed.
                items:
                  type: string
                type: array
              unschedulable:
                description: Fleets give the cluster no new member, as it is being drained or its inventory says that it is not ready.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: rolloutdecisions.horizon.openstack.c5c3.io
spec:
  group: horizon.openstack.c5c3.io
  names:
    kind: RolloutDecision
    plural: rolloutdecisions
    singular: rolloutdecision
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.fleet
      name: Fleet
      type: string
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.wave
      name: Wave
      type: string
    - jsonPath: .spec.by
      name: By
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One person's decision on a fleet's rollout. The operator copies it into the history, and then deletes it.
        properties:
          spec:
            description: What is decided. It can't be changed.
            properties:
              action:
                description: Approve or skip a wave, or lift the protection of members.
                enum:
                - Approve
                - Skip
                - Lift
                type: string
              by:
                description: The user whom the API server authenticated. The webhook sets it.
                maxLength: 1024
                type: string
              fleet:
                description: The fleet's name, in this namespace.
                maxLength: 253
                minLength: 1
                type: string
              token:
                description: From status.pendingApprovals or status.pendingLift; for a skip, <status.revisionNumber>-<status.revision>.
                maxLength: 128
                type: string
              wave:
                default: ""
                description: The wave's name. A lift has none.
                maxLength: 63
                type: string
            required:
            - action
            - fleet
            - token
            type: object
            x-kubernetes-validations:
            - message: a decision can't be changed
              rule: self == oldSelf
        type: object
    served: true
    storage: true

- apiVersion: v1
  data: null
  immutable: true
  kind: ConfigMap
  metadata:
    labels:
      cobaltcore.c5c3.io/config-base: dash-config
    name: dash-config-99ec968c
    namespace: openstack
    ownerReferences:
    - apiVersion: horizon.openstack.c5c3.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Horizon
      name: dash
      uid: the-uid
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    labels:
      app.kubernetes.io/component: api
      app.kubernetes.io/instance: dash
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    name: dash
    namespace: openstack
    ownerReferences:
    - apiVersion: horizon.openstack.c5c3.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Horizon
      name: dash
      uid: the-uid
  spec:
    replicas: 3
    selector:
      matchLabels:
        app.kubernetes.io/instance: dash
        app.kubernetes.io/name: horizon
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        annotations:
          e: f
          horizon.c5c3.io/secret-key-hash: the-hash
          horizon.c5c3.io/template-version: "3"
        labels:
          app.kubernetes.io/component: api
          app.kubernetes.io/instance: dash
          app.kubernetes.io/managed-by: horizon-operator
          app.kubernetes.io/name: horizon
          team: cloud
      spec:
        containers:
        - command:
          - uwsgi
          - --if-exists
          - /proc/net/if_inet6
          - --https
          - "[::]:8080,/etc/horizon-operator/tls.crt,/etc/horizon-operator/tls.key"
          - --endif
          - --if-not-exists
          - /proc/net/if_inet6
          - --https
          - ":8080,/etc/horizon-operator/tls.crt,/etc/horizon-operator/tls.key"
          - --endif
          - --max-fd
          - "16384"
          - --pythonpath
          - /etc/horizon-operator/python
          - --enable-threads
          - --mule=horizon_pod.monitor:run
          - --env
          - LC_CTYPE=C.UTF-8
          - --module
          - horizon_pod.wsgi
          - --master
          - --die-on-term
          - --need-app
          - --processes
          - "4"
          - --threads
          - "1"
          - --log-master
          - --log-format
          - "%(method) %(uri) => generated %(rsize) bytes in %(msecs) msecs (%(proto) %(status))"
          - --buffer-size
          - "65535"
          - --add-header
          - "Connection: close"
          - --log-master-bufsize
          - "262144"
          - --harakiri
          - "1800"
          - --hook-master-start
          - unix_signal:15 gracefully_kill_them_all
          - --worker-reload-mercy
          - "30"
          - --http-timeout
          - "3600"
          env:
          - name: HORIZON_SECRET_KEY
            valueFrom:
              secretKeyRef:
                key: secret-key
                name: key
          - name: HORIZON_POD_TEMPLATE
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: metadata.labels['pod-template-hash']
          - name: HORIZON_SECRET_SETTING_EMAIL_HOST_PASSWORD
            valueFrom:
              secretKeyRef:
                key: password
                name: mail
          - name: TZ
            value: UTC
          - name: MODE
            valueFrom:
              configMapKeyRef:
                key: mode
                name: files
          image: ghcr.io/c5c3/horizon:2026.1
          imagePullPolicy: Always
          lifecycle:
            preStop:
              exec:
                command:
                - /bin/sh
                - -c
                - sleep 5; python3 -I /etc/horizon-operator/python/horizon_pod/drain.py 8080
          livenessProbe:
            initialDelaySeconds: 15
            periodSeconds: 20
            tcpSocket:
              port: 8080
          name: horizon
          ports:
          - containerPort: 8080
            name: horizon
          - containerPort: 9180
            name: horizon-metrics
          readinessProbe:
            failureThreshold: 3
            httpGet:
              httpHeaders:
              - name: Host
                value: localhost
              path: /auth/login/
              port: 8080
              scheme: HTTPS
            initialDelaySeconds: 10
            periodSeconds: 15
            timeoutSeconds: 10
          resources:
            limits:
              memory: 1232Mi
            requests:
              cpu: 70m
              memory: 1232Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsGroup: 42424
            runAsNonRoot: true
            runAsUser: 42424
            seccompProfile:
              type: RuntimeDefault
          startupProbe:
            failureThreshold: 30
            httpGet:
              httpHeaders:
              - name: Host
                value: localhost
              path: /auth/login/
              port: 8080
              scheme: HTTPS
            periodSeconds: 10
            timeoutSeconds: 10
          volumeMounts:
          - mountPath: /etc/openstack-dashboard/
            name: config
            readOnly: true
          - mountPath: /tmp
            name: tmp
          - mountPath: /etc/horizon-operator/python
            name: python
            readOnly: true
          - mountPath: /etc/horizon-operator/ca.crt
            name: file-0
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/policy-identity.yaml
            name: file-1
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/logo.svg
            name: file-2
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/logo-splash.svg
            name: file-3
            readOnly: true
            subPath: file
          - mountPath: /etc/cloud/token
            name: file-4
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/tls.crt
            name: file-5
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/tls.key
            name: file-6
            readOnly: true
            subPath: file
        imagePullSecrets:
        - name: registry
        securityContext:
          fsGroup: 42424
        terminationGracePeriodSeconds: 30
        topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: dash
              app.kubernetes.io/name: horizon
          maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: dash
              app.kubernetes.io/name: horizon
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
        volumes:
        - configMap:
            name: dash-config-99ec968c
          name: config
        - emptyDir:
            sizeLimit: 10Gi
          name: tmp
        - configMap:
            items:
            - key: horizon_pod.__init__.py
              path: horizon_pod/__init__.py
            - key: horizon_pod.archive.py
              path: horizon_pod/archive.py
            - key: horizon_pod.assets.py
              path: horizon_pod/assets.py
            - key: horizon_pod.checks.py
              path: horizon_pod/checks.py
            - key: horizon_pod.child.py
              path: horizon_pod/child.py
            - key: horizon_pod.client_address.py
              path: horizon_pod/client_address.py
            - key: horizon_pod.counting.py
              path: horizon_pod/counting.py
            - key: horizon_pod.drain.py
              path: horizon_pod/drain.py
            - key: horizon_pod.events.py
              path: horizon_pod/events.py
            - key: horizon_pod.failure.py
              path: horizon_pod/failure.py
            - key: horizon_pod.json_logs.py
              path: horizon_pod/json_logs.py
            - key: horizon_pod.languages.py
              path: horizon_pod/languages.py
            - key: horizon_pod.metrics.py
              path: horizon_pod/metrics.py
            - key: horizon_pod.monitor.py
              path: horizon_pod/monitor.py
            - key: horizon_pod.plugins.py
              path: horizon_pod/plugins.py
            - key: horizon_pod.report.py
              path: horizon_pod/report.py
            - key: horizon_pod.shared_cache.py
              path: horizon_pod/shared_cache.py
            - key: horizon_pod.signed_cookies.py
              path: horizon_pod/signed_cookies.py
            - key: horizon_pod.site_settings.py
              path: horizon_pod/site_settings.py
            - key: horizon_pod.spec.py
              path: horizon_pod/spec.py
            - key: horizon_pod.start.py
              path: horizon_pod/start.py
            - key: horizon_pod.static_files.py
              path: horizon_pod/static_files.py
            - key: horizon_pod.styles.py
              path: horizon_pod/styles.py
            - key: horizon_pod.templates.horizon._script_i18n.html
              path: horizon_pod/templates/horizon/_script_i18n.html
            - key: horizon_pod.themes.py
              path: horizon_pod/themes.py
            - key: horizon_pod.traffic.py
              path: horizon_pod/traffic.py
            - key: horizon_pod.warm_up.py
              path: horizon_pod/warm_up.py
            - key: horizon_pod.wsgi.py
              path: horizon_pod/wsgi.py
            - key: local.__init__.py
              path: local/__init__.py
            - key: local.local_settings.py
              path: local/local_settings.py
            - key: horizon_pod.spec.json
              path: horizon_pod/spec.json
            name: dash-config-99ec968c
          name: python
        - configMap:
            items:
            - key: ca.crt
              path: file
            name: ca
          name: file-0
        - configMap:
            items:
            - key: keystone.yaml
              path: file
            name: files
          name: file-1
        - configMap:
            items:
            - key: logo.svg
              path: file
            name: files
          name: file-2
        - configMap:
            items:
            - key: splash.svg
              path: file
            name: files
          name: file-3
        - name: file-4
          secret:
            items:
            - key: token
              path: file
            secretName: files
        - name: file-5
          secret:
            items:
            - key: tls.crt
              path: file
            secretName: pod-tls
        - name: file-6
          secret:
            items:
            - key: tls.key
              path: file
            secretName: pod-tls
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      c: d
    labels:
      app.kubernetes.io/instance: dash
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    name: dash
    namespace: openstack
    ownerReferences:
    - apiVersion: horizon.openstack.c5c3.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Horizon
      name: dash
      uid: the-uid
  spec:
    ports:
    - appProtocol: https
      port: 8080
      protocol: TCP
      targetPort: 8080
    selector:
      app.kubernetes.io/instance: dash
      app.kubernetes.io/name: horizon
    type: LoadBalancer
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    labels:
      app.kubernetes.io/instance: dash
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    name: dash
    namespace: openstack
    ownerReferences:
    - apiVersion: horizon.openstack.c5c3.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Horizon
      name: dash
      uid: the-uid
  spec:
    maxUnavailable: 25%
    selector:
      matchExpressions:
      - key: batch.kubernetes.io/job-name
        operator: DoesNotExist
      matchLabels:
        app.kubernetes.io/instance: dash
        app.kubernetes.io/name: horizon
    unhealthyPodEvictionPolicy: AlwaysAllow
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata:
    labels:
      app.kubernetes.io/instance: dash
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    name: dash
    namespace: openstack
    ownerReferences:
    - apiVersion: horizon.openstack.c5c3.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Horizon
      name: dash
      uid: the-uid
  spec:
    hostnames:
    - gateway.example.com
    - more.example.com
    parentRefs:
    - name: public
    rules:
    - backendRefs:
      - kind: Service
        name: dash
        port: 8080
      matches:
      - path:
          type: PathPrefix
          value: /
      timeouts:
        request: 3600s
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    annotations:
      a: b
    labels:
      app.kubernetes.io/instance: dash
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    name: dash
    namespace: openstack
    ownerReferences:
    - apiVersion: horizon.openstack.c5c3.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Horizon
      name: dash
      uid: the-uid
  spec:
    ingressClassName: traefik
    rules:
    - host: ingress.example.com
      http:
        paths:
        - backend:
            service:
              name: dash
              port:
                number: 8080
          path: /
          pathType: Prefix
    - host: more.example.com
      http:
        paths:
        - backend:
            service:
              name: dash
              port:
                number: 8080
          path: /
          pathType: Prefix
    tls:
    - hosts:
      - ingress.example.com
      - more.example.com
      secretName: ingress-tls
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata:
    labels:
      app.kubernetes.io/instance: dash
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    name: dash
    namespace: openstack
    ownerReferences:
    - apiVersion: horizon.openstack.c5c3.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Horizon
      name: dash
      uid: the-uid
  spec:
    egress:
    - ports:
      - port: 53
        protocol: UDP
      - port: 53
        protocol: TCP
    - ports:
      - port: 5000
        protocol: TCP
      - port: 5443
        protocol: TCP
    - ports:
      - port: 11211
        protocol: TCP
    - ports:
      - port: 8774
        protocol: TCP
    ingress:
    - from:
      - namespaceSelector: {}
      - namespaceSelector:
          matchLabels:
            kubernetes.io/metadata.name: openstack
      - namespaceSelector:
          matchLabels:
            kubernetes.io/metadata.name: operator
      ports:
      - port: 8080
        protocol: TCP
    podSelector:
      matchLabels:
        app.kubernetes.io/instance: dash
        app.kubernetes.io/name: horizon
    policyTypes:
    - Ingress
    - Egress

- apiVersion: v1
  data: null
  immutable: true
  kind: ConfigMap
  metadata:
    labels:
      cobaltcore.c5c3.io/config-base: dash-config
    name: dash-config-b84d4f33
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
          horizon.c5c3.io/secret-key-hash: the-hash
          horizon.c5c3.io/template-version: "3"
        labels:
          app.kubernetes.io/component: api
          app.kubernetes.io/instance: dash
          app.kubernetes.io/managed-by: horizon-operator
          app.kubernetes.io/name: horizon
      spec:
        containers:
        - command:
          - uwsgi
          - --if-exists
          - /proc/net/if_inet6
          - --http
          - "[::]:8080"
          - --endif
          - --if-not-exists
          - /proc/net/if_inet6
          - --http
          - ":8080"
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
          - "2"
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
          - --hook-master-start
          - unix_signal:15 gracefully_kill_them_all
          - --worker-reload-mercy
          - "30"
          - --http-timeout
          - "300"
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
            initialDelaySeconds: 10
            periodSeconds: 15
            timeoutSeconds: 10
          resources:
            limits:
              memory: 720Mi
            requests:
              cpu: 70m
              memory: 720Mi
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
          - mountPath: /etc/horizon-operator/logo.svg
            name: file-0
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/cache-tls.crt
            name: file-1
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/cache-tls.key
            name: file-2
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/theme-acme.tar.gz
            name: file-3
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/snippet-0.py
            name: file-4
            readOnly: true
            subPath: file
          - mountPath: /etc/horizon-operator/snippet-1.py
            name: file-5
            readOnly: true
            subPath: file
        runtimeClassName: gvisor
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
            name: dash-config-b84d4f33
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
            name: dash-config-b84d4f33
          name: python
        - configMap:
            items:
            - key: logo.svg
              path: file
            name: files
          name: file-0
        - name: file-1
          secret:
            items:
            - key: tls.crt
              path: file
            secretName: memcached-client
        - name: file-2
          secret:
            items:
            - key: tls.key
              path: file
            secretName: memcached-client
        - configMap:
            items:
            - key: theme.tar.gz
              path: file
            name: acme-theme
          name: file-3
        - configMap:
            items:
            - key: site.py
              path: file
            name: site
          name: file-4
        - name: file-5
          secret:
            items:
            - key: ldap.py
              path: file
            secretName: site
- apiVersion: v1
  kind: Service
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
    ports:
    - port: 8080
      protocol: TCP
      targetPort: 8080
    selector:
      app.kubernetes.io/instance: dash
      app.kubernetes.io/name: horizon
    type: ClusterIP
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
    minAvailable: 1
    selector:
      matchExpressions:
      - key: batch.kubernetes.io/job-name
        operator: DoesNotExist
      matchLabels:
        app.kubernetes.io/instance: dash
        app.kubernetes.io/name: horizon
    unhealthyPodEvictionPolicy: AlwaysAllow

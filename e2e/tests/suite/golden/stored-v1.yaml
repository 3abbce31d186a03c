access:
- clustersecretstores list
- clustersecretstores watch
- configmaps create
- configmaps delete
- configmaps get
- configmaps list
- configmaps patch
- configmaps watch
- deployments create
- deployments delete
- deployments get
- deployments list
- deployments patch
- deployments watch
- horizontalpodautoscalers create
- horizontalpodautoscalers delete
- horizontalpodautoscalers get
- horizontalpodautoscalers list
- horizontalpodautoscalers patch
- horizontalpodautoscalers watch
- httproutes create
- httproutes delete
- httproutes get
- httproutes list
- httproutes patch
- httproutes watch
- ingresses create
- ingresses delete
- ingresses get
- ingresses list
- ingresses patch
- ingresses watch
- namespaces get
- networkpolicies create
- networkpolicies delete
- networkpolicies get
- networkpolicies list
- networkpolicies patch
- networkpolicies watch
- poddisruptionbudgets create
- poddisruptionbudgets delete
- poddisruptionbudgets get
- poddisruptionbudgets list
- poddisruptionbudgets patch
- poddisruptionbudgets watch
- pods list
- pods watch
- priorityclasses get
- replicasets list
- secrets create
- secrets delete
- secrets get
- secrets list
- secrets patch
- secrets watch
- secretstores list
- secretstores watch
- serviceaccounts/token create
- services create
- services delete
- services get
- services list
- services patch
- services watch
- services/proxy get
- verticalpodautoscalers create
- verticalpodautoscalers delete
- verticalpodautoscalers get
- verticalpodautoscalers list
- verticalpodautoscalers patch
- verticalpodautoscalers watch
children:
  hub ConfigMap hub-contract-config-6dcefe05:
    annotations: {}
    labels:
      cobaltcore.c5c3.io/config-base: hub-contract-config
    managers:
    - horizon-operator
    owner: hub-contract
  hub ConfigMap hub-minimal-config-5223b21e:
    annotations: {}
    labels:
      cobaltcore.c5c3.io/config-base: hub-minimal-config
    managers:
    - horizon-operator
    owner: hub-minimal
  hub ConfigMap hub-production-config-09771d64:
    annotations: {}
    labels:
      cobaltcore.c5c3.io/config-base: hub-production-config
    managers:
    - horizon-operator
    owner: hub-production
  hub Deployment hub-contract:
    annotations: {}
    labels:
      app.kubernetes.io/component: api
      app.kubernetes.io/instance: hub-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-contract
    podAnnotations:
      horizon.c5c3.io/secret-key-hash: 2aa50b47c92342ddda1dccb774e50e497d759632db2c3a8b86b31a9d737f8151
  hub Deployment hub-minimal:
    annotations: {}
    labels:
      app.kubernetes.io/component: api
      app.kubernetes.io/instance: hub-minimal
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-minimal
    podAnnotations:
      horizon.c5c3.io/secret-key-hash: 8071c4a436a651ea6bac847940b38f4624c8d3a7018046d90a3230b724584ffe
  hub Deployment hub-production:
    annotations: {}
    labels:
      app.kubernetes.io/component: api
      app.kubernetes.io/instance: hub-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-production
    podAnnotations:
      e: f
      horizon.c5c3.io/references-hash: 837f812dce8ef1b4ebda77f64f7dbad946eb3e359ade6c2ac1c61e14b4d05936
      horizon.c5c3.io/secret-key-hash: ab6f9b938c927a7b2a191a6d026f6e75a8227cd7d626410b859ce2fa97a7b35b
  hub HTTPRoute hub-contract:
    annotations:
      a: b
    labels:
      app.kubernetes.io/instance: hub-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-contract
  hub HorizontalPodAutoscaler hub-contract:
    annotations: {}
    labels:
      app.kubernetes.io/instance: hub-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-contract
  hub Ingress hub-production:
    annotations:
      a: b
    labels:
      app.kubernetes.io/instance: hub-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-production
  hub NetworkPolicy hub-contract:
    annotations: {}
    labels:
      app.kubernetes.io/instance: hub-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-contract
  hub PodDisruptionBudget hub-contract:
    annotations: {}
    labels:
      app.kubernetes.io/instance: hub-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-contract
  hub PodDisruptionBudget hub-minimal:
    annotations: {}
    labels:
      app.kubernetes.io/instance: hub-minimal
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-minimal
  hub PodDisruptionBudget hub-production:
    annotations: {}
    labels:
      app.kubernetes.io/instance: hub-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-production
  hub Secret hub-production-copy-keys-b296a1d5:
    annotations: {}
    data:
      current: dGhlLWh1YnMtdmVyeS1zZWNyZXQta2V5
      next: dGhlIG5leHQga2V5
      previous: ""
      previous-until: ""
    labels:
      app.kubernetes.io/instance: hub-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-production
    type: Opaque
  hub Service hub-contract:
    annotations: {}
    labels:
      app.kubernetes.io/instance: hub-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-contract
  hub Service hub-minimal:
    annotations: {}
    labels:
      app.kubernetes.io/instance: hub-minimal
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-minimal
  hub Service hub-production:
    annotations:
      c: d
    labels:
      app.kubernetes.io/instance: hub-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-production
  hub VerticalPodAutoscaler hub-production:
    annotations: {}
    labels:
      app.kubernetes.io/instance: hub-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
    managers:
    - horizon-operator
    owner: hub-production
  target ConfigMap dash-a-config-2d940b28:
    annotations:
      horizon.c5c3.io/applied-hash: b3c77f56fab062b4
      horizon.c5c3.io/hub-id: <hub>
    labels:
      cobaltcore.c5c3.io/config-base: dash-a-config
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: dash-a
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target ConfigMap target-contract-config-3c891354:
    annotations:
      horizon.c5c3.io/applied-hash: df3cc017f464c798
      horizon.c5c3.io/hub-id: <hub>
    labels:
      cobaltcore.c5c3.io/config-base: target-contract-config
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-contract
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target ConfigMap target-minimal-config-da9225a0:
    annotations:
      horizon.c5c3.io/applied-hash: 37a4f35085c1d757
      horizon.c5c3.io/hub-id: <hub>
    labels:
      cobaltcore.c5c3.io/config-base: target-minimal-config
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-minimal
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target ConfigMap target-production-config-3ccfb0bd:
    annotations:
      horizon.c5c3.io/applied-hash: d3e428a0c31d04f7
      horizon.c5c3.io/hub-id: <hub>
    labels:
      cobaltcore.c5c3.io/config-base: target-production-config
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target ConfigMap target-production-copy-91a079d9:
    annotations:
      horizon.c5c3.io/applied-hash: 42e69a82d77b7a55
      horizon.c5c3.io/hub-id: <hub>
    binaryData:
      splash.svg: /w==
    data:
      ca.crt: the CA
      keystone.yaml: "{}"
      logo.svg: <svg/>
      mode: quiet
    labels:
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      cobaltcore.c5c3.io/config-base: copy
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target Deployment dash-a:
    annotations:
      horizon.c5c3.io/applied-hash: af290e8d02a9445c
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/component: api
      app.kubernetes.io/instance: dash-a
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: dash-a
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    podAnnotations:
      horizon.c5c3.io/secret-key-hash: 8071c4a436a651ea6bac847940b38f4624c8d3a7018046d90a3230b724584ffe
  target Deployment target-contract:
    annotations:
      horizon.c5c3.io/applied-hash: 9c22aa111e846c83
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/component: api
      app.kubernetes.io/instance: target-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-contract
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    podAnnotations:
      horizon.c5c3.io/secret-key-hash: 4a8c6a15c06bf5a82f6c880eb2e52b97e12c3d8c02fb14c6e65c4a36be76244b
  target Deployment target-minimal:
    annotations:
      horizon.c5c3.io/applied-hash: 0944946cd98f0453
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/component: api
      app.kubernetes.io/instance: target-minimal
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-minimal
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    podAnnotations:
      horizon.c5c3.io/secret-key-hash: 8071c4a436a651ea6bac847940b38f4624c8d3a7018046d90a3230b724584ffe
  target Deployment target-production:
    annotations:
      horizon.c5c3.io/applied-hash: e8fcd741a0086ce1
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/component: api
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    podAnnotations:
      e: f
      horizon.c5c3.io/references-hash: 837f812dce8ef1b4ebda77f64f7dbad946eb3e359ade6c2ac1c61e14b4d05936
      horizon.c5c3.io/secret-key-hash: ab6f9b938c927a7b2a191a6d026f6e75a8227cd7d626410b859ce2fa97a7b35b
  target HTTPRoute target-contract:
    annotations:
      a: b
      horizon.c5c3.io/applied-hash: bb3306aefad77ac4
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-contract
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target HorizontalPodAutoscaler target-contract:
    annotations:
      horizon.c5c3.io/applied-hash: 82d52722f659ffcc
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-contract
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target Ingress target-production:
    annotations:
      a: b
      horizon.c5c3.io/applied-hash: 0c769bfbb545f7c1
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target NetworkPolicy target-contract:
    annotations:
      horizon.c5c3.io/applied-hash: 58dab12530192a6a
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-contract
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target PodDisruptionBudget dash-a:
    annotations:
      horizon.c5c3.io/applied-hash: 760d1bebfea10505
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: dash-a
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: dash-a
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target PodDisruptionBudget target-contract:
    annotations:
      horizon.c5c3.io/applied-hash: 059480cddbf558a9
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-contract
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target PodDisruptionBudget target-minimal:
    annotations:
      horizon.c5c3.io/applied-hash: 188d7aad6c76a088
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-minimal
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-minimal
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target PodDisruptionBudget target-production:
    annotations:
      horizon.c5c3.io/applied-hash: dcc6322ef6f56fe1
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target Secret dash-a-copy-4040ad70:
    annotations:
      horizon.c5c3.io/applied-hash: 3903bea2a5ab3f85
      horizon.c5c3.io/hub-id: <hub>
    data:
      secret-key: dGhlIG5leHQga2V5
    labels:
      app.kubernetes.io/instance: dash-a
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: dash-a
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    type: Opaque
  target Secret target-minimal-copy-4040ad70:
    annotations:
      horizon.c5c3.io/applied-hash: 775313b11c8cd152
      horizon.c5c3.io/hub-id: <hub>
    data:
      secret-key: dGhlIG5leHQga2V5
    labels:
      app.kubernetes.io/instance: target-minimal
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-minimal
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    type: Opaque
  target Secret target-production-copy-19002b35:
    annotations:
      horizon.c5c3.io/applied-hash: e61c397c199828ab
      horizon.c5c3.io/hub-id: <hub>
    data:
      mail: ImEgcGFzc3dvcmQi
      token: YSB0b2tlbg==
    labels:
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    type: Opaque
  target Secret target-production-copy-46ab755f:
    annotations:
      horizon.c5c3.io/applied-hash: 992f8d5297504f0f
      horizon.c5c3.io/hub-id: <hub>
    data:
      tls.crt: YSBjZXJ0aWZpY2F0ZQ==
      tls.key: aXRzIGtleQ==
    labels:
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    type: kubernetes.io/tls
  target Secret target-production-copy-6c10fb6a:
    annotations:
      horizon.c5c3.io/applied-hash: a3d0aa81fa024551
      horizon.c5c3.io/hub-id: <hub>
    data:
      .dockerconfigjson: e30=
    labels:
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    type: kubernetes.io/dockerconfigjson
  target Secret target-production-copy-keys-b296a1d5:
    annotations:
      horizon.c5c3.io/applied-hash: a6051a93baa77732
      horizon.c5c3.io/hub-id: <hub>
    data:
      current: dGhlLWh1YnMtdmVyeS1zZWNyZXQta2V5
      next: dGhlIG5leHQga2V5
      previous: ""
      previous-until: ""
    labels:
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
    type: Opaque
  target Service dash-a:
    annotations:
      horizon.c5c3.io/applied-hash: 7ec3c725647230fe
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: dash-a
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: dash-a
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target Service target-contract:
    annotations:
      horizon.c5c3.io/applied-hash: a4c533f6eaa50e33
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-contract
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-contract
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target Service target-minimal:
    annotations:
      horizon.c5c3.io/applied-hash: 80c68dff206ea13a
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-minimal
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-minimal
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target Service target-production:
    annotations:
      c: d
      horizon.c5c3.io/applied-hash: 6ab34dd69708469f
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
  target VerticalPodAutoscaler target-production:
    annotations:
      horizon.c5c3.io/applied-hash: d961f94bbddf0e29
      horizon.c5c3.io/hub-id: <hub>
    labels:
      app.kubernetes.io/instance: target-production
      app.kubernetes.io/managed-by: horizon-operator
      app.kubernetes.io/name: horizon
      openstack.c5c3.io/owner-kind: Horizon
      openstack.c5c3.io/owner-name: target-production
      openstack.c5c3.io/owner-namespace: openstack
    managers:
    - horizon-operator
records:
  hub ConfigMap horizon-operator-hub:
    data:
      id: <hub>
    status: {}
  hub ConfigMap left-behind-*:
    data:
      cluster: gone
      clusterID: <b>
      name: abandoned
      namespace: openstack
    labels:
      horizon.c5c3.io/left-behind: "true"
    status: {}
  hub Horizon dash-a:
    annotations:
      horizon.c5c3.io/fleet: dash
      horizon.c5c3.io/fleet-spec-hash: 5ddfecb5695d240a
      horizon.c5c3.io/fleet-written-at: <time>
      horizon.c5c3.io/fleet-written-generation: "1"
    finalizers:
    - openstack.c5c3.io/remote-children
    labels:
      horizon.c5c3.io/fleet: dash
    owner: dash
    status:
      clusterID: <a>
      endpoint: http://dash-a.openstack.svc.cluster.local:8080/
  hub Horizon hub-contract:
    status:
      endpoint: https://dash.example.com/
  hub Horizon hub-minimal:
    status:
      endpoint: http://hub-minimal.openstack.svc.cluster.local:8080/
  hub Horizon hub-production:
    status:
      endpoint: https://ingress.example.com/
  hub Horizon target-contract:
    finalizers:
    - openstack.c5c3.io/remote-children
    status:
      clusterID: <a>
      endpoint: https://dash.example.com/
      heldByTarget:
      - Secret/django
  hub Horizon target-minimal:
    finalizers:
    - openstack.c5c3.io/remote-children
    status:
      clusterID: <a>
      endpoint: http://target-minimal.openstack.svc.cluster.local:8080/
  hub Horizon target-production:
    finalizers:
    - openstack.c5c3.io/remote-children
    status:
      clusterID: <a>
      endpoint: https://ingress.example.com/
  hub HorizonFleet dash:
    status:
      lastGood:
        name: b261bcaa68
        overrides: []
        template:
          spec:
            cache:
              clusterRef:
                name: memcached
            image:
              repository: ghcr.io/c5c3/horizon
              tag: "2026.1"
            keystoneEndpoint: http://keystone:5000/v3
            secretKeyRef:
              name: key
      revision: b261bcaa68
  hub Secret a:
    annotations:
      horizon.c5c3.io/service-account: horizon-operator-access/<account>
      horizon.c5c3.io/token-seconds: "86400"
    keys:
    - kubeconfig
    labels:
      env: prod
      sigs.k8s.io/multicluster-runtime-kubeconfig: "true"
    status: {}

# Each `spec` is merged into a valid Horizon's. `refused` and `warns` list what the answer must
# say; a case with neither is admitted in silence. The API server and `validate` must both agree.
- spec: {}
- spec: {deployment: {replicas: 0}}
- {spec: {deployment: {replicas: -1}}, refused: [spec.deployment.replicas, should be greater than or equal to 0]}
- spec: {deployment: {replicas: 0}, autoscaling: {maxReplicas: 3, targetCPUUtilization: 80}}
  refused: [spec.deployment.replicas, replicas must be at least 1]
- {spec: {deployment: {replicas: "3"}}, refused: [spec.deployment.replicas, must be of type integer]}
- {spec: {deployment: {replicas: 3000000000}}, refused: [spec.deployment.replicas]}
- {spec: {deployment: {replica: 3}}, refused: ['unknown field "spec.deployment.replica"']}
- {spec: {jobs: {}}, refused: ['unknown field "spec.jobs"']}
- {name: 1st, spec: {}, refused: [metadata.name, must be a DNS label]}
- {name: a.b, spec: {}, refused: [metadata.name, must be a DNS label]}
- {name: A_B, spec: {}, refused: [metadata.name, a lowercase RFC 1123 subdomain]}

- {spec: {image: null}, refused: ["spec.image: Required value"]}
- {spec: {image: {tag: null}}, refused: [exactly one of image.tag or image.digest must be set]}
- spec: {image: {digest: &digest "sha256:0000000000000000000000000000000000000000000000000000000000000000"}}
  refused: [exactly one of image.tag or image.digest must be set]
- spec: {image: {tag: null, digest: *digest, pullPolicy: Never}}
- {spec: {image: {tag: 2026.1}}, refused: [spec.image.tag, must be of type string]}
- {spec: {image: {tag: "-x"}}, refused: [spec.image.tag, should match]}
- {spec: {image: {repository: Upper}}, refused: [spec.image.repository, should match]}
- {spec: {image: {pullPolicy: Often}}, refused: ['Unsupported value: "Often": supported values: "Always", "IfNotPresent", "Never"']}
- spec: {image: {tag: 2025.2-p1}}
  refused: ['spec.image.tag: Invalid value: "2025.2-p1": must be 2026.1 or later: this operator version no longer supports OpenStack releases below 2026.1']
- spec: {image: {tag: latest}}

- {spec: {cache: {clusterRef: null}}, refused: [exactly one of clusterRef or servers must be set]}
- {spec: {cache: {servers: ["a:1"]}}, refused: [exactly one of clusterRef or servers must be set]}
- {spec: {cache: {clusterRef: {name: "a\nb"}}}, refused: [clusterRef.name must not contain a newline or carriage return]}
- {spec: {cache: {clusterRef: null, servers: ["a\n"]}}, refused: ["spec.cache.servers[0]", should match]}
- spec: {cache: {servers: [], backend: "", replicas: 3}}
- spec: {cache: {clusterRef: null, servers: ["[::1]:11211"]}, keystoneEndpoint: "http://[::1]:5000/v3"}

- {spec: {keystoneEndpoint: "ftp://k/v3"}, refused: [spec.keystoneEndpoint, should match]}
- {spec: {keystoneEndpoint: "http://"}, refused: [URL must include a host]}
- {spec: {keystoneEndpoint: "http:///v3"}, refused: [URL must include a host]}
- {spec: {keystoneEndpoint: "http://k:port/v3"}, refused: [must be a valid URL]}
- {spec: {keystoneEndpoint: "http://k/v3\n"}, refused: [must be a valid URL]}
- spec: {keystoneEndpoint: "http://k:5000"}
- {spec: {keystoneEndpoint: "http://k:5000", deployment: {templateVersion: 2}}, warns: [does not end in /v3]}
- {spec: {secretKeyRef: {name: ""}}, refused: [spec.secretKeyRef.name, should be at least 1 chars long]}
- {spec: {secretStoreRef: {name: a, kind: Vault}}, refused: [spec.secretStoreRef.kind, Unsupported value]}
- {spec: {targetClusterRef: {name: Edge}}, refused: [spec.targetClusterRef.name, should match]}

- {spec: {gateway: {hostname: a}}, refused: ["spec.gateway.parentRef: Required value"]}
- {spec: {gateway: {hostname: "", parentRef: {name: a}}}, refused: [spec.gateway.hostname]}
- {spec: {networkPolicy: {ingress: []}}, refused: [at least one ingress source must be specified]}
- {spec: {networkPolicy: {ingress: [{}]}}, refused: ["spec.networkPolicy.ingress[0].namespaceSelector: Required value"]}

- {spec: {deployment: {terminationGracePeriodSeconds: 9}}, refused: [should be greater than or equal to 10]}
- {spec: {deployment: {preStopSleepSeconds: 30}}, refused: [preStopSleepSeconds must be strictly less than terminationGracePeriodSeconds]}
- spec: {deployment: {preStopSleepSeconds: 0, terminationGracePeriodSeconds: 10}}
- {spec: {deployment: {strategy: {type: Recreate, rollingUpdate: {}}}}, refused: [rollingUpdate must not be set when strategy.type is Recreate]}
- {spec: {deployment: {resources: {limits: {cpu: lots}}}}, refused: [spec.deployment.resources.limits.cpu, should match]}
- {spec: {deployment: {resources: {limits: {cpu: 0.5}}}}, refused: [spec.deployment.resources.limits.cpu, must be of type integer]}
- spec: {deployment: {resources: {requests: {cpu: 2}, limits: {cpu: 1500m}}}}
  refused: ['spec.deployment.resources.requests.cpu: Invalid value: "2": cpu request must not exceed limit (1500m)']
- spec: {deployment: {resources: {requests: {memory: 1G}, limits: {memory: 1Gi}}}}
- spec: {deployment: {nodeSelector: {"a b": c, d: "e f", "X/y": z}}}
  refused: ['nodeSelector: Invalid value: "a b": name part must consist', 'nodeSelector[d]: Invalid value: "e f": a valid label must', prefix part a lowercase]
- spec:
    deployment:
      tolerations:
        - {operator: Equal}
        - {key: a, operator: Exists, value: b}
        - {key: a, operator: Lt, value: b}
        - {key: a, tolerationSeconds: 1}
        - {key: a, operator: Like, effect: Maybe}
        - {key: "a b", value: "c d"}
  refused:
    - 'tolerations[0].operator: Invalid value: "Equal": operator must be Exists when `key` is empty, which means "match all values and all keys"'
    - "tolerations[1].operator: Invalid value: \"b\": value must be empty when `operator` is 'Exists'"
    - "tolerations[2].value: Invalid value: \"b\": value must be an integer when `operator` is 'Lt' or 'Gt'"
    - "tolerations[3].effect: Invalid value: \"\": effect must be 'NoExecute' when `tolerationSeconds` is set"
    - 'tolerations[4].operator: Unsupported value: "Like": supported values: "Equal", "Exists", "Lt", "Gt"'
    - 'tolerations[4].effect: Unsupported value: "Maybe": supported values: "NoSchedule", "PreferNoSchedule", "NoExecute"'
    - tolerations[5].key
    - tolerations[5].value
- spec:
    deployment:
      topologySpreadConstraints:
        - &spread {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}
        - {<<: *spread, labelSelector: {matchExpressions: [{key: a, operator: Exists}]}}
  refused:
    - "[0].labelSelector: Required value: labelSelector is required on each TopologySpreadConstraint"
    - labelSelector.matchLabels must equal the Deployment selector labels map[app.kubernetes.io/instance:dash app.kubernetes.io/name:horizon]
    - matchExpressions are not allowed; labelSelector must use matchLabels only
- spec: {deployment: {topologySpreadConstraints: [{<<: *spread, labelSelector: {matchLabels: {app.kubernetes.io/instance: dash, app.kubernetes.io/name: horizon}}}]}}

- {spec: {autoscaling: {maxReplicas: 3}}, refused: [at least one of targetCPUUtilization or targetMemoryUtilization must be set]}
- {spec: {autoscaling: {minReplicas: 4, maxReplicas: 3, targetCPUUtilization: 1}}, refused: [minReplicas must not exceed maxReplicas]}
- spec: {autoscaling: {maxReplicas: 2, targetCPUUtilization: 1}}
  refused: ["maxReplicas must be >= spec.deployment.replicas (3) when minReplicas is not set, because minReplicas defaults to spec.deployment.replicas"]
- spec:
    autoscaling:
      maxReplicas: 3
      targetCPUUtilization: 80
      behavior: {scaleUp: {stabilizationWindowSeconds: 3601, selectPolicy: Any, tolerance: "-1", policies: [{type: Nodes, value: 0, periodSeconds: 1801}]}}
  refused:
    - stabilizationWindowSeconds must be between 0 and 3600
    - '"Max", "Min", "Disabled"'
    - '"Pods", "Percent"'
    - "scaleUp.policies[0].value: Invalid value: 0: value must be greater than zero"
    - periodSeconds must be between 1 and 1800
    - tolerance must not be negative
- spec: {autoscaling: {maxReplicas: 3, targetCPUUtilization: 80, targetMemoryUtilization: 80}, deployment: {resources: {requests: {cpu: 0}, limits: {memory: 0}}}}
  refused:
    - "cpu request must be greater than zero while targetCPUUtilization is set: the HorizontalPodAutoscaler divides the pods' usage by the sum of their containers' requests"
    - "memory limit must be greater than zero while targetMemoryUtilization is set: without a request the API server copies the limit into the request, and the"
- spec: {autoscaling: {maxReplicas: 3, targetCPUUtilization: 151, targetMemoryUtilization: 101}, deployment: {resources: {requests: {cpu: 1}, limits: {cpu: 1500m}}}}
  refused:
    - "targetCPUUtilization 151 can never be reached: no container of the API pod can use more than 150% of its cpu request, because its cpu limit caps it there; set a cpu limit above the request, or a target of at most 150"
    - more than 100% of its memory request
- {spec: {autoscaling: {maxReplicas: 3, targetCPUUtilization: 101}, deployment: {resources: {limits: {cpu: 1}}}}, refused: [more than 100% of its cpu request]}
- spec: {autoscaling: {maxReplicas: 3, targetCPUUtilization: 900, targetMemoryUtilization: 900}, deployment: {resources: {requests: {memory: 1Gi}}}}
- spec: {autoscaling: {maxReplicas: 3, targetCPUUtilization: 900}, deployment: {resources: {requests: {cpu: "1e999999"}, limits: {cpu: "1e999999"}}}}
- spec: {autoscaling: {maxReplicas: 3, targetCPUUtilization: 80}, deployment: {verticalAutoscaling: {updateMode: Auto}}}
  refused: [spec.deployment.verticalAutoscaling cannot be set while spec.autoscaling scales the same Deployment]
- {spec: {deployment: {verticalAutoscaling: {updateMode: Often}}}, refused: [updateMode, Unsupported value]}
- {spec: {deployment: {verticalAutoscaling: {updateMode: Auto, minAllowed: {gpu: 1}, maxAllowed: {gpu: 1}}}}, refused: [minAllowed may only name cpu and memory, maxAllowed may only name]}
- {spec: {deployment: {verticalAutoscaling: {updateMode: Auto, minAllowed: {cpu: 2}, maxAllowed: {cpu: 1}}}}, refused: ["minAllowed[cpu]", must not exceed maxAllowed]}
- spec: {deployment: {verticalAutoscaling: {updateMode: InPlaceOrRecreate, minAllowed: {cpu: 1, memory: 1Gi}}}}

- spec: {logging: {format: "", level: ""}}
- {spec: {logging: {level: LOUD}}, refused: [spec.logging.level, Unsupported value]}
- {spec: {logging: {perLoggerLevels: {"": INFO, a: LOUD}}}, refused: [logger name must not be empty, "per-logger level must be one of DEBUG, INFO, WARNING, ERROR, CRITICAL"]}

- spec: {extraConfig: {SECRET_KEY: a, "": b, FOO-BAR: c, class: d}}
  refused:
    - "spec.extraConfig[SECRET_KEY]: Forbidden: SECRET_KEY is managed via spec.secretKeyRef and must not be set in extraConfig"
    - extraConfig setting name must not be empty
    - 'spec.extraConfig[FOO-BAR]: Invalid value: "FOO-BAR": extraConfig setting name must be a valid Python identifier ([A-Za-z_][A-Za-z0-9_]*)'
    - spec.extraConfig[class]
- spec: {extraConfig: {WEBSSO_ENABLED: true, OPENSTACK_KEYSTONE_DEFAULT_DOMAIN: a}}
- spec: {extraConfig: {WEBSSO_ENABLED: true, OPENSTACK_KEYSTONE_DEFAULT_DOMAIN: a}, websso: {}, multiDomain: {}}
  refused:
    - WEBSSO_ENABLED is managed via spec.websso and must not also be set in extraConfig (extraConfig wins the merge, which would silently drop the typed block)
    - OPENSTACK_KEYSTONE_DEFAULT_DOMAIN is managed via spec.multiDomain
- spec: {extraConfig: {DEBUG: true, WEBROOT: /a/, HORIZON_CONFIG: {}, ALLOWED_HOSTS: [a]}}
  warns: ["[DEBUG]", "[WEBROOT]", "[HORIZON_CONFIG]", loses localhost]

- {spec: {websso: {enabled: true}}, refused: [websso.choices must contain at least one choice when websso.enabled is true]}
- {spec: {websso: {initialChoice: a}}, refused: [websso.initialChoice must match the id of one of websso.choices]}
- {spec: {websso: {idpMapping: {a: {identityProvider: a, protocol: b}}}}, refused: [every websso.idpMapping key must match the id of one of websso.choices]}
- {spec: {websso: {choices: [{id: a, label: A}, {id: a, label: B}]}}, refused: ['spec.websso.choices[1].id: Duplicate value: "a"']}
- {spec: {websso: {choices: [{id: "a b", label: ""}]}}, refused: ["choices[0].id", "choices[0].label"]}
- {spec: {websso: {keystoneURL: "https://"}}, refused: [spec.websso.keystoneURL, URL must include a host]}
- {spec: {websso: {enabled: true, choices: [{id: a, label: A}], keystoneURL: "https://k/v3/"}, deployment: {templateVersion: 2}}, warns: [needs to end in /v3, has no idpMapping]}
- spec: {regions: [{name: North, keystoneEndpoint: "http://k/v3"}, {name: South, keystoneEndpoint: "http://k/v3"}]}
- spec: {plugins: [{name: heat}, {name: ours, module: our_ui.enabled}], themes: [{name: acme, from: {name: t, key: t.tar.gz}}], branding: {colors: {primary: "#d6006e"}}}
- {spec: {plugins: [{name: heat}, {name: heat}]}, refused: ["spec.plugins[1].name", Duplicate]}
- {spec: {plugins: [{name: ours, module: "../etc"}]}, refused: ["spec.plugins[0].module", should match]}
- {spec: {themes: [{name: "../up", from: {name: t, key: k}}]}, refused: ["spec.themes[0].name", should match]}
- {spec: {branding: {colors: {primary: "red; } body { display: none"}}}, refused: [spec.branding.colors.primary, should match]}
- {spec: {branding: {colors: {}}}, refused: [spec.branding.colors, in quotes]}
- {spec: {plugins: [{name: heat}], deployment: {templateVersion: 2}}, refused: [must be at least 3, spec.plugins]}
- {spec: {multiDomain: {domainDropdown: true}}, refused: [multiDomain.domainDropdown requires multiDomain.enabled, multiDomain.domainChoices must contain at least one choice]}
- {spec: {multiDomain: {domainChoices: [{name: a, label: A}, {name: a, label: B}]}}, refused: ['domainChoices[1].name: Duplicate value: "a"']}

- {spec: {networkPolicy: {ingress: [{namespaceSelector: {}}]}}, warns: [only Keystone's port]}
- spec: {networkPolicy: {ingress: [{namespaceSelector: {}}], openStackAPIs: ["https://nova:8774"]}}
- {spec: {networkPolicy: {ingress: [{namespaceSelector: {}}], openStackAPIs: [nova]}}, refused: ["openStackAPIs[0]"]}
- {spec: {podDisruptionBudget: {}}, refused: [exactly one of minAvailable or maxUnavailable]}
- {spec: {podDisruptionBudget: {minAvailable: 101%}}, refused: [spec.podDisruptionBudget.minAvailable]}
- {spec: {caBundleRef: {name: a, key: "a/b"}}, refused: [spec.caBundleRef.key]}
- {spec: {caBundleRef: {name: a, key: b}, extraConfig: {OPENSTACK_SSL_CACERT: c}}, refused: [is managed via spec.caBundleRef]}
- spec: {extraConfig: {A: 1}, extraConfigFrom: [{name: A, secretKeyRef: &entry {name: a, key: b}}, {name: SECRET_KEY, secretKeyRef: *entry}, {name: "a;b", secretKeyRef: *entry}]}
  refused: ["extraConfigFrom[0].name: Forbidden", "extraConfigFrom[1].name: Forbidden", "extraConfigFrom[2].name: Invalid"]
- spec: {extraFiles: [{path: a, from: *entry}, {path: /a/../b, from: *entry}, {path: /etc, from: *entry}, {path: /etc/openstack-dashboard/x, from: *entry}]}
  refused: ["extraFiles[0].path", "extraFiles[1].path", "extraFiles[2].path", "extraFiles[3].path"]
- {spec: {loginDomain: a, multiDomain: {enabled: true}}, refused: ["spec.loginDomain: Forbidden"]}
- spec: {loginCheck: {credentialsSecretRef: {name: a}, pages: ["/identity/?tab=a"]}}
- spec: {loginCheck: {credentialsSecretRef: {name: a}, pages: ["https://a/", //a/, "/a\r\nb", /auth/logout/]}}
  refused: ["loginCheck.pages[0]", "loginCheck.pages[1]", "loginCheck.pages[2]", "loginCheck.pages[3]"]
- {spec: {loginCheck: {credentialsSecretRef: {name: a}, intervalSeconds: 59}}, refused: [spec.loginCheck.intervalSeconds]}
- {spec: {regions: [{name: a, keystoneEndpoint: b}]}, refused: ["spec.regions[0].keystoneEndpoint"]}
- {spec: {hostnames: ["*"]}, refused: ["spec.hostnames[0]"]}
- {spec: {uwsgi: {threads: 2, requestTimeoutSeconds: 9}}, warns: [not dependable with threads]}
- {spec: {uwsgi: {processes: 65}}, refused: [should be less than or equal to 64]}
- {spec: {deployment: {extraEnv: [{name: A}]}}, refused: [exactly one of value or valueFrom]}
- spec: {deployment: {podLabels: {app.kubernetes.io/name: a}, podAnnotations: {horizon.c5c3.io/x: a}, extraEnv: [{name: HORIZON_SECRET_KEY, value: a}]}}
  refused: ["podLabels[app.kubernetes.io/name]: Forbidden", "podAnnotations[horizon.c5c3.io/x]: Forbidden", "extraEnv[0].name: Forbidden"]

# A fleet's `spec` is merged into one that selects every cluster and has the valid template.
- fleet: {}
- fleet: {template: {spec: {image: {tag: "${cluster.labels.release}"}, keystoneEndpoint: "http://${cluster.name}:${cluster.labels.port}/v3"}}}
- {fleet: {template: {spec: {image: {tag: "2025.1"}, typo: 1}}}, refused: ["spec.template.spec.image.tag", 'unknown field "spec.template.spec.typo"']}
- {fleet: {template: {spec: {targetClusterRef: {name: a}}}}, refused: ["spec.template.spec.targetClusterRef: Forbidden"]}
- {fleet: {template: {spec: {keystoneEndpoint: "http://${cluster.nmae}/v3"}}}, refused: ["${cluster.nmae} is unknown"]}
- {fleet: {overrides: [{clusterSelector: {}, patch: {deployment: {preStopSleepSeconds: 99}}}]}, refused: ["spec.overrides[0].patch.deployment", strictly less]}
- fleet: {overrides: [{clusterSelector: {}, patch: {autoscaling: {maxReplicas: 5, targetCPUUtilization: 1}}}, {clusterSelector: {}, patch: {autoscaling: {minReplicas: 2}}}]}
- {fleet: {clusterSelector: {matchExpressions: [{key: a, operator: Like}]}}, refused: [spec.clusterSelector.matchExpressions]}
- {fleet: {rollout: {maxUnavailable: 0%, waves: [{name: a, clusterSelector: {}}, {name: a, clusterSelector: {}}]}}, refused: [spec.rollout.maxUnavailable, Duplicate value]}
- {fleet: {rollout: {requireKeystone: true}}, refused: [spec.template.spec.keystoneCheck]}
- {fleet: {rollout: {requireLogin: true}}, refused: [spec.template.spec.loginCheck]}
- {fleet: {rollout: {onFailure: Panic}}, refused: [spec.rollout.onFailure, Unsupported value]}
- fleet: {removal: Keep, deletionPolicy: Keep, template: {metadata: {labels: {a: "${cluster.name}"}, annotations: {b: "${cluster.values.url:-http://c}"}}}}
- {fleet: {removal: Never}, refused: [spec.removal, Unsupported value]}
- fleet: {template: {metadata: {labels: {a: "b c"}, annotations: {horizon.c5c3.io/fleet: a, b: "${cluster.value.c}"}}}}
  refused: ["metadata.labels[a]: Invalid", "annotations[horizon.c5c3.io/fleet]: Forbidden", "${cluster.value.c} is unknown"]
- {spec: {gateway: {hostname: "*.example.com", parentRef: {name: g}}}, refused: [spec.gateway.hostname, wildcard]}
- {spec: {gateway: {hostname: "a.example.com:8443", parentRef: {name: g}}}, refused: [spec.gateway.hostname, without a port]}
- {spec: {gateway: {hostname: Cloud.example.com, parentRef: {name: g}}}, refused: [spec.gateway.hostname, lower case]}
- {spec: {gateway: {hostname: 192.0.2.1, parentRef: {name: g}}}, refused: [spec.gateway.hostname, DNS name]}
- {spec: {gateway: {hostname: h, parentRef: {name: g}, path: "/a%20b"}}, warns: [spec.gateway.path]}
- {spec: {gateway: {hostname: h, parentRef: {name: g}, path: /a}, pathPrefix: /b}, refused: [spec.gateway.path, spec.pathPrefix]}
- spec: {gateway: {hostname: h, parentRef: {name: g}, path: a/}, pathPrefix: /a}
- {spec: {pathPrefix: "/a; true"}, refused: [spec.pathPrefix]}
- {spec: {pathPrefix: /a/../b}, refused: [spec.pathPrefix]}
- {spec: {pathPrefix: /a, extraConfig: {WEBROOT: /}}, refused: [WEBROOT, pathPrefix]}
- {spec: {branding: {theme: material, logo: {name: a, key: b}}}, warns: [not shown by the material theme]}
- {spec: {trustedProxies: [10.0.0.0/8, "fd00::1", 10.0.0.0/33]}, refused: ["spec.trustedProxies[2]"]}
- {spec: {cache: {backend: django.core.cache.backends.locmem.LocMemCache, tls: {}}}, refused: [spec.cache.tls]}
- {spec: {commonLabels: {app.kubernetes.io/name: x}}, refused: [spec.commonLabels, is the operator's]}
- {spec: {commonLabels: {openstack.c5c3.io/owner-name: x}}, refused: [spec.commonLabels, is the operator's]}
- {spec: {commonAnnotations: {"a b": x}}, refused: [spec.commonAnnotations]}
- spec: {deployment: {externalScaling: true}, autoscaling: {maxReplicas: 3, targetCPUUtilization: 80}}
  refused: [spec.deployment.externalScaling]
- {spec: {deployment: {templateVersion: 99}}, refused: [spec.deployment.templateVersion]}
- {fleet: {rollout: {waves: [{name: a, clusterSelector: {}, window: {schedule: "0 22 1-7 * 2", durationMinutes: 60}}]}}, refused: [window.schedule, "2#1"]}

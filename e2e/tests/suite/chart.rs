//! The chart: installed on a real API server, with the operator on its service account.

use e2e::{
    chart::{RELEASE, Release, helm, helm_as},
    documents,
    pki::Authority,
};

use crate::{fleet::fleet, prelude::*};

/// Uses every permission that the operator has on the hub.
async fn exercise(release: &Release) {
    let (world, hub) = (&release.world, &release.world.hub);
    world.join("a", &world.a, "--label env=prod");
    let blocks = json!({"autoscaling": {"maxReplicas": 4, "targetCPUUtilization": 50}, "networkPolicy": {"ingress": [{"namespaceSelector": {}}]}});
    world.land("local", "", blocks).await;
    for edit in 0..5 {
        hub.edit(
            "local",
            json!({"autoscaling": null, "extraConfig": {"EDIT": edit}}),
        )
        .await;
        hub.lands("local").await;
    }
    wait::that("the oldest settings to go", async || {
        hub.names("ConfigMap").await.len() == 4
    })
    .await;
    hub.apply(&fleet(json!({}))).await;
    hub.lands("dash-a").await;
    hub.wait_for_event("dash", "MemberCreated").await;
    world.cluster_reaches("a", "Ready", "Connected", "").await;
    world
        .registry
        .merge(
            "Secret",
            "a",
            json!({"metadata": {"labels": {"env": null}}}),
        )
        .await;
    hub.wait_until_gone("Horizon", "dash-a").await;
    world.cli("cluster remove a").ok();
    world.registry.wait_until_gone("TargetCluster", "a").await;
    assert_eq!(release.refusals(), [""; 0]);
}

#[tokio::test]
async fn an_install_on_an_empty_cluster_works_and_its_crds_are_upgraded_and_kept() {
    let mut release =
        Release::install("--set networkPolicy.enabled=true,grafanaDashboard.enabled=true").await;
    let operator = release.replica(RELEASE, "").await;
    exercise(&release).await;

    let home = &release.home;
    let deployment = home.existing("Deployment", RELEASE).await;
    assert_eq!(deployment["spec"]["replicas"], 2);
    assert_eq!(
        home.existing("PodDisruptionBudget", RELEASE).await["spec"]["selector"],
        deployment["spec"]["selector"]
    );
    home.merge(
        "Namespace",
        "operator",
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    )
    .await;
    home.try_create(
        &object("Pod", "pod", deployment["spec"]["template"].clone()),
        "dryRun=All",
    )
    .await
    .ok()
    .unwrap();

    // As an older release would have left it.
    let name = "horizons.horizon.openstack.c5c3.io";
    let crd = home.existing("CustomResourceDefinition", name).await;
    let mut older = crd["spec"]["versions"].clone();
    older[0]["additionalPrinterColumns"].take();
    home.merge(
        "CustomResourceDefinition",
        &format!("{name}?fieldManager=helm"),
        json!({"spec": {"versions": older}}),
    )
    .await;
    let bundle = home
        .existing("ValidatingWebhookConfiguration", RELEASE)
        .await["webhooks"]
        .take();
    release.upgrade("--force-conflicts");
    assert_eq!(
        home.existing("CustomResourceDefinition", name).await["spec"],
        crd["spec"]
    );
    assert_eq!(
        home.existing("ValidatingWebhookConfiguration", RELEASE)
            .await["webhooks"],
        bundle
    );

    helm(&home.plane, &format!("uninstall {RELEASE} -n operator")).ok();
    assert_eq!(home.get("Deployment", RELEASE).await, None);
    assert_eq!(release.world.hub.names("Horizon").await, ["local"]);

    // As kubectl would have left it.
    let foreign =
        json!({"metadata": {"labels": null, "annotations": null}, "spec": {"versions": older}});
    home.merge("CustomResourceDefinition", name, foreign).await;
    release.upgrade("--install --take-ownership --force-conflicts");
    drop(operator);
    let _operator = release.replica(RELEASE, "--leader-elect=false").await;
    assert_eq!(
        release
            .home
            .existing("CustomResourceDefinition", name)
            .await["spec"],
        crd["spec"]
    );
}

#[tokio::test]
async fn a_namespace_s_administrator_may_only_read_horizons_until_given_the_chart_s_role() {
    let release = Release::install("--set webhook.enabled=false").await;
    let hub = &release.world.hub;
    hub.plane
        .start_controllers("clusterrole-aggregation")
        .unwrap();
    hub.bind("RoleBinding", "admin", "tenant").await;
    let user = json!({"token": hub.account("tenant").await});
    let kubeconfig = hub.plane.kubeconfig(&hub.plane.url(), user);
    let tenant = Api::new(hub.plane.clone(), &kubeconfig, &hub.namespace);
    let manifests = [horizon("dash", "a", json!({})), fleet(json!({}))];

    // By then every rule of ours that is aggregated has reached `admin`.
    let secret = object("Secret", "any", json!({}));
    wait::until(async || tenant.try_create(&secret, "dryRun=All").await.ok()).await;
    wait::until(async || tenant.read(&tenant.path("HorizonFleet", "")).await).await;
    for manifest in &manifests {
        assert_eq!(tenant.try_create(manifest, "dryRun=All").await.code, 403);
    }

    hub.bind("RoleBinding", &format!("{RELEASE}-edit"), "tenant")
        .await;
    for manifest in &manifests {
        wait::until(async || tenant.try_create(manifest, "dryRun=All").await.ok()).await;
    }
}

#[tokio::test]
async fn a_namespace_scoped_install_needs_and_gets_nothing_elsewhere() {
    let mut release = Release::install("--set watchNamespace=NAMESPACE").await;
    let _operator = release.replica(RELEASE, "").await;
    exercise(&release).await;
    let roles = release.home.list("ClusterRole").await;
    assert!(
        roles
            .iter()
            .filter(|role| name_of(role).contains(RELEASE))
            .all(|role| !role["rules"].to_string().contains("\"secrets\""))
    );
    let elsewhere = release
        .home
        .apply(&horizon("elsewhere", "", json!({})))
        .await;
    assert_eq!(
        elsewhere["spec"]["logging"],
        Value::Null,
        "the webhooks pass over other namespaces"
    );
}

#[tokio::test]
async fn the_values_grant_each_source_and_mount_each_plugin() {
    let mut release = Release::install("").await;
    let (hub, a) = (release.world.hub.clone(), release.world.a.clone());
    let inventory = hub.within("inventory");
    inventory.create_namespace().await;
    for kind in ["Cluster", "ClusterProfile"] {
        e2e::third_party::install(&hub, kind).await;
    }
    let sources = ["cluster-api", "argocd", "cluster-profile"]
        .map(|kind| json!({"kind": kind, "namespace": "inventory", "namespaces": [hub.namespace]}));
    let plugin = e2e::plugin::Plugin::install(&release.world);
    let listed = documents(&e2e::process::read(
        &release.world.sandbox.folder.join("plugins.yaml"),
    ))[0]["plugins"][0]
        .take();
    let plugins = [
        merged(
            listed,
            json!({"install": {"image": "tools", "command": ["cp", "/sh", "/plugins/cloud-login/"]}}),
        ),
        json!({"name": "other", "command": "/plugins/other/login", "volume": {"configMap": {"name": "other"}}}),
    ];
    // With one namespace, the chart has no right to Secrets that would hide a missing one.
    let values = json!({"clusterSources": sources, "credentialPlugins": plugins, "watchNamespace": hub.namespace});
    release.upgrade(&format!(
        "--values {}",
        release
            .world
            .sandbox
            .write("values.json", values.to_string())
            .display()
    ));
    let mounted = secret_value(
        &release
            .home
            .existing("Secret", &format!("{RELEASE}-plugins"))
            .await,
        "plugins.json",
    );
    let file = release.world.sandbox.write("mounted.json", mounted);
    let _operator = release
        .replica(RELEASE, &format!("--credential-plugins={}", file.display()))
        .await;

    let token = a.admin_account("operator").await;
    plugin.issue("listed", json!({"token": token}), 3600);
    inventory
        .put_cluster_api_cluster("built", &a.plane, &token)
        .await;
    inventory
        .put_argo_cd_cluster("synced", &a.plane, &token)
        .await;
    inventory.put_cluster_profile("listed", &a.plane).await;
    for cluster in ["built", "synced", "listed"] {
        let target = release
            .world
            .cluster_reaches(cluster, "Ready", "Connected", "")
            .await;
        assert_eq!(target["status"]["namespaces"], json!([hub.namespace]));
    }
    assert_eq!(release.refusals(), [""; 0]);

    let deployment = release.home.existing("Deployment", RELEASE).await;
    let paths: Vec<_> = items(&container(&deployment)["volumeMounts"])
        .iter()
        .map(|mount| text(&mount["mountPath"]))
        .collect();
    assert_eq!(
        paths,
        [
            "/etc/horizon-operator",
            "/tmp",
            "/plugins/cloud-login",
            "/plugins/other"
        ]
    );
    let installer = &deployment["spec"]["template"]["spec"]["initContainers"][0];
    assert_eq!(
        installer["volumeMounts"][0]["mountPath"],
        "/plugins/cloud-login"
    );
}

#[tokio::test]
async fn the_optional_parts_render_and_a_wrong_value_is_refused() {
    let [plane, _] = e2e::pool::shared_targets().await;
    let template = |values: &str| helm(&plane, &format!("template {RELEASE} CHART --set {values}"));
    let all = documents(&template("serviceMonitor.enabled=true,prometheusRule.enabled=true,prometheusRule.labels.a=b,webhook.certManager.enabled=true").ok());
    let find = |kind: &str| all.iter().find(|object| object["kind"] == kind).unwrap();
    assert_eq!(
        find("PrometheusRule")["spec"],
        documents(&e2e::process::read(&e2e::repository(
            "helm/horizon-operator/files/alerts.yaml"
        )))[0]
    );
    assert_eq!(find("PrometheusRule")["metadata"]["labels"]["a"], "b");
    assert_eq!(
        find("ServiceMonitor")["spec"]["endpoints"][0]["port"],
        "metrics"
    );
    assert_eq!(name_of(find("Namespace")), "c5c3-clusters");
    let mounted =
        &find("Deployment")["spec"]["template"]["spec"]["volumes"][0]["secret"]["secretName"];
    assert!(
        all.iter()
            .any(|object| object["kind"] == "Certificate"
                && object["spec"]["secretName"] == *mounted)
    );
    assert_contains(&template("replica=1").refusal(), "replica");
    helm(&plane, "lint --strict CHART").ok();
}

#[tokio::test]
async fn no_gitops_tool_may_prune_the_crds_or_the_registrations() {
    let [plane, _] = e2e::pool::shared_targets().await;
    let mut precious = documents(&helm(&plane, &format!("template {RELEASE} CHART")).ok());
    precious.retain(|it| ["CustomResourceDefinition", "Namespace"].contains(&text(&it["kind"])));
    precious.extend(e2e::operator::crds());
    assert_eq!(precious.len(), 9);
    let marks = json!({
        "helm.sh/resource-policy": "keep",
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
    });
    for object in &precious {
        assert_eq!(
            object["metadata"]["annotations"],
            marks,
            "{}",
            name_of(object)
        );
    }
}

#[tokio::test]
async fn the_pods_fit_openshift_and_the_host_s_network() {
    let [plane, _] = e2e::pool::shared_targets().await;
    let pod = |flags: &str| {
        let line =
            format!("template {RELEASE} CHART --show-only templates/deployment.yaml {flags}");
        let mut all = documents(&helm(&plane, &line).ok());
        all.retain(|object| object["kind"] == "Deployment");
        all[0]["spec"]["template"]["spec"].take()
    };
    let restricted = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    assert_eq!(pod("")["securityContext"]["runAsUser"], 65532);
    for flags in [
        "--api-versions security.openshift.io/v1",
        "--set podSecurityContext.runAsNonRoot=true",
    ] {
        assert_eq!(pod(flags)["securityContext"], restricted);
    }
    let on_host =
        pod("--set hostNetwork=true,webhook.port=10260,metrics.port=10261,health.port=10262");
    let container = &on_host["containers"][0];
    assert_eq!(
        json!([on_host["hostNetwork"], on_host["dnsPolicy"]]),
        json!([true, "ClusterFirstWithHostNet"])
    );
    for (index, flag) in [
        "--metrics-bind-address=:",
        "--health-probe-bind-address=:",
        "--webhook-port=",
    ]
    .iter()
    .enumerate()
    {
        let port = &container["ports"][index]["containerPort"];
        assert_eq!(port, [10261, 10262, 10260][index]);
        assert_contains(&container["args"].to_string(), &format!("{flag}{port}"));
    }
}

#[tokio::test]
async fn helm_3_rolls_back_to_the_revision_that_made_the_clusters_namespace() {
    let plane = e2e::control_plane::ControlPlane::start("hub")
        .await
        .unwrap();
    for line in [
        format!("install {RELEASE} CHART --create-namespace"),
        format!("upgrade {RELEASE} CHART --set replicas=3"),
        format!("rollback {RELEASE} 1"),
    ] {
        helm_as("helm3", &plane, &format!("{line} -n operator")).ok();
    }
    let deployment = plane.api("operator").existing("Deployment", RELEASE).await;
    assert_eq!(deployment["spec"]["replicas"], 2);
}

#[tokio::test]
async fn two_replicas_renew_their_certificate_without_refusing_a_request() {
    let mut release = Release::install("").await;
    let replicas = [
        release
            .replica(RELEASE, "--webhook-cert-lifetime=75s")
            .await,
        release
            .replica(RELEASE, "--webhook-cert-lifetime=75s")
            .await,
    ];
    let (hub, secret) = (&release.world.hub, format!("{RELEASE}-webhook-tls"));
    let loads = || {
        replicas
            .iter()
            .map(|replica| {
                replica
                    .process
                    .log()
                    .matches("serving a new webhook certificate")
                    .count()
            })
            .min()
    };
    // A renewal by age, and then one after the Secret is lost.
    for lose_secret in [false, true] {
        let before = loads();
        if lose_secret {
            release.home.delete("Secret", &secret).await;
        }
        wait::that("a renewal", async || {
            // More at once than the API server keeps idle connections for, so some need a new handshake.
            let manifest = horizon("dash", "", json!({}));
            for answer in
                futures::future::join_all((0..30).map(|_| hub.try_create(&manifest, "dryRun=All")))
                    .await
            {
                answer.ok().unwrap();
            }
            loads() > before
        })
        .await;
    }
    for replica in &replicas {
        assert!(
            replica
                .metric("horizon_operator_admission_requests_total", &["allowed"])
                .await
                > 5.0
        );
    }
}

#[tokio::test]
async fn certificate_files_are_reloaded_and_a_half_written_pair_is_ignored() {
    let (world, port) = (World::new().await, e2e::process::free_port());
    let authorities = [Authority::new().unwrap(), Authority::new().unwrap()];
    let [old, new] = authorities
        .each_ref()
        .map(|authority| authority.issue(&["127.0.0.1"]).unwrap());
    world.sandbox.write("tls.crt", &old.certificate);
    world.sandbox.write("tls.key", &old.key);
    let operator = world
        .operator(&format!(
            "--webhook-host=127.0.0.1 --webhook-port={port} --webhook-cert-dir={}",
            world.sandbox.folder.display()
        ))
        .await;
    let post = async |trusting: &Authority, body: Value| {
        use base64::Engine;
        let mut kubeconfig = world
            .hub
            .plane
            .kubeconfig(&format!("https://127.0.0.1:{port}"), json!({}));
        kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"] =
            base64::prelude::BASE64_STANDARD
                .encode(trusting.pem())
                .into();
        let webhook = Api::new(world.hub.plane.clone(), &kubeconfig, "");
        webhook
            .send(
                http::Method::POST,
                "/validate-horizon-openstack-c5c3-io-v1alpha1-horizon",
                "json",
                &body,
            )
            .await
            .code
    };
    assert_eq!(post(&authorities[0], json!({"not": "a review"})).await, 400);

    world.sandbox.write("tls.crt", &new.certificate);
    wait::that("the mismatch to be seen", async || {
        operator.process.log().contains("keeping the last good")
    })
    .await;
    assert_eq!(
        [
            post(&authorities[0], json!({})).await,
            post(&authorities[1], json!({})).await
        ],
        [400, 0]
    );
    world.sandbox.write("tls.key", &new.key);
    wait::that("the new pair", async || {
        post(&authorities[1], json!({})).await == 400
    })
    .await;
}

#[tokio::test]
async fn two_shards_share_a_fleet_and_hand_a_cluster_over_without_a_write() {
    let mut release = Release::install("--set shards={east}").await;
    let default = release.replica(RELEASE, "").await;
    let east = release.replica(&format!("{RELEASE}-east"), "").await;
    let (world, hub) = (&release.world, &release.world.hub);
    world.join("a", &world.a, "--label env=prod");
    world.join(
        "b",
        &world.b,
        "--label env=prod --label horizon.c5c3.io/shard=east",
    );
    hub.apply(&fleet(json!({}))).await;
    world.land("local", "", json!({})).await;
    world.create("lost", "unknown", json!({})).await;
    hub.reaches("lost", "SecretsReady", UNAVAILABLE, "").await;
    hub.lands("dash-a").await;
    hub.lands("dash-b").await;
    assert_eq!(release.home.names("Lease").await.len(), 2);

    // Each write of a child, and each change of a condition, is in the log of the shard that made it.
    for (shard, own, others) in [
        (&default, vec!["dash-a", "local", "lost"], vec!["dash-b"]),
        (
            &east,
            vec!["dash-b"],
            vec!["dash-a", "local", "lost", "dash"],
        ),
    ] {
        let acted_on = |name: &&str| {
            shard
                .process
                .log()
                .contains(&format!("\"object\":\"{}/{name}\"", hub.namespace))
        };
        assert!(own.iter().all(acted_on) && !others.iter().any(acted_on));
    }
    assert_eq!(
        east.metric("horizon_operator_cluster_requests_total", &["\"a\""])
            .await,
        0.0
    );
    assert_eq!(
        default
            .metric("horizon_operator_cluster_requests_total", &["\"b\""])
            .await,
        0.0
    );

    let children = world.a.contents().await;
    world
        .registry
        .merge(
            "Secret",
            "a",
            json!({"metadata": {"labels": {"horizon.c5c3.io/shard": "east"}}}),
        )
        .await;
    wait::that("the old shard to let go", async || {
        // The default shard says what runs where for every shard.
        let page = default.metrics().await;
        let mut own = page.lines().filter(|line| !line.contains("horizon_info"));
        !own.any(|line| line.contains("target_cluster=\"a\""))
    })
    .await;
    world.a.delete("PodDisruptionBudget", "dash-a").await;
    wait::that("the new shard's repair", async || {
        east.process
            .log()
            .contains("\"created PodDisruptionBudget dash-a\"")
    })
    .await;
    assert_eq!(world.a.contents().await[..4], children[..4]);
}

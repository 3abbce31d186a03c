//! Taking over from the CobaltCore operator, and going back.

use std::process::Command;

use e2e::{
    chart::{RELEASE, Release, helm, helm_as},
    cobaltcore::{self, SETTINGS_HASH},
    documents,
    operator::{self, cli},
    process::read,
    repository, tools,
};

use crate::prelude::*;

const CRD: &str = "horizons.horizon.openstack.c5c3.io";
const SPEC_PATCH: &str = "horizon.c5c3.io/spec-patch";
const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// A Ready dashboard of the CobaltCore operator's, on the hub or on cluster a.
async fn theirs(world: &World, name: &str, cluster: &str, spec: Value) {
    let site = if cluster.is_empty() {
        &world.hub
    } else {
        &world.a
    };
    site.put_secret("key", "secret-key", "abc").await;
    let stored = world.create(name, cluster, spec).await;
    cobaltcore::reconcile(&world.hub, site, &stored, SHA256_OF_ABC).await;
    site.report_rollout(name, json!({})).await;
}

async fn register_a(world: &World) {
    let token = world.a.admin_account("cobaltcore").await;
    let kubeconfig = world
        .a
        .plane
        .kubeconfig(&world.a.plane.url(), json!({"token": token}));
    world
        .register(
            "a",
            json!({"kubeconfig": kubeconfig, "namespaces": world.a.namespace}),
        )
        .await;
}

async fn template(site: &Api, name: &str) -> Value {
    site.existing("Deployment", name).await["spec"]["template"].take()
}

async fn taken_over(world: &World, site: &Api, name: &str) {
    wait::that("the takeover", async || {
        site.report_rollout(name, json!({})).await;
        let managers =
            site.existing("Deployment", name).await["metadata"]["managedFields"].to_string();
        !managers.contains("cobaltcore-operator")
    })
    .await;
    world
        .hub
        .reaches(
            name,
            "TemplateCurrent",
            "NewerTemplateWaiting",
            "CobaltCore",
        )
        .await;
}

async fn swap_and_go_back(program: &str) {
    let mut release = Release::on_an_empty_hub().await;
    let (hub, home) = (release.world.hub.clone(), release.home.clone());
    let run = |line: &str| helm_as(program, &home.plane, &format!("{line} -n operator"));
    let (chart, clusters) = (
        cobaltcore::chart(&release.world.sandbox),
        release.world.registry.namespace.clone(),
    );
    // Its pod doesn't run here, so its webhooks come only after the Horizons.
    let values = "--set replicas=2,leaderElection.enabled=true,image.tag=latest";
    run(&format!(
        "install {RELEASE} {} --create-namespace --set webhook.enabled=false",
        chart.display()
    ))
    .ok();
    register_a(&release.world).await;
    theirs(&release.world, "local", "", json!({})).await;
    theirs(&release.world, "remote", "a", json!({})).await;
    run(&format!("upgrade {RELEASE} {} {values}", chart.display())).ok();
    let sites = [(hub.clone(), "local"), (release.world.a.clone(), "remote")];
    let state = async || {
        let mut state = vec![uid(&home.existing("Deployment", RELEASE).await).clone()];
        for (site, name) in &sites {
            state.push(uid(&hub.existing("Horizon", name).await).clone());
            state.push(template(site, name).await);
            state.extend(
                site.list("ConfigMap")
                    .await
                    .iter()
                    .map(|it| uid(it).clone()),
            );
        }
        state
    };
    let before = state().await;
    assert_contains(
        &release.world.cli("migrate --check").ok(),
        "Horizons: 2. Blocked: 0. Restarting at the swap: 0.",
    );

    let swap = format!("upgrade {RELEASE} CHART {values},clustersNamespace={clusters}");
    assert_contains(
        &run(&format!("{swap} --reuse-values")).refusal(),
        "--reset-then-reuse-values",
    );
    run(&swap).ok();
    assert_eq!(
        home.names("ValidatingWebhookConfiguration").await,
        [RELEASE]
    );
    let mut operator = release.replica(RELEASE, "--sync-period=1s").await;
    for (site, name) in &sites {
        taken_over(&release.world, site, name).await;
    }
    operator.passes(6).await;
    assert_eq!(state().await, before);
    assert_eq!(release.refusals(), [""; 0]);
    let crd = home.existing("CustomResourceDefinition", CRD).await;
    assert_contains(&crd["spec"].to_string(), "pathPrefix");
    assert_eq!(
        crd["metadata"]["annotations"]["meta.helm.sh/release-name"],
        Value::Null
    );

    operator.stop(Signal::TERM).await;
    run(&format!("rollback {RELEASE} 2")).ok();
    let deployment = home.existing("Deployment", RELEASE).await;
    let containers = items(&deployment["spec"]["template"]["spec"]["containers"]);
    assert_eq!(
        containers
            .iter()
            .map(|it| text(&it["name"]))
            .collect::<Vec<_>>(),
        ["manager"]
    );
    assert_eq!(
        home.names("MutatingWebhookConfiguration").await,
        ["horizon-operator-mutating"]
    );
    for (site, name) in &sites {
        cobaltcore::reconcile(
            &hub,
            site,
            &hub.existing("Horizon", name).await,
            SHA256_OF_ABC,
        )
        .await;
    }
    assert_eq!(state().await, before);

    // Forth again; and back as Flux goes, which replaces the CRD first, with all its annotations.
    run(&swap).ok();
    let mut replacement = cobaltcore::crd();
    replacement["metadata"]["resourceVersion"] =
        version(&home.existing("CustomResourceDefinition", CRD).await).clone();
    home.kubectl("replace -f -", &replacement.to_string()).ok();
    run(&format!("upgrade {RELEASE} {} {values}", chart.display())).ok();
    assert_eq!(state().await, before);
}

#[tokio::test]
async fn helm_3_swaps_the_chart_and_goes_back_without_a_restart() {
    swap_and_go_back("helm3").await;
}

#[tokio::test]
async fn helm_4_swaps_the_chart_and_goes_back_without_a_restart() {
    swap_and_go_back("helm").await;
}

#[tokio::test]
async fn inherited_pods_are_repaired_scaled_and_gone_back_to_until_ours_have_been_ready() {
    let world = World::new().await;
    let (hub, target) = (&world.hub, &world.a);
    register_a(&world).await;
    theirs(&world, "dash", "a", json!({})).await;
    let inherited = template(target, "dash").await;
    let mut operator = world.operator("--sync-period=1s").await;
    taken_over(&world, target, "dash").await;
    let runs_inherited = |now: &Value| now["spec"]["template"] == inherited;

    target
        .kubectl("set image deployment/dash horizon=drifted", "")
        .ok();
    target.wait_for("Deployment", "dash", runs_inherited).await;
    hub.edit("dash", json!({"deployment": {"replicas": 5}}))
        .await;
    let scaled = target
        .wait_for("Deployment", "dash", |now| now["spec"]["replicas"] == 5)
        .await;
    assert!(runs_inherited(&scaled));
    let account = format!("{}/cobaltcore", target.namespace);
    hub.lands("dash").await;
    let writes = target.plane.writes_of(&account);
    operator.restart().await;
    operator.passes(3).await;
    assert_eq!(target.plane.writes_of(&account), writes);
    assert_eq!(
        target.names("ConfigMap").await,
        [format!("dash-config-{SETTINGS_HASH}")]
    );

    let change = json!({"extraConfig": {"A": 1}});
    hub.edit("dash", change.clone()).await;
    let ours = target
        .wait_for("Deployment", "dash", |now| !runs_inherited(now))
        .await;
    assert_eq!(container(&ours)["resources"]["limits"]["memory"], "720Mi");
    assert_eq!(
        ours["spec"]["template"]["metadata"]["labels"]["openstack.c5c3.io/owner-kind"],
        Value::Null
    );
    hub.lands("dash").await;
    hub.edit("dash", json!({"extraConfig": null})).await;
    target.wait_for("Deployment", "dash", runs_inherited).await;

    hub.edit("dash", change).await;
    hub.lands("dash").await;
    let _page = target.run_pods("dash").await;
    target
        .wait_for("Deployment", "dash", |now| {
            now["metadata"]["annotations"]["horizon.c5c3.io/inherited-template"].is_null()
        })
        .await;
    assert_eq!(template(target, "dash").await, ours["spec"]["template"]);
}

#[tokio::test]
async fn the_check_foretells_what_the_takeover_then_does_and_writes_nothing() {
    let world = World::new().await;
    let (hub, target) = (&world.hub, &world.a);
    register_a(&world).await;
    let autoscaling = json!({"autoscaling": {"maxReplicas": 9, "targetCPUUtilization": 50}});
    theirs(&world, "calm", "a", autoscaling).await;
    target
        .kubectl("scale deployment calm --replicas=7", "")
        .ok();
    for name in ["edited", "bare", "old"] {
        theirs(&world, name, "a", json!({})).await;
    }
    hub.edit("edited", json!({"extraConfig": {"A": 1}})).await;
    target
        .delete("ConfigMap", &format!("bare-config-{SETTINGS_HASH}"))
        .await;
    hub.edit("old", json!({"image": {"tag": "2025.2"}})).await;
    world.create("lost", "unknown", json!({})).await;
    world
        .create("keyless", "a", json!({"secretKeyRef": {"name": "absent"}}))
        .await;
    world.create("taken", "a", json!({})).await;
    target
        .put(
            "Service",
            "taken",
            json!({"spec": {"ports": [{"port": 1}]}}),
        )
        .await;

    let before = (hub.list("Horizon").await, target.contents().await);
    let check = |flags: &str| world.cli(&format!("migrate --check -n {} {flags}", hub.namespace));
    let outcome = check("");
    println!("{}", outcome.stdout);
    assert_eq!(outcome.code, 1);
    for line in [
        "imagePullPolicy: \"IfNotPresent\" -> \"Always\"",
        "resources.requests.memory: (unset) -> \"720Mi\"",
        "restart, as the ConfigMap that they mount is gone",
        "must be 2026.1 or later",
        "registers cluster unknown",
        "has no Secret/absent",
        "/taken is not owned",
        "Horizons: 7. Blocked: 4. Restarting at the swap: 3.",
    ] {
        assert_contains(&outcome.stdout, line);
    }
    assert!(
        !check("--default-image-pull-policy IfNotPresent")
            .stdout
            .contains("imagePullPolicy")
    );
    let report: Value = serde_json::from_str(&check("-o json").stdout).unwrap();
    assert_eq!((hub.list("Horizon").await, target.contents().await), before);

    let _operator = world.operator("").await;
    for (name, pods) in [("calm", "Stay"), ("edited", "Restart"), ("bare", "Restart")] {
        let forecast = items(&report["items"])
            .iter()
            .find(|it| it["name"] == name)
            .unwrap();
        assert_eq!(forecast["pods"], pods);
        let kinds: Vec<_> = items(&forecast["takeover"])
            .iter()
            .map(|it| text(&it["kind"]))
            .collect();
        hub.wait_for("Horizon", name, |now| {
            now["status"]["templateVersion"] == if pods == "Stay" { 0 } else { 3 }
        })
        .await;
        target
            .wait_for("Service", name, |now| {
                now["spec"]["selector"]["app.kubernetes.io/component"].is_null()
            })
            .await;
        let expected: &[&str] = if pods == "Stay" {
            &["Service"]
        } else {
            &["Service", "PodDisruptionBudget"]
        };
        assert_eq!(kinds, expected);
        for was in before.1.iter().filter(|it| name_of(it) == name) {
            let (kind, changes) = (
                text(&was["kind"]),
                kinds.contains(&text(&was["kind"]))
                    || was["kind"] == "Deployment" && pods == "Restart",
            );
            target
                .wait_for(kind, name, |now| {
                    uid(now) == uid(was) && (now["spec"] != was["spec"]) == changes
                })
                .await;
        }
    }
}

#[tokio::test]
async fn fields_in_the_annotation_outlive_a_control_plane_s_update() {
    let mut release = Release::install("").await;
    let _operator = release.replica(RELEASE, "").await;
    let hub = &release.world.hub;
    let patch = |text: &str| json!({"metadata": {"annotations": {SPEC_PATCH: text}}});
    let owner = json!({"apiVersion": "c5c3.io/v1alpha1", "kind": "ControlPlane", "name": "cloud", "uid": "1", "controller": true});
    let manifest = merged(
        horizon("cloud-horizon", "", json!({"loginDomain": "corp"})),
        json!({"metadata": {"ownerReferences": [owner]}}),
    );
    let created = hub.kubectl("create -f -", &manifest.to_string());
    assert_contains(
        &created.stderr,
        "ControlPlane cloud will erase spec.loginDomain",
    );
    hub.lands("cloud-horizon").await;
    let ours = patch("uwsgi: {processes: 5}\ndeployment: {podLabels: {team: cloud}}");
    hub.merge("Horizon", "cloud-horizon", ours.clone()).await;
    let has_ours = |now: &Value| {
        now["spec"]["template"]["metadata"]["labels"]["team"] == "cloud"
            && container(now)["command"]
                .to_string()
                .contains(r#""--processes","5""#)
    };
    hub.wait_for("Deployment", "cloud-horizon", has_ours).await;

    let updated = wait::until(async || {
        let mut stored = hub.existing("Horizon", "cloud-horizon").await;
        stored["spec"] = cobaltcore::through_its_types(stored["spec"].take());
        stored["spec"]["image"]["tag"] = "2026.2".into();
        hub.send(
            http::Method::PUT,
            &hub.path("Horizon", "cloud-horizon"),
            "json",
            &stored,
        )
        .await
        .ok()
    })
    .await;
    assert_eq!(updated["spec"]["loginDomain"], Value::Null);
    let rolled = hub
        .wait_for("Deployment", "cloud-horizon", |now| {
            text(&container(now)["image"]).ends_with("2026.2")
        })
        .await;
    assert!(has_ours(&rolled));

    let offline = |command: &str, patch: Value| {
        cli(
            &format!("{command} -f -"),
            merged(manifest.clone(), patch).to_string(),
        )
    };
    assert_contains(&offline("render", ours).ok(), "team: cloud");
    for (text, cause) in [
        ("uwsgi: {proceses: 5}", "proceses"),
        ("image: {tag: '2025.1'}", "2026.1 or later"),
    ] {
        assert_contains(
            &hub.try_merge("Horizon", "cloud-horizon", patch(text))
                .await
                .ok()
                .unwrap_err(),
            cause,
        );
        assert_contains(&offline("validate", patch(text)).refusal(), cause);
    }
}

#[tokio::test]
async fn its_command_line_runs_the_operator_with_its_metrics() {
    let world = World::new().await;
    let port = e2e::process::free_port();
    let flags = format!(
        "--leader-elect --namespace={} --clusters-namespace= --enable-webhooks=false --max-concurrent-reconciles=2 \
         --metrics-bind-address=127.0.0.1:{port} --health-probe-bind-address=0 --sync-period=10m0s \
         --default-image-pull-policy=Never --zap-devel=true --zap-log-level=info --zap-encoder=console",
        world.hub.namespace
    );
    let mut command = Command::new(tools::operator());
    command
        .args(flags.split_whitespace())
        .env("KUBECONFIG", world.operator_kubeconfig())
        .env("POD_NAMESPACE", &world.hub.namespace);
    let process = world.sandbox.spawn("operator", &mut command).unwrap();
    world.land("dash", "", json!({})).await;
    assert_eq!(
        container(&world.hub.existing("Deployment", "dash").await)["imagePullPolicy"],
        "Never"
    );
    assert!(!process.log().starts_with('{') && !process.log().contains("DEBUG"));

    world
        .hub
        .put(
            "Service",
            "taken",
            json!({"spec": {"ports": [{"port": 1}]}}),
        )
        .await;
    world.create("taken", "", json!({})).await;
    for (name, label) in [
        ("time_seconds_bucket", r#"le="0.45""#),
        ("total", r#"result="success""#),
        ("total", r#"result="error""#),
        ("errors_total", ""),
    ] {
        wait::that(name, async || {
            let page = operator::http_get(port, "/metrics").await.1;
            operator::sum_of(
                &page,
                &format!("controller_runtime_reconcile_{name}"),
                &[r#"controller="horizon""#, label],
            ) > 0.0
        })
        .await;
    }
}

#[tokio::test]
async fn its_values_keep_their_meaning() {
    let mut release = Release::on_an_empty_hub().await;
    let (home, values) = (
        release.home.clone(),
        repository("e2e/fixtures/cobaltcore-values.yaml"),
    );
    let chart = cobaltcore::chart(&release.world.sandbox);
    helm(
        &home.plane,
        &format!(
            "install {RELEASE} {} -n operator --create-namespace --set rbac.namespaceScoped=true",
            chart.display()
        ),
    )
    .ok();
    home.account("existing").await;
    let flags = format!("{RELEASE} CHART -n operator --values {}", values.display());
    let rendered = documents(&helm(&home.plane, &format!("template {flags}")).ok());
    let endpoint = &rendered
        .iter()
        .find(|it| it["kind"] == "ServiceMonitor")
        .unwrap()["spec"]["endpoints"][0];
    assert_eq!(
        [
            &endpoint["interval"],
            &endpoint["relabelings"][1]["replacement"]
        ],
        ["15s", RELEASE]
    );
    helm(
        &home.plane,
        &format!("upgrade {flags} --set monitoring.serviceMonitor.enabled=false"),
    )
    .ok();

    let given = documents(&read(&values)).remove(0);
    let deployment = home.existing("Deployment", RELEASE).await;
    let (pod, args) = (
        container(&deployment),
        container(&deployment)["args"].to_string(),
    );
    assert_eq!(
        pod["image"],
        format!(
            "example.com/operator:latest@{}",
            text(&given["image"]["digest"])
        )
    );
    assert_eq!(pod["resources"], given["resources"]);
    for flag in "--namespace=operator --clusters-namespace=\" --enable-webhooks=false --max-concurrent-reconciles=7 --metrics-bind-address=:9090 --zap-devel=true --zap-log-level=2 --zap-encoder=json".split(' ') {
        assert_contains(&args, flag);
    }
    assert!(!args.contains("--leader-elect"));
    assert_eq!(home.names("ServiceAccount").await, ["existing"]);
    let policy = home.existing("NetworkPolicy", RELEASE).await["spec"].take();
    assert_eq!(
        policy["egress"][0],
        json!({"to": [{"ipBlock": {"cidr": "192.0.2.1/32"}}], "ports": [{"protocol": "TCP", "port": 6443}]})
    );
    assert_eq!(
        policy["egress"][2]["to"][0]["podSelector"],
        json!({"matchLabels": {"dns": "ours"}})
    );
    assert_eq!(
        policy["ingress"][1]["from"],
        json!([{"ipBlock": {"cidr": "198.51.100.0/24"}}])
    );
    assert_eq!(
        policy["ingress"][2]["from"],
        given["networkPolicy"]["allowMetricsFrom"]
    );

    let _operator = release.replica(RELEASE, "--default-secret-store=").await;
    home.put_secret("key", "secret-key", KEY).await;
    home.apply(&horizon("dash", "", json!({}))).await;
    home.lands("dash").await;
}

//! The chart's values as people really give them, and releases that share a cluster.

use std::fs;

use e2e::{
    chart::{RELEASE, Release, helm_as},
    cobaltcore,
    control_plane::ControlPlane,
    documents,
    process::{Sandbox, read},
    repository,
};

use crate::prelude::*;

const HELMS: [&str; 2] = ["helm3", "helm"];

/// Each of these leaves one value empty: a whole block, or one of its keys.
fn with_one_left_empty(defaults: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    for (key, default) in defaults.as_object().into_iter().flatten() {
        let nested = with_one_left_empty(default).into_iter();
        all.extend(nested.chain([Value::Null]).map(|it| json!({key: it})));
    }
    all
}

#[tokio::test]
async fn a_value_that_is_left_empty_has_its_default() {
    let [plane, _] = e2e::pool::shared_targets().await;
    let sandbox = Sandbox::new("values").unwrap();
    let mut defaults = documents(&read(&repository("helm/horizon-operator/values.yaml"))).remove(0);
    defaults["controller"] = json!({"maxConcurrentReconciles": 3, "defaultImagePullPolicy": ""});
    let means_none = ["resources", "clustersNamespace", "defaultSecretStore"];
    for program in HELMS {
        let render = |values: &Value, flags: &str| {
            let file = sandbox.write("values.json", values.to_string());
            let line = format!("template {RELEASE} CHART -f {} {flags}", file.display());
            helm_as(program, &plane, &line).ok()
        };
        // The CRDs take most of a rendering's time.
        let all_flags = ["", "--set crds.install=false"];
        let usual = all_flags.map(|flags| render(&json!({}), flags));
        for values in with_one_left_empty(&defaults) {
            let variant = usize::from(values.get("crds").is_none());
            let rendered = render(&values, all_flags[variant]);
            let is_none = means_none.iter().any(|key| values.get(key).is_some());
            assert_eq!(rendered == usual[variant], !is_none, "{program}: {values}");
            assert!(!rendered.contains("<nil>"), "{program}: {values}");
        }
    }
}

#[tokio::test]
async fn the_chart_is_a_dependency_with_a_condition() {
    let [plane, _] = e2e::pool::shared_targets().await;
    let parent = Sandbox::new("parent").unwrap();
    let dependency =
        json!({"name": RELEASE, "version": "*", "condition": "horizon-operator.enabled"});
    let chart = json!({"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]});
    let folder = parent.folder.join("platform");
    fs::create_dir_all(&folder).unwrap();
    parent.write("platform/Chart.yaml", chart.to_string());
    let folder = folder.display();
    for program in HELMS {
        let helm = |line: String| helm_as(program, &plane, &line).ok();
        helm(format!("package CHART --destination {folder}/charts"));
        for (is_enabled, deployments) in [(true, 1), (false, 0)] {
            let own =
                json!({"enabled": is_enabled, "podAnnotations": null, "webhook": {"port": null}});
            parent.write("platform/values.yaml", json!({RELEASE: own}).to_string());
            let rendered = helm(format!("template platform {folder}"));
            assert_eq!(rendered.matches("\nkind: Deployment").count(), deployments);
        }
    }
}

#[tokio::test]
async fn two_renamed_cobaltcore_releases_are_swapped_and_keep_their_deployments() {
    let plane = ControlPlane::start("hub").await.unwrap();
    let theirs = cobaltcore::chart(&plane.sandbox);
    for (namespace, values, name) in [
        ("short", "nameOverride=ui", "horizon-operator-ui"),
        ("full", "nameOverride=ui,fullnameOverride=dash", "dash"),
    ] {
        let helm = |verb_and_chart: String| {
            let line =
                format!("{verb_and_chart} -n {namespace} --set rbac.namespaceScoped=true,{values}");
            helm_as("helm", &plane, &line).ok()
        };
        helm(format!(
            "install {RELEASE} {} --create-namespace",
            theirs.display()
        ));
        let home = plane.api(namespace);
        let before = home.existing("Deployment", name).await;
        helm(format!("upgrade {RELEASE} CHART"));
        let after = home.existing("Deployment", name).await;
        assert_eq!(uid(&after), uid(&before));
        assert_eq!(container(&after)["name"], "operator");
        let service = home.existing("Service", &format!("{name}-webhook")).await;
        assert_eq!(
            service["spec"]["selector"],
            after["spec"]["selector"]["matchLabels"]
        );
    }
    for (namespace, crds) in [("short", 3), ("full", 0)] {
        let helm = |verb: &str| helm_as("helm", &plane, &format!("{verb} -n {namespace}")).ok();
        let notes = helm(&format!("upgrade {RELEASE} CHART --reuse-values"));
        assert_eq!(notes.contains("belong to the release short/"), crds == 0);
        let manifest = helm(&format!("get manifest {RELEASE}"));
        assert_eq!(
            manifest.matches("\nkind: CustomResourceDefinition").count(),
            crds
        );
    }
}

#[tokio::test]
async fn an_upgrade_leaves_the_selector_that_aks_adds_to_each_webhook() {
    let release = Release::install("--set watchNamespace=NAMESPACE").await;
    let (home, namespace) = (&release.home, &release.world.hub.namespace);
    let (kind, name) = (
        "ValidatingWebhookConfiguration",
        format!("{RELEASE}-{namespace}"),
    );
    let added = json!([{"key": "control-plane", "operator": "DoesNotExist"}]);
    let mut webhooks = home.existing(kind, &name).await["webhooks"].take();
    for webhook in webhooks.as_array_mut().unwrap() {
        webhook["namespaceSelector"]["matchExpressions"] = added.clone();
    }
    let as_aks = format!("{name}?fieldManager=admissionsenforcer");
    home.merge(kind, &as_aks, json!({"webhooks": webhooks}))
        .await;

    release.upgrade("--set watchNamespace=NAMESPACE,replicas=3");
    assert_eq!(home.existing(kind, &name).await["webhooks"], webhooks);
}

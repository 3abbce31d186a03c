//! A team's repository: `validate` on its folders, and our kinds under real kustomize and Flux.

use std::process::Command;

use e2e::{
    documents,
    operator::{cli, run},
    process::{Sandbox, read},
    repository, tools,
};

use crate::prelude::*;

const GROUP: &str = "horizon.openstack.c5c3.io/v1alpha1";

fn good() -> String {
    read(&repository("examples/on-the-hub.yaml"))
}

#[test]
fn what_is_plainly_not_ours_is_passed_over_and_counted() {
    let folder = Sandbox::new("repository").unwrap();
    let patch = format!(
        "{{apiVersion: {GROUP}, kind: Horizon, metadata: {{name: a}}, spec: {{suspend: true}}}}"
    );
    for (path, content) in [
        ("base/horizon.yaml", &*good()),
        ("base/kustomization.yaml", "resources: [horizon.yaml]"),
        (
            "prod/kustomization.yaml",
            "patches: [{path: ./small.yaml}, {path: ops.yaml}]",
        ),
        ("prod/small.yaml", &patch),
        ("prod/ops.yaml", "- {op: remove, path: /spec/gateway}"),
        ("chart/Chart.yaml", "{apiVersion: v2, name: ours}"),
        ("chart/values.yaml", "replicas: 3"),
        (
            "chart/templates/deep/horizon.yaml",
            "kind: Horizon\n{{- if .Values.a }}",
        ),
        ("ansible/vault.yml", "a: {{ b }} c"),
        ("package.json", r#"{"name": "site"}"#),
    ] {
        folder.write(path, content);
    }
    let line = format!("validate -f {}", folder.folder.display());
    let outcome = cli(&line, "");
    assert_contains(&outcome.stderr, "passed over 9 files");
    assert_eq!(outcome.ok().matches(": valid").count(), 1);

    let without = |field: &str| {
        let lines = good()
            .lines()
            .filter(|line| !line.starts_with(field))
            .map(String::from)
            .collect::<Vec<_>>();
        lines.join("\n")
    };
    for (content, cause) in [
        (without("kind:"), "kind: "),
        (without("apiVersion:"), "apiVersion: "),
        (
            without("kind:").replace("apiVersion:", "# "),
            "kind: Required value",
        ),
        (good() + "\n  broken: [", "slip.yaml"),
    ] {
        folder.write("prod/slip.yaml", content);
        assert_contains(&cli(&line, "").refusal(), cause);
    }
}

/// With every field that names a Secret or a ConfigMap.
fn naming_everything() -> Value {
    let (text, secret) = (
        json!({"name": "texts", "key": "a"}),
        json!({"kind": "Secret", "name": "secrets", "key": "a"}),
    );
    let tls = json!({"secretName": "secrets"});
    json!({
        "image": {"repository": "example.com/horizon", "tag": "2026.1"},
        "keystoneEndpoint": "https://keystone/v3",
        "secretKeyRef": {"name": "secrets"},
        "cache": {"servers": ["a:1"], "tls": {"caBundleRef": text, "clientCertificate": tls}},
        "caBundleRef": secret,
        "imagePullSecrets": [{"name": "secrets"}],
        "extraConfigFrom": [{"name": "OURS", "secretKeyRef": {"name": "secrets", "key": "a"}}],
        "policyFiles": [{"service": "identity", "from": text}],
        "settingsSnippets": [{"from": text}, {"from": secret}],
        "themes": [{"name": "ours", "from": text}],
        "branding": {"logo": text, "splashLogo": text, "favicon": text},
        "extraFiles": [{"path": "/etc/ours", "from": secret}],
        "deployment": {"extraEnv": [{"name": "A", "valueFrom": text}]},
        "tls": tls,
        "ingress": {"hostname": "a.example.com", "tls": tls},
        "loginCheck": {"credentialsSecretRef": {"name": "secrets"}},
    })
}

#[test]
fn kustomize_s_generators_and_images_work_on_our_kinds() {
    let folder = Sandbox::new("kustomize").unwrap();
    for file in ["kustomization.yaml", "configuration.yaml"] {
        folder.write(
            &format!("ours/{file}"),
            read(&repository("kustomize").join(file)),
        );
    }
    let spec = naming_everything();
    let object = |kind, spec| json!({"apiVersion": GROUP, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    let patch = json!([{"clusterSelector": {}, "patch": spec}]);
    let fleet = json!({"clusterSelector": {}, "template": {"spec": spec}, "overrides": patch});
    folder.write("horizon.yaml", object("Horizon", spec).to_string());
    folder.write("fleet.yaml", object("HorizonFleet", fleet).to_string());

    let digest = format!("sha256:{}", "a".repeat(64));
    for (image, expected) in [
        (
            json!({"newTag": "2026.2-RC_1"}),
            "example.com/horizon:2026.2-RC_1".to_owned(),
        ),
        (
            json!({"newName": "mirror:5000/horizon"}),
            "mirror:5000/horizon:2026.1".into(),
        ),
        (
            json!({"digest": digest}),
            format!("example.com/horizon@{digest}"),
        ),
    ] {
        let kustomization = json!({
            "resources": ["horizon.yaml", "fleet.yaml"],
            "components": ["ours"],
            "configMapGenerator": [{"name": "texts", "literals": ["a=b"]}],
            "secretGenerator": [{"name": "secrets", "literals": ["a=b"]}],
            "images": [merged(json!({"name": "example.com/horizon"}), image)],
        });
        folder.write("kustomization.yaml", kustomization.to_string());
        let mut kustomize = Command::new(tools::pinned("kustomize").unwrap());
        let built = run(kustomize.arg("build").arg(&folder.folder), "").ok();

        let objects = documents(&built);
        let of_kind = |kind| &objects.iter().find(|it| it["kind"] == kind).unwrap()["spec"];
        let (horizon, fleet) = (of_kind("Horizon"), of_kind("HorizonFleet"));
        assert!(
            !built.contains(": texts\n") && !built.contains(": secrets\n"),
            "{built}"
        );
        assert_eq!(
            (&fleet["template"]["spec"], &fleet["overrides"][0]["patch"]),
            (horizon, horizon)
        );
        assert_contains(
            &cli("render -f -", &built).ok(),
            &format!("image: {expected}\n"),
        );
    }
}

#[test]
fn flux_substitutes_its_own_variables_and_leaves_escaped_placeholders_to_the_fleet() {
    let envsubst = |text: &str| {
        let mut flux = Command::new(tools::pinned("flux").unwrap());
        run(flux.arg("envsubst").env("DOMAIN", "example.com"), text)
    };
    let fleet = read(&repository("examples/fleet.yaml"));
    assert_contains(&fleet, "${cluster.");
    assert_contains(&envsubst(&fleet).refusal(), "missing closing brace");

    let escaped = fleet
        .replace("${cluster.", "$${cluster.")
        .replace("${member.", "$${member.");
    assert_eq!(envsubst(&escaped).ok(), fleet);
    assert_eq!(
        envsubst("$${cluster.name}.${DOMAIN}\n").ok(),
        "${cluster.name}.example.com\n"
    );
}

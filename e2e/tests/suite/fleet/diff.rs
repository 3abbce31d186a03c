//! `diff`, against what an apply then does.

use super::{
    bed::{Bed, canary_wave, column, report},
    fleet,
};
use crate::prelude::*;

fn edited(spec: Value) -> Value {
    fleet(merged(json!({"rollout": {"waves": canary_wave(0)}}), spec))
}

/// Each group as "clusters: effect", with a "!" if its pods restart.
fn groups(bed: &Bed, manifest: &Value) -> Vec<String> {
    let diff = report(bed.diff(&[manifest], "-o json"), 1);
    let groups = items(&diff["objects"])
        .iter()
        .flat_map(|object| items(&object["groups"]));
    let line = |group: &Value| {
        let mark = if group["restarts"] == true { "!" } else { "" };
        format!(
            "{}: {}{mark}",
            column(&group["clusters"], "cluster"),
            text(&group["effect"])
        )
    };
    groups.map(line).collect()
}

#[tokio::test]
async fn a_diff_names_the_clusters_that_change_and_prints_no_secret() {
    let bed = Bed::start(json!({})).await;
    assert_contains(&bed.diff(&[&edited(json!({}))], "").ok(), "is unchanged");

    let canary = json!({"matchLabels": {"ring": "canary"}});
    let scaled = edited(
        json!({"overrides": [{"clusterSelector": canary, "patch": {"deployment": {"replicas": 7}}}]}),
    );
    assert_eq!(groups(&bed, &scaled), ["c1: Changed"]);
    let main = json!({"clusterSelector": {"matchLabels": {"ring": "main"}}});
    assert_eq!(groups(&bed, &edited(main)), ["c1: Deleted"]);
    let unfilled = json!({"template": {"spec": {"extraConfig": {"A": "${cluster.labels.none}"}}}});
    assert_eq!(groups(&bed, &edited(unfilled))[0], "c1: Invalid");
    let other = merged(edited(json!({})), json!({"metadata": {"name": "other"}}));
    assert_eq!(groups(&bed, &other), ["c1 c2 c3 c4: Created"]);

    let secret = |value: &str| {
        object(
            "Secret",
            "key",
            json!({"stringData": {"secret-key": value}}),
        )
    };
    bed.diff(&[&secret(KEY)], "").ok();
    assert_eq!(groups(&bed, &secret("hunter2")), ["c1 c2 c3 c4: Changed!"]);
    let settings = json!({"EMAIL_HOST_PASSWORD": "hunter2", "SITE_BRANDING": "Cloud"});
    let chat = json!({"chat_token": "hunter2"});
    let branded =
        edited(json!({"template": {"spec": {"extraConfig": settings, "horizonConfig": chat}}}));
    for flags in ["", "-o json"] {
        let diff = bed.diff(&[&branded, &secret("hunter2")], flags);
        assert_eq!(diff.code, 1, "{}", diff.stderr);
        assert_contains(&diff.stdout, "settings.SITE_BRANDING");
        assert!(!(diff.stdout + &diff.stderr).contains("hunter2"));
    }

    let typo = bed.diff(&[&edited(json!({"rollout": {"pause": true}}))], "");
    assert_eq!(typo.code, 2);
    assert_contains(&typo.stderr, "spec.rollout.pause");

    let pods =
        async || bed.world.b.existing("Deployment", "dash-c1").await["spec"]["template"].take();
    let before = pods().await;
    bed.world.hub.apply(&scaled).await;
    bed.finishes();
    assert_eq!(pods().await, before);
    bed.diff(&[&scaled], "").ok();

    bed.world.hub.apply(&branded).await;
    bed.finishes();
    for flags in ["--revision 3", "-o json"] {
        let history = bed.rollout("history", flags).ok();
        assert!(
            history.contains("chat_token") && !history.contains("hunter2"),
            "{history}"
        );
    }
}

#[tokio::test]
async fn a_horizon_of_its_own_is_compared_too() {
    let bed = Bed::start(json!({})).await;
    let solo = |spec| horizon("solo", "c1", spec);
    assert_eq!(groups(&bed, &solo(json!({}))), ["c1: Created"]);
    bed.world.land("solo", "c1", json!({})).await;
    bed.diff(&[&solo(json!({}))], "").ok();
    assert_eq!(
        groups(&bed, &solo(json!({"image": {"tag": "v2"}}))),
        ["c1: Changed!"]
    );
}

#[tokio::test]
async fn what_ships_a_change_without_being_one_is_shown() {
    let bed = Bed::start(json!({})).await;
    let World { hub, registry, .. } = &bed.world;
    let keystone =
        json!({"keystoneEndpoint": "${cluster.values.keystone:-http://keystone:5000/v3}"});
    let resumed =
        edited(json!({"template": {"spec": merged(keystone, json!({"image": {"tag": "v2"}}))}}));
    hub.apply(&merged(
        resumed.clone(),
        json!({"spec": {"rollout": {"paused": true}}}),
    ))
    .await;
    bed.reaches("Paused", "").await;
    assert_eq!(groups(&bed, &resumed), ["c1 c2 c3 c4: Changed!"]);

    // A pause by the command is no part of the manifest, and outlasts its apply.
    hub.apply(&resumed).await;
    bed.finishes();
    bed.rollout("pause", "").ok();
    assert_contains(&bed.diff(&[&resumed], "").ok(), "is unchanged");

    let cluster = |url: &str| {
        object(
            "TargetCluster",
            "c2",
            json!({"spec": {"values": {"keystone": url}}}),
        )
    };
    assert_eq!(groups(&bed, &cluster("http://other/v3")), ["c2: Changed!"]);
    registry.apply(&cluster("http://other/v3")).await;
    bed.diff(&[&cluster("http://other/v3")], "").ok();
    let typo = merged(cluster("http://other/v3"), json!({"spec": {"valuez": {}}}));
    assert_contains(&bed.diff(&[&typo], "").stderr, "valuez");
}

#[tokio::test]
async fn what_can_t_be_compared_is_named_and_never_called_unchanged() {
    let bed = Bed::start(json!({})).await;
    let World { hub, registry, .. } = &bed.world;
    let fleet = edited(json!({}));
    let encrypted = json!({"stringData": {"secret-key": "ENC[AES256_GCM,data:x]"}, "sops": {"version": "3.9.0"}});
    let sealed = json!({"apiVersion": "bitnami.com/v1alpha1", "kind": "SealedSecret", "metadata": {"name": "key"}});
    let relabelled =
        json!({"metadata": {"namespace": registry.namespace, "labels": {"env": "test"}}});
    for (manifest, cause) in [
        (object("Secret", "key", encrypted), "encrypted by SOPS"),
        (sealed, "SealedSecret"),
        (object("Secret", "c1", relabelled), "this registration"),
    ] {
        let diff = bed.diff(&[&manifest], "");
        assert_eq!(diff.code, 1, "{}", diff.stderr);
        assert_contains(&diff.stdout, cause);
        assert!(
            !diff.stdout.contains("unchanged") && !diff.stdout.contains("restart"),
            "{}",
            diff.stdout
        );
    }

    let rule = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]});
    hub.put("ClusterRole", "reader", json!({"rules": [rule]}))
        .await;
    hub.bind("ClusterRoleBinding", "reader", "reader").await;
    let user = json!({"token": hub.account("reader").await});
    let kubeconfig = bed.world.sandbox.write(
        "reader.yaml",
        hub.plane.kubeconfig(&hub.plane.url(), user).to_string(),
    );
    let line = format!(
        "diff -f - -n {} --clusters-namespace {} --kubeconfig {}",
        hub.namespace,
        registry.namespace,
        kubeconfig.display()
    );
    let shipped = edited(json!({"template": {"spec": {"image": {"tag": "v2"}}}}));
    for (manifest, is_shown) in [(fleet, false), (shipped, true)] {
        let diff = e2e::operator::cli(&line, manifest.to_string());
        assert_eq!(diff.code, 1, "{}", diff.stderr);
        assert_contains(&diff.stdout, "refuses a dry run");
        assert_eq!(diff.stdout.contains("its pods restart"), is_shown);
    }
}

#[tokio::test]
async fn a_sealed_secret_is_not_compared_only_when_it_changes() {
    let world = World::with_own_hub().await;
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = json!({"name": "v1alpha1", "served": true, "storage": true, "schema": schema});
    let names = json!({"kind": "SealedSecret", "plural": "sealedsecrets"});
    let spec = json!({"group": "bitnami.com", "scope": "Namespaced", "names": names, "versions": [version]});
    let crd = object(
        "CustomResourceDefinition",
        "sealedsecrets.bitnami.com",
        json!({"spec": spec}),
    );
    world.hub.install_crds(&[crd]).await;
    world.create("dash", "", json!({})).await;

    let sealed = |text: &str| json!({"apiVersion": "bitnami.com/v1alpha1", "kind": "SealedSecret", "metadata": {"name": "key"}, "spec": {"encryptedData": {"secret-key": text}}});
    world
        .hub
        .kubectl("apply -f - --validate=false", &sealed("AgB1").to_string())
        .ok();
    for (text, code) in [("AgB1", 0), ("AgB2", 1)] {
        let file = world.sandbox.write("sealed.json", sealed(text).to_string());
        let diff = world.cli(&format!(
            "diff -f {} -n {}",
            file.display(),
            world.hub.namespace
        ));
        assert_eq!(diff.code, code, "{}{}", diff.stdout, diff.stderr);
    }
}

#[tokio::test]
async fn no_member_is_foreseen_on_a_cluster_that_is_being_drained() {
    let bed = Bed::start(json!({})).await;
    let registry = &bed.world.registry;
    let draining = json!({"metadata": {"annotations": {"horizon.c5c3.io/draining": "true"}}});
    registry.merge("Secret", "c4", draining).await;
    registry
        .wait_for("TargetCluster", "c4", |it| {
            it["status"]["unschedulable"] == true
        })
        .await;
    bed.world.hub.delete("Horizon", "dash-c4").await;
    bed.world.hub.wait_until_gone("Horizon", "dash-c4").await;

    let other = merged(edited(json!({})), json!({"metadata": {"name": "other"}}));
    assert_eq!(groups(&bed, &other), ["c1 c2 c3: Created"]);
    let status = bed.rollout("status", "").stdout;
    assert!(status.contains("c3") && !status.contains("c4"), "{status}");
}

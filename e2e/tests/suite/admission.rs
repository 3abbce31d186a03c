//! The webhooks through a real API server, and `validate` held to that server's verdict.

use e2e::{
    chart::{RELEASE, Release},
    operator::cli,
};

use crate::prelude::*;

fn cases() -> Vec<Value> {
    let mut cases = items(&e2e::documents(include_str!("admission_cases.yaml"))[0]).to_vec();
    let sso = |count: usize, first: &str| {
        let choices = (0..count).map(|index| json!({"id": if index == 0 { first.into() } else { format!("idp{index}") }, "label": "L"}));
        json!({"websso": {"enabled": true, "choices": choices.collect::<Value>()}})
    };
    cases.extend([
        json!({"spec": sso(16, "idp0"), "warns": []}),
        json!({"spec": sso(17, "credentials"), "warns": []}),
        json!({"spec": sso(17, "idp0"), "refused": ["Invalid value: 17: must have at most 16 entries when no choice carries id \"credentials\""]}),
        json!({"spec": sso(18, "credentials"), "refused": ["Too many: 18"]}),
        json!({"spec": {"extraConfig": {"A": (0..33).fold(json!(1), |inner, _| json!([inner]))}}, "refused": ["32 levels"]}),
        json!({"spec": {"extraConfig": {"A": "x".repeat(200_000)}}, "refused": ["Too long"]}),
        json!({"name": "a".repeat(64), "spec": {}, "refused": ["at most 63"]}),
    ]);
    cases
}

#[tokio::test]
async fn the_api_server_and_validate_give_each_case_the_same_verdict() {
    let mut release = Release::install("").await;
    let _operator = release.replica(RELEASE, "").await;
    let mut faults = Vec::new();
    for case in cases() {
        let manifest = match case.get("fleet") {
            Some(spec) => crate::fleet::fleet(merged(
                json!({"clusterSelector": {"matchLabels": null}}),
                spec.clone(),
            )),
            None => horizon(
                case["name"].as_str().unwrap_or("dash"),
                "",
                case["spec"].clone(),
            ),
        };
        let online = release
            .world
            .hub
            .try_create(&manifest, "dryRun=All&fieldValidation=Strict")
            .await;
        let offline = cli("validate -f -", manifest.to_string());
        let is_silent = case.get("refused").is_none() && case.get("warns").is_none();
        let said = format!(
            "{} {}",
            text(&online.body["message"]),
            online.warnings.join(" ")
        );
        for (judge, admitted, said) in [
            ("API server", online.code == 201, said),
            ("validate", offline.code == 0, offline.stderr),
        ] {
            let says_all = items(&case["refused"])
                .iter()
                .chain(items(&case["warns"]))
                .all(|part| said.contains(text(part)));
            let is_noisy = is_silent
                && said
                    .lines()
                    .any(|line| !line.trim().is_empty() && !line.starts_with("note: "));
            if admitted != case.get("refused").is_none() || !says_all || is_noisy {
                faults.push(format!("{judge} on {:.300}: {said}", case.to_string()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
async fn admission_defaults_looks_up_priority_classes_and_never_traps_a_stored_horizon() {
    let mut release = Release::install("--set webhook.enabled=false").await;
    let hub = release.world.hub.clone();
    let held = |name: &str, spec| {
        merged(
            horizon(name, "", spec),
            json!({"metadata": {"finalizers": ["example.com/a", "example.com/b"]}}),
        )
    };
    wait::until(async || {
        hub.try_apply_as("test", &held("old", json!({"image": {"tag": "2025.1"}})))
            .await
            .ok()
    })
    .await;
    hub.apply(&held("1st", json!({"extraConfig": {"SECRET_KEY": "x"}})))
        .await;
    release.upgrade("");
    let mut operator = release.replica(RELEASE, "").await;
    let world = &release.world;

    let mut given = horizon(
        "dash",
        "",
        json!({"deployment": {}, "multiDomain": {"enabled": true}}),
    );
    given["spec"]["websso"] =
        json!({"enabled": true, "choices": [{"id": "corp", "label": "Corp"}]});
    given["spec"]["extraConfig"] = json!({"C": null, "V": {"x": "1.10", "y": 3}});
    let stored = hub.try_create(&given, "").await.ok().unwrap()["spec"].take();
    assert_eq!(
        stored["logging"],
        json!({"format": "text", "level": "INFO", "debug": false})
    );
    assert_eq!(
        [
            &stored["deployment"]["replicas"],
            &stored["secretKeyRef"]["key"]
        ],
        [&json!(3), &json!("secret-key")]
    );
    assert_eq!(
        [
            &stored["websso"]["initialChoice"],
            &stored["multiDomain"]["defaultDomain"]
        ],
        ["credentials", "Default"]
    );
    assert_eq!(
        stored["websso"]["choices"][0],
        json!({"id": "credentials", "label": "Keystone Credentials"})
    );
    assert_eq!(stored["extraConfig"], given["spec"]["extraConfig"]);

    let several = hub
        .try_create(
            &horizon(
                "bad",
                "",
                json!({"image": {"tag": "2025.1"}, "keystoneEndpoint": "http://"}),
            ),
            "",
        )
        .await;
    assert_eq!(
        (
            several.code,
            &several.body["reason"],
            items(&several.body["details"]["causes"]).len()
        ),
        (422, &json!("Invalid"), 2)
    );
    assert_contains(
        text(&several.body["message"]),
        "Horizon.horizon.openstack.c5c3.io \"bad\" is invalid: [spec.",
    );

    world.join("a", &world.a, &format!("--namespaces {}", hub.namespace));
    world.cluster_reaches("a", "Ready", "Connected", "").await;
    world
        .a
        .put("PriorityClass", "only-on-a", json!({"value": 1}))
        .await;
    hub.put("PriorityClass", "only-on-hub", json!({"value": 1}))
        .await;
    let with_class = async |cluster, class| {
        hub.try_create(
            &horizon(
                "x",
                cluster,
                json!({"deployment": {"priorityClassName": class}}),
            ),
            "dryRun=All",
        )
        .await
    };
    for (cluster, there, elsewhere) in [
        ("", "only-on-hub", "only-on-a"),
        ("a", "only-on-a", "only-on-hub"),
        ("a", "only-on-a", "../../secrets"),
    ] {
        assert_eq!(with_class(cluster, there).await.code, 201);
        assert_contains(
            &with_class(cluster, elsewhere).await.ok().unwrap_err(),
            &format!("priorityClassName: Not found: \"{elsewhere}\""),
        );
    }
    assert_contains(
        &with_class("unknown", "any").await.warnings.join(""),
        "can't be checked on cluster unknown",
    );
    let outside = hub
        .within("default")
        .try_create(&horizon("x", "a", json!({})), "dryRun=All")
        .await;
    assert_contains(
        &outside.warnings.join(""),
        "namespace default is not among the namespaces of cluster a",
    );

    let unchanged = hub
        .try_merge(
            "Horizon",
            "old",
            json!({"spec": {"deployment": {"replicas": 2}}}),
        )
        .await;
    assert_contains(
        &unchanged.warnings.join(""),
        "spec.image.tag \"2025.1\" is below 2026.1, the oldest OpenStack release",
    );
    assert_eq!(unchanged.code, 200);
    assert_eq!(
        hub.try_merge(
            "Horizon",
            "old",
            json!({"spec": {"image": {"tag": "2025.2"}}})
        )
        .await
        .code,
        422
    );
    hub.merge(
        "Horizon",
        "1st",
        json!({"metadata": {"labels": {"a": "b"}}}),
    )
    .await;

    // Not even a webhook that is down keeps a finalizer in place.
    operator.stop(Signal::KILL).await;
    assert_eq!(
        hub.try_merge(
            "Horizon",
            "old",
            json!({"spec": {"deployment": {"replicas": 1}}})
        )
        .await
        .code,
        500
    );
    for name in ["old", "1st"] {
        hub.merge(
            "Horizon",
            name,
            json!({"metadata": {"finalizers": ["example.com/a"]}}),
        )
        .await;
        hub.delete("Horizon", name).await;
        hub.merge("Horizon", name, json!({"metadata": {"finalizers": null}}))
            .await;
        assert_eq!(hub.get("Horizon", name).await, None);
    }
}

#[tokio::test]
async fn a_fleet_past_a_size_limit_is_refused_for_that_before_any_rule_runs() {
    let mut release = Release::install("").await;
    let mut operator = release.replica(RELEASE, "").await;
    let ids = || (0..5000).map(|index| format!("idp{index}"));
    let choices: Value = ids().map(|id| json!({"id": id, "label": "L"})).collect();
    let mapping: Value = ids()
        .map(|id| (id, json!({"identityProvider": "a", "protocol": "b"})))
        .collect();
    let websso = json!({"enabled": true, "choices": choices, "idpMapping": mapping, "initialChoice": "none"});
    let padding =
        json!({"clusterSelector": {}, "patch": {"extraConfig": {"A": "x".repeat(120_000)}}});
    for (spec, refusal) in [
        (
            json!({"template": {"spec": {"websso": websso}}}),
            "websso.choices: Too many: 5000",
        ),
        (
            json!({"overrides": vec![padding; 9]}),
            "spec: Too long: may not be more than 1048576 bytes",
        ),
    ] {
        let fleet = crate::fleet::fleet(spec);
        let answer = release.world.hub.try_create(&fleet, "dryRun=All").await;
        assert_eq!(answer.warnings, [""; 0]);
        let said = answer.ok().unwrap_err();
        assert_contains(&said, refusal);
        assert!(!said.contains("initialChoice"), "a rule has run: {said}");
    }
    assert_eq!(operator.metric("horizon_operator_leader", &[]).await, 1.0);
    assert_eq!(operator.process.exit_status(), None);
}

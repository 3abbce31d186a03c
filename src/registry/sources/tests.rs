use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    argo_cd::valid_name,
    inventory::{Inventory, NAMESPACES},
    kind,
};
use crate::{
    fixtures::object,
    meta::{labels, names},
    registry::{
        plugins::allowed::Plugins,
        registration::{access, namespaces::Namespaces, registered::Registered},
    },
};

fn plugins() -> Plugins {
    Plugins::parse("plugins: [{name: first, command: /first, allowedArgs: ['.*'], allowedHosts: ['.*']}, {name: second, command: /second, allowedHosts: ['.*']}]").unwrap()
}

fn register(source: &str, mut json: Value) -> Registered {
    json["metadata"]["name"] = "edge".into();
    let inventory = Inventory {
        kind: kind(source).unwrap(),
        namespace: "ns".into(),
        default_namespaces: Namespaces::parse(b"a,b").unwrap(),
    };
    inventory.register(&object(&json), &plugins())
}

fn argo_cd(metadata: &Value, data: &[(&str, &str)]) -> Registered {
    let data = [&[("server", "https://k.invalid")], data].concat();
    let data: Value = data
        .iter()
        .map(|(key, value)| (*key, BASE64_STANDARD.encode(value)))
        .collect();
    register("argocd", json!({"metadata": metadata, "data": data}))
}

fn state(registered: Registered) -> String {
    format!(
        "{} {:?}",
        registered.notice.unwrap().reason,
        registered.scheduling
    )
}

#[test]
fn a_cluster_s_state_is_read_in_either_version() {
    let failing = |type_| json!([{"type": type_, "status": "False"}]);
    let initialized = json!({"controlPlaneInitialized": true});
    for (cluster, expected) in [
        (json!({}), "SourceNotReady OnceReached"),
        (
            json!({"status": {"controlPlaneReady": true}}),
            "Listed Open",
        ),
        (
            json!({"status": {"initialization": initialized, "conditions": failing("Paused")}}),
            "Listed Open",
        ),
        (
            json!({"status": {"initialization": initialized, "conditions": failing("Available")}}),
            "SourceNotReady OnceReached",
        ),
        (
            json!({"status": {"controlPlaneReady": true, "conditions": failing("Ready")}}),
            "SourceNotReady OnceReached",
        ),
        (
            json!({"spec": {"paused": true}}),
            "SourcePaused OnceReached",
        ),
        (
            json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}),
            "SourcePaused OnceReached",
        ),
        (
            json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}, "spec": {"paused": true}}),
            "SourceDeleting Closed",
        ),
    ] {
        assert_eq!(
            state(register("cluster-api", cluster.clone())),
            expected,
            "{cluster}"
        );
    }
}

#[test]
fn the_annotation_replaces_the_default_and_argo_cd_s_own_list_limits_both() {
    for (annotation, own, expected) in [
        (None, "", "a,b"),
        (Some("c"), "", "c"),
        (Some("*"), "", "all"),
        (None, "b,c", "b"),
        (Some("*"), "b,c", "b,c"),
        (Some("a"), "c", ""),
        (Some(""), "", "unusable"),
        (None, "B", "unusable"),
    ] {
        let metadata =
            annotation.map_or(json!({}), |list| json!({"annotations": {NAMESPACES: list}}));
        let registered = argo_cd(&metadata, &[("namespaces", own)]);
        let found = match (registered.registration, registered.namespaces) {
            (Ok(_), Some(namespaces)) => namespaces.list().unwrap_or("all".into()),
            (Err(_), None) => "unusable".into(),
            _ => "inconsistent".into(),
        };
        assert_eq!(found, expected, "{annotation:?} {own:?}");
    }
}

#[test]
fn an_inventory_s_annotations_and_tracking_labels_are_not_taken_over() {
    let metadata = json!({"labels": {"env": "prod", "app.kubernetes.io/instance": "clusters"}, "annotations": {access::SERVICE_ACCOUNT: "a/b"}});
    let registered = argo_cd(&metadata, &[]);
    assert!(!registered.is_joined());
    assert_eq!(registered.meta.labels, labels::of([("env", "prod")]));
}

#[test]
fn argo_cd_s_own_cluster_gets_no_member_and_not_the_operator_s_account() {
    let server = ("server", "https://kubernetes.default.svc");
    let own = argo_cd(&json!({}), &[server]);
    assert!(own.registration.is_err());
    assert_eq!(state(own), "SourceNotReady OnceReached");
    assert_eq!(
        state(argo_cd(
            &json!({}),
            &[server, ("config", r#"{"bearerToken": "t"}"#)]
        )),
        "Listed Open"
    );
}

#[test]
fn any_name_of_argo_cd_becomes_a_valid_one_of_its_own() {
    assert_eq!(argo_cd(&json!({}), &[]).meta.name, "edge");
    assert_eq!(
        argo_cd(&json!({}), &[("name", "a.b-1\n")]).meta.name,
        "a.b-1"
    );
    assert_eq!(
        valid_name("arn:aws:eks:eu-west-1:1:cluster/Edge"),
        "arn-aws-eks-eu-west-1-1-cluster-edge-a09cbb"
    );
    assert_ne!(valid_name("a_b"), valid_name("a b"));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let characters = std::iter::repeat_with(|| {
            random
                .choice(['a', 'Z', '9', '-', '.', '/', 'é', ' '])
                .unwrap()
        });
        let given: String = characters.take(300).collect();
        let given: String = given.chars().take(random.usize(1..300)).collect();
        assert!(names::is_subdomain(&valid_name(&given)), "{given:?}");
    }
}

#[test]
fn a_profile_is_reached_through_the_administrator_s_first_plugin_that_it_offers() {
    let extension = |name: &str, content| json!({"name": name, "extension": content});
    let extensions = [
        extension(
            "client.authentication.k8s.io/exec",
            json!({"clusterName": "edge"}),
        ),
        extension(
            "clusterprofiles.multicluster.x-k8s.io/exec/additional-args",
            json!(["x"]),
        ),
        extension(
            "clusterprofiles.multicluster.x-k8s.io/exec/additional-envs",
            json!({"LD_PRELOAD": "x"}),
        ),
    ];
    for (field, offered, expected) in [
        ("accessProviders", "second first", r#"first ["x"]"#),
        ("accessProviders", "other second", "second []"),
        ("credentialProviders", "second", "second []"),
        (
            "accessProviders",
            "other",
            "(other) is the name of a credential plugin",
        ),
    ] {
        let provider = |name| json!({"name": name, "cluster": {"server": "https://k.invalid", "extensions": extensions}});
        let providers: Vec<_> = offered.split(' ').map(provider).collect();
        let found =
            match register("cluster-profile", json!({"status": {field: providers}})).registration {
                Ok(registration) => {
                    let call = plugins()
                        .call_for(registration.plugin.as_ref().unwrap(), "")
                        .unwrap();
                    assert_eq!(
                        call.environment.keys().collect::<Vec<_>>(),
                        ["KUBERNETES_EXEC_INFO"]
                    );
                    assert!(
                        call.environment["KUBERNETES_EXEC_INFO"]
                            .contains(r#""config":{"clusterName":"edge"}"#)
                    );
                    format!("{} {:?}", call.name, call.arguments)
                }
                Err(why) => why.message,
            };
        assert!(found.contains(expected), "{found}");
    }
    assert_eq!(
        state(register("cluster-profile", json!({}))),
        "SourceNotReady OnceReached"
    );
}

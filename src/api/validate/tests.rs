//! The rules that an API server's schema check hides from users, and the rules of an update.
//! `e2e/tests/suite/admission_cases.yaml` holds the rest, against a real server.

use serde_json::{Value, json};

use super::{Validated, admission};
use crate::fixtures::{spec, spec_json, yaml};

fn errors(patch: Value) -> Vec<String> {
    // Without the defaults, which would mend some of the faults.
    let spec = serde_json::from_value(spec_json(patch)).unwrap();
    admission("dash", &spec, None)
        .errors
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[test]
fn rules_that_repeat_the_schema_have_their_own_messages() {
    let cases = yaml(
        r#"
- [{deployment: {replicas: -1}}, 'spec.deployment.replicas: Invalid value: -1: replicas must be at least 0']
- [{image: {digest: "sha256:0"}}, 'spec.image: Invalid value: "object": exactly one of image.tag or image.digest must be set']
- [{cache: {servers: ["a:1"]}}, 'spec.cache: Invalid value: "object": exactly one of clusterRef or servers must be set']
- [{secretStoreRef: {name: ""}}, 'spec.secretStoreRef.name: Required value: store name must be set']
- [{secretStoreRef: {name: a, kind: Vault}}, 'spec.secretStoreRef.kind: Unsupported value: "Vault": supported values: "ClusterSecretStore", "SecretStore"']
- [{targetClusterRef: {name: ""}}, 'spec.targetClusterRef.name: Required value: target cluster name must be set']
- [{keystoneEndpoint: ""}, 'spec.keystoneEndpoint: Required value: keystoneEndpoint must be set (the Keystone public endpoint URL)']
- [{keystoneEndpoint: "ftp://k/v3"}, 'spec.keystoneEndpoint: Invalid value: "ftp://k/v3": scheme must be http or https']
- [{secretKeyRef: {name: ""}}, 'spec.secretKeyRef.name: Required value: secretKeyRef.name must be set (the Django SECRET_KEY Secret)']
- [{websso: {enabled: true}}, 'spec.websso.choices: Required value: at least one choice must be declared when websso.enabled is true']
- [{websso: {initialChoice: x}}, 'spec.websso.initialChoice: Invalid value: "x": must match the id of one of websso.choices']
- [{websso: {idpMapping: {x: {identityProvider: a, protocol: b}}}}, 'spec.websso.idpMapping[x]: Invalid value: "x": must match the id of one of websso.choices']
- [{multiDomain: {domainDropdown: true, domainChoices: [{name: a, label: a}]}}, 'spec.multiDomain.domainDropdown: Forbidden: domainDropdown requires multiDomain.enabled']
- [{multiDomain: {enabled: true, domainDropdown: true}}, 'spec.multiDomain.domainChoices: Required value: at least one domain choice must be declared when multiDomain.domainDropdown is true']
- [{logging: {format: xml}}, 'spec.logging.format: Unsupported value: "xml": supported values: "text", "json"']
- [{logging: {level: LOUD}}, 'spec.logging.level: Unsupported value: "LOUD": supported values: "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"']
- [{logging: {perLoggerLevels: {"": INFO}}}, 'spec.logging.perLoggerLevels: Invalid value: "": logger name must not be empty']
- [{logging: {perLoggerLevels: {a: LOUD}}}, 'spec.logging.perLoggerLevels[a]: Invalid value: "LOUD": level must be one of DEBUG, INFO, WARNING, ERROR, CRITICAL']
- [{deployment: {terminationGracePeriodSeconds: 9}}, 'spec.deployment.terminationGracePeriodSeconds: Invalid value: 9: terminationGracePeriodSeconds must be at least 10']
- [{deployment: {preStopSleepSeconds: -1}}, 'spec.deployment.preStopSleepSeconds: Invalid value: -1: preStopSleepSeconds must be non-negative']
- [{deployment: {preStopSleepSeconds: 30}}, 'spec.deployment.preStopSleepSeconds: Invalid value: 30: preStopSleepSeconds (30) must be strictly less than terminationGracePeriodSeconds (30)']
- [{autoscaling: {minReplicas: 0, maxReplicas: 3, targetCPUUtilization: 1}}, 'spec.autoscaling.minReplicas: Invalid value: 0: minReplicas must be at least 1']
- [{autoscaling: {maxReplicas: 3, targetCPUUtilization: 0}}, 'spec.autoscaling.targetCPUUtilization: Invalid value: 0: targetCPUUtilization must be at least 1']
- [{autoscaling: {minReplicas: 4, maxReplicas: 3, targetCPUUtilization: 1}}, 'spec.autoscaling.minReplicas: Invalid value: 4: minReplicas must not exceed maxReplicas']
- [{autoscaling: {maxReplicas: 3}}, 'spec.autoscaling: Required value: at least one of targetCPUUtilization or targetMemoryUtilization must be set']
- [{deployment: {verticalAutoscaling: {updateMode: Auto, minReplicas: 0}}}, 'spec.deployment.verticalAutoscaling.minReplicas: Invalid value: 0: minReplicas must be at least 1']
- [{deployment: {verticalAutoscaling: {updateMode: Auto, maxAllowed: {gpu: 1}}}}, 'spec.deployment.verticalAutoscaling.maxAllowed: Invalid value: "gpu": maxAllowed may only name cpu and memory']
- [{networkPolicy: {ingress: []}}, 'spec.networkPolicy.ingress: Required value: at least one ingress source must be specified']
- [{gateway: {hostname: "", parentRef: {name: a}}}, 'spec.gateway.hostname: Required value: hostname must be set when spec.gateway is configured']
- [{gateway: {hostname: a, parentRef: {name: ""}}}, 'spec.gateway.parentRef.name: Required value: parentRef.name must be set when spec.gateway is configured']
"#,
    );
    for case in cases.as_array().unwrap() {
        assert_eq!(json!(errors(case[0].clone())), json!([case[1]]));
    }
}

#[test]
fn the_target_can_be_neither_added_nor_removed_nor_renamed() {
    let on = |cluster: Option<&str>| {
        spec(json!({"targetClusterRef": cluster.map(|name| json!({"name": name}))}))
    };
    let refusal = |from, to| {
        admission("dash", &on(to), Some(&on(from)))
            .errors
            .iter()
            .map(ToString::to_string)
            .collect::<String>()
    };
    assert!(
        refusal(None, Some("a"))
            .ends_with("(adding or removing it after creation is not permitted)")
    );
    assert!(refusal(Some("a"), None).starts_with("spec.targetClusterRef: Invalid value"));
    assert_eq!(
        refusal(Some("a"), Some("b")),
        "spec.targetClusterRef.name: Invalid value: \"b\": targetClusterRef is immutable (the children already exist on the previously named cluster)"
    );
    assert_eq!(refusal(Some("a"), Some("a")), "");
}

#[test]
fn only_a_tag_that_names_an_old_release_is_below_the_floor() {
    for (tag, is_refused) in [
        ("2025.2", true),
        ("2025.2-p1", true),
        ("2010.1", true),
        ("2026.1", false),
        ("2027.2", false),
        ("latest", false),
        ("2025", false),
        ("2025.3", false),
        ("2025.2.1", false),
        ("2009.1", false),
    ] {
        assert_eq!(
            !errors(json!({"image": {"tag": tag}})).is_empty(),
            is_refused,
            "{tag}"
        );
    }
}

#[test]
fn a_stored_horizon_still_renders_when_only_a_policy_is_against_it() {
    let stored = spec(json!({
        "image": {"tag": "2024.1"},
        "extraConfig": {"SECRET_KEY": "x", "WEBSSO_ENABLED": true},
        "websso": {},
        "autoscaling": {"maxReplicas": 3, "targetMemoryUtilization": 150},
    }));
    assert_eq!(admission("dash", &stored, None).errors.len(), 4);
    assert!(Validated::new("dash", &stored).is_ok());
}

#[test]
fn extra_config_is_refused_just_past_its_limits() {
    let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(errors(json!({"extraConfig": {"A": nested(32)}})), [""; 0]);
    assert_eq!(
        errors(json!({"extraConfig": {"A": nested(33)}})),
        ["spec.extraConfig[A]: Forbidden: may not nest more than 32 levels deep"]
    );
    let sized =
        |bytes: usize| json!({"extraConfig": {"A": "x".repeat(bytes - r#"{"A":""}"#.len())}});
    assert_eq!(errors(sized(131_072)), [""; 0]);
    assert_eq!(
        errors(sized(131_073)),
        ["spec.extraConfig: Too long: may not be more than 131072 bytes"]
    );
}

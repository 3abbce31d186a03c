use serde_json::{Value, json};

use super::{
    Dashboard, Options, REFERENCES_HASH, exposure, labels, pod::package, pod_template, table,
};
use crate::{
    api::{
        HorizonSpec, Reference, Validated, defaults, horizon::TEMPLATE_VERSION, offline,
        packed::Packed,
    },
    fixtures::{assert_golden, merged, python, spec, spec_json, yaml},
    fuzz::Fuzzer,
    meta::{Data, Key, Kind, kinds},
};

fn with_dashboard<T>(name: &str, spec: &HorizonSpec, read: impl FnOnce(Dashboard<'_>) -> T) -> T {
    let options = Options {
        default_pull_policy: None,
        operator_namespace: Some("operator".into()),
    };
    let key = Key::new("openstack", name);
    let mut dashboard = Dashboard::new(&key, Validated::new(name, spec).unwrap(), &options);
    dashboard.owner_uid = Some("the-uid");
    read(dashboard)
}

fn child(kind: Kind, patch: Value) -> Value {
    let children = with_dashboard("dash", &spec(patch), |dashboard| {
        table::children(&dashboard)
    });
    let found = children.into_iter().find(|child| child.kind == kind);
    found.map(|child| child.manifest).unwrap_or_default()
}

fn container(patch: Value) -> Value {
    child(kinds::DEPLOYMENT, patch)["spec"]["template"]["spec"]["containers"][0].clone()
}

/// The settings as Python reads them, for each spec.
fn evaluated(specs: &[HorizonSpec]) -> Vec<Value> {
    const SCRIPT: &str = "import json, sys
for source in json.load(sys.stdin):
    module = {}
    exec(source, module)
    print(json.dumps({name: value for name, value in module.items() if name.isupper()}, ensure_ascii=False))";
    let sources: Vec<_> = specs
        .iter()
        .map(|spec| with_dashboard("dash", spec, |dashboard| dashboard.settings))
        .collect();
    python(SCRIPT, &json!(sources).to_string())
        .0
        .split_terminator('\n')
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn settings(patch: Value) -> Value {
    evaluated(&[spec(patch)]).remove(0)
}

/// A change to a released version's files restarts every dashboard when the operator is upgraded.
#[test]
fn children_and_settings_match_their_golden_files() {
    for (name, spec) in [
        ("minimal", spec_json(json!({}))),
        (
            "everything",
            yaml(include_str!("golden/everything.horizon.yaml")),
        ),
        (
            "production",
            spec_json(yaml(include_str!("golden/production.horizon.yaml"))),
        ),
        (
            "appearance",
            spec_json(yaml(include_str!("golden/appearance.horizon.yaml"))),
        ),
    ] {
        let spec = defaults::decode(spec).unwrap();
        for version in spec.field_of_version_3().map_or(1, |_| 3)..=TEMPLATE_VERSION {
            with_dashboard("dash", &spec, |mut dashboard| {
                dashboard.set_template_version(version);
                dashboard.inputs.key_hash = Some("the-hash".into());
                let mut children: Vec<_> = table::children(&dashboard)
                    .into_iter()
                    .map(|child| child.manifest)
                    .collect();
                children[0]["data"].take();
                let stem = match version {
                    1 => format!("src/render/golden/{name}"),
                    _ => format!("src/render/golden/{version}/{name}"),
                };
                assert_golden(
                    &format!("{stem}.children.yaml"),
                    &serde_saphyr::to_string(&children).unwrap(),
                );
                assert_golden(&format!("{stem}.settings.py"), &dashboard.settings);
                if let Some(pod_spec) = &dashboard.pod_spec {
                    assert_golden(&format!("{stem}.spec.json"), pod_spec);
                }
            });
        }
    }
}

#[test]
fn the_table_is_in_the_order_of_its_phases_and_each_block_gives_its_child() {
    assert!(table::CHILD_KINDS.is_sorted_by_key(|row| row.phase));
    let vertical = json!({"loginCheck": {"credentialsSecretRef": {"name": "probe"}}, "deployment": {"verticalAutoscaling": {"updateMode": "Off"}}});
    for spec in [
        spec(vertical),
        spec(yaml(include_str!("golden/production.horizon.yaml"))),
        defaults::decode(yaml(include_str!("golden/everything.horizon.yaml"))).unwrap(),
    ] {
        with_dashboard("dash", &spec, |dashboard| {
            for row in table::CHILD_KINDS {
                let rendered = (row.render)(&dashboard).unwrap().map(|child| child.kind);
                assert_eq!(rendered, row.is_wanted_by(&spec).then_some(row.kind));
            }
        });
    }
}

#[test]
fn a_spec_that_never_met_the_webhook_keeps_the_password_login() {
    let read = settings(
        json!({"websso": {"enabled": true, "choices": [{"id": "corp", "label": "Corp"}]}}),
    );
    assert_eq!(
        read["WEBSSO_CHOICES"],
        json!([["credentials", "Keystone Credentials"], ["corp", "Corp"]])
    );
    assert_eq!(read["WEBSSO_INITIAL_CHOICE"], "credentials");
}

#[test]
fn a_resource_named_in_either_map_gets_no_default() {
    let resources =
        |given| container(json!({"deployment": {"resources": given}}))["resources"].clone();
    assert_eq!(
        resources(json!({})),
        json!({"requests": {"cpu": "70m", "memory": "720Mi"}, "limits": {"memory": "720Mi"}})
    );
    assert_eq!(
        resources(json!({"limits": {"cpu": 0, "memory": "1Gi"}})),
        json!({"limits": {"cpu": "0", "memory": "1Gi"}})
    );
    assert_eq!(
        resources(json!({"requests": {"memory": "0"}})),
        json!({"requests": {"cpu": "70m", "memory": "0"}})
    );
}

#[test]
fn the_pull_policy_is_the_spec_s_then_the_flag_s_then_the_reference_s() {
    let policy = |image: Value, flag: Option<&str>| {
        let options = Options {
            default_pull_policy: flag.map(Into::into),
            ..Options::default()
        };
        let (key, spec) = (Key::new("a", "b"), spec(json!({"image": image})));
        let dashboard = Dashboard::new(&key, Validated::new("b", &spec).unwrap(), &options);
        super::pod::container::render(&dashboard)
            .image_pull_policy
            .unwrap()
    };
    assert_eq!(policy(json!({}), None), "Always");
    assert_eq!(
        policy(json!({"tag": null, "digest": "sha256:0"}), None),
        "IfNotPresent"
    );
    assert_eq!(policy(json!({}), Some("Never")), "Never");
    assert_eq!(
        policy(json!({"pullPolicy": "IfNotPresent"}), Some("Never")),
        "IfNotPresent"
    );
}

#[test]
fn a_variable_s_text_is_not_expanded() {
    let variables = json!([{"name": "A", "value": "$(HORIZON_SECRET_KEY) costs $$5"}]);
    assert_eq!(
        container(json!({"deployment": {"extraEnv": variables}}))["env"][2]["value"],
        "$$(HORIZON_SECRET_KEY) costs $$$$5"
    );
}

#[test]
fn the_endpoint_and_secure_cookies_follow_the_public_way_in() {
    let (tls, gateway) = (
        json!({"secretName": "t"}),
        json!({"hostname": "g", "parentRef": {"name": "p"}}),
    );
    for (patch, endpoint, is_secure) in [
        (
            json!({"tls": tls}),
            "https://dash.openstack.svc.cluster.local:8080/",
            true,
        ),
        (json!({"hostnames": ["h"]}), "http://h:8080/", false),
        (
            json!({"ingress": {"hostname": "i"}, "hostnames": ["h"]}),
            "http://i/",
            false,
        ),
        (
            json!({"ingress": {"hostname": "i", "tls": tls}}),
            "https://i/",
            true,
        ),
        (
            json!({"ingress": {"hostname": "i"}, "gateway": gateway}),
            "https://g/",
            false,
        ),
    ] {
        let found = with_dashboard("dash", &spec(patch), |dashboard| {
            (
                exposure::endpoint(dashboard.key, &dashboard.spec, 2),
                dashboard.settings.contains("COOKIE_SECURE"),
            )
        });
        assert_eq!(found, (endpoint.into(), is_secure));
    }
}

#[test]
fn the_server_waits_300_seconds_for_an_answer_or_as_long_as_a_field_allows() {
    let gateway =
        |seconds| json!({"hostname": "g", "parentRef": {"name": "p"}, "timeoutSeconds": seconds});
    for (patch, expected) in [
        (json!({}), "300"),
        (json!({"gateway": gateway(30)}), "300"),
        (json!({"gateway": gateway(3600)}), "3600"),
        (json!({"uwsgi": {"requestTimeoutSeconds": 900}}), "900"),
        (json!({"uwsgi": {"requestTimeoutSeconds": 20}}), "300"),
    ] {
        let command: Vec<String> =
            serde_json::from_value(container(patch)["command"].take()).unwrap();
        assert_eq!(command[command.len() - 2..], ["--http-timeout", expected]);
    }
}

#[test]
fn single_sign_on_gets_keystone_s_url_with_its_version() {
    let websso = json!({"websso": {"enabled": true, "choices": [{"id": "a", "label": "A"}]}});
    for (patch, expected) in [
        (
            json!({"websso": {"keystoneURL": "https://k/identity/"}}),
            json!("https://k/identity/v3"),
        ),
        (
            json!({"websso": {"keystoneURL": "https://k/v3/"}}),
            json!("https://k/v3"),
        ),
        (
            json!({"keystoneEndpoint": "https://inner"}),
            json!("https://inner/v3"),
        ),
        (json!({"keystoneEndpoint": "https://inner/v3"}), Value::Null),
    ] {
        assert_eq!(
            settings(merged(websso.clone(), patch))["WEBSSO_KEYSTONE_URL"],
            expected
        );
    }
}

#[test]
fn the_hash_of_a_password_tells_nothing_without_the_key() {
    let setting =
        json!({"name": "EMAIL_HOST_PASSWORD", "secretKeyRef": {"name": "mail", "key": "password"}});
    let given =
        spec(json!({"secretKeyRef": {"name": "key", "key": "k"}, "extraConfigFrom": [setting]}));
    let hash = |key: &str, password: &str| {
        with_dashboard("dash", &given, |mut dashboard| {
            for (secret, entry) in [("key", ("k", key)), ("mail", ("password", password))] {
                dashboard.inputs.digest(
                    &given,
                    &Reference::secret(secret),
                    &Data::from_iter([entry]),
                );
            }
            pod_template(&dashboard)["metadata"]["annotations"][REFERENCES_HASH].take()
        })
    };
    assert_eq!(hash("one", "hunter2"), hash("one", "hunter2"));
    assert_ne!(hash("one", "hunter2"), hash("one", "hunter3"));
    assert_ne!(hash("one", "hunter2"), hash("two", "hunter2"));
}

#[test]
fn the_login_check_runs_in_the_dashboard_s_runtime_class() {
    let patch = json!({"deployment": {"runtimeClassName": "gvisor"}, "loginCheck": {"credentialsSecretRef": {"name": "probe"}}});
    for kind in [kinds::DEPLOYMENT, kinds::JOB] {
        assert_eq!(
            child(kind, patch.clone())["spec"]["template"]["spec"]["runtimeClassName"],
            "gvisor"
        );
    }
}

#[test]
fn the_pod_gets_every_file_of_its_package() {
    let root = std::path::Path::new("src/render/python");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
        let entry = entry.unwrap();
        let path = entry.path().strip_prefix(root).unwrap().to_str().unwrap();
        if entry.file_type().is_file()
            && !path.starts_with("tests/")
            && !path.contains("__pycache__")
        {
            files.push(path.to_owned());
        }
    }
    let given: Vec<_> = package::FILES.iter().map(|(path, _)| *path).collect();
    assert_eq!(files, given);
}

/// Those that need no Horizon. `just test-horizon` has the others.
#[test]
fn the_package_passes_its_own_tests() {
    const SCRIPT: &str = "import sys, unittest
sys.dont_write_bytecode = True
sys.path.insert(0, 'src/render/python')
unittest.main(None, argv=['', 'discover', 'src/render/python/tests'])";
    let (_, report) = python(SCRIPT, "");
    assert!(!report.contains("Ran 0 tests"), "{report}");
}

#[test]
fn a_pod_has_more_than_two_minutes_to_start() {
    let probe = &container(json!({}))["startupProbe"];
    assert_eq!(
        probe["periodSeconds"].as_i64().unwrap() * probe["failureThreshold"].as_i64().unwrap(),
        300
    );
}

#[test]
fn the_budget_follows_the_lower_bound() {
    let budget = |patch| child(kinds::PDB, patch)["spec"].clone();
    assert_eq!(budget(json!({}))["minAvailable"], 1);
    assert_eq!(
        budget(json!({"deployment": {"replicas": 1}}))["maxUnavailable"],
        1
    );
    assert_eq!(
        budget(
            json!({"autoscaling": {"minReplicas": 1, "maxReplicas": 9, "targetCPUUtilization": 50}})
        )["maxUnavailable"],
        1
    );
}

#[test]
fn the_vpa_controls_requests_only() {
    let vertical = json!({"updateMode": "Initial", "minReplicas": 1, "maxAllowed": {"cpu": 2}});
    assert_eq!(
        child(kinds::VPA, json!({"deployment": {"verticalAutoscaling": vertical}}))["spec"],
        yaml(
            "{targetRef: {apiVersion: apps/v1, kind: Deployment, name: dash}, updatePolicy: {updateMode: Initial, minReplicas: 1},
              resourcePolicy: {containerPolicies: [{containerName: '*', controlledValues: RequestsOnly, controlledResources: [cpu, memory], maxAllowed: {cpu: '2'}}]}}"
        )
    );
}

#[test]
fn egress_follows_keystone_s_and_the_cache_s_ports() {
    let ports = |keystone: &str| {
        let patch = json!({"keystoneEndpoint": keystone, "networkPolicy": {"ingress": [{"namespaceSelector": {}}]}});
        let egress = child(kinds::NETWORK_POLICY, patch)["spec"]["egress"].clone();
        [
            egress[1]["ports"][0]["port"].clone(),
            egress[2]["ports"][0]["port"].clone(),
        ]
    };
    assert_eq!(ports("http://k/v3"), [80, 11211]);
    assert_eq!(ports("https://k/v3"), [443, 11211]);
    assert_eq!(ports("http://[::1]:5000/v3"), [5000, 11211]);
    assert_eq!(
        child(
            kinds::NETWORK_POLICY,
            json!({"networkPolicy": {"ingress": []}})
        ),
        Value::Null
    );
}

#[test]
fn the_longest_name_still_gives_valid_labels() {
    for length in 55..=63 {
        let labels = labels::config(&"a".repeat(length));
        assert_eq!(
            crate::meta::names::label_value_problems(&labels[labels::CONFIG_BASE]),
            [""; 0]
        );
    }
}

#[test]
fn the_cache_prefix_is_scoped_by_the_image_and_options_by_the_backend() {
    assert_eq!(
        settings(json!({}))["CACHES"]["default"]["KEY_PREFIX"],
        "horizon-e3b48cc65c6f"
    );
    let other =
        settings(json!({"image": {"tag": "2026.2"}, "cache": {"backend": "other.Backend"}}));
    assert_ne!(
        other["CACHES"]["default"]["KEY_PREFIX"],
        "horizon-e3b48cc65c6f"
    );
    assert_eq!(other["CACHES"]["default"]["OPTIONS"], Value::Null);
}

#[test]
fn extra_config_keeps_its_types_replaces_whole_settings_and_never_the_key() {
    let mut given = spec(json!({"logging": {"format": "json"}}));
    let extra = json!({"A": false, "B": "False", "C": null, "V": {"x": "1.10", "y": 3}, "LOGGING": {}, "SECRET_KEY": "x", "os": 1});
    given.extra_config = serde_json::from_value(extra.clone()).unwrap();
    let read = evaluated(&[given]).remove(0);
    for name in ["A", "B", "C", "V", "LOGGING"] {
        assert_eq!(read.get(name), extra.get(name));
    }
    assert_eq!(read["SECRET_KEY"], "from-the-environment");
}

#[test]
fn debug_logging_leaves_django_s_debug_off() {
    let read = settings(json!({"logging": {"debug": true, "level": "ERROR"}}));
    assert_eq!(
        (&read["LOGGING"]["root"]["level"], &read["DEBUG"]),
        (&json!("DEBUG"), &json!(false))
    );
}

#[test]
fn disabled_blocks_render_nothing() {
    let disabled = json!({"websso": {"choices": [{"id": "a", "label": "A"}]}, "multiDomain": {"defaultDomain": "x"}});
    assert_eq!(settings(disabled), settings(json!({})));
}

#[test]
fn json_logs_of_version_2_are_one_valid_line_each() {
    const SCRIPT: &str = r#"import logging.config, sys
module = {}
exec(sys.stdin.read(), module)
logging.config.dictConfig(module["LOGGING"])
logging.getLogger("quiet").info("hidden")
logging.getLogger("a").info('%s "b"\n\\', "\U0001F600")
logging.getLogger("a").error("c", exc_info=ValueError("d"))"#;
    let given = spec(
        json!({"logging": {"format": "json", "perLoggerLevels": {"quiet": "ERROR"}}, "extraConfig": {"json": 1}, "deployment": {"templateVersion": 2}}),
    );
    let (_, log) = python(
        SCRIPT,
        &with_dashboard("dash", &given, |dashboard| dashboard.settings),
    );
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(lines.len(), 2);
    assert_eq!(
        [
            &lines[0]["message"],
            &lines[0]["level"],
            &lines[0]["logger"]
        ],
        ["😀 \"b\"\n\\", "INFO", "a"]
    );
    assert_eq!(lines[1]["exception"], "ValueError: d");
}

fn random_text(random: &mut fastrand::Rng) -> String {
    const AWKWARD: [&str; 14] = [
        "\"",
        "'",
        "\\",
        "\n",
        "\r",
        "\0",
        "\u{7f}",
        "\u{2028}",
        "\u{feff}",
        "😀",
        "\"\"\"",
        "\\N{DASH}",
        "{x}%s",
        "\"+str(exit(3))+\"",
    ];
    let part = |random: &mut fastrand::Rng| match random.u8(..3) {
        0 => random.char(..).to_string(),
        1 => random.alphanumeric().to_string(),
        _ => random.choice(AWKWARD).unwrap().into(),
    };
    (0..random.usize(..8)).map(|_| part(random)).collect()
}

fn random_value(random: &mut fastrand::Rng, depth: usize) -> Value {
    match random.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => random.i64(..).into(),
        3 => random.u64(..).into(),
        4 => f64::from_bits(random.u64(..)).into(),
        5 => random_text(random).into(),
        6 => (0..random.usize(..4))
            .map(|_| random_value(random, depth - 1))
            .collect(),
        _ => (0..random.usize(..4))
            .map(|_| (random_text(random), random_value(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn any_value_or_label_comes_out_of_python_as_it_went_in() {
    let random = &mut fastrand::Rng::with_seed(2026);
    let deepest = (0..32).fold(json!(1), |inner, _| json!({"a": inner}));
    let cases: Vec<_> = (0..2000)
        .map(|_| (random_value(random, 4), random_text(random)))
        .chain([(deepest, String::new())])
        .collect();
    let specs = cases.iter().map(|(value, text)| {
        let mut given = spec(json!({
            "websso": {"enabled": true, "choices": [{"id": "credentials", "label": text}]},
            "multiDomain": {"enabled": true, "domainDropdown": true, "domainChoices": [{"name": text, "label": text}]},
            "logging": {"perLoggerLevels": {format!("{text}."): "INFO"}},
        }));
        given.extra_config.insert("VALUE".into(), Packed::from(value));
        given
    });
    let read = evaluated(&specs.collect::<Vec<_>>());
    assert_eq!(read.len(), cases.len());
    for ((value, text), read) in cases.iter().zip(read) {
        assert_eq!(read.get("VALUE"), Some(value));
        assert_eq!(read["WEBSSO_CHOICES"], json!([["credentials", text]]));
        assert_eq!(
            read["OPENSTACK_KEYSTONE_DOMAIN_CHOICES"],
            json!([[text, text]])
        );
        assert_eq!(
            read["LOGGING"]["loggers"],
            json!({format!("{text}."): {"level": "INFO"}})
        );
    }
}

#[test]
fn a_name_that_is_admitted_as_a_setting_is_a_plain_assignment_in_python() {
    const SCRIPT: &str = "import ast, json, keyword, sys
for name in json.load(sys.stdin):
    [statement] = ast.parse(name + ' = 1').body
    assert statement.targets[0].id == name
    compile(name + ' = 1', '', 'exec')
print(*keyword.kwlist)";
    let random = &mut fastrand::Rng::with_seed(7);
    let is_admitted = |name: &str| crate::meta::names::setting_name_problem(name).is_none();
    let names = (0..5000)
        .map(|_| random_text(random))
        .chain(["_", "match", "__debug__", "__all__"].map(Into::into));
    let admitted: Vec<_> = names.filter(|name| is_admitted(name)).collect();
    assert!(admitted.len() > 100);
    let (keywords, _) = python(SCRIPT, &json!(admitted).to_string());
    assert_eq!(
        keywords
            .split_whitespace()
            .filter(|keyword| is_admitted(keyword))
            .count(),
        0
    );
}

#[test]
fn fuzzed_specs_are_refused_or_else_stay_admitted_and_render() {
    let seeds = vec![
        spec_json(json!({})),
        yaml(include_str!("golden/everything.horizon.yaml")),
        yaml(include_str!("golden/production.horizon.yaml")),
        yaml(include_str!("../../examples/fleet.yaml"))["spec"].take(),
    ];
    Fuzzer::of_json(seeds).run(1000, |given| {
        let mut stored = given.clone();
        let verdict = if given.get("template").is_some() {
            offline::fleet::admit(&mut stored, None).verdict
        } else {
            let admitted = offline::horizon::admit("dash", &mut stored);
            if let Some(spec) = &admitted.spec {
                let mut again = stored.clone();
                assert_eq!(
                    offline::horizon::admit("dash", &mut again).verdict.errors,
                    []
                );
                assert_eq!(again, stored);
                let (key, options) = (Key::new("ns", "dash"), Options::default());
                let dashboard =
                    Dashboard::new(&key, Validated::new("dash", spec).unwrap(), &options);
                assert!(table::children(&dashboard).len() > 2);
            }
            admitted.verdict
        };
        verdict
            .errors
            .first()
            .map(|error| error.path.clone())
            .unwrap_or_default()
    });
}

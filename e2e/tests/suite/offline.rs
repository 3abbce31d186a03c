//! `validate` and `render` on files as people save them, and the other commands that need no cluster.

use std::process::Command;

use e2e::{
    documents,
    operator::{cli, run},
    process::Sandbox,
    repository, tools,
};

use crate::prelude::*;

fn example(name: &str) -> String {
    e2e::process::read(&repository("examples").join(name))
}

#[test]
fn a_manifest_renders_the_same_however_it_was_saved() {
    let clean = example("on-targets.yaml");
    let (expected, objects) = (cli("render -f -", &clean).ok(), documents(&clean));
    assert_eq!(documents(&expected).len(), 9);
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let others = "---\n# nothing\n---\n{apiVersion: v1, kind: Secret}\n---\n{apiVersion: horizon.openstack.org/v1beta1, kind: Horizon}\n---\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let saved = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("{others}{clean}{others}"),
        format!("{:#}\n{:#}", objects[0], objects[1]),
        format!("\u{feff}{list}"),
        list,
    ];
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(cli("render -f -", bytes).ok(), expected);
    }
    let json: Value = serde_json::from_str(&cli("render -f - -o json", &clean).ok()).unwrap();
    assert_eq!(
        (&json["kind"], items(&json["items"])),
        (&json!("List"), &documents(&expected)[..])
    );
    let settings = cli("render -f - -o settings", example("on-the-hub.yaml")).ok();
    assert_eq!(
        documents(&cli("render -f -", example("on-the-hub.yaml")).ok())[0]["data"]["local_settings.py"],
        settings
    );
}

#[test]
fn validate_names_the_file_the_document_and_the_field_of_every_fault() {
    let (folder, good) = (
        Sandbox::new("manifests").unwrap(),
        example("on-the-hub.yaml"),
    );
    folder.write("good.yml", &good);
    folder.write("notes.txt", "{not yaml");
    folder.write("deep/broken.yaml", "kind: Horizon\na: [1");
    folder.write(
        "deep/tag.yaml",
        format!("{good}---\n{}", good.replace("\"2026.1\"", "2026.1")),
    );
    folder.write("kind.yaml", good.replace("kind: Horizon", "kind: Horizn"));
    folder.write("twice.yaml", format!("{good}  cache: {{}}\n"));
    let outcome = cli(
        &format!("validate -f {} -f /nowhere", folder.folder.display()),
        "",
    );
    assert_eq!(outcome.stdout.lines().count(), 2);
    let complaints = outcome.refusal();
    for part in [
        "deep/broken.yaml: ",
        "deep/tag.yaml: document 2: Horizon central: spec.image.tag: ",
        "quote it, as in \"2026.1\"",
        "kind: Unsupported value: \"Horizn\"",
        "twice.yaml: ",
        "/nowhere: No such file",
        "5 invalid, 2 valid",
    ] {
        assert_contains(&complaints, part);
    }
    assert_eq!(
        cli("render -f -", good.replace("2026.1", "2025.1")).stdout,
        ""
    );
    cli(
        &format!("validate -f {}", repository("examples").display()),
        "",
    )
    .ok();
}

#[test]
fn yaml_is_read_as_kubectl_reads_it() {
    let with = |extra: &str| format!("{}  {extra}\n", example("on-the-hub.yaml"));
    assert_contains(
        &cli(
            "validate -f -",
            with("deployment: {verticalAutoscaling: {updateMode: Off}}"),
        )
        .refusal(),
        "quote it",
    );
    let settings = cli(
        "render -f - -o settings",
        with("extraConfig: {V: [yes, 0644, ~, '1.10', 1e3, {1: a}]}"),
    )
    .ok();
    assert_contains(
        &settings,
        r#"V = [True, 420, None, "1.10", 1000, {"1": "a"}]"#,
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let bomb = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, level| {
        text + &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)
    });
    for (input, cause) in [
        ("#".repeat(33 << 20), "32 MiB"),
        ("[".repeat(100_000), "stdin: "),
        (bomb, "stdin: "),
    ] {
        assert_contains(&cli("validate -f -", input).refusal(), cause);
    }
}

#[test]
fn render_previews_a_fleet_on_the_registrations_of_its_input() {
    let registration = |name, labels: Value, namespaces| {
        let labels = merged(labels, json!({e2e::world::REGISTRATION_LABEL: "true"}));
        object(
            "Secret",
            name,
            json!({"metadata": {"labels": labels}, "stringData": {"namespaces": namespaces}}),
        )
    };
    let clusters = [
        registration("a", json!({"env": "prod", "ring": "canary"}), "openstack"),
        object(
            "TargetCluster",
            "b",
            json!({"metadata": {"labels": {"env": "prod"}}}),
        ),
        registration("barred", json!({"env": "prod"}), "other"),
        registration("test", json!({"env": "test"}), "openstack"),
    ];
    let input = format!(
        "{}---\n{}",
        example("fleet.yaml"),
        json!({"kind": "List", "items": clusters})
    );
    let children = documents(&cli("render -f -", &input).ok());
    let deployments = children
        .iter()
        .filter(|child| child["kind"] == "Deployment");
    let replicas: Value = deployments
        .map(|deployment| (name_of(deployment), deployment["spec"]["replicas"].clone()))
        .collect();
    assert_eq!(replicas, json!({"dashboard-a": 1, "dashboard-b": 3}));
    assert_contains(
        &cli("render -f - -o settings", &input).ok(),
        "https://keystone.b.example.com/v3",
    );
    let lacking = input.replace("${cluster.name}", "${cluster.labels.ring}");
    assert_contains(
        &cli("validate -f -", lacking).refusal(),
        "member dashboard-b: spec: Invalid value: \"object\": cluster b has no label ring",
    );
}

#[test]
fn the_command_line_describes_itself() {
    assert_eq!(
        cli("--version", "").ok(),
        format!("horizon-operator {}\n", env!("CARGO_PKG_VERSION"))
    );
    assert_contains(&cli("--help", "").ok(), "Examples:");
    assert_contains(&cli("completions bash", "").ok(), "--target-kubeconfig");
    assert_eq!(cli("run --metrics-bind-address nonsense", "").code, 2);
}

#[test]
fn as_kubectls_plugin_it_starts_no_operator_unasked() {
    let sandbox = Sandbox::new("plugin").unwrap();
    let link = sandbox.folder.join("kubectl-horizon");
    std::os::unix::fs::symlink(tools::operator(), link).unwrap();
    let plugin = |line: &str, input: &str| {
        let mut kubectl = Command::new(tools::find("kubectl").unwrap());
        kubectl.env_clear().env("PATH", &sandbox.folder);
        run(kubectl.arg("horizon").args(line.split_whitespace()), input)
    };
    let verdict = plugin("validate -f -", &example("on-the-hub.yaml"));
    assert_contains(&verdict.ok(), ": valid");
    assert_contains(
        &plugin("status -h", "").ok(),
        "Usage: kubectl horizon status",
    );
    for line in ["", "--leader-elect"] {
        let outcome = plugin(line, "");
        assert_eq!(outcome.code, 2, "{outcome:?}");
        assert_contains(&outcome.stderr, "Usage: kubectl horizon <COMMAND>");
    }
}

#[test]
fn validate_gives_its_answers_as_json_and_still_fails() {
    let good = example("on-the-hub.yaml");
    let both = format!("{good}---\n{}", good.replace("\"2026.1\"", "2026.1"));
    let outcome = cli("validate -f - -f /nowhere -o json", both);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(outcome.refusal(), "error: 2 invalid, 1 valid\n");
    let [good, bad] = items(&report["manifests"]) else {
        panic!("{report}")
    };
    assert_eq!(
        json!([
            report["valid"],
            good["valid"],
            bad["source"],
            bad["errors"][0]["field"]
        ]),
        json!([false, true, "stdin: document 2", "spec.image.tag"])
    );
    assert_contains(text(&report["unreadable"][0]), "/nowhere: No such file");
}

#[test]
fn a_document_without_a_kind_or_an_api_version_is_named_and_an_empty_one_is_not() {
    let good = example("on-the-hub.yaml");
    for (document, complaint) in [
        ("spec: {}", "kind: Required value"),
        (
            "{apiVersion: v1, metadata: {name: a}}",
            "kind: Required value",
        ),
        ("{kind: Secret}", "apiVersion: Required value"),
        ("just words", "kind: Required value"),
    ] {
        let refusal = cli("validate -f -", format!("{good}---\n{document}\n")).refusal();
        assert_contains(&refusal, "stdin: document 2");
        assert_contains(&refusal, complaint);
    }
    cli("validate -f -", format!("---\n# nothing\n---\n{good}---\n")).ok();
}

#[test]
fn what_is_no_whole_report_of_a_site_is_refused_with_its_cause() {
    let whole = r#"{"horizon_site_report": 1, "settings": {"SECRET_KEY": "hush"}}"#;
    for (input, cause) in [
        ("", "is no report"),
        (&whole[..55], "cut short"),
        (whole, "cut short"),
        (
            r#"{"horizon_site_report": 1, "settings": "hush"}"#,
            "at settings",
        ),
        (r#"{"horizon_site_report": 2}"#, "another release"),
        (&example("on-the-hub.yaml"), "is no report"),
    ] {
        let refusal = cli("migrate convert -f - --image a:2026.1", input).refusal();
        assert!(
            refusal.contains(cause) && !refusal.contains("hush"),
            "{refusal}"
        );
    }
}

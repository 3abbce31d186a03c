use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};

use super::{allowed::Plugins, call::Call};
use crate::{
    meta::Data,
    registry::registration::{Registration, argo_config, single_context},
};

const PLUGINS: &str = r"
plugins:
  - name: argocd-k8s-auth
    command: /plugins/auth
    args: [--quiet]
    env: {AWS_REGION: eu-west-1}
    allowedArgs: [aws, --cluster-name, --role-arn, 'arn:aws:iam::1:role/[\w-]+', '[a-z0-9-]+']
    allowedHosts: ['.*\.eks\.invalid']
  - {name: generous, command: /plugins/generous, allowedArgs: ['.*'], allowedHosts: ['.*']}
  - {name: azure, command: /plugins/azure, allowedEnv: [AZURE_CLIENT_ID], allowedHosts: ['.*']}
  - {name: plain, command: /plugins/plain, allowedHosts: ['.*']}
  - {name: hostless, command: /plugins/hostless}
";

fn call_of(registration: &Registration) -> Result<Call, String> {
    let host = registration.config.cluster_url.host().unwrap();
    Plugins::parse(PLUGINS)
        .unwrap()
        .call_for(registration.plugin.as_ref().unwrap(), host)
}

fn call(cluster: &Value, exec: &Value) -> Result<Call, String> {
    let kubeconfig = single_context(cluster, &json!({"exec": exec}));
    call_of(&Registration::of(serde_json::from_value(kubeconfig).unwrap()).unwrap())
}

#[test]
fn a_registration_picks_a_plugin_by_name_and_brings_no_path_or_variable() {
    let variable = |value| json!([{"name": "AWS_REGION", "value": value}]);
    for (exec, refusal) in [
        (json!({"command": "plain"}), None),
        (json!({"command": "hostless"}), Some("allowedHosts")),
        (
            json!({"command": "/plugins/plain"}),
            Some("not the name of a credential plugin"),
        ),
        (
            json!({"command": "plain", "args": ["x"]}),
            Some("argument 1 matches none"),
        ),
        (
            json!({"command": "plain", "env": variable("eu-west-1")}),
            Some("sets a variable"),
        ),
        (
            json!({"command": "argocd-k8s-auth", "env": variable("eu-west-1")}),
            None,
        ),
        (
            json!({"command": "argocd-k8s-auth", "env": variable("us-east-1")}),
            Some("sets a variable"),
        ),
        (
            json!({"command": "argocd-k8s-auth", "args": ["aws", "a b"]}),
            Some("argument 2 matches none"),
        ),
        (
            json!({"command": "generous", "args": ["--file=/token"]}),
            Some("argument 1 is a path"),
        ),
        (
            json!({"command": "generous", "args": ["a/../b"]}),
            Some("argument 1 is a path"),
        ),
        (
            json!({"command": "generous", "args": vec!["a"; 33]}),
            Some("more than 32"),
        ),
    ] {
        match (
            call(&json!({"server": "https://a.eks.invalid"}), &exec).err(),
            refusal,
        ) {
            (Some(problem), Some(part)) => assert!(problem.contains(part), "{problem}"),
            (problem, _) => assert_eq!(problem.as_deref(), refusal, "{exec}"),
        }
    }
    for cluster in [
        json!({"server": "https://a.eks.invalid.example"}),
        json!({"server": "https://a.eks.invalid", "proxy-url": "http://other.invalid"}),
    ] {
        let elsewhere = call(&cluster, &json!({"command": "argocd-k8s-auth"}));
        assert!(
            elsewhere.err().unwrap().contains("allowedHosts"),
            "{cluster}"
        );
    }
}

#[test]
fn argo_cd_s_aws_settings_become_the_arguments_of_its_own_plugin() {
    let config =
        json!({"awsAuthConfig": {"clusterName": "edge", "roleARN": "arn:aws:iam::1:role/hub"}});
    let data = Data::from_iter([
        ("server", "https://a.eks.invalid"),
        ("config", &config.to_string()),
    ]);
    let call =
        call_of(&Registration::of(argo_config::kubeconfig(&data).unwrap()).unwrap()).unwrap();
    assert_eq!(
        call.arguments.join(" "),
        "--quiet aws --cluster-name edge --role-arn arn:aws:iam::1:role/hub"
    );
    let info: Value = serde_json::from_str(&call.environment["KUBERNETES_EXEC_INFO"]).unwrap();
    assert_eq!(
        info["spec"],
        json!({"interactive": false, "cluster": {"server": "https://a.eks.invalid"}})
    );
}

#[test]
fn a_faulty_list_names_its_fault() {
    for (entries, part) in [
        ("{name: a, command: a}", "absolute path"),
        ("{name: a/b, command: /a}", "slash"),
        (
            "{name: a, command: /a}, {name: a, command: /b}",
            "an earlier one",
        ),
        ("{name: a, command: /a, timeoutSeconds: 0}", "from 1 to 300"),
        (
            "{name: a, command: /a, allowedArgs: ['(']}",
            "unclosed group",
        ),
        ("{name: a, command: /a, arguments: []}", "unknown field"),
    ] {
        let problem = Plugins::parse(&format!("plugins: [{entries}]"))
            .err()
            .unwrap();
        assert!(problem.contains(part), "{problem}");
    }
}

#[tokio::test]
async fn a_plugin_that_misbehaves_is_named_and_its_output_is_not_quoted() {
    for (script, message, complaint) in [
        (
            "echo secret; echo a >&2; echo denied >&2; exit 3",
            "failed (exit status: 3)",
            "denied",
        ),
        ("echo secret", "printed no ExecCredential in JSON", ""),
        (
            r#"echo '{"status": {"token": ""}}'"#,
            "gave neither a token nor a client certificate",
            "",
        ),
        ("yes secret", "printed more than 64 KiB", ""),
        (
            "echo waiting >&2; sleep 600 & wait",
            "gave no answer within 2 s",
            "waiting",
        ),
    ] {
        let call = Call {
            name: "sh".into(),
            command: "/bin/sh".into(),
            arguments: vec!["-c".into(), script.into()],
            environment: BTreeMap::new(),
            deadline: Duration::from_secs(2),
        };
        let failure = call.run().await.err().unwrap();
        assert_eq!(
            (failure.message, &*failure.complaint),
            (format!("plugin sh {message}"), complaint)
        );
    }
}

#[test]
fn argo_cd_s_config_and_the_allowed_variables_reach_the_plugin() {
    let call = |exec: Value| {
        let config = json!({"execProviderConfig": exec}).to_string();
        let data = Data::from_iter([("server", "https://a.invalid"), ("config", &config)]);
        call_of(&Registration::of(argo_config::kubeconfig(&data).unwrap()).unwrap())
    };
    let exec = json!({"command": "azure", "config": {"clusterName": "edge"}, "env": {"AZURE_CLIENT_ID": "1234"}});
    let environment = call(exec).unwrap().environment;
    assert_eq!(environment["AZURE_CLIENT_ID"], "1234");
    let info: Value = serde_json::from_str(&environment["KUBERNETES_EXEC_INFO"]).unwrap();
    assert_eq!(
        info["spec"]["cluster"]["config"],
        json!({"clusterName": "edge"})
    );

    for (env, refusal) in [
        (json!({"LD_PRELOAD": "x.so"}), "not among its allowedEnv"),
        (
            json!({"AZURE_CLIENT_ID": "/var/run/token"}),
            "AZURE_CLIENT_ID is a path",
        ),
    ] {
        let problem = call(json!({"command": "azure", "env": env})).err().unwrap();
        assert!(problem.contains(refusal), "{problem}");
    }
}

//! The keys `server`, `config` and `namespaces` of a Secret, read as Argo CD reads them.

use kube::config::Kubeconfig;
use serde_json::{Value, json};

use super::{namespaces::Namespaces, single_context};
use crate::meta::Data;

pub const SERVER_KEY: &str = "server";
const MALFORMED: &str = "key config is not Argo CD's JSON cluster configuration";

/// Empty entries are skipped, and an empty list means all.
pub fn namespaces(data: &Data) -> Result<Namespaces, String> {
    let list = String::from_utf8_lossy(data.get("namespaces").unwrap_or_default());
    let names: Vec<_> = list
        .split(',')
        .filter(|name| !name.trim().is_empty())
        .collect();
    if names.is_empty() {
        return Ok(Namespaces::All);
    }
    Namespaces::parse(names.join(",").as_bytes())
}

pub fn server(data: &Data) -> String {
    let text = String::from_utf8_lossy(data.get(SERVER_KEY).unwrap_or_default());
    let server = text.trim().trim_end_matches('/');
    if server.contains("://") {
        server.into()
    } else {
        format!("https://{server}")
    }
}

pub fn kubeconfig(data: &Data) -> Result<Kubeconfig, String> {
    let config = match data.get("config").unwrap_or_default() {
        [] => json!({}),
        bytes => serde_json::from_slice(bytes)
            .ok()
            .filter(Value::is_object)
            .ok_or(MALFORMED)?,
    };
    let tls = field(&config, "tlsClientConfig");
    let mut cluster = json!({
        "server": server(data),
        "proxy-url": field(&config, "proxyUrl"),
        "insecure-skip-tls-verify": field(tls, "insecure"),
        "tls-server-name": field(tls, "serverName"),
        "certificate-authority-data": field(tls, "caData"),
    });
    let for_the_plugin = field(field(&config, "execProviderConfig"), "config");
    if !for_the_plugin.is_null() {
        cluster["extensions"] =
            json!([{"name": "client.authentication.k8s.io/exec", "extension": for_the_plugin}]);
    }
    let mut user = login(&config);
    user["client-certificate-data"] = field(tls, "certData").clone();
    user["client-key-data"] = field(tls, "keyData").clone();
    serde_json::from_value(single_context(&cluster, &user)).map_err(|_| MALFORMED.into())
}

/// The first that is given counts.
fn login(config: &Value) -> Value {
    let [aws, exec, token] =
        ["awsAuthConfig", "execProviderConfig", "bearerToken"].map(|name| field(config, name));
    if !aws.is_null() {
        return json!({"exec": {"command": "argocd-k8s-auth", "args": aws_arguments(aws)}});
    }
    if !exec.is_null() {
        let variables = field(exec, "env").as_object().into_iter().flatten();
        let env: Vec<_> = variables
            .map(|(name, value)| json!({"name": name, "value": value}))
            .collect();
        return json!({"exec": {"command": field(exec, "command"), "args": field(exec, "args"), "env": env}});
    }
    if !token.is_null() {
        return json!({"token": token});
    }
    let password = field(config, "password").as_str().unwrap_or_default();
    match field(config, "username") {
        Value::Null => json!({}),
        name => json!({"username": name, "password": password}),
    }
}

/// What Argo CD passes to its own plugin.
fn aws_arguments(aws: &Value) -> Vec<Value> {
    let mut arguments = vec![json!("aws")];
    for (flag, name) in [
        ("--cluster-name", "clusterName"),
        ("--role-arn", "roleARN"),
        ("--profile", "profile"),
    ] {
        let value = field(aws, name);
        if !value.is_null() {
            arguments.extend([flag.into(), value.clone()]);
        }
    }
    arguments
}

/// Go matches a field's name in any case, and doesn't tell an empty text from none.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    let found = fields.find(|(key, value)| key.eq_ignore_ascii_case(name) && *value != "");
    found.map_or(&Value::Null, |(_, value)| value)
}

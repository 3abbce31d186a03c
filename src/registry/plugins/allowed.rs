//! The plugins that the administrator has listed, and what a registration may ask of them. Pure.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use kube::config::ExecConfig;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::Call;

const MOST_ARGUMENTS: usize = 32;
const LONGEST_TIMEOUT_SECONDS: u64 = 300;

/// What a registration's `exec` asks for.
pub struct Request {
    name: String,
    arguments: Vec<String>,
    environment: BTreeMap<String, String>,
    /// As a plugin is told of it.
    cluster: Value,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plugins {
    plugins: Vec<Plugin>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Plugin {
    pub name: String,
    command: PathBuf,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Each argument that a registration adds must match one of these.
    #[serde(default)]
    allowed_args: Vec<Pattern>,
    /// The names of the variables that a registration may set.
    #[serde(default)]
    allowed_env: Vec<String>,
    /// The hosts that its credentials may be sent to.
    #[serde(default)]
    allowed_hosts: Vec<Pattern>,
    #[serde(default = "default_api_version")]
    api_version: String,
    #[serde(default = "default_timeout")]
    timeout_seconds: u64,
}

/// A regular expression that must match a whole text.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

fn default_api_version() -> String {
    "client.authentication.k8s.io/v1".into()
}

fn default_timeout() -> u64 {
    20
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, regex::Error> {
        Regex::new(&format!("^(?:{pattern})$")).map(Self)
    }
}

impl Request {
    pub fn of(exec: ExecConfig) -> Self {
        let variables = exec.env.into_iter().flatten().map(|mut variable| {
            let mut take = |field| variable.remove(field).unwrap_or_default();
            (take("name"), take("value"))
        });
        Self {
            name: exec.command.unwrap_or_default(),
            arguments: exec.args.unwrap_or_default(),
            environment: variables.collect(),
            cluster: json!(exec.cluster),
        }
    }
}

impl Plugins {
    /// From YAML or JSON.
    pub fn parse(text: &str) -> Result<Self, String> {
        // The lines around an error may hold a secret.
        let parsed: Self =
            serde_saphyr::from_str(text).map_err(|error| error.without_snippet().to_string())?;
        for (index, plugin) in parsed.plugins.iter().enumerate() {
            let problem = if plugin.name.is_empty() || plugin.name.contains('/') {
                "its name must not be empty, or hold a slash"
            } else if parsed.plugins[..index]
                .iter()
                .any(|other| other.name == plugin.name)
            {
                "an earlier one has that name"
            } else if !plugin.command.is_absolute() {
                "its command must be an absolute path"
            } else if !(1..=LONGEST_TIMEOUT_SECONDS).contains(&plugin.timeout_seconds) {
                "timeoutSeconds must be from 1 to 300"
            } else {
                continue;
            };
            return Err(format!("plugin {:?}: {problem}", plugin.name));
        }
        Ok(parsed)
    }

    /// In the administrator's order.
    pub fn all(&self) -> &[Plugin] {
        &self.plugins
    }

    /// `host` is the one that will get the credential.
    pub fn call_for(&self, request: &Request, host: &str) -> Result<Call, String> {
        let Some(plugin) = self.plugins.iter().find(|it| it.name == request.name) else {
            return Err(format!(
                "exec is refused, since its command {:?} is not the name of a credential plugin; {}",
                request.name.chars().take(64).collect::<String>(),
                self.listing()
            ));
        };
        if let Some(problem) = plugin.objection(request, host) {
            return Err(format!(
                "plugin {} is refused, since {problem}",
                plugin.name
            ));
        }
        let mut environment = plugin.env.clone();
        environment.extend(request.environment.clone());
        let spec = json!({"interactive": false, "cluster": request.cluster});
        let info =
            json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
        environment.insert("KUBERNETES_EXEC_INFO".into(), info.to_string());
        Ok(Call {
            name: plugin.name.clone(),
            command: plugin.command.clone(),
            arguments: [&plugin.args[..], &request.arguments].concat(),
            environment,
            deadline: Duration::from_secs(plugin.timeout_seconds),
        })
    }

    pub fn listing(&self) -> String {
        let names: Vec<_> = self.plugins.iter().map(|it| it.name.as_str()).collect();
        if names.is_empty() {
            "--credential-plugins lists none".into()
        } else {
            format!("--credential-plugins lists {}", names.join(", "))
        }
    }
}

impl Plugin {
    pub fn takes_arguments(&self) -> bool {
        !self.allowed_args.is_empty()
    }

    /// Arguments and values may be secret, so none is quoted.
    fn objection(&self, request: &Request, host: &str) -> Option<String> {
        let matches =
            |patterns: &[Pattern], text: &str| patterns.iter().any(|it| it.0.is_match(text));
        // With a CA of its own, a registration's proxy could read the credential too.
        let proxy = request.cluster["proxy-url"]
            .as_str()
            .and_then(|url| url.parse::<http::Uri>().ok());
        for host in [Some(host), proxy.as_ref().and_then(http::Uri::host)]
            .into_iter()
            .flatten()
        {
            if !matches(&self.allowed_hosts, host) {
                return Some(format!(
                    "{host} is not among its allowedHosts, which list the servers that may get its credential"
                ));
            }
        }
        for (name, value) in &request.environment {
            // Repeating what the administrator has set changes nothing.
            if self.env.get(name) == Some(value) {
                continue;
            }
            if !self.allowed_env.contains(name) {
                return Some(
                    "the registration sets a variable that is not among its allowedEnv".into(),
                );
            }
            if looks_like_a_path(value) {
                return Some(format!("the variable {name} is a path"));
            }
        }
        if request.arguments.len() > MOST_ARGUMENTS {
            return Some(format!("it is given more than {MOST_ARGUMENTS} arguments"));
        }
        for (number, argument) in (1..).zip(&request.arguments) {
            if looks_like_a_path(argument) {
                return Some(format!("argument {number} is a path"));
            }
            if !matches(&self.allowed_args, argument) {
                return Some(format!("argument {number} matches none of its allowedArgs"));
            }
        }
        None
    }
}

/// A guard against too generous a pattern. A slash alone is no sign: a role's ARN has one.
fn looks_like_a_path(argument: &str) -> bool {
    let starts = ["/", "./", "~", "file:", "fileb:"];
    argument.contains("../")
        || argument
            .split('=')
            .any(|part| starts.iter().any(|start| part.starts_with(start)))
}

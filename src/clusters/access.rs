//! What the operator may do on a target: as RBAC manifests, and as a check of a credential.

use std::collections::BTreeSet;

use k8s_openapi::api::authorization::v1::{ResourceRule, SubjectRulesReviewStatus};
use serde_json::{Value, json};

use crate::{
    k8s::client::{Connection, Result},
    meta::{Key, Kind, Scope, kinds, labels},
};

/// Holds the service accounts on a target.
pub const NAMESPACE: &str = "horizon-operator-access";
/// On a registration: the service account, as namespace/name, whose token the operator renews.
pub const SERVICE_ACCOUNT: &str = "horizon.c5c3.io/service-account";
/// On a registration: the lifetime in seconds to ask for.
pub const TOKEN_SECONDS: &str = "horizon.c5c3.io/token-seconds";
pub const DEFAULT_TOKEN_SECONDS: u64 = 24 * 3600;
/// On each object of a grant: the service account's name.
pub const GRANT_LABEL: &str = "horizon.c5c3.io/grant";

const MANAGE: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];
const OBSERVE: &[&str] = &["list", "watch"];

struct Rule {
    kind: Kind,
    subresource: &'static str,
    verbs: &'static [&'static str],
    only: Option<String>,
    /// What is lost without it. Empty if no dashboard can run.
    enables: &'static str,
}

fn rule(kind: Kind, verbs: &'static [&'static str], enables: &'static str) -> Rule {
    Rule {
        kind,
        subresource: "",
        verbs,
        only: None,
        enables,
    }
}

fn namespaced_rules() -> Vec<Rule> {
    vec![
        rule(kinds::CONFIG_MAP, MANAGE, ""),
        rule(kinds::SERVICE, MANAGE, ""),
        rule(kinds::DEPLOYMENT, MANAGE, ""),
        rule(kinds::PDB, MANAGE, ""),
        rule(kinds::SECRET, &["get", "list", "watch"], ""),
        rule(
            kinds::SECRET,
            &["create", "patch", "delete"],
            "copies of the hub's Secrets",
        ),
        rule(kinds::HPA, MANAGE, "autoscaling"),
        rule(kinds::VPA, MANAGE, "verticalAutoscaling"),
        rule(kinds::ROUTE, MANAGE, "gateway"),
        rule(kinds::NETWORK_POLICY, MANAGE, "networkPolicy"),
        rule(kinds::INGRESS, MANAGE, "ingress"),
        rule(kinds::POD, OBSERVE, "saying why pods don't come up"),
        rule(kinds::REPLICA_SET, &["list"], "pruning during a rollout"),
        rule(kinds::SECRET_STORE, OBSERVE, "the secret-store gate"),
        Rule {
            subresource: "/proxy",
            ..rule(kinds::SERVICE, &["get"], "the login-page probe")
        },
    ]
}

fn cluster_rules() -> Vec<Rule> {
    vec![
        rule(
            kinds::CLUSTER_SECRET_STORE,
            OBSERVE,
            "the secret-store gate",
        ),
        rule(
            kinds::PRIORITY_CLASS,
            &["get"],
            "the PriorityClass check at admission",
        ),
        Rule {
            only: Some("kube-system".into()),
            ..rule(
                kinds::NAMESPACE,
                &["get"],
                "telling this cluster from another",
            )
        },
    ]
}

impl Rule {
    fn resource(&self) -> String {
        format!("{}{}", self.kind.plural, self.subresource)
    }

    fn manifest(&self) -> Value {
        let mut rule = json!({"apiGroups": [self.kind.group()], "resources": [self.resource()], "verbs": self.verbs});
        self.only
            .iter()
            .for_each(|name| rule["resourceNames"] = json!([name]));
        rule
    }

    fn missing_verbs(&self, granted: &[ResourceRule]) -> Vec<&'static str> {
        let has =
            |list: &[String], item: &str| list.iter().any(|entry| entry == "*" || entry == item);
        let applies = |grant: &&ResourceRule| {
            let names = grant.resource_names.as_deref().unwrap_or_default();
            has(
                grant.api_groups.as_deref().unwrap_or_default(),
                self.kind.group(),
            ) && has(
                grant.resources.as_deref().unwrap_or_default(),
                &self.resource(),
            ) && (names.is_empty() || self.only.as_ref().is_some_and(|name| names.contains(name)))
        };
        let is_granted = |verb: &str| {
            granted
                .iter()
                .filter(applies)
                .any(|grant| has(&grant.verbs, verb))
        };
        self.verbs
            .iter()
            .copied()
            .filter(|verb| !is_granted(verb))
            .collect()
    }
}

/// The objects that give `account` its access, for all namespaces or for some.
pub fn grant(account: &str, namespaces: Option<&BTreeSet<String>>) -> Vec<(Kind, Key, Value)> {
    let object = |kind: Kind, namespace: &str, name: &str, mut manifest: Value| {
        manifest["apiVersion"] = kind.api_version.into();
        manifest["kind"] = kind.name.into();
        manifest["metadata"] = json!({"name": name});
        if kind != kinds::NAMESPACE {
            manifest["metadata"]["labels"] = json!(labels::of([(GRANT_LABEL, account)]));
        }
        if !namespace.is_empty() {
            manifest["metadata"]["namespace"] = namespace.into();
        }
        (kind, Key::new(namespace, name), manifest)
    };
    let role = |namespace: &str, name: &str, rules: &[Rule]| {
        let (role, binding) = match namespace {
            "" => (kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING),
            _ => (kinds::ROLE, kinds::ROLE_BINDING),
        };
        let subjects = json!([{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": account}]);
        let role_ref = json!({"apiGroup": role.group(), "kind": role.name, "name": name});
        [
            object(
                role,
                namespace,
                name,
                json!({"rules": rules.iter().map(Rule::manifest).collect::<Value>()}),
            ),
            object(
                binding,
                namespace,
                name,
                json!({"roleRef": role_ref, "subjects": subjects}),
            ),
        ]
    };
    let renewal = Rule {
        subresource: "/token",
        only: Some(account.into()),
        ..rule(kinds::SERVICE_ACCOUNT, &["create"], "")
    };

    let mut objects = vec![
        object(kinds::NAMESPACE, "", NAMESPACE, json!({})),
        object(
            kinds::SERVICE_ACCOUNT,
            NAMESPACE,
            account,
            json!({"automountServiceAccountToken": false}),
        ),
    ];
    objects.extend(role(NAMESPACE, &format!("{account}:token"), &[renewal]));
    objects.extend(role("", &format!("{account}:cluster"), &cluster_rules()));
    for namespace in scopes(namespaces) {
        objects.extend(role(
            namespace,
            &format!("{account}:dashboards"),
            &namespaced_rules(),
        ));
    }
    objects
}

fn scopes(namespaces: Option<&BTreeSet<String>>) -> Vec<&str> {
    namespaces.map_or(vec![""], |namespaces| {
        namespaces.iter().map(String::as_str).collect()
    })
}

#[derive(Clone, Default)]
pub struct Review {
    pub missing: Vec<String>,
    /// Something is missing without which no dashboard can run.
    pub blocks: bool,
}

/// Asks the cluster what the connection's own credential may do.
pub async fn review(
    connection: &Connection,
    namespaces: Option<&BTreeSet<String>>,
) -> Result<Review> {
    let mut review = Review::default();
    let checks = scopes(namespaces)
        .into_iter()
        .map(|namespace| (namespace, namespaced_rules()));
    for (namespace, rules) in checks.chain([("", cluster_rules())]) {
        // In a namespace that doesn't exist, only cluster-wide grants apply.
        let asked = if namespace.is_empty() {
            "horizon-operator-nowhere"
        } else {
            namespace
        };
        let answer = connection
            .create(
                kinds::RULES_REVIEW,
                &Scope::Cluster,
                &json!({"spec": {"namespace": asked}}),
            )
            .await?;
        let granted: SubjectRulesReviewStatus = answer.status().unwrap_or_default();
        for rule in rules {
            let verbs = rule.missing_verbs(&granted.resource_rules);
            if !verbs.is_empty() {
                let place = if namespace.is_empty() {
                    "cluster-wide".into()
                } else {
                    format!("in {namespace}")
                };
                let purpose = if rule.enables.is_empty() {
                    "every dashboard"
                } else {
                    rule.enables
                };
                review.missing.push(format!(
                    "{} {} {place}, for {purpose}",
                    verbs.join("/"),
                    rule.resource()
                ));
                // An authorizer other than RBAC may grant what it can't list.
                review.blocks |= rule.enables.is_empty() && !granted.incomplete;
            }
        }
    }
    Ok(review)
}

pub async fn request_token(
    connection: &Connection,
    account: &Key,
    seconds: u64,
) -> Result<secrecy::SecretString> {
    let request = json!({"spec": {"expirationSeconds": seconds}});
    let answer = connection
        .create_below(kinds::SERVICE_ACCOUNT, account, "token", &request)
        .await?
        .json();
    let token = answer["status"]["token"].as_str();
    token
        .map(Into::into)
        .ok_or_else(|| crate::k8s::client::ApiError::no_answer("the answer holds no token"))
}

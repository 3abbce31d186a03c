//! What the operator may do on a target: as RBAC manifests, and as a check of a credential.

use futures::future::try_join_all;
use k8s_openapi::{
    api::{
        authorization::v1::{ResourceRule, SubjectAccessReviewStatus, SubjectRulesReviewStatus},
        rbac::v1::PolicyRule,
    },
    jiff::SignedDuration,
};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};

use super::namespaces::{Namespaces, SCOPES_AT_ONCE};
use crate::{
    client::{ClusterClient, Validity},
    meta::{ApiError, Key, Kind, Meta, Result, Scope, kinds},
    registry::migration,
};

/// Holds the service accounts on a target.
pub const NAMESPACE: &str = "horizon-operator-access";
/// On a registration: the service account, as namespace/name, whose token the operator renews.
pub const SERVICE_ACCOUNT: &str = "horizon.c5c3.io/service-account";
/// On a registration: the lifetime in seconds to ask for.
pub const TOKEN_SECONDS: &str = "horizon.c5c3.io/token-seconds";
/// On a registration: set if an administrator has chosen that lifetime.
pub const TOKEN_SECONDS_CHOSEN: &str = "horizon.c5c3.io/token-seconds-chosen";
/// On a registration: by how many seconds the cluster's clock is ahead of ours, if it is off.
pub const CLOCK_LEAD: &str = "horizon.c5c3.io/clock-lead-seconds";
/// So that a hub may be away, and a backup may be old, for all but one of these days.
pub const DEFAULT_TOKEN_SECONDS: u64 = 30 * 24 * 3600;
const LONGEST_TOKEN_USE: SignedDuration = SignedDuration::from_hours(24);
/// On each object of a grant: the service account's name.
pub const GRANT_LABEL: &str = "horizon.c5c3.io/grant";

/// A namespace that doesn't exist, so that only cluster-wide grants apply in it.
const NO_NAMESPACE: &str = "horizon-operator-nowhere";

/// The lifetime that an administrator has chosen for a registration's tokens, if any has.
pub fn chosen_token_seconds(registration: &Meta) -> Option<u64> {
    let seconds = registration.annotation(TOKEN_SECONDS)?.parse().ok()?;
    let is_a_default = [DEFAULT_TOKEN_SECONDS, migration::DEFAULT_TOKEN_SECONDS].contains(&seconds);
    (!is_a_default || registration.annotation(TOKEN_SECONDS_CHOSEN).is_some()).then_some(seconds)
}

/// How long a token is used before it is renewed. The rest of its life is for outages.
pub fn token_use(token: Validity) -> SignedDuration {
    (token.life() / 3).min(LONGEST_TOKEN_USE)
}

/// What grants a joined cluster's account the permissions that it lacks. The administrator fills
/// in FILE.
pub fn mending_command(cluster: &str) -> String {
    format!("horizon-operator cluster join {cluster} --target-kubeconfig FILE")
}

/// Names what grants a registration the permissions that it lacks, and is followed by those.
pub fn how_to_grant(cluster: &str, is_joined: bool) -> String {
    if is_joined {
        format!("`{}` grants", mending_command(cluster))
    } else {
        "`horizon-operator cluster access` prints the rules for".into()
    }
}

/// The permissions that the operator can use on a cluster.
pub struct Access {
    pub namespaced: Vec<Rule>,
    pub cluster_wide: Vec<Rule>,
}

pub struct Rule {
    kind: Kind,
    subresource: Option<&'static str>,
    verbs: &'static [&'static str],
    only_name: Option<String>,
    need: Need,
}

#[derive(Clone, Copy)]
pub enum Need {
    /// No dashboard can run without it.
    Essential,
    /// Only this feature is lost without it.
    For(&'static str),
}

impl Rule {
    pub fn new(kind: Kind, verbs: &'static [&'static str], need: Need) -> Self {
        Self {
            kind,
            subresource: None,
            verbs,
            only_name: None,
            need,
        }
    }

    pub fn on_subresource(self, subresource: &'static str) -> Self {
        Self {
            subresource: Some(subresource),
            ..self
        }
    }

    pub fn only_for(self, name: &str) -> Self {
        Self {
            only_name: Some(name.into()),
            ..self
        }
    }

    fn resource(&self) -> String {
        match self.subresource {
            Some(subresource) => format!("{}/{subresource}", self.kind.plural),
            None => self.kind.plural.into(),
        }
    }

    pub fn policy_rule(&self) -> PolicyRule {
        PolicyRule {
            api_groups: Some(vec![self.kind.group().into()]),
            resources: Some(vec![self.resource()]),
            resource_names: self.only_name.clone().map(|name| vec![name]),
            verbs: self.verbs.iter().copied().map(String::from).collect(),
            non_resource_urls: None,
        }
    }

    fn missing_verbs(&self, granted: &[ResourceRule]) -> Vec<&'static str> {
        let is_granted = |verb| granted.iter().any(|grant| self.is_covered_by(grant, verb));
        self.verbs
            .iter()
            .copied()
            .filter(|verb| !is_granted(verb))
            .collect()
    }

    /// Those of `verbs` that the server denies, by a request for each.
    async fn denied(
        &self,
        client: &ClusterClient,
        scope: &Scope,
        verbs: &[&'static str],
    ) -> Result<Vec<&'static str>> {
        let ask = |verb| {
            let attributes = json!({"verb": verb, "group": self.kind.group(), "resource": self.kind.plural, "subresource": self.subresource, "name": self.only_name});
            is_allowed(client, scope, attributes)
        };
        let answers = try_join_all(verbs.iter().map(ask)).await?;
        let denied = verbs
            .iter()
            .zip(answers)
            .filter(|(_, is_allowed)| !is_allowed);
        Ok(denied.map(|(verb, _)| *verb).collect())
    }

    fn is_covered_by(&self, grant: &ResourceRule, verb: &str) -> bool {
        let has =
            |list: &[String], item: &str| list.iter().any(|entry| entry == "*" || entry == item);
        let names = grant.resource_names.as_deref().unwrap_or_default();
        has(
            grant.api_groups.as_deref().unwrap_or_default(),
            self.kind.group(),
        ) && has(
            grant.resources.as_deref().unwrap_or_default(),
            &self.resource(),
        ) && has(&grant.verbs, verb)
            && (names.is_empty()
                || self
                    .only_name
                    .as_ref()
                    .is_some_and(|name| names.contains(name)))
    }
}

/// One object of a grant.
pub struct GrantObject {
    pub kind: Kind,
    pub key: Key,
    pub manifest: Value,
}

#[derive(Clone, Default)]
pub struct Review {
    pub missing: Vec<String>,
    /// Something is missing without which no dashboard can run.
    pub blocks: bool,
}

impl Access {
    /// The objects that give the service account `account` this access.
    pub fn grant(&self, account: &str, namespaces: &Namespaces) -> Vec<GrantObject> {
        let renewal = Rule::new(kinds::SERVICE_ACCOUNT, &["create"], Need::Essential)
            .on_subresource("token")
            .only_for(account);
        let mut objects = vec![
            object(kinds::NAMESPACE, Key::cluster_scoped(NAMESPACE), json!({})),
            object(
                kinds::SERVICE_ACCOUNT,
                Key::new(NAMESPACE, account),
                json!({"automountServiceAccountToken": false}),
            ),
        ];
        objects.extend(bound_role(
            account,
            "token",
            &Scope::namespace(NAMESPACE),
            &[renewal],
        ));
        objects.extend(bound_role(
            account,
            "cluster",
            &Scope::Cluster,
            &self.cluster_wide,
        ));
        for scope in namespaces.scopes() {
            objects.extend(bound_role(account, "dashboards", &scope, &self.namespaced));
        }
        // Accounts share the namespace, so revoking one must not delete it.
        for object in objects
            .iter_mut()
            .filter(|object| object.kind != kinds::NAMESPACE)
        {
            object.manifest["metadata"]["labels"] = json!({GRANT_LABEL: account});
        }
        objects
    }

    fn rules_by_scope(&self, namespaces: &Namespaces) -> Vec<(Scope, &[Rule])> {
        let scopes = namespaces.scopes().into_iter();
        let mut all: Vec<_> = scopes.map(|scope| (scope, &self.namespaced[..])).collect();
        all.push((Scope::Cluster, &self.cluster_wide));
        all
    }

    /// Asks the cluster what of this the connection's own credential may do.
    pub async fn review(&self, client: &ClusterClient, namespaces: &Namespaces) -> Result<Review> {
        let mut review = Review::default();
        for batch in self.rules_by_scope(namespaces).chunks(SCOPES_AT_ONCE) {
            let reviews = batch
                .iter()
                .map(|(scope, rules)| missing_in(client, scope, rules));
            for ((scope, rules), missing) in batch.iter().zip(try_join_all(reviews).await?) {
                for (rule, verbs) in rules.iter().zip(missing) {
                    review.add(rule, scope, &verbs);
                }
            }
        }
        Ok(review)
    }

    /// The same with a request for each verb, which also shows an authorizer that overrules RBAC.
    pub async fn review_each(
        &self,
        client: &ClusterClient,
        namespaces: &Namespaces,
    ) -> Result<Review> {
        let mut review = Review::default();
        for (scope, rules) in self.rules_by_scope(namespaces) {
            for rule in rules {
                review.add(
                    rule,
                    &scope,
                    &rule.denied(client, &scope, rule.verbs).await?,
                );
            }
        }
        Ok(review)
    }
}

impl Review {
    fn add(&mut self, rule: &Rule, scope: &Scope, missing_verbs: &[&str]) {
        if missing_verbs.is_empty() {
            return;
        }
        let place = match scope {
            Scope::Cluster => "cluster-wide".into(),
            Scope::Namespace(name) => format!("in {name}"),
        };
        let purpose = match rule.need {
            Need::For(feature) => feature,
            Need::Essential => {
                self.blocks = true;
                "every dashboard"
            }
        };
        let (verbs, resource) = (missing_verbs.join("/"), rule.resource());
        self.missing
            .push(format!("{verbs} {resource} {place}, for {purpose}"));
    }
}

/// The verbs that are missing for each rule.
async fn missing_in(
    client: &ClusterClient,
    scope: &Scope,
    rules: &[Rule],
) -> Result<Vec<Vec<&'static str>>> {
    let request = json!({"spec": {"namespace": scope.name().unwrap_or(NO_NAMESPACE)}});
    let answer = client
        .create(kinds::RULES_REVIEW, &Scope::Cluster, &request)
        .await?;
    let granted: SubjectRulesReviewStatus = answer.status().unwrap_or_default();
    let unlisted = rules
        .iter()
        .map(|rule| rule.missing_verbs(&granted.resource_rules));
    let mut missing: Vec<_> = unlisted.collect();
    if !granted.incomplete || missing.iter().all(Vec::is_empty) {
        return Ok(missing);
    }
    // A cloud's own authorizer grants what it can't list. For an administrator one question will do.
    if is_allowed(
        client,
        scope,
        json!({"verb": "*", "group": "*", "resource": "*"}),
    )
    .await?
    {
        return Ok(Vec::new());
    }
    for (rule, verbs) in rules.iter().zip(&mut missing) {
        *verbs = rule.denied(client, scope, verbs).await?;
    }
    Ok(missing)
}

async fn is_allowed(client: &ClusterClient, scope: &Scope, mut attributes: Value) -> Result<bool> {
    attributes["namespace"] = scope.name().into();
    let request = json!({"spec": {"resourceAttributes": attributes}});
    let answer = client
        .create(kinds::ACCESS_REVIEW, &Scope::Cluster, &request)
        .await?;
    Ok(answer
        .status::<SubjectAccessReviewStatus>()
        .is_some_and(|status| status.allowed))
}

fn bound_role(account: &str, purpose: &str, scope: &Scope, rules: &[Rule]) -> [GrantObject; 2] {
    let name = format!("{account}:{purpose}");
    let (role, binding, key) = match scope {
        Scope::Cluster => (
            kinds::CLUSTER_ROLE,
            kinds::CLUSTER_ROLE_BINDING,
            Key::cluster_scoped(&name),
        ),
        Scope::Namespace(namespace) => {
            (kinds::ROLE, kinds::ROLE_BINDING, Key::new(namespace, &name))
        }
    };
    let rules: Vec<_> = rules.iter().map(Rule::policy_rule).collect();
    let bond = json!({
        "roleRef": {"apiGroup": role.group(), "kind": role.name, "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": account}],
    });
    [
        object(role, key.clone(), json!({"rules": rules})),
        object(binding, key, bond),
    ]
}

fn object(kind: Kind, key: Key, mut manifest: Value) -> GrantObject {
    manifest["apiVersion"] = kind.api_version.into();
    manifest["kind"] = kind.name.into();
    manifest["metadata"] = match key.scope() {
        Scope::Cluster => json!({"name": key.name}),
        Scope::Namespace(namespace) => json!({"name": key.name, "namespace": namespace}),
    };
    GrantObject {
        kind,
        key,
        manifest,
    }
}

pub async fn request_token(
    client: &ClusterClient,
    account: &Key,
    seconds: u64,
) -> Result<SecretString> {
    #[derive(Deserialize)]
    struct Status {
        token: SecretString,
    }
    let request = json!({"spec": {"expirationSeconds": seconds}});
    let answer = client
        .create_subresource(kinds::SERVICE_ACCOUNT, account, "token", &request)
        .await?;
    match answer.status::<Status>() {
        Some(status) => Ok(status.token),
        None => Err(ApiError::no_answer("the answer holds no token")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meta::labels;

    #[test]
    fn a_stored_default_is_no_choice() {
        for (seconds, is_marked, chosen) in [
            ("86400", false, None),
            ("2592000", false, None),
            ("86400", true, Some(86_400)),
            ("7200", false, Some(7200)),
            ("soon", true, None),
        ] {
            let mut annotations = labels::of([(TOKEN_SECONDS, seconds)]);
            annotations.extend(is_marked.then(|| (TOKEN_SECONDS_CHOSEN.into(), "true".into())));
            let registration = Meta {
                annotations,
                ..Meta::default()
            };
            assert_eq!(chosen_token_seconds(&registration), chosen, "{seconds}");
        }
    }
}

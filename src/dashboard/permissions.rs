//! What this controller needs to be allowed on the cluster that runs a dashboard.

use crate::{
    meta::kinds,
    registry::registration::access::{Access, Need, Rule},
    render::table::{CHILD_KINDS, Role},
};

const MANAGE: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];
const READ: &[&str] = &["get", "list", "watch"];
const WRITE: &[&str] = &["create", "patch", "delete"];
const WATCH: &[&str] = &["list", "watch"];

pub fn access() -> Access {
    let mut namespaced = Vec::new();
    for row in CHILD_KINDS {
        match &row.role {
            Role::Required => namespaced.push(Rule::new(row.kind, MANAGE, Need::Essential)),
            Role::Optional(optional) => {
                namespaced.push(Rule::new(row.kind, MANAGE, Need::For(optional.block)));
            }
            Role::LoginCheck => {
                namespaced.push(Rule::new(row.kind, MANAGE, Need::For("loginCheck")));
            }
            Role::Copies => namespaced.extend([
                Rule::new(row.kind, READ, Need::Essential),
                Rule::new(row.kind, WRITE, Need::For("copies of the hub's Secrets")),
            ]),
        }
    }
    let store_gate = Need::For("the secret-store gate");
    namespaced.extend([
        Rule::new(
            kinds::POD,
            WATCH,
            Need::For("saying why pods don't come up"),
        ),
        Rule::new(
            kinds::REPLICA_SET,
            &["list"],
            Need::For("pruning during a rollout"),
        ),
        Rule::new(kinds::POD, &["get"], Need::For("the logs command")).on_subresource("log"),
        Rule::new(kinds::EVENT, &["list"], Need::For("the describe command")),
        Rule::new(kinds::SECRET_STORE, WATCH, store_gate),
        Rule::new(kinds::SERVICE, &["get"], Need::For("the login-page probe"))
            .on_subresource("proxy"),
    ]);
    let cluster_wide = vec![
        Rule::new(kinds::CLUSTER_SECRET_STORE, WATCH, store_gate),
        Rule::new(
            kinds::PRIORITY_CLASS,
            &["get"],
            Need::For("the PriorityClass check at admission"),
        ),
        Rule::new(
            kinds::INGRESS_CLASS,
            &["get"],
            Need::For("the IngressClass check"),
        ),
        Rule::new(
            kinds::NAMESPACE,
            &["get"],
            Need::For("telling this cluster from another"),
        )
        .only_for("kube-system"),
    ];
    Access {
        namespaced,
        cluster_wide,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::assert_golden;

    /// The hub runs dashboards too, so the chart grants the same there.
    #[test]
    fn the_chart_s_rules_are_current() {
        let rules: Vec<_> = access().namespaced.iter().map(Rule::policy_rule).collect();
        assert_golden(
            "helm/horizon-operator/files/dashboard-rules.yaml",
            &serde_saphyr::to_string(&rules).unwrap(),
        );
    }
}

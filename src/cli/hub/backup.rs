//! What an export is made of, and the order in which it is imported. Pure.

use std::fmt::{self, Display};

use anyhow::{Context, ensure};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    api,
    meta::{Kind, Object, kinds, names, portable},
    registry::{
        Registered,
        hub::{left_behind, succession},
        registration,
    },
};

const KINDS: [Kind; 7] = [
    kinds::NAMESPACE,
    kinds::CONFIG_MAP,
    kinds::SECRET,
    kinds::CONTROLLER_REVISION,
    api::TARGET_CLUSTER,
    api::HORIZON,
    api::FLEET,
];

/// In the order of an import. A running operator must find all that an object needs already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Namespace,
    Identity,
    TargetCluster,
    Registration,
    /// A Secret or a ConfigMap that a spec names, or a snapshot of one.
    Reference,
    Revision,
    Horizon,
    /// After its members, or it would make them anew.
    Fleet,
    /// After the Horizons, as it orders the deletion of children that have none.
    LeftBehind,
}

/// One object, without what tied it to its hub.
pub struct Item {
    pub kind: Kind,
    pub object: Object,
}

impl Item {
    /// A list's items don't say what kind they are.
    pub fn listed(kind: Kind, object: &Object) -> anyhow::Result<Self> {
        let mut json = object.json();
        json["apiVersion"] = kind.api_version.into();
        json["kind"] = kind.name.into();
        Self::read(json)
    }

    pub fn read(json: Value) -> anyhow::Result<Self> {
        let is_its =
            |kind: &Kind| json["kind"] == kind.name && json["apiVersion"] == kind.api_version;
        let kind = KINDS
            .into_iter()
            .find(is_its)
            .context("no export holds such an object")?;
        let object: Object = serde_json::from_str(&portable(json).to_string())?;
        // The names go into URLs.
        let has_namespace = kind == kinds::NAMESPACE || names::is_dns_label(&object.meta.namespace);
        ensure!(
            has_namespace && names::is_subdomain(&object.meta.name),
            "it lacks a valid name or namespace"
        );
        Ok(Self { kind, object })
    }

    pub fn role(&self) -> Role {
        let meta = &self.object.meta;
        match self.kind {
            kinds::NAMESPACE => Role::Namespace,
            kinds::CONFIG_MAP if meta.name == succession::CONFIG_MAP => Role::Identity,
            kinds::CONFIG_MAP if meta.label(left_behind::LABEL).is_some() => Role::LeftBehind,
            kinds::SECRET if meta.label(registration::LABEL.0) == Some(registration::LABEL.1) => {
                Role::Registration
            }
            kinds::CONTROLLER_REVISION => Role::Revision,
            api::TARGET_CLUSTER => Role::TargetCluster,
            api::HORIZON => Role::Horizon,
            api::FLEET => Role::Fleet,
            _ => Role::Reference,
        }
    }

    /// Whether the object that a hub has of this name would give other dashboards.
    pub fn conflicts_with(&self, existing: &Object) -> bool {
        let content = |object: &Object| {
            let mut json = object.json();
            if self.kind == api::HORIZON {
                // Only one of the two hubs may have the webhook.
                let _ = api::defaults::apply(&mut json["spec"]);
            }
            json!([json["spec"], json["data"], json["binaryData"]])
        };
        matches!(self.role(), Role::Reference | Role::Horizon | Role::Fleet)
            && content(&self.object) != content(existing)
    }

    fn expiry(&self) -> Option<Timestamp> {
        let registered =
            (self.role() == Role::Registration).then(|| Registered::of(&self.object))?;
        Some(registered.validity()?.until)
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.object.meta.key())
    }
}

pub fn put_in_order(items: &mut Vec<Item>) {
    let place = |item: &Item| (item.role(), item.kind, item.object.meta.key());
    items.sort_by_cached_key(place);
    items.dedup_by_key(|item| place(item));
}

pub fn summary(items: &[Item]) -> String {
    let count = |role| items.iter().filter(|item| item.role() == role).count();
    format!(
        "clusters: {}, fleets: {}, Horizons: {}, Secrets and ConfigMaps that they name: {}",
        count(Role::Registration),
        count(Role::Fleet),
        count(Role::Horizon),
        count(Role::Reference)
    )
}

/// When each cluster's credential ends, the earliest first.
pub fn expiries(items: &[Item]) -> Vec<(Timestamp, &str)> {
    let expiring = items
        .iter()
        .filter_map(|item| Some((item.expiry()?, item.object.meta.name.as_str())));
    let mut expiries: Vec<_> = expiring.collect();
    expiries.sort();
    expiries
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{merged, object, spec_json};

    fn item(kind: Kind, name: &str, rest: Value) -> Item {
        let json = merged(json!({"metadata": {"name": name, "namespace": "ns"}}), rest);
        Item::listed(kind, &object(&json)).unwrap()
    }

    #[test]
    fn whatever_an_object_needs_comes_before_it_and_only_once() {
        let labelled = |key: &str| json!({"metadata": {"labels": {key: "true"}}});
        let mut items = vec![
            item(kinds::CONFIG_MAP, "left", labelled(left_behind::LABEL)),
            item(api::FLEET, "fleet", json!({})),
            item(kinds::SECRET, "key", json!({})),
            item(api::HORIZON, "member", json!({})),
            item(kinds::CONTROLLER_REVISION, "revision", json!({})),
            item(kinds::SECRET, "key", json!({})),
            item(
                kinds::SECRET,
                "registration",
                labelled(registration::LABEL.0),
            ),
            item(kinds::CONFIG_MAP, succession::CONFIG_MAP, json!({})),
        ];
        put_in_order(&mut items);
        let names: Vec<_> = items
            .iter()
            .map(|item| item.object.meta.name.as_str())
            .collect();
        assert_eq!(
            names.join(" "),
            "horizon-operator-hub registration key revision member fleet left"
        );
    }

    #[test]
    fn only_another_spec_or_other_content_is_a_conflict() {
        let plain = spec_json(json!({}));
        let mut defaulted = plain.clone();
        api::defaults::apply(&mut defaulted).unwrap();
        let other = spec_json(json!({"image": {"tag": "other"}}));
        let registration = json!({"metadata": {"labels": {registration::LABEL.0: "true"}}});
        for (kind, exported, existing, conflicts) in [
            (
                api::HORIZON,
                json!({"spec": plain}),
                json!({"spec": defaulted}),
                false,
            ),
            (
                api::HORIZON,
                json!({"spec": plain}),
                json!({"spec": other}),
                true,
            ),
            (
                kinds::SECRET,
                json!({}),
                json!({"data": {"a": "Yg=="}}),
                true,
            ),
            (
                kinds::SECRET,
                registration,
                json!({"data": {"a": "Yg=="}}),
                false,
            ),
        ] {
            let found = item(kind, "a", exported).conflicts_with(&object(&existing));
            assert_eq!(found, conflicts, "{existing}");
        }
    }
}

//! The TargetClusters and the registrations among the input of a `diff`.

use super::{dry_run, input::Input, report::Item};
use crate::{
    api,
    cli::lookup,
    client::ClusterClient,
    meta::{Object, kinds},
    registry::{StoredTarget, registration::LABEL},
};

#[derive(Default)]
pub struct Clusters {
    pub items: Vec<Item>,
    /// The TargetClusters that change, as they would be.
    changed: Vec<Object>,
}

impl Clusters {
    pub async fn compare(
        hub: &ClusterClient,
        input: &Input,
        clusters_namespace: &str,
    ) -> anyhow::Result<Self> {
        let mut clusters = Self::default();
        for ((kind, key), wanted) in input {
            let is_ours = *key.namespace == *clusters_namespace;
            if *kind != api::TARGET_CLUSTER && !(*kind == kinds::SECRET && is_ours) {
                continue;
            }
            let live = lookup::find(hub, *kind, key).await?;
            let subject = dry_run::apply(hub, *kind, key, live, wanted).await?;
            let mut item = Item::of(&subject);
            if *kind == kinds::SECRET {
                let mut sides = subject.live.iter().chain([&subject.next]);
                if !sides.any(|secret| secret.meta.label(LABEL.0).is_some()) {
                    continue;
                }
                let is_same = |live: &Object| live.raw("data") == subject.next.raw("data");
                if item.differs() || !subject.live.as_ref().is_some_and(is_same) {
                    item.not_compared.push("what this registration does to the fleets; `horizon-operator cluster label --dry-run` shows that for labels".into());
                }
            } else if item.is_new || !is_ours {
                item.not_compared.push(format!(
                    "what it does to the fleets, as {clusters_namespace} has no such cluster yet"
                ));
            } else if !item.fields.is_empty() {
                clusters.changed.push(subject.next);
            }
            clusters.items.push(item);
        }
        Ok(clusters)
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    /// Makes the hub's TargetClusters what they would be.
    pub fn apply_to(&self, targets: &mut [StoredTarget]) {
        for target in targets {
            if let Some(next) = self
                .changed
                .iter()
                .find(|it| it.meta.name == target.meta.name)
            {
                *target = StoredTarget::of(next);
            }
        }
    }
}

//! What has reached the fleet controller. Nobody can act on a wish or a label that has yet to arrive.

use std::sync::Arc;

use crate::{
    meta::Labels,
    rollout::{
        observed::Cluster,
        tests::{
            model::{MemberSpec, Wish},
            world::objects::{Fleet, Member},
        },
    },
};

pub struct View {
    pub revision: String,
    pub fleet: Arc<Fleet>,
    pub members: Vec<Arc<Member>>,
    /// With all their labels, also while the operator can't list some.
    pub clusters: Vec<Arc<Cluster>>,
    pub are_labels_hidden: bool,
    pub is_window_open: bool,
}

impl View {
    pub fn wish(&self) -> &Wish {
        &self.fleet.wish
    }

    pub fn annotation(&self, name: &str) -> Option<&String> {
        let annotations = &self.fleet.stored.annotations;
        annotations.get(&format!("horizon.c5c3.io/{name}"))
    }

    /// The clusters that should have a member.
    pub fn selected(&self) -> impl Iterator<Item = (&str, &Labels)> {
        let all = self.clusters.iter();
        all.map(|cluster| (&*cluster.name, &cluster.profile.labels))
            .filter(|(_, labels)| self.wish().selects(labels))
            .filter(|(name, _)| {
                self.member(name)
                    .is_none_or(|it| it.belongs_to(&self.fleet))
            })
    }

    pub fn labels(&self, cluster: &str) -> Option<&Labels> {
        Some(self.selected().find(|(name, _)| *name == cluster)?.1)
    }

    pub fn target(&self, cluster: &str) -> Option<MemberSpec> {
        self.wish().content.for_cluster(self.labels(cluster)?)
    }

    pub fn member(&self, cluster: &str) -> Option<&Member> {
        let mut members = self.members.iter().map(Arc::as_ref);
        members.find(|member| member.stored.placement.label() == cluster)
    }

    pub fn is_held(&self, cluster: &str) -> bool {
        let annotation = self
            .member(cluster)
            .and_then(|member| member.stored.annotations.get("horizon.c5c3.io/hold"));
        self.wish().held.contains(cluster) || annotation.is_some_and(|value| value == "true")
    }

    /// Whether the member's last report was made while its cluster really was away.
    pub fn is_reported_away(&self, cluster: &str) -> bool {
        self.member(cluster).is_some_and(|member| member.was_away)
    }
}

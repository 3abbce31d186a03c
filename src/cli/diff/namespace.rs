//! Compares the fleets and the Horizons of one namespace.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    clusters::Clusters,
    dashboard::{self, Contents},
    dry_run::{self, Subject},
    fleet::{self, Side},
    input::Input,
    report::{Difference, Effect, Item, Place},
};
use crate::{
    api::{
        self, Content, Pins, Reference, StoredHorizon, fleet::member::FLEET,
        horizon::stored::effective_spec, references,
    },
    cli::lookup,
    client::ClusterClient,
    meta::{Key, Kind, Object, kinds},
    rollout::StoredFleet,
};

pub struct Comparison<'a> {
    pub hub: &'a ClusterClient,
    pub input: &'a Input,
    pub clusters: &'a Clusters,
    pub clusters_namespace: &'a str,
    pub hub_id: Option<String>,
}

/// The Secrets and ConfigMaps of the namespace, each read when the first dashboard names it.
struct Values {
    contents: Contents,
    read: BTreeSet<Reference>,
    not_compared: BTreeMap<Reference, String>,
}

impl Comparison<'_> {
    pub async fn items_in(&self, namespace: &str) -> anyhow::Result<Vec<Item>> {
        let horizons = lookup::list(self.hub, api::HORIZON, namespace).await?;
        let fleets = lookup::list(self.hub, api::FLEET, namespace).await?;
        let mut values = Values {
            contents: Contents {
                hub_id: self.hub_id.clone(),
                ..Contents::default()
            },
            read: BTreeSet::new(),
            not_compared: BTreeMap::new(),
        };
        let fleets = self.subjects(api::FLEET, namespace, fleets).await?;
        // A Horizon alone takes no right to list the clusters.
        let mut items = if fleets.is_empty() {
            Vec::new()
        } else {
            self.of_fleets(namespace, &fleets, &horizons, &mut values)
                .await?
        };
        for subject in self.subjects(api::HORIZON, namespace, horizons).await? {
            let (mut item, next) = (Item::of(&subject), StoredHorizon::of(&subject.next));
            let specs = subject
                .live
                .iter()
                .map(StoredHorizon::of)
                .chain([next.clone()]);
            let needed = specs
                .filter_map(|it| it.spec.ok())
                .flat_map(|spec| references::needed_by(&spec).into_keys());
            self.read(namespace, needed.collect(), &mut values, &mut item)
                .await?;
            add_dashboard(&mut item, &subject, &next, &values.contents);
            items.push(item);
        }
        let is_in_the_input = |item: &Item| {
            self.input.keys().any(|(kind, key)| {
                kind.name == item.kind && *key == Key::new(namespace, &item.name)
            })
        };
        items.retain(|item| item.differs() || is_in_the_input(item));
        Ok(items)
    }

    async fn of_fleets(
        &self,
        namespace: &str,
        fleets: &[Subject],
        horizons: &[Object],
        values: &mut Values,
    ) -> anyhow::Result<Vec<Item>> {
        let list =
            async || lookup::listing(self.hub, namespace, horizons, self.clusters_namespace).await;
        let before = list().await?;
        let mut with_other_clusters = None;
        if self.clusters.has_changes() {
            let listing = with_other_clusters.insert(list().await?);
            self.clusters.apply_to(&mut listing.clusters);
        }
        let after = with_other_clusters.as_ref().unwrap_or(&before);
        let mut items = Vec::new();
        for subject in fleets {
            let live = subject.live.as_ref().map(StoredFleet::of);
            let live = live.as_ref().map(|fleet| Side {
                fleet,
                listing: &before,
            });
            let next = Side {
                fleet: &StoredFleet::of(&subject.next),
                listing: after,
            };
            let sides = live.iter().chain([&next]);
            let needed = sides.flat_map(|side| side.listing.objects_read_by(side.fleet));
            let mut item = Item::of(subject);
            self.read(namespace, needed.collect(), values, &mut item)
                .await?;
            fleet::add_members(&mut item, live.as_ref(), &next, &values.contents);
            items.push(item);
        }
        Ok(items)
    }

    /// Those of the input, and all others that its Secrets, ConfigMaps or TargetClusters may reach.
    async fn subjects(
        &self,
        kind: Kind,
        namespace: &str,
        mut live: Vec<Object>,
    ) -> anyhow::Result<Vec<Subject>> {
        let mut subjects = Vec::new();
        let mut reaches_others = kind == api::FLEET && self.clusters.has_changes();
        for ((of, key), wanted) in self
            .input
            .iter()
            .filter(|((_, key), _)| *key.namespace == *namespace)
        {
            reaches_others |= [kinds::SECRET, kinds::CONFIG_MAP].contains(of);
            if *of == kind {
                let live = live
                    .extract_if(.., |object| object.meta.name == *key.name)
                    .next();
                subjects.push(dry_run::apply(self.hub, kind, key, live, wanted).await?);
            }
        }
        live.retain(|object| reaches_others && object.meta.annotation(FLEET).is_none());
        subjects.extend(
            live.into_iter()
                .map(|object| Subject::untouched(kind, object)),
        );
        Ok(subjects)
    }

    /// Also tells `item` which of these objects can't be compared.
    async fn read(
        &self,
        namespace: &str,
        objects: BTreeSet<Reference>,
        values: &mut Values,
        item: &mut Item,
    ) -> anyhow::Result<()> {
        let mut untouched = BTreeSet::new();
        for object in objects
            .iter()
            .filter(|it| values.read.insert((*it).clone()))
        {
            let (kind, key) = (object.kind, Key::new(namespace, &object.name));
            let Some(wanted) = self.input.get(&(kind, key.clone())) else {
                untouched.insert(object.clone());
                continue;
            };
            let live = lookup::find(self.hub, kind, &key).await?;
            let subject = dry_run::apply(self.hub, kind, &key, live, wanted).await?;
            let entry = |stored: &Object| (object.clone(), Content::of(kind, stored));
            values
                .contents
                .live
                .extend(subject.live.as_ref().map(entry));
            values.contents.next.extend([entry(&subject.next)]);
            values
                .not_compared
                .extend(subject.not_compared.map(|why| (object.clone(), why)));
        }
        let untouched = lookup::contents(self.hub, namespace, untouched).await?;
        values.contents.live.extend(untouched.clone());
        values.contents.next.extend(untouched);
        let doubts = objects
            .iter()
            .filter_map(|object| values.not_compared.get(object));
        item.not_compared.extend(doubts.cloned());
        Ok(())
    }
}

fn add_dashboard(item: &mut Item, subject: &Subject, next: &StoredHorizon, contents: &Contents) {
    let place = Place {
        cluster: next.placement.label().into(),
        wave: None,
    };
    let Some(live) = &subject.live else {
        return item.add(place, Difference::of(Effect::Created));
    };
    let spec = effective_spec(&subject.next).unwrap_or_default();
    let mut difference = dashboard::compare(
        &StoredHorizon::of(live),
        Some((spec, &Pins::new())),
        contents,
    );
    if difference.is_change() {
        // The Horizon's own fields are listed above it.
        difference.fields.clear();
        item.add(place, difference);
    }
    if let Some(fleet) = live.meta.annotation(FLEET).filter(|_| item.differs()) {
        item.notes.push(format!(
            "It is a member of fleet {fleet}, which undoes any change of its spec."
        ));
    }
}

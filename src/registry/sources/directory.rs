//! Merges the registration Secrets and the inventories into one entry for each name.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;

use super::feed::Feed;
use crate::{
    api::{Finding, Reason},
    client::{Cache, ListWatch},
    meta::{Key, Scope, kinds},
    registry::{
        connection::cluster::ClusterConnection,
        registration::{
            self,
            claims::{Claims, Holder},
            labelling::StoredTarget,
            origin::Origin,
            registered::{NameClaim, Registered},
        },
    },
    telemetry::metrics::{self, METRICS},
};

pub struct Directory {
    /// Where the registration Secrets and the TargetClusters are.
    namespace: String,
    secrets: Arc<Cache<Registered>>,
    feeds: Vec<Feed>,
    targets: Arc<Cache<StoredTarget>>,
    /// The cache's health is that of the registration Secrets.
    entries: Arc<Cache<Registered>>,
    /// Held while entries are brought up to date, so that an older view never wins.
    updating: Mutex<()>,
}

impl Directory {
    pub fn start(
        hub: &ClusterConnection,
        namespace: &str,
        feeds: Vec<Feed>,
        targets: Arc<Cache<StoredTarget>>,
        entries: Arc<Cache<Registered>>,
    ) -> Arc<Self> {
        let directory = Arc::new(Self {
            namespace: namespace.into(),
            secrets: Cache::new(|secret| Some(Registered::of(secret))),
            feeds,
            targets,
            entries,
            updating: Mutex::default(),
        });
        let (one, all) = (directory.clone(), directory.clone());
        let on_change = move |name: &str| one.update(|it| it == name);
        let on_health = move || all.update(|_| true);

        let (on_secret, on_target) = (on_change.clone(), on_change.clone());
        directory.secrets.subscribe_to_health(on_health.clone());
        directory.secrets.subscribe(move |change| {
            if !change.initial {
                on_secret(&change.key.name);
            }
        });
        directory.targets.subscribe_to_health(on_health.clone());
        directory.targets.subscribe(move |change| {
            if !change.initial && StoredTarget::has_changed(change) {
                on_target(&change.key.name);
            }
        });
        for feed in &directory.feeds {
            feed.follow(hub, on_change.clone(), on_health.clone());
        }
        hub.follow(
            &directory.secrets,
            ListWatch::new(kinds::SECRET, Scope::namespace(namespace))
                .labelled(registration::selector()),
        );
        directory.clone().publish_gauge();
        directory
    }

    fn publish_gauge(self: Arc<Self>) {
        METRICS.gauge(
            "cluster_source_up",
            "1 while a --cluster-source can be listed",
            move || {
                let tried = self.feeds.iter().filter(|feed| feed.has_been_tried());
                tried
                    .map(|feed| {
                        (
                            metrics::labels([("source", feed.inventory.to_string().as_str())]),
                            f64::from(feed.failure().is_none()),
                        )
                    })
                    .collect()
            },
        );
    }

    /// Why a name has no entry, if an inventory may be the cause.
    pub fn explain_absence(&self, name: &str) -> Option<String> {
        let holder = self
            .targets
            .get(&Key::new(&self.namespace, name))
            .and_then(|target| target.holder());
        if let Some(origin) = holder.filter(Origin::is_inventory) {
            return Some(format!(
                "{} is gone, or is no longer a --cluster-source",
                origin.describe()
            ));
        }
        let mut unlisted = self.feeds.iter().filter(|feed| !feed.is_synced());
        unlisted.find_map(unavailable).map(|why| why.message)
    }

    /// Before each list has ended, a name would go to whichever source is quickest.
    fn has_heard_everybody(&self) -> bool {
        let knows_holders = self.targets.is_synced()
            || matches!(self.targets.health(), Some(Err(error)) if !error.is_transient());
        knows_holders && self.feeds.iter().all(Feed::has_been_tried)
    }

    fn update(&self, is_affected: impl Fn(&str) -> bool) {
        let _updating = self.updating.lock();
        let Some(health) = self.secrets.health().filter(|_| self.has_heard_everybody()) else {
            return;
        };
        if self.secrets.is_synced() {
            for (name, offers) in self.offers(is_affected) {
                let key = Key::new(&self.namespace, &name);
                let (old, new) = (
                    self.entries.get(&key),
                    self.claims(&key, offers).settle(&key),
                );
                if !matches!((&old, &new), (Some(old), Some(new)) if old.is_same_as(new)) {
                    self.entries.put(key, new);
                }
            }
        }
        self.entries.report(health);
    }

    /// By name. A name that is only remembered has none.
    fn offers(&self, is_affected: impl Fn(&str) -> bool) -> BTreeMap<String, Vec<Registered>> {
        let is_wanted = |it: &Registered| is_affected(&it.meta.name);
        let mut offers = BTreeMap::<String, Vec<_>>::new();
        let entries = self
            .entries
            .filter(is_wanted)
            .into_iter()
            .map(|(key, _)| key);
        let targets = self
            .targets
            .filter(|it| is_affected(&it.meta.name))
            .into_iter()
            .map(|(key, _)| key);
        for key in entries.chain(targets) {
            offers.entry(key.name.to_string()).or_default();
        }
        let secrets = self
            .secrets
            .filter(is_wanted)
            .into_iter()
            .map(|(_, secret)| Arc::unwrap_or_clone(secret));
        let listed = self
            .feeds
            .iter()
            .filter(|feed| feed.is_synced())
            .flat_map(|feed| {
                // What it last listed stays in use.
                let staleness = unavailable(feed);
                feed.clusters(is_wanted)
                    .into_iter()
                    .map(move |cluster| Registered {
                        notice: staleness.clone().or(cluster.notice),
                        ..cluster
                    })
            });
        for offer in secrets.chain(listed) {
            offers
                .entry(offer.meta.name.clone())
                .or_default()
                .push(offer);
        }
        offers
    }

    fn claims(&self, key: &Key, offers: Vec<Registered>) -> Claims {
        let holder = match self.targets.get(key) {
            Some(target) => target.holder().map(|origin| Holder {
                origin,
                labels: target.source_labels(),
            }),
            None => self
                .entries
                .get(key)
                .filter(|last| last.name_claim == NameClaim::Holder)
                .map(|last| Holder {
                    origin: last.origin.clone(),
                    labels: last.meta.labels.clone(),
                }),
        };
        let feed = holder.as_ref().and_then(|holder| {
            self.feeds
                .iter()
                .find(|feed| feed.inventory.holds(&holder.origin))
        });
        Claims {
            offers,
            holder,
            unlisted: feed.filter(|feed| !feed.is_synced()).and_then(unavailable),
        }
    }
}

fn unavailable(feed: &Feed) -> Option<Finding> {
    // With the hub itself away, nothing can be reported, and the next session lists anew.
    let error = feed
        .failure()
        .filter(|error| !feed.is_synced() || !error.suggests_outage())?;
    let remedy = if error.is_not_found() {
        "install its CRD"
    } else if error.is_forbidden() {
        "the chart's value clusterSources grants that"
    } else {
        "the operator keeps trying"
    };
    Some(Finding::no(
        Reason::SourceUnavailable,
        format!(
            "source {} can't be listed ({error}); {remedy}",
            feed.inventory
        ),
    ))
}

//! Follows the hub, and keeps an `Overview` of it current.

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};

use super::{
    overview::{Listings, Objects, Overview},
    picture::Doubts,
};
use crate::{
    api::{self, StoredHorizon},
    cli::{diagnosis::site::Hub, leaders::Leaders, lookup, rollout::fleet::is_forbidden},
    client::{Cache, ClusterClient, ListWatch},
    meta::{self, Scope, kinds},
    registry::StoredTarget,
    rollout::{StoredFleet, StoredRevision, stored::revision::REVISION_LABEL},
};

/// Changes that come together are shown together.
const LEAST_REST: Duration = Duration::from_millis(250);
/// A deadline passes, and a leader stops, without any event.
const PERIOD: Duration = Duration::from_secs(3);
const HUB_DEADLINE: Duration = Duration::from_secs(10);

/// What the page is made from.
#[derive(Clone)]
pub struct Live {
    overview: watch::Receiver<Arc<Overview>>,
    contact: watch::Receiver<Contact>,
    caches: Arc<Caches>,
}

/// A watch can't tell that the hub has gone, so the reading of the Leases stands for a heartbeat.
#[derive(Clone)]
struct Contact {
    leaders: Leaders,
    last_answer: Timestamp,
    error: Option<String>,
}

struct Caches {
    fleets: Arc<Cache<StoredFleet>>,
    horizons: Arc<Cache<StoredHorizon>>,
    revisions: Arc<Cache<StoredRevision>>,
    clusters: Arc<Cache<StoredTarget>>,
    changed: Arc<Notify>,
}

impl Live {
    pub async fn start(hub: &Hub, scope: &Scope) -> anyhow::Result<Self> {
        let caches = Arc::new(Caches::follow(hub, scope).await?);
        let leaders = Leaders::read(&hub.client).await?;
        let mut listings = Listings::default();
        let first = Overview::of(caches.objects(&leaders), &mut listings);
        let (overviews, overview) = watch::channel(Arc::new(first));
        let (contacts, contact) = watch::channel(Contact {
            leaders,
            last_answer: meta::now(),
            error: None,
        });
        let live = Self {
            overview,
            contact,
            caches,
        };
        tokio::spawn(keep_in_contact(hub.client.clone(), contacts));
        tokio::spawn(live.clone().keep_current(listings, overviews));
        Ok(live)
    }

    pub fn overview(&self) -> Arc<Overview> {
        self.overview.borrow().clone()
    }

    pub fn doubts(&self) -> Doubts {
        let note = self.contact.borrow().leaders.note();
        Doubts {
            warnings: self.warnings(),
            note,
        }
    }

    fn warnings(&self) -> Vec<String> {
        let contact = self.contact.borrow();
        if let Some(error) = &contact.error {
            let since = contact.last_answer;
            return vec![format!(
                "The hub is lost, so this is how things were at {since}: {error}"
            )];
        }
        let Caches {
            fleets,
            horizons,
            revisions,
            clusters,
            ..
        } = &*self.caches;
        let all = [
            (api::FLEET, fleets.health()),
            (api::HORIZON, horizons.health()),
            (kinds::CONTROLLER_REVISION, revisions.health()),
            (api::TARGET_CLUSTER, clusters.health()),
        ];
        let blind = all.into_iter().filter_map(|(kind, health)| {
            let error = health?.err()?;
            Some(format!(
                "The hub's {} can't be watched, so a part is missing or out of date: {error}",
                kind.plural
            ))
        });
        let stopped = contact.leaders.stopped().into_iter();
        blind
            .chain(stopped.map(|warning| format!("The operator has stopped: {warning}")))
            .collect()
    }

    async fn keep_current(self, mut listings: Listings, overviews: watch::Sender<Arc<Overview>>) {
        loop {
            let _ = timeout(PERIOD, self.caches.changed.notified()).await;
            let objects = self.caches.objects(&self.contact.borrow().leaders);
            let started = Instant::now();
            // A new revision takes seconds to render for thousands of members, and the page goes on answering.
            let made = tokio::task::spawn_blocking(move || {
                (Overview::of(objects, &mut listings), listings)
            });
            let Ok((overview, kept)) = made.await else {
                return;
            };
            listings = kept;
            overviews.send_replace(Arc::new(overview));
            sleep(LEAST_REST.max(started.elapsed()).min(PERIOD)).await;
        }
    }
}

async fn keep_in_contact(hub: ClusterClient, contacts: watch::Sender<Contact>) {
    loop {
        sleep(PERIOD).await;
        let answer = timeout(HUB_DEADLINE, Leaders::read(&hub)).await;
        contacts.send_modify(|contact| match answer {
            Ok(Ok(leaders)) => {
                *contact = Contact {
                    leaders,
                    last_answer: meta::now(),
                    error: None,
                };
            }
            Ok(Err(error)) => contact.error = Some(error.root_cause().to_string()),
            Err(_) => contact.error = Some("it gives no answer".into()),
        });
    }
}

impl Caches {
    async fn follow(hub: &Hub, scope: &Scope) -> anyhow::Result<Self> {
        let caches = Self {
            fleets: Cache::new(|object| Some(StoredFleet::of(object))),
            horizons: Cache::new(|object| Some(StoredHorizon::of(object))),
            revisions: Cache::new(StoredRevision::of),
            clusters: Cache::new(|object| Some(StoredTarget::of(object))),
            changed: Arc::default(),
        };
        let (client, changed) = (&hub.client, &caches.changed);
        let all = |kind| ListWatch::new(kind, scope.clone());
        let revisions = all(kinds::CONTROLLER_REVISION).labelled(REVISION_LABEL);
        let clusters = ListWatch::new(
            api::TARGET_CLUSTER,
            Scope::namespace(&hub.clusters_namespace),
        );
        let (fleets, horizons, revisions, clusters) = tokio::join!(
            lookup::follow(client, &caches.fleets, all(api::FLEET), changed),
            lookup::follow(client, &caches.horizons, all(api::HORIZON), changed),
            lookup::follow(client, &caches.revisions, revisions, changed),
            lookup::follow(client, &caches.clusters, clusters, changed),
        );
        fleets.and(horizons)?;
        // Whoever may not read these still sees the fleets and their dashboards, without the waves.
        for optional in [revisions, clusters] {
            optional.or_else(|error| {
                if is_forbidden(&error) {
                    Ok(())
                } else {
                    Err(error)
                }
            })?;
        }
        Ok(caches)
    }

    fn objects(&self, leaders: &Leaders) -> Objects {
        Objects {
            fleets: self.fleets.values(),
            horizons: self.horizons.values(),
            revisions: self.revisions.values(),
            clusters: self.clusters.values(),
            leases: leaders.leases(),
            can_survey: self.revisions.is_synced() && self.clusters.is_synced(),
        }
    }
}

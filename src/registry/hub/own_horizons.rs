//! Keeps only a shard's own Horizons, and lists them anew when the shard gains a cluster.
//!
//! The default shard keeps all, since its fleets have members on every shard's clusters.

use std::{sync::Arc, time::Duration};

use tokio::sync::watch::Sender;

use crate::{
    api::StoredHorizon,
    client::{Cache, Change},
    meta::Key,
    registry::{registration::registered::Registered, shard::Shard},
};

/// Clusters that are relabelled together cost one list.
const GATHERING: Duration = Duration::from_secs(1);

pub struct OwnHorizons {
    shard: Shard,
    clusters_namespace: String,
    registrations: Arc<Cache<Registered>>,
    gains: Sender<Gains>,
}

#[derive(Default)]
struct Gains {
    seen: u64,
    listed: u64,
}

impl OwnHorizons {
    pub fn new(
        shard: Shard,
        clusters_namespace: String,
        registrations: Arc<Cache<Registered>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            shard,
            clusters_namespace,
            registrations,
            gains: Sender::default(),
        })
    }

    pub fn includes(&self, horizon: &StoredHorizon) -> bool {
        if self.shard.is_default() {
            return true;
        }
        let cluster = horizon.placement.target_name();
        let registered = cluster.and_then(|name| {
            self.registrations
                .get(&Key::new(&self.clusters_namespace, name))
        });
        self.owns(registered.as_deref())
    }

    fn owns(&self, registered: Option<&Registered>) -> bool {
        registered.is_some_and(|registered| self.shard.owns(&registered.meta.labels))
    }

    /// Waits for the Horizons of every cluster that the shard has now.
    pub async fn complete(&self) {
        let wanted = self.gains.borrow().seen;
        let _ = self
            .gains
            .subscribe()
            .wait_for(|gains| gains.listed >= wanted)
            .await;
    }

    /// `follow` lists and watches `horizons` for as long as it is awaited. Never returns.
    pub async fn keep<F: Future>(
        self: Arc<Self>,
        horizons: Arc<Cache<StoredHorizon>>,
        follow: impl Fn() -> F,
    ) {
        if self.shard.is_default() {
            follow().await;
            return;
        }
        let (listener, kept) = (self.clone(), horizons.clone());
        self.registrations
            .subscribe(move |change| listener.note(change, &kept));
        self.registrations.synced().await;
        loop {
            let (seen, next_list) = (self.gains.borrow().seen, horizons.next_list());
            let outdated = async {
                next_list.await;
                self.gains.send_modify(|gains| gains.listed = seen);
                let _ = self
                    .gains
                    .subscribe()
                    .wait_for(|gains| gains.seen > seen)
                    .await;
                tokio::time::sleep(GATHERING).await;
            };
            tokio::select! { _ = follow() => return, () = outdated => {} }
        }
    }

    fn note(&self, change: &Change<Registered>, horizons: &Cache<StoredHorizon>) {
        match (
            self.owns(change.old.as_deref()),
            self.owns(change.new.as_deref()),
        ) {
            (false, true) => self.gains.send_modify(|gains| gains.seen += 1),
            (true, false) => {
                let lost = Some(&*change.key.name);
                for (key, _) in horizons.filter(|horizon| horizon.placement.target_name() == lost) {
                    horizons.put(key, None);
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use serde_json::json;

    use super::*;
    use crate::fixtures::{object, spec_json};

    fn on(cluster: &str) -> StoredHorizon {
        let spec = spec_json(json!({"targetClusterRef": {"name": cluster}}));
        StoredHorizon::of(&object(
            &json!({"metadata": {"name": cluster}, "spec": spec}),
        ))
    }

    #[test]
    fn a_shard_forgets_a_cluster_that_it_loses_and_awaits_a_list_for_one_that_it_gains() {
        let (registrations, horizons) = (Cache::derived(), Cache::derived());
        let own = |selector: &str| {
            OwnHorizons::new(
                selector.parse().unwrap(),
                "ns".into(),
                registrations.clone(),
            )
        };
        let (default, east) = (own("!shard"), own("shard=east"));
        let (listener, kept) = (east.clone(), horizons.clone());
        registrations.subscribe(move |change| listener.note(change, &kept));
        let label = |cluster: &str, shard: &str| {
            let secret = object(&json!({"metadata": {"labels": {"shard": shard}}}));
            registrations.put(Key::new("ns", cluster), Some(Registered::of(&secret)));
        };

        label("b", "west");
        assert!(east.complete().now_or_never().is_some());
        label("a", "east");
        assert!(east.complete().now_or_never().is_none());
        let all = ["a", "b", "unknown"].map(on);
        assert_eq!(
            all.each_ref().map(|it| east.includes(it)),
            [true, false, false]
        );
        assert!(all.iter().all(|it| default.includes(it)));

        horizons.put(on("a").key, Some(on("a")));
        label("a", "west");
        assert!(horizons.all().is_empty());
    }
}

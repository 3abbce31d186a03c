//! Reads the hub's objects for a command, with errors that say what was looked for.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Notify;

use super::listing::Listing;
use crate::{
    api::{
        self, Content, Contents, Reference, StoredHorizon,
        fleet::{member::FLEET, pins},
        validate::likely_mistakes,
    },
    client::{Cache, ClusterClient, ListWatch, cache::reflector},
    meta::{Key, Kind, Object, Scope, kinds},
    registry::StoredTarget,
    rollout::{
        StoredRevision,
        stored::revision::{REVISION_LABEL, take_replaced},
    },
};

const AT_ONCE: usize = 16;

pub async fn list(hub: &ClusterClient, kind: Kind, namespace: &str) -> anyhow::Result<Vec<Object>> {
    let listed = hub.list(kind, &Scope::namespace(namespace), "").await;
    listed.with_context(|| format!("can't list the {} in {namespace}", kind.plural))
}

/// Keeps `cache` current, and tells `changed` of each change. Waits for the first list.
pub async fn follow<T: Send + Sync + 'static>(
    hub: &ClusterClient,
    cache: &Arc<Cache<T>>,
    source: ListWatch,
    changed: &Arc<Notify>,
) -> anyhow::Result<()> {
    let (changed, plural) = (changed.clone(), source.kind.plural);
    cache.want();
    cache.subscribe(move |_| changed.notify_one());
    let (followed, hub) = (cache.clone(), hub.clone());
    tokio::spawn(async move { reflector::run(&followed, &hub, &source).await });
    let listed = cache.listed().await;
    listed.with_context(|| format!("can't list the hub's {plural}"))
}

pub fn named<'a>(objects: &'a [Object], kind: Kind, name: &str) -> anyhow::Result<&'a Object> {
    let found = objects.iter().find(|object| object.meta.name == name);
    found.with_context(|| {
        let nearest =
            likely_mistakes::did_you_mean(name, objects.iter().map(|object| &object.meta.name));
        format!("there is no {kind} {name} in this namespace{nearest}; -n chooses another")
    })
}

pub async fn find(hub: &ClusterClient, kind: Kind, key: &Key) -> anyhow::Result<Option<Object>> {
    let found = hub.get(kind, key).await;
    found.with_context(|| format!("can't read {kind} {key}"))
}

pub async fn get(hub: &ClusterClient, kind: Kind, key: &Key) -> anyhow::Result<Object> {
    if let Some(object) = find(hub, kind, key).await? {
        return Ok(object);
    }
    // Only to suggest a name.
    let others = list(hub, kind, &key.namespace).await.unwrap_or_default();
    named(&others, kind, &key.name).cloned()
}

/// The Horizons that name this fleet as theirs.
pub async fn members(hub: &ClusterClient, fleet: &Key) -> anyhow::Result<Vec<StoredHorizon>> {
    let all = list(hub, api::HORIZON, &fleet.namespace).await?;
    let members = all
        .iter()
        .filter(|horizon| horizon.meta.annotation(FLEET) == Some(&fleet.name));
    Ok(members.map(StoredHorizon::of).collect())
}

pub fn member_on<'a>(
    members: &'a [StoredHorizon],
    cluster: &str,
) -> anyhow::Result<&'a StoredHorizon> {
    let mut clusters = members
        .iter()
        .map(|member| (member.placement.label(), member));
    let found = clusters.find(|(name, _)| *name == cluster);
    found.map(|(_, member)| member).with_context(|| {
        let names: Vec<_> = members
            .iter()
            .map(|it| it.placement.label().to_owned())
            .collect();
        let nearest = likely_mistakes::did_you_mean(cluster, &names);
        format!("the fleet has no member on cluster {cluster}{nearest}")
    })
}

/// Of every fleet in the namespace.
pub async fn revisions(
    hub: &ClusterClient,
    namespace: &str,
) -> anyhow::Result<Vec<Arc<StoredRevision>>> {
    let listed = hub
        .list(
            kinds::CONTROLLER_REVISION,
            &Scope::namespace(namespace),
            REVISION_LABEL,
        )
        .await;
    let listed =
        listed.with_context(|| format!("can't list the controllerrevisions in {namespace}"))?;
    let stored = listed.iter().filter_map(StoredRevision::of);
    let mut revisions = stored.map(Arc::new).collect();
    take_replaced(&mut revisions);
    Ok(revisions)
}

/// `horizons` are all those of the namespace.
pub async fn listing(
    hub: &ClusterClient,
    namespace: &str,
    horizons: &[Object],
    clusters_namespace: &str,
) -> anyhow::Result<Listing> {
    let clusters = list(hub, api::TARGET_CLUSTER, clusters_namespace).await?;
    let mut horizons: Vec<_> = horizons.iter().map(StoredHorizon::of).collect();
    horizons.sort_by(|left, right| left.key.cmp(&right.key));
    Ok(Listing::new(
        horizons,
        revisions(hub, namespace).await?,
        clusters.iter().map(StoredTarget::of).collect(),
    ))
}

/// An object that doesn't exist has no entry.
pub async fn contents(
    hub: &ClusterClient,
    namespace: &str,
    objects: BTreeSet<Reference>,
) -> anyhow::Result<Contents> {
    let reads = stream::iter(objects).map(async |object| {
        let found = find(hub, object.kind, &Key::new(namespace, &object.name)).await?;
        let content = found.map(|found| Content::of(object.kind, &found));
        anyhow::Ok(content.map(|content| (object, content)))
    });
    let found: Vec<_> = reads.buffer_unordered(AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

/// The value that a fleet keeps under this digest. `None` if its snapshot is gone or was edited.
pub async fn snapshot(
    hub: &ClusterClient,
    fleet: &Key,
    path: &str,
    digest: &str,
) -> anyhow::Result<Option<Vec<u8>>> {
    let Some((Reference { kind, .. }, _)) = pins::parse_path(path) else {
        return Ok(None);
    };
    let key = fleet.sibling(&pins::snapshot_name(&fleet.name, digest));
    let content = find(hub, kind, &key)
        .await?
        .map(|it| Content::of(kind, &it));
    let value = content.as_ref().and_then(|it| it.data.get(pins::VALUE));
    Ok(value
        .filter(|value| pins::digest(path, value) == digest)
        .map(Into::into))
}

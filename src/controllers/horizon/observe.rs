//! Reads what a reconcile needs, from the caches wherever it can. It decides nothing.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::join_all;

use super::{context::Context, probes, watches::ClusterWatches};
use crate::{
    api::{
        self, DeletionPolicy, HorizonSpec, Keys, Placement, Reference, StoredHorizon,
        conditions::LOGIN_WORKS,
        fleet::{member::FLEET, pins},
        horizon::stored::deletion_policy,
        references,
    },
    dashboard::{
        certificates,
        live::{Live, login::CheckPod, rollout::Rollout},
        observed::{
            ClusterView, Connected, Earlier, Existing, FleetState, Listing, Location, Observed,
            Pods, Referenced, Store, StoreState,
        },
        ownership::{self, Owner},
        plan::pruning,
        soak,
        status::{endpoint, traffic},
    },
    meta::{self, Data, ErrorKind, Key, Kind, Mask, Result, Scope, kinds},
    registry::{Session, Unavailable, hub::user_objects},
    render::{labels, names, table::CHILD_KINDS},
};

pub async fn observe<'a>(
    context: &'a Arc<Context>,
    horizon: &'a StoredHorizon,
    session: &std::result::Result<Arc<Session>, Unavailable>,
    earlier: Earlier,
) -> Observed<'a> {
    let uptime = context.started.elapsed();
    let must_look = soak::is_look_due(horizon, earlier.soak.as_ref(), uptime);
    let cluster = match session {
        Ok(session) => {
            let watches = ClusterWatches {
                context,
                placement: &horizon.placement,
                session,
            };
            match owner(context, horizon).await {
                Ok(owner) => {
                    let seen = connected(watches, horizon, owner, &earlier, must_look).await;
                    ClusterView::Connected(Box::new(seen))
                }
                Err(error) if error.kind == ErrorKind::Conflict => ClusterView::Pending,
                Err(error) => ClusterView::NoHubId(error),
            }
        }
        Err(Unavailable::Pending) => ClusterView::Pending,
        Err(Unavailable::Because { message, .. }) => ClusterView::Unavailable(message.clone()),
    };
    let fleet = match &horizon.owning_fleet {
        Some(name) if horizon.is_deleting => Some(fleet_state(context, horizon, name).await),
        _ => None,
    };
    let registered = horizon
        .placement
        .target_name()
        .and_then(|name| context.hub.registry.get(name));
    let allowed = registered.as_ref().and_then(|it| it.namespaces.as_ref());
    Observed {
        horizon,
        is_namespace_allowed: allowed.is_some_and(|it| it.contains(&horizon.key.namespace)),
        fleet,
        now: meta::now(),
        uptime,
        earlier,
        cluster,
    }
}

async fn fleet_state(context: &Context, horizon: &StoredHorizon, name: &str) -> Result<FleetState> {
    // An owner reference may hold any text, which must not reach a URL.
    if !meta::names::is_subdomain(name) {
        return Ok(FleetState::Missing);
    }
    let (hub, key) = (context.hub.client()?, horizon.key.sibling(name));
    let fleet = Box::pin(hub.get(api::FLEET, &key)).await?;
    Ok(
        match fleet.filter(|fleet| horizon.controller.as_ref() == Some(&fleet.meta.uid)) {
            None => FleetState::Missing,
            Some(fleet)
                if fleet.meta.deletion_timestamp.is_some()
                    && deletion_policy(&fleet) == DeletionPolicy::Keep =>
            {
                FleetState::LeavingItsMembers
            }
            Some(_) => FleetState::Present,
        },
    )
}

async fn owner<'a>(context: &'a Context, horizon: &'a StoredHorizon) -> Result<Owner<'a>> {
    let hub = match horizon.placement {
        Placement::Hub => None,
        Placement::Target(_) => Some(context.hub.identity().await?),
    };
    Ok(Owner {
        key: &horizon.key,
        uid: Some(&horizon.uid),
        hub,
    })
}

async fn connected<'a>(
    watches: ClusterWatches<'_>,
    horizon: &StoredHorizon,
    owner: Owner<'a>,
    earlier: &Earlier,
    must_look: bool,
) -> Connected<'a> {
    let mut seen = Connected::new(&watches.session.cluster_id, owner);
    seen.applied.clone_from(&earlier.applied);
    if horizon.is_deleting {
        if ownership::has_finalizer(horizon) && !ownership::keeps_children(horizon) {
            seen.children = list_from_server(watches.session, &horizon.key).await;
        }
        return seen;
    }
    let Ok(spec) = &horizon.spec else {
        // The children may have to be released or marked. The status will say why nothing is checked.
        seen.children = cached_children(watches, horizon).await;
        seen.has_looked = must_look;
        return seen;
    };

    if spec.is_suspended() {
        seen.children = cached_children(watches, horizon).await;
    } else {
        (seen.children, seen.store, seen.references) = tokio::join!(
            cached_children(watches, horizon),
            store(watches, &horizon.key, spec),
            referenced(watches, horizon, spec),
        );
        // A NetworkPolicy comes before the Deployment, but must not fence in a stranger's pods.
        let deployment = Reference::new(kinds::DEPLOYMENT, &horizon.key.name);
        let doubtful = spec.network_policy.as_ref().map(|_| &deployment);
        for name in earlier.taken_names.iter().chain(doubtful) {
            read_if_uncached(watches.session, &mut seen, name).await;
        }
        if let Some((object, keys)) = references::login_credentials(spec) {
            let location = Box::pin(locate(watches, horizon, &object, &keys)).await;
            seen.login_credentials = Some(Referenced {
                object,
                keys,
                location,
            });
            seen.login_pod = Box::pin(login_pod(watches.session, horizon, &seen)).await;
        }
        if certificates::is_one_of_the_hub_s_invalid(spec, &seen, meta::now()) {
            seen.copies = Box::pin(copied_secrets(watches, &seen)).await;
        }
        if let Some(class) = endpoint::class_to_look_up(horizon, spec) {
            let key = Key::cluster_scoped(class);
            let found = Box::pin(watches.session.client.get(kinds::INGRESS_CLASS, &key)).await;
            seen.lacks_ingress_class = matches!(found, Ok(None));
        }
        if let Some(token) = traffic::token_for_a_baseline(horizon, &seen) {
            let fetch =
                probes::fetch_report(watches.context, &watches.session.client, horizon, token);
            seen.traffic_before = Box::pin(fetch).await.map(|report| report.traffic);
        }
        if pruning::may_have_unused(&seen) {
            seen.replica_sets = Some(replica_sets(watches.session, &horizon.key).await);
        }
    }

    if must_look {
        seen.has_looked = Box::pin(look(watches, horizon, &mut seen)).await;
    }
    let rollout = seen.main_child(kinds::DEPLOYMENT).and_then(Live::rollout);
    let pods = rollout.map(|rollout| pods(watches, &horizon.key, rollout));
    if let Some(rollout) = rollout
        && spec.key_rotation.is_some()
    {
        seen.key_ring = key_ring(watches, &horizon.key, rollout).await.transpose();
    }
    seen.pods = pods.unwrap_or_default();
    seen.mask = mask(watches.session, &seen);
    seen.probes = watches.context.probes.states(&horizon.key);
    seen.received = watches.context.probes.received(&horizon.key);
    seen
}

async fn copied_secrets(
    watches: ClusterWatches<'_>,
    seen: &Connected<'_>,
) -> BTreeMap<String, Result<Arc<Data>>> {
    let prefix = names::copy_prefix(&seen.owner.key.name);
    let mut copies = BTreeMap::new();
    for Existing { key, .. } in seen.owned(kinds::SECRET) {
        if key.name.starts_with(&prefix)
            && let Some(data) = watches.data(kinds::SECRET, key).await.transpose()
        {
            copies.insert(key.name.to_string(), data);
        }
    }
    copies
}

/// Reads the Deployment from the server, and runs the probes. Gives whether each had a result.
async fn look(
    watches: ClusterWatches<'_>,
    horizon: &StoredHorizon,
    seen: &mut Connected<'_>,
) -> bool {
    let (kind, key, session) = (kinds::DEPLOYMENT, &horizon.key, watches.session);
    let Some(Listing::Listed(cached)) = seen.children.get_mut(&kind) else {
        // The status will say that the pods are unknown, which is an answer too.
        return true;
    };
    match session.client.get(kind, key).await {
        Ok(fetched) => {
            cached.retain(|found| found.key != *key);
            if let Some(object) = fetched {
                // So that the next reconcile doesn't go back to what a deaf watch last showed.
                if let Some(cache) = session
                    .watches
                    .get::<Live>(kind, &session.scope_around(key))
                    && cache.get(key).is_some()
                {
                    let _ = cache.keep(async { Ok(object.clone()) }).await;
                }
                cached.push(Existing {
                    kind,
                    key: key.clone(),
                    live: Arc::new(Live::of(kind, &object)),
                });
            }
            probes::run_all_now(watches.context, &session.client, horizon).await
        }
        Err(error) => {
            seen.children.insert(kind, Listing::Failed(error));
            true
        }
    }
}

fn mask(session: &Session, seen: &Connected) -> Mask {
    let mut mask = session.client.state.mask();
    for named in seen.references.iter().chain(&seen.login_credentials) {
        if let Ok(Location::Local(data) | Location::OnlyOnHub(data)) = &named.location
            && named.object.kind == kinds::SECRET
        {
            for key in &named.keys {
                mask.add(data, references::stored_key(key, data));
            }
        }
    }
    if let Some(Ok(ring)) = &seen.key_ring {
        mask.add_all(ring);
    }
    mask
}

async fn replica_sets(session: &Session, horizon: &Key) -> Result<Vec<Rollout>> {
    let selector = meta::labels::query(&labels::selector(&horizon.name));
    let listed = session
        .client
        .list(kinds::REPLICA_SET, &horizon.scope(), &selector)
        .await;
    Ok(listed?.iter().map(Rollout::of).collect())
}

/// The pod is read from the server, so that it is no older than what the cache shows of its Job.
async fn login_pod(
    session: &Session,
    horizon: &StoredHorizon,
    seen: &Connected<'_>,
) -> Result<Option<CheckPod>> {
    let Some(job) = seen
        .login_job()
        .filter(|job| !horizon.status.has_login_result_of(&job.live.uid))
    else {
        return Ok(None);
    };
    let selector = meta::labels::query(&labels::login_check(&horizon.key.name));
    let pods = session
        .client
        .list(kinds::POD, &horizon.key.scope(), &selector)
        .await?;
    let of_job = pods.iter().find(|pod| {
        pod.meta
            .controller()
            .is_some_and(|owner| *owner.uid == *job.live.uid)
    });
    Ok(of_job.map(CheckPod::of))
}

async fn cached_children(
    watches: ClusterWatches<'_>,
    stored: &StoredHorizon,
) -> BTreeMap<Kind, Listing> {
    let (horizon, spec) = (&stored.key, stored.spec.as_ref().ok());
    let may_have_a_job = spec.is_some_and(|spec| spec.login_check.is_some())
        || stored.status.conditions.get(LOGIN_WORKS).is_some();
    // Every list is started first, so that the reconcile waits for all of them at once.
    let mut caches = Vec::new();
    for row in CHILD_KINDS {
        if !watches.session.serves(row.kind) || row.kind == kinds::JOB && !may_have_a_job {
            continue;
        }
        let cache = watches.children(row, horizon);
        if spec.is_some_and(|spec| row.is_wanted_by(spec)) {
            cache.want();
        }
        caches.push((row.kind, cache));
    }

    let mut listings = BTreeMap::new();
    for (kind, cache) in caches {
        let prefix = match kind {
            // Two VPAs would fight, so one of ours counts under any name.
            kinds::VPA => &horizon.sibling(""),
            kinds::JOB => &horizon.sibling(&names::login_check(&horizon.name)),
            _ => horizon,
        };
        let listing = match watches.session.watches.listed(&cache).await {
            Ok(()) => {
                let objects = cache.with_prefix(prefix).into_iter();
                Listing::Listed(
                    objects
                        .map(|(key, live)| Existing { kind, key, live })
                        .collect(),
                )
            }
            Err(error) => Listing::Failed(error),
        };
        listings.insert(kind, listing);
    }
    listings
}

/// The caches select by label, so they show neither a stranger nor a child that has lost its labels.
async fn read_if_uncached(session: &Session, seen: &mut Connected<'_>, name: &Reference) {
    let (kind, key) = (name.kind, seen.owner.key.sibling(&name.name));
    if seen.find(kind, &name.name).is_some() {
        return;
    }
    let Some(Listing::Listed(objects)) = seen.children.get_mut(&kind) else {
        return;
    };
    match Box::pin(session.client.get(kind, &key)).await {
        Ok(Some(object)) => objects.push(Existing {
            kind,
            key,
            live: Arc::new(Live::of(kind, &object)),
        }),
        Ok(None) => {}
        Err(error) => {
            seen.children.insert(kind, Listing::Failed(error));
        }
    }
}

/// What bears a Horizon's owner labels. A deletion asks the server, as a cache may be behind.
pub async fn list_from_server(session: &Session, horizon: &Key) -> BTreeMap<Kind, Listing> {
    let (scope, selector) = (
        horizon.scope(),
        meta::labels::query(&labels::owner(horizon)),
    );
    let list = async |kind: Kind| {
        let objects = match session.client.list(kind, &scope, &selector).await {
            Ok(objects) => objects,
            Err(error) => return (kind, Listing::Failed(error)),
        };
        let existing = objects.iter().map(|object| Existing {
            kind,
            key: object.meta.key(),
            live: Arc::new(Live::of(kind, object)),
        });
        (kind, Listing::Listed(existing.collect()))
    };
    let mut lists = Vec::new();
    for row in CHILD_KINDS.iter().filter(|row| session.serves(row.kind)) {
        lists.push(list(row.kind));
    }
    join_all(lists).await.into_iter().collect()
}

async fn store(watches: ClusterWatches<'_>, horizon: &Key, spec: &HorizonSpec) -> Option<Store> {
    let options = &watches.context.options;
    let (kind, key) = match (&spec.secret_store_ref, &options.default_secret_store) {
        (Some(named), _) if named.is_namespaced() => {
            (kinds::SECRET_STORE, horizon.sibling(&named.name))
        }
        (Some(named), _) => (
            kinds::CLUSTER_SECRET_STORE,
            Key::cluster_scoped(&named.name),
        ),
        (None, Some(default)) if watches.session.serves(kinds::CLUSTER_SECRET_STORE) => {
            (kinds::CLUSTER_SECRET_STORE, Key::cluster_scoped(default))
        }
        (None, _) => return None,
    };
    let state = if kind == kinds::CLUSTER_SECRET_STORE && options.scope != Scope::Cluster {
        StoreState::OutOfScope
    } else if watches.session.serves(kind) {
        watches.store(kind, &key).await
    } else {
        StoreState::NotServed
    };
    Some(Store { kind, key, state })
}

async fn referenced(
    watches: ClusterWatches<'_>,
    horizon: &StoredHorizon,
    spec: &HorizonSpec,
) -> Vec<Referenced> {
    let mut all = Vec::new();
    for (object, keys) in references::needed_by(spec) {
        let location = locate(watches, horizon, &object, &keys).await;
        all.push(Referenced {
            object,
            keys,
            location,
        });
    }
    all
}

async fn locate(
    watches: ClusterWatches<'_>,
    horizon: &StoredHorizon,
    object: &Reference,
    keys: &Keys,
) -> Result<Location> {
    let (kind, key) = (object.kind, &horizon.key.sibling(&object.name));
    if let Some(data) = watches.data(kind, key).await? {
        return Ok(Location::Local(data));
    }
    if *watches.placement == Placement::Hub {
        return Ok(Location::Nowhere);
    }
    let session = watches.context.hub.cluster.session()?;
    let on_hub = ClusterWatches {
        placement: &Placement::Hub,
        session: &session,
        ..watches
    };
    let original = on_hub.data(kind, key).await?;
    Box::pin(pinned(on_hub, horizon, object, keys, original)).await
}

/// The hub's object, with each value as the member's fleet has pinned it.
async fn pinned(
    on_hub: ClusterWatches<'_>,
    horizon: &StoredHorizon,
    object: &Reference,
    keys: &Keys,
    original: Option<Arc<Data>>,
) -> Result<Location> {
    let pins = pins::of(&horizon.annotations);
    let is_pinned = keys
        .iter()
        .any(|key| pins.contains_key(&pins::path(object, key)));
    let Some(fleet) = horizon.annotations.get(FLEET).filter(|_| is_pinned) else {
        return Ok(original.map_or(Location::Nowhere, Location::OnlyOnHub));
    };
    let mut values = Data::default();
    for key in keys {
        let path = pins::path(object, key);
        let holds_it = |data: &Arc<Data>, key: &str| {
            let is_it = |value| {
                pins.get(&path)
                    .is_none_or(|digest| pins::digest(&path, value) == *digest)
            };
            data.get(key).is_some_and(is_it)
        };
        if let Some(original) = original.as_ref().filter(|data| holds_it(data, key)) {
            values.share(key, original, key);
        } else if let Some(digest) = pins.get(&path) {
            let name = pins::snapshot_name(fleet, digest);
            let snapshot = on_hub
                .data(object.kind, &horizon.key.sibling(&name))
                .await?;
            match snapshot.filter(|data| holds_it(data, pins::VALUE)) {
                Some(snapshot) => values.share(key, &snapshot, pins::VALUE),
                None => return Ok(Location::SnapshotLost(name)),
            }
        }
    }
    Ok(Location::OnlyOnHub(Arc::new(values)))
}

async fn key_ring(
    watches: ClusterWatches<'_>,
    horizon: &Key,
    rollout: &Rollout,
) -> Result<Option<Arc<Data>>> {
    let prefix = names::key_ring_prefix(&horizon.name);
    let Some(mounted) = rollout
        .mounts
        .iter()
        .find(|mount| mount.name.starts_with(&prefix))
    else {
        return Ok(None);
    };
    let key = horizon.sibling(&mounted.name);
    if let Some(data) = watches.data(kinds::SECRET, &key).await? {
        return Ok(Some(data));
    }
    // The key ring may be too new for the watch to have shown it.
    let fetched = user_objects::fetch(watches.session, kinds::SECRET, &key).await?;
    Ok(fetched.map(|content| content.data))
}

fn pods(watches: ClusterWatches<'_>, horizon: &Key, rollout: &Rollout) -> Pods {
    if !rollout.observed || rollout.is_complete() {
        return Pods::default();
    }
    let cache = watches.pod_problems(horizon);
    // The API server cuts a generated name to this, before it adds five characters.
    let prefix: String = horizon.name.chars().take(58).collect();
    let problems = cache
        .with_prefix(&horizon.sibling(&prefix))
        .into_iter()
        .map(|(_, pod)| pod);
    Pods {
        newest_problem: problems
            .filter(|pod| pod.horizon == *horizon.name)
            .max_by_key(|pod| pod.created),
        is_forbidden: matches!(cache.health(), Some(Err(error)) if error.is_forbidden()),
    }
}

//! The secret store's gate, and the objects that the spec names: the cluster's own, or copies of
//! the hub's.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::{
    claim::Move,
    tasks::{ConditionSource, Purpose, Task},
    write,
};
use crate::{
    api::{
        Finding, HorizonSpec, Keys, Placement, Reason, Reference, Step, StoredHorizon, references,
    },
    dashboard::{
        certificates,
        failure::Failure,
        live::{Live, rollout::Rollout},
        observed::{Connected, Listing, Location, Referenced, Store, StoreState},
    },
    meta::{Data, kinds},
    render::{
        Dashboard,
        children::copies,
        pod::key_ring::{self, KeyRing},
    },
};

/// An object that is there, with every key that the dashboard reads.
pub struct Found<'a> {
    pub object: &'a Reference,
    pub keys: &'a Keys,
    pub data: &'a Data,
    pub needs_copy: bool,
}

pub struct Copies {
    pub task: Task,
    /// When the previous key's grace ends.
    pub recheck: Option<Duration>,
}

/// The new `status.heldByTarget`: the named objects that the target holds itself, or once held.
pub fn held_by_target(horizon: &StoredHorizon, cluster: &Connected) -> Vec<String> {
    if horizon.placement == Placement::Hub {
        return Vec::new();
    }
    let has_moved = Move::of(horizon, cluster).is_some();
    let all = || cluster.references.iter().chain(&cluster.login_credentials);
    let mut held = Vec::new();
    for entry in &horizon.status.held_by_target {
        if !has_moved && all().any(|named| named.object.to_string() == *entry) {
            held.push(entry.clone());
        }
    }
    for named in all() {
        let entry = named.object.to_string();
        if matches!(named.location, Ok(Location::Local(_))) && !held.contains(&entry) {
            held.push(entry);
        }
    }
    held
}

/// Every named object, or the first obstacle.
pub fn find_all<'a>(
    horizon: &StoredHorizon,
    spec: &HorizonSpec,
    cluster: &'a Connected,
    held: &[String],
    now: Timestamp,
) -> Result<Vec<Found<'a>>, ConditionSource> {
    if let Some(store) = &cluster.store {
        // Installing External Secrets for something else must not freeze a running dashboard.
        let is_unused = spec.secret_store_ref.is_none()
            && store.state == StoreState::Missing
            && cluster.main_child(kinds::DEPLOYMENT).is_some();
        if !is_unused {
            check_store(store)?;
        }
    }
    // Without it, neither the key ring nor what the pods mount is known.
    if let Listing::Failed(error) = cluster.listing(kinds::DEPLOYMENT) {
        return Err(ConditionSource::Failed(Failure::of_request(
            "list deployments",
            error,
        )));
    }
    // A status can be lost, as in a restore, so the running pods are asked too.
    let rollout = cluster
        .main_child(kinds::DEPLOYMENT)
        .and_then(Live::rollout);
    let was_local = |object: &Reference| {
        held.contains(&object.to_string())
            || rollout.is_some_and(|rollout| rollout.mounts.contains(object))
    };
    let mut all = Vec::new();
    for named in &cluster.references {
        match find(horizon, spec, named, was_local(&named.object)) {
            Err(ConditionSource::Blocked(_))
                if references::is_issued_for_the_ingress(spec, &named.object) => {}
            found => all.push(found?),
        }
    }
    keep_valid_certificates(&mut all, spec, cluster, now)?;
    Ok(all)
}

fn keep_valid_certificates<'a>(
    all: &mut [Found<'a>],
    spec: &HorizonSpec,
    cluster: &'a Connected,
    now: Timestamp,
) -> Result<(), ConditionSource> {
    if cluster.copies.is_empty() {
        return Ok(());
    }
    if let Some(error) = cluster.copies.values().find_map(|copy| copy.as_ref().err()) {
        let failure = Failure::of_request("read the certificate in use", error);
        return Err(ConditionSource::Failed(failure));
    }
    for certificate in certificates::named(spec, cluster, now) {
        let found = all.iter_mut().find(|it| it.object == certificate.object);
        if let (Some(found), Some((data, _))) = (found, certificate.kept) {
            found.data = data;
        }
    }
    Ok(())
}

fn check_store(Store { kind, key, state }: &Store) -> Result<(), ConditionSource> {
    let problem = match state {
        StoreState::Ready => return Ok(()),
        StoreState::Unreadable(error) => {
            return Err(ConditionSource::Failed(Failure::of_request(
                format!("read {kind} {key}"),
                error,
            )));
        }
        StoreState::OutOfScope => {
            let message = format!(
                "an operator confined by --namespace can't read {kind} {key}; name a SecretStore \
                 in spec.secretStoreRef"
            );
            return Err(ConditionSource::Blocked(Finding::no(
                Reason::ClusterSecretStoreUnsupported,
                message,
            )));
        }
        StoreState::NotServed => "can't exist, as the cluster doesn't serve \
                                  external-secrets.io/v1; install External Secrets"
            .into(),
        StoreState::NotReady(why) => format!("is not Ready ({why}); repair it"),
        StoreState::Missing => "does not exist; create it".into(),
    };
    let message = format!("{kind} {key} {problem}, or name another store in spec.secretStoreRef");
    Err(ConditionSource::Blocked(Finding::no(
        Reason::SecretStoreNotReady,
        message,
    )))
}

pub fn find<'a>(
    horizon: &StoredHorizon,
    spec: &HorizonSpec,
    named: &'a Referenced,
    was_local: bool,
) -> Result<Found<'a>, ConditionSource> {
    let Referenced { object, keys, .. } = named;
    let (here, secret_key) = (&horizon.placement, references::secret_key(spec));
    let holds_secret_key = *object == secret_key.object;
    let subject = || format!("{} {}", object.kind, horizon.key.sibling(&object.name));
    let blocked = |problem: String| {
        let reason = if holds_secret_key {
            Reason::WaitingForSecretKey
        } else {
            Reason::WaitingForReference
        };
        ConditionSource::Blocked(Finding::no(reason, format!("{} {problem}", subject())))
    };

    let (data, place) = match &named.location {
        Ok(Location::Local(data)) => (data, here),
        Err(error) => {
            return Err(ConditionSource::Failed(Failure::of_request(
                format!("read {}", subject()),
                error,
            )));
        }
        Ok(_) if *here == Placement::Hub => {
            return Err(blocked(format!(
                "does not exist; create it with the keys {keys:?}"
            )));
        }
        Ok(_) if was_local => {
            return Err(blocked(format!(
                "has gone from {here}, whose own was in use; restore it there, as the hub's never \
                 stands in for it"
            )));
        }
        Ok(Location::OnlyOnHub(data)) => (data, &Placement::Hub),
        Ok(Location::SnapshotLost(snapshot)) => {
            return Err(blocked(format!(
                "has changed since this member's revision, and the snapshot {snapshot} is missing; \
                 restore that, put the old value back, or let the rollout reach this member"
            )));
        }
        Ok(Location::Nowhere) => {
            return Err(blocked(format!(
                "exists neither on {here} nor on the hub; create it with the keys {keys:?} on either"
            )));
        }
    };
    for key in keys {
        let may_be_empty = !holds_secret_key || key != secret_key.key;
        if !data
            .get(references::stored_key(key, data))
            .is_some_and(|value| may_be_empty || !value.is_empty())
        {
            return Err(blocked(format!(
                "on {place} has no value under the key {key:?}; add one"
            )));
        }
    }
    Ok(Found {
        object,
        keys,
        data,
        needs_copy: place != here,
    })
}

/// Whether the pods read a copy of the object. A key ring stands in for the secret key itself.
fn is_copied(spec: &HorizonSpec, found: &Found) -> bool {
    let is_only_for_the_ring = spec.key_rotation.is_some()
        && *found.object == references::secret_key(spec).object
        && found.keys.len() == 1
        && !references::read_by_pods(spec)
            .into_iter()
            .chain(references::pull_secrets(spec))
            .any(|entry| entry.object == *found.object);
    found.needs_copy && !is_only_for_the_ring
}

pub fn available(spec: &HorizonSpec, all: &[Found]) -> ConditionSource {
    let secret = references::secret_key(spec).object;
    let is_copy = all
        .iter()
        .any(|found| *found.object == secret && is_copied(spec, found));
    let source = if is_copy { ", copied from the hub" } else { "" };
    ConditionSource::Found(Finding::yes(
        Reason::SecretsAvailable,
        format!("the key is in Secret {}{source}", secret.name),
    ))
}

/// Fills in the dashboard's inputs, and gives the task that writes the copies and the key ring.
pub fn copies(
    dashboard: &mut Dashboard,
    all: &[Found],
    cluster: &Connected,
    now: Timestamp,
) -> Copies {
    let mut children = Vec::new();
    for found in all {
        dashboard
            .inputs
            .digest(&dashboard.spec, found.object, found.data);
        if is_copied(&dashboard.spec, found) {
            let copy = copies::render(dashboard, found.object, found.keys, found.data);
            dashboard
                .inputs
                .copies
                .insert(found.object.clone(), copy.name.clone());
            children.push(copy);
        }
    }

    let mut task = Task::gate(
        Step::SECRETS,
        Purpose::References,
        available(&dashboard.spec, all),
    );
    let mut recheck = None;
    match next_ring(&dashboard.spec, all, cluster, now.as_second()) {
        Ok(None) => {}
        Ok(Some(ring)) => {
            let secret = key_ring::render(dashboard, ring);
            dashboard.inputs.set_key(ring.current);
            dashboard.inputs.key_ring = Some(secret.name.clone());
            children.push(secret);
            recheck = ring.grace_left(now.as_second());
        }
        Err(failure) => {
            task.verdict = ConditionSource::Failed(failure);
            return Copies { task, recheck };
        }
    }
    for child in children {
        write::converge(&mut task, child, cluster);
    }
    Copies { task, recheck }
}

/// The value of Django's `SECRET_KEY` that the spec asks for.
pub fn secret_key<'a>(spec: &HorizonSpec, all: &[Found<'a>]) -> &'a [u8] {
    let entry = references::secret_key(spec);
    let holder = all.iter().find(|found| *found.object == entry.object);
    holder
        .and_then(|found| found.data.get(entry.key))
        .unwrap_or_default()
}

fn next_ring<'a>(
    spec: &HorizonSpec,
    all: &[Found<'a>],
    cluster: &'a Connected,
    now: i64,
) -> Result<Option<KeyRing<'a>>, Failure> {
    let Some(rotation) = &spec.key_rotation else {
        return Ok(None);
    };
    let wanted = secret_key(spec, all);
    let ring = match &cluster.key_ring {
        Some(Ok(data)) => KeyRing::read(data),
        Some(Err(error)) => return Err(Failure::of_request("read the keys in use", error)),
        None => KeyRing::default(),
    };
    let rollout = cluster
        .main_child(kinds::DEPLOYMENT)
        .and_then(Live::rollout);
    let is_rolled_out = rollout.is_some_and(Rollout::is_complete);
    Ok(Some(ring.advance(
        wanted,
        is_rolled_out,
        now,
        rotation.grace_seconds.into(),
    )))
}

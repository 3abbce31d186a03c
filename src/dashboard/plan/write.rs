//! Whether one child needs a write, and which.

use serde_json::{Value, value::to_raw_value};

use super::tasks::{Action, Apply, Change, ConditionSource, Remedy, Task};
use crate::{
    dashboard::{
        failure::Failure,
        live::{
            HUB_ID, HUB_TERM, Live,
            fields::{self, TakeOver},
        },
        observed::{Applied, Connected, Existing, Listing},
    },
    meta::{APPLIED_HASH, kinds, names::short_hash},
    render::{Child, INHERITED_TEMPLATE, children::copies},
};

/// No stored object has this version, so an apply that demands it can only create.
const ONLY_IF_ABSENT: &str = "1";

/// Who decides the number of pods.
#[derive(Clone, Copy, PartialEq)]
pub enum Replicas {
    Ours,
    Autoscaled,
}

/// Adds what makes the cluster's object into `child`, or gives the task the reason why it can't.
pub fn converge(task: &mut Task, child: Child, cluster: &Connected) {
    converge_scaled(task, child, cluster, Replicas::Ours);
}

pub fn converge_scaled(task: &mut Task, child: Child, cluster: &Connected, replicas: Replicas) {
    let mut existing = match ours(&child, cluster) {
        Ok(existing) => existing,
        Err(failure) => {
            task.verdict = ConditionSource::Failed(failure);
            return;
        }
    };
    if let Some(unfit) = existing.take_if(|found| must_be_made_anew(&child, &found.live)) {
        task.actions.push(Action::Delete(vec![unfit.clone()]));
        task.is_gate = true;
    }
    // What to write depends on the fields that this gives us, so the next reconcile decides that.
    if let Some(theirs) = existing
        && !must_save_template_first(&child, &theirs.live)
        && let Some(what) = to_take_over(&theirs.live)
    {
        task.actions.push(Action::TakeOver(theirs.clone(), what));
        task.verdict = ConditionSource::NotYet;
        return;
    }
    match apply(child, existing, cluster, replicas) {
        Ok(apply) => task.actions.extend(apply.map(Action::Apply)),
        Err(error) => task.verdict = ConditionSource::Failed(Failure::transient(error.to_string())),
    }
}

fn must_be_made_anew(child: &Child, live: &Live) -> bool {
    // A selector can't be changed.
    let has_other_selector = live
        .rollout()
        .is_some_and(|rollout| !rollout.has_our_selector);
    // An Ingress gets the cluster's default class only when it is created.
    let loses_its_class = child.kind == kinds::INGRESS
        && child.manifest["spec"].get("ingressClassName").is_none()
        && fields::owns_in_spec(live, "ingressClassName");
    has_other_selector || loses_its_class
}

/// Once its fields are ours, only the annotation shows that the template is inherited.
fn must_save_template_first(child: &Child, live: &Live) -> bool {
    let inherited = live
        .rollout()
        .and_then(|rollout| rollout.inherited.as_ref());
    child.manifest["metadata"]["annotations"][INHERITED_TEMPLATE].is_string()
        && inherited.is_some_and(|pods| !pods.is_saved)
}

fn to_take_over(live: &Live) -> Option<TakeOver> {
    if live.other_writers.include_cobaltcore {
        Some(TakeOver::Predecessor)
    } else {
        live.other_writers
            .obscure_ours
            .then_some(TakeOver::Restored)
    }
}

/// The object of the child's name, if there is one. Fails if that is not ours to write to.
pub fn ours<'a>(child: &Child, cluster: &'a Connected) -> Result<Option<&'a Existing>, Failure> {
    if let Listing::Failed(error) = cluster.listing(child.kind) {
        let key = cluster.owner.key.sibling(&child.name);
        return Err(Failure::of_request(
            format!("read {} {key}", child.kind),
            error,
        ));
    }
    let Some(found) = cluster.find(child.kind, &child.name) else {
        return Ok(None);
    };
    cluster.owner.check(found.kind, &found.key, &found.live)?;
    Ok(Some(found))
}

fn apply(
    child: Child,
    existing: Option<&Existing>,
    cluster: &Connected,
    replicas: Replicas,
) -> serde_json::Result<Option<Apply>> {
    let Child {
        kind,
        name,
        mut manifest,
        values,
    } = child;
    let live = existing.map(|found| &*found.live);
    // A count that follows the HPA is no change of ours, so it stays out of the hash.
    let count = match replicas {
        Replicas::Ours => None,
        Replicas::Autoscaled => count_under_hpa(&mut manifest, live),
    };
    let hash = short_hash(manifest.to_string(), 16);
    if let Some(count) = &count {
        manifest["spec"]["replicas"] = count.clone();
    }
    manifest["metadata"]["annotations"][APPLIED_HASH] = hash.as_str().into();
    if let Some(hub_id) = cluster.owner.hub_id() {
        manifest["metadata"]["annotations"][HUB_ID] = hub_id.into();
    }

    let Some(change) = change(&manifest, &hash, live, &cluster.applied) else {
        return Ok(None);
    };
    let metadata = &mut manifest["metadata"];
    // The mark is no cause for a write by itself, as it would give a Deployment a new generation.
    if let Some(mark) = cluster
        .owner
        .hub
        .as_ref()
        .and_then(|hub| hub.identity.mark())
    {
        metadata["annotations"][HUB_TERM] = mark.to_string().into();
    }
    if let Some(live) = live {
        metadata["uid"] = (*live.uid).into();
        // The HPA may have changed the count since we read it.
        if count.is_some() {
            metadata["resourceVersion"] = (*live.resource_version).into();
        }
    } else {
        metadata["resourceVersion"] = ONLY_IF_ABSENT.into();
    }
    if values.is_some() {
        copies::take_values(&mut manifest);
    }
    Ok(Some(Apply {
        kind,
        key: cluster.owner.key.sibling(&name),
        change,
        manifest: to_raw_value(&manifest)?,
        values,
        hash,
        if_invalid: existing.and_then(remedy),
        if_unknown_field: without_timeouts(manifest),
    }))
}

/// An HTTPRoute as the standard Gateway API takes it before version 1.2.
fn without_timeouts(mut manifest: Value) -> Option<Value> {
    manifest
        .pointer_mut("/spec/rules/0")?
        .as_object_mut()?
        .remove("timeouts")?;
    Some(manifest)
}

/// Takes the count out of a Deployment's manifest, and gives the one to apply. The live count is
/// applied until the HPA owns the field: left out any earlier, it would fall back to one pod.
fn count_under_hpa(manifest: &mut Value, live: Option<&Live>) -> Option<Value> {
    let lower_bound = manifest["spec"].as_object_mut()?.remove("replicas");
    match live {
        None => lower_bound,
        Some(live) if fields::owns_in_spec(live, "replicas") => {
            Some(live.rollout()?.desired.into())
        }
        Some(_) => None,
    }
}

fn change(
    manifest: &Value,
    hash: &str,
    live: Option<&Live>,
    applied: &[Applied],
) -> Option<Change> {
    let Some(live) = live else {
        return Some(Change::Create);
    };
    if applied
        .iter()
        .any(|it| *it.hash == *hash && it.resource_version == live.resource_version)
    {
        None
    } else if live.applied_hash.as_deref() != Some(hash) {
        Some(Change::Update)
    } else if fields::owns_all(live, manifest) {
        None
    } else {
        Some(Change::Repair)
    }
}

fn remedy(existing: &Existing) -> Option<Remedy> {
    if [kinds::CONFIG_MAP, kinds::SECRET].contains(&existing.kind) {
        Some(Remedy::Recreate(existing.clone()))
    } else if existing.live.other_writers.wrote_spec {
        Some(Remedy::TakeOverSpec(existing.clone()))
    } else {
        None
    }
}

//! What `rollout undo` decides. Pure.

use std::sync::Arc;

use super::stored::{
    progress::Ending,
    revision::{self, Revision, StoredRevision},
};
use crate::{
    api::{Blueprint, Contents, fleet::pins},
    meta::kinds,
};

/// What the hub holds now, of which the operator may not have made a revision yet. It has each
/// value that any stored revision has.
pub fn current(
    blueprint: Arc<Blueprint>,
    history: &[Arc<StoredRevision>],
    contents: &Contents,
) -> Revision {
    let paths = history.iter().flat_map(|stored| stored.pins.keys());
    let pins = paths.filter_map(|path| {
        let (object, key) = pins::parse_path(path)?;
        let content = contents.get(&object).filter(|it| !it.is_immediate)?;
        Some((path.clone(), pins::digest(path, content.data.get(key)?)))
    });
    Revision {
        name: String::new(),
        blueprint,
        pins: pins.collect(),
    }
}

pub fn is_same(left: &Revision, right: &Revision) -> bool {
    left.blueprint == right.blueprint && pins::agree(&left.pins, &right.pins)
}

/// The number of the last revision that finished, of those that differ from `current`.
pub fn last_finished(history: &[Arc<StoredRevision>], current: &Revision) -> Option<i64> {
    let others = history
        .iter()
        .filter(|stored| stored.revision().is_some_and(|it| !is_same(&it, current)));
    others
        .flat_map(|stored| stored.history_entries())
        .filter(|entry| entry.ending == Ending::Finished)
        .map(|entry| entry.number)
        .max()
}

/// The number of `current`, if it has finished before and is rolling out again now.
pub fn under_way(history: &[Arc<StoredRevision>], current: &Revision) -> Option<i64> {
    let newest = history.iter().max_by_key(|stored| stored.number)?;
    let attempt = &newest.progress.as_ref()?.attempt;
    let is_going_back = attempt.is_return && !attempt.finished && attempt.failure.is_none();
    (is_going_back && is_same(&*newest.revision()?, current)).then_some(newest.number)
}

/// The path and the digest of each value that has to be written back.
pub fn values_to_restore<'a>(
    wanted: &'a Revision,
    current: &Revision,
) -> Vec<(&'a String, &'a String)> {
    let pins = wanted.pins.iter();
    pins.filter(|(path, digest)| current.pins.get(*path).is_some_and(|now| now != *digest))
        .collect()
}

/// `wanted`, but with each Secret as it is now: an earlier value may have been replaced because it
/// leaked.
pub fn keeping_secrets(
    wanted: &Revision,
    current: &Revision,
    history: &[Arc<StoredRevision>],
) -> Revision {
    let mut pins = wanted.pins.clone();
    for (path, digest) in &mut pins {
        let is_secret =
            pins::parse_path(path).is_some_and(|(object, _)| object.kind == kinds::SECRET);
        if is_secret && let Some(now) = current.pins.get(path) {
            digest.clone_from(now);
        }
    }
    Revision {
        name: revision::name_for(&wanted.blueprint, &pins, history),
        blueprint: wanted.blueprint.clone(),
        pins,
    }
}

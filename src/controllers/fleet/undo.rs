//! What `rollout undo` decides. Pure.

use std::sync::Arc;

use super::{
    listing::Contents,
    progress::Ending,
    revision::{Revision, StoredRevision},
};
use crate::api::{fleet::Blueprint, pins};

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
        .flat_map(|stored| stored.chapters())
        .filter(|chapter| chapter.ending == Ending::Finished)
        .map(|chapter| chapter.number)
        .max()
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

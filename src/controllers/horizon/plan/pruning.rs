//! Which old settings to keep.

use std::sync::Arc;

use crate::{clusters::live::Live, meta::Key};

/// Enough for `kubectl rollout undo`.
const KEPT_BESIDE_CURRENT: usize = 3;

/// Of the ConfigMaps other than the current one, all but the newest few.
pub fn surplus(mut old: Vec<(Key, Arc<Live>)>) -> Vec<(Key, Arc<Live>)> {
    old.sort_by(|(left_key, left), (right_key, right)| {
        (right.created, right_key).cmp(&(left.created, left_key))
    });
    old.into_iter().skip(KEPT_BESIDE_CURRENT).collect()
}

//! The writes that a plan is made of.

use std::sync::Arc;

use crate::{
    api::{MemberMetadata, Pins},
    meta::Data,
    rollout::{
        content::Snapshot,
        observed::Horizon,
        stored::{
            progress::Progress,
            record::Record,
            revision::{Revision, StoredRevision},
        },
        targets::Rendered,
    },
};

/// A reconcile sends at most so many of each sort of write. Their results bring the next reconcile.
pub const BATCH: usize = 100;

/// These come first. If a snapshot can't be taken, nothing else is written.
pub enum SnapshotWrite {
    Take {
        path: String,
        digest: String,
        holder: Arc<Data>,
    },
    Delete(Arc<Snapshot>),
}

/// These come next, in order. If one fails, no member is written.
pub enum RevisionWrite {
    /// The creation fails if the fleet has a revision that was not observed.
    Create {
        revision: Arc<Revision>,
        number: i64,
        progress: Option<Progress>,
    },
    /// The update also makes the fleet the owner. It fails if the object has changed since it was read.
    /// An object that the API server can't patch is replaced by a copy.
    Update {
        stored: Arc<StoredRevision>,
        number: i64,
        pins: Pins,
        progress: Option<Progress>,
    },
    Delete(Arc<StoredRevision>),
}

/// Each fails if the Horizon has changed since it was read.
pub enum MemberWrite<'a> {
    Create {
        name: Arc<str>,
        cluster: Arc<str>,
        metadata: MemberMetadata,
        target: Arc<Rendered>,
        record: Record,
    },
    /// Replaces the whole spec, so that an edit by hand leaves nothing behind.
    Change {
        horizon: &'a Horizon,
        target: Arc<Rendered>,
        record: Record,
    },
    /// Stores the record and makes the fleet the owner. The spec stays as it is.
    Note {
        horizon: &'a Horizon,
        record: Option<Record>,
    },
    /// Sets these labels and annotations, and removes the others that the fleet has set.
    Label {
        horizon: &'a Horizon,
        metadata: MemberMetadata,
    },
    Delete(&'a Horizon),
    /// Takes the fleet's owner reference and pins away, so that the Horizon outlives it.
    Release(&'a Horizon),
}

impl MemberWrite<'_> {
    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Create { record, .. } | Self::Change { record, .. } => Some(record),
            Self::Note { record, .. } => record.as_ref(),
            Self::Label { .. } | Self::Delete(_) | Self::Release(_) => None,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Create { name, .. } => name,
            Self::Change { horizon, .. }
            | Self::Note { horizon, .. }
            | Self::Label { horizon, .. }
            | Self::Delete(horizon)
            | Self::Release(horizon) => &horizon.name,
        }
    }

    pub fn cluster(&self) -> &str {
        match self {
            Self::Create { cluster, .. } => cluster,
            Self::Change { horizon, .. }
            | Self::Note { horizon, .. }
            | Self::Label { horizon, .. }
            | Self::Delete(horizon)
            | Self::Release(horizon) => &horizon.cluster,
        }
    }
}

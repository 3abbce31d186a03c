//! The values that a fleet's members read from the hub's Secrets and ConfigMaps, and their snapshots.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::{ByteString, jiff::Timestamp};
use serde_json::{Value, json};

use super::clock::Time;
use crate::{
    api::{
        Content, Pins,
        fleet::{
            member::{self, FLEET},
            pins,
        },
    },
    meta::{Data, Key, Kind, Object, kinds, labels},
};

/// On a snapshot: the UID of the fleet that took it. It has no owner reference, as after a restore
/// the garbage collector would delete it.
const TAKEN_BY: &str = "horizon.c5c3.io/fleet-uid";

/// What the hub holds now, by path. A value that is missing has no entry.
#[derive(Clone, Default)]
pub struct Originals(BTreeMap<String, Original>);

#[derive(Clone)]
enum Original {
    Value { digest: String, data: Arc<Data> },
    Immediate,
}

impl Originals {
    pub fn add(&mut self, path: &str, key: &str, content: Content) {
        if content.is_immediate {
            self.0.insert(path.into(), Original::Immediate);
        } else if let Some(value) = content.data.get(key) {
            let digest = pins::digest(path, value);
            self.0.insert(
                path.into(),
                Original::Value {
                    digest,
                    data: content.data,
                },
            );
        }
    }

    pub fn is_immediate(&self, path: &str) -> bool {
        matches!(self.0.get(path), Some(Original::Immediate))
    }

    pub fn digest(&self, path: &str) -> Option<&String> {
        match self.0.get(path)? {
            Original::Value { digest, .. } => Some(digest),
            Original::Immediate => None,
        }
    }

    /// The object that holds the value, if the value still has this digest.
    pub fn holder(&self, path: &str, wanted: &str) -> Option<&Arc<Data>> {
        match self.0.get(path)? {
            Original::Value { digest, data } if digest == wanted => Some(data),
            _ => None,
        }
    }

    pub fn pins<'a>(&self, paths: impl IntoIterator<Item = &'a String>) -> Pins {
        let pins = paths
            .into_iter()
            .filter_map(|path| Some((path.clone(), self.digest(path)?.clone())));
        pins.collect()
    }
}

#[derive(Clone)]
pub struct Snapshot {
    pub kind: Kind,
    pub key: Key,
    pub uid: String,
    pub fleet: String,
    pub taken_by: Option<String>,
    pub digest: String,
    pub created_at: Time,
}

impl Snapshot {
    /// The manifest of the one in which a fleet keeps a value.
    pub fn manifest(fleet: &Key, fleet_uid: &str, kind: Kind, digest: &str, value: &[u8]) -> Value {
        let mut labels = labels::of([(pins::SNAPSHOT, digest)]);
        labels.extend(member::fleet_label(&fleet.name));
        let metadata = json!({
            "name": pins::snapshot_name(&fleet.name, digest),
            "labels": labels,
            "annotations": {FLEET: fleet.name, TAKEN_BY: fleet_uid},
        });
        let field = if kind == kinds::SECRET {
            "data"
        } else {
            "binaryData"
        };
        let value = ByteString(value.into());
        json!({"metadata": metadata, "immutable": true, field: {pins::VALUE: value}})
    }

    pub fn of(kind: Kind, Object { meta, .. }: &Object) -> Option<Self> {
        let (fleet, digest) = (meta.annotation(FLEET)?, meta.label(pins::SNAPSHOT)?);
        // Under another name, it is a user's copy of one.
        (meta.name == pins::snapshot_name(fleet, digest)).then(|| Self {
            kind,
            key: meta.key(),
            uid: meta.uid.clone(),
            fleet: fleet.into(),
            taken_by: meta.annotation(TAKEN_BY).map(Into::into),
            digest: digest.into(),
            created_at: meta.created_at().map_or(0, Timestamp::as_second),
        })
    }
}

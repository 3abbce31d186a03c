//! The resource type that `Api` and `watcher` are given for any kind whose objects users can write.
//!
//! `DynamicObject` and `DeserializeGuard` decode a whole object at once, which can take 100 times
//! its size. They also lose the bytes of its `spec`, whose hash a fleet's members have stored.

use std::{borrow::Cow, fmt, sync::OnceLock};

use kube::{
    Resource,
    core::{DynamicResourceScope, ObjectMeta},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::meta::Kind;

/// With `METADATA_ONLY`, the server is asked for nothing else, as with `PartialObjectMeta`.
#[derive(Clone, Deserialize, Serialize)]
#[serde(transparent)]
pub struct RawObject<const METADATA_ONLY: bool = false> {
    pub json: Box<RawValue>,
    /// Has only the resourceVersion, which is all that `watcher` reads.
    #[serde(skip)]
    metadata: OnceLock<Box<ObjectMeta>>,
}

impl From<Box<RawValue>> for RawObject {
    fn from(json: Box<RawValue>) -> Self {
        Self {
            json,
            metadata: OnceLock::new(),
        }
    }
}

/// Shows nothing, since the object may be a Secret.
impl<const METADATA_ONLY: bool> fmt::Debug for RawObject<METADATA_ONLY> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RawObject")
    }
}

impl<const METADATA_ONLY: bool> Resource for RawObject<METADATA_ONLY> {
    type DynamicType = Kind;
    type Scope = DynamicResourceScope;

    fn kind(kind: &Kind) -> Cow<'_, str> {
        kind.name.into()
    }

    fn group(kind: &Kind) -> Cow<'_, str> {
        kind.group().into()
    }

    fn version(kind: &Kind) -> Cow<'_, str> {
        kind.api_version
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .into()
    }

    fn plural(kind: &Kind) -> Cow<'_, str> {
        kind.plural.into()
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        self.metadata.get_or_init(|| {
            Box::new(ObjectMeta {
                resource_version: resource_version(&self.json),
                ..ObjectMeta::default()
            })
        })
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.meta();
        self.metadata.get_mut().expect("`meta` has set it")
    }
}

fn resource_version(json: &RawValue) -> Option<String> {
    #[derive(Deserialize)]
    struct Object {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        resource_version: String,
    }
    let object: Object = serde_json::from_str(json.get()).ok()?;
    Some(object.metadata.resource_version)
}

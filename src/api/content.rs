//! The content of a user's Secret or ConfigMap.

use std::{collections::BTreeMap, sync::Arc};

use super::{fleet::pins::IMMEDIATE, references::Reference};
use crate::meta::{Charge, Data, Kind, Object, kinds};

/// The Secrets and ConfigMaps of one namespace that have been read.
pub type Contents = BTreeMap<Reference, Content>;

#[derive(Clone)]
pub struct Content {
    pub data: Arc<Data>,
    /// No fleet may pin it.
    pub is_immediate: bool,
    #[expect(dead_code, reason = "it is only held")]
    pub charge: Option<Arc<Charge>>,
}

impl Content {
    pub fn of(kind: Kind, object: &Object) -> Self {
        const EXPIRING: [&str; 3] = [
            "kubernetes.io/tls",
            "kubernetes.io/dockerconfigjson",
            "kubernetes.io/dockercfg",
        ];
        let data = if kind == kinds::SECRET {
            object.secret_data()
        } else {
            object.config_map_data()
        };
        Self {
            data: Arc::new(data),
            charge: object.charge.clone(),
            is_immediate: object.meta.annotation(IMMEDIATE.0) == Some(IMMEDIATE.1)
                || object
                    .part("type")
                    .is_ok_and(|type_: &str| EXPIRING.contains(&type_)),
        }
    }
}

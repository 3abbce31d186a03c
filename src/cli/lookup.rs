//! Reads the hub's objects for a command, with errors that say what was looked for.

use anyhow::Context;

use crate::{
    api::slips,
    k8s::client::{Connection, Object},
    meta::{Kind, Scope},
};

pub async fn list(hub: &Connection, kind: Kind, namespace: &str) -> anyhow::Result<Vec<Object>> {
    let listed = hub.list(kind, &Scope::namespace(namespace), "").await;
    listed.with_context(|| format!("can't list the {} in {namespace}", kind.plural))
}

pub fn named<'a>(objects: &'a [Object], kind: Kind, name: &str) -> anyhow::Result<&'a Object> {
    let found = objects.iter().find(|object| object.meta.name == name);
    found.with_context(|| {
        let nearest = slips::did_you_mean(name, objects.iter().map(|object| &object.meta.name));
        format!("there is no {kind} {name} in this namespace{nearest}; -n chooses another")
    })
}

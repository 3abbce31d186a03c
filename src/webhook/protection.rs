//! The webhook that keeps people from changing a protected member past its fleet, and from deleting
//! that fleet.
//!
//! The chart sends it neither the operator's own requests nor those of a namespace's deletion.

use super::review::{Answer, Request};
use crate::{
    api::{
        self, FieldError, FleetStatus,
        fleet::{controls::HOLD, member::FLEET, second_person::PROTECTED},
        horizon::stored::our_annotations,
    },
    client::ClusterClient,
    meta::{Key, Meta, Object, Result},
};

pub async fn validate(hub: &ClusterClient, request: &Request) -> Answer {
    match protecting_fleet(hub, request).await {
        Ok(None) => Answer::default(),
        Ok(Some(Key { namespace, name })) => {
            let detail = format!(
                "a wave of fleet {name} has requireSecondPerson, so only the fleet changes or \
                 deletes the members in and after it. Edit the fleet so that they are outside that \
                 wave; `horizon-operator rollout status {name} -n {namespace}` then gives the \
                 command for a second person"
            );
            FieldError::forbidden("metadata", detail).into()
        }
        Err(error) => FieldError::internal("metadata", error).into(),
    }
}

/// The fleet whose gate the request would get round, if any.
async fn protecting_fleet(hub: &ClusterClient, request: &Request) -> Result<Option<Key>> {
    let key = request.object.meta.key();
    if request.kind == api::FLEET.name {
        let status: FleetStatus = request.object.status().unwrap_or_default();
        return Ok(status.protected_members.map(|_| key));
    }
    let member = match &request.old {
        _ if request.kind == "Scale" => hub.get(api::HORIZON, &key).await?,
        Some(old) if is_harmless(old, request) => None,
        Some(old) => Some(old.clone()),
        None => Some(request.object.clone()),
    };
    let protected = member.filter(|it| it.meta.annotation(PROTECTED).is_some());
    let Some(fleet) = protected.as_ref().and_then(|it| it.meta.annotation(FLEET)) else {
        return Ok(None);
    };
    // Without its fleet, nobody could ever lift the protection.
    let fleet = hub.get(api::FLEET, &key.sibling(fleet)).await?;
    Ok(fleet.map(|fleet| fleet.meta.key()))
}

/// A hold, and the labels and annotations that mean nothing to the operator, stay open to everybody.
fn is_harmless(old: &Object, request: &Request) -> bool {
    let read_by_the_operator = |meta: &Meta| {
        let mut annotations = our_annotations(&meta.annotations);
        annotations.remove(HOLD);
        (annotations, meta.owner_references.clone())
    };
    request.keeps_spec()
        && read_by_the_operator(&old.meta) == read_by_the_operator(&request.object.meta)
}

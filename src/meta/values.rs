//! Times, messages and owners, as the API stores them.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::OwnerReference, jiff::Timestamp};

use super::{kinds::Kind, limits::MESSAGE_BYTES};

/// To an Event's limit, so that any message can be one.
pub fn bounded(mut message: String) -> String {
    if message.len() > MESSAGE_BYTES {
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES - 3));
        message.push_str("...");
    }
    message
}

/// The time, in the whole seconds that the API stores.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

/// Makes an object the one that controls another, which is then deleted with it.
pub fn controller_reference(kind: Kind, name: &str, uid: &str) -> OwnerReference {
    OwnerReference {
        api_version: kind.api_version.into(),
        kind: kind.name.into(),
        name: name.into(),
        uid: uid.into(),
        controller: Some(true),
        block_owner_deletion: Some(true),
    }
}

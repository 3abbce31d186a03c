//! Times and messages, as the API stores them.

use k8s_openapi::jiff::Timestamp;

/// An Event's limit, so that any message can be one.
const MAX_MESSAGE_BYTES: usize = 1024;

pub fn bounded(mut message: String) -> String {
    if message.len() > MAX_MESSAGE_BYTES {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES - 3));
        message.push_str("...");
    }
    message
}

/// The time, in the whole seconds that the API stores.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

//! Lets a plugin's token be renewed while the connection and its watches go on.

use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use secrecy::ExposeSecret;

use super::middleware::State;

pub fn use_renewed_token(state: &State, headers: &mut HeaderMap) {
    if let Some(token) = &*state.renewed_token.lock()
        && let Ok(mut header) = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
    {
        header.set_sensitive(true);
        headers.insert(AUTHORIZATION, header);
    }
}

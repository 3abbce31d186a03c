//! Makes a tower layer of an async function, as axum's `middleware::from_fn` does.

use std::sync::Arc;

use futures::FutureExt;
use tower::{Layer, ServiceExt, layer::layer_fn, service_fn, util::BoxCloneSyncService};

pub use super::request::Request;
use super::request::RequestKind;
pub use crate::client::transport::pool::Body;
use crate::{
    client::state::ClientState,
    meta::{ApiError, Result},
};

pub type Response = http::Response<Body>;
pub type State = Arc<ClientState>;
/// The layers below.
pub type Next = BoxCloneSyncService<Request, Response, ApiError>;

/// Requests of any other kind pass it by.
pub fn from_fn<F>(
    state: &State,
    kinds: &'static [RequestKind],
    middleware: fn(State, Request, Next) -> F,
) -> impl Layer<Next, Service = Next> + use<F>
where
    F: Future<Output = Result<Response>> + Send + 'static,
{
    let state = state.clone();
    layer_fn(move |next: Next| {
        let (state, next) = (state.clone(), Arc::new(next));
        Next::new(service_fn(move |request: Request| {
            if kinds.contains(&RequestKind::of(&request)) {
                middleware(state.clone(), request, Next::clone(&next)).boxed()
            } else {
                Next::clone(&next).oneshot(request).boxed()
            }
        }))
    })
}

//! Admission over TLS, and its certificate.

mod authors;
pub mod certificate;
mod decisions;
mod deletion;
mod fleet;
mod horizon;
pub mod issuer;
mod protection;
mod review;
mod turns;

use std::sync::Arc;

use axum::{Router, extract::DefaultBodyLimit, middleware, routing::post};

use crate::{client::ClusterClient, meta::limits::REVIEW_BYTES, registry::Hub};

/// `writer` is a connection to the hub that no Lease fences.
pub fn routes(hub: Arc<Hub>, writer: ClusterClient) -> Router {
    let mutate = |body| review::answer("mutate", body, async |request| horizon::mutate(&request));
    let for_horizons = hub.clone();
    let validate = move |body| {
        review::answer("validate", body, async move |request| {
            horizon::validate(&for_horizons, &request).await
        })
    };
    let validate_fleet = move |body| {
        review::answer("validate-fleet", body, async move |request| {
            fleet::validate(hub, request).await
        })
    };
    let mutate_fleet = |body| {
        review::answer("mutate-fleet", body, async |request| {
            fleet::mutate(&request)
        })
    };
    let client = writer.clone();
    let mutate_decision = move |body| {
        review::answer("mutate-decision", body, async move |request| {
            decisions::sign_object(&client, &request).await
        })
    };
    let client = writer.clone();
    let validate_protection = move |body| {
        review::answer("validate-protection", body, async move |request| {
            protection::validate(&client, &request).await
        })
    };
    let validate_deletion = move |body| {
        review::answer("validate-deletion", body, async move |request| {
            deletion::validate(&writer, &request).await
        })
    };
    Router::new()
        .route(
            "/mutate-horizon-openstack-c5c3-io-v1alpha1-rolloutdecision",
            post(mutate_decision),
        )
        .route(
            "/validate-horizon-openstack-c5c3-io-v1alpha1-protection",
            post(validate_protection),
        )
        .route(
            "/validate-horizon-openstack-c5c3-io-v1alpha1-horizon-deletion",
            post(validate_deletion),
        )
        .route(
            "/mutate-horizon-openstack-c5c3-io-v1alpha1-horizonfleet",
            post(mutate_fleet),
        )
        .route(
            "/mutate-horizon-openstack-c5c3-io-v1alpha1-horizon",
            post(mutate),
        )
        .route(
            "/validate-horizon-openstack-c5c3-io-v1alpha1-horizon",
            post(validate),
        )
        .route(
            "/validate-horizon-openstack-c5c3-io-v1alpha1-horizonfleet",
            post(validate_fleet),
        )
        .layer(DefaultBodyLimit::max(REVIEW_BYTES))
        .layer(middleware::from_fn(turns::take_one))
}

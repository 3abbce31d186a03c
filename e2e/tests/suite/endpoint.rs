//! What is known of a public address without a network. The pods' own checks run in `e2e/horizon`,
//! and behind Traefik on the real node.

use e2e::pki::Pair;

use crate::{fleet::bed::Bed, prelude::*};

const HOST: &str = "dash.example.com";
const EXPIRY: &str = "horizon_operator_horizon_certificate_expiry_timestamp_seconds";

/// The certificate that the Ingress has.
async fn served(api: &Api, name: &str) -> String {
    let ingress = api.existing("Ingress", name).await;
    let secret = text(&ingress["spec"]["tls"][0]["secretName"]);
    secret_value(&api.existing("Secret", secret).await, "tls.crt")
}

#[tokio::test]
async fn an_invalid_certificate_is_reported_and_replaces_no_valid_copy() {
    let world = World::new().await;
    let (hub, a) = (&world.hub, &world.a);
    let operator = world.operator("").await;
    world.join("a", a, "");
    let valid = Pair::until(HOST, 2100).unwrap();
    hub.put("Secret", "tls", valid.as_secret()).await;
    let ingress = json!({"ingress": {"hostname": HOST, "tls": {"secretName": "tls"}}});
    world.land("dash", "a", ingress).await;
    let _page = a.run_pods("dash").await;
    hub.reaches("dash", "EndpointReachable", "Unchecked", "")
        .await;

    hub.put(
        "Secret",
        "tls",
        Pair::until(HOST, 2021).unwrap().as_secret(),
    )
    .await;
    let words = "expired at 2021-01-01T00:00:00Z; the cluster keeps its valid copy";
    let horizon = hub
        .reaches("dash", "EndpointReachable", "CertificateExpired", words)
        .await;
    assert_eq!(condition(&horizon, "Ready")["status"], "True");
    assert_eq!(served(a, "dash").await, valid.certificate);
    hub.wait_for_event("dash", "CertificateExpired").await;
    operator.metric_reaches(EXPIRY, &[], 4_102_444_800.0).await;
    operator
        .metric_reaches("horizon_operator_horizon_endpoint_reachable", &[], 0.0)
        .await;
    let page = world
        .cli(&format!("describe horizon dash -n {}", hub.namespace))
        .ok();
    assert!(page.starts_with("Cause:     CertificateExpired"), "{page}");

    hub.put(
        "Secret",
        "other",
        Pair::until("other.example.com", 2100).unwrap().as_secret(),
    )
    .await;
    hub.edit("dash", json!({"ingress": {"tls": {"secretName": "other"}}}))
        .await;
    hub.reaches("dash", "EndpointReachable", "CertificateInvalid", HOST)
        .await;
    assert_eq!(served(a, "dash").await, valid.certificate);

    let renewed = Pair::until(HOST, 2101).unwrap();
    hub.put("Secret", "other", renewed.as_secret()).await;
    operator.metric_reaches(EXPIRY, &[], 4_133_980_800.0).await;
    hub.reaches("dash", "EndpointReachable", "Unchecked", "")
        .await;
    assert_eq!(served(a, "dash").await, renewed.certificate);
}

#[tokio::test]
async fn a_class_that_does_not_exist_stops_at_the_canary() {
    let bed = Bed::start(json!({})).await;
    let class = bed.world.hub.namespace.clone();
    for target in [&bed.world.a, &bed.world.b] {
        let spec = json!({"spec": {"controller": "example.com/proxy"}});
        target.put("IngressClass", &class, spec).await;
    }
    let with_class = |class: &str| {
        let ingress = json!({"hostname": "${cluster.name}.example.com", "className": class});
        json!({"template": {"spec": {"ingress": ingress}}})
    };
    bed.edit(with_class(&class)).await;
    bed.reaches("AllMembersReady", "EndpointReachable says Unchecked on 4")
        .await;

    bed.edit(with_class("traefk")).await;
    wait::that("the way back", async || {
        let shown = bed.rollout("status", "").stdout;
        shown.contains("IngressClassMissing") && shown.contains("rollout abort")
    })
    .await;
    bed.edit(json!({"rollout": {"onFailure": "Rollback", "progressDeadlineSeconds": 3}}))
        .await;
    bed.reaches("RolledBack", "dash-c1: IngressClassMissing")
        .await;
    for (target, member) in [(&bed.world.b, "dash-c1"), (&bed.world.a, "dash-c2")] {
        let ingress = target.existing("Ingress", member).await;
        assert_eq!(ingress["spec"]["ingressClassName"], class);
        assert_eq!(ingress["metadata"]["generation"] == 1, member == "dash-c2");
    }
}

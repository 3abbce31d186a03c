//! The forms of a registration, its changes, and its tenancy boundary.

use base64::{Engine, prelude::BASE64_STANDARD};
use e2e::{egress::Egress, fault_proxy::FaultProxy};

use crate::prelude::*;

fn with_cluster(mut kubeconfig: Value, fields: Value) -> Value {
    kubeconfig["clusters"][0]["cluster"] =
        merged(kubeconfig["clusters"][0]["cluster"].take(), fields);
    kubeconfig
}

#[tokio::test]
async fn every_self_contained_form_of_registration_works() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let (plane, token) = (&world.a.plane, world.a.admin_account("operator").await);
    let (plain, client) = (
        plane.kubeconfig(&plane.url(), json!({"token": token})),
        plane.authority.issue(&[]).unwrap(),
    );
    let [authority, certificate, key] = [plane.authority.pem(), client.certificate, client.key]
        .map(|pem| BASE64_STANDARD.encode(pem));

    let mut several = plain.clone();
    several["clusters"].as_array_mut().unwrap().insert(
        0,
        json!({"name": "other", "cluster": {"server": "https://127.0.0.1:1"}}),
    );
    several["contexts"].as_array_mut().unwrap().insert(
        0,
        json!({"name": "other", "context": {"cluster": "other", "user": "bed"}}),
    );
    // Only the proxy knows the way to this name, and only tls-server-name is in the certificate.
    let tunnel = Egress::default();
    tunnel.route("hidden.invalid:443", &[plane.port]);
    let proxy_url = format!(
        "http://127.0.0.1:{}",
        tunnel.serve_as_proxy().await.unwrap()
    );
    let hidden = json!({"server": "https://hidden.invalid", "proxy-url": proxy_url, "tls-server-name": "api.testbed.invalid"});
    let prefixed = FaultProxy::start(plane, "/k8s/clusters/a").unwrap();
    let argo_tls = json!({"insecure": false, "serverName": "api.testbed.invalid", "caData": authority, "certData": certificate, "keyData": key});

    let forms = [
        (
            "cluster-api",
            json!({"value": plane.kubeconfig(&plane.url(), json!({"client-certificate-data": certificate, "client-key-data": key}))}),
        ),
        (
            "flux",
            json!({"value.yaml": serde_saphyr::to_string(&plain).unwrap()}),
        ),
        (
            "argo-token",
            json!({"server": plane.url(), "config": {"bearerToken": token, "tlsClientConfig": {"caData": authority}}}),
        ),
        (
            "argo-certificate",
            json!({"server": "https://hidden.invalid", "config": {"proxyUrl": proxy_url, "tlsClientConfig": argo_tls}}),
        ),
        ("kamaji", json!({"admin.conf": plain})),
        (
            "argo-all",
            json!({"server": plane.url(), "namespaces": "", "config": {"bearerToken": token, "tlsClientConfig": {"caData": authority}}}),
        ),
        ("contexts", json!({"kubeconfig": several})),
        (
            "proxied",
            json!({"kubeconfig": with_cluster(plain.clone(), hidden)}),
        ),
        (
            "prefix",
            json!({"kubeconfig": with_cluster(plain.clone(), json!({"server": prefixed.url}))}),
        ),
        (
            "prefix-slash",
            json!({"kubeconfig": with_cluster(plain.clone(), json!({"server": format!("{}/", prefixed.url)}))}),
        ),
    ];
    for (name, data) in forms {
        world.register(name, data).await;
        world.land(name, name, json!({})).await;
        assert!(world.a.get("Deployment", name).await.is_some());
    }
    world
        .registry
        .wait_for("TargetCluster", "cluster-api", |report| {
            report["status"]["credentialExpiry"].is_string()
        })
        .await;
}

#[tokio::test]
async fn an_unusable_registration_says_why_and_runs_nothing() {
    let world = World::new().await;
    let operator = world.operator("").await;
    let (plane, marker) = (&world.a.plane, world.sandbox.folder.join("ran"));
    let with_user = |user| json!({"kubeconfig": plane.kubeconfig(&plane.url(), user)});
    let account = world.a.put("ServiceAccount", "operator", json!({})).await;
    let own_certificate =
        json!({"certificate-authority-data": BASE64_STANDARD.encode(&plane.serving.certificate)});
    let cases = [
        (
            "exec",
            with_user(json!({"exec": {"command": "touch", "args": [marker]}})),
            "InvalidRegistration",
            "exec is refused",
        ),
        (
            "clear",
            json!({"kubeconfig": plane.kubeconfig("http://127.0.0.1:1", json!({"token": "do-not-print"}))}),
            "InvalidRegistration",
            "--allow-http-clusters",
        ),
        (
            "empty",
            json!({}),
            "InvalidRegistration",
            "no key kubeconfig",
        ),
        (
            "revoked",
            with_user(json!({"token": "do-not-print"})),
            "CredentialRejected",
            "may be revoked; put a new one in Secret",
        ),
        (
            "expired",
            with_user(json!({"token": plane.token(&account, 1000, 2000)})),
            "CredentialExpired",
            "expired at 1970-01-01T00:33:20Z",
        ),
        (
            "leaf",
            json!({"kubeconfig": with_cluster(plane.admin_kubeconfig_at(&plane.url()), own_certificate)}),
            "CertificateUntrusted",
            "must hold the CA",
        ),
    ];
    for (name, data, ..) in &cases {
        world.register(name, data.clone()).await;
        world.create(name, name, json!({})).await;
    }
    for (name, _, reason, part) in cases {
        world.cluster_reaches(name, "Ready", reason, part).await;
        world
            .hub
            .reaches(name, "SecretsReady", UNAVAILABLE, part)
            .await;
    }
    assert!(!marker.exists() && !operator.process.log().contains("do-not-print"));

    let label = json!({"metadata": {"labels": {e2e::world::REGISTRATION_LABEL: "True"}}});
    world.registry.merge("Secret", "empty", label).await;
    world
        .hub
        .reaches("empty", "SecretsReady", UNAVAILABLE, "cluster not found")
        .await;
    world
        .registry
        .wait_until_gone("TargetCluster", "empty")
        .await;
}

#[tokio::test]
async fn a_new_token_is_used_without_a_flap_and_a_new_label_without_a_reconnection() {
    let world = World::new().await;
    let operator = world.operator("").await;
    let register = async |account: &str| {
        let token = world.a.admin_account(account).await;
        world.register("a", json!({"kubeconfig": world.a.plane.kubeconfig(&world.a.plane.url(), json!({"token": token}))})).await;
    };
    let connections = || {
        operator
            .process
            .log()
            .lines()
            .filter(|line| line.contains("\"connected\"") && line.contains("\"cluster\":\"a\""))
            .count()
    };
    register("old").await;
    world.land("dash", "a", json!({})).await;
    world.a.run_pods("dash").await;
    let (ready, deployment) = (
        world.hub.reaches("dash", "Ready", "AllReady", "").await,
        world.a.existing("Deployment", "dash").await,
    );

    world
        .registry
        .merge(
            "Secret",
            "a",
            json!({"metadata": {"labels": {"env": "prod"}}}),
        )
        .await;
    world
        .registry
        .wait_for("TargetCluster", "a", |report| {
            report["metadata"]["labels"]["env"] == "prod"
        })
        .await;
    assert_eq!(connections(), 1);

    register("new").await;
    world.a.delete("ServiceAccount", "old").await;
    wait::that("the new connection", async || connections() == 2).await;
    world.a.delete("PodDisruptionBudget", "dash").await;
    world.a.existing("PodDisruptionBudget", "dash").await;
    assert!(
        world
            .a
            .plane
            .writes_of(&format!("{}/new", world.a.namespace))
            .iter()
            .any(|write| write.contains("poddisruptionbudgets"))
    );
    assert_eq!(
        version(&world.hub.existing("Horizon", "dash").await),
        version(&ready)
    );
    assert_eq!(
        version(&world.a.existing("Deployment", "dash").await),
        version(&deployment)
    );
}

#[tokio::test]
async fn the_namespaces_key_bounds_a_registration_whatever_its_credential_allows() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let outside = format!("{}-outside", world.hub.namespace);
    let (hub_outside, a_outside) = (world.hub.within(&outside), world.a.within(&outside));
    hub_outside.create_namespace().await;
    a_outside.create_namespace().await;
    hub_outside.put_secret("key", "secret-key", KEY).await;
    for (name, namespace) in [("inner", &world.a.namespace), ("outer", &outside)] {
        let kubeconfig = world.a.plane.kubeconfig(
            &world.a.plane.url(),
            json!({"token": world.a.admin_account(name).await}),
        );
        world
            .register(
                name,
                json!({"kubeconfig": kubeconfig, "namespaces": namespace}),
            )
            .await;
    }

    hub_outside
        .apply(&horizon("trespasser", "inner", json!({})))
        .await;
    let refused = hub_outside
        .reaches(
            "trespasser",
            "SecretsReady",
            UNAVAILABLE,
            "is not among the namespaces of cluster inner",
        )
        .await;
    assert_eq!(refused["metadata"]["finalizers"], Value::Null);
    world.land("dash", "inner", json!({})).await;
    hub_outside
        .apply(&horizon("dash", "outer", json!({})))
        .await;
    hub_outside.lands("dash").await;
    assert_eq!(a_outside.inventory().await, children_of("dash"));

    for (name, namespace) in [("inner", &world.a.namespace), ("outer", &outside)] {
        let requests = world
            .a
            .plane
            .requests_of(&format!("{}/{name}", world.a.namespace));
        let is_namespaced = |object: &&Value| {
            object.is_object()
                && !["namespaces", "selfsubjectrulesreviews"].contains(&text(&object["resource"]))
        };
        let touched: Vec<_> = requests
            .iter()
            .map(|request| &request["objectRef"])
            .filter(is_namespaced)
            .collect();
        assert!(
            touched.len() > 5
                && touched
                    .iter()
                    .all(|object| object["namespace"] == **namespace),
            "{touched:?}"
        );
    }
}

#[tokio::test]
async fn a_version_1_certificate_in_wrapped_base64_connects_and_a_p_521_key_is_named() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let plane = &world.a.plane;
    let wrapped = |pem: &str| {
        let encoded = BASE64_STANDARD.encode(pem);
        let lines = encoded.as_bytes().chunks(76).map(String::from_utf8_lossy);
        lines.collect::<Vec<_>>().join("\n")
    };
    let kubeconfig = |curve, version| {
        let pair = plane.authority.issue_with_openssl(curve, version).unwrap();
        let user = json!({"client-certificate-data": wrapped(&pair.certificate), "client-key-data": wrapped(&pair.key)});
        let authority = json!({"certificate-authority-data": wrapped(&plane.authority.pem())});
        with_cluster(plane.kubeconfig(&plane.url(), user), authority)
    };
    let join = |name: &str, kubeconfig: &Value| {
        let file = world.sandbox.write("target.yaml", kubeconfig.to_string());
        world.cli(&format!(
            "cluster join {name} --target-kubeconfig {}",
            file.display()
        ))
    };

    let old = kubeconfig("P-256", 1);
    join("joined", &old).ok();
    world.register("old", json!({"kubeconfig": old})).await;
    world.cluster_reaches("old", "Ready", "Connected", "").await;

    let (large, cause) = (kubeconfig("P-521", 3), "has a P-521 key");
    assert_contains(&join("large", &large).refusal(), cause);
    world.register("large", json!({"kubeconfig": large})).await;
    world
        .cluster_reaches("large", "Ready", "InvalidRegistration", cause)
        .await;
}

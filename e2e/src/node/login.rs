//! The login check, with real Jobs against real Horizon and Keystone.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::machine::{ADDRESS, Machine};
use crate::{
    api::{Api, condition},
    merged, text, wait,
    world::horizon,
};

/// Of every user in the bed's Keystone.
pub const PASSWORD: &str = "secret";
/// Four of the shortest intervals: one try in each would lock the account.
const LOCKOUT_WINDOW: i64 = 240;

/// The Secret has the user's name.
pub async fn put_credentials(api: &Api, user: &str, password: &str) {
    let data = json!({"stringData": {"username": user, "password": password}});
    api.put("Secret", user, data).await;
}

pub async fn replace_spec(api: &Api, spec: Value) {
    let patch = json!([{"op": "replace", "path": "/spec", "value": spec}]);
    let path = api.path("Horizon", "dash");
    let answer = api
        .send(http::Method::PATCH, &path, "json-patch+json", &patch)
        .await;
    answer.ok().expect("a valid spec");
}

/// A rule that refers to itself throws on every page that checks a policy.
async fn throwing_page(api: &Api) -> Value {
    let policy = json!({"data": {"identity": "admin_required: rule:admin_required"}});
    api.put("ConfigMap", "policy", policy).await;
    json!({"policyFiles": [{"service": "identity", "from": {"kind": "ConfigMap", "name": "policy", "key": "identity"}}]})
}

pub async fn faults(machine: &Machine, api: &Api) {
    let good = api.existing("Horizon", "dash").await["spec"].take();
    for (reason, words, fault) in [
        (
            "CredentialsRefused",
            "not in the domain other",
            json!({"loginDomain": "other"}),
        ),
        (
            "KeystoneUnreachable",
            "spec.keystoneEndpoint",
            json!({"keystoneEndpoint": format!("http://{ADDRESS}:5001/v3")}),
        ),
        (
            "SessionNotKept",
            "session store",
            json!({"session": {"storage": "cache"}, "cache": {"servers": [format!("{ADDRESS}:11212")]}}),
        ),
        ("PageFailed", "answers 500", throwing_page(api).await),
    ] {
        replace_spec(api, merged(good.clone(), fault)).await;
        api.reaches("dash", "Ready", "AllReady", "").await;
        let failed = api.reaches("dash", "LoginWorks", reason, words).await;
        let message = text(&condition(&failed, "LoginWorks")["message"]);
        println!("ok: Ready, but LoginWorks says {reason}: {message}");
    }
    println!(
        "\n{}",
        machine.cli("describe horizon dash -n openstack").ok()
    );
    assert!(
        machine
            .cli("logs dash -n openstack")
            .ok()
            .contains("RecursionError")
    );

    replace_spec(api, good).await;
    api.reaches("dash", "LoginWorks", "LoggedIn", "").await;
    wait::that("the checks' Jobs and pods to go", async || {
        let all = [api.names("Job").await, api.names("Pod").await].concat();
        !all.iter().any(|name| name.contains("login-check"))
    })
    .await;
    println!("ok: the mended dashboard passes, and no check leaves anything behind");
}

pub async fn canary(machine: &Machine, api: &Api) {
    machine.join("main", "");
    let template = horizon("", "", super::spec())["spec"].take();
    let waves = json!([{"name": "canary", "clusterSelector": {"matchLabels": {"ring": "canary"}}, "soakSeconds": 0}]);
    let rollout = json!({"waves": waves, "requireLogin": true, "onFailure": "Rollback", "progressDeadlineSeconds": 90});
    let spec = json!({"clusterSelector": {}, "template": {"spec": template}, "rollout": rollout});
    api.put("HorizonFleet", "fleet", json!({"spec": spec}))
        .await;
    let finishes = || machine.cli("rollout status fleet -n openstack --timeout 5m");
    finishes().ok();
    let untouched = api.existing("Deployment", "fleet-main").await;

    let change = json!({"spec": {"template": {"spec": throwing_page(api).await}}});
    api.merge("HorizonFleet", "fleet", change).await;
    assert_eq!(finishes().code, 1);
    api.wait_for_condition(
        "HorizonFleet",
        "fleet",
        "Stalled",
        "RolledBack",
        "fleet-edge: PageFailed",
    )
    .await;
    api.reaches("fleet-edge", "LoginWorks", "LoggedIn", "")
        .await;
    assert_eq!(
        api.existing("Deployment", "fleet-main").await["spec"],
        untouched["spec"]
    );
    println!("ok: a page that throws stops at the canary, and is rolled back");

    api.put(
        "ConfigMap",
        "site",
        json!({"data": {"site.py": "import ldap"}}),
    )
    .await;
    let snippet = json!({"policyFiles": null, "settingsSnippets": [{"from": {"name": "site", "key": "site.py"}}]});
    api.merge(
        "HorizonFleet",
        "fleet",
        json!({"spec": {"template": {"spec": snippet}}}),
    )
    .await;
    assert_eq!(finishes().code, 1);
    let cause = "fleet-edge: SnippetFailed";
    api.wait_for_condition("HorizonFleet", "fleet", "Stalled", "RolledBack", cause)
        .await;
    assert_eq!(
        api.existing("Deployment", "fleet-main").await["spec"],
        untouched["spec"]
    );
    println!("ok: so does a bad snippet");
    println!(
        "\n{}",
        machine.cli("describe fleet fleet -n openstack").ok()
    );
    api.delete("HorizonFleet", "fleet").await;
}

/// A dashboard whose check has a wrong password. It has pod TLS and a NetworkPolicy too.
pub struct Careless {
    refusal: Value,
}

impl Careless {
    pub async fn start(api: &Api) -> Self {
        put_credentials(api, "careless", "mistyped").await;
        let pair = rcgen::generate_simple_self_signed(["careless".into()]).expect("a certificate");
        let data = json!({"tls.crt": pair.cert.pem(), "tls.key": pair.signing_key.serialize_pem()});
        api.put("Secret", "tls", json!({"stringData": data})).await;
        let spec = json!({
            "loginCheck": {"credentialsSecretRef": {"name": "careless"}, "intervalSeconds": 60},
            "tls": {"secretName": "tls"},
            "networkPolicy": {"ingress": [{"namespaceSelector": {}}]},
        });
        api.apply(&horizon("careless", "edge", merged(super::spec(), spec)))
            .await;
        let mut refused = api
            .reaches("careless", "LoginWorks", "CredentialsRefused", "")
            .await;
        Self {
            refusal: refused["status"]["lastLoginCheck"].take(),
        }
    }

    pub async fn mend(self, api: &Api) {
        let refused_at: Timestamp = text(&self.refusal["time"]).parse().expect("a time");
        let waited = Timestamp::now().as_second() - refused_at.as_second();
        // That nothing happens for a time is what this shows.
        tokio::time::sleep(Duration::from_secs(
            (LOCKOUT_WINDOW - waited).max(0).unsigned_abs(),
        ))
        .await;
        let horizon = api.existing("Horizon", "careless").await;
        assert_eq!(horizon["status"]["lastLoginCheck"], self.refusal);
        put_credentials(api, "careless", PASSWORD).await;
        api.reaches("careless", "LoginWorks", "LoggedIn", "").await;
        api.delete("Horizon", "careless").await;
        println!("ok: a wrong password is tried once, and the right one then works");
    }
}

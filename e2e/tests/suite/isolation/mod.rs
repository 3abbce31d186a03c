//! No cluster and no tenant can hurt the others.

mod restores;
mod targets;
pub mod tenants;

use base64::{Engine, prelude::BASE64_STANDARD};
use e2e::{fault_proxy::FaultProxy, operator::Operator};

use crate::prelude::*;

/// The telling end of a joined cluster's token.
pub async fn token_of(world: &World, cluster: &str) -> String {
    let stored = secret_value(
        &world.registry.existing("Secret", cluster).await,
        "kubeconfig",
    );
    let kubeconfig: Value = serde_json::from_str(&stored).unwrap();
    text(&kubeconfig["users"][0]["user"]["token"])
        .rsplit('.')
        .next()
        .unwrap()
        .into()
}

/// `earlier` is what was shown before, and is no longer there to be read.
pub async fn assert_nothing_leaks(
    world: &World,
    operator: &Operator,
    earlier: &str,
    secrets: &[String],
) {
    let mut shown = format!(
        "{earlier}{}{}",
        operator.process.log(),
        operator.metrics().await
    );
    for kind in ["Event", "Horizon", "TargetCluster", "ConfigMap"] {
        shown += &json!(world.hub.within("").list(kind).await).to_string();
    }
    assert!(!shown.contains("panicked"));
    for secret in secrets {
        assert!(
            !shown.contains(secret) && !shown.contains(&BASE64_STANDARD.encode(secret)),
            "a secret has leaked"
        );
    }
}

/// `site` runs the Horizon `healthy`.
pub async fn an_edit_goes_through(hub: &Api, site: &Api) {
    let tag = format!("v{}", fastrand::u32(..));
    hub.edit("healthy", json!({"image": {"tag": tag}})).await;
    site.wait_for("Deployment", "healthy", |now| {
        text(&container(now)["image"]).ends_with(&tag)
    })
    .await;
}

/// An operator that reaches the hub through `proxy`.
pub async fn operator_behind(world: &World, proxy: &FaultProxy, flag: &str) -> Operator {
    let kubeconfig = world.kubeconfig_through(proxy);
    let clusters = format!("--clusters-namespace={}", world.registry.namespace);
    let flags = [clusters, "--enable-webhooks=false".into(), flag.into()];
    Operator::spawn(&kubeconfig, &world.registry.namespace, &flags)
        .ready()
        .await
}

/// Takes a server's versions well past those of its backup.
pub async fn go_past_the_backup(api: &Api) {
    for count in 0..300 {
        api.put(
            "ConfigMap",
            "busy",
            json!({"data": {"count": count.to_string()}}),
        )
        .await;
    }
}

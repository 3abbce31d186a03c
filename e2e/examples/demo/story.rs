//! What the demo does on the hub: it applies the examples, ships a bad change, and then fixes it.

use anyhow::Result;
use e2e::{api::Api, documents, operator::cli, repository};
use serde_json::{Value, json};

const EXAMPLES: [&str; 3] = ["on-the-hub.yaml", "on-targets.yaml", "fleet.yaml"];
const FLEET: &str = "dashboard";
const CANARY: &str = "dashboard-edge-a";
/// The example has ten minutes for each.
const SOAK_SECONDS: u32 = 3;
const DEADLINE_SECONDS: u32 = 10;

/// Runs `horizon-operator` against the hub, and gives what it prints.
pub fn command(hub: &Api, line: &str) -> String {
    let kubeconfig = hub.plane.admin_kubeconfig();
    cli(&format!("{line} --kubeconfig {}", kubeconfig.display()), "").ok()
}

pub fn show_status(hub: &Api) {
    print!(
        "\n$ horizon-operator status -A\n{}",
        command(hub, "status -A")
    );
}

pub async fn apply_examples(hub: &Api) -> Result<()> {
    let key = format!("demo-{:032x}", fastrand::u128(..));
    hub.put_secret("horizon-secret-key", "secret-key", &key)
        .await;
    for file in EXAMPLES {
        println!("Applying examples/{file}");
        let text = std::fs::read_to_string(repository("examples").join(file))?;
        for mut manifest in documents(&text) {
            if let Some(soak) = manifest.pointer_mut("/spec/rollout/waves/0/soakSeconds") {
                println!("  with the canary's soak cut to {SOAK_SECONDS} seconds");
                *soak = SOAK_SECONDS.into();
            }
            hub.apply(&manifest).await;
        }
    }
    fleet_reaches(hub, "AllMembersReady").await;
    for name in hub.names("Horizon").await {
        hub.reaches(&name, "Ready", "AllReady", "").await;
    }
    Ok(())
}

pub async fn ship_a_bad_change(hub: &Api) {
    println!(
        "\n== A bad change: the image tag \"bad\", with a deadline of {DEADLINE_SECONDS} seconds."
    );
    ship(hub, "bad", json!(DEADLINE_SECONDS)).await;
    hub.wait_for("Horizon", CANARY, |canary| {
        canary["spec"]["image"]["tag"] == "bad"
    })
    .await;
    hub.reaches(CANARY, "DeploymentReady", "WaitingForDeployment", "")
        .await;
    fleet_reaches(hub, "RollingOut").await;
    println!("Only the canary, edge-a, takes it:");
    show_status(hub);

    fleet_reaches(hub, "RolledBack").await;
    println!("\nIt gives no proof in time, so it is rolled back. The change never reached edge-b:");
    show_status(hub);
}

pub async fn ship_the_fix(hub: &Api) {
    println!("\n== The fix: the image tag \"2026.2\".");
    ship(hub, "2026.2", Value::Null).await;
    fleet_reaches(hub, "AllMembersReady").await;
    println!("The canary has stayed Ready for its soak, and edge-b has followed:");
    show_status(hub);
}

async fn ship(hub: &Api, tag: &str, deadline_seconds: Value) {
    let spec = json!({
        "template": {"spec": {"image": {"tag": tag}}},
        "rollout": {"progressDeadlineSeconds": deadline_seconds},
    });
    hub.merge("HorizonFleet", FLEET, json!({"spec": spec}))
        .await;
}

async fn fleet_reaches(hub: &Api, reason: &str) {
    hub.wait_for_condition("HorizonFleet", FLEET, "Ready", reason, "")
        .await;
}

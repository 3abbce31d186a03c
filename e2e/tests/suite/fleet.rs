//! HorizonFleet: membership, and rollouts that go on, stop or go back.

use std::collections::BTreeMap;

use e2e::operator::Operator;

use crate::prelude::*;

/// The fleet `dash` over the clusters labelled env=prod, with `spec` merged in.
pub fn fleet(spec: Value) -> Value {
    let base = json!({"clusterSelector": {"matchLabels": {"env": "prod"}}, "template": {"spec": horizon("", "", json!({}))["spec"]}});
    object("HorizonFleet", "dash", json!({"spec": merged(base, spec)}))
}

/// Clusters c1 (the canary), c2, c3 and c4, as registrations of two API servers.
struct Bed {
    world: World,
    operator: Operator,
    /// Each change of a member's image, in order.
    history: Vec<String>,
    images: BTreeMap<String, String>,
}

impl Bed {
    async fn start(rollout: Value) -> Self {
        let world = World::new().await;
        let operator = world.operator("").await;
        for (name, target, ring) in [
            ("c1", &world.b, "canary"),
            ("c2", &world.a, "main"),
            ("c3", &world.b, "main"),
            ("c4", &world.a, "main"),
        ] {
            world.join(
                name,
                target,
                &format!("--label env=prod --label ring={ring}"),
            );
        }
        let waves = json!({"waves": [{"name": "canary", "clusterSelector": {"matchLabels": {"ring": "canary"}}}]});
        world
            .hub
            .apply(&fleet(json!({"rollout": merged(waves, rollout)})))
            .await;
        let mut bed = Self {
            world,
            operator,
            history: Vec::new(),
            images: BTreeMap::new(),
        };
        let page = e2e::pods::Page::start().await;
        for (index, target) in [&bed.world.b, &bed.world.a]
            .repeat(3)
            .into_iter()
            .enumerate()
        {
            target
                .back_service(&format!("dash-c{}", index + 1), &page)
                .await;
        }
        bed.reaches("AllMembersReady", "").await;
        bed.history.clear();
        bed
    }

    /// Plays the Deployment controller for one moment: any image but "bad" comes up.
    async fn tick(&mut self) {
        for target in [&self.world.a, &self.world.b] {
            for deployment in target.list("Deployment").await {
                let (name, tag) = (
                    name_of(&deployment),
                    text(&container(&deployment)["image"])
                        .rsplit(':')
                        .next()
                        .unwrap(),
                );
                if self.images.insert(name.into(), tag.into()).as_deref() != Some(tag) {
                    self.history
                        .push(format!("{} {tag}", &name["dash-".len()..]));
                } else if tag != "bad"
                    && deployment["status"]["observedGeneration"]
                        != deployment["metadata"]["generation"]
                {
                    let status = json!({"status": e2e::pods::finished_rollout(&deployment)});
                    target
                        .try_merge("Deployment", &format!("{name}/status"), status)
                        .await;
                }
            }
        }
    }

    async fn reaches(&mut self, reason: &str, part: &str) -> Value {
        wait::until(async || {
            self.tick().await;
            let fleet = self.world.hub.existing("HorizonFleet", "dash").await;
            let (status, ready) = (&fleet["status"], condition(&fleet, "Ready"));
            let is_there = status["observedGeneration"] == fleet["metadata"]["generation"]
                && ready["reason"] == reason;
            if is_there && text(&ready["message"]).contains(part) {
                Ok(fleet)
            } else {
                Err(format!("the fleet is at {status:#}"))
            }
        })
        .await
    }

    async fn edit(&self, spec: Value) {
        self.world
            .hub
            .merge("HorizonFleet", "dash", json!({"spec": spec}))
            .await;
    }

    async fn ship(&mut self, tag: &str) {
        self.history.clear();
        self.edit(json!({"template": {"spec": {"image": {"tag": tag}}}}))
            .await;
    }

    async fn label(&self, cluster: &str, labels: Value) {
        self.world
            .registry
            .merge("Secret", cluster, json!({"metadata": {"labels": labels}}))
            .await;
    }
}

#[tokio::test]
async fn a_good_change_goes_wave_by_wave_and_a_bad_one_stops_at_the_canary_through_kills() {
    let mut bed = Bed::start(json!({"progressDeadlineSeconds": 20})).await;
    let waves = json!([{"name": "canary", "clusterSelector": {"matchLabels": {"ring": "canary"}}, "soakSeconds": 8}]);
    bed.edit(json!({"rollout": {"paused": true, "waves": waves}}))
        .await;
    bed.ship("v2").await;
    assert_eq!(
        bed.reaches("Paused", "").await["status"]["updatedMembers"],
        0
    );
    bed.edit(json!({"rollout": {"paused": false}})).await;
    let soaking = bed.reaches("Soaking", "").await;
    assert_eq!(
        (
            &soaking["status"]["currentWave"],
            &condition(&soaking, "Progressing")["status"]
        ),
        (&json!("canary"), &json!("True"))
    );
    bed.operator.restart().await;
    // Nothing plays the Deployment controller now, so the budget of one stays spent.
    bed.world
        .hub
        .wait_for("HorizonFleet", "dash", |fleet| {
            fleet["status"]["updatedMembers"] == 2
        })
        .await;
    bed.operator.restart().await;
    bed.operator.passes(4).await;
    assert_eq!(
        bed.world.hub.existing("Horizon", "dash-c3").await["spec"]["image"]["tag"],
        "2026.1"
    );
    let done = bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.history, ["c1 v2", "c2 v2", "c3 v2", "c4 v2"]);
    assert_eq!(
        ["desiredMembers", "updatedMembers", "readyMembers"].map(|count| &done["status"][count]),
        [4, 4, 4]
    );

    bed.ship("bad").await;
    bed.reaches("RollingOut", "canary").await;
    bed.operator.restart().await;
    let halted = bed
        .reaches("ProgressDeadlineExceeded", "dash-c1: WaitingForDeployment")
        .await;
    assert_eq!(
        (
            &condition(&halted, "Stalled")["status"],
            &halted["status"]["failingMembers"][0]["cluster"]
        ),
        (&json!("True"), &json!("c1"))
    );
    assert_eq!(
        bed.world
            .hub
            .wait_for_event("dash", "ProgressDeadlineExceeded")
            .await["type"],
        "Warning"
    );
    assert_eq!(
        bed.operator
            .metric("horizon_operator_fleet_stalled", &[])
            .await,
        1.0
    );
    assert_contains(
        &bed.world
            .cli(&format!("status -n {}", bed.world.hub.namespace))
            .ok(),
        "halted in wave canary",
    );

    bed.world.join("c5", &bed.world.b, "--label env=prod");
    assert_eq!(
        bed.world.hub.existing("Horizon", "dash-c5").await["spec"]["image"]["tag"],
        "v2",
        "a newcomer gets the last good revision"
    );
    bed.world.hub.lands("dash-c5").await;
    bed.tick().await;
    assert_eq!(bed.history, ["c1 bad", "c5 v2"]);
    bed.ship("v3").await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.history, ["c1 v3", "c2 v3", "c3 v3", "c4 v3", "c5 v3"]);
}

#[tokio::test]
async fn rollback_restores_every_updated_member_also_across_a_kill() {
    let mut bed = Bed::start(json!({"progressDeadlineSeconds": 25, "onFailure": "Rollback"})).await;
    let only_main = json!([{"clusterSelector": {"matchLabels": {"ring": "main"}}, "patch": {"image": {"tag": "bad"}}}]);
    bed.edit(json!({"template": {"spec": {"image": {"tag": "v2"}}}, "overrides": only_main}))
        .await;
    bed.reaches("RollingBack", "").await;
    bed.operator.restart().await;
    let back = bed.reaches("RolledBack", "").await;
    assert_eq!(bed.history, ["c1 v2", "c2 bad", "c2 2026.1", "c1 2026.1"]);
    assert_eq!(
        (
            &back["status"]["failedRevision"],
            &back["status"]["readyMembers"]
        ),
        (&back["status"]["revision"], &json!(4))
    );

    bed.edit(json!({"overrides": null, "rollout": {"maxUnavailable": "50%"}}))
        .await;
    assert_eq!(
        bed.reaches("AllMembersReady", "").await["status"]["failedRevision"],
        Value::Null
    );
    assert!(bed.images.values().all(|tag| tag == "v2"));
}

#[tokio::test]
async fn a_cluster_that_is_already_down_is_passed_over_and_catches_up() {
    let mut bed = Bed::start(json!({})).await;
    let proxy = bed.world.join_through_proxy("c2", &bed.world.a, "");
    proxy.set(|faults| faults.failing = Some((503, 1.0)));
    bed.reaches("MembersNotReady", "dash-c2: TargetClusterUnavailable")
        .await;
    bed.ship("v2").await;
    bed.reaches("MembersNotReady", "dash-c2").await;
    assert_eq!(bed.history, ["c1 v2", "c3 v2", "c4 v2"]);

    // As the only canary, it holds the others back.
    bed.label("c1", json!({"ring": "main"})).await;
    bed.label("c2", json!({"ring": "canary"})).await;
    bed.ship("v3").await;
    bed.reaches("WaveUnavailable", "dash-c2").await;
    proxy.heal();
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.history, ["c2 v3", "c1 v3", "c3 v3", "c4 v3"]);
}

#[tokio::test]
async fn members_follow_labels_but_never_a_lost_registration_and_a_mass_removal_waits() {
    let mut bed = Bed::start(json!({})).await;
    let hub = bed.world.hub.clone();
    let members = async || {
        hub.list("Horizon")
            .await
            .iter()
            .map(|member| uid(member).clone())
            .collect::<Vec<_>>()
    };
    let original = members().await;

    let saved = bed.world.registry.existing("Secret", "c1").await;
    bed.world.registry.delete("Secret", "c1").await;
    bed.reaches("MemberInvalid", "dash-c1: NotRegistered").await;
    let bare = json!({"metadata": {"labels": {e2e::world::REGISTRATION_LABEL: "true"}}, "data": saved["data"]});
    bed.world.registry.put("Secret", "c1", bare).await;
    bed.reaches("MemberInvalid", "dash-c1: NotSelected").await;
    bed.label("c1", json!({"env": "prod", "ring": "canary"}))
        .await;

    // A restart, while registrations can't be listed.
    let proxy = e2e::fault_proxy::FaultProxy::start(&hub.plane, "").unwrap();
    proxy.set(|faults| (faults.failing, faults.only) = (Some((500, 1.0)), "-clusters/secrets"));
    bed.world.sandbox.write(
        "operator.yaml",
        hub.plane.admin_kubeconfig_at(&proxy.url).to_string(),
    );
    bed.operator.restart().await;
    wait::that("failed lists", async || {
        bed.operator
            .metric("horizon_operator_cluster_requests_total", &["server_error"])
            .await
            >= 4.0
    })
    .await;
    proxy.heal();

    bed.label("c2", json!({"ring": null})).await;
    bed.edit(json!({"template": {"spec": {"keystoneEndpoint": "http://${cluster.name}.${cluster.labels.ring}/v3"}}})).await;
    bed.reaches(
        "MemberInvalid",
        "dash-c2: MissingLabel: cluster c2 has no label ring",
    )
    .await;
    assert_eq!(
        hub.existing("Horizon", "dash-c4").await["spec"]["keystoneEndpoint"],
        "http://c4.main/v3"
    );
    bed.label("c2", json!({"ring": "main"})).await;
    bed.world.join(
        "barred",
        &bed.world.a,
        "--label env=prod --namespaces default",
    );
    bed.reaches(
        "AllMembersReady",
        "1 matching clusters don't allow this namespace",
    )
    .await;
    hub.edit("dash-c4", json!({"extraConfig": {"BY_HAND": 1}}))
        .await;
    hub.wait_for("Horizon", "dash-c4", |member| {
        member["spec"]["extraConfig"].is_null()
    })
    .await;
    assert_eq!(members().await, original);

    bed.label("c4", json!({"env": "test"})).await;
    hub.wait_until_gone("Horizon", "dash-c4").await;
    bed.edit(json!({"clusterSelector": {"matchLabels": {"ring": "canary"}}}))
        .await;
    let waiting = bed.reaches("RemovalNeedsConfirmation", "c2, c3").await;
    assert_eq!(members().await, original[..3]);
    let confirmation =
        json!({"horizon.c5c3.io/confirm-removal": waiting["status"]["pendingRemoval"]["token"]});
    hub.merge(
        "HorizonFleet",
        "dash",
        json!({"metadata": {"annotations": confirmation}}),
    )
    .await;
    wait::that("the removal", async || members().await == original[..1]).await;

    bed.world.create("dash-c6", "c1", json!({})).await;
    bed.world
        .join("c6", &bed.world.a, "--label env=prod --label ring=canary");
    bed.reaches("MemberInvalid", "dash-c6: NameTaken").await;
    hub.delete("HorizonFleet", "dash").await;
    wait::that("the members to go", async || {
        hub.names("Horizon").await == ["dash-c6"]
    })
    .await;
}

#[tokio::test]
async fn status_watch_shows_a_rollout_live() {
    let mut bed = Bed::start(json!({})).await;
    let mut status = std::process::Command::new(e2e::tools::operator());
    status
        .args([
            "status",
            "--watch",
            "-n",
            &bed.world.hub.namespace,
            "--kubeconfig",
        ])
        .arg(bed.world.hub.plane.admin_kubeconfig());
    let status = bed.world.sandbox.spawn("status", &mut status).unwrap();
    wait::that("the first page", async || status.log().contains("4/4")).await;
    bed.ship("v2").await;
    wait::that("the progress", async || {
        status.log().contains("1/4") && status.log().contains("wave canary")
    })
    .await;
}

#[tokio::test]
async fn a_keystone_that_the_canary_s_pods_can_t_reach_stops_the_rollout() {
    let mut bed = Bed::start(json!({"progressDeadlineSeconds": 20})).await;
    bed.edit(json!({"template": {"spec": {"keystoneCheck": true}}, "rollout": {"requireKeystone": true}})).await;
    bed.reaches("AllMembersReady", "").await;

    let canary = e2e::pods::Page::start().await;
    *canary.body.lock() = "unreachable";
    bed.edit(json!({"template": {"spec": {"keystoneEndpoint": "http://wrong/v3"}}}))
        .await;
    bed.world.b.back_service("dash-c1", &canary).await;
    bed.reaches("ProgressDeadlineExceeded", "dash-c1: KeystoneUnreachable")
        .await;
    bed.world
        .hub
        .reaches("dash-c1", "Ready", "AllReady", "")
        .await;
    assert_eq!(
        bed.world.hub.existing("Horizon", "dash-c2").await["spec"]["keystoneEndpoint"],
        "http://keystone:5000/v3"
    );
}

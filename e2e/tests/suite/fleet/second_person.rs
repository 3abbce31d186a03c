//! `requireSecondPerson`, and each way in which one editor might get round it.

use e2e::{
    chart::{RELEASE, Release},
    operator::{Operator, Outcome},
    pods::Rollouts,
};

use super::{bed::canary_wave, fleet};
use crate::prelude::*;

/// Somebody with one of the chart's roles in the fleet's namespace.
struct Person<'a> {
    world: &'a World,
    api: Api,
    kubeconfig: std::path::PathBuf,
}

impl Person<'_> {
    fn rollout(&self, verb: &str, flags: &str) -> Outcome {
        let line = format!("rollout {verb} dash -n {} {flags}", self.api.namespace);
        self.world.cli_as(&self.kubeconfig, &line)
    }

    /// Approves or skips the wave prod, for the revision that the status shows.
    async fn decide(&self, verb: &str) -> Outcome {
        let fleet = self.api.existing("HorizonFleet", "dash").await;
        let number = &fleet["status"]["revisionNumber"];
        self.rollout(verb, &format!("--wave prod --revision {number}"))
    }

    async fn lift(&self) -> Outcome {
        let fleet = self.api.existing("HorizonFleet", "dash").await;
        let token = text(&fleet["status"]["pendingLift"]["token"]);
        self.rollout("lift", &format!("--token {token}"))
    }

    async fn edit(&self, spec: Value) {
        let patch = json!({"spec": spec});
        self.api.merge("HorizonFleet", "dash", patch).await;
    }

    async fn ship(&self, tag: &str) {
        self.edit(json!({"template": {"spec": {"image": {"tag": tag}}}}))
            .await;
    }

    async fn set_waves(&self, waves: Value) {
        self.edit(json!({"rollout": {"waves": waves}})).await;
    }
}

/// c1 is the canary, c2 is in the wave prod, and c3 comes after that. All run the tag v1.
struct Site {
    _rollouts: Rollouts,
    operator: Operator,
    release: Release,
}

fn prod() -> Value {
    json!({"name": "prod", "clusterSelector": {"matchLabels": {"ring": "prod"}}, "requireSecondPerson": true})
}

fn canary() -> Value {
    canary_wave(0)[0].take()
}

impl Site {
    async fn start() -> Self {
        let mut release = Release::install("").await;
        let operator = release.replica(RELEASE, "").await;
        let world = &release.world;
        for (name, ring) in [("c1", "canary"), ("c2", "prod"), ("c3", "last")] {
            world.join(
                name,
                &world.a,
                &format!("--label env=prod --label ring={ring}"),
            );
        }
        let site = Self {
            _rollouts: Rollouts::play(vec![world.a.clone()]),
            operator,
            release,
        };
        let spec = json!({"template": {"spec": {"image": {"tag": "v1"}}}, "rollout": {"waves": [canary(), prod()]}});
        site.person("alice", "edit")
            .await
            .api
            .apply(&fleet(spec))
            .await;
        site.reaches("AwaitingApproval", "other than").await;
        site.person("carol", "approve")
            .await
            .decide("approve")
            .await
            .ok();
        site.reaches("AllMembersReady", "").await;
        site
    }

    fn hub(&self) -> &Api {
        &self.release.world.hub
    }

    async fn person(&self, name: &str, role: &str) -> Person<'_> {
        let (world, hub) = (&self.release.world, self.hub());
        hub.bind("RoleBinding", &format!("{RELEASE}-{role}"), name)
            .await;
        let user = json!({"token": hub.account(name).await});
        let kubeconfig = hub.plane.kubeconfig(&hub.plane.url(), user);
        let api = Api::new(hub.plane.clone(), &kubeconfig, &hub.namespace);
        wait::until(async || api.read(&api.path("HorizonFleet", "")).await).await;
        Person {
            world,
            api,
            kubeconfig: world.sandbox.write(name, kubeconfig.to_string()),
        }
    }

    async fn reaches(&self, reason: &str, part: &str) -> Value {
        let hub = self.hub();
        hub.wait_for_condition("HorizonFleet", "dash", "Ready", reason, part)
            .await
    }

    /// The image tag of each member, in the order of their names.
    async fn tags(&self) -> String {
        let members = self.hub().list("Horizon").await;
        let tags = members.iter().map(|it| text(&it["spec"]["image"]["tag"]));
        tags.collect::<Vec<_>>().join(" ")
    }

    /// A decision on the wave prod that claims to be by carol.
    async fn forged_approval(&self) -> Value {
        let fleet = self.hub().existing("HorizonFleet", "dash").await;
        let token = &fleet["status"]["pendingApprovals"][0]["token"];
        let spec = json!({"fleet": "dash", "action": "Approve", "wave": "prod", "token": token, "by": "carol"});
        object("RolloutDecision", "forged", json!({"spec": spec}))
    }
}

#[tokio::test]
async fn an_approver_can_change_nothing_and_an_author_can_approve_nothing() {
    let site = Site::start().await;
    let alice = site.person("alice", "edit").await;
    let bob = site.person("bob", "edit").await;
    let carol = site.person("carol", "approve").await;
    let patch = json!({"spec": {"rollout": {"paused": true}}});
    assert_eq!(
        carol
            .api
            .try_merge("HorizonFleet", "dash", patch)
            .await
            .code,
        403
    );

    alice.ship("v2").await;
    let waiting = site.reaches("AwaitingApproval", ":alice; run").await;
    for verb in ["approve", "skip"] {
        assert_contains(
            &alice.decide(verb).await.refusal(),
            "alice has made this change",
        );
    }
    // Under another's name, or by the annotation.
    let forged = alice
        .api
        .try_create(&site.forged_approval().await, "")
        .await;
    assert_contains(&forged.ok().unwrap_err(), "alice has made this change");
    let token = &waiting["status"]["pendingApprovals"][0]["token"];
    let annotate = |name: &str, value: &Value| json!({"metadata": {"annotations": {name: value}}});
    let annotated = annotate("approve.horizon.c5c3.io/prod", token);
    let refused = alice.api.try_merge("HorizonFleet", "dash", annotated).await;
    assert_contains(&refused.ok().unwrap_err(), "has requireSecondPerson");
    // By rewriting who the authors are, or by having a colleague make the last edit.
    let disowned = json!(r#"{"names": ["bob"], "generation": 99}"#);
    let disowned = annotate("horizon.c5c3.io/authors", &disowned);
    alice.api.merge("HorizonFleet", "dash", disowned).await;
    bob.ship("v3").await;
    site.reaches("AwaitingApproval", ":bob; run").await;
    for author in [&alice, &bob] {
        assert_contains(
            &author.decide("approve").await.refusal(),
            "has made this change",
        );
    }
    assert_eq!(site.tags().await, "v3 v1 v1");

    assert_contains(&carol.decide("approve").await.ok(), "Approved wave prod");
    site.reaches("AllMembersReady", "").await;
    assert_eq!(site.tags().await, "v3 v3 v3");
    let history = carol.rollout("history", "").ok();
    assert_contains(history.lines().last().unwrap(), ":carol");
    assert_eq!(site.hub().names("RolloutDecision").await, [""; 0]);

    // A change for the wave after the gate alone. The last rollout's authors may approve it.
    let only_c3 = json!({"clusterSelector": {"matchLabels": {"ring": "last"}}, "patch": {"image": {"tag": "v4"}}});
    alice.edit(json!({"overrides": [only_c3]})).await;
    site.reaches("AwaitingApproval", "wave prod").await;
    assert_eq!(site.tags().await, "v3 v3 v3");
    bob.rollout("pause", "").ok();
    bob.rollout("resume", "").ok();
    site.reaches("AwaitingApproval", "wave prod").await;
    bob.decide("approve").await.ok();
    site.reaches("AllMembersReady", "").await;
    assert_eq!(site.tags().await, "v3 v3 v4");

    // The role also decides on waves that need no second person. A skip lets only the later ones go on.
    let gated_canary = merged(canary(), json!({"requireApproval": true}));
    let spec = json!({"overrides": null, "template": {"spec": {"image": {"tag": "v5"}}}, "rollout": {"waves": [gated_canary, prod()]}});
    alice.edit(spec).await;
    site.reaches("AwaitingApproval", "wave canary").await;
    carol.rollout("approve", "--wave canary --revision 5").ok();
    site.reaches("AwaitingApproval", "wave prod").await;
    carol.decide("skip").await.ok();
    wait::that("c3 to follow", async || site.tags().await == "v5 v3 v5").await;
    assert_eq!(site.release.refusals(), [""; 0]);
}

#[tokio::test]
async fn no_edit_of_the_fleet_or_of_a_member_gets_round_the_gate() {
    let site = Site::start().await;
    let alice = site.person("alice", "edit").await;
    let carol = site.person("carol", "approve").await;
    alice.ship("v2").await;
    site.reaches("AwaitingApproval", "wave prod").await;

    let prod_with = |patch| merged(prod(), patch);
    let everything = json!({"name": "first", "clusterSelector": {}});
    let last = json!({"name": "last", "clusterSelector": {"matchLabels": {"ring": "last"}}});
    let plain = prod_with(json!({"requireSecondPerson": false, "requireApproval": true}));
    let waves = |waves| json!({"rollout": {"waves": waves}});
    let sound = json!({"clusterSelector": {"matchLabels": {"ring": null}}, "removal": null, "rollout": {"waves": [canary(), prod()]}});
    for (way, edit, clusters) in [
        ("no gate", waves(json!([canary()])), "c2, c3"),
        (
            "a plain approval",
            waves(json!([canary(), plain])),
            "c2, c3",
        ),
        (
            "a wave before it",
            waves(json!([everything, prod()])),
            "c2, c3",
        ),
        (
            "another order",
            waves(json!([canary(), last, prod()])),
            "c3",
        ),
        (
            "fewer clusters",
            json!({"clusterSelector": {"matchLabels": {"ring": "canary"}}, "removal": "Keep"}),
            "c2, c3",
        ),
    ] {
        alice.edit(edit).await;
        site.reaches("AwaitingLift", &format!("members on {clusters} would"))
            .await;
        assert_contains(&alice.lift().await.refusal(), "has made this change");
        assert_eq!(site.tags().await, "v2 v1 v1", "{way}");
        alice.edit(sound.clone()).await;
        site.reaches("AwaitingApproval", "wave prod").await;
    }

    // The gate selects nothing, or takes the name of a wave that has passed.
    let emptied = prod_with(json!({"clusterSelector": {"matchLabels": {"ring": "none"}}}));
    alice.set_waves(json!([canary(), emptied])).await;
    site.reaches("AwaitingApproval", "wave prod").await;
    let renamed = [
        merged(canary(), json!({"name": "prod"})),
        prod_with(json!({"name": "canary"})),
    ];
    alice.set_waves(json!(renamed)).await;
    site.reaches("AwaitingApproval", "wave canary").await;
    // She approves a plain wave behind the gate, and then gives its name to the gate.
    let last = merged(last, json!({"requireApproval": true}));
    alice.set_waves(json!([canary(), prod(), last])).await;
    site.reaches("AwaitingApproval", "wave prod").await;
    alice.rollout("approve", "--wave last --revision 2").ok();
    alice
        .set_waves(json!([canary(), prod_with(json!({"name": "last"}))]))
        .await;
    site.reaches("AwaitingApproval", "wave last").await;
    alice.edit(sound).await;
    site.reaches("AwaitingApproval", "wave prod").await;

    alice.rollout("hold", "--cluster c2").ok();
    let annotation = |name: &str, value: Value| json!({"metadata": {"annotations": {format!("horizon.c5c3.io/{name}"): value}}});
    let with_finalizer = |patch| {
        merged(
            patch,
            json!({"metadata": {"finalizers": ["example.com/x"]}}),
        )
    };
    for (name, patch) in [
        ("dash-c2", json!({"spec": {"image": {"tag": "v2"}}})),
        ("dash-c3", json!({"spec": {"suspend": true}})),
        ("dash-c2/scale", json!({"spec": {"replicas": 0}})),
        ("dash-c2", annotation("fleet-protected", Value::Null)),
        ("dash-c2", annotation("fleet", json!("another"))),
        ("dash-c2", annotation("fleet-pins", json!("{}"))),
        (
            "dash-c2",
            with_finalizer(annotation("fleet-record", json!("{}"))),
        ),
        ("dash-c2", json!({"metadata": {"ownerReferences": null}})),
    ] {
        let answer = alice.api.try_merge("Horizon", name, patch.clone()).await;
        assert!(
            answer
                .ok()
                .is_err_and(|it| it.contains("requireSecondPerson")),
            "{patch}"
        );
    }
    for (kind, name) in [
        ("Horizon", "dash-c2"),
        ("Horizon", ""),
        ("HorizonFleet", "dash"),
    ] {
        let answer = alice.api.try_delete(kind, name).await;
        assert_contains(&answer.ok().unwrap_err(), "requireSecondPerson");
    }
    // A namespace must still be able to go.
    let as_its_controller =
        "--dry-run=server --as system:serviceaccount:kube-system:namespace-controller";
    for object in ["horizon dash-c2", "horizonfleet dash"] {
        site.hub()
            .kubectl(&format!("delete {object} {as_its_controller}"), "")
            .ok();
    }
    let detach = format!("fleet detach dash dash-c2 -n {}", alice.api.namespace);
    let detached = alice.world.cli_as(&alice.kubeconfig, &detach);
    assert_ne!(detached.code, 0);
    let own_status = json!({"status": {"protectedMembers": null}});
    assert_eq!(
        alice
            .api
            .try_merge("HorizonFleet", "dash/status", own_status)
            .await
            .code,
        403
    );
    let revision = site.hub().names("ControllerRevision").await.remove(0);
    let progress = annotation("rollout-progress", json!("{}"));
    assert_eq!(
        alice
            .api
            .try_merge("ControllerRevision", &revision, progress)
            .await
            .code,
        403
    );
    alice.rollout("release", "--cluster c2").ok();
    wait::that("the canary, which she could delete", async || {
        site.tags().await == "v2 v1 v1"
    })
    .await;

    // With a second person, the gate goes, and then the fleet can.
    alice.set_waves(json!([canary()])).await;
    site.reaches("AwaitingLift", "").await;
    assert_contains(&carol.lift().await.ok(), "members on: c2, c3");
    site.reaches("AllMembersReady", "").await;
    assert_eq!(site.tags().await, "v2 v2 v2");
    assert_contains(&carol.rollout("history", "").ok(), "protection lifted by");
    alice.api.delete("HorizonFleet", "dash").await;
    site.hub().wait_until_gone("HorizonFleet", "dash").await;
}

#[tokio::test]
async fn a_change_without_a_known_author_takes_two_people() {
    let site = Site::start().await;
    let (hub, registry) = (site.hub(), &site.release.world.registry);
    let bob = site.person("bob", "edit").await;
    let carol = site.person("carol", "approve").await;
    let pins = async || {
        let mut member = hub.existing("Horizon", "dash-c2").await;
        member["metadata"]["annotations"]["horizon.c5c3.io/fleet-pins"].take()
    };

    let before = pins().await;
    hub.put_secret("key", "secret-key", "whose-is-this").await;
    site.reaches("AwaitingApproval", "two people's").await;
    for _ in 0..2 {
        assert_contains(&bob.decide("approve").await.ok(), "another person must run");
    }
    assert_eq!(pins().await, before);
    assert_contains(&carol.decide("approve").await.ok(), "Approved wave prod");
    site.reaches("AllMembersReady", "").await;
    let approved = pins().await;
    assert_ne!(approved, before);

    // An object that is marked as immediate would pass every gate.
    let mark =
        |value: Value| json!({"metadata": {"annotations": {"horizon.c5c3.io/rollout": value}}});
    hub.merge("Secret", "key", mark(json!("immediate"))).await;
    site.reaches("AwaitingLift", "two people's").await;
    assert_eq!(pins().await, approved);
    hub.merge("Secret", "key", mark(Value::Null)).await;
    site.reaches("AllMembersReady", "").await;

    let relabel = json!({"metadata": {"labels": {"ring": "canary"}}});
    registry.merge("Secret", "c2", relabel).await;
    site.reaches("AwaitingLift", "members on c2 would").await;
    assert_contains(&bob.lift().await.ok(), "another person must run");
    assert_contains(&carol.lift().await.ok(), "Lifted");
    let fleet = site.reaches("AllMembersReady", "").await;
    hub.wait_for("HorizonFleet", name_of(&fleet), |it| {
        it["status"]["protectedMembers"] == 1
    })
    .await;
}

#[tokio::test]
async fn the_gate_stays_shut_without_the_webhook() {
    let mut site = Site::start().await;
    for kind in [
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
    ] {
        site.hub().delete(kind, RELEASE).await;
    }
    {
        let alice = site.person("alice", "edit").await;
        let carol = site.person("carol", "approve").await;
        alice.ship("v2").await;
        site.reaches("AwaitingApproval", "wave prod").await;
        // The operator still believes in its webhook.
        let forged = site.forged_approval().await;
        for (name, by) in [("one", "carol"), ("two", "dave")] {
            let forged = merged(
                forged.clone(),
                json!({"metadata": {"name": name}, "spec": {"by": by}}),
            );
            wait::until(async || alice.api.try_create(&forged, "").await.ok()).await;
            site.hub().wait_until_gone("RolloutDecision", name).await;
        }
        assert_contains(
            &carol.decide("approve").await.refusal(),
            "counts for nothing",
        );
        assert_eq!(site.tags().await, "v2 v1 v1");
    }

    site.operator.stop(Signal::TERM).await;
    let _operator = site.release.world.operator("").await;
    let alice = site.person("alice", "edit").await;
    site.reaches("AwaitingApproval", "without its webhook")
        .await;
    let authors =
        json!({"metadata": {"annotations": {"horizon.c5c3.io/authors": r#"{"generation": 99}"#}}});
    alice.api.merge("HorizonFleet", "dash", authors).await;
    alice
        .api
        .try_create(&site.forged_approval().await, "")
        .await
        .ok()
        .unwrap();
    site.hub()
        .wait_until_gone("RolloutDecision", "forged")
        .await;
    alice.set_waves(json!([canary()])).await;
    site.reaches("AwaitingLift", "without its webhook").await;
    assert_eq!(site.tags().await, "v2 v1 v1");
}

//! Clusters that are read in place from Cluster API, Argo CD and ClusterProfiles.

use e2e::{gateways::Tunnel, operator::Operator, plugin::Plugin, pods::Rollouts, third_party};

use crate::{fleet::fleet, prelude::*};

const SOURCE: &str = "horizon.c5c3.io/source";

/// A hub with all three kinds of inventory in one namespace.
struct Bed {
    operator: Operator,
    plugin: Plugin,
    inventory: Api,
    world: World,
}

impl Bed {
    async fn start(world: World, kinds: &[&str]) -> Self {
        let inventory = world
            .hub
            .within(&format!("{}-inventory", world.hub.namespace));
        inventory.create_namespace().await;
        let plugin = Plugin::install(&world);
        let flags = kinds.iter().map(|kind| {
            format!(
                "--cluster-source={kind}={}:{}",
                inventory.namespace, world.hub.namespace
            )
        });
        let flags: Vec<_> = flags.chain([plugin.flag.clone()]).collect();
        Self {
            operator: world.operator(&flags.join(" ")).await,
            plugin,
            inventory,
            world,
        }
    }

    async fn with_crds() -> Self {
        let world = World::with_own_hub().await;
        for kind in ["Cluster", "ClusterProfile"] {
            third_party::install(&world.hub, kind).await;
        }
        Self::start(world, &["cluster-api", "argocd", "cluster-profile"]).await
    }

    async fn source_is(&self, cluster: &str, reason: &str, part: &str) -> Value {
        self.world
            .cluster_reaches(cluster, "SourceReady", reason, part)
            .await
    }

    async fn fleet_has(&self, members: usize) -> Value {
        let is_there = |fleet: &Value| {
            condition(fleet, "Ready")["reason"] == "AllMembersReady"
                && fleet["status"]["readyMembers"] == members
        };
        self.world
            .hub
            .wait_for("HorizonFleet", "dash", is_there)
            .await
    }

    /// Of every object in the inventory.
    async fn versions(&self) -> Vec<Value> {
        let lists = ["Cluster", "ClusterProfile", "Secret"].map(|kind| self.inventory.list(kind));
        let objects = futures::future::join_all(lists).await.concat();
        objects.iter().map(version).cloned().collect()
    }
}

#[tokio::test]
async fn one_fleet_spans_every_source_and_a_tunnel_and_each_credential_is_rotated_without_a_flap() {
    let bed = Bed::with_crds().await;
    let (
        World {
            hub,
            a,
            b,
            registry,
            ..
        },
        inventory,
    ) = (&bed.world, &bed.inventory);
    let tunnel = Tunnel::start(&b.plane).await.unwrap();
    bed.world.join(
        "tunnelled",
        b,
        &format!("--server {} --label env=prod", tunnel.url),
    );
    let issue = async |generation: &str, seconds| {
        let account = |source: &str| format!("{source}-{generation}");
        inventory
            .put_cluster_api_cluster("built", &a.plane, &a.admin_account(&account("built")).await)
            .await;
        inventory
            .put_argo_cd_cluster(
                "synced",
                &b.plane,
                &b.admin_account(&account("synced")).await,
            )
            .await;
        bed.plugin.issue(
            "listed",
            json!({"token": a.admin_account(&account("listed")).await}),
            seconds,
        );
    };
    issue("old", 20).await;
    inventory.put_cluster_profile("listed", &a.plane).await;
    inventory
        .put_argo_cd_cluster("Not Prod", &b.plane, &b.admin_account("other").await)
        .await;
    let _rollouts = Rollouts::play(vec![a.clone(), b.clone()]);

    // The inventory's own label would select it; ours wins.
    let other = bed.source_is("not-prod-3bad75", "Listed", "").await;
    bed.world
        .cli(&format!("cluster label {} env=test", name_of(&other)))
        .ok();
    hub.apply(&fleet(json!({}))).await;
    bed.fleet_has(4).await;
    let built = registry.existing("TargetCluster", "built").await;
    assert_eq!(
        built["status"]["source"],
        format!("cluster-api/{}/built", inventory.namespace)
    );
    assert_eq!(built["status"]["namespaces"], json!([hub.namespace]));
    let members = hub.list("Horizon").await;

    issue("new", 3600).await;
    let versions = bed.versions().await;
    for (cluster, target) in [("built", a), ("synced", b), ("listed", a)] {
        let (account, member) = (
            format!("{}/{cluster}-new", target.namespace),
            format!("dash-{cluster}"),
        );
        wait::that("the new credential's first request", async || {
            !target.plane.requests_of(&account).is_empty()
        })
        .await;
        target
            .delete("ServiceAccount", &format!("{cluster}-old"))
            .await;
        target.delete("PodDisruptionBudget", &member).await;
        target.existing("PodDisruptionBudget", &member).await;
    }
    for member in &members {
        assert_eq!(
            version(&hub.existing("Horizon", name_of(member)).await),
            version(member)
        );
    }
    assert_eq!(bed.versions().await, versions);
    let writes = hub.plane.writes_of(&bed.world.operator_account());
    assert!(
        writes.len() > 10
            && writes
                .iter()
                .all(|write| !write.contains(&inventory.namespace)),
        "{writes:?}"
    );
}

#[tokio::test]
async fn a_cluster_s_state_is_shown_and_a_source_that_can_t_be_listed_deletes_nothing() {
    let mut bed = Bed::with_crds().await;
    let (hub, a, inventory) = (
        bed.world.hub.clone(),
        bed.world.a.clone(),
        bed.inventory.clone(),
    );
    let _rollouts = Rollouts::play(vec![a.clone()]);
    let token = a.admin_account("operator").await;
    inventory
        .put_cluster_api_cluster("built", &a.plane, &token)
        .await;
    let young = json!({"metadata": {"labels": {"env": "prod"}, "finalizers": ["cluster.cluster.x-k8s.io/a"]}, "spec": {"paused": false}});
    inventory.put("Cluster", "young", young).await;
    bed.world
        .cluster_reaches("young", "Ready", "SourceNotReady", "no kubeconfig Secret")
        .await;
    inventory
        .merge("Cluster", "built", json!({"spec": {"paused": true}}))
        .await;
    bed.source_is("built", "SourcePaused", "").await;
    hub.apply(&fleet(json!({}))).await;
    bed.fleet_has(1).await;
    inventory.delete("Cluster", "young").await;
    bed.source_is("young", "SourceDeleting", "").await;
    assert_contains(
        &bed.world.cli("cluster list").ok(),
        "cluster-api (SourcePaused)",
    );
    let deployment = a.existing("Deployment", "dash-built").await;

    let serve = async |is_served: bool| {
        let name = "clusters.cluster.x-k8s.io";
        let mut versions =
            hub.existing("CustomResourceDefinition", name).await["spec"]["versions"].take();
        for version in versions.as_array_mut().unwrap() {
            version["served"] = (is_served && version["storage"] == true).into();
        }
        hub.merge(
            "CustomResourceDefinition",
            name,
            json!({"spec": {"versions": versions}}),
        )
        .await;
    };
    serve(false).await;
    bed.source_is("built", "SourceUnavailable", "can't be listed")
        .await;
    a.delete("PodDisruptionBudget", "dash-built").await;
    a.existing("PodDisruptionBudget", "dash-built").await;

    // A new process has never seen the inventory, and another source offers the name meanwhile.
    inventory
        .put_argo_cd_cluster(
            "built",
            &bed.world.b.plane,
            &bed.world.b.admin_account("other").await,
        )
        .await;
    bed.operator.restart().await;
    hub.reaches("dash-built", "SecretsReady", UNAVAILABLE, "can't be listed")
        .await;
    bed.world
        .cluster_reaches("young", "Ready", "SourceUnavailable", "")
        .await;
    bed.operator
        .metric_reaches("horizon_operator_cluster_source_up", &[], 2.0)
        .await;

    serve(true).await;
    bed.source_is("built", "NameConflict", "").await;
    bed.fleet_has(1).await;
    assert_eq!(
        version(&a.existing("Deployment", "dash-built").await),
        version(&deployment)
    );
    assert_eq!(bed.world.b.inventory().await, [""; 0]);
}

#[tokio::test]
async fn a_conflict_names_both_and_moves_no_dashboard_until_an_administrator_says_so() {
    let mut bed = Bed::start(World::new().await, &["argocd"]).await;
    let (hub, a, b) = (
        bed.world.hub.clone(),
        bed.world.a.clone(),
        bed.world.b.clone(),
    );
    let (inventory, registry) = (bed.inventory.clone(), bed.world.registry.clone());
    let rival = format!("argocd/{}/cluster-edge", inventory.namespace);
    bed.world.join("edge", &a, "");
    bed.world.land("dash", "edge", json!({})).await;
    let deployment = a.existing("Deployment", "dash").await;

    let elsewhere = b.admin_account("operator").await;
    inventory
        .put_argo_cd_cluster("edge", &b.plane, &elsewhere)
        .await;
    let both = format!(
        "{rival} and secret/{}/edge give the same name",
        registry.namespace
    );
    bed.source_is("edge", "NameConflict", &both).await;

    // Not even once the first has gone, and the operator remembers nothing.
    registry.delete("Secret", "edge").await;
    hub.reaches(
        "dash",
        "SecretsReady",
        UNAVAILABLE,
        "leads to another cluster",
    )
    .await;
    bed.operator.stop(Signal::KILL).await;
    registry.delete("TargetCluster", "edge").await;
    bed.operator.respawn();
    bed.world
        .cluster_reaches("edge", "Ready", "NameConflict", "leads to another cluster")
        .await;
    assert_eq!(b.inventory().await, [""; 0]);

    // The same cluster under the new source is no move.
    inventory
        .put_argo_cd_cluster("edge", &a.plane, &a.admin_account("operator").await)
        .await;
    registry
        .wait_for("TargetCluster", "edge", |it| {
            it["metadata"]["annotations"][SOURCE] == rival
        })
        .await;
    hub.lands("dash").await;
    assert_eq!(
        version(&a.existing("Deployment", "dash").await),
        version(&deployment)
    );

    let kubeconfig = b
        .plane
        .kubeconfig(&b.plane.url(), json!({"token": elsewhere}));
    bed.world
        .register("edge", json!({"kubeconfig": kubeconfig}))
        .await;
    bed.source_is("edge", "NameConflict", &both).await;
    assert_eq!(b.inventory().await, [""; 0]);
    let choice = format!(
        "annotate targetcluster edge --overwrite {SOURCE}=secret/{}/edge",
        registry.namespace
    );
    registry.kubectl(&choice, "").ok();
    b.existing("Deployment", "dash").await;
}

#[tokio::test]
async fn an_inventory_s_credential_serves_only_the_namespaces_that_may_use_it() {
    let bed = Bed::start(World::new().await, &["argocd"]).await;
    let World { hub, a, .. } = &bed.world;
    let outside = format!("{}-outside", hub.namespace);
    let (tenant, on_target) = (hub.within(&outside), a.within(&outside));
    tenant.create_namespace().await;
    on_target.create_namespace().await;
    tenant.put_secret("key", "secret-key", KEY).await;
    bed.inventory
        .put_argo_cd_cluster("edge", &a.plane, &a.admin_account("operator").await)
        .await;

    tenant.apply(&horizon("dash", "edge", json!({}))).await;
    let annotation = "horizon.c5c3.io/namespaces";
    tenant
        .reaches("dash", "SecretsReady", UNAVAILABLE, annotation)
        .await;
    assert_eq!(on_target.inventory().await, [""; 0]);
    bed.inventory
        .merge(
            "Secret",
            "cluster-edge",
            json!({"metadata": {"annotations": {annotation: outside}}}),
        )
        .await;
    tenant.lands("dash").await;
}

#[tokio::test]
async fn a_restore_brings_back_the_own_labels_of_an_inventory_s_cluster() {
    let bed = Bed::start(World::new().await, &["argocd"]).await;
    let World {
        a,
        registry,
        sandbox,
        ..
    } = &bed.world;
    bed.inventory
        .put_argo_cd_cluster("edge", &a.plane, &a.admin_account("operator").await)
        .await;
    bed.source_is("edge", "Listed", "").await;
    bed.world.cli("cluster label edge ring=canary").ok();
    bed.world.cli("cluster set edge url=https://edge").ok();
    let file = sandbox.folder.join("hub.json");
    bed.world
        .cli(&format!("hub export -o {}", file.display()))
        .ok();

    // As on a new hub, the operator makes it anew from the inventory, before a restore can.
    wait::that("the copy", async || {
        json!(registry.list("ConfigMap").await)
            .to_string()
            .contains("https://edge")
    })
    .await;
    let copy = registry.list("ConfigMap").await.remove(0);
    bed.world.cli("cluster label edge ring-").ok();
    bed.world.cli("cluster set edge url-").ok();
    registry.wait_until_gone("ConfigMap", name_of(&copy)).await;
    registry.delete("TargetCluster", "edge").await;
    bed.source_is("edge", "Listed", "").await;
    let portable = json!({"metadata": {"uid": null, "resourceVersion": null}});
    registry
        .try_create(&merged(copy, portable), "")
        .await
        .ok()
        .unwrap();
    let has_its_own = |it: &Value| {
        it["metadata"]["labels"]["ring"] == "canary"
            && it["spec"]["values"]["url"] == "https://edge"
    };
    registry
        .wait_for("TargetCluster", "edge", has_its_own)
        .await;

    // An export holds the TargetCluster itself.
    wait::that("the labels to stay away", async || {
        bed.world.cli("cluster label edge ring-").ok();
        bed.world.cli("cluster set edge url-").ok();
        registry.list("ConfigMap").await.is_empty()
    })
    .await;
    bed.world
        .cli(&format!("hub import -f {}", file.display()))
        .ok();
    let labels = &registry.existing("TargetCluster", "edge").await["metadata"]["labels"];
    assert_eq!([&labels["ring"], &labels["env"]], ["canary", "prod"]);
}

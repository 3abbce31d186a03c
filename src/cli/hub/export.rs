//! `hub export`.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::backup::{self, Item, Role};
use crate::{
    api::{
        self, FleetSpec, defaults,
        fleet::{member, selects},
        horizon::stored::effective_spec,
        references,
    },
    cli::output,
    client::ClusterClient,
    flags,
    meta::{Key, Kind, Object, Scope, kinds, names},
    registry::{
        StoredTarget,
        hub::{left_behind, succession},
        registration,
    },
    rollout::{StoredRevision, stored::revision::REVISION_LABEL},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  horizon-operator hub export -o hub.json\n  horizon-operator hub export -o - | age -r \"$RECIPIENT\" > hub.json.age"
)]
pub struct Args {
    /// The file to write, with mode 0600, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    registry: flags::Registry,
}

pub async fn run(hub: &ClusterClient, args: &Args) -> anyhow::Result<()> {
    let items = collect(hub, &args.registry.clusters_namespace).await?;
    let objects: Value = items.iter().map(|item| item.object.json()).collect();
    let text = format!(
        "{:#}\n",
        json!({"apiVersion": "v1", "kind": "List", "items": objects})
    );
    output::save(&args.output, &text)?;

    output::note(format!("Exported {}.", backup::summary(&items)));
    output::note("The export holds credentials and keys; keep it secret.");
    let expiries = backup::expiries(&items);
    if let (Some((first, cluster)), Some((last, _))) = (expiries.first(), expiries.last()) {
        output::note(format!(
            "Its credentials expire from {first} (cluster {cluster}) to {last}. After that, an \
             import needs `cluster join` again."
        ));
    }
    Ok(())
}

async fn collect(hub: &ClusterClient, clusters_namespace: &str) -> anyhow::Result<Vec<Item>> {
    let home = Scope::namespace(clusters_namespace);
    let mut items = Vec::new();
    // Members before revisions, so that no member names a revision that the export lacks.
    for (kind, scope, selector) in [
        (api::HORIZON, &Scope::Cluster, ""),
        (kinds::CONTROLLER_REVISION, &Scope::Cluster, REVISION_LABEL),
        (api::FLEET, &Scope::Cluster, ""),
        (api::TARGET_CLUSTER, &home, ""),
        (kinds::SECRET, &home, &registration::selector()),
        (kinds::CONFIG_MAP, &home, left_behind::LABEL),
    ] {
        let listed = hub.list(kind, scope, selector).await;
        for object in listed.with_context(|| format!("can't list the hub's {}", kind.plural))? {
            if object.meta.deletion_timestamp.is_none() {
                items.push(Item::listed(kind, &object)?);
            }
        }
    }

    let homes: BTreeSet<_> = with_role(&items, Role::Fleet)
        .map(|fleet| fleet.meta.namespace.clone())
        .collect();
    for namespace in homes {
        for kind in [kinds::SECRET, kinds::CONFIG_MAP] {
            let listed = hub
                .list(
                    kind,
                    &Scope::namespace(&namespace),
                    api::fleet::pins::SNAPSHOT,
                )
                .await;
            for object in
                listed.with_context(|| format!("can't list the snapshots in {namespace}"))?
            {
                items.push(Item::listed(kind, &object)?);
            }
        }
    }

    let mut wanted = named_objects(&items);
    wanted.insert((
        kinds::CONFIG_MAP,
        Key::new(clusters_namespace, succession::CONFIG_MAP),
    ));
    for item in &items {
        wanted.insert((
            kinds::NAMESPACE,
            Key::cluster_scoped(&item.object.meta.namespace),
        ));
    }
    for (kind, key) in wanted {
        // What the hub lacks, a target may hold itself.
        let found = hub
            .get(kind, &key)
            .await
            .with_context(|| format!("can't read {kind} {key}"))?;
        items.extend(
            found
                .map(|object| Item::listed(kind, &object))
                .transpose()?,
        );
    }

    let has_clusters = items
        .iter()
        .any(|item| matches!(item.role(), Role::Registration | Role::Identity));
    let needs_clusters =
        with_role(&items, Role::Horizon).any(|it| !it.json()["spec"]["targetClusterRef"].is_null());
    ensure!(
        has_clusters || !needs_clusters,
        "Horizons run on targets, but namespace {clusters_namespace} has no registration; give the \
         operator's --clusters-namespace"
    );
    ensure!(
        !items.is_empty(),
        "this hub has no Horizon, fleet or cluster, so nothing is written"
    );
    backup::put_in_order(&mut items);
    Ok(items)
}

fn with_role(items: &[Item], role: Role) -> impl Iterator<Item = &Object> {
    items
        .iter()
        .filter(move |item| item.role() == role)
        .map(|item| &item.object)
}

/// What the Horizons name, and what a member may come to name in a rollout or a rollback.
fn named_objects(items: &[Item]) -> BTreeSet<(Kind, Key)> {
    let mut named = BTreeSet::new();
    let mut add = |owner: &Object, spec: Value| {
        for reference in defaults::decode(spec).iter().flat_map(references::named_by) {
            if names::is_subdomain(&reference.name) {
                named.insert((reference.kind, owner.meta.key().sibling(&reference.name)));
            }
        }
    };
    for horizon in with_role(items, Role::Horizon) {
        add(
            horizon,
            effective_spec(horizon)
                .or_else(|_| horizon.spec())
                .unwrap_or_default(),
        );
    }

    let clusters: Vec<_> = with_role(items, Role::TargetCluster)
        .map(StoredTarget::of)
        .collect();
    let history: Vec<_> = with_role(items, Role::Revision)
        .filter_map(StoredRevision::of)
        .collect();
    for fleet in with_role(items, Role::Fleet) {
        let Ok(spec) = fleet.spec::<FleetSpec>() else {
            continue;
        };
        let own = history
            .iter()
            .filter(|stored| stored.key.sibling(&stored.fleet) == fleet.meta.key());
        let stored = own.filter_map(StoredRevision::revision);
        let mut blueprints: Vec<_> = stored.map(|revision| revision.blueprint.clone()).collect();
        blueprints.push(spec.blueprint().into());
        for cluster in clusters
            .iter()
            .filter(|cluster| selects(&spec.cluster_selector, &cluster.meta.labels))
        {
            let (name, profile) = (
                member::name(&fleet.meta.name, &cluster.meta.name),
                cluster.profile(),
            );
            for blueprint in &blueprints {
                add(
                    fleet,
                    member::spec(blueprint, &name, &cluster.meta.name, &profile)
                        .unwrap_or_default(),
                );
            }
        }
    }
    named
}

//! `cluster label` and `cluster set`. They change a TargetCluster, and read no credential.

use anyhow::{Context, bail, ensure};
use serde_json::json;

use super::registrations;
use crate::{
    api::{
        self, FleetSpec, Profile,
        fleet::{
            effects::Place,
            member::{self, DETACHED_FROM, FLEET},
        },
        target_cluster::{MAX_VALUE_CHARS, MAX_VALUES},
        validate::likely_mistakes,
    },
    cli::{output, table},
    client::ClusterClient,
    flags,
    meta::{Key, Labels, Scope, labels, names},
    registry::StoredTarget,
};

#[derive(clap::Args)]
pub struct Args {
    /// The cluster's name on the hub
    #[arg(value_parser = flags::object_name)]
    name: String,
    /// KEY=VALUE sets a key, and KEY- removes it
    #[arg(required = true, value_name = "KEY=VALUE|KEY-", value_parser = edit)]
    edits: Vec<Edit>,
    /// Only show what it would do to the members of fleets
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy)]
pub enum Part {
    Labels,
    Values,
}

#[derive(Clone)]
struct Edit {
    key: String,
    /// `None` removes the key.
    value: Option<String>,
}

fn edit(text: &str) -> Result<Edit, String> {
    let (key, value) = match (text.split_once('='), text.strip_suffix('-')) {
        (Some((key, value)), _) => (key, Some(value.into())),
        (None, Some(key)) => (key, None),
        (None, None) => return Err("give KEY=VALUE, or KEY- to remove a key".into()),
    };
    match names::label_key_problems(key).into_iter().next() {
        Some(problem) => Err(problem),
        None => Ok(Edit {
            key: key.into(),
            value,
        }),
    }
}

pub async fn run(
    hub: &ClusterClient,
    clusters_namespace: &str,
    part: Part,
    args: Args,
) -> anyhow::Result<()> {
    let key = Key::new(clusters_namespace, &args.name);
    let target = find(hub, &key).await?;
    let before = target.profile();
    let after = edited(&before, part, &args.edits)?;
    if after == before {
        return output::print(format!("Cluster {} has that already.\n", args.name));
    }
    let effects = effects(hub, &target, &after).await?;

    if !args.dry_run {
        // Only what differs, so that another's edit of another key is not undone.
        let changes = |old: &Labels, new: &Labels| {
            let mut patch = labels::patch(old.keys(), new);
            patch.retain(|key, value| old.get(*key) != *value);
            json!(patch)
        };
        let patch = json!({
            "metadata": {"labels": changes(&before.labels, &after.labels)},
            "spec": {"values": changes(&before.values, &after.values)},
        });
        let written = hub.merge_patch(api::TARGET_CLUSTER, &key, &patch).await;
        written.with_context(|| format!("can't change TargetCluster {key}"))?;
    }
    let verb = if args.dry_run {
        "Would change"
    } else {
        "Changed"
    };
    output::print(format!("{verb} cluster {}.\n", args.name))?;
    if effects.is_empty() {
        return output::print("No member of a fleet is affected.\n");
    }
    output::print(table::plain(&["FLEET", "MEMBER", "EFFECT"], effects))
}

async fn find(hub: &ClusterClient, key: &Key) -> anyhow::Result<StoredTarget> {
    if let Some(target) = registrations::target_cluster(hub, key).await? {
        return Ok(target);
    }
    let all = hub
        .list(api::TARGET_CLUSTER, &key.scope(), "")
        .await
        .unwrap_or_default();
    let nearest =
        likely_mistakes::did_you_mean(&key.name, all.iter().map(|other| &other.meta.name));
    bail!(
        "there is no TargetCluster {key}{nearest}; the operator makes one for each registered cluster"
    )
}

fn edited(before: &Profile, part: Part, edits: &[Edit]) -> anyhow::Result<Profile> {
    let mut after = before.clone();
    let entries = match part {
        Part::Labels => &mut after.labels,
        Part::Values => &mut after.values,
    };
    for Edit { key, value } in edits {
        let Some(value) = value else {
            let nearest = likely_mistakes::did_you_mean(key, entries.keys());
            if entries.remove(key).is_none() {
                output::note(format!("warning: there is no key {key} to remove{nearest}"));
            }
            continue;
        };
        match part {
            Part::Labels => ensure!(
                names::label_value_problems(value).is_empty(),
                "label {key} can't hold {value:?}: it may have 63 letters, digits, '-', '_' and '.', \
                 with a letter or digit at each end. `cluster set` takes any text"
            ),
            Part::Values => ensure!(
                value.chars().count() <= MAX_VALUE_CHARS,
                "value {key} is longer than {MAX_VALUE_CHARS} characters"
            ),
        }
        entries.insert(key.clone(), value.clone());
    }
    ensure!(
        after.values.len() <= MAX_VALUES,
        "a cluster may have at most {MAX_VALUES} values"
    );
    Ok(after)
}

/// The rows of the table.
async fn effects(
    hub: &ClusterClient,
    target: &StoredTarget,
    after: &Profile,
) -> anyhow::Result<Vec<Vec<String>>> {
    let cluster = &target.meta.name;
    let fleets = hub.list(api::FLEET, &Scope::Cluster, "").await;
    let fleets = fleets.context("can't list the fleets that this may affect")?;
    let residents = registrations::residents(hub, cluster).await?;

    let mut rows = Vec::new();
    for fleet in fleets {
        let meta = &fleet.meta;
        let resident_with = |annotation| {
            residents.iter().find(|horizon| {
                *horizon.key.namespace == meta.namespace
                    && horizon.annotations.get(annotation) == Some(&meta.name)
            })
        };
        let allowed = target.status.namespaces.as_ref();
        let is_allowed = allowed.is_none_or(|namespaces| namespaces.contains(&meta.namespace));
        let existing = resident_with(FLEET);
        if existing.is_none() && (!is_allowed || resident_with(DETACHED_FROM).is_some()) {
            continue;
        }
        let Ok(spec) = fleet.spec::<FleetSpec>() else {
            continue;
        };
        let name = match existing {
            Some(horizon) => horizon.key.name.to_string(),
            None => member::name(&meta.name, cluster),
        };
        let place = Place {
            fleet: &spec,
            member: &name,
            cluster,
            has_member: existing.is_some(),
        };
        for effect in place.effects(&target.profile(), after) {
            rows.push(vec![meta.key().to_string(), name.clone(), effect]);
        }
    }
    Ok(rows)
}

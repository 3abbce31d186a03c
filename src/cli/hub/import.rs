//! `hub import`. It creates what is missing, and overwrites no object but the hub's identity.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{
    backup::{self, Item, Role},
    takeover,
};
use crate::{
    api::deletion::FLEET_FINALIZER,
    cli::{manifests, output},
    client::ClusterClient,
    meta::{self, ApiError, ErrorKind, Object},
    registry::{HubIdentity, StoredTarget, hub::succession::State},
};

const MAX_FILE_MIB: u64 = 512;

#[derive(clap::Args)]
#[command(
    after_help = "Install the operator on the new hub first.\n\nExample:\n  horizon-operator hub import -f hub.json --context new-hub --dry-run"
)]
pub struct Args {
    /// What `hub export` wrote, or - for stdin
    #[arg(short, long, value_name = "FILE")]
    filename: PathBuf,
    /// Only check the file against this hub, and list what would be created
    #[arg(long)]
    dry_run: bool,
    /// Go on where this hub has another version of an object; that version then reaches the dashboards
    #[arg(long)]
    keep_existing: bool,
}

pub async fn run(hub: &ClusterClient, args: &Args) -> anyhow::Result<()> {
    let items = read(&args.filename)?;
    let steps = plan(hub, &items, args.keep_existing).await?;

    let begins_a_term = steps.iter().any(|step| matches!(step, Step::BeginTerm(_)));
    let mut refused = 0;
    for (item, step) in items.iter().zip(steps) {
        let done = match step {
            Step::Keep => "kept",
            Step::Complete(_) if args.dry_run => "would get its labels and values",
            Step::Complete(patch) => {
                let patched = hub
                    .merge_patch(item.kind, &item.object.meta.key(), &patch)
                    .await;
                patched
                    .with_context(|| format!("stopped at {item}; repeat the import to carry on"))?;
                "got its labels and values"
            }
            Step::BeginTerm(_) if args.dry_run => "would begin a new term",
            Step::BeginTerm(identity) => {
                takeover::begin_term(hub, &item.object.meta.key(), &identity, State::Waiting)
                    .await?;
                "began a new term"
            }
            Step::Create => match create(hub, item, args.dry_run).await {
                Ok(()) if args.dry_run => "would be created",
                Ok(()) => "created",
                Err(error) if error.is_transient() => {
                    return Err(error).with_context(|| {
                        format!("stopped at {item}; repeat the import to carry on")
                    });
                }
                // One refusal must not keep every other dashboard without a hub.
                Err(error) => {
                    output::note(format!("{item}: refused: {error}"));
                    refused += 1;
                    continue;
                }
            },
        };
        // A reader who leaves must not end the import halfway.
        let _ = output::print(format!("{item}: {done}\n"));
    }
    for (expiry, cluster) in backup::expiries(&items) {
        if expiry <= meta::now() {
            output::note(format!(
                "warning: the export's credential for cluster {cluster} expired at {expiry}; run \
                 `horizon-operator cluster join {cluster}` again"
            ));
        }
    }
    ensure!(
        refused == 0,
        "the hub refused {refused} of the objects; mend that, and repeat the import"
    );
    let verb = if args.dry_run {
        "Would import"
    } else {
        "Imported"
    };
    output::print(format!("{verb} {}.\n", backup::summary(&items)))?;
    if begins_a_term && !args.dry_run {
        output::print(
            "This hub takes the dashboards over in a minute, unless the exported hub still runs.\n",
        )?;
    }
    Ok(())
}

fn read(path: &Path) -> anyhow::Result<Vec<Item>> {
    let mut items = Vec::new();
    for manifest in manifests::read_file(path, MAX_FILE_MIB)? {
        if !manifest.object.is_null() {
            let origin = manifest.to_string();
            items.push(Item::read(manifest.object).context(origin)?);
        }
    }
    ensure!(!items.is_empty(), "{} holds no object", path.display());
    backup::put_in_order(&mut items);
    Ok(items)
}

enum Step {
    Keep,
    Create,
    /// With this patch.
    Complete(Value),
    BeginTerm(HubIdentity),
}

/// One step for each item. Whatever stands against the import shows before its first write.
async fn plan(
    hub: &ClusterClient,
    items: &[Item],
    keep_existing: bool,
) -> anyhow::Result<Vec<Step>> {
    let (mut steps, mut conflicts) = (Vec::new(), Vec::new());
    for item in items {
        let existing = hub.get(item.kind, &item.object.meta.key()).await;
        let existing = existing.with_context(|| format!("can't read {item}"))?;
        if existing
            .as_ref()
            .is_some_and(|existing| item.conflicts_with(existing))
        {
            conflicts.push(format!("  {item}\n"));
        }
        steps.push(if item.role() == Role::Identity {
            let exported = takeover::identity_in(&item.object)
                .with_context(|| format!("{item} lacks the key id"))?;
            let stored = existing.as_ref().and_then(takeover::identity_in);
            succession(exported, stored)?
        } else if let Some(existing) = &existing {
            lost_profile(item, existing).map_or(Step::Keep, Step::Complete)
        } else {
            Step::Create
        });
    }
    ensure!(
        keep_existing || conflicts.is_empty(),
        "nothing is imported, as this hub has other versions of:\n{}Make them match the export, or \
         pass --keep-existing to run the dashboards on this hub's versions",
        conflicts.concat()
    );
    Ok(steps)
}

/// The operator makes an inventory's TargetClusters as soon as it starts, without what users had put on them.
fn lost_profile(item: &Item, existing: &Object) -> Option<Value> {
    if item.role() != Role::TargetCluster {
        return None;
    }
    let [exported, present] = [&item.object, existing]
        .map(StoredTarget::of)
        .map(|it| it.own(&it.source_labels()));
    (present.is_empty() && !exported.is_empty()).then(
        || json!({"metadata": {"labels": exported.labels}, "spec": {"values": exported.values}}),
    )
}

fn succession(exported: HubIdentity, stored: Option<HubIdentity>) -> anyhow::Result<Step> {
    let Some(stored) = stored else {
        return Ok(Step::BeginTerm(exported));
    };
    ensure!(
        stored.id == exported.id,
        "nothing is imported, as this hub has run dashboards under the id {}, and the export's is \
         {}. Import into another hub; or, if no dashboard of that id is left, run \
         `horizon-operator hub takeover --id {}` first",
        stored.id,
        exported.id,
        exported.id
    );
    let latest = exported.term.max(stored.superseded_by);
    if stored.term >= latest && stored.salt == exported.salt {
        return Ok(Step::Keep);
    }
    Ok(Step::BeginTerm(HubIdentity {
        superseded_by: latest.max(stored.term),
        ..exported
    }))
}

async fn create(hub: &ClusterClient, item: &Item, is_dry_run: bool) -> Result<(), ApiError> {
    let (scope, mut manifest) = (item.object.meta.key().scope(), item.object.json());
    if item.role() == Role::Fleet {
        // The finalizer tells admission that this fleet was stored before, under the rules of its time.
        manifest["metadata"]["finalizers"] = json!([FLEET_FINALIZER]);
    }
    let created = if is_dry_run {
        hub.dry_run_create(item.kind, &scope, &manifest).await
    } else {
        hub.create(item.kind, &scope, &manifest).await
    };
    match created {
        Err(error) if is_dry_run && error.kind == ErrorKind::NamespaceMissing => Ok(()),
        // The operator has been quicker to make it.
        Err(error) if error.kind == ErrorKind::Conflict => Ok(()),
        created => created.map(drop),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_begins_unless_this_hub_is_the_newest_of_the_export_s_id_already() {
        let hub = |id, term, superseded_by| HubIdentity {
            term,
            superseded_by,
            ..HubIdentity::first(id, "c", "salt")
        };
        for (stored, expected) in [
            (None, "after 5"),
            (Some(hub("a", 5, 0)), "keep"),
            (Some(hub("a", 9, 5)), "keep"),
            (Some(hub("a", 0, 0)), "after 5"),
            (Some(hub("a", 7, 8)), "after 8"),
            (Some(hub("b", 0, 0)), "refused"),
        ] {
            let found = match succession(hub("a", 5, 0), stored.clone()) {
                Ok(Step::BeginTerm(known)) => {
                    format!("after {}", known.term.max(known.superseded_by))
                }
                Ok(_) => "keep".into(),
                Err(_) => "refused".into(),
            };
            assert_eq!(found, expected, "{stored:?}");
        }
    }
}

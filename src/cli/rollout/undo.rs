//! `rollout undo`. A revision is the template, the overrides and the values that they name, so all
//! three go back; a Secret's values only on request.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    fleet::Fleet,
    gitops,
    history::{self, Changes},
};
use crate::{
    api::{
        Reference,
        fleet::{
            controls::{self, CHANGE_CAUSE, IGNORE_WINDOWS},
            pins,
        },
    },
    cli::{lookup, output},
    meta::{Kind, Object, kinds},
    rollout::{StoredRevision, stored::revision::Revision, undo},
};

#[derive(clap::Args)]
pub struct Args {
    /// The revision to go back to [default: the last one before this that finished]
    #[arg(long, value_name = "N")]
    to_revision: Option<i64>,
    /// Also write that revision's values back into the Secrets, even a key that has been revoked since
    #[arg(long)]
    restore_secrets: bool,
    /// Wait for no wave's window. Approvals, holds and maxUnavailable still count
    #[arg(long)]
    now: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
}

/// The write that gives a Secret or a ConfigMap a revision's values again.
struct Restoration {
    original: Object,
    patch: Value,
}

pub async fn run(mut fleet: Fleet<'_>, args: &Args) -> anyhow::Result<()> {
    let revisions = fleet.revisions().await?;
    let current = current(&fleet, &revisions).await?;
    // Going back from an undo that waits for a window would bring the bad revision again.
    let waiting_undo = undo::under_way(&revisions, &current).filter(|_| args.now);
    let number = args
        .to_revision
        .or(waiting_undo)
        .or_else(|| undo::last_finished(&revisions, &current))
        .with_context(|| {
            format!(
                "no earlier revision has finished; choose one with --to-revision, from: {}",
                fleet.command("history")
            )
        })?;
    let (key, entries) = (fleet.key().clone(), history::entries(&revisions));
    let entry = history::numbered(&entries, number)?;
    let earlier = entry.content.as_ref().with_context(|| {
        format!(
            "the ControllerRevision of revision {number} has been edited, so its content is unknown"
        )
    })?;
    if undo::is_same(earlier, &current) {
        if args.now && !fleet.status().has_finished() {
            return ignore_windows(&mut fleet, earlier, args.dry_run).await;
        }
        return output::print(format!("Fleet {key} is at revision {number} already.\n"));
    }
    let keeping_secrets = undo::keeping_secrets(earlier, &current, &revisions);
    let wanted = if args.restore_secrets {
        earlier
    } else {
        &keeping_secrets
    };
    let left = Changes::between(Some(wanted), earlier).lines();
    ensure!(
        !undo::is_same(wanted, &current),
        "nothing is changed, as revision {number} differs only in the values of Secrets:\n{left}Pass \
         --restore-secrets to write those back, or choose another with --to-revision, from: {}",
        fleet.command("history")
    );
    let restorations = restorations(&fleet, wanted, &current)
        .await
        .context("nothing is changed")?;

    let mut owners = vec![(format!("fleet {key}"), &fleet.object)];
    owners.retain(|_| wanted.blueprint != current.blueprint);
    owners.extend(
        restorations
            .iter()
            .map(|(object, it)| (object.to_string(), &it.original)),
    );
    for (name, object) in owners {
        if let Some(tool) = gitops::owner(&object.json()["metadata"]) {
            output::note(format!(
                "warning: {tool} applies {name}, and will put the change back; revert it at its source too"
            ));
        }
    }
    let verb = if args.dry_run {
        "would go"
    } else {
        let request = args
            .now
            .then(|| controls::request(&wanted.name, Timestamp::now()));
        let annotations = json!({CHANGE_CAUSE: entry.cause, IGNORE_WINDOWS: request});
        go_back(&mut fleet, &annotations, number, wanted, &restorations).await?;
        "goes"
    };
    let changes = Changes::between(Some(&current), wanted).lines();
    let windows = if args.now {
        ", and waits for no window"
    } else {
        ""
    };
    output::print(format!(
        "Fleet {key} {verb} back to revision {number}, wave by wave{windows}:\n{changes}"
    ))?;
    if !left.is_empty() {
        output::print(format!(
            "These Secrets stay as they are, though that revision had other values; --restore-secrets writes those back:\n{left}"
        ))?;
    }
    fleet.note_if_paused();
    Ok(())
}

async fn ignore_windows(
    fleet: &mut Fleet<'_>,
    revision: &Revision,
    dry_run: bool,
) -> anyhow::Result<()> {
    let verb = if dry_run {
        "would wait"
    } else {
        let request = controls::request(&revision.name, Timestamp::now());
        fleet.annotate(IGNORE_WINDOWS, request.into()).await?;
        "now waits"
    };
    fleet.note_if_paused();
    output::print(format!(
        "Fleet {} is on its way to that revision already, and {verb} for no window.\n",
        fleet.key()
    ))
}

async fn current(fleet: &Fleet<'_>, history: &[Arc<StoredRevision>]) -> anyhow::Result<Revision> {
    let paths = history.iter().flat_map(|stored| stored.pins.keys());
    let objects = pins::objects_of(paths);
    let contents = lookup::contents(fleet.hub, &fleet.key().namespace, objects).await?;
    let blueprint = fleet.spec()?.blueprint().into();
    Ok(undo::current(blueprint, history, &contents))
}

/// Checks each before any is written.
async fn restorations(
    fleet: &Fleet<'_>,
    wanted: &Revision,
    current: &Revision,
) -> anyhow::Result<BTreeMap<Reference, Restoration>> {
    let mut restorations = BTreeMap::new();
    for (path, digest) in undo::values_to_restore(wanted, current) {
        let Some((object, key)) = pins::parse_path(path) else {
            continue;
        };
        let value = lookup::snapshot(fleet.hub, fleet.key(), path, digest).await?;
        let value = value.with_context(|| {
            let snapshot = pins::snapshot_name(&fleet.key().name, digest);
            format!(
                "the earlier value of {path} is lost: {} {} is gone or has been edited",
                object.kind,
                fleet.key().sibling(&snapshot)
            )
        })?;

        let original =
            lookup::get(fleet.hub, object.kind, &fleet.key().sibling(&object.name)).await?;
        ensure!(
            !original.part("immutable").unwrap_or(false),
            "{object} is immutable, so it can't take its earlier value"
        );
        let patch = json!({"metadata": {"uid": original.meta.uid}});
        let kind = object.kind;
        let restoration = restorations
            .entry(object)
            .or_insert(Restoration { original, patch });
        set_value(&mut restoration.patch, kind, key, &value);
    }
    Ok(restorations)
}

fn set_value(patch: &mut Value, kind: Kind, key: &str, value: &[u8]) {
    let encoded = BASE64_STANDARD.encode(value);
    if kind == kinds::SECRET {
        patch["data"][key] = encoded.into();
        return;
    }
    // A ConfigMap has a key in one of the two, and null removes it from the other.
    let text = str::from_utf8(value).ok();
    patch["data"][key] = json!(text);
    patch["binaryData"][key] = json!(text.is_none().then_some(encoded));
}

async fn go_back(
    fleet: &mut Fleet<'_>,
    annotations: &Value,
    number: i64,
    wanted: &Revision,
    restorations: &BTreeMap<Reference, Restoration>,
) -> anyhow::Result<()> {
    if restorations.is_empty() {
        return restore_spec(fleet, annotations, wanted).await;
    }
    // Between the writes lie mixtures of the two revisions, which no member must get.
    let paused = fleet.spec()?.rollout.paused;
    let metadata = json!({"annotations": {CHANGE_CAUSE: null}});
    fleet
        .merge(json!({"metadata": metadata, "spec": {"rollout": {"paused": true}}}))
        .await?;
    let way_out = format!(
        "the fleet is left paused; undo to revision {number} again, and then run `{}`",
        fleet.command("resume")
    );
    let finish = async {
        let is_running = fleet.await_operator(|_| true).await?;
        for (object, Restoration { original, patch }) in restorations {
            let written = fleet
                .hub
                .merge_patch(object.kind, &original.meta.key(), patch)
                .await;
            written.with_context(|| format!("can't change {object}"))?;
        }
        restore_spec(fleet, annotations, wanted).await?;
        if is_running {
            fleet
                .await_operator(|status| status.revision.as_ref() == Some(&wanted.name))
                .await?;
        }
        fleet
            .merge(json!({"spec": {"rollout": {"paused": paused}}}))
            .await
    };
    finish.await.context(way_out)
}

async fn restore_spec(
    fleet: &mut Fleet<'_>,
    annotations: &Value,
    wanted: &Revision,
) -> anyhow::Result<()> {
    let mut object = fleet.object.json();
    json_patch::merge(
        &mut object,
        &json!({"metadata": {"annotations": annotations}}),
    );
    // No merge, which would keep the newer fields and drop the nulls of an override.
    object["spec"]["template"]["spec"] = wanted.blueprint.template.spec.unpack();
    object["spec"]["overrides"] = json!(wanted.blueprint.overrides);
    fleet.replace(&object).await
}

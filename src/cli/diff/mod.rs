//! `diff`: what applying manifests would do to the dashboards. It writes nothing.

mod dashboard;
mod fleet;
mod input;
mod report;

use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;

use self::{
    dashboard::Contents,
    input::Wanted,
    report::{Difference, Effect, Item, Place},
};
use super::{
    changes,
    flags::{self, HubAccess, Input, Registry},
    hub::takeover,
    lookup,
    output::{self, Format},
};
use crate::{
    api::{self, last_applied::LAST_APPLIED, member::FLEET, pins::Pins, references},
    clusters::stored::{StoredHorizon, effective_spec},
    controllers::fleet::StoredFleet,
    k8s::client::{Connection, Object},
    meta::Kind,
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  horizon-operator diff -f fleet.yaml\n  kustomize build . | horizon-operator diff -f - -o json"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The namespace of manifests that name none [default: the context's]
    #[arg(short, long, value_parser = flags::object_name)]
    namespace: Option<String>,
    /// How to print
    #[arg(short, long, default_value = "table")]
    output: Format,
    #[command(flatten)]
    registry: Registry,
    #[command(flatten)]
    hub: HubAccess,
}

/// A Horizon or a fleet, as the hub has it and as it would be.
struct Subject {
    kind: Kind,
    live: Option<Object>,
    next: Object,
}

pub async fn run(args: &Args) -> ExitCode {
    match compare(args).await {
        Ok(differs) => ExitCode::from(u8::from(differs)),
        Err(error) => {
            output::note(format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

async fn compare(args: &Args) -> anyhow::Result<bool> {
    let (hub, usual) = args.hub.connect_in(args.namespace.as_deref()).await?;
    let mut items = Vec::new();
    for (namespace, wanted) in input::read(&args.input.sources, &usual, args.namespace.is_some())? {
        items.extend(in_namespace(&hub, &namespace, wanted, &args.registry).await?);
    }
    let differs = items.iter().any(Item::differs);
    output::print_before_exit_code(match args.output {
        Format::Table => report::text(&items),
        Format::Json => format!("{:#}\n", json!({"differs": differs, "objects": items})),
    })?;
    Ok(differs)
}

async fn in_namespace(
    hub: &Connection,
    namespace: &str,
    wanted: Wanted,
    registry: &Registry,
) -> anyhow::Result<Vec<Item>> {
    let horizons = lookup::list(hub, api::HORIZON, namespace).await?;
    let fleets = lookup::list(hub, api::FLEET, namespace).await?;
    let mut subjects = subjects(api::FLEET, fleets, &wanted)?;
    // A Horizon alone takes no right to list the clusters.
    let listing = if subjects.is_empty() {
        None
    } else {
        Some(lookup::listing(hub, namespace, &horizons, &registry.clusters_namespace).await?)
    };
    subjects.extend(self::subjects(api::HORIZON, horizons, &wanted)?);

    let mut items = Vec::new();
    for subject in subjects {
        let mut item = subject.own_changes();
        let read = async |objects| {
            let live = lookup::contents(hub, namespace, objects).await?;
            let mut next = live.clone();
            next.extend(wanted.contents.clone());
            let hub_id = takeover::cluster_id(hub).await.ok();
            anyhow::Ok(Contents { live, next, hub_id })
        };
        if let Some(listing) = listing.as_ref().filter(|_| subject.kind == api::FLEET) {
            let (live, next) = (
                subject.live.as_ref().map(StoredFleet::of),
                StoredFleet::of(&subject.next),
            );
            let mut objects = listing.objects_read_by(&next);
            objects.extend(live.iter().flat_map(|live| listing.objects_read_by(live)));
            fleet::add_members(
                &mut item,
                listing,
                live.as_ref(),
                &next,
                &read(objects).await?,
            );
        } else {
            let next = StoredHorizon::of(&subject.next);
            let needed = next
                .spec
                .as_ref()
                .map(references::needed_by)
                .unwrap_or_default();
            add_dashboard(
                &mut item,
                &subject,
                &next,
                &read(needed.into_keys().collect()).await?,
            );
        }
        if item.differs()
            || wanted
                .manifests
                .contains_key(&(subject.kind, item.name.clone()))
        {
            items.push(item);
        }
    }
    Ok(items)
}

/// Those of the input and, if that has Secrets or ConfigMaps, all others that may read them.
fn subjects(kind: Kind, mut live: Vec<Object>, wanted: &Wanted) -> anyhow::Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for ((_, name), manifest) in wanted.manifests.iter().filter(|((of, _), _)| *of == kind) {
        let live = live
            .extract_if(.., |object| object.meta.name == *name)
            .next();
        let next = input::applied(kind, live.as_ref().map(Object::json), manifest);
        let next = serde_json::from_str(&next.to_string())
            .with_context(|| format!("can't read {kind} {name}"))?;
        subjects.push(Subject { kind, live, next });
    }
    live.retain(|object| !wanted.contents.is_empty() && object.meta.annotation(FLEET).is_none());
    subjects.extend(live.into_iter().map(|object| Subject {
        kind,
        next: object.clone(),
        live: Some(object),
    }));
    Ok(subjects)
}

impl Subject {
    fn own_changes(&self) -> Item {
        let comparable = |object: &Object| {
            let (meta, mut spec) = (&object.meta, object.spec().unwrap_or_default());
            // For the same defaults on both sides, with or without the webhook.
            input::admit(self.kind, &meta.name, &mut spec);
            let mut annotations = meta.annotations.clone();
            annotations.remove(LAST_APPLIED);
            json!({"metadata": {"labels": meta.labels, "annotations": annotations}, "spec": spec})
        };
        let fields = self
            .live
            .as_ref()
            .map(|live| changes::between(&comparable(live), &comparable(&self.next)));
        Item {
            kind: self.kind.name,
            namespace: self.next.meta.namespace.clone(),
            name: self.next.meta.name.clone(),
            is_new: self.live.is_none(),
            fields: fields.unwrap_or_default(),
            groups: Vec::new(),
            notes: Vec::new(),
        }
    }
}

fn add_dashboard(item: &mut Item, subject: &Subject, next: &StoredHorizon, contents: &Contents) {
    let place = Place {
        cluster: next.placement.label().into(),
        wave: None,
    };
    let Some(live) = &subject.live else {
        return item.add(place, Difference::of(Effect::Created));
    };
    let spec = effective_spec(&subject.next).unwrap_or_default();
    let mut difference = dashboard::compare(
        &StoredHorizon::of(live),
        Some((spec, &Pins::new())),
        contents,
    );
    if difference.is_change() {
        // The Horizon's own fields are listed above it.
        difference.fields.clear();
        item.add(place, difference);
    }
    if let Some(fleet) = live.meta.annotation(FLEET).filter(|_| item.differs()) {
        item.notes.push(format!(
            "It is a member of fleet {fleet}, which undoes any change of its spec."
        ));
    }
}

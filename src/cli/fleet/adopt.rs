//! `fleet adopt`.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::handover;
use crate::{
    api::{
        self, FleetSpec, Placement, StoredHorizon,
        fleet::{
            effects::{self, Place},
            member::FLEET,
            selects,
        },
        horizon::spec_patch::SPEC_PATCH,
        offline,
    },
    cli::{lookup, output},
    client::ClusterClient,
    flags,
    meta::Object,
    registry::StoredTarget,
};

const EXAMPLES: &str = "\
Create the fleet with spec.rollout.paused first, or it makes dashboards of its own.

Examples:
  horizon-operator fleet adopt dashboard berlin paris -n openstack
  horizon-operator fleet adopt new-name --from old-name -n openstack";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The fleet's name
    #[arg(value_parser = flags::object_name)]
    fleet: String,
    /// The names of the Horizons [default with --from: all its members]
    #[arg(required_unless_present = "from", value_name = "HORIZON", value_parser = flags::object_name)]
    horizons: Vec<String>,
    /// Take them from this other fleet
    #[arg(long, value_name = "FLEET", value_parser = flags::object_name)]
    from: Option<String>,
    /// Adopt a Horizon whose spec the fleet will change, which may restart its pods
    #[arg(long)]
    allow_changes: bool,
    /// Only check that they can be adopted
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    registry: flags::Registry,
}

/// Decides, one Horizon after another, whether the fleet can take it.
struct Adoption<'a> {
    args: &'a Args,
    fleet: FleetSpec,
    clusters: Vec<StoredTarget>,
    /// The name of each cluster's member.
    members: BTreeMap<Placement, String>,
}

pub async fn run(hub: &ClusterClient, namespace: &str, args: Args) -> anyhow::Result<()> {
    let fleets = lookup::list(hub, api::FLEET, namespace).await?;
    let fleet = lookup::named(&fleets, api::FLEET, &args.fleet)?;
    ensure!(
        fleet.meta.deletion_timestamp.is_none(),
        "fleet {} is being deleted",
        args.fleet
    );
    let horizons = lookup::list(hub, api::HORIZON, namespace).await?;
    let clusters =
        lookup::list(hub, api::TARGET_CLUSTER, &args.registry.clusters_namespace).await?;

    let is_member = |horizon: &Object| horizon.meta.annotation(FLEET) == Some(&args.fleet);
    let members = horizons.iter().filter(|horizon| is_member(horizon));
    let mut adoption = Adoption {
        args: &args,
        fleet: fleet.spec().context("can't read the fleet's spec")?,
        clusters: clusters.iter().map(StoredTarget::of).collect(),
        members: members
            .map(|it| (StoredHorizon::of(it).placement, it.meta.name.clone()))
            .collect(),
    };
    let (mut accepted, mut refusals) = (Vec::new(), Vec::new());
    for horizon in chosen(&args, &horizons)? {
        let name = &horizon.meta.name;
        if is_member(horizon) {
            output::print(format!("Horizon {name} is a member already.\n"))?;
            continue;
        }
        let outdated = handover::outdated_values(hub, horizon).await?;
        match adoption.check(horizon, outdated) {
            Ok(changes) => accepted.push((horizon, changes)),
            Err(refusal) => refusals.push(format!("  {name}: {refusal}")),
        }
    }
    ensure!(
        refusals.is_empty(),
        "nothing is adopted:\n{}",
        refusals.join("\n")
    );

    for (horizon, changes) in accepted {
        let verb = if args.dry_run {
            "Would adopt"
        } else {
            handover::adopt(hub, horizon, fleet).await?;
            "Adopted"
        };
        let outlook = if changes.is_empty() {
            "its spec stays as it is".into()
        } else {
            format!("the fleet will change {}", changes.join(", "))
        };
        output::print(format!(
            "{verb} Horizon {}; {outlook}.\n",
            horizon.meta.name
        ))?;
    }
    Ok(())
}

fn chosen<'a>(args: &Args, horizons: &'a [Object]) -> anyhow::Result<Vec<&'a Object>> {
    let Some(from) = args.from.as_deref().filter(|_| args.horizons.is_empty()) else {
        let names = args.horizons.iter();
        return names
            .map(|name| lookup::named(horizons, api::HORIZON, name))
            .collect();
    };
    let members = horizons
        .iter()
        .filter(|horizon| horizon.meta.annotation(FLEET) == Some(from));
    let members: Vec<_> = members.collect();
    ensure!(
        !members.is_empty(),
        "fleet {from} has no member in this namespace"
    );
    Ok(members)
}

impl Adoption<'_> {
    /// Gives the fields and the values that the fleet would change.
    fn check(
        &mut self,
        horizon: &Object,
        outdated_values: Vec<String>,
    ) -> anyhow::Result<Vec<String>> {
        self.check_owner(horizon)?;
        ensure!(
            horizon.meta.annotation(SPEC_PATCH).is_none(),
            "a member can't have the annotation {SPEC_PATCH}; move its fields into the spec first"
        );
        let (name, placement) = (&horizon.meta.name, StoredHorizon::of(horizon).placement);
        let cluster = placement
            .target_name()
            .context("it runs on the hub, and a fleet's members run on targets")?;
        let target = self
            .clusters
            .iter()
            .find(|target| target.meta.name == cluster);
        let profile = target
            .with_context(|| format!("{placement} is not registered"))?
            .profile();
        ensure!(
            selects(&self.fleet.cluster_selector, &profile.labels),
            "the fleet doesn't select {placement}; see `horizon-operator cluster label --help`"
        );
        if let Some(other) = self.members.insert(placement.clone(), name.clone()) {
            bail!(
                "{placement} has the member {other}; pause the fleet, and delete or detach that one first"
            );
        }

        let place = Place {
            fleet: &self.fleet,
            member: name,
            cluster,
            has_member: true,
        };
        let wanted = place
            .render(&profile)
            .map_err(|problem| anyhow!("the template gives it no valid spec: {problem}"))?;
        let mut spec: Value = horizon.spec()?;
        offline::horizon::admit(name, &mut spec);
        let mut changes =
            effects::differences(&json!({"spec": spec}), &json!({"spec": wanted["spec"]}));
        changes.extend(outdated_values);
        ensure!(
            changes.is_empty() || self.args.allow_changes,
            "the fleet would change {}; mend the template, add an override, or pass --allow-changes",
            changes.join(", ")
        );
        Ok(changes)
    }

    fn check_owner(&self, horizon: &Object) -> anyhow::Result<()> {
        let meta = &horizon.meta;
        ensure!(meta.deletion_timestamp.is_none(), "it is being deleted");
        if let Some(owner) = meta
            .controller()
            .filter(|owner| owner.kind != api::FLEET.name)
        {
            bail!("{} {} controls it", owner.kind, owner.name);
        }
        match meta.annotation(FLEET) {
            Some(other) if self.args.from.as_deref() != Some(other) => {
                bail!("it is a member of fleet {other}; pass --from {other} to take it from there")
            }
            _ => Ok(()),
        }
    }
}

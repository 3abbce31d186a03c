//! Whether a change will restart a dashboard's pods, for a command that has read only the hub. Pure.
//!
//! It runs the controller's own plan, first for what runs and then for the change, so the two agree.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use k8s_openapi::{apimachinery::pkg::api::resource::Quantity, jiff::Timestamp};
use serde_json::{Map, Value};

use super::{
    live::{Live, inherited},
    observed::{
        ClusterView, Connected, Earlier, Existing, Listing, Location, Observed, Referenced,
    },
    ownership::Owner,
    plan::{
        self,
        tasks::{Action, Plan},
    },
};
use crate::{
    api::{
        DeletionPolicy, HorizonSpec, HorizonStatus, Placement, Reference, StoredHorizon,
        conditions::{DEPLOYMENT_READY, SECRETS_READY},
        horizon::EarlierTemplate,
        quantity::Amount,
        references,
    },
    meta::{Data, Labels, kinds},
    render::{self, INHERITED_TEMPLATE},
};

const TEXT_MAPS: [&str; 4] = ["labels", "annotations", "nodeSelector", "matchLabels"];

/// What a dashboard is made from.
pub struct Sources<'a> {
    pub spec: &'a HorizonSpec,
    /// Of each object that the spec names. A digest serves as well as the value.
    pub values: &'a BTreeMap<Reference, Arc<Data>>,
}

/// What a reconcile leaves for the next.
struct Deployed {
    deployment: Value,
    earlier: Option<EarlierTemplate>,
}

/// Or why that can't be known from the hub.
pub fn predict(
    horizon: &StoredHorizon,
    before: &Sources,
    after: &Sources,
) -> Result<bool, &'static str> {
    if after.spec.is_suspended() {
        return Ok(false);
    }
    let version = horizon
        .status
        .template_version
        .filter(|_| runs_its_spec(horizon));
    let version = version.ok_or("its pods may lag behind the spec that it has now")?;
    let with_default = |policy: Option<&String>| {
        let options = render::Options {
            default_pull_policy: policy.cloned(),
            operator_namespace: None,
        };
        changes_the_template(horizon, version, before, after, &options)
            .ok_or("the operator would not apply it as things stand")
    };
    let restarts = with_default(None)?;
    let sides = [before, after].into_iter();
    let policies: BTreeSet<_> = sides
        .filter_map(|it| it.spec.image.pull_policy.as_ref())
        .collect();
    for policy in policies {
        if with_default(Some(policy))? != restarts {
            return Err("that depends on the operator's default pull policy");
        }
    }
    Ok(restarts)
}

fn runs_its_spec(horizon: &StoredHorizon) -> bool {
    let conditions = &horizon.status.conditions;
    let applied = conditions
        .get(DEPLOYMENT_READY)
        .and_then(|step| step.observed_generation);
    horizon.is_observed()
        && applied == Some(horizon.generation)
        && conditions.is_true(SECRETS_READY)
        && horizon.spec.as_ref().is_ok_and(|spec| !spec.is_suspended())
}

fn changes_the_template(
    horizon: &StoredHorizon,
    version: i32,
    before: &Sources,
    after: &Sources,
    options: &render::Options,
) -> Option<bool> {
    // Any other template may stand in for the CobaltCore operator's, since it is only ever kept or
    // replaced.
    let mut at_its_version = before.spec.clone();
    at_its_version.deployment.template_version = Some(version.max(1));
    let first = Sources {
        spec: &at_its_version,
        ..*before
    };
    let mut deployment = reconcile(horizon, &first, None, options)?.deployment;
    if version == inherited::VERSION {
        deployment["spec"]["template"]["metadata"]["name"] = "inherited".into();
        let template = deployment["spec"]["template"].to_string();
        deployment["metadata"]["annotations"][INHERITED_TEMPLATE] = template.into();
    }
    let running = reconcile(
        horizon,
        before,
        Some(&Deployed {
            deployment,
            earlier: None,
        }),
        options,
    )?;
    let next = reconcile(horizon, after, Some(&running), options)?;
    let [running, next] =
        [running, next].map(|it| as_compared("", &it.deployment["spec"]["template"]));
    Some(running != next)
}

/// `None` if the reconcile doesn't get as far as the Deployment.
fn reconcile(
    stored: &StoredHorizon,
    sources: &Sources,
    running: Option<&Deployed>,
    options: &render::Options,
) -> Option<Deployed> {
    let horizon = StoredHorizon {
        spec: Ok(sources.spec.clone()),
        annotations: Labels::new(),
        deletion_policy: DeletionPolicy::Delete,
        status: HorizonStatus {
            earlier_template: running.and_then(|it| it.earlier.clone()).map(Box::new),
            ..HorizonStatus::default()
        },
        ..stored.clone()
    };
    let owner = Owner {
        key: &horizon.key,
        uid: Some(&horizon.uid),
        hub: None,
    };
    let mut cluster = Connected::new("", owner);
    cluster.references = referenced(stored, sources);
    if let Some(running) = running {
        let object = serde_json::from_str(&running.deployment.to_string()).ok()?;
        let existing = Existing {
            kind: kinds::DEPLOYMENT,
            key: horizon.key.clone(),
            live: Arc::new(Live::of(kinds::DEPLOYMENT, &object)),
        };
        cluster
            .children
            .insert(kinds::DEPLOYMENT, Listing::Listed(vec![existing]));
    }
    let observed = Observed {
        horizon: &horizon,
        now: Timestamp::UNIX_EPOCH,
        uptime: Duration::ZERO,
        earlier: Earlier::default(),
        cluster: ClusterView::Pending,
        is_namespace_allowed: true,
        fleet: None,
    };
    let mut plan = Plan::default();
    plan::converge(&mut plan, &observed, &cluster, options);
    let deployment =
        plan.tasks()
            .flat_map(|task| &task.actions)
            .find_map(|action| match action {
                Action::Apply(apply) if apply.kind == kinds::DEPLOYMENT => Some(apply.manifest()),
                _ => None,
            })?;
    Some(Deployed {
        deployment,
        earlier: plan.template?.earlier,
    })
}

fn referenced(horizon: &StoredHorizon, sources: &Sources) -> Vec<Referenced> {
    let mut all = Vec::new();
    for (object, keys) in references::needed_by(sources.spec) {
        let is_local = horizon.placement == Placement::Hub
            || horizon.status.held_by_target.contains(&object.to_string());
        let location = match sources.values.get(&object).cloned() {
            Some(data) if is_local => Location::Local(data),
            Some(data) => Location::OnlyOnHub(data),
            None => Location::Nowhere,
        };
        all.push(Referenced {
            object,
            keys,
            location: Ok(location),
        });
    }
    all
}

/// The field `name` of a pod template as the Deployment controller compares it: `1000m` is `1`, and an
/// empty list, map or text is an unset one.
fn as_compared(name: &str, value: &Value) -> Value {
    let Some(fields) = value.as_object() else {
        return match value {
            Value::Array(items) if items.is_empty() => Value::Null,
            Value::Array(items) => items.iter().map(|item| as_compared("", item)).collect(),
            _ if value == "" => Value::Null,
            _ => value.clone(),
        };
    };
    let mut compared = Map::new();
    for (key, field) in fields {
        let field = match name {
            "requests" | "limits" => amount(field),
            _ if TEXT_MAPS.contains(&name) => field.clone(),
            _ => as_compared(key, field),
        };
        compared.extend((!field.is_null()).then(|| (key.clone(), field)));
    }
    // Any other empty object, such as an emptyDir, says something by being there.
    let is_optional =
        TEXT_MAPS.contains(&name) || ["requests", "limits", "resources"].contains(&name);
    if compared.is_empty() && is_optional {
        return Value::Null;
    }
    compared.into()
}

fn amount(quantity: &Value) -> Value {
    let text = quantity.as_str().map_or(quantity.to_string(), Into::into);
    Amount::parse(&Quantity(text)).map_or(quantity.clone(), |it| it.nanos.to_string().into())
}

//! What the takeover will do to one Horizon. Pure.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
};

use serde::Serialize;
use serde_json::{Value, json};

use super::overlay::overlay;
use crate::{
    api::{
        HorizonSpec, StoredHorizon, Validated, conditions::READY, horizon::TEMPLATE_VERSION,
        references, validate,
    },
    cli::changes::{self, Change},
    dashboard::{
        live::{COBALTCORE_MANAGER, Live},
        ownership::Owner,
        plan::template,
    },
    meta::{Data, Kind, Object, kinds},
    render::{self, Dashboard, pod_template, table},
};

/// What the dashboard's cluster holds.
#[derive(Default)]
pub struct Found {
    /// The objects that have the Horizon's name.
    pub children: BTreeMap<Kind, Object>,
    /// The names of the namespace's ConfigMaps of settings.
    pub settings: BTreeSet<String>,
    /// The Secret that should have Django's key.
    pub key: Option<Data>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub enum Pods {
    #[default]
    Unknown,
    Stay,
    Restart,
    /// There are none yet.
    Start,
    AlreadyOurs,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub namespace: String,
    pub name: String,
    pub cluster: String,
    pub blockers: Vec<String>,
    pub pods: Pods,
    restart_reason: Option<&'static str>,
    pub takeover: Vec<ChildChange>,
    /// In the pod template.
    next_roll: Vec<Change>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct ChildChange {
    kind: &'static str,
    /// `None` if the child will be created.
    change: Option<Change>,
}

impl Display for ChildChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.change {
            Some(change) => write!(f, "{} {change}", self.kind),
            None => write!(f, "{} is created", self.kind),
        }
    }
}

impl Forecast {
    pub fn of(
        horizon: &StoredHorizon,
        found: Result<Found, String>,
        options: &render::Options,
    ) -> Self {
        let mut forecast = Self {
            namespace: horizon.key.namespace.to_string(),
            name: horizon.key.name.to_string(),
            cluster: horizon.placement.label().into(),
            ..Self::default()
        };
        if horizon.is_deleting {
            forecast
                .warnings
                .push("it is being deleted, which this operator will finish".into());
            return forecast;
        }
        if let Some(ready) = horizon.status.conditions.get(READY)
            && ready.status != "True"
        {
            forecast
                .warnings
                .push(format!("it is not Ready now: {}", ready.message));
        }
        match &horizon.spec {
            Ok(spec) => forecast.check(horizon, spec, found, options),
            Err(problem) => forecast.blockers.push(problem.clone()),
        }
        forecast
    }

    fn check(
        &mut self,
        horizon: &StoredHorizon,
        spec: &HorizonSpec,
        found: Result<Found, String>,
        options: &render::Options,
    ) {
        let admission = validate::admission(&horizon.key.name, spec, None);
        self.blockers
            .extend(admission.errors.iter().map(ToString::to_string));
        self.warnings.extend(admission.warnings);
        let found = match found {
            Ok(found) => found,
            Err(problem) => return self.blockers.push(problem),
        };
        let Ok(validated) = Validated::new(&horizon.key.name, spec) else {
            return;
        };
        let deployment = found
            .children
            .get(&kinds::DEPLOYMENT)
            .map(|object| Live::of(kinds::DEPLOYMENT, object));
        if deployment.as_ref().is_some_and(|live| {
            live.applied_hash.is_some() && !live.other_writers.include_cobaltcore
        }) {
            self.pods = Pods::AlreadyOurs;
            return;
        }

        let mut dashboard = Dashboard::new(&horizon.key, validated, options);
        let entry = references::secret_key(spec);
        match found
            .key
            .as_ref()
            .filter(|data| data.get(entry.key).is_some())
        {
            Some(data) => dashboard.inputs.digest(spec, &entry.object, data),
            None => self.blockers.push(format!(
                "its cluster has no {} with the key {}",
                entry.object, entry.key
            )),
        }
        let is_known = self.name_strangers(horizon, &found) && dashboard.inputs.key_hash.is_some();
        if !is_known {
            return;
        }
        match &deployment {
            Some(live) => self.foresee_pods(horizon, &mut dashboard, live, &found),
            None => self.pods = Pods::Start,
        }
        if self.pods == Pods::Stay {
            dashboard.set_template_version(0);
        }
        self.foresee_children(&dashboard, &found);
    }

    /// Gives whether there are none.
    fn name_strangers(&mut self, horizon: &StoredHorizon, found: &Found) -> bool {
        let owner = Owner {
            key: &horizon.key,
            uid: Some(&horizon.uid),
            hub: None,
        };
        let before = self.blockers.len();
        for (kind, object) in &found.children {
            let live = Live::of(*kind, object);
            // After a swap and the way back, a child still names the hub.
            let is_labelled = live.claim.labelled.as_deref() == Some(&horizon.key.name);
            if !is_labelled && !owner.owns(&live) {
                self.blockers.push(format!(
                    "{kind} {} is not owned by this Horizon, and would be left alone",
                    horizon.key
                ));
            }
        }
        self.blockers.len() == before
    }

    fn foresee_pods(
        &mut self,
        horizon: &StoredHorizon,
        dashboard: &mut Dashboard,
        deployment: &Live,
        found: &Found,
    ) {
        let Some(rollout) = deployment.rollout() else {
            return;
        };
        let has_settings = |name: &str| found.settings.contains(name);
        let choice = template::choose(dashboard, horizon, Some(rollout), has_settings);
        if rollout.has_our_selector && dashboard.keeps_inherited_pods() {
            self.pods = Pods::Stay;
        } else {
            self.pods = Pods::Restart;
            self.restart_reason = match &rollout.inherited {
                _ if !rollout.has_our_selector => {
                    Some("the Deployment has another selector, so it is made anew")
                }
                None => Some("the Deployment doesn't show that the CobaltCore operator made them"),
                Some(pods) if !has_settings(&pods.settings) => {
                    Some("the ConfigMap that they mount is gone")
                }
                Some(pods) => pods
                    .lag(horizon, dashboard)
                    .or(Some("the spec names a template version")),
            };
        }
        // The next roll leaves the inherited template.
        if choice.version == 0 {
            dashboard.set_template_version(TEMPLATE_VERSION);
        }

        let Some(object) = found.children.get(&kinds::DEPLOYMENT) else {
            return;
        };
        let object = object.json();
        let (now, owned) = (&object["spec"]["template"], theirs(&object));
        let next = overlay(
            now,
            &pod_template(dashboard),
            &owned["f:spec"]["f:template"],
        );
        self.next_roll = changes::between(now, &next);
        if self
            .next_roll
            .iter()
            .any(|change| change.path.contains(".resources"))
        {
            self.warnings.push("the next roll changes the pods' resources, which a node or a quota may lack; spec.deployment.resources sets them".into());
        }
        if self
            .next_roll
            .iter()
            .any(|change| change.path.ends_with(".imagePullPolicy"))
        {
            self.warnings.push("the next roll changes the pull policy, which a preloaded image may not survive; the chart's defaultImagePullPolicy sets it".into());
        }
    }

    fn foresee_children(&mut self, dashboard: &Dashboard, found: &Found) {
        for mut child in table::children(dashboard) {
            // The ConfigMaps and Jobs come and go with the pods.
            if [kinds::CONFIG_MAP, kinds::JOB].contains(&child.kind) {
                continue;
            }
            let kind = child.kind.name;
            let Some(object) = found.children.get(&child.kind) else {
                self.takeover.push(ChildChange { kind, change: None });
                continue;
            };
            let (object, spec) = (object.json(), &mut child.manifest["spec"]);
            if child.kind == kinds::DEPLOYMENT {
                spec["template"] = object["spec"]["template"].clone();
                if dashboard.spec.autoscaling.is_some() {
                    spec["replicas"] = object["spec"]["replicas"].clone();
                }
            }
            let next = overlay(&object["spec"], spec, &theirs(&object)["f:spec"]);
            let all = changes::between(&json!({"spec": object["spec"]}), &json!({"spec": next}));
            self.takeover
                .extend(all.into_iter().map(|change| ChildChange {
                    kind,
                    change: Some(change),
                }));
        }
    }

    pub fn pods_in_words(&self) -> String {
        match self.pods {
            Pods::Unknown => "not known".into(),
            Pods::Stay => "keep running".into(),
            Pods::Restart => format!("restart, as {}", self.restart_reason.unwrap_or_default()),
            Pods::Start => "start, as there is no Deployment yet".into(),
            Pods::AlreadyOurs => "are run by this operator already".into(),
        }
    }

    /// In full what can keep a pod from starting, and the rest by name.
    pub fn next_roll_in_words(&self) -> Vec<String> {
        let (mut lines, mut others) = (Vec::new(), BTreeSet::new());
        for change in &self.next_roll {
            let path = change.path.trim_start_matches("spec.containers[0].");
            if path.starts_with("resources") || path.starts_with("image") {
                lines.push(
                    Change {
                        path: path.into(),
                        ..change.clone()
                    }
                    .to_string(),
                );
            } else {
                let path = path
                    .trim_start_matches("spec.")
                    .trim_start_matches("metadata.");
                others.extend(path.split(['.', '[']).next());
            }
        }
        if !others.is_empty() {
            lines.push(format!(
                "our settings, and changes in {}",
                Vec::from_iter(others).join(", ")
            ));
        }
        lines
    }
}

/// The fields that the CobaltCore operator owns.
fn theirs(object: &Value) -> &Value {
    let mut entries = object["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten();
    let entry = entries.find(|entry| entry["manager"] == COBALTCORE_MANAGER);
    entry.map_or(&Value::Null, |entry| &entry["fieldsV1"])
}

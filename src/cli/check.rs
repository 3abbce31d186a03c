//! Puts manifests through admission, without a cluster.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::ensure;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    inventory::{self, InputCluster},
    manifests::{self, Manifest},
    output,
};
use crate::{
    api::{
        self, FieldError, FleetSpec, HorizonSpec,
        field_error::Verdict,
        fleet::{member, selects},
        horizon::spec_patch::{self, SPEC_PATCH},
        offline::{self, envelope},
        validate::likely_mistakes::{self, Hostnames},
    },
    meta::{Key, Labels},
};

/// What admission would let in.
#[derive(Default)]
pub struct Checked {
    /// Members of fleets too.
    pub horizons: Vec<(Key, HorizonSpec)>,
    /// One for each manifest of our kinds.
    pub answers: Vec<Answer>,
    /// One message for each file that can't be read.
    pub unreadable: Vec<String>,
    pub passed_over: usize,
    /// That is no fault of the fleet, so it is no warning.
    has_fleet_but_no_cluster: bool,
    hostnames: Hostnames,
}

pub struct Answer {
    pub manifest: Manifest,
    pub verdict: Verdict,
}

impl Answer {
    pub fn is_valid(&self) -> bool {
        self.verdict.errors.is_empty()
    }
}

impl Checked {
    pub fn from(sources: &[PathBuf]) -> Self {
        let mut checked = Self::default();
        let mut readable = Vec::new();
        let found = manifests::read(sources);
        found.note_passed_over();
        checked.passed_over = found.passed_over;
        for manifest in found.manifests {
            match manifest {
                Ok(manifest) => readable.push(manifest),
                Err(error) => checked.unreadable.push(format!("{error:#}")),
            }
        }
        let objects: Vec<_> = readable.iter().map(|manifest| &manifest.object).collect();
        let clusters = inventory::clusters(&objects);
        for manifest in readable {
            if let Some(verdict) = checked.admit(&manifest, &clusters) {
                checked.answers.push(Answer { manifest, verdict });
            }
        }
        checked
    }

    /// Prints each error and warning.
    pub fn complain(&self) {
        self.unreadable.iter().for_each(output::note);
        for Answer { manifest, verdict } in &self.answers {
            for warning in &verdict.warnings {
                output::note(format!("{manifest}: warning: {warning}"));
            }
            for error in &verdict.errors {
                output::note(format!("{manifest}: {error}"));
            }
        }
        if self.has_fleet_but_no_cluster {
            output::note(
                "note: to check or render a fleet's members too, add the output of \
                 `kubectl get targetclusters -A -o yaml` to the input",
            );
        }
    }

    pub fn verdict(&self) -> anyhow::Result<()> {
        let valid = self.answers.iter().filter(|it| it.is_valid()).count();
        let invalid = self.unreadable.len() + self.answers.len() - valid;
        ensure!(invalid == 0, "{invalid} invalid, {valid} valid");
        if valid == 0 {
            output::note("warning: the input holds no Horizon and no HorizonFleet");
        }
        Ok(())
    }

    /// `None` for another kind.
    fn admit(
        &mut self,
        manifest: &Manifest,
        clusters: &BTreeMap<String, InputCluster>,
    ) -> Option<Verdict> {
        let kind = match envelope::kind_of(&manifest.object) {
            Ok(kind) => kind?,
            Err(error) => return Some(error.into()),
        };
        let (key, errors) = envelope::check(&manifest.object);
        let mut spec = match &manifest.object["spec"] {
            Value::Null => json!({}),
            given => given.clone(),
        };
        let verdict = match kind {
            api::HORIZON => self.admit_horizon(key, &mut spec, &manifest.object["metadata"]),
            api::FLEET => {
                let mut fleet = offline::fleet::admit(&mut spec, None);
                if let Some(spec) = &fleet.spec {
                    self.admit_members(&key, spec, clusters, &mut fleet.verdict);
                }
                fleet.verdict
            }
            _ => return None,
        };
        Some(verdict.after(errors))
    }

    fn admit_horizon(&mut self, key: Key, spec: &mut Value, metadata: &Value) -> Verdict {
        let mut admitted = offline::horizon::admit(&key.name, spec);
        let annotations = Labels::deserialize(&metadata["annotations"]).unwrap_or_default();
        // The server holds the spec to the schema by itself, before the patch.
        if annotations.contains_key(SPEC_PATCH) && offline::horizon::schema_errors(spec).is_empty()
        {
            if let Err(error) = spec_patch::apply(spec, &annotations) {
                return error.into();
            }
            admitted = offline::horizon::admit(&key.name, spec);
        }
        if let Some(spec) = admitted.spec {
            admitted
                .verdict
                .warnings
                .extend(self.hostnames.claim(&key, &spec));
            self.horizons.push((key, spec));
        }
        admitted.verdict
    }

    fn admit_members(
        &mut self,
        fleet: &Key,
        spec: &FleetSpec,
        clusters: &BTreeMap<String, InputCluster>,
        verdict: &mut Verdict,
    ) {
        self.has_fleet_but_no_cluster = clusters.is_empty();
        let selected: Vec<_> = clusters
            .iter()
            .filter(|(_, cluster)| selects(&spec.cluster_selector, &cluster.profile.labels))
            .filter(|(_, cluster)| cluster.admits(&fleet.namespace))
            .collect();
        if selected.is_empty() && !clusters.is_empty() {
            let warning =
                "no registration in the input matches, so no member is checked or rendered";
            verdict.warnings.push(warning.into());
        }
        let labels: Vec<_> = clusters
            .values()
            .map(|cluster| &cluster.profile.labels)
            .collect();
        verdict
            .warnings
            .extend(likely_mistakes::unmatched_selectors(spec, &labels));
        let blueprint = spec.blueprint();
        for (name, cluster) in selected {
            let key = fleet.sibling(&member::name(&fleet.name, name));
            let profile = &cluster.profile;
            let rendered = member::metadata(&spec.template.metadata, &key.name, name, profile)
                .and_then(|_| member::spec(&blueprint, &key.name, name, profile));
            let member = match rendered {
                Ok(mut spec) => self.admit_horizon(key.clone(), &mut spec, &Value::Null),
                Err(error) => FieldError::invalid("spec", "object", error.explain(name)).into(),
            };
            for warning in member.warnings {
                if !verdict.warnings.contains(&warning) {
                    verdict.warnings.push(warning);
                }
            }
            for mut error in member.errors {
                error.path = format!("member {}: {}", key.name, error.path);
                verdict.errors.push(error);
            }
        }
    }
}

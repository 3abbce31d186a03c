//! Which version of the pod template a dashboard gets.
//!
//! An upgrade of the operator restarts no pod. A dashboard keeps its version until its pods would
//! restart anyway, or its spec names another. Either is a change that a fleet makes wave by wave.

use crate::{
    api::{
        horizon::{EarlierTemplate, TEMPLATE_VERSION},
        references::Reference,
    },
    controllers::horizon::rollout::Rollout,
    meta::{kinds, names::short_hash},
    render::{Dashboard, pod_template},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub version: i32,
    /// The new `status.earlierTemplate`.
    pub earlier: Option<EarlierTemplate>,
}

/// Leaves `dashboard` at the chosen version. `recorded` is the last pass's `earlier`.
pub fn choose(
    dashboard: &mut Dashboard,
    running: Option<&Rollout>,
    recorded: Option<&EarlierTemplate>,
) -> Choice {
    let asked = dashboard.spec.deployment.template_version;
    let kept = running.and_then(|running| keepable(dashboard, running, recorded));
    let version = asked
        .or(kept.as_ref().map(|kept| kept.version))
        .unwrap_or(TEMPLATE_VERSION);
    dashboard.set_template_version(version);

    let is_kept = kept.as_ref().is_some_and(|kept| kept.version == version);
    // All else is the same, so only a pull Secret can have changed it.
    if let Some(running) = running
        && is_kept
        && kept.as_ref() == recorded
        && running.template_version == 1
    {
        dashboard.inputs.references_hash_1 = running.references_hash_1.as_deref().map(Into::into);
    }
    let earlier = match kept {
        Some(kept) => Some(kept),
        None if version < TEMPLATE_VERSION => Some(at_version(dashboard, version)),
        None => recorded.filter(|_| running.is_some()).cloned(),
    };
    Choice { version, earlier }
}

/// The earlier template, if the spec still gives it. It may be one that a failed rollout has left.
fn keepable(
    dashboard: &mut Dashboard,
    running: &Rollout,
    recorded: Option<&EarlierTemplate>,
) -> Option<EarlierTemplate> {
    if let Some(recorded) = recorded {
        return (at_version(dashboard, recorded.version) == *recorded).then(|| recorded.clone());
    }
    if running.template_version >= TEMPLATE_VERSION {
        return None;
    }
    // Without a record, only these two show a change. If in doubt, the version stays.
    let same = at_version(dashboard, running.template_version);
    let settings = Reference::new(kinds::CONFIG_MAP, &dashboard.settings_name);
    let has_the_image = running.image.as_deref() == Some(&dashboard.spec.image.reference());
    (has_the_image && running.mounts.contains(&settings)).then_some(same)
}

fn at_version(dashboard: &mut Dashboard, version: i32) -> EarlierTemplate {
    dashboard.set_template_version(version);
    let without_pull_secrets = dashboard.inputs.references_hash.clone();
    let with_them = std::mem::replace(
        &mut dashboard.inputs.references_hash_1,
        without_pull_secrets,
    );
    let hash = short_hash(pod_template(dashboard).to_string(), 16);
    dashboard.inputs.references_hash_1 = with_them;
    EarlierTemplate { version, hash }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        api::{references::PULL_SECRET_KEY, validate::Validated},
        fixtures::{object, spec},
        meta::{Data, Key},
        render::Options,
    };

    /// A dashboard whose rollouts never become Ready, so that its record stays.
    #[derive(Default)]
    struct Site {
        template: Option<Value>,
        recorded: Option<EarlierTemplate>,
    }

    impl Site {
        /// Gives the version after a pass, and whether the pods restart.
        fn pass(&mut self, mut patch: Value, pull_secret: &str) -> (i32, bool) {
            patch["imagePullSecrets"] = json!([{"name": "pull"}]);
            let (spec, key, options) = (spec(patch), Key::new("ns", "dash"), Options::default());
            let mut dashboard =
                Dashboard::new(&key, Validated::new("dash", &spec).unwrap(), &options);
            let data = Data::from_iter([(PULL_SECRET_KEY, pull_secret)]);
            dashboard
                .inputs
                .digest(&spec, &Reference::secret("pull"), &data);
            let running = self
                .template
                .as_ref()
                .map(|template| Rollout::of(&object(&json!({"spec": {"template": template}}))));
            let choice = choose(&mut dashboard, running.as_ref(), self.recorded.as_ref());
            self.recorded = choice.earlier;
            let before = self.template.replace(pod_template(&dashboard));
            (choice.version, before != self.template)
        }

        /// As the release before template versions has left it.
        fn of_version_1() -> Self {
            let mut site = Self::default();
            site.pass(json!({"deployment": {"templateVersion": 1}}), "old");
            Self {
                recorded: None,
                ..site
            }
        }
    }

    #[test]
    fn a_dashboard_keeps_its_version_until_its_pods_restart_anyway_or_its_spec_asks() {
        let workload = |fields| json!({"deployment": fields});
        for (patch, pull_secret, expected) in [
            (json!({}), "old", (1, false)),
            (json!({}), "refreshed", (1, false)),
            (
                workload(json!({"replicas": 7, "strategy": {"type": "Recreate"}})),
                "old",
                (1, false),
            ),
            (json!({"service": {"type": "NodePort"}}), "old", (1, false)),
            (json!({"image": {"tag": "2026.2"}}), "old", (2, true)),
            (workload(json!({"podLabels": {"a": "b"}})), "old", (2, true)),
            (workload(json!({"templateVersion": 2})), "old", (2, true)),
            (
                workload(json!({"templateVersion": 1, "podLabels": {"a": "b"}})),
                "old",
                (1, true),
            ),
        ] {
            let mut site = Site::of_version_1();
            assert_eq!(site.pass(json!({}), "old"), (1, false));
            assert_eq!(site.pass(patch.clone(), pull_secret), expected, "{patch}");
            assert_eq!(
                site.pass(patch.clone(), "later"),
                (expected.0, false),
                "{patch}"
            );
            if expected.0 == 2 {
                assert_eq!(
                    site.pass(json!({}), "later"),
                    (1, true),
                    "a rollback of {patch}"
                );
            }
        }
    }

    #[test]
    fn without_a_record_a_new_dashboard_or_a_new_image_gets_the_newest() {
        assert_eq!(Site::default().pass(json!({}), ""), (2, true));
        assert_eq!(
            Site::of_version_1().pass(json!({"image": {"tag": "2026.2"}}), "old"),
            (2, true)
        );
        assert_eq!(
            Site::of_version_1().pass(json!({"deployment": {"replicas": 7}}), "old"),
            (1, false)
        );
    }
}

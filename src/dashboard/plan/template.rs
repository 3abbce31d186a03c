//! Which version of the pod template a dashboard gets.
//!
//! An upgrade of the operator restarts no pod. A dashboard keeps its version until its pods would
//! restart anyway, or its spec names another. Either is a change that a fleet makes wave by wave.

use crate::{
    api::{
        Reference, StoredHorizon,
        horizon::{EarlierTemplate, TEMPLATE_VERSION},
    },
    dashboard::live::{
        inherited::{self, Inherited},
        rollout::Rollout,
    },
    meta::{kinds, names::short_hash},
    render::{Dashboard, pod_template},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub version: i32,
    /// The new `status.earlierTemplate`.
    pub earlier: Option<EarlierTemplate>,
}

/// Leaves `dashboard` at the chosen version. `has_config_map` tells whether one of a name may exist.
pub fn choose(
    dashboard: &mut Dashboard,
    horizon: &StoredHorizon,
    running: Option<&Rollout>,
    has_config_map: impl Fn(&str) -> bool,
) -> Choice {
    let asked = dashboard.spec.deployment.template_version;
    let inherited = running
        .and_then(|running| running.inherited.as_deref())
        .filter(|pods| has_config_map(&pods.settings));
    let recorded = horizon
        .status
        .earlier_template
        .as_deref()
        .filter(|record| record.version != inherited::VERSION || inherited.is_some());
    let kept =
        running.and_then(|running| keepable(dashboard, horizon, running, inherited, recorded));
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
    if let Some(inherited) = inherited
        && earlier
            .as_ref()
            .is_some_and(|earlier| earlier.version == inherited::VERSION)
    {
        dashboard.inputs.inherited_template = Some(inherited.template.to_string());
        if version == inherited::VERSION {
            dashboard.settings_name = inherited.settings.to_string();
        }
    }
    Choice { version, earlier }
}

/// The earlier template, if the spec still gives it. It may be one that a failed rollout has left.
fn keepable(
    dashboard: &mut Dashboard,
    horizon: &StoredHorizon,
    running: &Rollout,
    inherited: Option<&Inherited>,
    recorded: Option<&EarlierTemplate>,
) -> Option<EarlierTemplate> {
    if dashboard.spec.field_of_version_3().is_some() {
        return None;
    }
    if let Some(recorded) = recorded {
        if at_version(dashboard, recorded.version) == *recorded {
            return Some(recorded.clone());
        }
        // Otherwise the pods have moved on since, to what was then the newest version.
        if running.template_version <= recorded.version {
            return None;
        }
    }
    if running.template_version >= TEMPLATE_VERSION {
        return None;
    }
    if running.template_version == inherited::VERSION {
        let is_current = inherited?.lag(horizon, dashboard).is_none();
        return is_current.then(|| at_version(dashboard, inherited::VERSION));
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
        api::{Validated, horizon::spec_patch::SPEC_PATCH, references::PULL_SECRET_KEY},
        fixtures::{merged, object, spec},
        meta::{Data, Key},
        render::{KEY_HASH, Options, table},
    };

    /// A dashboard whose rollouts never become Ready, so that its record stays.
    #[derive(Default)]
    struct Site {
        template: Option<Value>,
        recorded: Option<EarlierTemplate>,
        annotations: Value,
        is_managed_by_cobaltcore: bool,
        lacks_their_settings: bool,
        /// A merge patch on the Horizon.
        horizon: Option<Value>,
    }

    impl Site {
        /// Gives the version after a reconcile, and whether the pods restart.
        fn reconcile(&mut self, mut patch: Value, pull_secret: &str) -> (i32, bool) {
            patch["imagePullSecrets"] = json!([{"name": "pull"}]);
            let (spec, key, options) = (spec(patch), Key::new("ns", "dash"), Options::default());
            let mut dashboard =
                Dashboard::new(&key, Validated::new("dash", &spec).unwrap(), &options);
            let data = Data::from_iter([(PULL_SECRET_KEY, pull_secret)]);
            dashboard
                .inputs
                .digest(&spec, &Reference::secret("pull"), &data);
            dashboard.inputs.key_hash = Some("hash".into());
            let running = self.template.as_ref().map(|template| {
    let deployment = json!({"metadata": {"annotations": self.annotations.as_object().cloned().unwrap_or_default()}, "spec": {"template": template}});
    Rollout::of_deployment(&object(&deployment), std::mem::take(&mut self.is_managed_by_cobaltcore))
});
            let horizon = json!({"metadata": {"generation": 2}, "status": {"earlierTemplate": self.recorded}});
            let horizon = StoredHorizon::of(&object(&merged(
                horizon,
                self.horizon.clone().unwrap_or(json!({})),
            )));
            let choice = choose(&mut dashboard, &horizon, running.as_ref(), |_| {
                !self.lacks_their_settings
            });
            self.recorded = choice.earlier;
            let mut deployment = table::children(&dashboard).swap_remove(1).manifest;
            self.annotations = deployment["metadata"]["annotations"].take();
            let before = self.template.replace(deployment["spec"]["template"].take());
            (choice.version, before != self.template)
        }

        fn of_cobaltcore(key_hash: &str) -> Self {
            let pod = json!({"containers": [{"image": "ghcr.io/c5c3/horizon:2026.1"}], "volumes": [{"name": "config", "configMap": {"name": "theirs"}}]});
            Self {
                template: Some(
                    json!({"metadata": {"annotations": {KEY_HASH: key_hash}}, "spec": pod}),
                ),
                is_managed_by_cobaltcore: true,
                ..Self::default()
            }
        }

        /// As the release before template versions has left it.
        fn of_version_1() -> Self {
            let mut site = Self::default();
            site.reconcile(json!({"deployment": {"templateVersion": 1}}), "old");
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
            (json!({"image": {"tag": "2026.2"}}), "old", (3, true)),
            (workload(json!({"podLabels": {"a": "b"}})), "old", (3, true)),
            (workload(json!({"templateVersion": 3})), "old", (3, true)),
            (
                workload(json!({"templateVersion": 1, "podLabels": {"a": "b"}})),
                "old",
                (1, true),
            ),
        ] {
            let mut site = Site::of_version_1();
            assert_eq!(site.reconcile(json!({}), "old"), (1, false));
            assert_eq!(
                site.reconcile(patch.clone(), pull_secret),
                expected,
                "{patch}"
            );
            assert_eq!(
                site.reconcile(patch.clone(), "later"),
                (expected.0, false),
                "{patch}"
            );
            if expected.0 == 3 {
                assert_eq!(
                    site.reconcile(json!({}), "later"),
                    (1, true),
                    "a rollback of {patch}"
                );
            }
        }
    }

    #[test]
    fn a_field_that_version_2_would_ignore_brings_the_newest_and_can_be_taken_back() {
        for patch in [
            json!({"plugins": [{"name": "heat"}]}),
            json!({"branding": {"colors": {"primary": "#fff"}}}),
        ] {
            let mut site = Site::default();
            site.reconcile(json!({"deployment": {"templateVersion": 2}}), "");
            assert_eq!(site.reconcile(json!({}), ""), (2, false));
            assert_eq!(site.reconcile(patch, ""), (3, true));
            assert_eq!(site.reconcile(json!({}), ""), (2, true));
        }
    }

    #[test]
    fn pods_that_had_left_version_1_for_2_before_the_upgrade_stay_there() {
        let mut site = Site::of_version_1();
        site.reconcile(json!({}), "old");
        let (of_version_1, change) = (site.recorded.clone(), json!({"extraConfig": {"A": 1}}));
        let pinned = json!({"deployment": {"templateVersion": 2}});
        site.reconcile(merged(change.clone(), pinned), "old");
        site.recorded = of_version_1;
        assert_eq!(site.reconcile(change, "old"), (2, false));
    }

    #[test]
    fn inherited_pods_stay_until_they_would_restart_anyway_and_can_be_gone_back_to() {
        let mut site = Site::of_cobaltcore("hash");
        for (patch, expected) in [
            (json!({}), (0, false)),
            (json!({"deployment": {"replicas": 7}}), (0, false)),
            (json!({"extraConfig": {"A": 1}}), (3, true)),
            (json!({}), (0, true)),
            (json!({"deployment": {"templateVersion": 3}}), (3, true)),
            (json!({}), (0, true)),
        ] {
            assert_eq!(site.reconcile(patch.clone(), ""), expected, "{patch}");
        }
        site.recorded = None;
        assert_eq!(site.reconcile(json!({}), ""), (0, false), "a wiped status");
        site.template.as_mut().unwrap()["spec"]["hostPID"] = true.into();
        assert_eq!(site.reconcile(json!({}), ""), (0, true), "a drift");
        assert_eq!(site.template, Site::of_cobaltcore("hash").template);
        site.lacks_their_settings = true;
        assert_eq!(
            site.reconcile(json!({}), ""),
            (3, true),
            "they could not start again"
        );
    }

    #[test]
    fn inherited_pods_that_lag_behind_the_horizon_are_not_kept() {
        let applied = |generation| json!({"status": {"conditions": [{"type": "DeploymentReady", "status": "True", "reason": "DeploymentReady", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": generation}]}});
        for (key_hash, horizon, patch, version) in [
            ("hash", applied(2), json!({}), 0),
            ("hash", applied(1), json!({}), 3),
            ("another", applied(2), json!({}), 3),
            ("hash", applied(2), json!({"image": {"tag": "2026.2"}}), 3),
            (
                "hash",
                json!({"metadata": {"annotations": {SPEC_PATCH: "{}"}}}),
                json!({}),
                3,
            ),
        ] {
            let mut site = Site {
                horizon: Some(horizon.clone()),
                ..Site::of_cobaltcore(key_hash)
            };
            assert_eq!(site.reconcile(patch.clone(), "").0, version, "{horizon}");
            assert_eq!(site.reconcile(patch, ""), (version, false), "{horizon}");
        }
    }

    #[test]
    fn without_a_record_a_new_dashboard_or_a_new_image_gets_the_newest() {
        assert_eq!(Site::default().reconcile(json!({}), ""), (3, true));
        assert_eq!(
            Site::of_version_1().reconcile(json!({"image": {"tag": "2026.2"}}), "old"),
            (3, true)
        );
        assert_eq!(
            Site::of_version_1().reconcile(json!({"deployment": {"replicas": 7}}), "old"),
            (1, false)
        );
    }
}

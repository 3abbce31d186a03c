//! The PodDisruptionBudget.

use k8s_openapi::{
    api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
};

use crate::{
    api::validate::Budget,
    meta::kinds,
    render::{child::Child, dashboard::Dashboard},
};

pub fn render(dashboard: &Dashboard) -> Child {
    let not_of_a_job = LabelSelectorRequirement {
        key: "batch.kubernetes.io/job-name".into(),
        operator: "DoesNotExist".into(),
        values: None,
    };
    let mut spec = PodDisruptionBudgetSpec {
        selector: Some(LabelSelector {
            match_expressions: Some(vec![not_of_a_job]),
            ..dashboard.pod_selector()
        }),
        ..Default::default()
    };
    if dashboard.spec.template_version >= 2 {
        // Otherwise pods that all crash would block every drain.
        spec.unhealthy_pod_eviction_policy = Some("AlwaysAllow".into());
    }
    match &dashboard.spec.budget {
        Budget::MinAvailable(bound) => spec.min_available = Some(bound.clone()),
        Budget::MaxUnavailable(bound) => spec.max_unavailable = Some(bound.clone()),
    }
    let budget = PodDisruptionBudget {
        metadata: dashboard.metadata(),
        spec: Some(spec),
        status: None,
    };
    Child::new(kinds::PDB, &budget)
}

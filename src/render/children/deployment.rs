//! The Deployment and its pod template. Any change to the template restarts every dashboard of
//! the fleet, so golden files pin it.

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment},
        core::v1::{
            ConfigMapVolumeSource, EmptyDirVolumeSource, LocalObjectReference, PodSecurityContext,
            PodSpec, PodTemplateSpec, TopologySpreadConstraint, Volume,
        },
    },
    apimachinery::pkg::{
        api::resource::Quantity, apis::meta::v1::ObjectMeta, util::intstr::IntOrString,
    },
};
use serde_json::Value;

use crate::{
    api::{Reference, horizon::Workload, non_empty},
    meta::kinds,
    render::{
        child::{Child, unless_empty},
        dashboard::Dashboard,
        labels,
        pod::{container, files, package},
    },
};

/// Pod annotations, so that a new key or file rolls the pods.
pub const KEY_HASH: &str = "horizon.c5c3.io/secret-key-hash";
pub const REFERENCES_HASH: &str = "horizon.c5c3.io/references-hash";
/// A pod annotation. Version 1 has none.
pub const TEMPLATE_VERSION: &str = "horizon.c5c3.io/template-version";
/// On the Deployment: the pod template that the CobaltCore operator gave it.
pub const INHERITED_TEMPLATE: &str = "horizon.c5c3.io/inherited-template";

pub fn render(dashboard: &Dashboard) -> Child {
    let deployment = Deployment {
        metadata: dashboard.metadata_of(dashboard.name(), labels::workload(dashboard.name())),
        spec: Some(DeploymentSpec {
            replicas: Some(dashboard.spec.min_replicas()),
            selector: dashboard.pod_selector(),
            strategy: Some(strategy(&dashboard.spec.deployment)),
            template: PodTemplateSpec {
                metadata: Some(pod_metadata(dashboard)),
                spec: Some(pod(dashboard)),
            },
            ..Default::default()
        }),
        status: None,
    };
    let mut child = Child::new(kinds::DEPLOYMENT, &deployment);
    if let Some(inherited) = &dashboard.inputs.inherited_template {
        child.manifest["metadata"]["annotations"][INHERITED_TEMPLATE] = inherited.as_str().into();
        if dashboard.keeps_inherited_pods()
            && let Ok(template) = serde_json::from_str(inherited)
        {
            child.manifest["spec"]["template"] = template;
        }
    }
    child
}

/// A change of it restarts the pods.
pub fn pod_template(dashboard: &Dashboard) -> Value {
    render(dashboard).manifest["spec"]["template"].take()
}

fn strategy(workload: &Workload) -> DeploymentStrategy {
    let Some(mut given) = workload.strategy.clone() else {
        return DeploymentStrategy {
            type_: Some("RollingUpdate".into()),
            rolling_update: Some(RollingUpdateDeployment {
                max_unavailable: Some(IntOrString::Int(0)),
                max_surge: Some(IntOrString::Int(1)),
            }),
        };
    };
    // An apply can't remove what the server defaulted, which would block a later Recreate.
    if given.type_.as_deref() != Some("Recreate") {
        given.rolling_update.get_or_insert_default();
    }
    given
}

fn pod_metadata(dashboard: &Dashboard) -> ObjectMeta {
    let Dashboard { spec, inputs, .. } = dashboard;
    let mut labels = spec.deployment.pod_labels.clone();
    labels.extend(labels::workload(dashboard.name()));
    let mut annotations = spec.deployment.pod_annotations.clone();
    if let Some(hash) = &inputs.key_hash {
        annotations.insert(KEY_HASH.into(), hash.clone());
    }
    if spec.template_version >= 2 {
        annotations.insert(TEMPLATE_VERSION.into(), spec.template_version.to_string());
    }
    let references_hash = match spec.template_version {
        ..=1 => inputs.references_hash_1.clone(),
        2 => inputs.references_hash.clone(),
        _ => inputs.keyed_references_hash(),
    };
    if let Some(hash) = references_hash {
        annotations.insert(REFERENCES_HASH.into(), hash);
    }
    ObjectMeta {
        labels: Some(labels),
        annotations: unless_empty(annotations),
        ..Default::default()
    }
}

pub fn pod(dashboard: &Dashboard) -> PodSpec {
    let workload = &dashboard.spec.deployment;
    let pull_secrets =
        dashboard
            .spec
            .image_pull_secrets
            .iter()
            .map(|secret| LocalObjectReference {
                name: dashboard.inputs.name_of(&Reference::secret(&secret.name)),
            });
    PodSpec {
        containers: vec![container::render(dashboard)],
        volumes: Some(volumes(dashboard)),
        image_pull_secrets: Some(pull_secrets.collect()),
        security_context: Some(match &workload.pod_security_context {
            Some(given) => (**given).clone(),
            None => PodSecurityContext {
                fs_group: Some(container::USER_ID),
                ..Default::default()
            },
        }),
        service_account_name: non_empty(&workload.service_account_name).map(Into::into),
        termination_grace_period_seconds: Some(workload.grace_seconds()),
        priority_class_name: non_empty(&workload.priority_class_name).map(Into::into),
        runtime_class_name: non_empty(&workload.runtime_class_name).map(Into::into),
        node_selector: unless_empty(workload.node_selector.clone()),
        tolerations: Some(workload.tolerations.clone()),
        affinity: workload.affinity.as_deref().cloned(),
        topology_spread_constraints: Some(spread(dashboard)),
        ..Default::default()
    }
}

fn volumes(dashboard: &Dashboard) -> Vec<Volume> {
    let settings = Volume {
        name: container::SETTINGS_VOLUME.into(),
        config_map: Some(ConfigMapVolumeSource {
            name: dashboard.settings_name.clone(),
            ..Default::default()
        }),
        ..Default::default()
    };
    // Django spools uploads here; the root is read-only. It must hold a whole image.
    let tmp = Volume {
        name: container::TMP_VOLUME.into(),
        empty_dir: Some(EmptyDirVolumeSource {
            size_limit: Some(Quantity("10Gi".into())),
            ..Default::default()
        }),
        ..Default::default()
    };
    let mut volumes = vec![settings, tmp];
    if dashboard.spec.template_version >= 3 {
        volumes.push(package::volume(&dashboard.settings_name));
    }
    volumes.extend(files::volumes(&dashboard.spec, &dashboard.inputs));
    volumes
}

fn spread(dashboard: &Dashboard) -> Vec<TopologySpreadConstraint> {
    if let Some(given) = &dashboard.spec.deployment.topology_spread_constraints {
        return given.clone();
    }
    let across = |topology: &str| TopologySpreadConstraint {
        topology_key: topology.into(),
        max_skew: 1,
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(dashboard.pod_selector()),
        ..Default::default()
    };
    vec![
        across("topology.kubernetes.io/zone"),
        across("kubernetes.io/hostname"),
    ]
}

//! The Job that logs in to the dashboard. Nothing of it is in the dashboard's pod template.

use k8s_openapi::{
    api::{
        batch::v1::{Job, JobSpec},
        core::v1::{
            Affinity, Container, EnvVar, KeyToPath, PodReadinessGate, PodSpec, PodTemplateSpec,
            SecretVolumeSource, Volume, VolumeMount,
        },
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::{Value, json};

use super::deployment;
use crate::{
    api::{
        horizon::{DEFAULT_DOMAIN, LoginCheck},
        references::Purpose,
    },
    meta::{Labels, kinds},
    render::{
        child::{Child, unless_empty},
        dashboard::Dashboard,
        exposure, labels, names,
        pod::{container, files},
        settings,
    },
};

pub const CONTAINER: &str = "login-check";
/// For the whole Job, with its wait for a node and for the image.
pub const DEADLINE_SECONDS: i64 = 300;
/// Below uWSGI's own limit, and above the ten seconds that a worker's first page takes.
const REQUEST_SECONDS: i64 = 45;
/// A Service leads to a pod that has been replaced until each node has heard of that.
const SETTLING_SECONDS: i64 = 5;
/// How long the check waits for its way to the Service.
const NETWORK_SECONDS: i64 = 30;
/// The operator deletes a Job once it has read it. This is for a time when none is running.
const TTL_SECONDS: i32 = 3600;

const SCRIPT: &str = include_str!("../snippets/login_check.py");
const CREDENTIALS_VOLUME: &str = "credentials";
const CREDENTIALS_FOLDER: &str = "/etc/horizon-operator/login";
/// Nothing sets this condition, so the pod is never an endpoint of a Service that selects by
/// `podLabels`.
const NEVER_READY: &str = "horizon.c5c3.io/serves-nothing";

pub fn render(dashboard: &Dashboard) -> Option<Child> {
    let check = dashboard.spec.login_check.as_ref()?;
    let workload = &dashboard.spec.deployment;
    let own_labels = labels::login_check(dashboard.name());
    // A mesh or a policy of the site's that knows the dashboard's pods then knows this one too.
    let mut pod_labels = workload.pod_labels.clone();
    pod_labels.extend(own_labels.clone());
    let job = Job {
        metadata: dashboard.metadata_of(&names::login_check(dashboard.name()), own_labels),
        spec: Some(JobSpec {
            // A second pod would try a refused password again.
            backoff_limit: Some(0),
            active_deadline_seconds: Some(DEADLINE_SECONDS),
            ttl_seconds_after_finished: Some(TTL_SECONDS),
            template: PodTemplateSpec {
                metadata: Some(ObjectMeta {
                    labels: Some(pod_labels),
                    annotations: unless_empty(pod_annotations(&workload.pod_annotations)),
                    ..Default::default()
                }),
                spec: Some(pod(dashboard, check)),
            },
            ..Default::default()
        }),
        status: None,
    };
    Some(Child::new(kinds::JOB, &job))
}

/// One that names the dashboard's container, as AppArmor's does, names the check's here.
fn pod_annotations(given: &Labels) -> Labels {
    let renamed = given.iter().map(|(key, value)| {
        let key = match key.split_once('/') {
            Some((kind, container::NAME)) if kind.starts_with("container.") => {
                format!("{kind}/{CONTAINER}")
            }
            _ => key.clone(),
        };
        (key, value.clone())
    });
    renamed.collect()
}

/// The check may run wherever the dashboard's pods may.
fn pod(dashboard: &Dashboard, check: &LoginCheck) -> PodSpec {
    let theirs = deployment::pod(dashboard);
    let ca_path = files::path(Purpose::CaBundle);
    let mut mounts = files::mounts(&dashboard.spec);
    mounts.retain(|mount| mount.mount_path == ca_path);
    let mut volumes = files::volumes(&dashboard.spec, &dashboard.inputs);
    volumes.retain(|volume| mounts.iter().any(|mount| mount.name == volume.name));
    volumes.push(credentials_volume(dashboard, check));
    mounts.push(VolumeMount {
        name: CREDENTIALS_VOLUME.into(),
        mount_path: CREDENTIALS_FOLDER.into(),
        read_only: Some(true),
        ..Default::default()
    });

    let node_affinity = theirs.affinity.and_then(|all| all.node_affinity);
    PodSpec {
        containers: vec![script_container(dashboard, check, mounts)],
        volumes: Some(volumes),
        restart_policy: Some("Never".into()),
        automount_service_account_token: Some(false),
        termination_grace_period_seconds: Some(1),
        readiness_gates: Some(vec![PodReadinessGate {
            condition_type: NEVER_READY.into(),
        }]),
        affinity: node_affinity.map(|node_affinity| Affinity {
            node_affinity: Some(node_affinity),
            ..Default::default()
        }),
        image_pull_secrets: theirs.image_pull_secrets,
        security_context: theirs.security_context,
        service_account_name: theirs.service_account_name,
        runtime_class_name: theirs.runtime_class_name,
        node_selector: theirs.node_selector,
        tolerations: theirs.tolerations,
        ..Default::default()
    }
}

fn credentials_volume(dashboard: &Dashboard, check: &LoginCheck) -> Volume {
    let credentials = dashboard.inputs.login_credentials.as_ref();
    let name = credentials.map_or(&check.credentials_secret_ref.name, |known| &known.secret);
    let keys = credentials.into_iter().flat_map(|known| &known.keys);
    let items = keys.map(|key| KeyToPath {
        key: key.clone(),
        path: key.clone(),
        mode: None,
    });
    Volume {
        name: CREDENTIALS_VOLUME.into(),
        secret: Some(SecretVolumeSource {
            secret_name: Some(name.clone()),
            items: Some(items.collect()),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn script_container(
    dashboard: &Dashboard,
    check: &LoginCheck,
    mounts: Vec<VolumeMount>,
) -> Container {
    Container {
        name: CONTAINER.into(),
        image: Some(dashboard.spec.image.reference()),
        // A check every few minutes must not use up a registry's rate limit.
        image_pull_policy: Some("IfNotPresent".into()),
        command: Some(["python3", "-I", "-c", SCRIPT].map(Into::into).into()),
        env: Some(vec![EnvVar {
            name: "LOGIN_CHECK".into(),
            // The kubelet would expand $(NAME), and halve $$.
            value: Some(orders(dashboard, check).to_string().replace('$', "$$")),
            value_from: None,
        }]),
        // What a quota or a LimitRange admits for the dashboard, it admits for the check.
        resources: Some(container::resources(&dashboard.spec)),
        security_context: Some(container::security_context(&dashboard.spec.deployment)),
        volume_mounts: Some(mounts),
        ..Default::default()
    }
}

/// What the script is told: the fields of its class `Orders`.
fn orders(dashboard: &Dashboard, check: &LoginCheck) -> Value {
    let spec = &dashboard.spec;
    let settings = settings::values(dashboard.key, spec);
    let text = |name: &str| settings.get(name).and_then(Value::as_str);
    let root = text("FORCE_SCRIPT_NAME").or(text("WEBROOT"));
    let regions = spec.regions.iter();
    let has_cache_sessions = text("SESSION_ENGINE") == Some(settings::CACHE_SESSIONS);
    let is_memcached = spec.cache.backend().to_lowercase().contains("memcache");
    let session_stores = if has_cache_sessions && is_memcached && spec.cache.tls.is_none() {
        spec.cache_servers.as_slice()
    } else {
        &[]
    };
    json!({
        "service": dashboard.name(),
        "port": exposure::PORT,
        "tls": spec.tls.is_some(),
        "origin": exposure::origin(dashboard.key, spec),
        "root": format!("{}/", root.unwrap_or_default().trim_end_matches('/')),
        "mount": spec.prefix(),
        "pages": check.pages,
        "credentials": CREDENTIALS_FOLDER,
        "default_domain": text("OPENSTACK_KEYSTONE_DEFAULT_DOMAIN").unwrap_or(DEFAULT_DOMAIN),
        "keystone": text("OPENSTACK_KEYSTONE_URL").unwrap_or(&spec.keystone_endpoint),
        "region_keystones": regions
            .map(|region| (&region.name, region.keystone_endpoint.as_str()))
            .collect::<Value>(),
        "ca_file": spec.ca_bundle_ref.as_ref().map(|_| files::path(Purpose::CaBundle)),
        "trusts_any_keystone": settings.get("OPENSTACK_SSL_NO_VERIFY") == Some(&Value::Bool(true)),
        "session_stores": session_stores,
        "request_seconds": REQUEST_SECONDS,
        "network_seconds": NETWORK_SECONDS,
        "settling_seconds": SETTLING_SECONDS,
        "result": "/dev/termination-log",
    })
}

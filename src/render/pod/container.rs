//! The one container: uWSGI serving Horizon.

use k8s_openapi::{
    DeepMerge,
    api::core::v1::{
        Capabilities, Container, ContainerPort, ExecAction, HTTPGetAction, HTTPHeader, Lifecycle,
        LifecycleHandler, Probe, ResourceRequirements, SeccompProfile, SecurityContext,
        TCPSocketAction, VolumeMount,
    },
    apimachinery::pkg::{api::resource::Quantity, util::intstr::IntOrString},
};

use super::{environment, files, package, uwsgi};
use crate::{
    api::{
        Validated,
        horizon::{Uwsgi, Workload},
        non_empty,
        validate::ImageVersion,
    },
    render::{
        dashboard::Dashboard,
        exposure::{LOGIN_PATH, METRICS_PORT, PORT, PROBE_HOST},
    },
};

pub const NAME: &str = "horizon";
pub const USER_ID: i64 = 42424;
pub const SETTINGS_VOLUME: &str = "config";
pub const TMP_VOLUME: &str = "tmp";

pub fn render(dashboard: &Dashboard) -> Container {
    let spec = &dashboard.spec;
    Container {
        name: NAME.into(),
        image: Some(spec.image.reference()),
        image_pull_policy: Some(pull_policy(dashboard).into()),
        command: Some(uwsgi::command(spec)),
        ports: Some(ports(spec)),
        env: Some(environment::render(dashboard)),
        resources: Some(resources(spec)),
        liveness_probe: Some(Probe {
            tcp_socket: Some(TCPSocketAction {
                port: IntOrString::Int(PORT.into()),
                host: None,
            }),
            initial_delay_seconds: Some(15),
            period_seconds: Some(20),
            ..Default::default()
        }),
        readiness_probe: Some(Probe {
            initial_delay_seconds: Some(10),
            period_seconds: Some(15),
            failure_threshold: Some(3),
            ..login_page_probe(spec)
        }),
        startup_probe: Some(Probe {
            period_seconds: Some(10),
            failure_threshold: Some(30),
            ..login_page_probe(spec)
        }),
        lifecycle: Some(lifecycle(spec)),
        security_context: Some(security_context(&spec.deployment)),
        volume_mounts: Some(mounts(spec)),
        ..Default::default()
    }
}

fn ports(spec: &Validated) -> Vec<ContainerPort> {
    let port = |name: &str, number: u16| ContainerPort {
        name: Some(name.into()),
        container_port: number.into(),
        ..Default::default()
    };
    let mut ports = vec![port("horizon", PORT)];
    if spec.template_version >= 3 {
        ports.push(port("horizon-metrics", METRICS_PORT));
    }
    ports
}

fn pull_policy<'a>(dashboard: &'a Dashboard) -> &'a str {
    let by_version = match dashboard.spec.image_version {
        ImageVersion::Digest => "IfNotPresent",
        ImageVersion::Tag => "Always",
    };
    non_empty(&dashboard.spec.image.pull_policy)
        .or(non_empty(&dashboard.options.default_pull_policy))
        .unwrap_or(by_version)
}

fn login_page_probe(spec: &Validated) -> Probe {
    Probe {
        http_get: Some(HTTPGetAction {
            path: Some(spec.prefix() + LOGIN_PATH),
            port: IntOrString::Int(PORT.into()),
            scheme: spec.tls.as_ref().map(|_| "HTTPS".into()),
            http_headers: Some(vec![HTTPHeader {
                name: "Host".into(),
                value: PROBE_HOST.into(),
            }]),
            ..Default::default()
        }),
        // A worker's first page takes up to ten seconds.
        timeout_seconds: Some(10),
        ..Default::default()
    }
}

fn lifecycle(spec: &Validated) -> Lifecycle {
    let mut script = format!("sleep {}", spec.deployment.pre_stop_seconds());
    if spec.template_version >= 3 {
        script = format!(
            "{script}; python3 -I {}/horizon_pod/drain.py {PORT}",
            package::FOLDER
        );
    }
    Lifecycle {
        pre_stop: Some(LifecycleHandler {
            exec: Some(ExecAction {
                command: Some(vec!["/bin/sh".into(), "-c".into(), script]),
            }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

pub fn security_context(workload: &Workload) -> SecurityContext {
    // The pod's context then names the user, or leaves that to the cluster.
    let user = workload.pod_security_context.is_none().then_some(USER_ID);
    let mut context = SecurityContext {
        run_as_non_root: Some(true),
        run_as_user: user,
        run_as_group: user,
        allow_privilege_escalation: Some(false),
        read_only_root_filesystem: Some(true),
        capabilities: Some(Capabilities {
            drop: Some(vec!["ALL".into()]),
            add: None,
        }),
        seccomp_profile: Some(SeccompProfile {
            type_: "RuntimeDefault".into(),
            localhost_profile: None,
        }),
        ..Default::default()
    };
    if let Some(given) = &workload.security_context {
        context.merge_from((**given).clone());
    }
    context
}

fn mounts(spec: &Validated) -> Vec<VolumeMount> {
    let mut mounts = vec![
        VolumeMount {
            name: SETTINGS_VOLUME.into(),
            mount_path: "/etc/openstack-dashboard/".into(),
            read_only: Some(true),
            ..Default::default()
        },
        VolumeMount {
            name: TMP_VOLUME.into(),
            mount_path: "/tmp".into(),
            ..Default::default()
        },
    ];
    if spec.template_version >= 3 {
        mounts.push(package::mount());
    }
    mounts.extend(files::mounts(spec));
    mounts
}

pub fn resources(spec: &Validated) -> ResourceRequirements {
    let workload = &spec.deployment;
    let is_named =
        |resource| workload.request(resource).is_some() || workload.limit(resource).is_some();
    let mut resources = workload.resources.clone();
    if !is_named("cpu") {
        let requests = resources.requests.get_or_insert_default();
        requests.insert("cpu".into(), Quantity("70m".into()));
    }
    if !is_named("memory") {
        for amounts in [&mut resources.requests, &mut resources.limits] {
            amounts
                .get_or_insert_default()
                .insert("memory".into(), default_memory(spec.uwsgi));
        }
    }
    resources
}

/// 720Mi for the default two processes of one thread.
fn default_memory(uwsgi: Uwsgi) -> Quantity {
    let per_process = 240 + 16 * i64::from(uwsgi.threads());
    Quantity(format!(
        "{}Mi",
        208 + i64::from(uwsgi.processes()) * per_process
    ))
}

//! The one container: uWSGI serving Horizon.

use k8s_openapi::{
    api::core::v1::ResourceRequirements, apimachinery::pkg::api::resource::Quantity,
};
use serde_json::{Value, json};

use super::{Dashboard, Inputs, LOGIN_PATH, PORT, PROBE_HOST, files, settings};
use crate::api::non_empty;

pub const USER_ID: u32 = 42424;

impl Dashboard<'_> {
    pub(super) fn container(&self, inputs: &Inputs) -> Value {
        let mounts = [
            json!({"name": "config", "mountPath": "/etc/openstack-dashboard/", "readOnly": true}),
            json!({"name": "tmp", "mountPath": "/tmp"}),
        ];
        let login_page = json!({
            "path": LOGIN_PATH,
            "port": PORT,
            "scheme": self.spec.tls.as_ref().map(|_| "HTTPS"),
            "httpHeaders": [{"name": "Host", "value": PROBE_HOST}],
        });
        let pre_stop = format!("sleep {}", self.spec.deployment.pre_stop_seconds());
        json!({
            "name": "horizon",
            "image": self.spec.image.reference(),
            "imagePullPolicy": self.pull_policy(),
            "command": self.command(),
            "ports": [{"name": "horizon", "containerPort": PORT}],
            "env": self.environment(inputs),
            "resources": self.resources(),
            "livenessProbe": {"tcpSocket": {"port": PORT}, "initialDelaySeconds": 15, "periodSeconds": 20},
            // A worker's first page takes up to ten seconds.
            "readinessProbe": {
                "httpGet": login_page,
                "initialDelaySeconds": 10,
                "periodSeconds": 15,
                "timeoutSeconds": 10,
                "failureThreshold": 3,
            },
            "startupProbe": {"httpGet": login_page, "periodSeconds": 10, "timeoutSeconds": 10, "failureThreshold": 30},
            "lifecycle": {"preStop": {"exec": {"command": ["/bin/sh", "-c", pre_stop]}}},
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": USER_ID,
                "runAsGroup": USER_ID,
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "volumeMounts": mounts.into_iter().chain(self.file_volumes(inputs).1).collect::<Value>(),
        })
    }

    fn pull_policy(&self) -> &str {
        let image = &self.spec.image;
        let by_reference = if non_empty(&image.digest).is_some() {
            "IfNotPresent"
        } else {
            "Always"
        };
        non_empty(&image.pull_policy)
            .or(non_empty(&self.options.default_pull_policy))
            .unwrap_or(by_reference)
    }

    fn command(&self) -> Vec<String> {
        let uwsgi = self.spec.uwsgi;
        let (protocol, mut address) = (format!("--{}", self.pod_scheme()), format!(":{PORT}"));
        if self.spec.tls.is_some() {
            address += &files::TLS_KEYS
                .map(|key| format!(",{}", files::own_path(key)))
                .concat();
        }
        let (processes, threads) = (uwsgi.processes().to_string(), uwsgi.threads().to_string());
        let static_map = format!("/static={}", settings::STATIC_ROOT);
        let logos = files::logos(self.spec)
            .map(|(name, _)| format!("/static/dashboard/img/{name}={}", files::own_path(name)));
        let logos: Vec<_> = logos.collect();
        let flags: [&[&str]; _] = [
            &[
                "uwsgi",
                &protocol,
                &address,
                "--module",
                "openstack_dashboard.wsgi",
            ],
            &[
                "--master",
                "--die-on-term",
                "--need-app",
                "--processes",
                &processes,
                "--threads",
                &threads,
            ],
            // The first map that matches wins.
            &logos
                .iter()
                .flat_map(|logo| ["--static-map", logo])
                .collect::<Vec<_>>(),
            &["--static-map", &static_map, "--log-master", "--log-format"],
            &[
                "%(method) %(uri) => generated %(rsize) bytes in %(msecs) msecs (%(proto) %(status))",
            ],
            // The session cookie holds the service catalog, and outgrows the default 4 KiB.
            &["--buffer-size", "65535"],
            // uWSGI closes each connection; unless it says so, clients that reuse one fail.
            &["--add-header", "Connection: close"],
            // Records are cut at 8 KiB otherwise, which breaks a JSON line with a traceback.
            &["--log-master-bufsize", "262144"],
        ];
        // uWSGI's own HTTP front gives up on a request after 60 s.
        let patience = self
            .spec
            .gateway
            .as_ref()
            .and_then(|gateway| gateway.timeout_seconds)
            .max(uwsgi.request_timeout_seconds);
        let timeouts = [
            ("--harakiri", uwsgi.request_timeout_seconds),
            ("--http-timeout", patience.filter(|seconds| *seconds > 60)),
        ];
        let timeouts = timeouts
            .into_iter()
            .filter_map(|(flag, seconds)| Some([flag.into(), seconds?.to_string()]));
        flags
            .concat()
            .into_iter()
            .map(Into::into)
            .chain(timeouts.flatten())
            .collect()
    }

    /// 720 for the default two processes of one thread.
    fn default_mebibytes(&self) -> i64 {
        let (processes, threads) = (
            i64::from(self.spec.uwsgi.processes()),
            i64::from(self.spec.uwsgi.threads()),
        );
        208 + processes * (240 + 16 * threads)
    }

    fn resources(&self) -> ResourceRequirements {
        let workload = &self.spec.deployment;
        let is_unnamed = |resource| {
            workload
                .request(resource)
                .or(workload.limit(resource))
                .is_none()
        };
        let mut resources = workload.resources.clone();
        if is_unnamed("cpu") {
            resources
                .requests
                .get_or_insert_default()
                .insert("cpu".into(), Quantity("70m".into()));
        }
        if is_unnamed("memory") {
            for amounts in [&mut resources.requests, &mut resources.limits] {
                amounts.get_or_insert_default().insert(
                    "memory".into(),
                    Quantity(format!("{}Mi", self.default_mebibytes())),
                );
            }
        }
        resources
    }
}

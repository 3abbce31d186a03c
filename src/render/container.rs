//! The one container: uWSGI serving Horizon.

use k8s_openapi::{
    api::core::v1::ResourceRequirements, apimachinery::pkg::api::resource::Quantity,
};
use serde_json::{Value, json};

use super::{Dashboard, Inputs, LOGIN_PATH, PORT, PROBE_HOST, settings};
use crate::api::{kinds, non_empty};

pub const USER_ID: u32 = 42424;

impl Dashboard<'_> {
    pub(super) fn container(&self, inputs: &Inputs) -> Value {
        let key = &self.spec.secret_key_ref;
        let login_page = json!({
            "path": LOGIN_PATH,
            "port": PORT,
            "httpHeaders": [{"name": "Host", "value": PROBE_HOST}],
        });
        let pre_stop = format!("sleep {}", self.spec.deployment.pre_stop_seconds());
        json!({
            "name": "horizon",
            "image": self.spec.image.reference(),
            "imagePullPolicy": self.pull_policy(),
            "command": self.command(),
            "ports": [{"name": "horizon", "containerPort": PORT}],
            "env": [{
                "name": settings::KEY_VARIABLE,
                "valueFrom": {"secretKeyRef": {"name": inputs.name_of(kinds::SECRET, &key.name), "key": key.key()}},
            }],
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
            "volumeMounts": [
                {"name": "config", "mountPath": "/etc/openstack-dashboard/", "readOnly": true},
                {"name": "tmp", "mountPath": "/tmp"},
            ],
        })
    }

    fn pull_policy(&self) -> &str {
        let image = &self.spec.image;
        let by_reference =
            if non_empty(&image.digest).is_some() { "IfNotPresent" } else { "Always" };
        non_empty(&image.pull_policy)
            .or(non_empty(&self.options.default_pull_policy))
            .unwrap_or(by_reference)
    }

    fn command(&self) -> Vec<String> {
        let (address, static_map) =
            (format!(":{PORT}"), format!("/static={}", settings::STATIC_ROOT));
        let flags: [&[&str]; _] = [
            &["uwsgi", "--http", &address, "--module", "openstack_dashboard.wsgi"],
            &["--master", "--die-on-term", "--need-app", "--processes", "2", "--threads", "1"],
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
        flags.concat().into_iter().map(Into::into).collect()
    }

    fn resources(&self) -> ResourceRequirements {
        let workload = &self.spec.deployment;
        let is_unnamed =
            |resource| workload.request(resource).or(workload.limit(resource)).is_none();
        let mut resources = workload.resources.clone();
        if is_unnamed("cpu") {
            resources.requests.get_or_insert_default().insert("cpu".into(), Quantity("70m".into()));
        }
        if is_unnamed("memory") {
            for amounts in [&mut resources.requests, &mut resources.limits] {
                amounts.get_or_insert_default().insert("memory".into(), Quantity("720Mi".into()));
            }
        }
        resources
    }
}

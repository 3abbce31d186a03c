//! The daemons of a one-node cluster, and Keystone and Memcached beside it.

use std::{path::Path, process::Command, sync::Arc};

use anyhow::Result;
use serde_json::json;

use crate::{
    control_plane::{ControlPlane, Options},
    operator::{Outcome, cli},
    process::{Process, Sandbox, output_of},
    repository, tools, wait,
};

/// The bridge that `enter.sh` makes, in the node's own network namespace.
pub const ADDRESS: &str = "10.200.0.1";
const CNI_PLUGINS: &str = "/usr/lib/cni";
const SOCKET: &str = "/run/containerd/containerd.sock";

pub struct Machine {
    pub plane: Arc<ControlPlane>,
    /// A theme's archive, as a site would have it.
    pub theme: Vec<u8>,
    _backends: (Process, Sandbox),
}

pub fn python(install: &Path) -> Command {
    let mut python = Command::new(install.join("tools/bin/python"));
    python.arg(repository("e2e/horizon/for_node.py"));
    python
}

fn ctr(arguments: &str) -> Result<String> {
    output_of(
        Command::new("ctr")
            .args(["--address", SOCKET, "--namespace", "k8s.io"])
            .args(arguments.split(' ')),
    )
}

/// Gives the node an image as `bed.test/<name>`, with no registry.
pub fn import(name: &str, archive: &Path) -> Result<()> {
    let archive = archive.display();
    ctr(&format!(
        "images import --base-name bed.test/{name} {archive}"
    ))
    .map(drop)
}

impl Machine {
    /// Runs a command against the cluster, as its administrator.
    pub fn cli(&self, line: &str) -> Outcome {
        let kubeconfig = self.plane.admin_kubeconfig();
        cli(&format!("{line} --kubeconfig {}", kubeconfig.display()), "")
    }

    /// Registers the cluster as a target of its own operator.
    pub fn join(&self, name: &str, flags: &str) -> String {
        let url = format!("https://{ADDRESS}:{}", self.plane.port);
        let kubeconfig = self.plane.admin_kubeconfig_at(&url).to_string();
        let file = self.plane.sandbox.write("target.yaml", kubeconfig);
        let target = format!(
            "--namespaces openstack --target-kubeconfig {}",
            file.display()
        );
        self.cli(&format!("cluster join {name} {target} {flags}"))
            .ok()
    }

    pub async fn start(install: &Path) -> Result<Self> {
        let plane = ControlPlane::start_with(
            "cluster",
            Options {
                flags: "",
                unaudited: true,
                node_address: Some(ADDRESS.into()),
            },
        )
        .await?;
        let sandbox = Sandbox::new("backends")?;
        let backends = sandbox.spawn(
            "backends",
            python(install)
                .arg("serve")
                .arg(&sandbox.folder)
                .arg(ADDRESS)
                .arg(tools::find("kubectl")?)
                .arg("--kubeconfig")
                .arg(plane.admin_kubeconfig()),
        )?;
        configure(&plane.sandbox);
        plane.run_beside("containerd", "--config containerd.toml")?;
        wait::until(async || ctr("version").map_err(|error| error.to_string())).await;
        import("pause", &install.join("pause.tar"))?;
        plane.start_controllers("*")?;
        plane.run_beside(
            "kube-scheduler",
            "--kubeconfig=admin.yaml --leader-elect=false --secure-port=0",
        )?;
        plane.run_beside(
            "kubelet",
            &format!("--kubeconfig=admin.yaml --config=kubelet.json --node-ip={ADDRESS}"),
        )?;
        // Zero leaves the kernel's own limit alone.
        plane.run_beside(
            "kube-proxy",
            "--kubeconfig=admin.yaml --cluster-cidr=10.200.0.0/24 --conntrack-max-per-core=0",
        )?;
        plane
            .api("")
            .wait_for("Node", "node", |node| {
                crate::api::condition(node, "Ready")["status"] == "True"
            })
            .await;
        wait::until(async || {
            if backends.log().contains("serving") {
                Ok(())
            } else {
                Err(backends.log())
            }
        })
        .await;
        Ok(Self {
            plane,
            theme: std::fs::read(sandbox.folder.join("theme.tar.gz"))?,
            _backends: (backends, sandbox),
        })
    }
}

fn configure(sandbox: &Sandbox) {
    let folder = sandbox.folder.display();
    let bridge = json!({"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.200.0.0/24"}});
    sandbox.write(
        "cni/10.conflist",
        json!({"cniVersion": "1.0.0", "name": "bed", "plugins": [bridge]}).to_string(),
    );
    // Without restrict_oom_score_adj, no pod starts where root may not lower a score.
    let containerd = format!(
        "version = 2\nroot = '{folder}/containerd'\ndisabled_plugins = ['io.containerd.internal.v1.opt']\n\
         [plugins.'io.containerd.grpc.v1.cri']\nrestrict_oom_score_adj = true\nsandbox_image = 'bed.test/pause:1'\n\
         cni = {{ bin_dir = '{CNI_PLUGINS}', conf_dir = '{folder}/cni' }}\n"
    );
    sandbox.write("containerd.toml", containerd);
    let kubelet = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "protectKernelDefaults": true,
        "failSwapOn": false,
        // `for_node.py` answers there, for the names of the Services and the Ingresses.
        "clusterDNS": [ADDRESS],
        "clusterDomain": "cluster.local",
        "volumePluginDir": format!("{folder}/flex"),
        "containerRuntimeEndpoint": format!("unix://{SOCKET}"),
        "authentication": {"x509": {"clientCAFile": format!("{folder}/ca.crt")}},
        // The disk is the host's, however full; the images can't be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "100Mi"},
    });
    sandbox.write("kubelet.json", kubelet.to_string());
}

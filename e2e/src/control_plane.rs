//! One cluster without nodes: an etcd and a kube-apiserver of its own.

use std::{
    path::PathBuf,
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use rcgen::KeyPair;
use serde_json::{Value, json};

use crate::{
    api::Api,
    egress::Egress,
    pki::{self, Authority, Pair},
    process::{self, Process, Sandbox, Signal, free_port},
    text, tools,
};

const ISSUER: &str = "https://testbed.invalid";
const START_DEADLINE: Duration = Duration::from_mins(4);

/// What differs from the usual cluster, which is on loopback and audited.
#[derive(Default)]
pub struct Options {
    pub unaudited: bool,
    /// More of the API server's flags.
    pub flags: &'static str,
    /// The address of a cluster that has a real network, in place of the egress tunnel.
    pub node_address: Option<String>,
}

pub struct ControlPlane {
    api_server: Mutex<Option<Process>>,
    others: Mutex<Vec<Process>>,
    flags: Vec<String>,
    admin_token: String,
    token_key: KeyPair,
    pub port: u16,
    pub authority: Authority,
    pub serving: Pair,
    pub egress: Egress,
    pub sandbox: Sandbox,
}

impl ControlPlane {
    pub async fn start(name: &str) -> Result<Arc<Self>> {
        Self::start_with(name, Options::default()).await
    }

    pub async fn start_with(name: &str, options: Options) -> Result<Arc<Self>> {
        let (sandbox, authority, token_key) = (
            Sandbox::new(name)?,
            Authority::new()?,
            KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?,
        );
        let names = [
            "127.0.0.1",
            "localhost",
            "api.testbed.invalid",
            "api.localhost",
            "10.96.0.1",
        ];
        let serving = authority.issue(
            &names
                .into_iter()
                .chain(options.node_address.as_deref())
                .collect::<Vec<_>>(),
        )?;
        let admin_token = format!("admin-{:032x}", fastrand::u128(..));
        sandbox.write("ca.crt", authority.pem());
        sandbox.write("server.crt", &serving.certificate);
        sandbox.write("server.key", &serving.key);
        sandbox.write("sa.key", token_key.serialize_pem());
        sandbox.write("sa.pub", token_key.public_key_pem());
        sandbox.write(
            "tokens.csv",
            format!("{admin_token},admin,admin,system:masters\n"),
        );

        let (etcd, etcd_url) = start_etcd(&sandbox, "etcd")?;
        let (port, egress) = (free_port(), Egress::default());
        let mut flags = format!(
            "--etcd-servers={etcd_url} --secure-port={port} --tls-cert-file=server.crt --tls-private-key-file=server.key \
             --client-ca-file=ca.crt --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer={ISSUER} \
             --service-account-key-file=sa.pub --service-account-signing-key-file=sa.key --service-cluster-ip-range=10.96.0.0/16 \
             --enable-admission-plugins=OwnerReferencesPermissionEnforcement "
        );
        let network = if let Some(address) = &options.node_address {
            format!(
                "--advertise-address={address} --kubelet-client-certificate=server.crt --kubelet-client-key=server.key \
                 --kubelet-preferred-address-types=InternalIP "
            )
        } else {
            let selector = egress.serve(&sandbox.folder.join("egress.sock"))?;
            sandbox.write("egress.json", selector.to_string());
            "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
             --egress-selector-config-file=egress.json --disable-admission-plugins=ServiceAccount "
                .into()
        };
        flags += &network;
        flags += options.flags;
        flags += " ";
        if !options.unaudited {
            let rules = json!([{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}, {"level": "None"}]);
            let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules});
            sandbox.write("audit.json", policy.to_string());
            flags += "--audit-policy-file=audit.json --audit-log-path=audit.log";
        }
        let flags = flags.split_whitespace().map(Into::into).collect();
        let (api_server, others) = (Mutex::new(None), Mutex::new(vec![etcd]));
        let plane = Arc::new(Self {
            api_server,
            others,
            flags,
            admin_token,
            token_key,
            port,
            authority,
            serving,
            egress,
            sandbox,
        });
        plane.sandbox.write(
            "admin.yaml",
            plane.admin_kubeconfig_at(&plane.url()).to_string(),
        );
        plane.resume().await?;
        Ok(plane)
    }

    /// Starts the API server, with the data that it had.
    pub async fn resume(self: &Arc<Self>) -> Result<()> {
        let process = self.sandbox.spawn(
            "kube-apiserver",
            Command::new(tools::find("kube-apiserver")?).args(&self.flags),
        )?;
        *self.api_server.lock() = Some(process);
        let (api, started) = (self.api("default"), Instant::now());
        while api.read("/readyz").await.is_err()
            || api.read("/api/v1/namespaces/kube-system").await.is_err()
        {
            if let Some(process) = self.api_server.lock().as_mut()
                && let Some(status) = process.exit_status()
            {
                bail!("kube-apiserver ended ({status}):\n{}", process.log_tail());
            }
            ensure!(
                started.elapsed() < START_DEADLINE,
                "kube-apiserver did not become ready"
            );
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }

    /// Starts a second API server on a copy of the data, as a backup of this moment would restore it.
    /// Gives its URL, and an administrator's client.
    pub async fn fork(self: &Arc<Self>, namespace: &str) -> Result<(String, Api)> {
        let (port, folder) = (free_port(), format!("etcd-{}", fastrand::u32(..)));
        self.others.lock()[0].signal(Signal::STOP);
        let copied = process::output_of(
            Command::new("cp")
                .args(["-R", "etcd", &folder])
                .current_dir(&self.sandbox.folder),
        );
        self.others.lock()[0].signal(Signal::CONT);
        copied?;
        let (etcd, etcd_url) = start_etcd(&self.sandbox, &folder)?;
        self.others.lock().push(etcd);
        let kept = self
            .flags
            .iter()
            .filter(|flag| !flag.starts_with("--etcd-servers"));
        let flags = kept.cloned().collect::<Vec<_>>().join(" ");
        self.run_beside(
            "kube-apiserver",
            &format!("{flags} --etcd-servers={etcd_url} --secure-port={port}"),
        )?;
        let url = format!("https://127.0.0.1:{port}");
        let api = Api::new(self.clone(), &self.admin_kubeconfig_at(&url), namespace);
        crate::wait::until(async || api.read("/readyz").await).await;
        Ok((url, api))
    }

    pub fn stop(&self) {
        self.api_server.lock().take();
    }

    pub fn signal(&self, signal: Signal) {
        self.api_server
            .lock()
            .iter()
            .for_each(|process| process.signal(signal));
    }

    /// Starts some of kube-controller-manager's controllers, such as "garbagecollector".
    pub fn start_controllers(&self, controllers: &str) -> Result<()> {
        let flags = format!(
            "--kubeconfig=admin.yaml --leader-elect=false --secure-port=0 --root-ca-file=ca.crt \
             --service-account-private-key-file=sa.key --flex-volume-plugin-dir=flex --controllers={controllers}"
        );
        self.run_beside("kube-controller-manager", &flags)
    }

    /// Runs a program in the cluster's folder, for as long as the cluster lasts.
    pub fn run_beside(&self, program: &str, flags: &str) -> Result<()> {
        let process = self.sandbox.spawn(
            program,
            Command::new(tools::find(program)?).args(flags.split_whitespace()),
        )?;
        self.others.lock().push(process);
        Ok(())
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    pub fn kubeconfig(&self, server: &str, user: Value) -> Value {
        let cluster = json!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(self.authority.pem())});
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "bed", "cluster": cluster}],
            "users": [{"name": "bed", "user": user}],
            "contexts": [{"name": "bed", "context": {"cluster": "bed", "user": "bed"}}],
            "current-context": "bed",
        })
    }

    pub fn admin_kubeconfig_at(&self, server: &str) -> Value {
        self.kubeconfig(server, json!({"token": self.admin_token}))
    }

    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.sandbox.folder.join("admin.yaml")
    }

    /// An administrator's client, for one namespace.
    pub fn api(self: &Arc<Self>, namespace: &str) -> Api {
        Api::new(
            self.clone(),
            &self.admin_kubeconfig_at(&self.url()),
            namespace,
        )
    }

    /// A service account's token with any times; the API server issues none under ten minutes.
    pub fn token(&self, account: &Value, issued: i64, expires: i64) -> String {
        let (namespace, name) = (
            text(&account["metadata"]["namespace"]),
            text(&account["metadata"]["name"]),
        );
        let claims = json!({
            "iss": ISSUER,
            "aud": [ISSUER],
            "sub": format!("system:serviceaccount:{namespace}:{name}"),
            "iat": issued,
            "exp": expires,
            "kubernetes.io": {"namespace": namespace, "serviceaccount": {"name": name, "uid": account["metadata"]["uid"]}},
        });
        pki::sign_token(&self.token_key, &claims)
    }

    /// The requests of a service account, given as namespace/name, from the API server's audit log.
    pub fn requests_of(&self, account: &str) -> Vec<Value> {
        let user = format!("\"system:serviceaccount:{}\"", account.replace('/', ":"));
        let log = process::read(&self.sandbox.folder.join("audit.log"));
        log.lines()
            .filter(|line| line.contains(&user))
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    /// Its writes, as "verb path".
    pub fn writes_of(&self, account: &str) -> Vec<String> {
        let requests = self.requests_of(account);
        let writes = requests
            .iter()
            .filter(|request| !["get", "list", "watch"].contains(&text(&request["verb"])));
        writes
            .map(|request| {
                format!(
                    "{} {}",
                    text(&request["verb"]),
                    text(&request["requestURI"])
                )
            })
            .collect()
    }
}

fn start_etcd(sandbox: &Sandbox, folder: &str) -> Result<(Process, String)> {
    let [client, peer] = [free_port(), free_port()].map(|port| format!("http://127.0.0.1:{port}"));
    let flags = format!(
        "--data-dir={folder} --unsafe-no-fsync --listen-client-urls={client} --advertise-client-urls={client} \
         --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
    );
    Ok((
        sandbox.spawn(
            "etcd",
            Command::new(tools::find("etcd")?).args(flags.split_whitespace()),
        )?,
        client,
    ))
}

//! What may stand between the hub and an API server: a real nginx, and a real `ssh -R`.

use std::process::Command;

use anyhow::Result;
use tokio::net::TcpStream;

use crate::{
    control_plane::ControlPlane,
    process::{self, Process, Sandbox, free_port, output_of},
    tools, wait,
};

async fn listening(port: u16, process: &Process) {
    wait::until(async || {
        TcpStream::connect(("127.0.0.1", port))
            .await
            .map_err(|_| process.log_tail())
    })
    .await;
}

/// Its default server logs the credential of whatever it gets, and answers 404.
pub struct Nginx {
    /// Routes by `Host` and by path, as Rancher does.
    pub by_host: String,
    /// Takes any `Host`, and replaces it.
    pub rewriting: String,
    _process: Process,
    sandbox: Sandbox,
}

impl Nginx {
    pub async fn start(plane: &ControlPlane) -> Result<Self> {
        let sandbox = Sandbox::new("nginx")?;
        sandbox.write("tls.crt", &plane.serving.certificate);
        sandbox.write("tls.key", &plane.serving.key);
        let (routed, open, upstream) = (free_port(), free_port(), plane.url());
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|it| format!("{it}_temp_path {it};"))
            .concat();
        let config = format!(
            "daemon off; master_process off; user root root; pid pid; events {{}}
             http {{
               {temporary}
               log_format credential $http_authorization; access_log off;
               ssl_certificate tls.crt; ssl_certificate_key tls.key;
               proxy_http_version 1.1; proxy_buffering off; http2 on;
               server {{ listen 127.0.0.1:{routed} ssl default_server; access_log strays credential; return 404; }}
               server {{
                 listen 127.0.0.1:{routed} ssl; server_name 127.0.0.1;
                 location /k8s/clusters/a/ {{ proxy_pass {upstream}/; proxy_set_header Host $host; }}
               }}
               server {{ listen 127.0.0.1:{open} ssl; location / {{ proxy_pass {upstream}; }} }}
             }}");
        let mut nginx = Command::new(tools::pinned("nginx")?);
        nginx
            .args(["-e", "stderr", "-c"])
            .arg(sandbox.write("nginx.conf", config))
            .arg("-p")
            .arg(&sandbox.folder);
        let process = sandbox.spawn("nginx", &mut nginx)?;
        listening(open, &process).await;
        Ok(Self {
            by_host: format!("https://127.0.0.1:{routed}/k8s/clusters/a"),
            rewriting: format!("https://127.0.0.1:{open}"),
            _process: process,
            sandbox,
        })
    }

    /// The Authorization header, or a dash, of each request that went astray.
    pub fn strays(&self) -> String {
        process::read(&self.sandbox.folder.join("strays"))
    }
}

/// The recipe of `docs/clusters.md`: an sshd beside the hub, which the cluster's side dials.
pub struct Tunnel {
    /// Where the hub reaches the cluster. The server's certificate doesn't name this address.
    pub url: String,
    client: Option<Process>,
    ports: Ports,
    _server: Process,
    sandbox: Sandbox,
}

struct Ports {
    sshd: u16,
    entrance: u16,
    api_server: u16,
}

const ENTRANCE: &str = "127.0.0.2";

impl Tunnel {
    pub async fn start(plane: &ControlPlane) -> Result<Self> {
        let sandbox = Sandbox::new("tunnel")?;
        let ports = Ports {
            sshd: free_port(),
            entrance: free_port(),
            api_server: plane.port,
        };
        for key in ["host", "edge"] {
            output_of(
                Command::new(tools::pinned("ssh-keygen")?)
                    .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                    .arg(sandbox.folder.join(key)),
            )?;
        }
        let [host, edge] =
            ["host.pub", "edge.pub"].map(|name| process::read(&sandbox.folder.join(name)));
        let (folder, Ports { sshd, entrance, .. }) = (sandbox.folder.display(), &ports);
        sandbox.write("known_hosts", format!("[127.0.0.1]:{sshd} {host}"));
        sandbox.write(
            "authorized_keys",
            format!("restrict,port-forwarding,permitlisten=\"{ENTRANCE}:{entrance}\" {edge}"),
        );
        let config = format!(
            "ListenAddress 127.0.0.1:{sshd}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/authorized_keys\nPidFile none\nStrictModes no\n\
             AuthenticationMethods publickey\nAllowTcpForwarding remote\nGatewayPorts clientspecified\nMaxSessions 0\nClientAliveInterval 5\nClientAliveCountMax 2\n"
        );
        let mut server = unprivileged("sshd")?;
        server
            .args(["-D", "-e", "-f"])
            .arg(sandbox.write("sshd_config", config));
        let server = sandbox.spawn("sshd", &mut server)?;
        listening(ports.sshd, &server).await;
        let mut tunnel = Self {
            url: format!("https://{ENTRANCE}:{}", ports.entrance),
            client: None,
            ports,
            _server: server,
            sandbox,
        };
        tunnel.dial().await?;
        Ok(tunnel)
    }

    pub async fn dial(&mut self) -> Result<()> {
        let Ports {
            sshd,
            entrance,
            api_server,
        } = self.ports;
        let flags = format!(
            "-F none -N -i edge -p {sshd} -o UserKnownHostsFile=known_hosts -o BatchMode=yes -o ExitOnForwardFailure=yes \
             -o ServerAliveInterval=5 -o ServerAliveCountMax=2 -R {ENTRANCE}:{entrance}:127.0.0.1:{api_server} 127.0.0.1"
        );
        // While the server still holds the port for a lost client, ssh exits, as it would in its pod.
        let mut command = unprivileged("ssh")?;
        command.args(flags.split(' '));
        wait::until(async || {
            if self
                .client
                .as_mut()
                .is_none_or(|client| client.exit_status().is_some())
            {
                self.client = self.sandbox.spawn("ssh", &mut command).ok();
            }
            let logs =
                ["ssh.log", "sshd.log"].map(|name| process::read(&self.sandbox.folder.join(name)));
            TcpStream::connect((ENTRANCE, entrance))
                .await
                .map_err(|_| logs.concat())
        })
        .await;
        Ok(())
    }

    /// As when a NAT forgets the connection: nothing is closed, and no byte moves.
    pub fn freeze(&self) {
        self.client
            .iter()
            .for_each(|client| client.signal(process::Signal::STOP));
    }

    pub fn hang_up(&mut self) {
        self.client = None;
    }
}

/// Root's sshd needs a user and a folder of its own on the machine, so root poses as nobody.
fn unprivileged(program: &str) -> Result<Command> {
    let program = tools::pinned(program)?;
    if !rustix::process::geteuid().is_root() {
        return Ok(Command::new(program));
    }
    let mut command = Command::new("unshare");
    command
        .args(["--user", "--map-user=65534", "--map-group=65534"])
        .arg(program);
    Ok(command)
}

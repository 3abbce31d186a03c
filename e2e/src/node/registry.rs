//! A real registry on the loopback of the node's own network, under the name that the manual uses.

use std::{path::Path, process::Command};

use anyhow::Result;
use serde_json::json;
use tokio::net::TcpStream;

use crate::{
    pki::Authority,
    process::{Process, Sandbox, output_of},
    tools, wait,
};

pub const NAME: &str = "registry.example.com";
pub const CA_FILE: &str = "registry-ca.crt";

/// Fetches the program, and writes the certificate and its CA into the folder.
pub fn prepare(shared: &Sandbox) -> Result<()> {
    tools::find("docker-registry")?;
    let authority = Authority::new()?;
    let pair = authority.issue(&[NAME])?;
    shared.write(CA_FILE, authority.pem());
    shared.write("registry.crt", pair.certificate);
    shared.write("registry.key", pair.key);
    Ok(())
}

/// Only for a process in the node's namespaces, since it replaces their `/etc/hosts`.
pub async fn start(shared: &Path, sandbox: &Sandbox) -> Result<Process> {
    let hosts = sandbox.write(
        "hosts",
        format!("127.0.0.1 localhost api.localhost {NAME}\n"),
    );
    output_of(
        Command::new("mount")
            .arg("--bind")
            .arg(hosts)
            .arg("/etc/hosts"),
    )?;

    let tls =
        json!({"certificate": shared.join("registry.crt"), "key": shared.join("registry.key")});
    let config = json!({
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": sandbox.folder.join("blobs")}},
        "http": {"addr": "127.0.0.1:443", "tls": tls},
    });
    let mut registry = Command::new(tools::find("docker-registry")?);
    registry
        .arg("serve")
        .arg(sandbox.write("registry.json", config.to_string()));
    let registry = sandbox.spawn("registry", &mut registry)?;
    wait::until(async || {
        TcpStream::connect("127.0.0.1:443")
            .await
            .map_err(|_| registry.log())
    })
    .await;
    Ok(registry)
}

//! An API server's way into its cluster network. The bed has no such network, so the API server
//! is told to tunnel through this socket, which leads each known address to a loopback port.
//! No packet is ever sent to a pod's or a Service's address.

use std::{collections::HashMap, path::Path, sync::Arc};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream, UnixListener},
};

use crate::background;

#[derive(Clone, Default)]
pub struct Egress(Arc<Mutex<HashMap<String, Vec<u16>>>>);

impl Egress {
    /// Gives the API server's EgressSelectorConfiguration.
    pub fn serve(&self, socket: &Path) -> Result<Value> {
        let _context = background().enter();
        let (listener, egress) = (UnixListener::bind(socket)?, self.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(egress.clone().tunnel(client));
            }
        });
        let connection =
            json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": socket}}});
        Ok(json!({
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        }))
    }

    /// The same routes as an HTTP proxy, on the port that it gives.
    pub async fn serve_as_proxy(&self) -> Result<u16> {
        let (listener, egress) = (TcpListener::bind("127.0.0.1:0").await?, self.clone());
        let port = listener.local_addr()?.port();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(egress.clone().tunnel(client));
            }
        });
        Ok(port)
    }

    /// Connections to `address`, as host:port, go to any of these ports.
    pub fn route(&self, address: &str, ports: &[u16]) {
        self.0.lock().insert(address.into(), ports.into());
    }

    async fn tunnel(self, client: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
        let (mut client, mut head) = (BufReader::new(client), String::new());
        while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
        let address = head.split(' ').nth(1).context("no CONNECT")?;
        let port = self
            .0
            .lock()
            .get(address)
            .and_then(|ports| fastrand::choice(ports).copied());
        let server = async {
            anyhow::Ok(TcpStream::connect(("127.0.0.1", port.context("no route")?)).await?)
        };
        let Ok(mut server) = server.await else {
            return Ok(client
                .write_all(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
                .await?);
        };
        server.set_nodelay(true)?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await?;
        Ok(())
    }
}

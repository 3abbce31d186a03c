//! Runs a plugin once, within its deadline and the limit on its output.

use std::{collections::BTreeMap, path::PathBuf, process::Stdio, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::config::AuthInfo;
use rustix::process::{Pid, Signal, kill_process_group};
use secrecy::{ExposeSecret, SecretString, zeroize::Zeroizing};
use serde::Deserialize;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::Command,
    sync::Semaphore,
    time::{sleep, timeout},
};

use crate::meta::limits::{self, PLUGIN_OUTPUT_BYTES};

const MOST_COMPLAINT_CHARS: usize = 300;

/// A cloud's plugin takes tens of MiB, so a restart must not start one for every cluster at once.
static STARTING: Semaphore = Semaphore::const_new(4);
/// A plugin that takes longer is probably waiting, and lets the next one start.
const START_TIME: Duration = Duration::from_secs(1);
static RUNNING: Semaphore = Semaphore::const_new(16);
/// Runs that follow a failure, which so leave most of `RUNNING` to the other clusters.
static RETRYING: Semaphore = Semaphore::const_new(4);

pub struct Call {
    pub name: String,
    pub command: PathBuf,
    pub arguments: Vec<String>,
    /// On top of the operator's own, which is where a cloud puts a pod's identity.
    pub environment: BTreeMap<String, String>,
    pub deadline: Duration,
}

/// The `status` of an ExecCredential.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issued {
    token: Option<SecretString>,
    client_certificate_data: Option<String>,
    client_key_data: Option<SecretString>,
    expiration_timestamp: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// Our own words, which any status may show.
    pub message: String,
    /// The end of the plugin's stderr, which is only for the administrator.
    pub complaint: String,
}

/// Ends a plugin and whatever it has started, also when its cluster is dropped meanwhile.
struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

impl Call {
    /// `run`, for a plugin that has failed the last time.
    pub async fn retry(&self) -> Result<Issued, Failure> {
        let _retrying = RETRYING.acquire().await;
        self.run().await
    }

    pub async fn run(&self) -> Result<Issued, Failure> {
        let _running = RUNNING.acquire().await;
        let starting = STARTING.acquire().await;
        let let_the_next_start = async move {
            sleep(START_TIME).await;
            drop(starting);
            std::future::pending().await
        };
        let mut stderr = Vec::new();
        let ending = tokio::select! {
            ending = timeout(self.deadline, self.output(&mut stderr)) => ending,
            never = let_the_next_start => never,
        };
        let output = ending.unwrap_or_else(|_| {
            Err(format!(
                "gave no answer within {} s",
                self.deadline.as_secs()
            ))
        });
        output
            .and_then(|stdout| Issued::parse(&stdout))
            .map_err(|problem| Failure {
                message: format!("plugin {} {problem}", self.name),
                complaint: last_line(&stderr),
            })
    }

    async fn output(&self, stderr: &mut Vec<u8>) -> Result<Zeroizing<Vec<u8>>, String> {
        let mut child = Command::new(&self.command)
            .args(&self.arguments)
            .envs(&self.environment)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .map_err(|error| format!("can't be started: {error}"))?;
        let mut group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let mut stdout = Zeroizing::new(Vec::new());
        tokio::try_join!(
            read_within_limit(child.stdout.take(), &mut stdout),
            read_within_limit(child.stderr.take(), stderr)
        )?;
        let status = child
            .wait()
            .await
            .map_err(|error| format!("was lost: {error}"))?;
        // The plugin's id may now be given to another process.
        group.0 = None;
        if status.success() {
            Ok(stdout)
        } else {
            Err(format!("failed ({status})"))
        }
    }
}

async fn read_within_limit(
    pipe: Option<impl AsyncRead + Unpin>,
    bytes: &mut Vec<u8>,
) -> Result<(), String> {
    let Some(pipe) = pipe else { return Ok(()) };
    let mut limited = pipe.take(PLUGIN_OUTPUT_BYTES as u64 + 1);
    let read = limited.read_to_end(bytes).await;
    read.map_err(|error| format!("can't be read: {error}"))?;
    if limited.limit() == 0 {
        return Err(format!(
            "printed more than {}",
            limits::size(PLUGIN_OUTPUT_BYTES)
        ));
    }
    Ok(())
}

fn last_line(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let line = text.trim_end().lines().next_back().unwrap_or_default();
    line.chars().take(MOST_COMPLAINT_CHARS).collect()
}

impl Issued {
    fn parse(stdout: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct ExecCredential {
            status: Issued,
        }
        let ExecCredential { mut status } =
            serde_json::from_slice(stdout).map_err(|_| "printed no ExecCredential in JSON")?;
        status
            .token
            .take_if(|token| token.expose_secret().is_empty());
        status.client_certificate_data.take_if(|pem| pem.is_empty());
        match &status.token {
            Some(token) if !token.expose_secret().chars().all(|c| c.is_ascii_graphic()) => {
                Err("gave a token with a blank or a character that is not ASCII".into())
            }
            None if status.client_certificate_data.is_none() => {
                Err("gave neither a token nor a client certificate".into())
            }
            _ => Ok(status),
        }
    }

    pub fn expiry(&self) -> Option<Timestamp> {
        self.expiration_timestamp.as_ref().map(|time| time.0)
    }

    pub fn put_into(&self, user: &mut AuthInfo) {
        user.token.clone_from(&self.token);
        if let (Some(certificate), Some(key)) =
            (&self.client_certificate_data, &self.client_key_data)
        {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key.expose_secret()).into());
        }
    }
}

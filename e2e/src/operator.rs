//! The operator's binary: as a command, and as a running process.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    control_plane::ControlPlane,
    process::{Process, Sandbox, Signal, free_port},
    tools, wait,
};

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// The output of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The complaint of a command that must have failed.
    #[track_caller]
    pub fn refusal(self) -> String {
        assert_eq!(self.code, 1, "{}{}", self.stdout, self.stderr);
        self.stderr
    }
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Outcome {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("the program starts");
    // A program may refuse its input before it has read all of it.
    let _ = child
        .stdin
        .take()
        .map(|mut stdin| stdin.write_all(input.as_ref()));
    let output = child.wait_with_output().expect("the program ends");
    let text = |bytes| String::from_utf8(bytes).expect("UTF-8");
    Outcome {
        code: output.status.code().unwrap_or(-1),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Runs `horizon-operator` with the words of `line`, and `input` on stdin.
pub fn cli(line: &str, input: impl AsRef<[u8]>) -> Outcome {
    run(
        Command::new(tools::operator()).args(line.split_whitespace()),
        input,
    )
}

pub fn crds() -> Vec<serde_json::Value> {
    crate::documents(&cli("crds", "").ok())
}

/// A GET of a plain HTTP server on loopback: the status, or 0, and the body.
pub async fn http_get(port: u16, path: &str) -> (u16, String) {
    http_request(port, &format!("GET {path}"), "localhost").await
}

/// The same of a method and a path, with this `Host`.
pub async fn http_request(port: u16, request: &str, host: &str) -> (u16, String) {
    let exchange = async {
        let (mut stream, mut answer) = (
            TcpStream::connect(("127.0.0.1", port)).await.ok()?,
            Vec::new(),
        );
        stream
            .write_all(format!("{request} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes())
            .await
            .ok()?;
        stream.read_to_end(&mut answer).await.ok()?;
        let answer = String::from_utf8_lossy(&answer);
        Some((
            answer.split(' ').nth(1)?.parse().ok()?,
            answer.split_once("\r\n\r\n")?.1.into(),
        ))
    };
    exchange.await.unwrap_or_default()
}

/// Starts `ui` on all namespaces of a hub, and gives its port. It has not been waited for.
pub fn spawn_ui(hub: &ControlPlane) -> anyhow::Result<(Process, u16)> {
    let (port, mut ui) = (free_port(), Command::new(tools::operator()));
    ui.args([
        "ui",
        "-A",
        "--no-open",
        &format!("--port={port}"),
        "--kubeconfig",
    ]);
    Ok((
        hub.sandbox.spawn("ui", ui.arg(hub.admin_kubeconfig()))?,
        port,
    ))
}

/// The sum of the series of this name whose labels hold all of `parts`, in a page of metrics.
pub fn sum_of(page: &str, name: &str, parts: &[&str]) -> f64 {
    let is_match = |line: &&str| {
        line.split(['{', ' ']).next() == Some(name) && parts.iter().all(|part| line.contains(part))
    };
    page.lines()
        .filter(is_match)
        .filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
        .fold(0.0, |sum, value| sum + value)
}

pub struct Operator {
    pub process: Process,
    pub metrics_port: u16,
    pub health_port: u16,
    command: Command,
    sandbox: Sandbox,
}

impl Operator {
    /// Its ports replace any that `flags` name. It has only been started, not waited for.
    pub fn spawn(kubeconfig: &Path, own_namespace: &str, flags: &[String]) -> Self {
        Self::spawn_binary(tools::operator(), kubeconfig, own_namespace, flags)
    }

    pub fn spawn_binary(
        binary: &Path,
        kubeconfig: &Path,
        own_namespace: &str,
        flags: &[String],
    ) -> Self {
        let (sandbox, metrics_port, health_port) = (
            Sandbox::new("operator").expect("a sandbox"),
            free_port(),
            free_port(),
        );
        let mut command = Command::new(binary);
        command
            .arg("run")
            .arg("--kubeconfig")
            .arg(kubeconfig)
            .env("POD_NAMESPACE", own_namespace);
        command.args(flags).args([
            format!("--metrics-bind-address=127.0.0.1:{metrics_port}"),
            format!("--health-probe-bind-address=127.0.0.1:{health_port}"),
        ]);
        // The most talkative level, so that a leak of a secret would show.
        if cfg!(debug_assertions) {
            command.env("RUST_LOG", "info,horizon_operator=trace,kube_client=trace");
        }
        let process = sandbox
            .spawn("operator", &mut command)
            .expect("the operator starts");
        Self {
            process,
            metrics_port,
            health_port,
            command,
            sandbox,
        }
    }

    pub async fn ready(mut self) -> Self {
        self.wait_until_ready().await;
        self
    }

    pub async fn wait_until_ready(&mut self) {
        wait::until(async || {
            assert!(
                self.process.exit_status().is_none(),
                "the operator has ended"
            );
            let (code, why) = http_get(self.health_port, "/readyz").await;
            if code == 200 {
                Ok(())
            } else {
                Err(format!("the operator is not ready: {why}"))
            }
        })
        .await;
    }

    /// Sends a signal and gives the exit code, if it has one.
    pub async fn stop(&mut self, signal: Signal) -> Option<i32> {
        self.process.signal(signal);
        self.ended().await
    }

    pub async fn ended(&mut self) -> Option<i32> {
        wait::until(async || {
            self.process
                .exit_status()
                .ok_or("the operator is still running".into())
        })
        .await
        .code()
    }

    /// Starts it again, with the same flags and log.
    pub fn respawn(&mut self) {
        self.process = self
            .sandbox
            .spawn("operator", &mut self.command)
            .expect("the operator starts");
    }

    pub async fn restart(&mut self) {
        self.stop(Signal::KILL).await;
        self.respawn();
        self.wait_until_ready().await;
    }

    /// Fails if the process has ever taken much memory, whatever it was sent. Gives its peak, in MiB.
    pub fn assert_within_memory_limit(&self) -> f64 {
        let limit = 512.0;
        let peak = ProcessUsage::of(self).peak_mebibytes;
        println!("peak memory: {peak:.0} MiB");
        assert!(peak < limit, "{peak:.0} MiB are past the limit of {limit}");
        peak
    }

    pub async fn metrics(&self) -> String {
        http_get(self.metrics_port, "/metrics").await.1
    }

    pub async fn metric(&self, name: &str, parts: &[&str]) -> f64 {
        sum_of(&self.metrics().await, name, parts)
    }

    /// A gauge follows a status only once the operator has read the reply to its write.
    pub async fn metric_reaches(&self, name: &str, parts: &[&str], wanted: f64) {
        wait::until(async || match self.metric(name, parts).await {
            value if value.total_cmp(&wanted).is_eq() => Ok(()),
            value => Err(format!("{name} is {value}, not {wanted}")),
        })
        .await;
    }

    /// Waits for this many more passes; with a short --sync-period, a window in which to see no write.
    pub async fn passes(&self, count: u32) {
        let passes = async || {
            self.metric(
                "horizon_operator_reconcile_duration_seconds_count",
                &["\"Secrets\""],
            )
            .await
        };
        let goal = passes().await + f64::from(count);
        wait::that("more passes", async || passes().await >= goal).await;
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "--- the operator's log ends with:\n{}",
                self.process.log_tail()
            );
        }
    }
}

/// Of the operator, without the cost of a scrape.
pub struct ProcessUsage {
    pub cpu_seconds: f64,
    pub mebibytes: f64,
    pub peak_mebibytes: f64,
}

impl ProcessUsage {
    pub fn of(operator: &Operator) -> Self {
        const TICKS_PER_SECOND: f64 = 100.0;
        let file =
            |name| crate::process::read(format!("/proc/{}/{name}", operator.process.id()).as_ref());
        let (stat, status) = (file("stat"), file("status"));
        let number = |text: &str, index| -> f64 {
            let word = text.split_whitespace().nth(index);
            word.and_then(|word| word.parse().ok())
                .expect("the operator runs")
        };
        let mebibytes = |name| number(status.split_once(name).unwrap_or_default().1, 0) / 1024.0;
        Self {
            cpu_seconds: (number(&stat, 13) + number(&stat, 14)) / TICKS_PER_SECOND,
            mebibytes: mebibytes("VmRSS:"),
            peak_mebibytes: mebibytes("VmHWM:"),
        }
    }
}

//! Child processes and a scratch folder that can't outlive this process, however it ends.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    net::TcpListener,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

/// A process group and its folder. A reaper outside the group waits for our end of its pipe to
/// close, which happens on a drop, a Ctrl-C and a SIGKILL alike.
pub struct Sandbox {
    pub folder: PathBuf,
    anchor: Child,
    reaper: Child,
}

impl Sandbox {
    pub fn new(name: &str) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(&format!("horizon-{name}-"))
            .tempdir()?
            .keep();
        let shell = |script: &str| {
            let mut shell = Command::new("sh");
            shell
                .args(["-c", script, "sh"])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0);
            shell
        };
        // It keeps the group's id ours until the reaper has used it.
        let anchor = shell("exec sleep 2147483647").spawn()?;
        let reap = r#"read -r _; kill -s KILL -- "-$1"; rm -rf "$2" || { sleep 1; rm -rf "$2"; }"#;
        let reaper = shell(reap)
            .arg(anchor.id().to_string())
            .arg(&folder)
            .spawn()?;
        Ok(Self {
            folder,
            anchor,
            reaper,
        })
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))
            .and_then(|()| fs::write(&path, content))
            .expect("a writable folder");
        path
    }

    /// Starts a program in the folder, with its output appended to `<name>.log`.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        let log = self.folder.join(format!("{name}.log"));
        let output = File::options().create(true).append(true).open(&log)?;
        command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output);
        let child = command
            .process_group(self.anchor.id().try_into()?)
            .spawn()
            .with_context(|| format!("can't start {name}"))?;
        Ok(Process { child, log })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        drop(self.reaper.stdin.take());
        let _ = (self.reaper.wait(), self.anchor.wait());
    }
}

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("our own child");
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub fn log(&self) -> String {
        read(&self.log)
    }

    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }
}

impl Drop for Process {
    /// SIGKILL: an API server takes a minute to stop in order.
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// A program's stdout, or an error with its stderr.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command
        .output()
        .with_context(|| format!("can't run {program}"))?;
    let (stdout, stderr) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    ensure!(
        output.status.success(),
        "{program} failed ({}):\n{stdout}{stderr}",
        output.status
    );
    Ok(stdout.into_owned())
}

/// From below the ephemeral range, so that no outgoing connection takes it before its server does.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut candidates = std::iter::repeat_with(|| fastrand::u16(10_000..32_000));
    candidates
        .find(|port| GIVEN.lock().insert(*port) && TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap_or_default()
}

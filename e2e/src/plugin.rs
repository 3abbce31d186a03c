//! A credential plugin that prints what a test has left in its folder.

use std::{fs, path::PathBuf};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{process, world::World};

/// Its one argument is an account's name. It hangs for an account that has no credential.
const SCRIPT: &str =
    r#"cd "$FOLDER"; echo "$KUBERNETES_EXEC_INFO" >>"$1.runs"; cat "$1.json" || sleep 600"#;

pub struct Plugin {
    folder: PathBuf,
    /// What gives it to the operator or a command.
    pub flag: String,
}

impl Plugin {
    pub const NAME: &str = "cloud-login";

    pub fn install(world: &World) -> Self {
        let folder = world.sandbox.folder.clone();
        let entry = json!({
            "name": Self::NAME,
            "command": "/bin/sh",
            "args": ["-c", SCRIPT, "sh"],
            "env": {"FOLDER": folder},
            "allowedArgs": ["[a-z0-9-]+"],
            "allowedHosts": [r"127\.0\.0\.1"],
            "timeoutSeconds": 5,
        });
        let file = world
            .sandbox
            .write("plugins.yaml", json!({"plugins": [entry]}).to_string());
        Self {
            folder,
            flag: format!("--credential-plugins={}", file.display()),
        }
    }

    /// A kubeconfig's user.
    pub fn user(account: &str) -> Value {
        json!({"exec": {"command": Self::NAME, "args": [account]}})
    }

    /// From now on it prints this `status`, which expires so many seconds from now.
    pub fn issue(&self, account: &str, mut status: Value, seconds: i64) {
        status["expirationTimestamp"] = (Timestamp::now() + SignedDuration::from_secs(seconds))
            .to_string()
            .into();
        let (draft, file) = (
            self.folder.join("draft"),
            self.folder.join(format!("{account}.json")),
        );
        fs::write(
            &draft,
            json!({"kind": "ExecCredential", "status": status}).to_string(),
        )
        .and_then(|()| fs::rename(draft, file))
        .expect("a writable folder");
    }

    /// How many of its processes there are now.
    pub fn processes(&self) -> usize {
        let marker = format!("FOLDER={}\0", self.folder.display());
        let is_a_run = |process: &PathBuf| {
            process::read(&process.join("cmdline")).starts_with("/bin/sh")
                && process::read(&process.join("environ")).contains(&marker)
                && fs::read_link(process.join("cwd")).is_ok_and(|it| it == self.folder)
                && is_a_group_leader(process)
        };
        let all = fs::read_dir("/proc").expect("Linux").flatten();
        all.map(|entry| entry.path()).filter(is_a_run).count()
    }

    /// What it was told at each run.
    pub fn runs(&self, account: &str) -> Vec<Value> {
        let runs = process::read(&self.folder.join(format!("{account}.runs")));
        runs.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }
}

/// A shell's fork looks like the shell until it has started its program.
fn is_a_group_leader(process: &std::path::Path) -> bool {
    let stat = process::read(&process.join("stat"));
    let fields: Vec<_> = stat.split(' ').collect();
    fields.len() > 4 && fields[0] == fields[4]
}

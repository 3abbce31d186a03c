//! A person at a terminal, in a folder of their own.

use std::{fs, os::unix::fs::symlink, process::Command};

use anyhow::Result;

use crate::{
    operator::{Outcome, run},
    process::{Process, Sandbox},
    tools,
};

pub struct Shell {
    pub home: Sandbox,
}

impl Shell {
    /// Beside the system's programs it has only these, in `~/bin`.
    pub fn with(programs: &[&str]) -> Result<Self> {
        let home = Sandbox::new("home")?;
        fs::create_dir(home.folder.join("bin"))?;
        for program in programs {
            symlink(
                tools::pinned(program)?,
                home.folder.join("bin").join(program),
            )?;
        }
        Ok(Self { home })
    }

    fn command(&self, script: &str) -> Command {
        let home = &self.home.folder;
        let mut bash = Command::new("bash");
        bash.env_clear()
            .envs(std::env::var_os("SSL_CERT_FILE").map(|it| ("SSL_CERT_FILE", it)))
            .env("HOME", home)
            .env(
                "PATH",
                format!("{}/bin:/usr/sbin:/usr/bin:/bin", home.display()),
            )
            .current_dir(home)
            .args(["-euo", "pipefail", "-c", script]);
        bash
    }

    pub fn run(&self, script: &str) -> Outcome {
        run(&mut self.command(script), "")
    }

    /// Runs a script that must succeed, and prints it with its output.
    #[track_caller]
    pub fn show(&self, script: &str) -> String {
        println!("\n$ {script}");
        let output = self.run(&format!("exec 2>&1\n{script}")).ok();
        print!("{output}");
        output
    }

    pub fn spawn(&self, script: &str) -> Result<Process> {
        println!("\n$ {script}");
        self.home.spawn("background", &mut self.command(script))
    }
}

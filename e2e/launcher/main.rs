//! `cargo demo`. Building the demo takes minutes, so what `--pods` needs is checked first.
//! `--pods --needs-only` stops after that check, for `just test-release`, which runs the same node.

use std::{
    env, fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::Path,
    process::{Command, ExitCode},
};

/// Each with its Debian package.
const PROGRAMS: [(&str, &str); 7] = [
    ("containerd", "containerd"),
    ("ctr", "containerd"),
    ("runc", "runc"),
    ("iptables", "iptables"),
    ("ip", "iproute2"),
    ("unshare", "util-linux"),
    ("cc", "gcc"),
];
const PYTHON_TEST: &str = "import ensurepip, os, sys, sysconfig
assert sys.version_info[:2] in [(3, 11), (3, 12)]
assert os.path.exists(sysconfig.get_path('include') + '/Python.h')";

fn main() -> ExitCode {
    let args: Vec<_> = env::args().skip(1).collect();
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    if has("--pods") && !has("--help") {
        let lacking = lacking();
        if !lacking.is_empty() {
            eprintln!("A real node needs what this machine lacks:");
            for need in lacking {
                eprintln!("  - {need}");
            }
            eprintln!("`cargo demo` runs without any of it.");
            return ExitCode::FAILURE;
        }
        if has("--needs-only") {
            return ExitCode::SUCCESS;
        }
    }
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["run", "--quiet", "--example", "demo", "--"]);
    // Build scripts would take these for a change, and everything would be built again.
    for (name, _) in env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&*name);
        }
    }
    eprintln!("can't run cargo: {}", cargo.args(args).exec());
    ExitCode::FAILURE
}

fn lacking() -> Vec<String> {
    let mut lacking = Vec::new();
    if !fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0) {
        lacking.push("root, on Linux".into());
    }
    if !has_cgroups() {
        lacking.push("cgroups with the cpu, memory and pids controllers, v1 or v2".into());
    }
    let mut programs = PROGRAMS.to_vec();
    // Where there is apt-get, the demo installs these by itself.
    if !is_on_path("apt-get") {
        programs.extend([
            ("memcached", "memcached"),
            ("chromium", "chromium"),
            ("msgfmt", "gettext"),
        ]);
    }
    for (program, package) in programs {
        if !is_on_path(program) {
            lacking.push(format!("{program} (on Debian: apt-get install {package})"));
        }
    }
    if !Path::new("/usr/lib/cni/bridge").exists() {
        lacking.push("the CNI plugins in /usr/lib/cni (on Debian: apt-get install containernetworking-plugins)".into());
    }
    let python = Command::new("python3").args(["-c", PYTHON_TEST]).output();
    if !python.is_ok_and(|ended| ended.status.success()) {
        lacking.push("python3 3.11 or 3.12, with venv and its headers (on Debian 12: apt-get install python3-venv python3-dev)".into());
    }
    lacking
}

fn is_on_path(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

fn has_cgroups() -> bool {
    let root = Path::new("/sys/fs/cgroup");
    let unified = fs::read_to_string(root.join("cgroup.controllers")).unwrap_or_default();
    ["cpu", "memory", "pids"].into_iter().all(|controller| {
        unified.split_whitespace().any(|name| name == controller) || root.join(controller).is_dir()
    })
}

//! The programs that the test bed runs: from `KUBEBUILDER_ASSETS` or `PATH`, or else pinned
//! conda-forge and Debian builds, installed once into a cache folder.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use anyhow::{Context, Result};

use crate::{process::output_of, repository};

/// From Debian 13. On an etcd before 3.5.13 an API server turns off consistent reads from its cache
/// and streaming lists. conda-forge's is that old, so only a machine without Debian gets it.
const ETCD: &str = "etcd-server=3.5.16";

fn package_of(program: &str) -> Option<&'static str> {
    Some(match program {
        "etcd" => "etcd=3.4.16",
        "kube-apiserver"
        | "kube-controller-manager"
        | "kube-scheduler"
        | "kubelet"
        | "kube-proxy" => "kubernetes-server=1.34.3",
        "kubectl" => "kubernetes-client=1.34.3",
        "helm" => "kubernetes-helm=4.2.0",
        "helm3" => "kubernetes-helm=3.19.0",
        "kustomize" => "kustomize=5.8.1",
        "flux" => "flux=2.8.8",
        "lua" => "lua=5.1.5",
        "openssl" => "openssl=3.5.4",
        "nginx" => "nginx=1.30.0",
        "ssh" | "sshd" | "ssh-keygen" => "openssh=10.2p1",
        "traefik" => "traefik=3.7.1",
        "cosign" => "cosign=3.0.4",
        "oras" => "oras=1.2.3",
        "prometheus" => "prometheus=2.34.0",
        _ => return None,
    })
}

pub fn cache() -> PathBuf {
    let home = env::home_dir().unwrap_or_else(env::temp_dir).join(".cache");
    env::var_os("XDG_CACHE_HOME")
        .map_or(home, PathBuf::from)
        .join("horizon-operator-testbed")
}

fn on_path(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::var_os("KUBEBUILDER_ASSETS")
        .map(PathBuf::from)
        .into_iter()
        .chain(env::split_paths(&path));
    folders
        .map(|folder| folder.join(program))
        .find(|candidate| candidate.is_file())
}

pub fn find(program: &str) -> Result<PathBuf> {
    if let Some(found) = on_path(program) {
        return Ok(found);
    }
    if let Some(download) = debian_download_of(program) {
        let unpacked = once(program, |folder| unpack(folder, download))
            .with_context(|| format!("can't fetch {program} with apt-get; put it on PATH"))?;
        return Ok(unpacked.join("usr/bin").join(program));
    }
    if program == "etcd"
        && let Some(mirror) = debian_mirror()
    {
        let unpacked = once(ETCD, |folder| unpack_etcd(mirror, folder));
        return Ok(unpacked
            .context("can't fetch etcd with apt-get; put 3.5.13 or later on PATH")?
            .join("usr/bin/etcd"));
    }
    pinned(program)
}

/// Alertmanager, to be run in `folder`. Debian's build reads its templates from a fixed path, so our
/// unpacked copy gets a relative one of the same length, as conda relocates its programs.
pub fn alertmanager(folder: &Path) -> Result<PathBuf> {
    const PROGRAM: &str = "prometheus-alertmanager";
    if let Some(installed) = on_path(PROGRAM) {
        return Ok(installed);
    }
    let unpacked = once("alertmanager", |folder| {
        unpack(folder, &format!("apt update; apt download {PROGRAM}"))?;
        let relocate = "s#/usr/share/prometheus/alertmanager#usr//share/prometheus/alertmanager#g";
        let mut sed = Command::new("sed");
        sed.env("LC_ALL", "C").args(["-i", relocate]);
        output_of(sed.arg(folder.join("usr/bin").join(PROGRAM))).map(drop)
    });
    let unpacked =
        unpacked.with_context(|| format!("can't fetch {PROGRAM} with apt-get; put it on PATH"))?;
    std::os::unix::fs::symlink(unpacked.join("usr"), folder.join("usr"))?;
    Ok(unpacked.join("usr/bin").join(PROGRAM))
}

/// For a program whose flags differ too much between versions to take the machine's own.
pub fn pinned(program: &str) -> Result<PathBuf> {
    let package =
        package_of(program).with_context(|| format!("{program} is not on PATH; install it"))?;
    let installed = output_of(Command::new(repository("scripts/tools.sh")).arg(package));
    let folder = installed.with_context(|| {
        format!("can't install {program} from conda-forge, which needs Python 3.10 or later with pip; or put it on PATH or in KUBEBUILDER_ASSETS")
    })?;
    Ok(Path::new(folder.trim_end()).join(program.trim_end_matches(char::is_numeric)))
}

/// For the programs that conda-forge lacks.
fn debian_download_of(program: &str) -> Option<&'static str> {
    match program {
        "promtool" => Some("apt update; apt download promtool || apt download prometheus"),
        "docker-registry" => Some("apt update; apt download docker-registry"),
        _ => None,
    }
}

fn unpack_etcd(mirror: &str, folder: &Path) -> Result<()> {
    fs::write(
        folder.join("13.list"),
        format!("deb {mirror} trixie main\n"),
    )?;
    let apt = r#"apt -o "Dir::Etc::SourceList=$PWD/13.list" -o Dir::Etc::SourceParts=-"#;
    unpack(folder, &format!("{apt} update; {apt} download '{ETCD}-*'"))
}

/// Unpacks the package that the script `download` fetches. This needs no root.
fn unpack(folder: &Path, download: &str) -> Result<()> {
    let script = format!(
        r#"mkdir -p lists/partial cache
        apt() {{ apt-get -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" "$@"; }}
        {download}
        dpkg-deb --extract ./*.deb . && rm -r lists cache ./*.deb"#
    );
    output_of(
        Command::new("sh")
            .args(["-ec", &script])
            .current_dir(folder),
    )
    .map(drop)
}

/// The one that this machine installs its packages from.
fn debian_mirror() -> Option<&'static str> {
    static MIRROR: OnceLock<Option<String>> = OnceLock::new();
    let look_up = || {
        let flags = [
            "indextargets",
            "--no-release-info",
            "--format",
            "$(REPO_URI)",
        ];
        let mirrors = output_of(Command::new("apt-get").args(flags)).ok()?;
        mirrors
            .lines()
            .find(|url| url.ends_with("/debian/"))
            .map(String::from)
    };
    MIRROR.get_or_init(look_up).as_deref()
}

/// The folder of a Python package, for `PYTHONPATH`.
pub fn pip(package: &str) -> Result<PathBuf> {
    once(package, |folder| {
        output_of(
            Command::new("python3")
                .args(["-m", "pip", "install", "--quiet", package, "--target"])
                .arg(folder),
        )
        .map(drop)
    })
}

/// Fills a folder of the cache, unless this or another process has done so.
pub fn once(name: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let stem = name.replace('=', "-");
    let (folder, done) = (cache().join(&stem), cache().join(format!("{stem}.done")));
    fs::create_dir_all(cache())?;
    let lock = File::create(cache().join(format!("{stem}.lock")))?;
    lock.lock()?;
    if !done.exists() {
        eprintln!("Installing {name} into {} ...", cache().display());
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        install(&folder)?;
        File::create(done)?;
    }
    Ok(folder)
}

/// The operator's binary: `HORIZON_OPERATOR`, or else a build in this program's own profile.
pub fn operator() -> &'static Path {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    BINARY.get_or_init(|| operator_in(!cfg!(debug_assertions)).expect("the operator builds"))
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // Some build scripts watch what cargo sets for a running test, and would build again.
    let inherited = env::vars().map(|(name, _)| name);
    for name in inherited
        .filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    cargo.current_dir(repository(""));
    cargo
}

pub fn operator_in(release: bool) -> Result<PathBuf> {
    if let Some(given) = env::var_os("HORIZON_OPERATOR") {
        return Ok(given.into());
    }
    build(if release {
        "--bin horizon-operator --profile dist"
    } else {
        "--bin horizon-operator"
    })
}

/// The operator of an earlier commit, built once. It needs the repository's history.
pub fn operator_at(commit: &str, release: bool) -> Result<PathBuf> {
    let profile = if release { "release" } else { "dev" };
    let folder = once(&format!("operator-{commit}-{profile}"), |folder| {
        let source = tempfile::tempdir()?;
        let mut unpack = Command::new("sh");
        unpack.args([
            "-ec",
            r#"git archive -o "$2/source.tar" "$1"; tar -xf "$2/source.tar" -C "$2""#,
            "sh",
            commit,
        ]);
        output_of(unpack.arg(source.path()).current_dir(repository("")))?;

        let mut build = cargo();
        build
            .current_dir(source.path())
            .env("CARGO_TARGET_DIR", source.path().join("target"));
        let built = build_with(
            build,
            &format!("--locked --bin horizon-operator --profile {profile}"),
        )?;
        fs::copy(built, folder.join("horizon-operator"))?;
        Ok(())
    })?;
    Ok(folder.join("horizon-operator"))
}

/// Builds the program that `flags` select, and gives its path.
pub fn build(flags: &str) -> Result<PathBuf> {
    build_with(cargo(), flags)
}

fn build_with(mut build: Command, flags: &str) -> Result<PathBuf> {
    build
        .args(["build", "--message-format=json"])
        .args(flags.split(' '));
    let messages = output_of(&mut build)?;
    let built = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    built
        .filter_map(|message| message["executable"].as_str().map(PathBuf::from))
        .next_back()
        .context("cargo built no binary")
}

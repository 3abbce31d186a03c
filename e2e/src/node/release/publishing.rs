//! A release is pushed and signed as its workflow does, and then downloaded and verified.

use std::{path::Path, process::Command};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{HORIZON_RELEASES, VERSION, shell::Shell};
use crate::{
    documents, items,
    node::registry::NAME as REGISTRY,
    process::{output_of, read},
    repository, text,
};

/// No transparency log can be reached, so a key stands in for the workflow's identity.
const SIGN_OFFLINE: [&str; 2] = ["--use-signing-config=false", "--tlog-upload=false"];
const WITH_THE_KEY: &str = "--key cosign.pub --insecure-ignore-tlog";

/// The registry also stands in for the page of downloads.
pub fn publish(maintainer: &Shell, install: &Path) -> Result<()> {
    maintainer.show("COSIGN_PASSWORD= cosign generate-key-pair");
    output_of(
        Command::new(repository("scripts/release/publish.sh"))
            .env("COSIGN_PASSWORD", "")
            .arg("--key")
            .arg(maintainer.home.folder.join("cosign.key"))
            .args(SIGN_OFFLINE),
    )?;
    let files = repository("target/release-files");
    let push = format!(
        "cd '{}'; oras push {REGISTRY}/downloads:{VERSION} *",
        files.display()
    );
    maintainer.run(&push).ok();
    for release in HORIZON_RELEASES {
        let archive = install.join(format!("horizon-{release}.tar:{release}"));
        let copy = format!(
            "oras copy --from-oci-layout '{}' {REGISTRY}/horizon:{release}",
            archive.display()
        );
        maintainer.run(&copy).ok();
    }
    // It is signed with a key that is about to be thrown away.
    std::fs::remove_file(files.join("SHA256SUMS.sigstore.json"))?;
    println!("ok: the release is pushed and signed");
    Ok(())
}

pub fn download(maintainer: &Shell, into: &Path) {
    let pull = format!(
        "oras pull {REGISTRY}/downloads:{VERSION} --output '{}'",
        into.display()
    );
    maintainer.run(&pull).ok();
}

pub fn verify(maintainer: &Shell) -> Result<()> {
    download(maintainer, &maintainer.home.folder);
    let checksums =
        format!("cosign verify-blob {WITH_THE_KEY} --bundle SHA256SUMS.sigstore.json SHA256SUMS");
    let image = format!("cosign verify {WITH_THE_KEY} {REGISTRY}/horizon-operator:{VERSION}");
    let chart =
        format!("cosign verify {WITH_THE_KEY} {REGISTRY}/charts/horizon-operator:{VERSION}");
    for check in [&checksums, &image, &chart] {
        maintainer.run(check).ok();
    }
    maintainer.show("sha256sum --check SHA256SUMS");
    the_sbom_names_what_is_linked(maintainer)?;
    the_krew_manifest_fits_the_archives(maintainer);

    maintainer
        .run("rm cosign.key cosign.pub; COSIGN_PASSWORD= cosign generate-key-pair")
        .ok();
    for check in [&checksums, &image, &chart] {
        assert_ne!(maintainer.run(check).code, 0, "with another key: {check}");
    }
    println!("ok: the image, the chart and the checksums verify, and only with their key");
    Ok(())
}

fn the_sbom_names_what_is_linked(maintainer: &Shell) -> Result<()> {
    let verify = format!(
        "cosign verify-attestation {WITH_THE_KEY} --type spdxjson {REGISTRY}/horizon-operator:{VERSION}"
    );
    let envelopes = maintainer.run(&verify).ok();
    let envelope: Value = serde_json::from_str(envelopes.lines().next().unwrap_or_default())?;
    let statement: Value =
        serde_json::from_slice(&BASE64_STANDARD.decode(text(&envelope["payload"]))?)?;
    let packages = items(&statement["predicate"]["packages"]);
    let has = |name: &str| packages.iter().any(|package| package["name"] == name);
    let wanted = [
        "horizon-operator",
        "kube",
        "rustls",
        "libc6",
        "ca-certificates",
    ];
    assert_eq!(wanted.map(has), [true; 5], "{wanted:?}");
    assert!(!has("fantoccini"), "only the tests use it");
    println!("ok: the signed SBOM names {} packages", packages.len());
    Ok(())
}

fn the_krew_manifest_fits_the_archives(maintainer: &Shell) {
    let manifest = documents(&read(&maintainer.home.folder.join("krew-horizon.yaml"))).remove(0);
    assert_eq!(manifest["spec"]["version"], format!("v{VERSION}"));
    let platforms = items(&manifest["spec"]["platforms"]);
    let linux = json!({"matchLabels": {"os": "linux", "arch": "amd64"}});
    assert!(
        platforms.iter().any(|it| it["selector"] == linux),
        "{manifest}"
    );
    for platform in platforms {
        let [uri, sha256, bin] = ["uri", "sha256", "bin"].map(|field| text(&platform[field]));
        let check = format!(
            "file=$(basename {uri}); sha256sum --check <<<\"{sha256}  $file\"; tar -tf $file {bin} LICENSE"
        );
        maintainer.run(&check).ok();
    }
}

//! What the unit tests share.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    api::{HorizonSpec, defaults},
    meta::Object,
};

/// A valid spec, with a JSON merge patch applied.
pub fn spec_json(patch: Value) -> Value {
    let valid = json!({
        "image": {"repository": "ghcr.io/c5c3/horizon", "tag": "2026.1"},
        "cache": {"clusterRef": {"name": "memcached"}},
        "keystoneEndpoint": "http://keystone:5000/v3",
        "secretKeyRef": {"name": "key"},
    });
    merged(valid, patch)
}

pub fn spec(patch: Value) -> HorizonSpec {
    defaults::decode(spec_json(patch)).unwrap()
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

pub fn merged(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

pub fn object(json: &Value) -> Object {
    serde_json::from_str(&json.to_string()).unwrap()
}

/// Holds `actual` to a file of the repository. `just update-golden` rewrites it.
#[track_caller]
pub fn assert_golden(path: &str, actual: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(&path, actual).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        expected == actual,
        "{} differs; if that is meant, run `just update-golden`. It is now:\n{actual}",
        path.display()
    );
}

/// Runs a script with `input` on stdin, and gives its stdout and stderr.
pub fn python(script: &str, input: &str) -> (String, String) {
    let mut command = Command::new("python3");
    command
        .args(["-X", "utf8", "-c", script])
        .env("HORIZON_SECRET_KEY", "from-the-environment");
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped.spawn().expect("this test needs python3 on PATH");
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{stderr}");
    (stdout, stderr)
}

/// Self-signed, as PEM. It is valid from the start of one year to the start of another.
pub fn certificate(hostname: &str, years: std::ops::Range<i32>) -> String {
    let mut params = rcgen::CertificateParams::new([hostname.into()]).unwrap();
    params.not_before = rcgen::date_time_ymd(years.start, 1, 1);
    params.not_after = rcgen::date_time_ymd(years.end, 1, 1);
    let key = rcgen::KeyPair::generate().unwrap();
    params.self_signed(&key).unwrap().pem()
}

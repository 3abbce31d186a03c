//! The Python package that starts Horizon, from template version 3. It is in `src/render/python`,
//! and reaches the pod in the settings' ConfigMap.

use std::sync::LazyLock;

use k8s_openapi::api::core::v1::{ConfigMapVolumeSource, KeyToPath, Volume, VolumeMount};

use crate::meta::names::sha256_hex;

pub const FOLDER: &str = "/etc/horizon-operator/python";
pub const WSGI_MODULE: &str = "horizon_pod.wsgi";
pub const MONITOR: &str = "horizon_pod.monitor:run";
const VOLUME: &str = "python";
/// The one file that depends on the Horizon.
const SPEC_PATH: &str = "horizon_pod/spec.json";

macro_rules! with_contents {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../python/", $path)))),*] };
}

pub const FILES: &[(&str, &str)] = with_contents![
    "horizon_pod/__init__.py",
    "horizon_pod/archive.py",
    "horizon_pod/assets.py",
    "horizon_pod/checks.py",
    "horizon_pod/child.py",
    "horizon_pod/client_address.py",
    "horizon_pod/counting.py",
    "horizon_pod/drain.py",
    "horizon_pod/events.py",
    "horizon_pod/failure.py",
    "horizon_pod/json_logs.py",
    "horizon_pod/languages.py",
    "horizon_pod/metrics.py",
    "horizon_pod/monitor.py",
    "horizon_pod/plugins.py",
    "horizon_pod/report.py",
    "horizon_pod/shared_cache.py",
    "horizon_pod/signed_cookies.py",
    "horizon_pod/site_settings.py",
    "horizon_pod/spec.py",
    "horizon_pod/start.py",
    "horizon_pod/static_files.py",
    "horizon_pod/styles.py",
    "horizon_pod/templates/horizon/_script_i18n.html",
    "horizon_pod/themes.py",
    "horizon_pod/traffic.py",
    "horizon_pod/warm_up.py",
    "horizon_pod/wsgi.py",
    "local/__init__.py",
    "local/local_settings.py",
];

/// Of all files, so that no reconcile has to hash them for the ConfigMap's name.
pub static DIGEST: LazyLock<String> = LazyLock::new(|| {
    let parts: Vec<_> = FILES
        .iter()
        .flat_map(|(path, content)| [*path, *content])
        .collect();
    sha256_hex(parts.join("\0"))
});

pub fn config_map_entries(pod_spec: &str) -> impl Iterator<Item = (String, String)> {
    let files = FILES.iter().copied().chain([(SPEC_PATH, pod_spec)]);
    files.map(|(path, content)| (key_of(path), content.into()))
}

pub fn volume(config_map: &str) -> Volume {
    let paths = FILES.iter().map(|(path, _)| *path).chain([SPEC_PATH]);
    let items = paths.map(|path| KeyToPath {
        key: key_of(path),
        path: path.into(),
        mode: None,
    });
    Volume {
        name: VOLUME.into(),
        config_map: Some(ConfigMapVolumeSource {
            name: config_map.into(),
            items: Some(items.collect()),
            ..Default::default()
        }),
        ..Default::default()
    }
}

pub fn mount() -> VolumeMount {
    VolumeMount {
        name: VOLUME.into(),
        mount_path: FOLDER.into(),
        read_only: Some(true),
        ..Default::default()
    }
}

fn key_of(path: &str) -> String {
    path.replace('/', ".")
}

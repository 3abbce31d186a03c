//! Users' files in the container: where each one goes, and the volumes that bring them.
//!
//! A changed file rolls the pods, so none is updated in place.

use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, KeyToPath, SecretVolumeSource, Volume, VolumeMount,
};

use crate::{
    api::{
        HorizonSpec,
        references::{self, Purpose},
    },
    meta::kinds,
    render::inputs::Inputs,
};

const FOLDER: &str = "/etc/horizon-operator";
/// What each file is called within its own volume.
const SUB_PATH: &str = "file";

pub fn path(purpose: Purpose) -> String {
    match purpose {
        Purpose::CaBundle => format!("{FOLDER}/ca.crt"),
        Purpose::CacheCaBundle => format!("{FOLDER}/cache-ca.crt"),
        Purpose::CacheTls { key } => format!("{FOLDER}/cache-{key}"),
        Purpose::Theme { name } => format!("{FOLDER}/theme-{name}.tar.gz"),
        Purpose::Snippet { index } => format!("{FOLDER}/snippet-{index}.py"),
        Purpose::Policy { service } => format!("{FOLDER}/policy-{service}.yaml"),
        Purpose::Logo { name } | Purpose::Tls { key: name } => format!("{FOLDER}/{name}"),
        Purpose::Extra { path } => path.into(),
    }
}

pub fn volumes(spec: &HorizonSpec, inputs: &Inputs) -> Vec<Volume> {
    let mut volumes = Vec::new();
    for (index, file) in references::files(spec).into_iter().enumerate() {
        let name = inputs.name_of(&file.source.object);
        let items = Some(vec![KeyToPath {
            key: file.source.key.into(),
            path: SUB_PATH.into(),
            mode: None,
        }]);
        let mut volume = Volume {
            name: volume_name(index),
            ..Default::default()
        };
        if file.source.object.kind == kinds::SECRET {
            volume.secret = Some(SecretVolumeSource {
                secret_name: Some(name),
                items,
                ..Default::default()
            });
        } else {
            volume.config_map = Some(ConfigMapVolumeSource {
                name,
                items,
                ..Default::default()
            });
        }
        volumes.push(volume);
    }
    volumes
}

pub fn mounts(spec: &HorizonSpec) -> Vec<VolumeMount> {
    let files = references::files(spec).into_iter().enumerate();
    files
        .map(|(index, file)| VolumeMount {
            name: volume_name(index),
            mount_path: path(file.purpose),
            sub_path: Some(SUB_PATH.into()),
            read_only: Some(true),
            ..Default::default()
        })
        .collect()
}

fn volume_name(index: usize) -> String {
    format!("file-{index}")
}

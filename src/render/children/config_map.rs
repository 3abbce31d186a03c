//! The ConfigMap that holds the settings.

use k8s_openapi::api::core::v1::ConfigMap;

use crate::{
    meta::kinds,
    render::{child::Child, dashboard::Dashboard, labels},
};

pub fn render(dashboard: &Dashboard) -> Child {
    let config_map = ConfigMap {
        metadata: dashboard.metadata_of(&dashboard.settings_name, labels::config(dashboard.name())),
        immutable: Some(true),
        data: Some([("local_settings.py".into(), dashboard.settings.clone())].into()),
        binary_data: None,
    };
    Child::new(kinds::CONFIG_MAP, &config_map)
}

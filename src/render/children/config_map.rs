//! The ConfigMap that holds the settings, and the Python package that applies them.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;

use crate::{
    meta::kinds,
    render::{child::Child, dashboard::Dashboard, labels, pod::package},
};

pub fn render(dashboard: &Dashboard) -> Child {
    let mut data = BTreeMap::from([("local_settings.py".into(), dashboard.settings.clone())]);
    if let Some(pod_spec) = &dashboard.pod_spec {
        data.extend(package::config_map_entries(pod_spec));
    }
    let config_map = ConfigMap {
        metadata: dashboard.metadata_of(&dashboard.settings_name, labels::config(dashboard.name())),
        immutable: Some(true),
        data: Some(data),
        binary_data: None,
    };
    Child::new(kinds::CONFIG_MAP, &config_map)
}

//! The ClusterProfiles of SIG Multicluster's inventory API. An access provider names a plugin.

use serde::Deserialize;
use serde_json::{Value, json};

use super::inventory::{Condition, Entry, InventoryKind, State, first_false};
use crate::{
    meta::{Kind, Object},
    registry::{
        plugins::allowed::Plugins,
        registration::{Registration, namespaces::Namespaces, single_context},
    },
};

pub const KIND: InventoryKind = InventoryKind {
    name: "cluster-profile",
    // The older one comes first, since only it shows `credentialProviders`.
    objects: Kind::new(
        "multicluster.x-k8s.io/v1alpha1",
        "ClusterProfile",
        "clusterprofiles",
    ),
    other_versions: &["multicluster.x-k8s.io/v1alpha2"],
    selector: "",
    secret_suffix: None,
    read,
};

/// The extension's sibling `additional-envs` is never read.
const ARGUMENTS: &str = "clusterprofiles.multicluster.x-k8s.io/exec/additional-args";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    access_providers: Vec<Provider>,
    /// The earlier name of `accessProviders`.
    credential_providers: Vec<Provider>,
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
struct Provider {
    name: String,
    /// As in a kubeconfig.
    #[serde(default)]
    cluster: Value,
}

fn read(profile: &Object, plugins: &Plugins) -> Entry {
    let status: Status = profile.status().unwrap_or_default();
    let providers: Vec<_> = status
        .access_providers
        .iter()
        .chain(&status.credential_providers)
        .collect();
    let state = if providers.is_empty() {
        State::NotReady("it has no access provider".into())
    } else {
        first_false(&status.conditions, &["ControlPlaneHealthy"]).unwrap_or(State::Sound)
    };
    Entry {
        name: profile.meta.name.clone(),
        registration: Some(registration(&providers, plugins)),
        namespaces: Ok(Namespaces::All),
        state,
    }
}

/// As in the API's own library, the administrator's order of plugins decides.
fn registration(providers: &[&Provider], plugins: &Plugins) -> Result<Registration, String> {
    for plugin in plugins.all() {
        let Some(provider) = providers.iter().find(|it| it.name == plugin.name) else {
            continue;
        };
        let mut extensions = provider.cluster["extensions"]
            .as_array()
            .into_iter()
            .flatten();
        // A profile serves many programs, so arguments that this plugin has no use for are no fault.
        let arguments = extensions
            .find(|it| it["name"] == ARGUMENTS && plugin.takes_arguments())
            .map(|it| &it["extension"]);
        let user = json!({"exec": {"command": plugin.name, "args": arguments}});
        let kubeconfig = serde_json::from_value(single_context(&provider.cluster, &user));
        return Registration::of(
            kubeconfig.map_err(|_| format!("access provider {} is malformed", plugin.name))?,
        );
    }
    let names: Vec<_> = providers.iter().map(|it| it.name.as_str()).collect();
    Err(format!(
        "none of its access providers ({}) is the name of a credential plugin; {}",
        names.join(", "),
        plugins.listing()
    ))
}

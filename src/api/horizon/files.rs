//! What the pods get from users' Secrets and ConfigMaps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{non_empty, schema::rule},
    meta::{Kind, kinds, names::SUBDOMAIN_PATTERN},
};

const KEY_PATTERN: &str = r"^[-._a-zA-Z0-9]{1,253}$";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct KeyRef {
    /// The object's name.
    #[schemars(length(min = 1, max = 253), pattern(SUBDOMAIN_PATTERN))]
    pub name: String,
    /// The key in it.
    #[schemars(pattern(KEY_PATTERN))]
    pub key: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SourceRef {
    /// The object's kind. Default: ConfigMap.
    #[schemars(extend("enum" = ["ConfigMap", "Secret"]))]
    pub kind: Option<String>,
    #[serde(flatten)]
    pub entry: KeyRef,
}

impl SourceRef {
    pub fn kind(&self) -> Kind {
        if non_empty(&self.kind) == Some("Secret") {
            kinds::SECRET
        } else {
            kinds::CONFIG_MAP
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretSetting {
    /// The Django setting.
    pub name: String,
    /// Where its value is.
    pub secret_key_ref: KeyRef,
    /// Whether the value is a string as it stands, or JSON. Default: text.
    #[schemars(extend("enum" = ["text", "json"]))]
    pub format: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rule("has(self.value) != has(self.valueFrom)", "exactly one of value or valueFrom must be set")]))]
pub struct Variable {
    /// The variable's name.
    #[schemars(pattern(r"^[A-Za-z_][A-Za-z0-9_]*$"))]
    pub name: String,
    /// The variable's value, taken literally.
    pub value: Option<String>,
    /// Where its value is.
    pub value_from: Option<SourceRef>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct PolicyFile {
    /// The service type, such as identity or compute.
    #[schemars(pattern(r"^[a-z0-9][-_a-z0-9]{0,62}$"))]
    pub service: String,
    /// An oslo.policy file.
    pub from: SourceRef,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ExtraFile {
    /// The file's absolute path in the container.
    pub path: String,
    /// The file's content.
    pub from: SourceRef,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SettingsSnippet {
    /// A Python file, as for Horizon's local_settings.d.
    pub from: SourceRef,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TlsSecret {
    /// A Secret with tls.crt and tls.key.
    #[schemars(length(min = 1), pattern(SUBDOMAIN_PATTERN))]
    pub secret_name: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyRotation {
    /// How long the previous key stays valid once the pods begin to sign with the new one.
    #[schemars(range(min = 1))]
    pub grace_seconds: i32,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct NameRef {
    /// The object's name.
    #[schemars(length(min = 1), pattern(SUBDOMAIN_PATTERN))]
    pub name: String,
}

//! The choices on the login page.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::schema::rule;

/// The one choice id that Horizon takes as a password login.
pub const CREDENTIALS_CHOICE: &str = "credentials";
pub const MAX_SSO_CHOICES: usize = 17;
pub const DEFAULT_DOMAIN: &str = "Default";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    rule(
        "!self.enabled || (has(self.choices) && size(self.choices) > 0)",
        "websso.choices must contain at least one choice when websso.enabled is true"
    ),
    rule(
        "!has(self.initialChoice) || size(self.initialChoice) == 0 || (has(self.choices) && self.choices.exists(c, c.id == self.initialChoice))",
        "websso.initialChoice must match the id of one of websso.choices"
    ),
    rule(
        "!has(self.idpMapping) || self.idpMapping.all(k, has(self.choices) && self.choices.exists(c, c.id == k))",
        "every websso.idpMapping key must match the id of one of websso.choices"
    ),
]))]
pub struct WebSso {
    /// Shows the choices on the login page.
    #[serde(default)]
    pub enabled: bool,
    /// The ways to log in, in order. Admission puts a credentials choice first if there is none, so at most 16 others fit.
    #[serde(default)]
    #[schemars(length(max = MAX_SSO_CHOICES))]
    pub choices: Vec<SsoChoice>,
    /// The identity provider behind each choice id.
    #[serde(default)]
    #[schemars(extend("maxProperties" = 16))]
    pub idp_mapping: BTreeMap<String, IdentityProvider>,
    /// The id that is selected at first. Admission sets it to credentials.
    #[schemars(length(max = 64))]
    pub initial_choice: Option<String>,
    /// Keystone's URL as browsers reach it. Default: keystoneEndpoint.
    #[serde(rename = "keystoneURL")]
    #[schemars(length(max = 512), pattern("^https?://"))]
    pub keystone_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SsoChoice {
    /// The choice's id; credentials is the password login.
    #[schemars(length(min = 1, max = 64), pattern(r"^[A-Za-z0-9_.-]+$"))]
    pub id: String,
    /// What the login page shows.
    #[schemars(length(min = 1, max = 128))]
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IdentityProvider {
    /// The identity provider's id in Keystone.
    #[schemars(length(min = 1, max = 64))]
    pub identity_provider: String,
    /// The federation protocol's id in Keystone.
    #[schemars(length(min = 1, max = 64))]
    pub protocol: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    rule("!self.domainDropdown || self.enabled", "multiDomain.domainDropdown requires multiDomain.enabled"),
    rule(
        "!self.domainDropdown || (has(self.domainChoices) && size(self.domainChoices) > 0)",
        "multiDomain.domainChoices must contain at least one choice when multiDomain.domainDropdown is true"
    ),
]))]
pub struct MultiDomain {
    /// Asks for a domain at login.
    #[serde(default)]
    pub enabled: bool,
    /// Offers domainChoices as a dropdown in place of a text field.
    #[serde(default)]
    pub domain_dropdown: bool,
    /// Keystone's default domain. Default: Default.
    #[schemars(length(max = 64))]
    pub default_domain: Option<String>,
    /// The dropdown's entries, in order.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub domain_choices: Vec<DomainChoice>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct DomainChoice {
    /// The domain's name in Keystone.
    #[schemars(length(min = 1, max = 64))]
    pub name: String,
    /// What the dropdown shows.
    #[schemars(length(min = 1, max = 128))]
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Region {
    /// What the login page shows. Where regions share a Keystone, it must be the region's id there.
    #[schemars(length(min = 1, max = 128))]
    pub name: String,
    /// The region's Keystone's URL, as the pods reach it.
    pub keystone_endpoint: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// Signed cookies outlive the cache, which then holds only a session that is too large for one. Default: cookies.
    #[schemars(extend("enum" = ["cookies", "cache"]))]
    pub storage: Option<String>,
    /// How long a session lasts, within its token's life. Default: Horizon's, an hour.
    #[schemars(range(min = 1))]
    pub timeout_seconds: Option<i32>,
}

impl Session {
    pub fn is_in_cache(&self) -> bool {
        self.storage.as_deref() == Some("cache")
    }
}

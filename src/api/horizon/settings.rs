//! Django's cache and logs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{SourceRef, TlsSecret};
use crate::api::{non_empty, schema::rule};

pub const DEFAULT_CACHE_BACKEND: &str = "django.core.cache.backends.memcached.PyMemcacheCache";
pub const MEMCACHED_PORT: u16 = 11211;
pub const LOG_FORMATS: [&str; 2] = ["text", "json"];
pub const LOG_LEVELS: [&str; 5] = ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"];
pub const DEFAULT_LOG_FORMAT: &str = "text";
pub const DEFAULT_LOG_LEVEL: &str = "INFO";

pub const ONE_CACHE_SOURCE: &str = "exactly one of clusterRef or servers must be set";
pub const EMPTY_LOGGER_NAME: &str = "logger name must not be empty";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("required" = ["backend"], "x-kubernetes-validations" = [
    rule("has(self.clusterRef) != (has(self.servers) && size(self.servers) > 0)", ONE_CACHE_SOURCE),
    rule(
        r"!has(self.clusterRef) || !self.clusterRef.name.matches('[\n\r]')",
        "clusterRef.name must not contain a newline or carriage return"
    ),
]))]
pub struct Cache {
    /// A Django cache backend.
    #[schemars(extend("default" = DEFAULT_CACHE_BACKEND))]
    pub backend: Option<String>,
    /// A Memcached in the dashboard's namespace. Excludes servers.
    pub cluster_ref: Option<MemcachedRef>,
    /// Cache servers as host:port. Excludes clusterRef.
    #[serde(default)]
    #[schemars(inner(pattern(r"^[^\n\r]*$")))]
    pub servers: Vec<String>,
    /// Reaches Memcached over TLS. Only for the default backend.
    pub tls: Option<Box<CacheTls>>,
    /// Accepted and ignored.
    #[schemars(range(min = 1))]
    pub replicas: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CacheTls {
    /// The CA bundle that Memcached's certificate is checked against. Default: the image's.
    pub ca_bundle_ref: Option<SourceRef>,
    /// For a Memcached that demands one.
    pub client_certificate: Option<TlsSecret>,
}

impl Cache {
    pub fn backend(&self) -> &str {
        non_empty(&self.backend).unwrap_or(DEFAULT_CACHE_BACKEND)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct MemcachedRef {
    /// The name of its Service.
    #[schemars(extend("default" = ""))]
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Logging {
    /// Plain lines, or one JSON object a line.
    #[schemars(extend("enum" = LOG_FORMATS, "default" = DEFAULT_LOG_FORMAT))]
    pub format: Option<String>,
    /// The root logger's level.
    #[schemars(extend("enum" = LOG_LEVELS, "default" = DEFAULT_LOG_LEVEL))]
    pub level: Option<String>,
    /// Lowers the root level to DEBUG. Django's DEBUG stays off.
    pub debug: Option<bool>,
    /// Levels by logger name.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-validations" = [
        rule("self.all(k, k != '')", EMPTY_LOGGER_NAME),
        rule(
            "self.all(k, self[k] in ['DEBUG','INFO','WARNING','ERROR','CRITICAL'])",
            "per-logger level must be one of DEBUG, INFO, WARNING, ERROR, CRITICAL"
        ),
    ]))]
    pub per_logger_levels: BTreeMap<String, String>,
}

impl Logging {
    pub fn root_level(&self) -> &str {
        if self.debug == Some(true) {
            return "DEBUG";
        }
        non_empty(&self.level).unwrap_or(DEFAULT_LOG_LEVEL)
    }

    pub fn is_json(&self) -> bool {
        self.format.as_deref() == Some("json")
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[expect(clippy::struct_field_names, reason = "the API has these names")]
pub struct Panel {
    /// The dashboard's slug, such as identity.
    #[schemars(length(min = 1))]
    pub dashboard: String,
    /// The panel's slug, such as groups.
    #[schemars(length(min = 1))]
    pub panel: String,
    /// Whether it is there.
    pub enabled: bool,
}

//! The one way from a spec to something that can be rendered.

use std::ops::Deref;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::{
    appearance, errors::Errors, extensions, login, references, scaling, scheduling, settings,
    workload,
};
use crate::{
    api::{
        field_error::FieldError,
        horizon::{
            Autoscaling, HorizonSpec, MEMCACHED_PORT, SourceRef, TEMPLATE_VERSION,
            VerticalAutoscaling,
        },
        non_empty,
    },
    meta::names,
};

/// A spec that has passed the rules. Its either-or fields are decided here, and the rest of the
/// spec is read through it.
pub struct Validated<'a> {
    spec: &'a HorizonSpec,
    pub image_version: ImageVersion,
    /// The spec's, or else the newest. A running dashboard may keep an earlier one.
    pub template_version: i32,
    /// Each as host:port.
    pub cache_servers: Vec<String>,
    pub scaling: Scaling<'a>,
    pub budget: Budget,
    pub variables: Vec<EnvVariable<'a>>,
}

#[derive(Clone, Copy)]
pub enum ImageVersion {
    Tag,
    Digest,
}

#[derive(Clone, Copy)]
pub enum Scaling<'a> {
    Fixed,
    Horizontal(&'a Autoscaling),
    Vertical(&'a VerticalAutoscaling),
}

pub enum Budget {
    MinAvailable(IntOrString),
    MaxUnavailable(IntOrString),
}

pub struct EnvVariable<'a> {
    pub name: &'a str,
    pub value: EnvValue<'a>,
}

pub enum EnvValue<'a> {
    Text(&'a str),
    From(&'a SourceRef),
}

impl<'a> Validated<'a> {
    /// The webhook, `validate`, `render`, fleets and the reconciler all come through here.
    pub fn new(name: &str, spec: &'a HorizonSpec) -> Result<Self, Vec<FieldError>> {
        let mut errors = Errors::default();
        if !names::is_service_name(name) {
            errors.push(FieldError::invalid(
                "metadata.name",
                name,
                "must be a DNS label, since it names the Service: at most 63 lower-case letters, digits \
                 or '-', starting with a letter and not ending with '-'",
            ));
        }
        references::check(spec, &mut errors);
        workload::check(spec, &mut errors);
        scheduling::check(name, &spec.deployment, &mut errors);
        scaling::check(spec, &mut errors);
        settings::check(spec, &mut errors);
        login::check(spec, &mut errors);
        extensions::check(spec, &mut errors);
        appearance::check(spec, &mut errors);
        if !errors.0.is_empty() {
            return Err(errors.0);
        }
        Ok(Self {
            spec,
            image_version: match non_empty(&spec.image.digest) {
                Some(_) => ImageVersion::Digest,
                None => ImageVersion::Tag,
            },
            cache_servers: cache_servers(spec),
            template_version: spec.deployment.template_version.unwrap_or(TEMPLATE_VERSION),
            scaling: match (&spec.autoscaling, &spec.deployment.vertical_autoscaling) {
                (Some(horizontal), _) => Scaling::Horizontal(horizontal),
                (None, Some(vertical)) => Scaling::Vertical(vertical),
                (None, None) => Scaling::Fixed,
            },
            budget: budget(spec),
            variables: variables(spec),
        })
    }
}

impl Validated<'_> {
    /// Without a slash at its end, so it is empty for the root.
    pub fn prefix(&self) -> String {
        self.spec.path_prefix(self.template_version)
    }
}

impl Deref for Validated<'_> {
    type Target = HorizonSpec;

    fn deref(&self) -> &HorizonSpec {
        self.spec
    }
}

fn cache_servers(spec: &HorizonSpec) -> Vec<String> {
    if let Some(memcached) = &spec.cache.cluster_ref {
        let host = memcached.name.as_deref().unwrap_or_default();
        return vec![format!("{host}:{MEMCACHED_PORT}")];
    }
    let entries = spec.cache.servers.iter().flat_map(|entry| entry.split(','));
    entries
        .map(str::trim)
        .filter(|server| !server.is_empty())
        .map(Into::into)
        .collect()
}

fn budget(spec: &HorizonSpec) -> Budget {
    let given = spec.pod_disruption_budget.as_ref();
    if let Some(bound) = given.and_then(|given| given.min_available.clone()) {
        Budget::MinAvailable(bound)
    } else if let Some(bound) = given.and_then(|given| given.max_unavailable.clone()) {
        Budget::MaxUnavailable(bound)
    } else if spec.min_replicas() > 1 {
        Budget::MinAvailable(IntOrString::Int(1))
    } else {
        // Keeping a lone pod available would block every drain.
        Budget::MaxUnavailable(IntOrString::Int(1))
    }
}

fn variables(spec: &HorizonSpec) -> Vec<EnvVariable<'_>> {
    let given = spec.deployment.extra_env.iter();
    given
        .map(|variable| EnvVariable {
            name: &variable.name,
            value: match &variable.value_from {
                Some(source) => EnvValue::From(source),
                None => EnvValue::Text(variable.value.as_deref().unwrap_or_default()),
            },
        })
        .collect()
}

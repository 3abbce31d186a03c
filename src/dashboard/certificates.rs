//! The certificates that a spec names. An invalid one of the hub's replaces no valid copy. Pure.

use k8s_openapi::jiff::Timestamp;

use super::observed::{Connected, Location, Referenced};
use crate::{
    api::{Finding, HorizonSpec, Reference, references::TLS_KEYS},
    meta::Data,
    probe::certificate::Certificate,
    render::{children::copies, exposure},
};

pub struct Named<'a> {
    pub object: &'a Reference,
    is_copied: bool,
    given: Certificate,
    /// The valid copy whose content stays in its place.
    pub kept: Option<(&'a Data, Certificate)>,
}

impl Named<'_> {
    pub fn is_refused(&self) -> bool {
        self.is_copied && !self.given.is_valid()
    }

    /// Of the one that is in use.
    pub fn expiry(&self) -> Option<Timestamp> {
        self.kept
            .as_ref()
            .map_or(&self.given, |(_, kept)| kept)
            .expiry
    }

    pub fn fault(&self) -> Option<Finding> {
        let sequel = if self.kept.is_some() {
            "; the cluster keeps its valid copy until that is mended"
        } else {
            ""
        };
        self.given
            .finding(&format!("in Secret {}", self.object.name), sequel)
    }
}

pub fn is_one_of_the_hub_s_invalid(
    spec: &HorizonSpec,
    cluster: &Connected,
    now: Timestamp,
) -> bool {
    named(spec, cluster, now).iter().any(Named::is_refused)
}

pub fn named<'a>(spec: &HorizonSpec, cluster: &'a Connected, now: Timestamp) -> Vec<Named<'a>> {
    let mut all = Vec::new();
    for (object, hostnames) in exposure::certificates(spec) {
        let Some(found) = cluster.references.iter().find(|it| it.object == object) else {
            continue;
        };
        let (data, is_copied) = match &found.location {
            Ok(Location::Local(data)) => (data, false),
            Ok(Location::OnlyOnHub(data)) => (data, true),
            _ => continue,
        };
        let Some(given) = certificate_in(data, &hostnames, now) else {
            continue;
        };
        let mut named = Named {
            object: &found.object,
            is_copied,
            given,
            kept: None,
        };
        if named.is_refused() {
            named.kept = valid_copy(found, &hostnames, cluster, now);
        }
        all.push(named);
    }
    all
}

fn certificate_in(data: &Data, hostnames: &[String], now: Timestamp) -> Option<Certificate> {
    let [certificate, _] = TLS_KEYS;
    Some(Certificate::of_pem(data.get(certificate)?, hostnames, now))
}

/// The Secret's own copy, or else that of the Secret which the spec named before.
fn valid_copy<'a>(
    original: &Referenced,
    hostnames: &[String],
    cluster: &'a Connected,
    now: Timestamp,
) -> Option<(&'a Data, Certificate)> {
    let name = copies::name(&cluster.owner.key.name, &original.object, &original.keys);
    // Only the hostnames tell another Secret's certificate from one for something else.
    let others = cluster.copies.values().filter(|_| !hostnames.is_empty());
    let candidates = cluster.copies.get(&name).into_iter().chain(others);
    candidates.flatten().find_map(|data| {
        let has_every_key = original.keys.iter().all(|key| data.get(key).is_some());
        let certificate = certificate_in(data, hostnames, now)?;
        (has_every_key && certificate.is_valid()).then_some((&**data, certificate))
    })
}

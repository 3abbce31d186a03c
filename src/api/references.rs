//! The users' Secrets and ConfigMaps that a spec names.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
};

use super::horizon::{HorizonSpec, SourceRef};
use crate::meta::{Data, Kind, kinds};

pub const PULL_SECRET_KEY: &str = ".dockerconfigjson";
/// The credential's place in a Secret of the older type `kubernetes.io/dockercfg`.
pub const OLD_PULL_SECRET_KEY: &str = ".dockercfg";
pub const TLS_KEYS: [&str; 2] = ["tls.crt", "tls.key"];
pub const OPTIONAL_LOGIN_KEYS: [&str; 2] = ["domain", "region"];

/// An object in the Horizon's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub kind: Kind,
    pub name: String,
}

impl Reference {
    pub fn new(kind: Kind, name: &str) -> Self {
        Self {
            kind,
            name: name.into(),
        }
    }

    pub fn secret(name: &str) -> Self {
        Self::new(kinds::SECRET, name)
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// One value of such an object.
pub struct Entry<'a> {
    pub object: Reference,
    pub key: &'a str,
}

impl<'a> Entry<'a> {
    pub fn in_secret(name: &str, key: &'a str) -> Self {
        Self {
            object: Reference::secret(name),
            key,
        }
    }
}

impl<'a> From<&'a SourceRef> for Entry<'a> {
    fn from(source: &'a SourceRef) -> Self {
        Self {
            object: Reference::new(source.kind(), &source.entry.name),
            key: &source.entry.key,
        }
    }
}

/// The keys of one object that a dashboard reads.
pub type Keys = BTreeSet<String>;

/// A value that the pods get as a file.
pub struct File<'a> {
    pub purpose: Purpose<'a>,
    pub source: Entry<'a>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    CaBundle,
    CacheCaBundle,
    CacheTls {
        key: &'static str,
    },
    Theme {
        name: &'a str,
    },
    Snippet {
        index: usize,
    },
    Policy {
        service: &'a str,
    },
    /// By the name that Horizon's pages ask for.
    Logo {
        name: &'static str,
    },
    Extra {
        path: &'a str,
    },
    Tls {
        key: &'static str,
    },
}

/// Django's `SECRET_KEY`.
pub fn secret_key(spec: &HorizonSpec) -> Entry<'_> {
    Entry::in_secret(&spec.secret_key_ref.name, spec.secret_key_ref.key())
}

/// The order is part of the pod template.
pub fn files(spec: &HorizonSpec) -> Vec<File<'_>> {
    let mut files = Vec::new();
    let mut add = |purpose, source| files.push(File { purpose, source });
    if let Some(source) = &spec.ca_bundle_ref {
        add(Purpose::CaBundle, source.into());
    }
    for policy in &spec.policy_files {
        add(
            Purpose::Policy {
                service: &policy.service,
            },
            (&policy.from).into(),
        );
    }
    if let Some(branding) = &spec.branding {
        for (name, logo) in [
            ("logo.svg", &branding.logo),
            ("logo-splash.svg", &branding.splash_logo),
            ("favicon.ico", &branding.favicon),
        ] {
            if let Some(source) = logo {
                add(Purpose::Logo { name }, source.into());
            }
        }
    }
    for file in &spec.extra_files {
        add(Purpose::Extra { path: &file.path }, (&file.from).into());
    }
    if let Some(tls) = &spec.tls {
        for key in TLS_KEYS {
            add(
                Purpose::Tls { key },
                Entry::in_secret(&tls.secret_name, key),
            );
        }
    }
    if let Some(tls) = &spec.cache.tls {
        if let Some(source) = &tls.ca_bundle_ref {
            add(Purpose::CacheCaBundle, source.into());
        }
        if let Some(pair) = &tls.client_certificate {
            for key in TLS_KEYS {
                add(
                    Purpose::CacheTls { key },
                    Entry::in_secret(&pair.secret_name, key),
                );
            }
        }
    }
    for theme in &spec.themes {
        add(Purpose::Theme { name: &theme.name }, (&theme.from).into());
    }
    for (index, snippet) in spec.settings_snippets.iter().enumerate() {
        add(Purpose::Snippet { index }, (&snippet.from).into());
    }
    files
}

/// All that the pods read, but for the secret key. The order is part of the pod template's hash.
pub fn read_by_pods(spec: &HorizonSpec) -> Vec<Entry<'_>> {
    let mut entries: Vec<_> = files(spec).into_iter().map(|file| file.source).collect();
    for variable in &spec.deployment.extra_env {
        entries.extend(variable.value_from.as_ref().map(Entry::from));
    }
    for setting in &spec.extra_config_from {
        let source = &setting.secret_key_ref;
        entries.push(Entry::in_secret(&source.name, &source.key));
    }
    entries
}

/// The kubelet reads these at each pull, so no pod has to restart for them.
pub fn pull_secrets(spec: &HorizonSpec) -> impl Iterator<Item = Entry<'_>> {
    spec.image_pull_secrets
        .iter()
        .map(|secret| Entry::in_secret(&secret.name, PULL_SECRET_KEY))
}

/// The key under which `data` holds what a spec calls `key`.
pub fn stored_key<'a>(key: &'a str, data: &Data) -> &'a str {
    let is_old = key == PULL_SECRET_KEY
        && data.get(key).is_none()
        && data.get(OLD_PULL_SECRET_KEY).is_some();
    if is_old { OLD_PULL_SECRET_KEY } else { key }
}

/// Whether `object` is the Ingress's certificate, and an annotation asks some issuer for it. The
/// issuer then waits for the Ingress, so the Ingress must not wait for the Secret.
pub fn is_issued_for_the_ingress(spec: &HorizonSpec, object: &Reference) -> bool {
    let Some(ingress) = &spec.ingress else {
        return false;
    };
    // Such as kubernetes.io/tls-acme and cert.gardener.cloud/purpose.
    let asks_an_issuer = |key: &String| {
        key.contains("acme")
            || key
                .split_once('/')
                .is_some_and(|(domain, _)| domain.contains("cert"))
    };
    ingress
        .tls
        .as_ref()
        .is_some_and(|tls| Reference::secret(&tls.secret_name) == *object)
        && ingress
            .annotations
            .keys()
            .chain(spec.common_annotations.keys())
            .any(asks_an_issuer)
        && !read_by_pods(spec)
            .into_iter()
            .chain([secret_key(spec)])
            .any(|entry| entry.object == *object)
}

/// Every object that must be there before the children are made.
pub fn needed_by(spec: &HorizonSpec) -> BTreeMap<Reference, Keys> {
    let mut entries = read_by_pods(spec);
    entries.push(secret_key(spec));
    entries.extend(pull_secrets(spec));
    if let Some(ingress) = &spec.ingress
        && let Some(tls) = &ingress.tls
        // cert-manager makes its Secret only once the Ingress is there.
        && !ingress.annotations.keys().any(|key| key.starts_with("cert-manager.io/"))
    {
        entries.extend(TLS_KEYS.map(|key| Entry::in_secret(&tls.secret_name, key)));
    }
    let mut needed = BTreeMap::<_, Keys>::new();
    for entry in entries {
        needed
            .entry(entry.object)
            .or_default()
            .insert(entry.key.into());
    }
    needed
}

/// The login check's Secret, with the keys that it must have. The dashboard runs without it.
pub fn login_credentials(spec: &HorizonSpec) -> Option<(Reference, Keys)> {
    let name = &spec.login_check.as_ref()?.credentials_secret_ref.name;
    Some((
        Reference::secret(name),
        ["username", "password"].map(Into::into).into(),
    ))
}

/// Every object that the operator reads for a spec.
pub fn named_by(spec: &HorizonSpec) -> impl Iterator<Item = Reference> + use<> {
    let all = needed_by(spec).into_iter().chain(login_credentials(spec));
    all.map(|(object, _)| object)
}

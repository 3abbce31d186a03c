//! The settings that have a field of their own.

use std::net::IpAddr;

use anyhow::{Context, anyhow};
use serde_json::{Value, json};
use url::Url;

use super::{
    report::is_true,
    site::{Heading, Site},
};
use crate::{
    api::horizon::{CREDENTIALS_CHOICE, DEFAULT_DOMAIN, DEFAULT_SECRET_KEY, MEMCACHED_PORT},
    client::random_hex,
    meta::{kinds, names::is_subdomain},
};

/// openstack-helm's default key starts so.
const PUBLISHED_KEY: &str = "9aee62c0-";
const SHORTEST_KEY: usize = 20;
const CACHE_ENGINE: &str = "django.contrib.sessions.backends.cache";
const COOKIE_ENGINE: &str = "django.contrib.sessions.backends.signed_cookies";

/// Gives the site a valid spec to start from.
pub fn required(site: &mut Site, image: &Value) -> anyhow::Result<()> {
    let keystone = site.old("OPENSTACK_KEYSTONE_URL").clone();
    let spec = json!({
        "image": image,
        "keystoneEndpoint": keystone,
        "cache": {"clusterRef": {"name": "memcached"}},
        "secretKeyRef": {"name": site.naming.of("key")},
    });
    let outcome = site.try_set(&spec).map_err(|errors| anyhow!(errors));
    outcome.context("--image and its OPENSTACK_KEYSTONE_URL give no valid Horizon")?;
    if keystone.as_str().is_some_and(is_on_the_old_machine) {
        let text = "it leads to the old machine itself; give spec.keystoneEndpoint an address that the pods reach";
        site.take(&["OPENSTACK_KEYSTONE_URL"], Heading::ToDo, text);
    }
    site.take(
        &["OPENSTACK_KEYSTONE_URL"],
        Heading::Changed,
        "in spec.keystoneEndpoint",
    );
    Ok(())
}

pub fn optional(site: &mut Site) {
    key(site);
    cache(site);
    sessions(site);
    hostnames(site);
    if let Some(root) = site.left.get("WEBROOT").and_then(Value::as_str) {
        let prefix = root.trim_end_matches('/').to_owned();
        site.set_field("pathPrefix", prefix, &["WEBROOT"]);
    }
    regions(site);
    single_sign_on(site);
    domains(site);
    logging(site);
}

fn is_on_the_old_machine(address: &str) -> bool {
    let url = if address.contains("://") {
        address.into()
    } else {
        format!("http://{address}")
    };
    let host = Url::parse(&url)
        .ok()
        .and_then(|url| url.host_str().map(String::from));
    host.is_none_or(|host| {
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host == "localhost" || address.is_ok_and(|it| it.is_loopback())
    })
}

fn key(site: &mut Site) {
    let old = site
        .old("SECRET_KEY")
        .as_str()
        .unwrap_or_default()
        .to_owned();
    let key = if old.starts_with(PUBLISHED_KEY) || old.len() < SHORTEST_KEY {
        site.left.remove("SECRET_KEY");
        let text = "it is a published default, short or missing, so anybody might forge a session. The Secret has a new one";
        site.note(Heading::Unsafe, "SECRET_KEY", text);
        random_hex() + &random_hex()
    } else {
        site.take(
            &["SECRET_KEY"],
            Heading::Changed,
            "in the Secret of spec.secretKeyRef",
        );
        old
    };
    site.store(kinds::SECRET, "key", DEFAULT_SECRET_KEY, key.as_bytes());
}

fn cache(site: &mut Site) {
    let old = &site.old("CACHES")["default"];
    let is_memcached = old["BACKEND"]
        .as_str()
        .is_some_and(|it| it.to_lowercase().contains("memcache"));
    let locations: Vec<_> = match &old["LOCATION"] {
        Value::String(all) => all.split([';', ',']).collect(),
        other => list(other).filter_map(Value::as_str).collect(),
    };
    let is_a_server = |it: &str| !it.contains('/') && !is_on_the_old_machine(it);
    let is_reachable = !locations.is_empty() && locations.iter().all(|it| is_a_server(it.trim()));
    let servers: Vec<_> = locations.iter().map(|it| with_a_port(it.trim())).collect();
    let has_more = old.get("OPTIONS").is_some()
        || site
            .old("CACHES")
            .as_object()
            .is_some_and(|all| all.len() > 1);

    if is_memcached
        && is_reachable
        && site
            .try_set(&json!({"cache": {"clusterRef": null, "servers": servers}}))
            .is_ok()
    {
        if has_more {
            let text = "its options, and any cache but the default. For TLS, set spec.cache.tls";
            site.note(Heading::NotCarried, "CACHES", text);
        }
        site.take(&["CACHES"], Heading::Changed, "in spec.cache");
    } else {
        let text = "it is no Memcached that a pod can reach. Run one behind a Service named memcached, or list yours in spec.cache.servers";
        site.take(&["CACHES"], Heading::NotCarried, text);
    }
}

fn with_a_port(server: &str) -> String {
    // python-memcached marks an IPv6 address so.
    let server = server.strip_prefix("inet6:").unwrap_or(server);
    if server
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok())
    {
        server.into()
    } else {
        format!("{server}:{MEMCACHED_PORT}")
    }
}

fn sessions(site: &mut Site) {
    let engine = site.old("SESSION_ENGINE").clone();
    let storage = if engine == COOKIE_ENGINE {
        "cookies"
    } else {
        "cache"
    };
    if engine != COOKIE_ENGINE {
        let text = "the old sessions are not read, so each user logs in once more";
        site.note(Heading::ToDo, "SESSION_ENGINE", text);
    }
    if engine != COOKIE_ENGINE && engine != CACHE_ENGINE {
        let text = "sessions in a database or another store. They are now in Memcached, by spec.session.storage";
        site.take(&["SESSION_ENGINE"], Heading::NotCarried, text);
    }
    let text = "the dashboard needs no database; drop it after the cutover";
    site.take(&["DATABASES"], Heading::NotCarried, text);
    site.set_field(
        "session",
        json!({"storage": storage}),
        &["SESSION_ENGINE", "SESSION_CACHE_ALIAS"],
    );
    if let Some(seconds) = site.left.get("SESSION_TIMEOUT").cloned()
        && !site.set_field(
            "session",
            json!({"timeoutSeconds": seconds}),
            &["SESSION_TIMEOUT"],
        )
    {
        let text = "it is no positive whole number; set spec.session.timeoutSeconds";
        site.take(&["SESSION_TIMEOUT"], Heading::NotCarried, text);
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn hostnames(site: &mut Site) {
    let hosts = list(site.old("ALLOWED_HOSTS")).filter_map(Value::as_str);
    let mut hosts: Vec<_> = hosts.map(str::to_lowercase).collect();
    if hosts.iter().any(|host| host == "*") {
        let text = "it takes any host. The new dashboard takes only the names that its spec has";
        site.note(Heading::Unsafe, "ALLOWED_HOSTS", text);
        let origins = list(site.old("CSRF_TRUSTED_ORIGINS")).filter_map(Value::as_str);
        let named =
            origins.filter_map(|origin| Some(Url::parse(origin).ok()?.host_str()?.to_owned()));
        hosts.extend(named.collect::<Vec<_>>());
    }
    hosts.sort();
    hosts.dedup();
    for host in hosts
        .iter()
        .filter(|host| *host != "*" && !is_on_the_old_machine(host))
    {
        if !is_subdomain(host) || site.add_to_list("hostnames", host.as_str().into()).is_err() {
            let text = format!(
                "{host}, as spec.hostnames takes up to 15 whole names; list those that are in use"
            );
            site.note(Heading::NotCarried, "ALLOWED_HOSTS", text);
        }
    }
    site.take(&["ALLOWED_HOSTS"], Heading::Changed, "in spec.hostnames");
    let text = "no report shows the proxy in front of a dashboard. Add spec.ingress or spec.gateway, with the public hostname";
    site.note(Heading::ToDo, "The way in", text);
}

/// From Horizon's pairs to objects with these two fields.
fn pairs(value: &Value, [first, second]: [&str; 2]) -> Vec<Value> {
    list(value)
        .map(|pair| json!({first: pair[0], second: pair[1]}))
        .collect()
}

fn regions(site: &mut Site) {
    let regions = pairs(site.old("AVAILABLE_REGIONS"), ["keystoneEndpoint", "name"]);
    if !regions.is_empty() {
        site.set_field("regions", regions, &["AVAILABLE_REGIONS"]);
    }
}

fn single_sign_on(site: &mut Site) {
    if !is_true(site.old("WEBSSO_ENABLED")) {
        return;
    }
    let mapping = site.old("WEBSSO_IDP_MAPPING").as_object().map(|mapping| {
        let provider = |pair: &Value| json!({"identityProvider": pair[0], "protocol": pair[1]});
        mapping
            .iter()
            .map(|(id, pair)| (id, provider(pair)))
            .collect::<Value>()
    });
    let choices = pairs(site.old("WEBSSO_CHOICES"), ["id", "label"]);
    // The field always offers a password login, which this site may have turned off.
    if !choices
        .iter()
        .any(|choice| choice["id"] == CREDENTIALS_CHOICE)
    {
        return;
    }
    let block = json!({
        "enabled": true,
        "choices": choices,
        "idpMapping": mapping,
        "initialChoice": site.old("WEBSSO_INITIAL_CHOICE"),
        "keystoneURL": site.old("WEBSSO_KEYSTONE_URL"),
    });
    let settings = [
        "WEBSSO_CHOICES",
        "WEBSSO_ENABLED",
        "WEBSSO_IDP_MAPPING",
        "WEBSSO_INITIAL_CHOICE",
        "WEBSSO_KEYSTONE_URL",
    ];
    if site.set_field("websso", block, &settings) {
        let (heading, text) = if is_true(site.old("WEBSSO_USE_HTTP_REFERER")) {
            (
                Heading::Unsafe,
                "it checks a token at whatever Keystone the Referer names. It is now off",
            )
        } else {
            (Heading::Changed, "in spec.websso")
        };
        site.take(&["WEBSSO_USE_HTTP_REFERER"], heading, text);
    }
}

fn domains(site: &mut Site) {
    const DEFAULT: &str = "OPENSTACK_KEYSTONE_DEFAULT_DOMAIN";
    const SUPPORT: &str = "OPENSTACK_KEYSTONE_MULTIDOMAIN_SUPPORT";
    const DROPDOWN: &str = "OPENSTACK_KEYSTONE_DOMAIN_DROPDOWN";
    const CHOICES: &str = "OPENSTACK_KEYSTONE_DOMAIN_CHOICES";
    let default = site.old(DEFAULT).clone();
    if is_true(site.old(SUPPORT)) {
        let choices = pairs(site.old(CHOICES), ["name", "label"]);
        let block = json!({
            "enabled": true,
            "defaultDomain": default,
            "domainDropdown": is_true(site.old(DROPDOWN)).then_some(true),
            "domainChoices": (!choices.is_empty()).then_some(choices),
        });
        site.set_field("multiDomain", block, &[DEFAULT, SUPPORT, DROPDOWN, CHOICES]);
    } else if default == DEFAULT_DOMAIN {
        site.left.remove(DEFAULT);
    } else {
        site.set_field("loginDomain", default, &[DEFAULT]);
    }
}

/// A level below the root's is often set beside a handler that drops those records.
fn logging(site: &mut Site) {
    let loggers = site.old("LOGGING")["loggers"].as_object().cloned();
    for (logger, config) in loggers.into_iter().flatten() {
        if ["WARNING", "ERROR", "CRITICAL"]
            .iter()
            .any(|level| config["level"] == *level)
        {
            site.set_field(
                "logging",
                json!({"perLoggerLevels": {logger: config["level"]}}),
                &[],
            );
        }
    }
    let text = "all but the levels of WARNING and above, which are in spec.logging. The pods log to stderr, from INFO";
    site.take(&["LOGGING"], Heading::NotCarried, text);
}

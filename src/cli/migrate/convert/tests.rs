//! The rules, on reports that are written by hand. `e2e/horizon` converts real sites.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Args, Conversion, convert, report::Report};
use crate::{
    api::{FleetSpec, Profile, fleet::member},
    fixtures::merged,
    meta::labels,
};

const KEY: &str = "a-key-that-is-long-enough-hush";

fn report(settings: Value, more: Value) -> Report {
    let mut all = json!({
        "ALLOWED_HOSTS": ["cloud.example.com"],
        "CACHES": {"default": {"BACKEND": "memcached.PyMemcacheCache", "LOCATION": "a:1;b"}},
        "OPENSTACK_ENDPOINT_TYPE": "internalURL",
        "OPENSTACK_KEYSTONE_DEFAULT_DOMAIN": "Default",
        "OPENSTACK_KEYSTONE_URL": "https://keystone.example.com/v3",
        "SECRET_KEY": KEY,
        "SESSION_ENGINE": "django.contrib.sessions.backends.signed_cookies",
    });
    for (name, value) in settings.as_object().unwrap() {
        all[name] = value.clone();
    }
    let empty = json!({
        "settings": all, "defaults": {}, "horizon_config": {}, "translated": [], "naming_files": [],
        "plugins": [], "removed_panels": [], "other_enabled_files": [], "themes": [], "logos": {},
        "policies": {}, "other_policy_files": [],
    });
    serde_json::from_value(merged(empty, more)).unwrap()
}

fn converted(sites: impl IntoIterator<Item = (&'static str, Report)>) -> Conversion {
    let reports: BTreeMap<_, _> = sites
        .into_iter()
        .map(|(name, it)| (name.into(), it))
        .collect();
    let args = Args {
        reports: Vec::new(),
        image: "registry.example.com:5000/horizon:2026.1".into(),
        name: "horizon".into(),
        namespace: None,
    };
    convert(&reports, &args).unwrap()
}

fn spec_of(conversion: &Conversion) -> &Value {
    &conversion.manifests.last().unwrap()["spec"]
}

/// Each row has the settings, a place in the spec with its value, and words of a note.
fn check<const N: usize>(rows: [(Value, &str, Value, &str); N]) {
    for (settings, pointer, expected, note) in rows {
        let conversion = converted([("a", report(settings.clone(), json!({})))]);
        let (spec, notes) = (spec_of(&conversion), &conversion.notes);
        assert_eq!(
            spec.pointer(pointer).unwrap_or(&Value::Null),
            &expected,
            "{settings}"
        );
        assert!(notes.contains(note), "{settings}: {notes}");
        assert!(!format!("{spec}{notes}").contains("hush"), "{settings}");
    }
}

#[test]
fn a_setting_gets_its_field_if_that_can_hold_it() {
    let sso = |choices| json!({"WEBSSO_ENABLED": true, "WEBSSO_CHOICES": choices});
    let cache = |backend, location| json!({"CACHES": {"default": {"BACKEND": backend, "LOCATION": location}}});
    check([
        (
            json!({}),
            "/image/repository",
            json!("registry.example.com:5000/horizon"),
            "",
        ),
        (
            json!({}),
            "/cache",
            json!({"servers": ["a:1", "b:11211"]}),
            "",
        ),
        (json!({}), "/extraConfig", Value::Null, ""),
        (
            cache("Memcached", "127.0.0.1:11211"),
            "/cache/clusterRef/name",
            json!("memcached"),
            "no Memcached that a pod can reach",
        ),
        (
            cache("Redis", "redis://:hush@a"),
            "/cache/servers",
            Value::Null,
            "no Memcached",
        ),
        (
            json!({"OPENSTACK_ENDPOINT_TYPE": "publicURL"}),
            "/extraConfig/OPENSTACK_ENDPOINT_TYPE",
            json!("publicURL"),
            "",
        ),
        (
            json!({"WEBROOT": "/dashboard/"}),
            "/pathPrefix",
            json!("/dashboard"),
            "",
        ),
        (
            json!({"ALLOWED_HOSTS": ["*"]}),
            "/hostnames",
            Value::Null,
            "it takes any host",
        ),
        (
            json!({"ALLOWED_HOSTS": [".example.com"]}),
            "/hostnames",
            Value::Null,
            ".example.com, as",
        ),
        (
            json!({"DEBUG": "False"}),
            "/extraConfig",
            Value::Null,
            "It is now off",
        ),
        (
            json!({"SESSION_ENGINE": "db", "DATABASES": {"PASSWORD": "hush"}}),
            "/session/storage",
            json!("cache"),
            "in a database",
        ),
        (
            sso(json!([["credentials", "A"], ["b", "B"]])),
            "/websso/choices/1/id",
            json!("b"),
            "",
        ),
        (
            sso(json!([["b", "B"]])),
            "/extraConfig/WEBSSO_CHOICES",
            json!([["b", "B"]]),
            "",
        ),
        (
            sso(json!([["credentials", "A"], ["b c", "B"]])),
            "/extraConfig/WEBSSO_ENABLED",
            json!(true),
            "",
        ),
    ]);
}

#[test]
fn any_other_goes_into_extra_config_a_secret_or_a_note() {
    check([
        (
            json!({"OURS": {"a": null}}),
            "/extraConfig/OURS",
            json!({"a": null}),
            "",
        ),
        (
            json!({"API_RESULT_LIMIT": 5}),
            "/extraConfig/API_RESULT_LIMIT",
            json!(5),
            "",
        ),
        (
            json!({"MAIL_PASSWORD": "hush"}),
            "/extraConfigFrom/0/name",
            json!("MAIL_PASSWORD"),
            "",
        ),
        (
            json!({"HOOK": "https://chat/in/hush0123456789abcdef"}),
            "/extraConfigFrom/0/name",
            json!("HOOK"),
            "",
        ),
        (
            json!({"OURS": [{"$python": "the class A"}]}),
            "/extraConfig",
            Value::Null,
            "OURS: JSON can't hold its value, which has the class A",
        ),
        (
            json!({"MIDDLEWARE": ["ours.Check"]}),
            "/extraConfig",
            Value::Null,
            "it adds ours.Check",
        ),
    ]);
}

#[test]
fn a_key_that_anybody_could_know_is_replaced() {
    for (old, is_kept) in [
        (KEY, true),
        ("9aee62c0-0000-0000-0000-000000000000", false),
        ("short", false),
    ] {
        let conversion = converted([("a", report(json!({"SECRET_KEY": old}), json!({})))]);
        let stored = &conversion.manifests[0]["data"]["secret-key"];
        assert_eq!(*stored == BASE64_STANDARD.encode(old), is_kept);
        assert_eq!(conversion.notes.contains("Unsafe"), !is_kept);
    }
}

#[test]
fn a_theme_that_fits_no_config_map_is_named_and_not_chosen() {
    let archive = BASE64_STANDARD.encode(vec![0; 1_100_000]);
    let themes = json!({"themes": [{"name": "big", "label": "Big", "archive": archive}]});
    let conversion = converted([("a", report(json!({"DEFAULT_THEME": "big"}), themes))]);
    assert!(!spec_of(&conversion).to_string().contains("big"));
    assert!(conversion.notes.contains("1100000 bytes fit no ConfigMap"));
}

#[test]
fn a_fleet_gives_each_site_the_spec_that_it_would_have_alone() {
    let logo = || json!({"logos": {"logo.svg": "PHN2Zy8+"}});
    let sites = || {
        let shared = |own| {
            merged(
                json!({"SITE_BRANDING": "${cluster.name}", "OURS": {"a": 1}}),
                own,
            )
        };
        let local_cache = json!({"default": {"LOCATION": "localhost"}});
        [
            (
                "east",
                report(shared(json!({"TIME_ZONE": "Asia/Tokyo"})), logo()),
            ),
            (
                "north",
                report(
                    shared(json!({"CACHES": local_cache, "OURS": {"b": 2}})),
                    logo(),
                ),
            ),
            (
                "west",
                report(
                    shared(json!({"OPENSTACK_KEYSTONE_URL": "https://west/v3"})),
                    logo(),
                ),
            ),
        ]
    };
    let together = converted(sites());
    let fleet = FleetSpec::from_json(spec_of(&together)).unwrap();
    assert_eq!(
        together.manifests.len(),
        3,
        "one key, one logo and the fleet"
    );
    assert!(fleet.template.spec["extraConfig"]["SITE_BRANDING"].is_string());
    for (name, report) in sites() {
        let profile = Profile {
            labels: labels::of([("site", name)]),
            ..Profile::default()
        };
        let member = member::spec(&fleet.blueprint(), "m", "c", &profile).unwrap();
        let member = merged(member, json!({"targetClusterRef": null}));
        assert_eq!(&member, spec_of(&converted([(name, report)])), "{name}");
    }
}

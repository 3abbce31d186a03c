//! What an old dashboard has beside its settings: plugins, themes, logos, policies and its CA.

use serde_json::{Value, json};

use super::site::{Heading, Site};
use crate::meta::kinds;

/// A ConfigMap holds 1 MiB.
const MOST_BYTES: usize = 1_000_000;
/// A client-side apply copies an object, as base64, into an annotation of 256 KiB.
const MOST_BYTES_FOR_ANY_APPLY: usize = 180_000;

pub fn carry(site: &mut Site) {
    plugins(site);
    themes(site);
    let report = site.report;
    for (file, field) in [
        ("logo.svg", "logo"),
        ("logo-splash.svg", "splashLogo"),
        ("favicon.ico", "favicon"),
    ] {
        if let Some(logo) = report.logos.get(file) {
            carry_file(site, &field.to_lowercase(), file, &logo.0, |site, from| {
                site.try_set(&json!({"branding": {field: from}}))
            });
        }
    }
    policies(site);
    if let Some(bundle) = &report.ca_bundle {
        carry_file(site, "ca", "ca.crt", &bundle.0, |site, from| {
            site.try_set(&json!({"caBundleRef": from}))
        });
        site.take(
            &["OPENSTACK_SSL_CACERT"],
            Heading::Changed,
            "in spec.caBundleRef",
        );
    }
    let text = "it names no file on the old machine; put the CA's certificate into a ConfigMap, for spec.caBundleRef";
    site.take(&["OPENSTACK_SSL_CACERT"], Heading::NotCarried, text);
}

/// Puts a file into a ConfigMap of its own, and has `refer` name that in the spec.
fn carry_file(
    site: &mut Site,
    role: &str,
    key: &str,
    content: &[u8],
    refer: impl FnOnce(&mut Site, Value) -> Result<(), String>,
) -> bool {
    let subject = format!("{role} ({key})");
    if content.len() > MOST_BYTES {
        let text = format!(
            "its {} bytes fit no ConfigMap; make it smaller, or build it into the image",
            content.len()
        );
        site.note(Heading::NotCarried, &subject, text);
        return false;
    }
    let from = site.reference(role, key);
    if let Err(why) = refer(site, from) {
        site.note(
            Heading::NotCarried,
            &subject,
            format!("{why}; rename it, and add it by hand"),
        );
        return false;
    }
    if content.len() > MOST_BYTES_FOR_ANY_APPLY {
        site.note(
            Heading::ToDo,
            &subject,
            "it is so large that it needs `kubectl apply --server-side`",
        );
    }
    site.store(kinds::CONFIG_MAP, role, key, content);
    true
}

fn plugins(site: &mut Site) {
    let report = site.report;
    for plugin in &report.plugins {
        let (package, _) = plugin.module.split_once('.').unwrap_or_default();
        let name = package
            .trim_end_matches("dashboard")
            .trim_end_matches("_ui")
            .trim_matches('_');
        let entry = json!({"name": name.to_lowercase(), "module": plugin.module});
        match site.add_to_list("plugins", entry) {
            Ok(()) => site.note(
                Heading::ToDo,
                package,
                "it is in spec.plugins, so the image must have this package",
            ),
            Err(why) => site.note(
                Heading::NotCarried,
                package,
                format!("{why}; add it to spec.plugins by hand"),
            ),
        }
        if !plugin.left_out.is_empty() {
            let text = format!(
                "the old site leaves out {}, and the new one has all its panels; turn some off in spec.panels",
                plugin.left_out.join(", ")
            );
            site.note(Heading::ToDo, package, text);
        }
    }
    for removed in &report.removed_panels {
        let entry =
            json!({"dashboard": removed.dashboard, "panel": removed.panel, "enabled": false});
        if let Err(why) = site.add_to_list("panels", entry) {
            site.note(
                Heading::NotCarried,
                &removed.panel,
                format!("{why}; turn it off in spec.panels by hand"),
            );
        }
    }
    for file in &report.other_enabled_files {
        let text = "it is an enabled file of the site's own; put it into a package of the image, for spec.plugins";
        site.note(Heading::NotCarried, file, text);
    }
}

fn themes(site: &mut Site) {
    let (report, mut lost) = (site.report, Vec::new());
    for theme in &report.themes {
        let role = format!("theme-{}", theme.name);
        let is_carried = theme.archive.as_ref().is_some_and(|archive| {
            carry_file(site, &role, "theme.tar.gz", &archive.0, |site, from| {
                site.add_to_list(
                    "themes",
                    json!({"name": theme.name, "label": theme.label, "from": from}),
                )
            })
        });
        if theme.archive.is_none() {
            site.note(
                Heading::NotCarried,
                &role,
                "its folder is missing on the old machine; add it to spec.themes by hand",
            );
        }
        lost.extend((!is_carried).then_some(theme.name.as_str()));
    }
    site.take(
        &["AVAILABLE_THEMES"],
        Heading::Changed,
        "in spec.themes, beside the image's default theme",
    );

    let offered = site.report.settings.get("SELECTABLE_THEMES");
    let offered = offered.unwrap_or(site.old("AVAILABLE_THEMES")).as_array();
    let is_the_only_one = offered.is_some_and(|themes| themes.len() == 1);
    let default = site.old("DEFAULT_THEME").clone();
    if lost.iter().any(|name| default == *name) {
        site.take(
            &["DEFAULT_THEME"],
            Heading::NotCarried,
            "that theme is not carried; see above",
        );
    } else if is_the_only_one && default.is_string() {
        site.set_field(
            "branding",
            json!({"theme": default}),
            &["DEFAULT_THEME", "SELECTABLE_THEMES"],
        );
    }
    if site.spec["branding"]["theme"].is_null() {
        site.left.remove("SELECTABLE_THEMES");
        let text = "users choose among the default theme and spec.themes, without Material. To offer only one, name it in spec.branding.theme";
        site.note(Heading::Changed, "SELECTABLE_THEMES", text);
    }
}

fn policies(site: &mut Site) {
    let report = site.report;
    for (service, policy) in &report.policies {
        carry_file(
            site,
            &format!("policy-{service}"),
            "policy.yaml",
            &policy.0,
            |site, from| site.add_to_list("policyFiles", json!({"service": service, "from": from})),
        );
    }
    let text = "each policy file that has rules of the site's is in spec.policyFiles; the others are the image's";
    let settings = [
        "DEFAULT_POLICY_FILES",
        "POLICY_DIRS",
        "POLICY_FILES",
        "POLICY_FILES_PATH",
    ];
    if !(report.policies.is_empty() && report.plugins.is_empty()) {
        site.note(Heading::Changed, "DEFAULT_POLICY_FILES, POLICY_FILES", text);
    }
    site.take(&settings, Heading::Changed, text);
    for file in &report.other_policy_files {
        let text =
            "it is in one of POLICY_DIRS; add its rules to that service's file in spec.policyFiles";
        site.note(Heading::NotCarried, file, text);
    }
}

//! The settings that have no field: into `extraConfig`, into a Secret, or into a note.

use serde_json::{Value, json};

use super::{
    report::{is_true, python_in},
    site::{ANY_NAME, Heading, Site},
};
use crate::{
    api::{Validated, defaults, validate::slips},
    cli::redaction::{self, Reader},
    meta::{Key, kinds},
    render::settings::{self, python},
};

/// They name Python modules. The old release's lists would not fit the new one.
const OF_CODE: [&str; 14] = [
    "ADD_INSTALLED_APPS",
    "ADD_TEMPLATE_LOADERS",
    "AUTHENTICATION_BACKENDS",
    "AUTHENTICATION_PLUGINS",
    "AUTHENTICATION_URLS",
    "INSTALLED_APPS",
    "MIDDLEWARE",
    "ROOT_URLCONF",
    "SESSION_SERIALIZER",
    "STATICFILES_DIRS",
    "STATICFILES_FINDERS",
    "TEMPLATES",
    "XSTATIC_MODULES",
    "customization_module",
];
const OF_ASSETS: [&str; 8] = [
    "COMPRESS_ENABLED",
    "COMPRESS_OFFLINE",
    "COMPRESS_ROOT",
    "LOCAL_PATH",
    "MEDIA_ROOT",
    "STATIC_ROOT",
    "STATIC_URL",
    "WEBROOT",
];
const IN_A_SNIPPET: &str = "write it in a file of spec.settingsSnippets";
const SECRETS: &str = "settings";

pub fn carry(site: &mut Site) {
    if is_true(site.old("DEBUG")) {
        site.take(
            &["DEBUG"],
            Heading::Unsafe,
            "it shows the settings to anyone who provokes an error. It is now off",
        );
    }
    if is_true(site.old("OPENSTACK_SSL_NO_VERIFY")) {
        let text = "it trusts any certificate of an API. It is still on; give spec.caBundleRef, and remove it";
        site.note(Heading::Unsafe, "OPENSTACK_SSL_NO_VERIFY", text);
    }
    site.take(
        &OF_ASSETS,
        Heading::NotCarried,
        "the pods build and serve their own assets, so nothing is to do",
    );

    let rendered = rendered(site);
    for (name, value) in std::mem::take(&mut site.left) {
        if rendered.get(&name) != Some(&value) {
            carry_setting(site, &name, &value);
        }
    }
    for (name, value) in &site.report.horizon_config {
        carry_config(site, name, value);
    }
    for name in &site.report.translated {
        let text = "its labels followed the user's language, and are now fixed text";
        site.note(Heading::Changed, name, text);
    }
    note_additions(site);
}

/// The settings that the spec gives so far.
fn rendered(site: &Site) -> std::collections::BTreeMap<String, Value> {
    let Ok(spec) = defaults::decode(site.spec.clone()) else {
        return [].into();
    };
    let validated = Validated::new(ANY_NAME, &spec);
    let values = validated.map(|spec| settings::values(&Key::new("default", ANY_NAME), &spec));
    values.unwrap_or_default()
}

/// What the operator sets, where the old site had Horizon's default.
fn note_additions(site: &mut Site) {
    let mut added: Vec<_> = rendered(site).into_keys().collect();
    added.retain(|name| !site.report.settings.contains_key(name));
    site.note(
        Heading::Changed,
        &added.join(", "),
        "the operator sets these, where the old site had the defaults",
    );
}

/// Why a value can't be carried as it is, with what to do.
fn obstacle(site: &Site, name: &str, value: &Value) -> Option<String> {
    if OF_CODE.contains(&name) {
        let default = site.report.defaults.get(name).and_then(Value::as_array);
        let is_added = |item: &&Value| !default.is_some_and(|all| all.contains(item));
        let added = value.as_array().into_iter().flatten().filter(is_added);
        let added: Vec<_> = added.filter_map(Value::as_str).collect();
        let added = if added.is_empty() {
            String::new()
        } else {
            format!(" (it adds {})", added.join(", "))
        };
        Some(format!(
            "it names code{added}. If the image has that, and the new release needs it, {IN_A_SNIPPET}"
        ))
    } else if let Some(what) = python_in(value) {
        Some(format!(
            "JSON can't hold its value, which has {what}; {IN_A_SNIPPET}"
        ))
    } else if site.report.naming_files.iter().any(|it| it == name) {
        Some("it names a file or a folder of the old machine; bring that in by spec.extraFiles, and then set it in spec.extraConfig".into())
    } else {
        None
    }
}

/// If in doubt, it is one. Horizon's own settings are known not to be by their names alone.
fn is_secret(name: &str, value: &Value) -> bool {
    let judged_name = if slips::is_known(name) { "known" } else { name };
    let path = [redaction::SETTINGS.into(), judged_name.into()];
    let has_text = value.to_string().contains('"');
    slips::holds_a_secret(name, value)
        || has_text && redaction::masked(&path, value, Reader::Administrator) != *value
}

/// An override is a merge patch, in which a null would remove its key.
fn has_a_null(value: &Value) -> bool {
    value.is_null()
        || value
            .as_object()
            .is_some_and(|fields| fields.values().any(has_a_null))
}

fn fits_the_spec(site: &Site, name: &str, value: &Value) -> bool {
    !(is_secret(name, value) || site.naming.differing.is_some() && has_a_null(value))
}

/// Not by a merge patch, which would drop the value's nulls.
fn try_insert(site: &mut Site, field: &str, name: &str, value: &Value) -> Result<(), String> {
    let before = site.spec.clone();
    site.spec[field][name] = value.clone();
    site.try_set(&json!({})).inspect_err(|_| site.spec = before)
}

fn carry_setting(site: &mut Site, name: &str, value: &Value) {
    if let Some(why) = obstacle(site, name, value) {
        return site.note(Heading::NotCarried, name, why);
    }
    if fits_the_spec(site, name, value) && try_insert(site, "extraConfig", name, value).is_ok() {
        return;
    }
    let entry =
        json!({"name": name, "secretKeyRef": site.reference(SECRETS, name), "format": "json"});
    match site.add_to_list("extraConfigFrom", entry) {
        Ok(()) => {
            site.store(kinds::SECRET, SECRETS, name, value.to_string().as_bytes());
            site.note(
                Heading::Changed,
                name,
                "in a Secret, by spec.extraConfigFrom",
            );
        }
        Err(why) => site.note(Heading::NotCarried, name, format!("{why}; {IN_A_SNIPPET}")),
    }
}

fn carry_config(site: &mut Site, name: &str, value: &Value) {
    const FILE: &str = "horizon_config.py";
    let subject = format!("HORIZON_CONFIG[{name}]");
    if let Some(why) = obstacle(site, name, value) {
        return site.note(Heading::NotCarried, &subject, why);
    }
    if fits_the_spec(site, name, value) && try_insert(site, "horizonConfig", name, value).is_ok() {
        return;
    }
    let mut from = site.reference(SECRETS, FILE);
    from["kind"] = kinds::SECRET.name.into();
    site.spec["settingsSnippets"] = json!([{"from": from}]);
    let line = format!(
        "HORIZON_CONFIG[{}] = {}\n",
        python::string(name),
        python::literal(value)
    );
    site.store(kinds::SECRET, SECRETS, FILE, line.as_bytes());
    site.note(
        Heading::Changed,
        &subject,
        "in a Secret, by spec.settingsSnippets",
    );
}

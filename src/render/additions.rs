//! Settings that no literal can give: fixed Python functions, called with literal arguments.
//! Each function's imports are its own, and all are defined after the settings, so no setting
//! can shadow any of it.

use serde_json::{Value, json};

use super::{Dashboard, KEYSTONE_CHECK_PATH, environment::FALLBACK_VARIABLES, files, python};

impl Dashboard<'_> {
    pub(super) fn additions(&self) -> String {
        let spec = self.spec;
        let mut code = String::new();
        let mut call = |definition: &str, function: &str, argument: &str| {
            code += &format!("\n\n{definition}\n\n{function}({argument})\n")
        };

        if spec.logging.is_json() && !spec.extra_config.contains_key("LOGGING") {
            call(
                include_str!("snippets/json_logs.py"),
                "_log_as_json",
                "LOGGING",
            );
        }
        let policies: Value = spec
            .policy_files
            .iter()
            .map(|file| (&file.service, files::policy_path(&file.service)))
            .collect();
        let extended = [
            ("HORIZON_CONFIG", json!(spec.horizon_config)),
            ("POLICY_FILES", policies),
        ];
        let extended: Value = extended
            .into_iter()
            .filter(|(_, entries)| *entries != json!({}))
            .collect();
        if extended != json!({}) {
            call(
                include_str!("snippets/extend.py"),
                "_extend",
                &python::literal(&extended),
            );
        }
        if !spec.panels.is_empty() {
            call(
                include_str!("snippets/panels.py"),
                "_switch_panels",
                &python::literal(&json!(spec.panels)),
            );
        }
        if spec.key_rotation.is_some() {
            let variables = json!(FALLBACK_VARIABLES.map(|(_, variable)| variable));
            call(
                include_str!("snippets/fallback_keys.py"),
                "_accept_keys",
                &python::literal(&variables),
            );
        }
        if spec.checks_keystone() {
            call(
                include_str!("snippets/keystone_check.py"),
                "_serve_keystone_check",
                &python::string(KEYSTONE_CHECK_PATH),
            );
        }
        if !spec.extra_config_from.is_empty() {
            let formats = spec
                .extra_config_from
                .iter()
                .map(|setting| (&setting.name, setting.format.as_deref().unwrap_or("text")));
            call(
                include_str!("snippets/secret_settings.py"),
                "_read_secret_settings",
                &python::literal(&formats.collect()),
            );
        }
        code
    }
}

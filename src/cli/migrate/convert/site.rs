//! One old dashboard, while it becomes a spec. Each setting is taken out of `left` only together with
//! a field or a note, so none is dropped in silence.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::report::{Report, Settings};
use crate::{
    api::{field_error, offline},
    meta::Kind,
};

/// Stands for the Horizon's own name wherever a spec is only tried.
pub const ANY_NAME: &str = "horizon";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Heading {
    #[strum(to_string = "Unsafe at the old site")]
    Unsafe,
    #[strum(to_string = "Not carried")]
    NotCarried,
    #[strum(to_string = "To do before the cutover")]
    ToDo,
    #[strum(to_string = "Carried in another form")]
    Changed,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub heading: Heading,
    /// The names of settings, or of a file.
    pub subject: String,
    pub text: String,
}

/// A Secret or a ConfigMap.
#[derive(Clone, PartialEq)]
pub struct Holder {
    pub kind: Kind,
    pub data: BTreeMap<String, Vec<u8>>,
}

/// Each object is named for its role, such as `key`.
#[derive(Clone, Copy)]
pub struct Naming<'a> {
    pub horizon: &'a str,
    pub site: &'a str,
    /// The roles in which the sites of a fleet differ. `None` for a single Horizon.
    pub differing: Option<&'a BTreeSet<String>>,
}

impl Naming<'_> {
    pub fn of(&self, role: &str) -> String {
        let role_as_a_name = role.replace('_', "-").trim_end_matches('-').to_owned();
        if self.differing.is_some_and(|roles| roles.contains(role)) {
            format!("{}-{}-{role_as_a_name}", self.horizon, self.site)
        } else {
            format!("{}-{role_as_a_name}", self.horizon)
        }
    }
}

pub struct Site<'a> {
    pub report: &'a Report,
    pub naming: Naming<'a>,
    pub left: Settings,
    pub spec: Value,
    /// By role.
    pub holders: BTreeMap<String, Holder>,
    pub notes: BTreeSet<Note>,
}

impl Site<'_> {
    /// As the old dashboard has it, whether or not it is left.
    pub fn old(&self, setting: &str) -> &Value {
        self.report.settings.get(setting).unwrap_or(&Value::Null)
    }

    pub fn note(&mut self, heading: Heading, subject: &str, text: impl Into<String>) {
        self.notes.insert(Note {
            heading,
            subject: subject.into(),
            text: text.into(),
        });
    }

    /// Takes those of the settings that the site has set, with a note.
    pub fn take(&mut self, settings: &[&str], heading: Heading, text: impl Into<String>) {
        let taken = settings
            .iter()
            .filter(|name| self.left.remove(**name).is_some());
        let subject = taken.copied().collect::<Vec<_>>().join(", ");
        if !subject.is_empty() {
            self.note(heading, &subject, text);
        }
    }

    /// Merges a patch into the spec, unless admission would then refuse that.
    pub fn try_set(&mut self, patch: &Value) -> Result<(), String> {
        let mut spec = self.spec.clone();
        json_patch::merge(&mut spec, patch);
        let errors = offline::horizon::admit(ANY_NAME, &mut spec.clone())
            .verdict
            .errors;
        if !errors.is_empty() {
            return Err(field_error::summary(&errors));
        }
        self.spec = spec;
        Ok(())
    }

    /// Settings that the field can't hold stay, and so go to `extraConfig`.
    pub fn set_field(
        &mut self,
        field: &str,
        value: impl serde::Serialize,
        settings: &[&str],
    ) -> bool {
        let is_set = self.try_set(&json!({field: value})).is_ok();
        if is_set {
            self.take(settings, Heading::Changed, format!("in spec.{field}"));
        }
        is_set
    }

    pub fn add_to_list(&mut self, field: &str, item: Value) -> Result<(), String> {
        let mut items = self.spec[field].as_array().cloned().unwrap_or_default();
        items.push(item);
        self.try_set(&json!({field: items}))
    }

    /// How a spec names a value of the object in this role.
    pub fn reference(&self, role: &str, key: &str) -> Value {
        json!({"name": self.naming.of(role), "key": key})
    }

    pub fn store(&mut self, kind: Kind, role: &str, key: &str, value: &[u8]) {
        let holder = self.holders.entry(role.into()).or_insert_with(|| Holder {
            kind,
            data: BTreeMap::new(),
        });
        holder.data.entry(key.into()).or_default().extend(value);
    }
}

//! The `${…}` in a fleet's template.

use serde_json::Value;

use super::profile::Profile;
use crate::{
    api::reason::Reason,
    meta::limits::{self, FILLED_BYTES},
};

/// What follows `${` in each placeholder.
const OURS: [&str; 2] = ["cluster.", "member."];

#[derive(Clone, Copy)]
pub enum Variable<'a> {
    Member,
    Cluster,
    Label(&'a str),
    Value(&'a str),
}

/// Gives a variable's text, if it has one.
pub type Lookup<'a> = &'a mut dyn FnMut(Variable<'_>) -> Option<String>;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a placeholder lacks its closing brace")]
    Unclosed,
    #[error(
        "${{{0}}} is unknown; use ${{cluster.name}}, ${{cluster.labels.KEY}}, ${{cluster.values.KEY}} or ${{member.name}}"
    )]
    Unknown(String),
    #[error("has no label {0}")]
    MissingLabel(String),
    #[error("has no value {0}")]
    MissingValue(String),
    #[error("the member's label {key} would be {value:?}, which no label can hold")]
    UnfitLabel { key: String, value: String },
    #[error("the placeholders come to more than {}", limits::size(FILLED_BYTES))]
    TooLarge,
}

impl Error {
    pub fn reason(&self) -> Reason {
        match self {
            Self::MissingValue(_) => Reason::MissingValue,
            Self::UnfitLabel { .. } | Self::TooLarge => Reason::InvalidSpec,
            _ => Reason::MissingLabel,
        }
    }

    pub fn explain(&self, cluster: &str) -> String {
        let (command, key) = match self {
            Self::MissingLabel(key) => ("label", key),
            Self::MissingValue(key) => ("set", key),
            _ => return self.to_string(),
        };
        format!(
            "cluster {cluster} {self}; run `horizon-operator cluster {command} {cluster} {key}=…`, \
             or end the placeholder with :-DEFAULT"
        )
    }
}

impl Variable<'_> {
    pub fn text(self, member: &str, cluster: &str, profile: &Profile) -> Option<String> {
        match self {
            Self::Member => Some(member.into()),
            Self::Cluster => Some(cluster.into()),
            Self::Label(key) => profile.labels.get(key).cloned(),
            Self::Value(key) => profile.values.get(key).cloned(),
        }
    }
}

/// Fills them in, in every string.
pub fn substitute(value: &mut Value, lookup: Lookup) -> Result<(), Error> {
    let mut filled = 0;
    let outcome = substitute_all(value, &mut |variable| {
        let text = lookup(variable)?;
        filled += text.len();
        Some(if filled > FILLED_BYTES {
            String::new()
        } else {
            text
        })
    });
    if filled > FILLED_BYTES {
        Err(Error::TooLarge)
    } else {
        outcome
    }
}

fn substitute_all(value: &mut Value, lookup: Lookup) -> Result<(), Error> {
    match value {
        Value::String(text) if text.contains("${") => *text = expand(text, lookup)?,
        Value::Array(items) => items
            .iter_mut()
            .try_for_each(|item| substitute_all(item, lookup))?,
        Value::Object(fields) => fields
            .values_mut()
            .try_for_each(|field| substitute_all(field, lookup))?,
        _ => {}
    }
    Ok(())
}

/// What `expand` turns back into this very text.
pub fn escape(text: &str) -> String {
    let mut escaped = text.to_owned();
    for start in OURS {
        escaped = escaped.replace(&format!("${{{start}"), &format!("$${{{start}"));
    }
    escaped
}

/// Any other `${…}` is the user's own text, and `$${` keeps one of ours as text.
pub fn expand(mut text: &str, lookup: Lookup) -> Result<String, Error> {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once("${") {
        let is_ours = OURS.iter().any(|start| after.starts_with(start));
        let escaped = before.strip_suffix('$').filter(|_| is_ours);
        expanded += escaped.unwrap_or(before);
        text = after;
        if !is_ours || escaped.is_some() {
            expanded += "${";
            continue;
        }
        let (placeholder, rest) = after.split_once('}').ok_or(Error::Unclosed)?;
        expanded += &fill(placeholder, lookup)?;
        text = rest;
    }
    Ok(expanded + text)
}

fn fill(placeholder: &str, lookup: Lookup) -> Result<String, Error> {
    let (path, default) = match placeholder.split_once(":-") {
        Some((path, default)) => (path, Some(default)),
        None => (placeholder, None),
    };
    let unknown = || Error::Unknown(placeholder.into());
    // As in a default that holds another placeholder, or one that is written `:=`.
    if path.contains(':') || placeholder.contains("${") {
        return Err(unknown());
    }
    let variable = match path.splitn(3, '.').collect::<Vec<_>>()[..] {
        ["member", "name"] => Variable::Member,
        ["cluster", "name"] => Variable::Cluster,
        ["cluster", "labels", key] if !key.is_empty() => Variable::Label(key),
        ["cluster", "values", key] if !key.is_empty() => Variable::Value(key),
        _ => return Err(unknown()),
    };
    let text = lookup(variable).or(default.map(Into::into));
    text.ok_or_else(|| match variable {
        Variable::Label(key) => Error::MissingLabel(key.into()),
        Variable::Value(key) => Error::MissingValue(key.into()),
        Variable::Member | Variable::Cluster => unknown(),
    })
}

#[cfg(test)]
mod tests {
    use std::mem::discriminant;

    use super::*;
    use crate::{fuzz::Fuzzer, meta::labels};

    #[test]
    fn placeholders_can_t_multiply_a_template() {
        let fill = |count| {
            substitute(&mut vec!["${cluster.values.a}"; count].into(), &mut |_| {
                Some("x".repeat(1024))
            })
        };
        assert_eq!([fill(1024), fill(1025)], [Ok(()), Err(Error::TooLarge)]);
    }

    #[test]
    fn a_default_stands_in_only_for_what_is_missing_and_a_value_stays_text() {
        let profile = Profile {
            labels: labels::of([("zone", "north")]),
            values: labels::of([
                ("url", "https://k:5000/v3"),
                ("empty", ""),
                ("odd", "${member.name}"),
            ]),
        };
        for (text, expected) in [
            ("${cluster.values.url:-x}", Ok("https://k:5000/v3")),
            ("${cluster.values.none:-http://a:-b}/", Ok("http://a:-b/")),
            ("${cluster.values.none:-}", Ok("")),
            ("${cluster.values.empty:-x}", Ok("")),
            ("${cluster.values.odd}", Ok("${member.name}")),
            (
                "${cluster.labels.zone:-x} ${cluster.labels.ring:-x}",
                Ok("north x"),
            ),
            ("${cluster.values.none}", Err("has no value none")),
            ("${cluster.values.none:=x}", Err("is unknown")),
            ("${cluster.values.none:-${cluster.name}}", Err("is unknown")),
            ("${cluster.values.}", Err("is unknown")),
        ] {
            let found = expand(text, &mut |variable| variable.text("m", "c", &profile));
            match expected {
                Ok(expanded) => assert_eq!(found.as_deref(), Ok(expanded)),
                Err(part) => assert!(found.unwrap_err().to_string().contains(part), "{text}"),
            }
        }
    }

    #[test]
    fn fuzzed_templates_keep_a_value_as_text_and_can_be_escaped() {
        const VALUE: &str = "${member.name}$";
        let seeds = [
            "https://${cluster.name}.${cluster.labels.zone:-north}/v3",
            "$${member.name} ${HOME} $$ ${cluster.values.a.b}${member.name}",
        ];
        Fuzzer::of_bytes(&seeds).run(20_000, |bytes| {
            let text = String::from_utf8_lossy(bytes);
            let escaped = text
                .replace("${cluster.", "$${cluster.")
                .replace("${member.", "$${member.");
            assert_eq!(expand(&escaped, &mut |_| None).as_deref(), Ok(&*text));

            // A character for private use, which no input holds.
            let marked = expand(&text, &mut |_| Some("\u{10fffd}".into()));
            let filled = expand(&text, &mut |_| Some(VALUE.into()));
            assert_eq!(filled, marked.map(|text| text.replace('\u{10fffd}', VALUE)));
            format!(
                "{:?}",
                filled
                    .map(|text| text.matches(VALUE).count())
                    .map_err(|error| discriminant(&error))
            )
        });
    }
}

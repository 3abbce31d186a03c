//! Plugins, themes and colours. What only the image or an archive can tell, the pod checks.

use std::sync::LazyLock;

use regex::Regex;

use super::errors::Errors;
use crate::api::{
    field_error::FieldError,
    horizon::{COLOR_PATTERN, HorizonSpec},
};

pub fn check(spec: &HorizonSpec, errors: &mut Errors) {
    errors.unique(
        "spec.plugins",
        "name",
        spec.plugins.iter().map(|plugin| &plugin.name),
    );
    errors.unique(
        "spec.themes",
        "name",
        spec.themes.iter().map(|theme| &theme.name),
    );
    let Some(colors) = spec.colors() else {
        return;
    };
    if colors.given().next().is_none() {
        let detail = "name a colour, in quotes, as YAML takes # for the start of a comment";
        errors.push(FieldError::required("spec.branding.colors", detail));
    }
    for (name, color) in colors.given().filter(|(_, color)| !is_color(color)) {
        let path = format!("spec.branding.colors.{name}");
        errors.push(FieldError::invalid(path, color, "must be #rrggbb or #rgb"));
    }
}

fn is_color(text: &str) -> bool {
    static PATTERN: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(COLOR_PATTERN));
    PATTERN.as_ref().is_ok_and(|pattern| pattern.is_match(text))
}

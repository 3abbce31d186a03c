//! The oldest OpenStack release that an image may be.

use super::errors::Errors;
use crate::api::{field_error::FieldError, horizon::Image};

const FLOOR: (u32, u32) = (2026, 1);

/// Refuses a tag below the floor, or gives a warning if an update leaves it alone.
pub fn check(image: &Image, old: Option<&Image>, errors: &mut Errors) -> Option<String> {
    let tag = image
        .tag
        .as_deref()
        .filter(|tag| release(tag).is_some_and(|release| release < FLOOR))?;
    if old.is_some_and(|old| old.tag == image.tag) {
        return Some(format!(
            "spec.image.tag \"{tag}\" is below 2026.1, the oldest OpenStack release this operator version \
             supports; the unchanged value is admitted, but the operator renders the 2026.1 configuration \
             for it. Set spec.image.tag to 2026.1 or later."
        ));
    }
    let detail = "must be 2026.1 or later: this operator version no longer supports OpenStack releases below 2026.1";
    errors.push(FieldError::invalid("spec.image.tag", tag, detail));
    None
}

fn release(tag: &str) -> Option<(u32, u32)> {
    let (year, number) = tag.split('-').next()?.split_once('.')?;
    let (year, number) = (year.parse().ok()?, number.parse().ok()?);
    (year >= 2010 && (1..=2).contains(&number)).then_some((year, number))
}

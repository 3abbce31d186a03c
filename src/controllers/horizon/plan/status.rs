//! From the findings of a pass to the status that is written.

use crate::api::{
    conditions::{Finding, PARTS_OF_READY, READY},
    horizon::HorizonStatus,
    reason::Reason,
};

pub fn conclude(status: &mut HorizonStatus, generation: i64) {
    status.observed_generation = Some(generation);
    let conditions = &mut status.conditions;
    // A step that was not reached keeps its condition, but not a complaint about an older spec.
    conditions.0.retain(|old| {
        old.status == "True" || old.type_ == READY || old.observed_generation == Some(generation)
    });

    let failing: Vec<_> = conditions
        .failing()
        .map(|condition| condition.type_.as_str())
        .collect();
    let ready = match conditions.first_failing() {
        Some(first) => Finding::no(
            Reason::NotAllReady,
            format!("not true: {}. {}", failing.join(", "), first.message),
        ),
        None if PARTS_OF_READY.iter().all(|type_| conditions.is_true(type_)) => {
            Finding::yes(Reason::AllReady, "the dashboard is serving")
        }
        None => Finding::no(Reason::NotAllReady, "not every step has run yet"),
    };
    conditions.set(READY, ready, Some(generation), crate::meta::now());
}

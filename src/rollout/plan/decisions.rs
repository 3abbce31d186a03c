//! Who has decided what, by an annotation of the fleet or by a RolloutDecision.

use std::{collections::BTreeSet, sync::Arc};

use super::writes::BATCH;
use crate::{
    api::{
        decision::{Action, StoredDecision},
        fleet::{
            controls::{self, Verb},
            second_person::Signatures,
        },
    },
    rollout::{
        observed::Observed,
        stored::progress::{Attempt, Decision},
    },
};

const MOST_DECISIONS: usize = 40;
/// Two suffice, unless both are authors.
const MOST_SIGNATURES: usize = 25;

/// What a person may decide now.
pub struct Question<'a> {
    pub action: Action,
    pub wave: &'a str,
    pub token: &'a str,
}

/// One reconcile's reading of the RolloutDecisions.
pub struct Decisions<'a> {
    observed: &'a Observed<'a>,
    /// The UIDs of those that wait for another person's.
    waiting: BTreeSet<&'a str>,
}

impl<'a> Decisions<'a> {
    pub fn new(observed: &'a Observed<'a>) -> Self {
        Self {
            observed,
            waiting: BTreeSet::new(),
        }
    }

    fn on(&self, question: &Question) -> Vec<&'a StoredDecision> {
        let all = self.observed.decisions.iter().map(Arc::as_ref);
        all.filter(|StoredDecision { spec, .. }| {
            spec.action == question.action
                && spec.wave == question.wave
                && spec.token == question.token
        })
        .collect()
    }

    /// Whether anybody has decided so. If so, it goes on record.
    pub fn take(&self, question: &Question, attempt: &mut Attempt) -> bool {
        let (observed, verb) = (self.observed, question.action.verb());
        let annotation = observed
            .fleet
            .annotations
            .get(&verb.annotation(question.wave));
        if annotation.is_some_and(|value| value == question.token) {
            record_annotation(observed, verb, question.wave, attempt);
        } else if let Some(decision) = self.on(question).first() {
            let by = decision.spec.by.clone();
            record(observed, verb, question.wave, by, attempt);
        } else {
            return false;
        }
        true
    }

    /// The same where it takes a second person. Gives the signatures so far if they are too few.
    pub fn take_signed(
        &mut self,
        question: &Question,
        has_part_without_author: bool,
        attempt: &mut Attempt,
    ) -> Result<(), Signatures> {
        let (observed, authors) = (self.observed, &self.observed.fleet.authors);
        let mut signed = self.on(question);
        signed.retain(|decision| decision.spec.by.is_some() && observed.has_webhook);
        let names: BTreeSet<_> = signed.iter().filter_map(|it| it.spec.by.clone()).collect();
        let signatures = Signatures {
            needed: authors.approvals_needed(has_part_without_author),
            by: names.into_iter().take(MOST_SIGNATURES).collect(),
        };
        if !signatures.are_enough(authors) {
            self.waiting.extend(signed.iter().map(|it| it.uid.as_str()));
            return Err(signatures);
        }
        for name in signatures.by {
            let verb = question.action.verb();
            record(observed, verb, question.wave, Some(name), attempt);
        }
        Ok(())
    }

    /// Those that are on record now, or were about something else than is to be decided.
    pub fn spent(self) -> Vec<Arc<StoredDecision>> {
        let all = self.observed.decisions.iter();
        let spent = all.filter(|decision| !self.waiting.contains(decision.uid.as_str()));
        spent.take(BATCH).cloned().collect()
    }
}

pub fn record_annotation(observed: &Observed, verb: Verb, wave: &str, attempt: &mut Attempt) {
    let by = controls::signatures(&observed.fleet.annotations).remove(&verb.annotation(wave));
    record(observed, verb, wave, by, attempt);
}

fn record(observed: &Observed, verb: Verb, wave: &str, by: Option<String>, attempt: &mut Attempt) {
    let decisions = &mut attempt.details.decisions;
    decisions.push(Decision {
        verb,
        wave: wave.into(),
        by: by.filter(|_| observed.has_webhook),
        at: observed.wall_clock,
    });
    decisions.drain(..decisions.len().saturating_sub(MOST_DECISIONS));
}

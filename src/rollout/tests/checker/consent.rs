//! The checker's account of approvals: what each token stood for, and which a person has given.

use std::collections::BTreeMap;

use crate::{api::fleet::PendingApproval, rollout::tests::model::MemberSpec};

#[derive(Clone, PartialEq)]
pub struct Change {
    pub wave: usize,
    pub cluster: String,
    pub spec: MemberSpec,
}

/// What the operator asked for with one token.
pub struct Request {
    pub wave: String,
    /// Each revision that it has asked for with it.
    pub revisions: Vec<String>,
    /// The wave's targets when it first asked. A token that comes to stand for more must not
    /// release the rest.
    pub changes: Vec<Change>,
}

#[derive(Default)]
pub struct Consent {
    /// By wave and token.
    requested: BTreeMap<String, Request>,
    given: Vec<String>,
}

impl Consent {
    pub fn on_request(
        &mut self,
        pending: &PendingApproval,
        revision: &str,
        changes: impl FnOnce() -> Vec<Change>,
    ) {
        let request = self
            .requested
            .entry(key(pending))
            .or_insert_with(|| Request {
                wave: pending.wave.clone(),
                revisions: Vec::new(),
                changes: changes(),
            });
        if request.revisions.iter().all(|known| known != revision) {
            request.revisions.push(revision.into());
        }
    }

    pub fn on_approval(&mut self, request: &PendingApproval) {
        self.given.push(key(request));
    }

    fn approved(&self) -> impl Iterator<Item = &Request> {
        self.given.iter().map(|token| &self.requested[token])
    }

    pub fn covers(&self, change: &Change) -> bool {
        self.approved().any(|it| it.changes.contains(change))
    }

    pub fn is_given_for(&self, wave: &str, revision: &str) -> bool {
        self.approved()
            .any(|it| it.wave == wave && it.revisions.iter().any(|known| known == revision))
    }
}

fn key(request: &PendingApproval) -> String {
    format!("{}={}", request.wave, request.token)
}

//! The checker's account of approvals: what each token stood for, and which a person has given.

use std::collections::BTreeMap;

use super::model::MemberSpec;
use crate::api::fleet::PendingApproval;

#[derive(Clone, PartialEq)]
pub struct Change {
    pub wave: usize,
    pub cluster: String,
    pub spec: MemberSpec,
}

#[derive(Default)]
pub struct Consent {
    /// By wave and token: the wave's targets when the operator first asked for it.
    requested: BTreeMap<String, Vec<Change>>,
    given: Vec<String>,
}

impl Consent {
    pub fn on_request(&mut self, request: &PendingApproval, changes: Vec<Change>) {
        // A token that comes to stand for more than at first must not release the rest.
        self.requested.entry(key(request)).or_insert(changes);
    }

    pub fn on_approval(&mut self, request: &PendingApproval) {
        self.given.push(key(request));
    }

    pub fn covers(&self, change: &Change) -> bool {
        self.given
            .iter()
            .any(|token| self.requested[token].contains(change))
    }
}

fn key(request: &PendingApproval) -> String {
    format!("{}={}", request.wave, request.token)
}

//! Which login checks may start. Dashboards often share one account, which Keystone locks after a few
//! bad passwords. So they take turns until one has got in, and a refusal counts for all. Pure.

use std::collections::HashMap;

use crate::meta::Key;

/// A check that hangs holds the others up no longer.
const LONGEST_TURN_SECONDS: i64 = 90;
/// For so long after a login, its password is taken to be right.
const TRUSTED_SECONDS: i64 = 60;

/// What one Horizon knows of its account, or wants of it. Times are in Unix seconds.
#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    /// A hash of the Keystone and the credentials.
    pub account: String,
    pub is_starting: bool,
    pub is_running: bool,
    pub accepted_at: Option<i64>,
    pub refused_until: Option<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    Go,
    Wait,
    /// The check of this Horizon may have been refused.
    Refused(Key),
}

/// By account. Only this process's Horizons are known.
#[derive(Default)]
pub struct Accounts(HashMap<String, Account>);

#[derive(Default)]
struct Account {
    accepted_at: Option<i64>,
    /// Until when.
    refusals: HashMap<Key, i64>,
    /// Since when.
    running: HashMap<Key, i64>,
}

impl Accounts {
    pub fn note(&mut self, horizon: &Key, used: &Use, now: i64) -> Turn {
        let since = self
            .0
            .get(&used.account)
            .and_then(|it| it.running.get(horizon).copied());
        self.forget(horizon, now);
        let account = self.0.entry(used.account.clone()).or_default();
        account.accepted_at = account.accepted_at.max(used.accepted_at);
        let turn = if used.is_starting {
            account.turn(now)
        } else {
            Turn::Go
        };
        if used.is_running || used.is_starting && turn == Turn::Go {
            account
                .running
                .insert(horizon.clone(), since.unwrap_or(now));
        }
        if let Some(until) = used.refused_until {
            account.refusals.insert(horizon.clone(), until);
        }
        turn
    }

    pub fn forget(&mut self, horizon: &Key, now: i64) {
        self.0.retain(|_, account| {
            account.refusals.remove(horizon);
            account.running.remove(horizon);
            !account.refusals.is_empty() || !account.running.is_empty() || account.is_trusted(now)
        });
    }
}

impl Account {
    fn is_trusted(&self, now: i64) -> bool {
        self.accepted_at
            .is_some_and(|at| now - at <= TRUSTED_SECONDS)
    }

    fn turn(&self, now: i64) -> Turn {
        let refusals = self.refusals.iter().filter(|(_, until)| now < **until);
        if let Some(refused) = refusals.map(|(horizon, _)| horizon).min() {
            return Turn::Refused(refused.clone());
        }
        let is_taken = self
            .running
            .values()
            .any(|since| now - since <= LONGEST_TURN_SECONDS);
        if is_taken && !self.is_trusted(now) {
            Turn::Wait
        } else {
            Turn::Go
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is "second:horizon:what". Gives the turn of the last.
    fn last_turn(steps: &str) -> Turn {
        let mut accounts = Accounts::default();
        let turns = steps.split(' ').map(|step| {
            let parts: Vec<_> = step.split(':').collect();
            let (now, what) = (parts[0].parse().unwrap(), parts[2]);
            let used = Use {
                account: if what == "starts-another" {
                    "another"
                } else {
                    "one"
                }
                .into(),
                is_starting: what.starts_with("starts"),
                is_running: what == "runs",
                accepted_at: (what == "in").then_some(now),
                refused_until: (what == "refused").then_some(now + 3600),
            };
            accounts.note(&Key::new("ns", parts[1]), &used, now)
        });
        turns.collect::<Vec<_>>().pop().unwrap()
    }

    #[test]
    fn checks_of_one_account_take_turns_until_one_is_in_and_share_a_refusal() {
        let refused = || Turn::Refused(Key::new("ns", "a"));
        for (steps, expected) in [
            ("0:a:starts", Turn::Go),
            ("0:a:starts 1:a:starts", Turn::Go),
            ("0:a:starts 0:b:starts", Turn::Wait),
            ("0:a:starts 0:b:starts-another", Turn::Go),
            ("0:a:starts 80:a:runs 91:b:starts", Turn::Go),
            ("0:a:starts 5:a:failed 6:b:starts", Turn::Go),
            ("0:a:starts 5:a:in 6:b:starts 6:c:starts", Turn::Go),
            ("5:a:in 300:b:starts 300:c:starts", Turn::Wait),
            ("0:a:starts 5:a:refused 6:b:starts", refused()),
            ("5:a:refused 3605:b:starts", Turn::Go),
            ("5:a:refused 3605:b:starts 3605:a:starts", Turn::Wait),
            ("5:a:refused 6:a:starts 9:a:in 10:b:starts", Turn::Go),
            ("5:a:refused 6:a:starts-another 7:b:starts", Turn::Go),
        ] {
            assert_eq!(last_turn(steps), expected, "{steps}");
        }
    }
}

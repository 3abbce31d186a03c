//! Holds each change and each removal of a member to the truth.

use super::{
    Checker, FRESH_EVIDENCE, MINUTE, REPORT_DELAY, View, Violation,
    account::{Account, Given},
    consent::Change,
    require,
};
use crate::rollout::tests::model::{self, DEADLINE, MemberSpec};

/// What a write is to the member.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    /// It gets what it was last given.
    Repair,
    Suspension,
    /// A new member gets a last good.
    Joining,
    Rollback,
    Trial,
}

impl Checker {
    /// `had` is what the Horizon said before, if there was one.
    pub fn on_write(
        &mut self,
        view: &View,
        cluster: &str,
        had: Option<&MemberSpec>,
        spec: &MemberSpec,
    ) -> Result<(), Violation> {
        let sort = self.sort_of(view, cluster, spec);
        require(!view.is_held(cluster), || {
            format!("{cluster} is written while it is held")
        })?;
        require(!view.wish().paused || sort == Sort::Joining, || {
            format!("rule 10: {cluster} is written while the fleet is paused")
        })?;
        if sort == Sort::Trial {
            self.check_trial(view, cluster, spec)?;
        }
        let restarts_pods = had.is_some_and(|had| had != spec) && !spec.suspended;
        let takes_it_down = restarts_pods && !self.was_seen_down(cluster);
        if takes_it_down {
            self.check_budget(view, cluster)?;
        }

        let given = self.given(view, cluster, spec, sort);
        let account = self
            .members
            .entry(cluster.into())
            .or_insert_with(|| Account::new(given.clone()));
        let mut used = 0;
        if sort == Sort::Repair {
            account.given.revision = given.revision;
            // An edit by hand wins a trial no more time.
            used = account.given.tried_for * i64::from(!account.has_settled);
        } else {
            account.give(given);
        }
        if restarts_pods || spec.suspended {
            account.changing_for = takes_it_down.then_some(used);
        }
        account.has_settled = false;
        let labels = view.labels(cluster).into_iter().flatten();
        account.label_keys = labels.map(|(key, _)| key.clone()).collect();
        Ok(())
    }

    fn sort_of(&self, view: &View, cluster: &str, spec: &MemberSpec) -> Sort {
        let labels = view.labels(cluster);
        let is_last_good = labels.is_some_and(|labels| self.is_last_good(spec, labels));
        let Some(account) = self.members.get(cluster) else {
            return if is_last_good {
                Sort::Joining
            } else {
                Sort::Trial
            };
        };
        let mut earlier = account.times_given(spec);
        let has_run = earlier.any(|given| given.longest_soak.is_some() || !given.is_on_trial);
        // A member may be rolled back to the very spec that it was adopted with.
        let may_go_back =
            self.is_failed && (view.wish().rolls_back || self.aborted.contains(&view.revision));
        let ends_its_trial = may_go_back
            && has_run
            && account.given.is_on_trial
            && account.given.longest_soak.is_none();
        if account.given.spec == *spec && !ends_its_trial {
            Sort::Repair
        } else if spec.suspended && account.given.spec.has_the_pods_of(spec) {
            Sort::Suspension
        } else if may_go_back && (has_run || is_last_good) {
            Sort::Rollback
        } else {
            Sort::Trial
        }
    }

    fn given(&self, view: &View, cluster: &str, spec: &MemberSpec, sort: Sort) -> Given {
        let (wish, account) = (view.wish(), self.members.get(cluster));
        let wave = view.labels(cluster).map_or(0, model::wave_of);
        // A member that an unproved change has broken stays on trial.
        let was_on_trial = account.is_some_and(|Account { given, .. }| {
            given.is_on_trial && !given.has_proved(wish.soak(given.wave).min(wish.soak(wave)))
        });
        let was_plainly_down = account.is_some_and(|account| {
            account.has_settled && account.history.plainly_down_for > FRESH_EVIDENCE + REPORT_DELAY
        });
        let was_plainly_serving = account.is_some_and(|account| {
            account.history.plainly_serving_for > REPORT_DELAY
                || account.given.must_keep_serving && account.given.longest_soak.is_none()
        });
        // Where it goes back to, its earlier proof still stands.
        let resumed = account
            .filter(|_| sort == Sort::Rollback)
            .and_then(|account| account.times_given(spec).max_by_key(|it| it.longest_soak));
        let revision = match (sort, resumed, account) {
            (_, Some(resumed), _) => &resumed.revision,
            (Sort::Repair, _, Some(it)) if view.target(cluster).as_ref() != Some(spec) => {
                &it.given.revision
            }
            (Sort::Joining, ..)
                if view.target(cluster).as_ref() != Some(spec)
                    && let Some(labels) = view.labels(cluster)
                    && let Some(last_good) = self.last_good_with(spec, labels) =>
            {
                last_good
            }
            _ => &view.revision,
        };
        Given {
            spec: spec.clone(),
            revision: revision.clone(),
            wave,
            has_moved: false,
            is_on_trial: match sort {
                Sort::Trial => was_on_trial || !self.was_seen_down(cluster),
                _ => was_on_trial && spec.suspended,
            },
            must_be_excused: sort == Sort::Trial && was_plainly_down,
            must_keep_serving: sort == Sort::Trial && was_plainly_serving && !wish.ignores_keystone,
            needs_no_soak: self.has_returned,
            longest_soak: resumed.and_then(|given| given.longest_soak),
            tried_for: 0,
            predates_the_history: resumed.is_some_and(|given| given.predates_the_history),
        }
    }

    /// Rule 13.
    fn was_seen_down(&self, cluster: &str) -> bool {
        let down_at = self.members.get(cluster).and_then(|it| it.history.down_at);
        down_at.is_some_and(|at| self.now - at <= FRESH_EVIDENCE)
    }

    /// Rules 1 to 3, 5, 7, 9 and 17: what is neither known to be good nor harmless.
    fn check_trial(&self, view: &View, cluster: &str, spec: &MemberSpec) -> Result<(), Violation> {
        require(view.target(cluster).as_ref() == Some(spec), || {
            format!("rules 7 and 15: {cluster} is given neither its target nor a last good")
        })?;
        require(self.failure.is_none(), || {
            format!("rule 5: {cluster} takes a revision that has failed")
        })?;
        let (wish, wave) = (view.wish(), view.labels(cluster).map_or(0, model::wave_of));
        let change = Change {
            wave,
            cluster: cluster.into(),
            spec: spec.clone(),
        };
        require(
            !wish.needs_approval(wave) || self.consent.covers(&change),
            || format!("rule 15: {cluster} takes what nobody has approved"),
        )?;
        require(self.may_change_now(view, wave), || {
            format!("rule 15: {cluster} is changed outside its window")
        })?;
        require(!view.are_labels_hidden, || {
            format!("rule 13: {cluster} is changed while its labels are unknown")
        })?;
        let keys = self
            .members
            .get(cluster)
            .map_or(&[][..], |it| &it.label_keys);
        for key in keys.iter().filter(|key| wish.reads_label(key)) {
            let lost_at = self.labels_lost_at.get(&(cluster.into(), key.clone()));
            require(lost_at.is_none_or(|at| self.now - at >= MINUTE), || {
                format!("rule 17: {cluster} is changed, though its label {key} has only just gone")
            })?;
        }
        require(
            self.revisions[&view.revision].has_finished || self.have_passed(view, 0..wave),
            || format!("rules 1 and 14: {cluster} takes what an earlier wave has yet to prove"),
        )
    }

    /// Rules 8 and 13. A person who holds a member has taken it out of the rollout.
    fn check_budget(&self, view: &View, cluster: &str) -> Result<(), Violation> {
        let is_changing = |name: &str| {
            let seconds = self.members.get(name).and_then(|it| it.changing_for);
            seconds.is_some_and(|seconds| seconds < DEADLINE) && !view.is_held(name)
        };
        let changing = self.members.keys().filter(|name| is_changing(name)).count();
        require(
            is_changing(cluster) || changing < view.wish().max_unavailable,
            || format!("rules 8 and 13: {cluster} is one too many"),
        )
    }

    /// Rule 16: the member's pods are about to run `spec`.
    pub fn on_apply(&self, cluster: &str, spec: &MemberSpec) -> Result<(), Violation> {
        let unedited = MemberSpec {
            is_edited: false,
            ..spec.clone()
        };
        let given = self.members.get(cluster).map(|it| &it.given.spec);
        require(
            given.is_none_or(|given| given == spec || *given == unedited),
            || format!("rule 16: {cluster} runs what was never released to it"),
        )
    }

    /// Rules 10 and 17.
    pub fn on_release(&mut self, view: &View, cluster: &str) -> Result<(), Violation> {
        require(!view.wish().paused && !view.is_held(cluster), || {
            format!("rule 10: {cluster} is removed while it is held, or the fleet is paused")
        })?;
        require(!view.are_labels_hidden, || {
            format!("rule 17: {cluster} is removed while its labels are unknown")
        })?;
        let since = self.unmatched_since.get(cluster);
        require(since.is_some_and(|at| self.now - at >= MINUTE), || {
            format!("rule 17: {cluster} is removed before it has not matched for a minute")
        })?;
        self.forget(cluster);
        Ok(())
    }

    pub fn on_removal(&mut self, view: &View, cluster: &str) -> Result<(), Violation> {
        self.on_release(view, cluster)?;
        self.deletions.retain(|at| self.now - at < MINUTE / 2);
        self.deletions.push(self.now);
        require(
            view.annotation("confirm-removal").is_some()
                || self.deletions.len() <= view.wish().max_unavailable,
            || format!("{cluster} is deleted in a burst, with no confirmation"),
        )
    }
}

//! Holds what the operator stores as a fact, a wave's pass, a finish or a failure, to the truth.

use std::ops::Range;

use super::{
    Checker, Failure, Given, LEASE_LAPSE, MINUTE, REPORT_DELAY, UNSEEN_WRITE, View, Violation,
    require,
};
use crate::{
    meta::Labels,
    rollout::{
        stored::progress::{self, Progress},
        tests::model::{self, MemberSpec, RINGS},
    },
};

impl Checker {
    /// Rules 1 to 3, 13 and 14.
    pub(super) fn may_pass(&self, view: &View, wave: usize) -> bool {
        let wish = view.wish();
        let (mut count, mut has_proof, mut has_untried) = (0, false, false);
        let mut failures = 0;
        for (cluster, labels) in view.selected() {
            if model::wave_of(labels) != wave {
                continue;
            }
            count += 1;
            let Some(target) = wish.content.for_cluster(labels) else {
                has_untried = true;
                continue;
            };
            let former = view.member(cluster).and(self.former_members.get(cluster));
            let account = self.members.get(cluster).or(former);
            let has_it = account.map(|it| &it.given).filter(|it| it.spec == target);
            // A member that was moved here after its proof had the soak of the wave before.
            let proved =
                has_it.filter(|given| given.has_proved(wish.soak(wave).min(wish.soak(given.wave))));
            let is_able =
                !target.suspended && !view.is_held(cluster) && !self.is_away(view, cluster);
            if is_able && proved.is_none() && has_it.is_none_or(|given| given.is_on_trial) {
                failures += 1;
                let has_had_its_time = has_it.is_some()
                    && account.is_some_and(|it| it.times_given(&target).any(Given::is_overdue));
                if !has_had_its_time || failures > self.most_failures {
                    return false;
                }
            }
            has_proof |= proved.is_some_and(|given| given.revision == view.revision);
            let is_unchanged = self.is_last_good(&target, labels)
                || proved.is_some()
                || has_it.is_some_and(|given| given.spec.suspended && !given.is_on_trial);
            has_untried |= !is_unchanged;
        }
        has_proof || !has_untried && (count > 0 || !self.populated.contains(&wave))
    }

    /// As far as anybody can know: a stopped shard's last word is none.
    fn is_away(&self, view: &View, cluster: &str) -> bool {
        let account = self.members.get(cluster);
        view.is_reported_away(cluster)
            && account.is_none_or(|it| it.history.unattended_for <= LEASE_LAPSE)
    }

    /// Rule 15.
    pub(super) fn are_gates_open(&self, view: &View, wave: usize) -> bool {
        let wish = view.wish();
        (!wish.needs_approval(wave) || self.consent.is_given_for(RINGS[wave], &view.revision))
            && self.may_change_now(view, wave)
    }

    pub(super) fn is_last_good(&self, spec: &MemberSpec, labels: &Labels) -> bool {
        self.last_good_with(spec, labels).is_some()
    }

    /// A finished revision that gives `spec`, and that the cluster's wave was allowed to run.
    pub(super) fn last_good_with(&self, spec: &MemberSpec, labels: &Labels) -> Option<&String> {
        let wave = model::wave_of(labels);
        let (name, _) = self.revisions.iter().find(|(_, revision)| {
            revision.has_finished
                && revision.allowed.contains(&wave)
                && revision.content.for_cluster(labels).as_ref() == Some(spec)
        })?;
        Some(name)
    }

    pub(super) fn have_passed(&self, view: &View, mut waves: Range<usize>) -> bool {
        waves.all(|wave| self.revisions[&view.revision].passable.contains(&wave))
    }

    pub fn on_stored(&mut self, view: &View, progress: &Progress) -> Result<(), Violation> {
        // A revision that returns finishes again, though it may be the last good already.
        let finished_number = progress.attempt.finished.then_some(progress.last_number);
        if finished_number.is_some() && finished_number != self.finished_number {
            self.check_finish(view)?;
            self.revisions.get_mut(&view.revision).unwrap().has_finished = true;
            self.populated.clear();
        }
        self.finished_number = finished_number;
        let known = view
            .selected()
            .filter(|(cluster, _)| self.has_known_labels(view, cluster));
        let waves: Vec<_> = known.map(|(_, labels)| model::wave_of(labels)).collect();
        self.populated.extend(waves);

        self.is_failed = progress.attempt.failure.is_some();
        match &progress.attempt.failure {
            Some(failure) => self.check_failure(view, failure),
            None => self.check_that_nobody_is_overdue(view),
        }
    }

    /// Rule 17: until then, a member stays in the wave that it had.
    fn has_known_labels(&self, view: &View, cluster: &str) -> bool {
        let mut lost = self.labels_lost_at.iter();
        let is_awaited =
            lost.any(|((other, _), at)| other == cluster && self.now - at <= 2 * MINUTE);
        !view.are_labels_hidden && !is_awaited
    }

    /// Rules 1 and 15.
    fn check_finish(&self, view: &View) -> Result<(), Violation> {
        let waves = view.selected().map(|(_, labels)| model::wave_of(labels));
        require(self.have_passed(view, 0..waves.max().unwrap_or(0)), || {
            "rule 1: it finished before its waves had passed".into()
        })?;
        for (cluster, labels) in view.selected() {
            let (Some(account), Some(target)) = (self.members.get(cluster), view.target(cluster))
            else {
                continue;
            };
            let allowed = &self.revisions[&view.revision].allowed;
            require(
                account.given.spec.has_the_pods_of(&target)
                    || allowed.contains(&model::wave_of(labels)),
                || format!("rule 15: it finished while {cluster} was behind a closed gate"),
            )?;
        }
        Ok(())
    }

    /// Rules 4 and 6.
    fn check_failure(&mut self, view: &View, failure: &progress::Failure) -> Result<(), Violation> {
        require(
            !failure.aborted || self.aborted.contains(&view.revision),
            || "a revision is aborted that nobody has named".into(),
        )?;
        let mut members = Vec::new();
        for failed in &failure.members {
            let cluster = &failed.report.cluster;
            let is_new = self.failed_targets.insert(failed.target.clone());
            let Some(account) = self.members.get(cluster) else {
                continue;
            };
            // The fleet may have judged what the member had a moment ago.
            let all = account.earlier.iter().chain([&account.given]);
            let overdue = all.rev().find(|it| it.is_overdue() && !it.must_be_excused);
            members.extend(overdue.map(|given| (cluster.clone(), given.spec.clone())));
            if is_new {
                require(account.given.is_overdue(), || {
                    format!("rule 4: {cluster} fails, though it has time left")
                })?;
                require(!account.given.must_be_excused, || {
                    format!("rule 6: {cluster} fails, though it was down before")
                })?;
            }
        }
        if self.failure.is_none() {
            self.failure = Some(Failure {
                revision: view.revision.clone(),
                retry: view.annotation("retry").cloned(),
                is_aborted: failure.aborted,
                members,
            });
        }
        Ok(())
    }

    /// Rule 4, once all has been calm for so long that no deadline can be running still.
    fn check_that_nobody_is_overdue(&self, view: &View) -> Result<(), Violation> {
        let ample = 2 * view.wish().deadline + 2 * REPORT_DELAY;
        // Rule 8 comes first: a repair may wait for the place that a failed write keeps.
        let latest = self.disturbed_at + UNSEEN_WRITE;
        let calm_since = self.unseen_write_until.clamp(self.disturbed_at, latest);
        if self.now - calm_since < ample {
            return Ok(());
        }
        let (mut by_wave, mut in_all) = ([0; RINGS.len()], 0);
        for (cluster, labels) in view.selected() {
            let Some(account) = self.members.get(cluster) else {
                continue;
            };
            let given = &account.given;
            let is_overdue = given.is_on_trial
                && given.tried_for > ample
                && given.longest_soak.is_none()
                && !given.spec.suspended
                && view.target(cluster).as_ref() == Some(&given.spec)
                && !account.is_edited
                && account.history.unattended_for == 0
                && !view.is_held(cluster)
                && !view.is_reported_away(cluster);
            // One that has moved may have been tolerated by the wave that it left.
            let in_wave = &mut by_wave[model::wave_of(labels)];
            *in_wave += usize::from(is_overdue && !given.has_moved);
            in_all += usize::from(is_overdue);
            require(
                *in_wave <= self.most_failures && in_all <= self.most_failures * RINGS.len(),
                || format!("rule 4: {cluster} never fails"),
            )?;
        }
        Ok(())
    }
}

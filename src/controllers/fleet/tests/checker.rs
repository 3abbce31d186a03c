//! Holds every write to the rules of `docs/fleets.md`. It uses nothing of `plan`: it keeps its own
//! account of what each member was given, and of how it really fared.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    consent::{Change, Consent},
    model::{self, Content, DEADLINE, Event, MemberSpec, RINGS},
    world::{Dashboard, Fleet},
};
use crate::{
    api::fleet::PendingApproval,
    controllers::fleet::{observed::Cluster, progress::Progress, record::Time},
    meta::Labels,
};

pub type Violation = String;

/// What the operator's caches showed it. Nobody can act on a change that has yet to arrive.
pub struct View {
    pub revision: String,
    pub fleet: Arc<Fleet>,
    pub dashboards: Vec<Arc<Dashboard>>,
    pub clusters: Vec<Arc<Cluster>>,
}

#[derive(Default)]
pub struct Checker {
    pub consent: Consent,
    members: BTreeMap<String, Account>,
    contents: BTreeMap<String, Content>,
    /// By revision: the waves that were fit to pass at some time.
    passable: BTreeMap<String, BTreeSet<usize>>,
    /// Every revision that the operator has called good, after that was checked.
    finished: BTreeMap<String, Content>,
    /// The one that the last pass saw, and whether it had finished before it came.
    revision: String,
    has_returned: bool,
    last_good: Option<String>,
    /// What it was when this pass began.
    earlier_last_good: Option<String>,
    populated: BTreeSet<usize>,
    /// The number of the current revision, if its rollout has finished.
    finished_number: Option<i64>,
    failure: Option<Failure>,
    /// The hash of every target that the operator has ever called failed.
    failed_targets: BTreeSet<String>,
    /// The operator has a failure on record.
    is_failed: bool,
    /// The highest `maxFailures` that the operator has seen. Lowering it takes nothing back.
    most_failures: usize,
    deletions: Vec<Time>,
    /// When anything but a wait last happened.
    disturbed_at: Time,
    api: ApiFaults,
    now: Time,
}

#[derive(Default)]
struct ApiFaults {
    is_lagging: bool,
    is_lossy: bool,
    /// A stale cache or a lost write may have hidden a proof or an outage.
    was_unreliable: bool,
}

/// What one member was last given.
#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
struct Account {
    spec: MemberSpec,
    revision: String,
    wave: usize,
    given_at: Time,
    /// It was given something untried, and was not broken before.
    is_on_trial: bool,
    /// The same, but also where that hangs on which of two waves' soaks applied.
    may_be_on_trial: bool,
    /// It was healthy before, and has not been since.
    is_down_by_us: bool,
    /// It ran nothing new, as only `suspend` was set.
    is_only_suspended: bool,
    is_edited: bool,
    /// It may have been healthy for longer than it has proved: a hold stops a soak, and a restore
    /// wipes the status that an absent operator has yet to read.
    may_lack_its_proof: bool,
    /// It has run a revision that returned.
    may_skip_soak: bool,
    /// The seconds that it has had the spec on a reachable cluster.
    tried_for: i64,
    healthy_since: Option<Time>,
    longest_run: Option<i64>,
    /// Every spec that it has been healthy on.
    has_run: Vec<Run>,
    /// What it was on trial for, and has had the whole deadline on.
    overdue_on: Vec<MemberSpec>,
}

struct Run {
    spec: MemberSpec,
    revision: String,
    longest: i64,
}

struct Failure {
    revision: String,
    retry: Option<String>,
    members: Vec<(String, MemberSpec)>,
}

impl Account {
    fn run_on(&self, spec: &MemberSpec) -> Option<&Run> {
        self.has_run.iter().find(|run| run.spec == *spec)
    }

    fn has_proved(&self, spec: &MemberSpec, soak: i64) -> bool {
        self.has_soaked(spec, if self.may_skip_soak { 0 } else { soak })
    }

    fn has_soaked(&self, spec: &MemberSpec, soak: i64) -> bool {
        self.spec == *spec && self.longest_run.is_some_and(|run| run >= soak)
    }
}

impl View {
    fn revision(&self) -> &str {
        &self.revision
    }

    fn retry(&self) -> Option<String> {
        self.fleet
            .stored
            .annotations
            .get("horizon.c5c3.io/retry")
            .cloned()
    }

    fn selected(&self) -> impl Iterator<Item = (&str, &Labels)> {
        let selected = self
            .clusters
            .iter()
            .filter(|cluster| cluster.profile.labels["env"] == "prod");
        selected.map(|cluster| (&*cluster.name, &cluster.profile.labels))
    }

    fn labels(&self, cluster: &str) -> Option<&Labels> {
        Some(self.selected().find(|(name, _)| *name == cluster)?.1)
    }

    fn is_held(&self, cluster: &str) -> bool {
        let mut horizons = self.dashboards.iter().map(|dashboard| &dashboard.horizon);
        self.fleet.wish.held.contains(cluster)
            || horizons.any(|horizon| &*horizon.cluster == cluster && horizon.is_held)
    }

    /// Or held, which is the same to a wave.
    fn is_away(&self, cluster: &str) -> bool {
        let mut horizons = self.dashboards.iter().map(|dashboard| &dashboard.horizon);
        horizons.any(|horizon| &*horizon.cluster == cluster && horizon.away_since.is_some())
            || self.is_held(cluster)
    }
}

fn require(holds: bool, violation: impl FnOnce() -> Violation) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(violation()) }
}

impl Checker {
    pub fn on_event(&mut self, event: &Event, now: Time) {
        self.disturbed_at = self.disturbed_at.max(now);
        if matches!(
            event,
            Event::RestoreWithoutStatus | Event::RestoreWithoutRevisions
        ) {
            for account in self.members.values_mut() {
                account.may_lack_its_proof = true;
            }
        }
        match event {
            Event::Lag(lags) => {
                self.api.is_lagging = *lags != [0; 4];
                self.api.was_unreliable |= self.api.is_lagging;
            }
            Event::LoseWrites(one_in) => {
                self.api.is_lossy = *one_in > 0;
                self.api.was_unreliable |= self.api.is_lossy;
            }
            Event::Kill(seconds) => self.disturbed_at += seconds,
            // What is nowhere in the API any more can't be asked of the operator.
            Event::RestoreWithoutRevisions => {
                self.populated.clear();
                self.last_good = None;
                self.failure = None;
                self.deletions.clear();
            }
            _ => {}
        }
    }

    pub fn on_tick(&mut self, now: Time, dashboards: &BTreeMap<String, Arc<Dashboard>>) {
        self.now = now;
        for (cluster, account) in &mut self.members {
            let Some(Dashboard {
                horizon, is_edited, ..
            }) = dashboards.get(cluster).map(|it| &**it)
            else {
                account.healthy_since = None;
                account.is_down_by_us = false;
                account.is_edited = true;
                continue;
            };
            account.is_edited |= is_edited;
            let runs_it = !is_edited && !account.spec.suspended;
            if runs_it && horizon.away_since.is_none() {
                account.tried_for += 1;
            }
            if account.may_be_on_trial && account.tried_for == DEADLINE {
                account.overdue_on.push(account.spec.clone());
            }
            if runs_it && horizon.healthy_since().is_some() {
                let since = *account.healthy_since.get_or_insert(now);
                account.longest_run = account.longest_run.max(Some(now - since));
                account.is_down_by_us = false;
                let before = account.run_on(&account.spec).map_or(0, |run| run.longest);
                account.has_run.retain(|run| run.spec != account.spec);
                account.has_run.push(Run {
                    spec: account.spec.clone(),
                    revision: account.revision.clone(),
                    longest: before.max(now - since),
                });
            } else {
                account.healthy_since = None;
            }
        }
    }

    pub fn on_pass(&mut self, view: &View) -> Result<(), Violation> {
        let content = &view.fleet.wish.content;
        let named = self
            .contents
            .entry(view.revision.clone())
            .or_insert_with(|| content.clone());
        require(named == content, || "two contents are one revision".into())?;
        if self.revision != view.revision() {
            self.revision = view.revision().into();
            self.has_returned = self.finished.contains_key(view.revision());
        }
        self.most_failures = self.most_failures.max(view.fleet.wish.max_failures);
        for (cluster, account) in &mut self.members {
            account.may_lack_its_proof |= view.is_held(cluster);
            let is_at_target = view
                .labels(cluster)
                .is_some_and(|labels| view.fleet.wish.content.for_cluster(labels) == account.spec);
            account.may_skip_soak |= is_at_target && self.has_returned;
        }
        let passable: Vec<_> = (0..RINGS.len())
            .filter(|wave| self.may_pass(view, *wave))
            .collect();
        self.passable
            .entry(view.revision().into())
            .or_default()
            .extend(passable);

        // Rule 5: only a new revision, a retry, or the failed members' own proofs end a failure.
        let has_proved =
            |(cluster, spec): &(String, MemberSpec)| self.members[cluster].run_on(spec).is_some();
        let has_ended = self.failure.as_ref().is_some_and(|failure| {
            failure.revision != view.revision()
                || failure.retry != view.retry()
                || failure.members.iter().all(has_proved)
        });
        if has_ended {
            self.failure = None;
        }
        Ok(())
    }

    pub fn on_request(&mut self, view: &View, pending: &PendingApproval) {
        let in_wave = view
            .selected()
            .filter(|(_, labels)| labels["ring"] == pending.wave);
        let changes = in_wave.map(|(cluster, labels)| Change {
            wave: model::wave_of(labels),
            cluster: cluster.into(),
            spec: view.fleet.wish.content.for_cluster(labels),
        });
        self.consent.on_request(pending, changes.collect());
    }

    pub fn on_skip(&mut self, revision: &str, wave: usize) {
        self.passable
            .entry(revision.into())
            .or_default()
            .insert(wave);
    }

    /// Rules 1 to 3.
    fn may_pass(&self, view: &View, wave: usize) -> bool {
        let wish = &view.fleet.wish;
        let (mut count, mut has_proof, mut has_untried) = (0, false, false);
        let mut failures = 0;
        for (cluster, labels) in view
            .selected()
            .filter(|(_, labels)| model::wave_of(labels) == wave)
        {
            count += 1;
            let target = wish.content.for_cluster(labels);
            let account = self.members.get(cluster);
            let has_it = account.filter(|account| account.spec == target);
            // A member that was moved here after its proof had the soak of the wave before.
            let proved = has_it.filter(|account| {
                account.has_proved(&target, wish.soak(wave).min(wish.soak(account.wave)))
            });
            let is_able = !target.suspended && !view.is_away(cluster);
            if is_able && proved.is_none() && has_it.is_none_or(|account| account.is_on_trial) {
                let has_had_its_time = has_it.is_some()
                    && (self.api.was_unreliable
                        || self.members[cluster].overdue_on.contains(&target));
                failures += 1;
                if !has_had_its_time || failures > self.most_failures {
                    return false;
                }
            }
            has_proof |= proved.is_some_and(|account| account.revision == view.revision());
            let is_unchanged = self.is_last_good(&target, labels)
                || proved.is_some()
                || has_it.is_some_and(|account| account.is_only_suspended);
            has_untried |= !is_unchanged;
        }
        has_proof || !has_untried && (count > 0 || !self.populated.contains(&wave))
    }

    fn is_last_good(&self, spec: &MemberSpec, labels: &Labels) -> bool {
        let mut names = self.last_good.iter().chain(&self.earlier_last_good);
        names.any(|name| self.finished[name].for_cluster(labels) == *spec)
    }

    fn have_passed(&self, view: &View, waves: std::ops::Range<usize>) -> bool {
        waves
            .into_iter()
            .all(|wave| self.passable[view.revision()].contains(&wave))
    }

    /// Checks what the operator has stored as a fact.
    pub fn on_stored(&mut self, view: &View, progress: &Progress) -> Result<(), Violation> {
        let revision = view.revision();
        // A revision that returns finishes again, though it is the last good already.
        let finished_number = progress.attempt.finished.then_some(progress.last_number);
        let has_just_finished =
            finished_number.is_some() && finished_number != self.finished_number;
        self.finished_number = finished_number;
        if has_just_finished || progress.last_good != self.last_good {
            self.populated.clear();
        }
        if progress.last_good.as_deref() == Some(revision) && !self.finished.contains_key(revision)
        {
            let last_populated = view
                .selected()
                .map(|(_, labels)| model::wave_of(labels))
                .max();
            require(
                self.have_passed(view, 0..last_populated.unwrap_or(0)),
                || "rule 1: it finished before its waves had passed".into(),
            )?;
            self.finished
                .insert(revision.into(), view.fleet.wish.content.clone());
        }
        self.earlier_last_good = self.last_good.clone();
        self.last_good.clone_from(&progress.last_good);
        self.populated
            .extend(view.selected().map(|(_, labels)| model::wave_of(labels)));

        self.is_failed = progress.attempt.failure.is_some();
        let Some(failure) = &progress.attempt.failure else {
            return self.check_that_nobody_is_overdue(view);
        };
        let mut members = Vec::new();
        for failed in &failure.members {
            let cluster = &failed.report.cluster;
            let account = &self.members[cluster];
            // Later on, the failure may be of a spec that the member had before.
            let is_new = self.failed_targets.insert(failed.target.clone());
            let is_due = account.may_be_on_trial && account.tried_for >= DEADLINE;
            require(is_due || !is_new || self.api.was_unreliable, || {
                format!(
                    "rules 4 and 6: {cluster} fails, though it has time left, or was broken before"
                )
            })?;
            let spec = account.overdue_on.last().unwrap_or(&account.spec);
            members.push((cluster.clone(), spec.clone()));
        }
        self.failure = Some(Failure {
            revision: revision.into(),
            retry: view.retry(),
            members,
        });
        Ok(())
    }

    /// Rule 4, once all has been calm for long enough that no deadline can be running still.
    fn check_that_nobody_is_overdue(&self, view: &View) -> Result<(), Violation> {
        let ample = 2 * DEADLINE + 15;
        if self.api.is_lagging || self.api.is_lossy || self.now - self.disturbed_at < ample {
            return Ok(());
        }
        let mut overdue = [0; RINGS.len()];
        for (cluster, labels) in view.selected() {
            let Some(account) = self.members.get(cluster) else {
                continue;
            };
            let wish = &view.fleet.wish;
            let soak = wish
                .soak(account.wave)
                .min(wish.soak(model::wave_of(labels)));
            let is_trying = account.is_on_trial
                && !account.is_edited
                && !view.is_away(cluster)
                && account.spec == wish.content.for_cluster(labels);
            let is_overdue = is_trying
                && !account.spec.suspended
                && account.tried_for.min(self.now - account.given_at) > ample
                && !account.has_proved(&account.spec, soak);
            overdue[model::wave_of(labels)] += usize::from(is_overdue);
            require(
                overdue[model::wave_of(labels)] <= self.most_failures,
                || format!("rule 4: {cluster} never fails"),
            )?;
        }
        Ok(())
    }

    pub fn on_write(
        &mut self,
        view: &View,
        cluster: &str,
        before: Option<&Dashboard>,
        spec: &MemberSpec,
        now: Time,
    ) -> Result<(), Violation> {
        let wish = &view.fleet.wish;
        let labels = view.labels(cluster);
        let wave = labels.map_or(0, model::wave_of);
        let earlier = self.members.get(cluster).filter(|_| before.is_some());
        let was_healthy = before.is_some_and(|before| before.horizon.healthy_since().is_some());
        let is_repeat = earlier.is_some_and(|earlier| earlier.spec == *spec);
        let is_only_suspended = earlier.is_some_and(|earlier| {
            spec.suspended
                && MemberSpec {
                    suspended: true,
                    ..earlier.spec.clone()
                } == *spec
        });
        let is_fleet_s_last_good = labels.is_some_and(|labels| {
            self.finished
                .values()
                .any(|good| good.for_cluster(labels) == *spec)
        });
        let is_joining =
            before.is_none() && labels.is_some_and(|labels| self.is_last_good(spec, labels));
        let earlier_run = earlier.and_then(|earlier| earlier.run_on(spec));
        let is_rollback = self.is_failed
            && wish.rolls_back
            && before.is_some()
            && (earlier_run.is_some() || is_fleet_s_last_good);

        require(!view.is_held(cluster), || {
            format!("{cluster} is written while it is held")
        })?;
        require(!wish.paused || is_joining, || {
            format!("rule 10: {cluster} is written while the fleet is paused")
        })?;
        require(
            !is_repeat || before.is_some_and(|before| before.is_edited),
            || format!("rule 11: {cluster} is given what it has"),
        )?;
        if was_healthy && !spec.suspended {
            self.check_budget(view, cluster, now)?;
        }
        let is_trial = !(is_repeat || is_only_suspended || is_joining || is_rollback);
        if is_trial {
            self.check_trial(view, cluster, spec)?;
        }

        // A member that an unproved change has broken stays on trial.
        let soaks =
            [earlier.map_or(wave, |earlier| earlier.wave), wave].map(|wave| wish.soak(wave));
        let was_on_trial = earlier.is_some_and(|earlier| {
            earlier.is_on_trial && !earlier.has_proved(&earlier.spec, soaks[0].min(soaks[1]))
        });
        let may_have_been_on_trial = earlier.is_some_and(|earlier| {
            let has_proved = earlier.has_soaked(&earlier.spec, soaks[0].max(soaks[1]) + 1);
            earlier.may_be_on_trial
                && (!has_proved || earlier.may_lack_its_proof || self.api.was_unreliable)
        });
        let is_blamed = |was_on_trial: bool| {
            is_trial && (before.is_none() || was_healthy)
                || (is_trial || spec.suspended) && was_on_trial
        };
        // Where it goes back to, its earlier proof still stands.
        let resumed = earlier_run.filter(|_| is_rollback);
        // The pass that finishes a rollout may still create a member on trial.
        let is_last_trial = is_joining && self.last_good != self.earlier_last_good;
        let fresh = Account {
            spec: spec.clone(),
            revision: resumed.map_or(view.revision(), |run| &run.revision).into(),
            wave,
            given_at: now,
            is_on_trial: is_blamed(was_on_trial),
            may_be_on_trial: is_blamed(may_have_been_on_trial) || is_last_trial,
            is_down_by_us: was_healthy && !spec.suspended,
            is_only_suspended,
            is_edited: false,
            may_lack_its_proof: false,
            may_skip_soak: self.has_returned,
            tried_for: 0,
            healthy_since: None,
            longest_run: resumed.map(|run| run.longest),
            has_run: Vec::new(),
            overdue_on: Vec::new(),
        };
        let account = match self.members.remove(cluster) {
            Some(old) if is_repeat => Account {
                given_at: now,
                is_down_by_us: fresh.is_down_by_us,
                is_edited: false,
                ..old
            },
            Some(old) => Account {
                has_run: old.has_run,
                overdue_on: old.overdue_on,
                ..fresh
            },
            None => fresh,
        };
        self.members.insert(cluster.into(), account);
        Ok(())
    }

    /// Rules 1 to 3, 5, 7 and 9: what is neither known to be good nor harmless.
    fn check_trial(&self, view: &View, cluster: &str, spec: &MemberSpec) -> Result<(), Violation> {
        let labels = view
            .labels(cluster)
            .filter(|labels| view.fleet.wish.content.for_cluster(labels) == *spec);
        let Some(labels) = labels else {
            return Err(format!(
                "rule 7: {cluster} is given neither its target nor a last good"
            ));
        };
        require(self.failure.is_none(), || {
            format!("rule 5: {cluster} takes a revision that has failed")
        })?;
        let (wish, wave) = (&view.fleet.wish, model::wave_of(labels));
        let change = Change {
            wave,
            cluster: cluster.into(),
            spec: spec.clone(),
        };
        require(
            wish.approvals.get(wave) != Some(&true) || self.consent.covers(&change),
            || format!("{cluster} takes what nobody has approved"),
        )?;
        require(
            wish.windows.get(wave) != Some(&true) || self.now % 120 < 60,
            || format!("{cluster} is changed outside its window"),
        )?;
        let has_finished = self.finished.contains_key(view.revision());
        require(
            has_finished || self.have_passed(view, 0..model::wave_of(labels)),
            || {
                format!(
                    "rules 1 to 3: {cluster} takes a revision that an earlier wave has yet to pass"
                )
            },
        )
    }

    /// Rule 8.
    fn check_budget(&self, view: &View, cluster: &str, now: Time) -> Result<(), Violation> {
        let changing = self.members.iter().filter(|(other, account)| {
            let is_able =
                view.labels(other).is_some() && !view.is_away(other) && !account.is_edited;
            *other != cluster
                && is_able
                && account.is_down_by_us
                && now - account.given_at < DEADLINE
        });
        require(changing.count() < view.fleet.wish.max_unavailable, || {
            format!("rule 8: {cluster} is one too many")
        })
    }

    pub fn on_delete(&mut self, view: &View, cluster: &str, now: Time) -> Result<(), Violation> {
        let fleet = &view.fleet;
        require(!fleet.wish.paused && !view.is_held(cluster), || {
            format!("rule 10: {cluster} is deleted while it is held, or the fleet is paused")
        })?;
        let is_deselected = view.labels(cluster).is_none()
            && view.clusters.iter().any(|other| &*other.name == cluster);
        require(is_deselected, || {
            format!("{cluster} is deleted, though it matches or is unregistered")
        })?;
        self.deletions.retain(|at| now - at < 30);
        self.deletions.push(now);
        let was_confirmed = fleet
            .stored
            .annotations
            .contains_key("horizon.c5c3.io/confirm-removal");
        require(
            was_confirmed || self.deletions.len() <= fleet.wish.max_unavailable,
            || format!("{cluster} is deleted in a burst, with no confirmation"),
        )
    }

    pub fn has_tolerated(&self) -> bool {
        self.most_failures > 0
    }

    /// Whether a member runs something bad that it should have been blamed for.
    pub fn has_bad_trial(&self) -> bool {
        self.members.values().any(|account| {
            account.is_on_trial
                && !account.is_edited
                && account.spec.is_bad()
                && !account.spec.suspended
        })
    }
}

//! From what a reconcile saw and did to the Horizon's status and Events. Pure.

mod availability;
mod checks;
mod children;
pub mod endpoint;
mod health;
mod interim;
mod login;
pub(super) mod reported;
mod steps;
pub mod traffic;

use std::time::Duration;

use self::{login::Evidence, steps::Ending};
use super::{
    live::{
        Live, inherited,
        login::{Progress, SeenJob},
    },
    observed::{ClusterView, Connected, Listing, Observed},
    outcome::Outcome,
    plan::{
        claim::Move,
        handover,
        tasks::{Plan, Purpose},
    },
    soak::{self, Findings, Soak},
};
use crate::{
    api::{
        Finding, HorizonSpec, HorizonStatus, Reason, Step,
        conditions::{
            API_READY, AVAILABLE, CONTESTED, Conditions, DEPLOYMENT_READY, ENDPOINT_REACHABLE,
            EXTRA_CONFIG_HEALTHY, KEYSTONE_REACHABLE, LOGIN_WORKS, PARTS_OF_READY, READY,
            SECRETS_READY, SUSPENDED, TEMPLATE_CURRENT, Verdict,
        },
        fleet::soak::{LOOK, SoakRequest},
        horizon::{TEMPLATE_VERSION, owned_settings},
    },
    meta::{ApiError, Event, kinds},
    probe::state::{Check, Probing, ReportRequest},
    render::{
        exposure,
        table::{CHILD_KINDS, Role},
    },
};

/// After a look that had no result.
const NEXT_TRY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct HorizonReport {
    /// `None` if the stored one should stay.
    pub status: Option<HorizonStatus>,
    /// What was written to the children.
    pub changes: Option<Event>,
    /// These two are sent only once the status is written, so that none repeats. Users rely on the
    /// announcements, while the status says the same as the others.
    pub announcements: Vec<Event>,
    pub events: Vec<Event>,
    /// For the metrics.
    pub failed_steps: Vec<Step>,
    /// The reconcile should be tried again.
    pub has_failed: bool,
    pub recheck: Option<Duration>,
    pub probes: Vec<(Check, Probing)>,
    /// It goes with the probe of the login page.
    pub report_request: Option<ReportRequest>,
    /// For the next reconcile to go on with.
    pub soak: Option<Soak>,
    pub login_job: Option<Box<SeenJob>>,
    pub unwritten_since: Option<Duration>,
}

pub fn report(observed: &Observed, plan: &Plan, outcome: &Outcome) -> HorizonReport {
    let horizon = observed.horizon;
    let mut draft = Draft {
        observed,
        status: horizon.status.clone(),
        is_withheld: outcome.session_ended,
        report: HorizonReport {
            recheck: plan.recheck,
            has_failed: outcome.session_ended,
            login_job: login::last_job(observed, outcome),
            ..HorizonReport::default()
        },
    };
    if !outcome.changes.is_empty() && !horizon.is_deleting {
        draft.report.changes = Some(Event::normal(
            Reason::ChildrenChanged,
            outcome.changes.join(", "),
        ));
    }
    let spec = horizon.spec.as_ref().ok().filter(|_| !horizon.is_deleting);
    if let Some(spec) = spec {
        draft.note_overrides(spec);
    }

    let endings = steps::endings(observed, plan, outcome);
    let has_secrets_ending = endings.iter().any(|(step, _)| *step == Step::SECRETS);
    let mut login_obstacle = None;
    for (step, ending) in endings {
        if step == Step::LOGIN {
            login_obstacle = draft.end_login_step(ending);
        } else {
            draft.end_step(step, ending);
        }
    }
    match &observed.cluster {
        ClusterView::Connected(cluster) if !horizon.is_deleting => {
            if !has_secrets_ending && horizon.status.conditions.is_cluster_unavailable() {
                draft.status.conditions.remove(SECRETS_READY);
            }
            draft.status.released_generation =
                plan.are_children_released.then_some(horizon.generation);
            draft.note_cluster(cluster, plan, outcome);
            draft.note_rivals(cluster);
            if let Listing::Failed(error) = cluster.listing(kinds::DEPLOYMENT) {
                draft.note_unseen_pods(error);
            }
            if let Some(spec) = spec {
                draft.note_dashboard(spec, cluster, plan, outcome);
                let deployment = children::latest(kinds::DEPLOYMENT, cluster, outcome);
                draft.note_login(spec, &plan.login, deployment, login_obstacle);
                draft.note_template(plan, deployment);
            }
        }
        ClusterView::Pending | ClusterView::NoHubId(_) if !horizon.is_deleting => {}
        _ => draft.report.probes = Check::ALL.map(|check| (check, Probing::Off)).into(),
    }
    if let Some(spec) = spec {
        draft.note_availability(spec, outcome);
    }
    draft.finish()
}

struct Draft<'a> {
    observed: &'a Observed<'a>,
    status: HorizonStatus,
    /// The findings are incomplete, so no status is written.
    is_withheld: bool,
    report: HorizonReport,
}

impl Draft<'_> {
    /// Only a failure quotes the cluster.
    fn masked(&self, mut finding: Finding) -> Finding {
        if !finding.holds {
            finding.message = self.observed.quote(&finding.message);
        }
        finding
    }

    fn set(&mut self, condition: &str, finding: Finding) {
        let finding = self.masked(finding);
        let generation = Some(self.observed.horizon.generation);
        self.status
            .conditions
            .set(condition, finding, generation, self.observed.now);
    }

    fn set_unknown(&mut self, condition: &str, why: Finding) {
        let why = self.masked(why);
        let generation = Some(self.observed.horizon.generation);
        self.status
            .conditions
            .set_unknown(condition, why, generation, self.observed.now);
    }

    /// What was true of the pods when they were last seen may no longer be.
    fn note_unseen_pods(&mut self, error: &ApiError) {
        for condition in [
            DEPLOYMENT_READY,
            API_READY,
            KEYSTONE_REACHABLE,
            ENDPOINT_REACHABLE,
        ] {
            if self.status.conditions.is_true(condition) {
                let message = format!("the Deployment can't be read: {error}");
                self.set_unknown(condition, Finding::no(Reason::PodsUnknown, message));
            }
        }
    }

    fn is_new(&self, condition: &str, finding: &Finding) -> bool {
        let stored = self.observed.horizon.status.conditions.get(condition);
        stored.is_none_or(|stored| stored.message != finding.message)
    }

    fn note_overrides(&mut self, spec: &HorizonSpec) {
        let finding = owned_settings::overrides(spec);
        if !finding.holds && self.is_new(EXTRA_CONFIG_HEALTHY, &finding) {
            let event = Event::warning(Reason::ExtraConfigOwnedKeyOverride, &finding.message);
            self.report.announcements.push(event);
        }
        self.set(EXTRA_CONFIG_HEALTHY, finding);
    }

    fn end_step(&mut self, step: Step, ending: Ending) {
        match ending {
            Ending::Found(finding) if is_left_out(step, &finding) => {
                self.status.conditions.remove(step.condition);
            }
            Ending::Found(finding) => self.set(step.condition, finding),
            Ending::Blocked(finding) => self.warn(step, finding),
            Ending::Failed(finding) => {
                self.report.has_failed = true;
                self.report.failed_steps.push(step);
                self.warn(step, finding);
            }
            Ending::RetriedAside(finding) => {
                self.report.has_failed = true;
                self.set(step.condition, finding);
            }
            Ending::Retried => {
                self.report.has_failed = true;
                self.is_withheld = true;
            }
            Ending::NotYet => self.is_withheld = true,
        }
    }

    /// Gives what keeps the check from running. The rest of the status never waits for it.
    fn end_login_step(&mut self, ending: Ending) -> Option<Finding> {
        match ending {
            Ending::Blocked(finding) => Some(finding),
            Ending::Failed(finding) => {
                self.report.has_failed = true;
                self.report.failed_steps.push(Step::LOGIN);
                Some(finding)
            }
            Ending::Retried | Ending::RetriedAside(_) => {
                self.report.has_failed = true;
                None
            }
            Ending::Found(_) | Ending::NotYet => None,
        }
    }

    fn note_login(
        &mut self,
        spec: &HorizonSpec,
        progress: &Progress,
        deployment: Option<&Live>,
        obstacle: Option<Finding>,
    ) {
        let Observed { horizon, now, .. } = self.observed;
        let Some(check) = &spec.login_check else {
            self.status.conditions.remove(LOGIN_WORKS);
            self.status.last_login_check = None;
            return;
        };
        if let Some(result) = &progress.new_result {
            let mut result = Box::new(result.clone());
            result.message = self.observed.quote(&result.message);
            self.status.last_login_check = Some(result);
        }
        let login = match obstacle {
            Some(obstacle) => Verdict::Unknown(obstacle),
            None if spec.is_suspended() => Verdict::Unknown(Finding::no(
                Reason::Suspended,
                "not checked while spec.suspend is set",
            )),
            None => login::judge(&Evidence {
                check,
                last: self.status.last_login_check.as_deref(),
                progress,
                rollout: deployment.and_then(Live::rollout),
                generation: horizon.generation,
                now: *now,
            }),
        };
        match login {
            Verdict::Known(finding) if finding.holds => self.set(LOGIN_WORKS, finding),
            Verdict::Known(finding) => self.warn(Step::LOGIN, finding),
            Verdict::Unknown(why) => self.set_unknown(LOGIN_WORKS, why),
        }
    }

    fn warn(&mut self, step: Step, finding: Finding) {
        let finding = self.masked(finding);
        if self.is_new(step.condition, &finding) {
            self.report
                .events
                .push(Event::warning(finding.reason, &finding.message));
        }
        self.set(step.condition, finding);
    }

    fn note_cluster(&mut self, cluster: &Connected, plan: &Plan, outcome: &Outcome) {
        let horizon = self.observed.horizon;
        // The old cluster's id stays until what was left there is on record.
        if horizon.placement.target_name().is_none()
            || !steps::has_succeeded(Purpose::Cluster, plan, outcome)
        {
            return;
        }
        self.status.cluster_id = Some(cluster.id.clone());
        if let Some(moved) = Move::of(horizon, cluster) {
            self.report.announcements.push(moved.event);
            self.status.held_by_target.clear();
        }
        if let Some(held) = &plan.held_by_target {
            self.status.held_by_target.clone_from(held);
        }
    }

    fn note_rivals(&mut self, cluster: &Connected) {
        let Observed { earlier, now, .. } = self.observed;
        let other_hub = handover::not_in_charge(cluster).map(|obstacle| obstacle.finding);
        let rival = other_hub.or_else(|| earlier.rewrites.conflict(now.as_second()));
        let contested = rival.map(|finding| Finding {
            holds: true,
            ..finding
        });
        match contested.or_else(|| handover::took_over(cluster)) {
            Some(finding) => self.set(CONTESTED, finding),
            None => self.status.conditions.remove(CONTESTED),
        }
    }

    fn note_dashboard(
        &mut self,
        spec: &HorizonSpec,
        cluster: &Connected,
        plan: &Plan,
        outcome: &Outcome,
    ) {
        if spec.is_suspended() {
            let message = "spec.suspend is set, so the children may lag behind the spec";
            self.set(SUSPENDED, Finding::yes(Reason::Suspended, message));
        } else {
            self.status.conditions.remove(SUSPENDED);
            if !steps::has_succeeded(Purpose::Child(kinds::SERVICE), plan, outcome) {
                return;
            }
            let version = plan
                .template
                .as_ref()
                .map_or(TEMPLATE_VERSION, |choice| choice.version);
            self.status.endpoint = Some(exposure::endpoint(
                &self.observed.horizon.key,
                spec,
                version,
            ));
        }

        let deployment = children::latest(kinds::DEPLOYMENT, cluster, outcome);
        for check in Check::ALL {
            let health = health::judge(
                check,
                self.observed.horizon,
                spec,
                deployment,
                cluster.probes.get(&check),
            );
            self.report.probes.push((check, health.probing));
            match health.condition {
                health::Condition::Set(finding) => self.set(check.condition(), finding),
                health::Condition::Remove => self.status.conditions.remove(check.condition()),
                health::Condition::Keep => {}
                health::Condition::Await(at_most) => {
                    self.is_withheld = true;
                    self.recheck_within(at_most);
                }
            }
        }
        self.note_checks(spec, cluster, outcome);
    }

    fn note_template(&mut self, plan: &Plan, deployment: Option<&Live>) {
        let (Some(choice), Some(rollout)) = (&plan.template, deployment.and_then(Live::rollout))
        else {
            return;
        };
        let conditions = &self.status.conditions;
        let works = rollout.is_complete()
            && ready(conditions).holds
            && conditions
                .get(LOGIN_WORKS)
                .is_none_or(|login| login.status == "True");
        self.status.template_version = Some(rollout.template_version);
        self.status.earlier_template = choice
            .earlier
            .clone()
            .filter(|earlier| !works || rollout.template_version <= earlier.version)
            .map(Box::new);
        if choice.version < TEMPLATE_VERSION {
            let origin = if choice.version == inherited::VERSION {
                ", the CobaltCore operator's"
            } else {
                ""
            };
            let message = format!(
                "the pods keep template version {}{origin}; version {TEMPLATE_VERSION} comes with their next restart, unless spec.deployment.templateVersion names another, and at once if that is {TEMPLATE_VERSION}. Until then, the public address and users' errors are unchecked, and so is Keystone without spec.keystoneCheck",
                choice.version
            );
            self.set(
                TEMPLATE_CURRENT,
                Finding::no(Reason::NewerTemplateWaiting, message),
            );
        } else {
            self.status.conditions.remove(TEMPLATE_CURRENT);
        }
    }

    fn note_availability(&mut self, spec: &HorizonSpec, outcome: &Outcome) {
        let before = &self.observed.horizon.status;
        match &self.observed.cluster {
            ClusterView::Pending => {}
            ClusterView::Connected(cluster)
                if matches!(cluster.listing(kinds::DEPLOYMENT), Listing::Listed(_)) =>
            {
                let deployment =
                    children::latest(kinds::DEPLOYMENT, cluster, outcome).and_then(Live::rollout);
                availability::note_pods(&mut self.status, deployment);
                let finding = availability::finding(spec, before, deployment);
                self.report
                    .announcements
                    .extend(availability::event(before, &finding));
                self.set(AVAILABLE, finding);
            }
            _ => {
                availability::note_pods(&mut self.status, None);
                self.set_unknown(AVAILABLE, availability::unseen(before));
            }
        }
    }

    fn recheck_within(&mut self, wait: Duration) {
        self.report.recheck = Some(wait.min(self.report.recheck.unwrap_or(wait)));
    }

    /// Answers a fleet's requests, by the conditions as they now are.
    fn note_looks(&mut self) {
        let Observed {
            horizon, uptime, ..
        } = self.observed;
        let cluster = match &self.observed.cluster {
            ClusterView::Connected(cluster) => Some(cluster),
            _ => None,
        };
        let has_looked = cluster.is_some_and(|cluster| cluster.has_looked);
        let asked = horizon.annotations.get(LOOK);
        let awaits_login = soak::has_an_old_login_failure(&self.status, self.observed.now);
        if has_looked && !awaits_login || asked.is_none() {
            self.status.last_look = asked.cloned();
        } else if cluster.is_some() && soak::is_look_asked_for(horizon) {
            self.recheck_within(NEXT_TRY);
        }

        self.status.soak = None;
        let Some(request) = SoakRequest::of(&horizon.annotations) else {
            return;
        };
        let deployment = cluster.and_then(|it| it.main_child(kinds::DEPLOYMENT)?.rollout());
        let found = Findings {
            status: (!self.is_withheld).then_some(&self.status),
            has_looked,
            available_since: deployment.and_then(|it| it.available_since.as_deref()),
            login_job: cluster.and_then(|it| Some(&*it.login_job()?.live.uid)),
            uptime: *uptime,
            now: self.observed.now,
        };
        let earlier = self.observed.earlier.soak.as_ref();
        let Some(soak) = soak::advance(horizon, &request, earlier, &found) else {
            return;
        };
        if let Some(due) = soak.next_look(&request) {
            let wait = due.saturating_sub(*uptime);
            self.recheck_within(if wait.is_zero() { NEXT_TRY } else { wait });
        }
        if soak.awaits_login() && !earlier.is_some_and(Soak::awaits_login) {
            self.recheck_within(Duration::ZERO);
        }
        self.status.soak = Some(soak.status());
        self.report.soak = Some(soak);
    }

    fn finish(mut self) -> HorizonReport {
        let horizon = self.observed.horizon;
        self.status.observed_generation = Some(horizon.generation);
        self.status.observed_pins = horizon.pins_stamp();
        // A step that was not reached keeps its condition, but not a complaint about an older spec.
        self.status.conditions.0.retain(|condition| {
            condition.status == "True"
                || [READY, AVAILABLE].contains(&condition.type_.as_str())
                || condition.observed_generation == Some(horizon.generation)
        });
        let ready = ready(&self.status.conditions);
        if ready.holds && !horizon.status.conditions.is_true(READY) {
            self.report
                .events
                .push(Event::normal(ready.reason, &ready.message));
        }
        self.set(READY, ready);
        self.status.reason = headline(&self.status.conditions);
        self.note_looks();
        if self.status == horizon.status {
            return self.report;
        }
        let uptime = self.observed.uptime;
        let since = self.observed.earlier.unwritten_since.unwrap_or(uptime);
        let left = (since + interim::LONGEST_WAIT).saturating_sub(uptime);
        if !left.is_zero() && interim::can_wait(horizon, &self.status) {
            self.is_withheld = true;
            self.recheck_within(left);
        }
        if self.is_withheld {
            self.report.unwritten_since = Some(since);
        } else {
            self.report.status = Some(self.status);
        }
        self.report
    }
}

/// A Horizon has only the base contract's conditions, and those of the blocks that it sets.
fn is_left_out(step: Step, finding: &Finding) -> bool {
    let is_not_required = |role: &Role| matches!(role, Role::Optional(optional) if optional.not_required == finding.reason);
    !PARTS_OF_READY.contains(&step.condition)
        && CHILD_KINDS.iter().any(|row| is_not_required(&row.role))
}

fn headline(conditions: &Conditions) -> Option<String> {
    let first = conditions.first_failing()?;
    // Waiting is no remedy for an outage.
    if conditions.is_down() && first.reason == Reason::WaitingForDeployment {
        Some(Reason::NoReadyPod.to_string())
    } else {
        Some(first.reason.clone())
    }
}

fn ready(conditions: &Conditions) -> Finding {
    if let Some(first) = conditions.first_failing() {
        let failing: Vec<_> = conditions
            .failing()
            .map(|condition| condition.type_.as_str())
            .collect();
        let outage = if conditions.is_down() {
            "the dashboard is down; "
        } else {
            ""
        };
        Finding::no(
            Reason::NotAllReady,
            format!(
                "{outage}not true: {}. {}",
                failing.join(", "),
                first.message
            ),
        )
    } else if PARTS_OF_READY.iter().all(|part| conditions.is_true(part)) {
        Finding::yes(Reason::AllReady, "the dashboard is serving")
    } else {
        Finding::no(Reason::NotAllReady, "not every step has run yet")
    }
}

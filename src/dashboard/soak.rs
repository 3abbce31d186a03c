//! Measures a fleet member's soak: a chain of looks that each found it healthy. Pure.
//!
//! A look asks the cluster and the pods themselves, since a watch can go deaf without a sign. All
//! times are on this process's monotonic clock, so a restart starts the soak over.

use std::time::Duration;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use crate::api::{
    Health, HorizonStatus, StoredHorizon,
    conditions::LOGIN_WORKS,
    fleet::{
        soak::{LOOK, SoakRequest, SoakStatus},
        trial::Trial,
    },
};

const SHORTEST_PERIOD: Duration = Duration::from_secs(1);
const LONGEST_PERIOD: Duration = Duration::from_secs(30);
/// Of a look's lateness, so much counts as watched.
const COUNTED_LATENESS: Duration = Duration::from_secs(1);
/// A look that is later than this starts the soak over.
const MOST_LATENESS: Duration = Duration::from_secs(15);
const FRESH_LOGIN_SECONDS: i64 = 15;

#[derive(Clone, Debug, PartialEq)]
pub struct Soak {
    subject: Subject,
    since: Timestamp,
    watched: Duration,
    last_look: Duration,
    /// The cluster has been out of sight for a moment since the last look.
    was_interrupted: bool,
    /// Set once the time is up: the login checks that had begun by then, by their Jobs' UIDs.
    early_logins: Option<Vec<String>>,
    has_ended: bool,
}

/// If any of this changes, the soak starts over.
#[derive(Clone, Debug, PartialEq)]
struct Subject {
    generation: i64,
    pins: Option<String>,
    checks: Vec<String>,
    /// By this, the Deployment tells of an outage that no reconcile has seen.
    available_since: Option<Box<str>>,
}

/// What one reconcile has found.
pub struct Findings<'a> {
    /// `None` if the reconcile has no status to write, as while it reconnects.
    pub status: Option<&'a HorizonStatus>,
    pub has_looked: bool,
    pub available_since: Option<&'a str>,
    /// The UID of the login check's Job.
    pub login_job: Option<&'a str>,
    pub uptime: Duration,
    pub now: Timestamp,
}

/// Whether a reconcile must ask the cluster and the pods, and not its caches.
pub fn is_look_due(horizon: &StoredHorizon, soak: Option<&Soak>, uptime: Duration) -> bool {
    let next_look = || soak?.next_look(&SoakRequest::of(&horizon.annotations)?);
    is_look_asked_for(horizon) || next_look().is_some_and(|due| due <= uptime)
}

/// Whether the member's fleet is waiting for an answer in `status.lastLook`.
pub fn is_look_asked_for(horizon: &StoredHorizon) -> bool {
    let asked = horizon.annotations.get(LOOK);
    asked.is_some() && asked != horizon.status.last_look.as_ref()
}

/// Whether the status rests on a login that failed too long ago to show that nobody can log in now.
/// A look then includes another check. A refused password is never tried again early.
pub fn has_an_old_login_failure(status: &HorizonStatus, now: Timestamp) -> bool {
    let condition = status.conditions.get(LOGIN_WORKS);
    condition.is_some_and(|condition| condition.status == "False")
        && status.last_login_check.as_ref().is_some_and(|last| {
            let age = now.as_second() - last.time.0.as_second();
            !last.may_be_a_refusal() && !(0..=FRESH_LOGIN_SECONDS).contains(&age)
        })
}

/// The soak after this reconcile. `None` if none is asked for, or the member is not healthy.
pub fn advance(
    horizon: &StoredHorizon,
    request: &SoakRequest,
    earlier: Option<&Soak>,
    found: &Findings,
) -> Option<Soak> {
    let Some(status) = found.status else {
        return earlier.map(|soak| Soak {
            was_interrupted: true,
            ..soak.clone()
        });
    };
    let trial = Trial::of(&horizon.annotations);
    if !Health::of(&status.conditions, &request.checks, trial.as_ref()).is_healthy() {
        return None;
    }
    let subject = Subject {
        generation: horizon.generation,
        pins: horizon.pins_stamp(),
        checks: request.checks.clone(),
        available_since: found.available_since.map(Into::into),
    };
    let is_unbroken = |soak: &&Soak| {
        let is_in_time = |due: Duration| found.uptime <= due + MOST_LATENESS;
        soak.subject == subject && soak.next_look(request).is_none_or(is_in_time)
    };
    let Some(mut soak) = earlier.filter(is_unbroken).cloned() else {
        return Some(Soak::begin(subject, found));
    };
    if found.has_looked && soak.next_look(request).is_some() {
        soak.count_look(request, found.uptime);
    }
    soak.note_end(request, status, found.login_job);
    Some(soak)
}

fn length(request: &SoakRequest) -> Duration {
    Duration::from_secs(request.seconds.into())
}

fn period(request: &SoakRequest) -> Duration {
    (length(request) / 10).clamp(SHORTEST_PERIOD, LONGEST_PERIOD)
}

impl Soak {
    fn begin(subject: Subject, found: &Findings) -> Self {
        Self {
            subject,
            since: found.now,
            watched: Duration::ZERO,
            last_look: found.uptime,
            was_interrupted: false,
            early_logins: None,
            has_ended: false,
        }
    }

    fn count_look(&mut self, request: &SoakRequest, uptime: Duration) {
        if !self.was_interrupted {
            let gap = uptime.saturating_sub(self.last_look);
            self.watched += gap.min(period(request) + COUNTED_LATENESS);
        }
        (self.last_look, self.was_interrupted) = (uptime, false);
    }

    /// A soak that needs a login ends only with a check that began after its time was up.
    fn note_end(&mut self, request: &SoakRequest, status: &HorizonStatus, job: Option<&str>) {
        if self.watched < length(request) {
            (self.early_logins, self.has_ended) = (None, false);
            return;
        }
        let last = status.last_login_check.as_ref().map(|it| &*it.job_uid);
        let early = self
            .early_logins
            .get_or_insert_with(|| last.into_iter().chain(job).map(Into::into).collect());
        let needs_login = request.checks.iter().any(|check| check == LOGIN_WORKS);
        self.has_ended = !needs_login || last.is_none_or(|uid| early.iter().all(|it| it != uid));
    }

    /// By the process's uptime. `None` once the soak has ended.
    pub fn next_look(&self, request: &SoakRequest) -> Option<Duration> {
        let wait = match length(request).saturating_sub(self.watched) {
            Duration::ZERO if self.has_ended => return None,
            Duration::ZERO => period(request),
            left => left.min(period(request)),
        };
        Some(self.last_look + wait)
    }

    /// Whether all that is missing is a login check, which should therefore start now.
    pub fn awaits_login(&self) -> bool {
        self.early_logins.is_some() && !self.has_ended
    }

    pub fn status(&self) -> SoakStatus {
        let seconds = self.watched.as_secs().try_into().unwrap_or(u32::MAX);
        SoakStatus {
            since: Time(self.since),
            watched_seconds: self.has_ended.then_some(seconds),
        }
    }
}

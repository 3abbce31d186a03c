//! The Horizon controller: it applies each member's spec, and reports what it can see.

use std::{sync::Arc, time::Duration};

use super::{Fate, World, objects::Member};
use crate::{
    api::{
        Reason,
        fleet::{member::FLEET, pins},
    },
    dashboard::tests::stand_in::{Job, Link, Pods, Reconcile, Soak, is_look_due},
    rollout::{
        clock::Time,
        tests::{
            checker::Violation,
            model::{KEY_PATH, MemberSpec, Watch},
        },
    },
};

const LOGIN_SECONDS: i64 = 2;

/// What a shard's process holds of one member.
#[derive(Default)]
pub struct Process {
    /// What its cache shows of the Deployment.
    cached: Option<Pods>,
    is_listed: bool,
    soak: Option<Soak>,
    unwritten_since: Option<Duration>,
    /// A reconcile runs when these differ from the last reconcile's, or when its time has come.
    inputs: Option<Inputs>,
    next_pass: Option<Time>,
}

#[derive(PartialEq)]
struct Inputs {
    version: String,
    link: Link,
    original_key: &'static str,
    snapshots: usize,
    password: u32,
    reaches_keystone: bool,
    login_result: Option<Reason>,
}

impl World {
    pub(super) fn run_shard_for(&mut self, cluster: &str) -> Result<(), Violation> {
        let member = self.members.truth[cluster].clone();
        self.end_login_check(cluster);
        let inputs = self.inputs(cluster, &member);
        let process = self.processes.get_mut(cluster).unwrap();
        let is_due = process.next_pass.is_some_and(|at| at <= self.now);
        if !is_due && process.inputs.as_ref() == Some(&inputs) {
            return Ok(());
        }

        let (uptime, soak) = (
            Duration::from_secs(self.now.unsigned_abs()),
            process.soak.take(),
        );
        let has_looked = is_look_due(&member.stored, soak.as_ref(), uptime);
        if has_looked {
            process.cached = self.sites[cluster].pods();
        }
        let wanted = self.resolve(&member);
        if let (Link::Up(_), Some(spec)) = (inputs.link, &wanted)
            && !spec.suspended
        {
            self.apply(cluster, &member, spec)?;
        }
        let inputs = self.inputs(cluster, &member);
        let pass = Reconcile {
            horizon: &member.stored,
            now: self.wall_clock(),
            uptime,
            soak,
            unwritten_since: self.processes[cluster].unwritten_since,
            has_looked,
            link: inputs.link,
            has_secret_key: wanted.is_some(),
            reaches_keystone: inputs.reaches_keystone,
            password: self.password,
            job: self.sites[cluster].job.as_ref().map(|(job, _)| job),
        };
        let done = pass.run();

        if let Some(subject) = done.next_login {
            let job = Job {
                uid: self.new_uid(),
                subject,
                result: None,
            };
            self.site(cluster).job = Some((job, self.now + LOGIN_SECONDS));
        }
        let mut next_pass = done.recheck_in.map(|seconds| self.now + seconds);
        if let Some(status) = done.status {
            if self.chance() == Fate::Lost {
                next_pass = Some(self.now + 1);
            } else {
                self.update_member(cluster, |member| {
                    Arc::make_mut(&mut member.stored).status = status;
                    member.was_away = inputs.link == Link::Down;
                });
            }
        }
        let process = self.processes.get_mut(cluster).unwrap();
        (process.inputs, process.next_pass) = (Some(inputs), next_pass);
        (process.soak, process.unwritten_since) = (done.soak, done.unwritten_since);
        Ok(())
    }

    fn inputs(&mut self, cluster: &str, member: &Member) -> Inputs {
        let (is_away, site) = (self.is_away(cluster), &self.sites[cluster]);
        if !self.processes.contains_key(cluster) {
            self.processes.insert(cluster.into(), Process::default());
        }
        let process = self.processes.get_mut(cluster).unwrap();
        let obstacle = if is_away {
            Some(Link::Down)
        } else if self.now < site.reconnects_at {
            Some(Link::Connecting)
        } else {
            (site.watch == Watch::Refused).then_some(Link::Refusing)
        };
        // Whatever has ended a watch, a list follows.
        if site.watch != Watch::Deaf || !process.is_listed {
            process.cached = site.pods();
        }
        process.is_listed = obstacle.is_none();
        Inputs {
            version: member.stored.resource_version.clone(),
            link: obstacle.unwrap_or(Link::Up(process.cached)),
            original_key: self.fleets.truth["fleet"].wish.content.key,
            snapshots: self.snapshots.truth.len(),
            password: self.password,
            reaches_keystone: site.reaches_keystone(),
            login_result: site.job.as_ref().and_then(|(job, _)| job.result),
        }
    }

    /// `None` if the member is pinned to a value that neither the Secret nor a snapshot holds.
    fn resolve(&self, member: &Member) -> Option<MemberSpec> {
        let original = self.fleet().wish.content.key;
        let wanted = member.wanted(original);
        let has_snapshot = || {
            let fleet = &member.stored.annotations[FLEET];
            let name = pins::snapshot_name(fleet, &member.pins()[KEY_PATH]);
            self.snapshots.truth.contains_key(&name)
        };
        (wanted.key == original || has_snapshot()).then_some(wanted)
    }

    fn apply(
        &mut self,
        cluster: &str,
        member: &Member,
        spec: &MemberSpec,
    ) -> Result<(), Violation> {
        let now = self.now;
        if !self.site(cluster).apply(spec, now) {
            return Ok(());
        }
        // The reply shows the Deployment, even to a shard whose watch is deaf.
        self.processes.get_mut(cluster).unwrap().cached = self.sites[cluster].pods();
        if member.belongs_to(self.fleet()) {
            self.checker.on_apply(cluster, spec)?;
        }
        Ok(())
    }

    fn end_login_check(&mut self, cluster: &str) {
        let (now, is_password_right) = (self.now, self.is_password_right);
        let site = self.sites.get_mut(cluster).unwrap();
        let result = match (site.is_serving(), is_password_right) {
            (false, _) => Reason::KeystoneUnreachable,
            (true, false) => Reason::CredentialsRefused,
            (true, true) => Reason::LoggedIn,
        };
        if let Some((job, ends)) = &mut site.job
            && now >= *ends
        {
            job.result.get_or_insert(result);
        }
    }
}

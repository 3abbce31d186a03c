//! The truth about one cluster: what its pods run, and what their users get.

use crate::{
    dashboard::tests::stand_in::{Job, Pods, REPLICAS},
    rollout::{
        clock::Time,
        tests::model::{Condition, MemberSpec, Watch},
    },
};

/// How long a sound spec's pods take to become ready.
const STARTUP: i64 = 3;
/// How long the pods of the image "late" stay ready.
const LIFE_OF_A_LATE_POD: i64 = 4;

#[derive(Default)]
pub struct Site {
    pub condition: Condition,
    pub watch: Watch,
    /// Until then, the operator is replacing its connection.
    pub reconnects_at: Time,
    /// The login check's, and when it ends.
    pub job: Option<(Job, Time)>,
    pub deployment: Option<Deployment>,
}

pub struct Deployment {
    pub template: Template,
    /// What the ready pods run. They stay until those of `template` are ready.
    serving: Option<Template>,
    pub pods: Pods,
}

#[derive(Clone)]
pub struct Template {
    pub spec: MemberSpec,
    since: Time,
}

impl Site {
    /// Gives whether the pods have to be replaced.
    pub fn apply(&mut self, spec: &MemberSpec, now: Time) -> bool {
        let template = Template {
            spec: spec.clone(),
            since: now,
        };
        match &mut self.deployment {
            Some(deployment) if deployment.template.spec == *spec => return false,
            Some(deployment) => {
                deployment.template = template;
                deployment.pods.rollout += 1;
            }
            None => {
                self.deployment = Some(Deployment {
                    template,
                    serving: None,
                    pods: Pods {
                        rollout: 0,
                        availabilities: 0,
                        ready: 0,
                        are_old: false,
                    },
                });
            }
        }
        self.run_pods(now);
        true
    }

    pub fn run_pods(&mut self, now: Time) {
        let Some(Deployment {
            template,
            serving,
            pods,
        }) = &mut self.deployment
        else {
            return;
        };
        if now == template.since + STARTUP && !template.spec.never_starts() {
            *serving = Some(template.clone());
        }
        serving.take_if(|it| {
            &*it.spec.tag == "late" && now >= it.since + STARTUP + LIFE_OF_A_LATE_POD
        });
        let ready = match self.condition {
            _ if serving.is_none() => 0,
            Condition::Broken => 0,
            Condition::Flapping if now % 4 >= 2 => 0,
            Condition::Degraded => REPLICAS - 1,
            _ => REPLICAS,
        };
        let are_old = serving
            .as_ref()
            .is_some_and(|it| it.since != template.since || it.spec != template.spec);
        pods.availabilities += u32::from(ready == REPLICAS && pods.ready < REPLICAS);
        (pods.ready, pods.are_old) = (ready, are_old);
    }

    pub fn pods(&self) -> Option<Pods> {
        Some(self.deployment.as_ref()?.pods)
    }

    /// Whether its users can log in.
    pub fn is_serving(&self) -> bool {
        self.pods().is_some_and(|pods| pods.ready > 0) && self.reaches_keystone()
    }

    pub fn reaches_keystone(&self) -> bool {
        let serving = self.deployment.as_ref().and_then(|it| it.serving.as_ref());
        serving.is_some_and(|it| &*it.spec.tag != "mute")
    }

    /// Whether every pod is ready, and runs `spec`.
    pub fn runs(&self, spec: &MemberSpec) -> bool {
        self.deployment.as_ref().is_some_and(|deployment| {
            let Pods { ready, are_old, .. } = deployment.pods;
            ready == REPLICAS && !are_old && deployment.template.spec.has_the_pods_of(spec)
        })
    }
}

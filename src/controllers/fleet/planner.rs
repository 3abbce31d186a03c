//! Which members to change next. Pure, and without memory: all it needs is in the members.

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub wave: usize,
    /// Its cluster is unavailable, or it has no valid spec, so it is neither changed nor waited for.
    pub excluded: bool,
    /// It has the spec that it should.
    pub current: bool,
    /// That spec is not the last good revision's.
    pub on_trial: bool,
    pub ready: bool,
    /// Seconds since it was changed or, on trial, since its readiness last flipped if that is later.
    pub age: i64,
}

pub struct Rules {
    /// For each wave.
    pub soak_seconds: Vec<i64>,
    pub max_unavailable: usize,
    pub deadline_seconds: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Updating(usize),
    Soaking(usize),
    /// No member of this wave can show that the change works.
    Unproven(usize),
    /// A member of this wave missed the deadline.
    Failed(usize),
    Complete,
}

impl Phase {
    pub fn wave(self) -> Option<usize> {
        match self {
            Self::Updating(wave)
            | Self::Soaking(wave)
            | Self::Unproven(wave)
            | Self::Failed(wave) => Some(wave),
            Self::Complete => None,
        }
    }
}

#[derive(Debug)]
pub struct Plan {
    pub phase: Phase,
    /// Indices of the members to change now.
    pub update: Vec<usize>,
    /// The seconds after which time alone may change the plan.
    pub recheck: Option<i64>,
}

impl Rules {
    fn is_overdue(&self, member: &Member) -> bool {
        !member.ready && member.age >= self.deadline_seconds
    }

    pub fn has_failed(&self, member: &Member) -> bool {
        !member.excluded && member.current && member.on_trial && self.is_overdue(member)
    }

    /// A member that is broken on a known good spec is not the rollout's doing.
    fn counts(&self, member: &Member) -> bool {
        !member.excluded && (!member.current || member.on_trial || !self.is_overdue(member))
    }

    fn soak_left(&self, member: &Member) -> i64 {
        let soak = self.soak_seconds.get(member.wave).copied().unwrap_or(0);
        // Times are whole seconds, so one more makes sure.
        if member.on_trial && soak > 0 {
            soak + 1 - member.age
        } else {
            0
        }
    }

    pub fn plan(&self, members: &[Member]) -> Plan {
        let counted = || members.iter().filter(|member| self.counts(member));
        let left = counted().map(|member| {
            if member.ready {
                self.soak_left(member)
            } else {
                self.deadline_seconds - member.age
            }
        });
        let recheck = left.filter(|seconds| *seconds > 0).min();
        let waiting = |phase| Plan {
            phase,
            update: Vec::new(),
            recheck,
        };

        if let Some(wave) = members
            .iter()
            .filter(|member| self.has_failed(member))
            .map(|member| member.wave)
            .min()
        {
            return waiting(Phase::Failed(wave));
        }
        for wave in 0..=self.soak_seconds.len() {
            let in_wave = || counted().filter(|member| member.wave == wave);
            if in_wave().any(|member| !member.current || !member.ready) {
                return Plan {
                    phase: Phase::Updating(wave),
                    update: self.next_in(wave, members),
                    recheck,
                };
            }
            if in_wave().any(|member| self.soak_left(member) > 0) {
                return waiting(Phase::Soaking(wave));
            }
            let should_have_tried = members
                .iter()
                .any(|member| member.wave == wave && member.on_trial);
            if in_wave().next().is_none()
                && should_have_tried
                && counted().any(|member| member.wave > wave && !member.current)
            {
                return waiting(Phase::Unproven(wave));
            }
        }
        waiting(Phase::Complete)
    }

    fn next_in(&self, wave: usize, members: &[Member]) -> Vec<usize> {
        // What has already failed in a later wave must not keep its own fix out of the earlier ones.
        let holds_budget = |member: &&Member| {
            self.counts(member)
                && !member.ready
                && (member.wave <= wave || !self.is_overdue(member))
        };
        let budget = self
            .max_unavailable
            .saturating_sub(members.iter().filter(holds_budget).count());
        let stale = |ready: bool| {
            let is_next = move |member: &Member| {
                member.wave == wave && !member.excluded && !member.current && member.ready == ready
            };
            members
                .iter()
                .enumerate()
                .filter(move |(_, member)| is_next(member))
                .map(|(index, _)| index)
        };
        // Changing a member that is unavailable anyway costs nothing.
        stale(false).chain(stale(true).take(budget)).collect()
    }
}

#[cfg(test)]
mod tests;

use super::*;

const OLD: Member = Member {
    wave: 0,
    excluded: false,
    current: false,
    on_trial: true,
    ready: true,
    age: 1000,
};
const DONE: Member = Member {
    current: true,
    ..OLD
};

fn plan(members: &[Member]) -> (Phase, Vec<usize>) {
    let plan = Rules {
        soak_seconds: vec![60],
        max_unavailable: 1,
        deadline_seconds: 600,
    }
    .plan(members);
    (plan.phase, plan.update)
}

#[test]
fn a_cluster_that_is_down_is_passed_over_unless_its_wave_has_no_other() {
    let (down, later) = (
        Member {
            excluded: true,
            ready: false,
            ..OLD
        },
        Member { wave: 1, ..OLD },
    );
    assert_eq!(plan(&[down, OLD, later]), (Phase::Updating(0), vec![1]));
    assert_eq!(plan(&[down, DONE, later]), (Phase::Updating(1), vec![2]));
    assert_eq!(plan(&[down, later]), (Phase::Unproven(0), vec![]));
    assert_eq!(
        plan(&[DONE, Member { wave: 1, ..down }]),
        (Phase::Complete, vec![])
    );
}

#[test]
fn a_missed_deadline_halts_and_a_fix_gets_past_the_failure() {
    let failed = Member {
        ready: false,
        ..DONE
    };
    assert_eq!(
        plan(&[Member { age: 599, ..failed }, OLD]),
        (Phase::Updating(0), vec![])
    );
    assert_eq!(plan(&[failed, OLD]), (Phase::Failed(0), vec![]));
    assert_eq!(
        plan(&[
            OLD,
            Member {
                current: false,
                ..failed
            }
        ]),
        (Phase::Updating(0), vec![1])
    );
    assert_eq!(
        plan(&[
            OLD,
            Member {
                current: false,
                wave: 1,
                ..failed
            }
        ]),
        (Phase::Updating(0), vec![0])
    );
    assert_eq!(
        plan(&[
            Member {
                on_trial: false,
                ..failed
            },
            OLD
        ]),
        (Phase::Updating(0), vec![1])
    );
}

/// Random fleets, whose members turn ready after a random time, and whose template may change again.
#[test]
fn any_rollout_keeps_its_budget_and_its_order_and_ends() {
    for seed in 0..2000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let soak_seconds: Vec<_> = (0..random.usize(..4)).map(|_| random.i64(0..4)).collect();
        let rules = Rules {
            max_unavailable: random.usize(1..4),
            deadline_seconds: 1000,
            soak_seconds,
        };
        let new_member = |_| Member {
            wave: random.usize(..=rules.soak_seconds.len()),
            ..OLD
        };
        let mut members: Vec<_> = (0..seed % 12).map(new_member).collect();
        let mut edits = random.u8(..3);

        let has_ended = (0..900).any(|_| {
            let plan = rules.plan(&members);
            for index in plan.update {
                let wave = members[index].wave;
                let is_done = |member: &Member| {
                    member.current && member.ready && member.age >= rules.soak_seconds[member.wave]
                };
                assert!(
                    members
                        .iter()
                        .filter(|member| member.wave < wave)
                        .all(is_done),
                    "seed {seed}: out of order"
                );
                members[index] = Member {
                    current: true,
                    ready: false,
                    age: 0,
                    ..members[index]
                };
            }
            assert!(
                members.iter().filter(|member| !member.ready).count() <= rules.max_unavailable,
                "seed {seed}: over budget"
            );
            if plan.phase == Phase::Complete {
                return true;
            }
            for member in &mut members {
                let turns_ready = !member.ready && random.u8(..3) == 0;
                *member = Member {
                    ready: member.ready || turns_ready,
                    age: if turns_ready { 0 } else { member.age + 1 },
                    ..*member
                };
            }
            if edits > 0 && random.u8(..10) == 0 {
                edits -= 1;
                members.iter_mut().for_each(|member| member.current = false);
            }
            false
        });
        assert!(
            has_ended && members.iter().all(|member| member.current && member.ready),
            "seed {seed}: never ended"
        );
    }
}

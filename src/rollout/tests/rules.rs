//! A table for each rule of `docs/fleets.md`: what happens, what the fleet then writes, and the
//! reason that it ends with.

use super::{
    model::{
        Condition::{Away, Broken, Fine, Flapping},
        DEADLINE,
        Event::{
            self, CapReplicas, ConfirmRemoval, DeleteByHand, EditByHand, Kill, KillAfterWrites,
            Label, MaxUnavailable, Override, Pause, Register, RestoreWithoutRevisions,
            RestoreWithoutStatus, Retry, RollBackOnFailure, Set, Ship, Unregister, Wait,
        },
        Patch::{Suspend, Tag},
        Wish,
    },
    world::{World, objects::Renderings},
};

pub const HALTED: &str = "ProgressDeadlineExceeded";
pub const READY: &str = "AllMembersReady";
pub const UNAVAILABLE: &str = "WaveUnavailable";
pub const ROLLED_BACK: &str = "RolledBack";
/// Longer than any deadline with its grace.
pub const LONG: Event = Wait(70);

pub fn wish(max_unavailable: usize) -> Wish {
    Wish {
        max_unavailable,
        ..Wish::default()
    }
}

/// c1 is the canary, and c2 and c3 are in the last wave. All have proved v1.
pub fn settled(max_unavailable: usize) -> World {
    let mut world = World::new(wish(max_unavailable), 0, Renderings::default());
    world
        .play(&[
            Register(1, "canary"),
            Register(2, "main"),
            Register(3, "main"),
            LONG,
        ])
        .unwrap();
    assert_eq!(world.reason(), READY);
    world.log.clear();
    world
}

pub struct Row<'a> {
    name: &'a str,
    events: &'a [Event],
    writes: &'a str,
    reason: &'a str,
}

pub fn row<'a>(name: &'a str, events: &'a [Event], writes: &'a str, reason: &'a str) -> Row<'a> {
    Row {
        name,
        events,
        writes,
        reason,
    }
}

#[track_caller]
pub fn check(start: impl Fn() -> World, table: &[Row]) {
    let mut wrong = Vec::new();
    for row in table {
        let mut world = start();
        let played = world.play(row.events);
        let found = (played, world.log.join(", "), world.reason());
        if found != (Ok(()), row.writes.into(), row.reason) {
            wrong.push(format!("{}: {found:?}", row.name));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

pub fn one_at_a_time() -> World {
    settled(1)
}

pub fn two_at_a_time() -> World {
    settled(2)
}

/// c4 is a second canary.
pub fn two_canaries() -> World {
    let mut world = settled(2);
    world.play(&[Register(4, "canary"), LONG]).unwrap();
    world.log.clear();
    world
}

pub fn rolling_back() -> World {
    let mut world = settled(1);
    world.play(&[RollBackOnFailure(true)]).unwrap();
    world
}

pub fn new_fleet() -> World {
    World::new(wish(2), 0, Renderings::default())
}

#[test]
fn rule_1_a_wave_passes_on_the_proof_of_each_able_member_and_stays_passed() {
    check(
        one_at_a_time,
        &[
            row(
                "a sound change",
                &[Ship("v2"), LONG],
                "c1 v2, c2 v2, c3 v2",
                READY,
            ),
            row(
                "within the soak",
                &[Ship("v2"), Wait(10)],
                "c1 v2",
                "Soaking",
            ),
            row(
                "the canary goes after its proof",
                &[Ship("v2"), Wait(14), Unregister(1), LONG],
                "c1 v2, c2 v2, c3 v2",
                "MemberInvalid",
            ),
            row(
                "the canary leaves after its proof",
                &[Ship("v2"), Wait(14), Label(1, "ring", "main"), LONG],
                "c1 v2, c2 v2, c3 v2",
                READY,
            ),
        ],
    );
    check(
        two_canaries,
        &[
            row(
                "one of two proves",
                &[Override(4, Some(Tag("bad"))), Ship("v2"), LONG],
                "c1 v2, c4 bad",
                HALTED,
            ),
            row(
                "one of two is away",
                &[Set(4, Away), Wait(1), Ship("v2"), LONG],
                "c1 v2, c2 v2, c3 v2",
                "MembersNotReady",
            ),
        ],
    );
}

#[test]
fn rule_1_a_wave_is_reported_as_soaking_until_it_has_passed() {
    let mut world = one_at_a_time();
    world.play(&[Ship("v2")]).unwrap();
    let mut stages = Vec::new();
    for _ in 0..30 {
        world.play(&[Wait(1)]).unwrap();
        let wave = world.status().current_wave.as_deref().unwrap_or("-");
        stages.push(format!("{} {wave}", world.reason()));
    }
    stages.dedup();
    assert_eq!(
        stages,
        [
            "RollingOut canary",
            "Soaking canary",
            "RollingOut remaining",
            "AllMembersReady -"
        ]
    );
}

#[test]
fn rule_2_a_wave_that_cannot_try_the_change_holds_the_later_ones() {
    check(
        one_at_a_time,
        &[
            row(
                "away",
                &[Set(1, Away), Wait(1), Ship("bad"), LONG],
                "",
                UNAVAILABLE,
            ),
            row(
                "unregistered",
                &[Unregister(1), Ship("bad"), LONG],
                "",
                UNAVAILABLE,
            ),
            row(
                "suspended",
                &[Override(1, Some(Suspend)), LONG, Ship("bad"), LONG],
                "c1 v1 suspended, c1 bad suspended",
                UNAVAILABLE,
            ),
            row(
                "relabelled",
                &[Label(1, "ring", "main"), LONG, Ship("bad"), LONG],
                "",
                UNAVAILABLE,
            ),
            row(
                "deselected",
                &[Label(1, "env", "test"), LONG, Ship("bad"), LONG],
                "c1 deleted",
                UNAVAILABLE,
            ),
            row(
                "broken beforehand",
                &[Set(1, Broken), Wait(1), Ship("bad"), LONG],
                "c1 bad",
                UNAVAILABLE,
            ),
            row(
                "it returns",
                &[Set(1, Away), Wait(1), Ship("v2"), LONG, Set(1, Fine), LONG],
                "c1 v2, c2 v2, c3 v2",
                READY,
            ),
            row(
                "another joins it",
                &[
                    Set(1, Away),
                    Wait(1),
                    Ship("v2"),
                    LONG,
                    Label(3, "ring", "canary"),
                    LONG,
                ],
                "c3 v2, c2 v2",
                "MembersNotReady",
            ),
            row(
                "only to suspend needs no wave",
                &[Set(1, Away), Wait(1), Override(2, Some(Suspend)), LONG],
                "c2 v1 suspended",
                "MembersNotReady",
            ),
        ],
    );
}

#[test]
fn rule_3_after_waves_with_nothing_to_try_the_first_member_goes_alone() {
    let both = |tag| {
        [
            Override(2, Some(Tag(tag))),
            Override(3, Some(Tag(tag))),
            LONG,
        ]
    };
    check(
        two_at_a_time,
        &[
            row(
                "a bad change that spares the canary",
                &both("bad"),
                "c2 bad",
                HALTED,
            ),
            row("a sound one", &both("v2"), "c2 v2, c3 v2", READY),
            row(
                "after a proof, two go at once",
                &[Ship("v2"), Wait(14)],
                "c1 v2, c2 v2, c3 v2",
                "RollingOut",
            ),
        ],
    );
    check(
        new_fleet,
        &[row(
            "no canary ever",
            &[Register(2, "main"), Register(3, "main"), Ship("bad"), LONG],
            "c2 bad",
            HALTED,
        )],
    );
}

#[test]
fn rule_4_a_member_fails_at_its_deadline_which_only_an_outage_stops() {
    check(
        one_at_a_time,
        &[
            row(
                "before the deadline",
                &[Ship("bad"), Wait(DEADLINE)],
                "c1 bad",
                "RollingOut",
            ),
            row(
                "at the deadline",
                &[Ship("bad"), Wait(DEADLINE + 3)],
                "c1 bad",
                HALTED,
            ),
            row(
                "flapping",
                &[Ship("v2"), Wait(1), Set(1, Flapping), Wait(DEADLINE + 5)],
                "c1 v2",
                HALTED,
            ),
            row(
                "away in between",
                &[Ship("v2"), Wait(3), Set(1, Away), LONG, Set(1, Fine), LONG],
                "c1 v2, c2 v2, c3 v2",
                READY,
            ),
            row(
                "bad, and away in between",
                &[
                    Ship("bad"),
                    Wait(3),
                    Set(1, Away),
                    LONG,
                    Set(1, Fine),
                    Wait(DEADLINE + 3),
                ],
                "c1 bad",
                HALTED,
            ),
        ],
    );
    let long_soak = || {
        let mut world = World::new(
            Wish {
                soaks: [3 * DEADLINE, 0],
                ..wish(1)
            },
            0,
            Renderings::default(),
        );
        world
            .play(&[Register(1, "canary"), Wait(2 * DEADLINE)])
            .unwrap();
        world
    };
    check(
        long_soak,
        &[
            row("a soak outlasts the deadline", &[LONG], "c1 v1", READY),
            row(
                "and then breaks",
                &[Set(1, Broken), Wait(1), Set(1, Fine), Wait(2)],
                "c1 v1",
                HALTED,
            ),
        ],
    );
}

#[test]
fn rule_5_a_failure_sticks_to_the_revision() {
    // c1 proves v2, and c4 fails it.
    let halted = || {
        let mut world = two_canaries();
        world
            .play(&[Ship("v2"), Wait(1), Set(4, Broken), LONG])
            .unwrap();
        assert_eq!(world.reason(), HALTED);
        world.log.clear();
        world
    };
    check(
        halted,
        &[
            row(
                "deleted",
                &[DeleteByHand(4), Set(4, Fine), LONG],
                "c4 v1",
                HALTED,
            ),
            row("relabelled", &[Label(4, "ring", "main"), LONG], "", HALTED),
            row(
                "deselected",
                &[Label(4, "env", "test"), LONG],
                "c4 deleted",
                HALTED,
            ),
            row("unregistered", &[Unregister(4), LONG], "", HALTED),
            row("away", &[Set(4, Away), LONG], "", HALTED),
            row(
                "its own proof",
                &[Set(4, Fine), LONG],
                "c2 v2, c3 v2",
                READY,
            ),
            row(
                "a new revision",
                &[Set(4, Away), Wait(1), Ship("v3"), LONG],
                "c1 v3, c2 v3, c3 v3",
                "MembersNotReady",
            ),
            row(
                "a retry",
                &[Set(4, Away), Wait(1), Retry, LONG],
                "c2 v2, c3 v2",
                "MembersNotReady",
            ),
            row("a retry that fails again", &[Retry, LONG], "", HALTED),
        ],
    );
    check(
        rolling_back,
        &[
            row(
                "no proof ends a rollback",
                &[
                    Ship("v2"),
                    Wait(1),
                    Set(1, Broken),
                    Wait(25),
                    Set(1, Fine),
                    LONG,
                ],
                "c1 v2, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "a retry does",
                &[
                    Ship("v2"),
                    Wait(1),
                    Set(1, Broken),
                    Wait(25),
                    Set(1, Fine),
                    LONG,
                    Retry,
                    LONG,
                ],
                "c1 v2, c1 v1, c1 v2, c2 v2, c3 v2",
                READY,
            ),
            row(
                "but not one from before the failure",
                &[Retry, Ship("bad"), LONG],
                "c1 bad, c1 v1",
                ROLLED_BACK,
            ),
        ],
    );
}

#[test]
fn rule_5_after_a_retry_a_member_that_waits_for_its_fix_does_not_fail_again() {
    let long_soak = Wish {
        soaks: [30, 0],
        ..wish(1)
    };
    let events = [
        Register(2, "canary"),
        Label(2, "zone", "bad"),
        LONG,
        Label(2, "zone", "north"),
        Label(2, "ring", "main"),
        Register(1, "canary"),
        Retry,
        LONG,
    ];
    check(
        || World::new(long_soak.clone(), 0, Renderings::default()),
        &[row(
            "in a later wave",
            &events,
            "c2 bad zone, c1 v1, c2 v1",
            READY,
        )],
    );
}

#[test]
fn rule_6_nothing_is_blamed_for_what_was_broken_before() {
    check(
        rolling_back,
        &[
            row(
                "broken on its last good",
                &[Set(2, Broken), Wait(1), Ship("v2"), LONG],
                "c1 v2, c3 v2, c2 v2",
                "MembersNotReady",
            ),
            row(
                "and still so at the next change",
                &[Set(2, Broken), Wait(1), Ship("v2"), LONG, Ship("v3"), LONG],
                "c1 v2, c3 v2, c2 v2, c1 v3, c3 v3, c2 v3",
                "MembersNotReady",
            ),
            row(
                "a new member that never comes up",
                &[Set(4, Broken), Register(4, "main"), Ship("v2"), LONG],
                "c4 v1, c1 v2, c2 v2, c3 v2, c4 v2",
                "MembersNotReady",
            ),
        ],
    );
    check(
        one_at_a_time,
        &[row(
            "broken by a failed revision",
            &[Ship("bad"), LONG, Ship("bad-too"), LONG],
            "c1 bad, c1 bad-too",
            HALTED,
        )],
    );
    check(
        new_fleet,
        &[row(
            "and then rolled back to a suspension",
            &[
                RollBackOnFailure(true),
                Override(2, Some(Suspend)),
                Register(1, "canary"),
                Register(2, "main"),
                LONG,
                Override(2, Some(Tag("bad"))),
                LONG,
                Override(2, Some(Tag("bad-too"))),
                LONG,
            ],
            "c1 v1, c2 v1 suspended, c2 bad, c2 v1 suspended, c2 bad-too, c2 v1 suspended",
            ROLLED_BACK,
        )],
    );
}

#[test]
fn rule_7_every_change_is_a_trial_and_each_member_goes_back_to_its_own_last_good() {
    let bad_on_c2 = Override(2, Some(Tag("bad")));
    check(
        rolling_back,
        &[
            row(
                "the broken one first",
                &[bad_on_c2.clone(), Ship("v2"), LONG],
                "c1 v2, c2 bad, c2 v1, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "late, after an outage",
                &[
                    Set(2, Away),
                    Wait(1),
                    bad_on_c2.clone(),
                    LONG,
                    Set(2, Fine),
                    LONG,
                ],
                "c2 bad, c2 v1",
                ROLLED_BACK,
            ),
            row(
                "late, and finished elsewhere",
                &[
                    Set(2, Away),
                    Wait(1),
                    bad_on_c2,
                    Ship("v2"),
                    LONG,
                    Set(2, Fine),
                    LONG,
                ],
                "c1 v2, c3 v2, c2 bad, c2 v1",
                ROLLED_BACK,
            ),
            row(
                "from a label",
                &[Label(2, "zone", "bad"), LONG],
                "c2 bad zone, c2 v1",
                ROLLED_BACK,
            ),
            row(
                "from a label on all",
                &[
                    Label(3, "zone", "bad"),
                    Label(2, "zone", "bad"),
                    Label(1, "zone", "bad"),
                    LONG,
                ],
                "c1 bad zone, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "what it proved of an unfinished revision",
                &[Ship("v2"), Wait(11), Ship("bad"), LONG],
                "c1 v2, c1 bad, c1 v2",
                ROLLED_BACK,
            ),
        ],
    );
}

#[test]
fn rule_8_only_healthy_members_use_the_budget() {
    let past_the_canary = [Ship("v2"), Wait(14)];
    check(
        one_at_a_time,
        &[
            row("one", &past_the_canary, "c1 v2, c2 v2", "RollingOut"),
            row(
                "and one that is down",
                &[Set(3, Broken), Wait(1), Ship("v2"), Wait(14)],
                "c1 v2, c2 v2, c3 v2",
                "RollingOut",
            ),
            row(
                "and a new one",
                &[Ship("v2"), Wait(14), Register(4, "main"), Wait(1)],
                "c1 v2, c2 v2, c4 v1",
                "RollingOut",
            ),
            row(
                "a fix needs none from a member that failed",
                &[
                    Override(2, Some(Tag("bad"))),
                    LONG,
                    Override(2, None),
                    Ship("v2"),
                    Wait(1),
                ],
                "c2 bad, c1 v2",
                "RollingOut",
            ),
        ],
    );
    check(
        two_at_a_time,
        &[row(
            "two",
            &past_the_canary,
            "c1 v2, c2 v2, c3 v2",
            "RollingOut",
        )],
    );
}

#[test]
fn rule_8_a_member_changes_again_only_while_the_budget_is_not_overdrawn() {
    check(
        two_canaries,
        &[row(
            "both are stuck, and edited, and the budget shrinks",
            &[
                Ship("bad"),
                Wait(3),
                MaxUnavailable(1),
                EditByHand(1),
                EditByHand(4),
                Wait(DEADLINE + 5),
            ],
            "c1 bad, c4 bad, c1 bad",
            "RollingOut",
        )],
    );
    check(
        two_canaries,
        &[row(
            "one has come up, and is edited while the next changes",
            &[
                MaxUnavailable(1),
                Ship("v2"),
                Wait(5),
                EditByHand(1),
                Wait(2),
            ],
            "c1 v2, c4 v2",
            "RollingOut",
        )],
    );
}

#[test]
fn rule_8_a_write_that_the_next_leader_has_yet_to_see_keeps_its_place() {
    let mut world = World::new(wish(2), 0, Renderings::default());
    let canaries = [1, 2, 3].map(|id| Register(id, "canary"));
    world.play(&canaries).unwrap();
    world
        .play(&[
            LONG,
            Event::Lag([0, 0, 8, 0]),
            Ship("bad"),
            Wait(2),
            Kill(1),
        ])
        .unwrap();
    world.play(&[Override(2, Some(Suspend)), Wait(4)]).unwrap();
    assert_eq!(world.log[3..], ["c1 bad", "c2 bad"]);
}

#[test]
fn rule_8_undoing_an_edit_of_a_member_that_has_recovered_uses_the_budget() {
    let mut world = one_at_a_time();
    world.play(&[Register(4, "canary"), LONG]).unwrap();
    world
        .play(&[
            Set(1, Broken),
            Wait(1),
            Ship("v2"),
            LONG,
            Set(1, Fine),
            Wait(1),
        ])
        .unwrap();
    world.log.clear();
    world
        .play(&[
            EditByHand(1),
            EditByHand(4),
            Wait(1),
            Set(1, Broken),
            Wait(10),
        ])
        .unwrap();
    assert_eq!(world.log, ["c1 v2"]);
}

#[test]
fn rule_9_a_new_member_gets_the_last_good_at_once_or_else_waits_for_its_wave() {
    check(
        one_at_a_time,
        &[row(
            "while halted",
            &[Ship("bad"), LONG, Register(4, "main"), Wait(1)],
            "c1 bad, c4 v1",
            HALTED,
        )],
    );
    let three = [
        Register(1, "canary"),
        Register(2, "main"),
        Register(3, "main"),
    ];
    check(
        new_fleet,
        &[
            row(
                "the canary first",
                &[&three[..], &[Wait(8)]].concat(),
                "c1 v1",
                "Soaking",
            ),
            row(
                "then the rest",
                &[&three[..], &[LONG]].concat(),
                "c1 v1, c2 v1, c3 v1",
                READY,
            ),
            row(
                "a bad one",
                &[&three[..], &[Ship("bad"), LONG]].concat(),
                "c1 bad",
                HALTED,
            ),
            row(
                "applied before its clusters",
                &[&[Ship("bad"), LONG], &three[..], &[LONG]].concat(),
                "c1 bad",
                HALTED,
            ),
        ],
    );
}

#[test]
fn rule_10_a_paused_fleet_changes_and_deletes_no_member() {
    check(
        rolling_back,
        &[
            row("a change", &[Pause(true), Ship("v2"), LONG], "", "Paused"),
            row(
                "a label",
                &[Pause(true), Label(2, "zone", "south"), LONG],
                "",
                "Paused",
            ),
            row(
                "an edit by hand",
                &[Pause(true), EditByHand(2), LONG],
                "",
                "Paused",
            ),
            row(
                "a cluster stops matching",
                &[Pause(true), Label(2, "env", "test"), LONG],
                "",
                "Paused",
            ),
            row(
                "a rollback",
                &[Ship("bad"), Wait(2), Pause(true), LONG],
                "c1 bad",
                "Paused",
            ),
            row(
                "a new cluster",
                &[Pause(true), Register(4, "main"), LONG],
                "c4 v1",
                READY,
            ),
            row(
                "resumed",
                &[
                    Pause(true),
                    Label(2, "env", "test"),
                    LONG,
                    Pause(false),
                    LONG,
                ],
                "c2 deleted",
                READY,
            ),
        ],
    );
}

#[test]
fn rule_11_a_webhook_s_change_is_no_drift_and_an_edit_by_hand_is() {
    check(
        one_at_a_time,
        &[
            row(
                "a webhook",
                &[CapReplicas, Ship("v2"), LONG, LONG],
                "c1 v2, c2 v2, c3 v2",
                READY,
            ),
            row("by hand", &[EditByHand(2), LONG], "c2 v1", READY),
            row(
                "both",
                &[CapReplicas, EditByHand(2), LONG, EditByHand(2), LONG],
                "c2 v1, c2 v1",
                READY,
            ),
            row(
                "by hand while halted",
                &[Ship("bad"), LONG, EditByHand(1), LONG],
                "c1 bad",
                HALTED,
            ),
            row(
                "a restore is neither",
                &[Ship("v2"), LONG, RestoreWithoutStatus, LONG],
                "c1 v2, c2 v2, c3 v2",
                READY,
            ),
        ],
    );
}

#[test]
fn rule_12_neither_a_kill_nor_a_restore_changes_an_outcome() {
    for writes in 0..40 {
        let kill = KillAfterWrites(writes);
        check(
            rolling_back,
            &[
                row(
                    "a sound change",
                    &[kill.clone(), Ship("v2"), LONG, LONG],
                    "c1 v2, c2 v2, c3 v2",
                    READY,
                ),
                row(
                    "a bad one",
                    &[kill, Override(2, Some(Tag("bad"))), Ship("v2"), LONG, LONG],
                    "c1 v2, c2 bad, c2 v1, c1 v1",
                    ROLLED_BACK,
                ),
            ],
        );
    }
    check(
        rolling_back,
        &[
            row(
                "down for longer than the deadline",
                &[Ship("v2"), Wait(3), Kill(60), LONG, LONG],
                "c1 v2, c2 v2, c3 v2",
                READY,
            ),
            row(
                "rolled back, and no status",
                &[Ship("bad"), LONG, RestoreWithoutStatus, LONG],
                "c1 bad, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "nor any revision",
                &[Ship("bad"), LONG, RestoreWithoutRevisions, LONG],
                "c1 bad, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "a canary that has left",
                &[
                    Label(1, "ring", "main"),
                    Ship("bad"),
                    LONG,
                    RestoreWithoutRevisions,
                    LONG,
                ],
                "",
                UNAVAILABLE,
            ),
        ],
    );
    check(
        two_canaries,
        &[row(
            "the failed member is gone, and the status too",
            &[
                Ship("v2"),
                Wait(1),
                Set(4, Broken),
                LONG,
                Label(4, "env", "test"),
                LONG,
                RestoreWithoutStatus,
                LONG,
            ],
            "c1 v2, c4 v2, c4 deleted",
            HALTED,
        )],
    );
}

#[test]
fn rule_12_after_a_rollback_the_status_still_says_who_failed_and_why() {
    let mut world = rolling_back();
    world.play(&[Ship("bad"), LONG]).unwrap();
    let status = world.status();
    let failed: Vec<_> = status
        .failed_members
        .iter()
        .map(|member| [&member.name, &member.reason])
        .collect();
    assert_eq!(failed, [["dash-c1", "WaitingForDeployment"]]);
    assert_eq!(
        (&status.failed_revision, status.ready_members),
        (&status.revision, Some(3))
    );
}

#[test]
fn many_members_leave_only_on_a_confirmation_however_they_are_relabelled() {
    const WAITS: &str = "RemovalNeedsConfirmation";
    let leave = |id| Label(id, "env", "test");
    check(
        one_at_a_time,
        &[
            row("at once", &[leave(2), leave(3), LONG], "", WAITS),
            row(
                "one by one",
                &[leave(2), Wait(5), leave(3), LONG, LONG],
                "",
                WAITS,
            ),
            row(
                "the next soon after a removal",
                &[leave(2), Wait(65), leave(3), LONG, LONG],
                "c2 deleted",
                WAITS,
            ),
            row(
                "and across a kill",
                &[leave(2), Wait(65), Kill(1), leave(3), LONG],
                "c2 deleted",
                WAITS,
            ),
            row(
                "far apart",
                &[leave(2), LONG, LONG, leave(3), LONG],
                "c2 deleted, c3 deleted",
                READY,
            ),
            row(
                "confirmed",
                &[leave(2), leave(3), LONG, ConfirmRemoval, LONG],
                "c2 deleted, c3 deleted",
                READY,
            ),
            row(
                "undone one by one",
                &[leave(2), leave(3), LONG, Label(2, "env", "prod"), LONG],
                "",
                WAITS,
            ),
            row(
                "undone",
                &[
                    leave(2),
                    leave(3),
                    LONG,
                    Label(2, "env", "prod"),
                    Wait(5),
                    Label(3, "env", "prod"),
                    LONG,
                ],
                "",
                READY,
            ),
        ],
    );
}

#[test]
fn the_history_keeps_ten_revisions_besides_those_in_use() {
    let mut world = settled(1);
    world.play(&[Pause(true)]).unwrap();
    for tag in [
        "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m",
    ] {
        world.play(&[Ship(tag), Wait(3)]).unwrap();
    }
    assert_eq!(world.revisions.truth.len(), 14, "for a minute");
    world.play(&[LONG]).unwrap();
    let mut numbers: Vec<_> = world
        .revisions
        .truth
        .values()
        .map(|stored| stored.number)
        .collect();
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]);
}

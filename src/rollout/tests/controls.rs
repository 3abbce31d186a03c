//! A table for each control of `docs/rollouts.md`, in the form of those in `rules`.

use super::{
    model::{
        Condition::{Away, Broken, Fine},
        Event::{
            self, Abort, Approve, DeleteByHand, EditByHand, Hold, HoldMember, Kill, Label,
            MaxFailures, Override, Pause, Register, RequireApproval, RestoreWithoutRevisions,
            Retry, RollBackOnFailure, Set, Ship, Skip, Undo, UndoNow, Wait, Window, WipeDecisions,
        },
        Patch::{Suspend, Tag},
    },
    rules::{
        HALTED, LONG, READY, ROLLED_BACK, UNAVAILABLE, check, one_at_a_time, rolling_back, row,
        two_at_a_time, two_canaries,
    },
    world::World,
};
use crate::rollout::stored::progress::HistoryEntry;

const HELD: &str = "MembersHeld";
const AWAITING: &str = "AwaitingApproval";
const OUTSIDE: &str = "OutsideWindow";

#[test]
fn a_held_member_stays_as_it_is_and_takes_the_change_on_trial_once_released() {
    check(
        one_at_a_time,
        &[
            row(
                "in the spec",
                &[Hold(2, true), Ship("v2"), LONG],
                "c1 v2, c3 v2",
                HELD,
            ),
            row(
                "by its annotation",
                &[HoldMember(2, true), Ship("v2"), LONG],
                "c1 v2, c3 v2",
                HELD,
            ),
            row("with nothing to take", &[Hold(2, true), LONG], "", READY),
            row(
                "the only canary",
                &[Hold(1, true), Ship("v2"), LONG],
                "",
                UNAVAILABLE,
            ),
            row(
                "edited by hand",
                &[Hold(2, true), EditByHand(2), LONG],
                "",
                HELD,
            ),
            row(
                "its cluster leaves",
                &[Hold(2, true), Label(2, "env", "test"), LONG],
                "",
                HELD,
            ),
            row(
                "a new cluster",
                &[Hold(4, true), Register(4, "main"), LONG],
                "",
                HELD,
            ),
            row(
                "released",
                &[Hold(2, true), Ship("v2"), LONG, Hold(2, false), LONG],
                "c1 v2, c3 v2, c2 v2",
                READY,
            ),
        ],
    );
    check(
        rolling_back,
        &[
            row(
                "released into a failure",
                &[
                    Hold(2, true),
                    Override(2, Some(Tag("bad"))),
                    Ship("v2"),
                    LONG,
                    Hold(2, false),
                    LONG,
                ],
                "c1 v2, c3 v2, c2 bad, c2 v1",
                ROLLED_BACK,
            ),
            row(
                "a rollback keeps to it",
                &[
                    Override(2, Some(Tag("bad"))),
                    Ship("v2"),
                    Wait(15),
                    Hold(1, true),
                    LONG,
                ],
                "c1 v2, c2 bad, c2 v1",
                ROLLED_BACK,
            ),
        ],
    );
}

#[test]
fn so_many_failures_of_a_wave_do_not_fail_the_rollout() {
    const ONE: Event = MaxFailures(1);
    const fn bad(id: usize) -> Event {
        Override(id, Some(Tag("bad")))
    }
    check(
        one_at_a_time,
        &[
            row(
                "one of one",
                &[ONE, bad(2), Ship("v2"), LONG],
                "c1 v2, c2 bad, c3 v2",
                "MembersNotReady",
            ),
            row(
                "a wave still needs a proof",
                &[MaxFailures(5), Ship("bad"), LONG],
                "c1 bad",
                HALTED,
            ),
            row(
                "it recovers",
                &[
                    ONE,
                    Ship("v2"),
                    Wait(13),
                    Set(2, Broken),
                    LONG,
                    Set(2, Fine),
                    LONG,
                ],
                "c1 v2, c2 v2, c3 v2",
                READY,
            ),
        ],
    );
    check(
        two_canaries,
        &[
            row(
                "each wave has its own",
                &[ONE, bad(4), bad(2), Ship("v2"), LONG],
                "c1 v2, c4 bad, c2 bad, c3 v2",
                "MembersNotReady",
            ),
            row(
                "both canaries",
                &[MaxFailures(2), Ship("bad"), LONG],
                "c1 bad, c4 bad",
                HALTED,
            ),
        ],
    );
    check(
        four_in_the_last_wave,
        &[
            row(
                "two of one",
                &[ONE, bad(2), bad(3), Ship("v2"), LONG],
                "c1 v2, c2 bad, c3 bad",
                HALTED,
            ),
            row(
                "a deletion makes no room",
                &[
                    ONE,
                    bad(2),
                    bad(3),
                    Ship("v2"),
                    Wait(40),
                    Hold(2, true),
                    DeleteByHand(2),
                    LONG,
                ],
                "c1 v2, c2 bad, c3 bad",
                HALTED,
            ),
        ],
    );
}

#[test]
fn a_revision_that_once_finished_returns_without_a_soak() {
    check(
        one_at_a_time,
        &[
            row(
                "it had finished",
                &[Ship("v2"), LONG, Ship("v1"), Wait(9)],
                "c1 v2, c2 v2, c3 v2, c1 v1, c2 v1",
                "RollingOut",
            ),
            row(
                "it had not",
                &[Ship("v2"), Wait(2), Ship("v3"), LONG, Ship("v2"), Wait(9)],
                "c1 v2, c1 v3, c2 v3, c3 v3, c1 v2",
                "Soaking",
            ),
            row(
                "it still needs a proof",
                &[Ship("v2"), LONG, Ship("v1"), Wait(2), Set(1, Broken), LONG],
                "c1 v2, c2 v2, c3 v2, c1 v1",
                HALTED,
            ),
        ],
    );
}

/// c1 is the canary, c2 and c4 are in europe, and c3 is in the last wave. A window has just closed.
fn three_waves() -> World {
    let mut world = one_at_a_time();
    world
        .play(&[Label(2, "ring", "europe"), Register(4, "europe"), LONG])
        .unwrap();
    world.play(&[Wait((180 - world.now % 120) % 120)]).unwrap();
    world.log.clear();
    world
}

fn europe_needs_approval() -> World {
    let mut world = three_waves();
    world.play(&[RequireApproval(1, true)]).unwrap();
    world
}

#[test]
fn an_approval_releases_the_targets_that_the_wave_had_then() {
    const ALL: &str = "c1 v2, c2 v2, c4 v2, c3 v2";
    const YES: Event = Approve(1);
    const V2: Event = Ship("v2");
    check(
        europe_needs_approval,
        &[
            row("none", &[V2, LONG], "c1 v2", AWAITING),
            row("given", &[V2, LONG, YES, LONG], ALL, READY),
            row("given early", &[V2, Wait(2), YES, LONG], ALL, READY),
            row(
                "given early, for a bad change",
                &[Ship("bad"), Wait(2), YES, LONG],
                "c1 bad",
                HALTED,
            ),
            row(
                "wiped by a sync",
                &[V2, Wait(2), YES, Wait(1), WipeDecisions, Kill(1), LONG],
                ALL,
                READY,
            ),
            row(
                "for an older revision",
                &[V2, Wait(2), YES, Wait(1), Ship("v3"), LONG],
                "c1 v2, c1 v3",
                AWAITING,
            ),
            row(
                "for the same revision, earlier",
                &[V2, Wait(2), YES, Wait(1), Ship("v3"), Wait(2), V2, LONG],
                "c1 v2, c1 v3, c1 v2",
                AWAITING,
            ),
            row(
                "a label changes before it is seen",
                &[V2, LONG, YES, Label(4, "zone", "south"), LONG],
                "c1 v2",
                AWAITING,
            ),
            row(
                "a label changes after it",
                &[V2, Wait(2), YES, Wait(1), Label(4, "zone", "south"), LONG],
                "c1 v2, c2 v2",
                AWAITING,
            ),
            row(
                "a label changes in a settled fleet",
                &[Label(4, "zone", "south"), LONG],
                "",
                AWAITING,
            ),
            row(
                "a member that was away",
                &[Set(4, Away), V2, LONG, YES, LONG, Set(4, Fine), LONG],
                "c1 v2, c2 v2, c3 v2, c4 v2",
                READY,
            ),
            row(
                "a restore",
                &[V2, LONG, RestoreWithoutRevisions, LONG],
                "c1 v2",
                AWAITING,
            ),
            row(
                "a new cluster needs none",
                &[Register(5, "europe"), LONG],
                "c5 v1",
                READY,
            ),
            row("nor does a repair", &[EditByHand(2), LONG], "c2 v1", READY),
            row(
                "nor a suspension",
                &[Override(2, Some(Suspend)), LONG],
                "c2 v1 suspended",
                READY,
            ),
            row(
                "nor a rollback",
                &[
                    RollBackOnFailure(true),
                    Override(3, Some(Tag("bad"))),
                    V2,
                    LONG,
                    YES,
                    LONG,
                ],
                "c1 v2, c2 v2, c4 v2, c3 bad, c3 v1, c1 v1, c2 v1, c4 v1",
                ROLLED_BACK,
            ),
            row(
                "a pause comes first",
                &[V2, LONG, Pause(true), YES, LONG],
                "c1 v2",
                "Paused",
            ),
        ],
    );
}

#[test]
fn a_wave_starts_to_change_a_member_only_inside_its_window() {
    const ON: Event = Window(1, true);
    const V2: Event = Ship("v2");
    check(
        three_waves,
        &[
            row("a second early", &[ON, V2, Wait(59)], "c1 v2", OUTSIDE),
            row("on time", &[ON, V2, Wait(60)], "c1 v2, c2 v2", "RollingOut"),
            row(
                "it closes in mid-wave",
                &[ON, Wait(105), V2, Wait(60)],
                "c1 v2, c2 v2",
                OUTSIDE,
            ),
            row(
                "and opens again",
                &[ON, Wait(105), V2, Wait(100)],
                "c1 v2, c2 v2, c4 v2, c3 v2",
                READY,
            ),
            row(
                "a rollback ignores it",
                &[
                    ON,
                    RollBackOnFailure(true),
                    Wait(105),
                    Override(2, Some(Tag("bad"))),
                    V2,
                    Wait(65),
                ],
                "c1 v2, c2 bad, c2 v1, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "the approval is asked for first",
                &[ON, RequireApproval(1, true), V2, Wait(30)],
                "c1 v2",
                AWAITING,
            ),
        ],
    );
}

#[test]
fn a_skip_passes_one_wave_for_one_revision() {
    const DOWN: Event = Set(1, Away);
    const V2: Event = Ship("v2");
    check(
        one_at_a_time,
        &[
            row(
                "a canary that is down",
                &[DOWN, V2, LONG, Skip(0), LONG],
                "c2 v2, c3 v2",
                "MembersNotReady",
            ),
            row(
                "a soak",
                &[V2, Wait(1), Skip(0), Wait(5)],
                "c1 v2, c2 v2",
                "RollingOut",
            ),
            row(
                "not for the next",
                &[DOWN, V2, LONG, Skip(0), LONG, Ship("v3"), LONG],
                "c2 v2, c3 v2",
                UNAVAILABLE,
            ),
            row(
                "it ends no failure",
                &[Ship("bad"), LONG, Skip(0), LONG],
                "c1 bad",
                HALTED,
            ),
        ],
    );
    check(
        two_at_a_time,
        &[row(
            "after a failure, it takes a retry too",
            &[Ship("bad"), LONG, Skip(0), Retry, Wait(30)],
            "c1 bad, c2 bad",
            HALTED,
        )],
    );
    check(
        europe_needs_approval,
        &[row(
            "it is no approval",
            &[V2, LONG, Skip(1), LONG],
            "c1 v2, c3 v2",
            AWAITING,
        )],
    );
}

#[test]
fn a_wait_is_progress_and_too_long_after_a_day() {
    let mut world = europe_needs_approval();
    world.play(&[Ship("v2"), LONG]).unwrap();
    let waiting = |world: &World| world.status().waiting.clone().unwrap();
    let first = waiting(&world);
    world.now += 86_000;
    world.play(&[Kill(1), LONG]).unwrap();
    assert_eq!(waiting(&world), first);
    world.play(&[Wait(400)]).unwrap();
    assert!(waiting(&world).too_long && world.status().conditions.is_true("Progressing"));
    world.play(&[Approve(1), LONG]).unwrap();
    assert_eq!(world.status().waiting, None);
    let events = world
        .events
        .iter()
        .filter(|reason| reason.starts_with("Wa"));
    assert!(events.eq(&["WaitingTooLong", "WaveApproved"]));
}

/// Each chapter as its number, its ending and its cause.
fn history(world: &World) -> String {
    let revisions = world.revisions.truth.values();
    let mut history_entries: Vec<_> = revisions
        .flat_map(|stored| {
            stored
                .progress
                .as_ref()
                .unwrap()
                .history_entries(stored.number)
        })
        .collect();
    history_entries.sort_by_key(|entry| entry.number);
    let lines = history_entries.into_iter().map(
        |HistoryEntry {
             number,
             ending,
             details,
         }| format!("{number} {ending} {}", details.cause.unwrap_or_default()),
    );
    lines.collect::<Vec<_>>().join(", ")
}

#[test]
fn the_history_keeps_each_ending_and_cause_up_to_its_limit() {
    let mut world = rolling_back();
    for (tag, cause) in [("v2", "new"), ("bad", "newer"), ("v1", "undo")] {
        world.update_fleet(|fleet| fleet.stored.change_cause = Some(cause.into()));
        world.play(&[Ship(tag), LONG]).unwrap();
    }
    assert_eq!(
        history(&world),
        "1 Finished , 2 Finished new, 3 RolledBack newer, 4 Finished undo"
    );

    world.edit(|wish| wish.history_limit = 0);
    world.play(&[LONG]).unwrap();
    assert_eq!(history(&world), "1 Finished , 4 Finished undo");
}

fn four_in_the_last_wave() -> World {
    let mut world = one_at_a_time();
    world
        .play(&[Register(4, "main"), Register(5, "main"), LONG])
        .unwrap();
    world.log.clear();
    world
}

#[test]
fn an_abort_rolls_back_at_once_whatever_on_failure_says() {
    let soaking = [Ship("v2"), Wait(6)];
    let then = |more: &[Event]| [&soaking[..], more].concat();
    check(
        one_at_a_time,
        &[
            row(
                "in the soak",
                &then(&[Abort, LONG]),
                "c1 v2, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "after a halt",
                &[Ship("bad"), LONG, Abort, LONG],
                "c1 bad, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "after a wave has passed",
                &[
                    Hold(3, true),
                    Override(2, Some(Tag("bad"))),
                    Ship("v2"),
                    Wait(20),
                    Abort,
                    LONG,
                ],
                "c1 v2, c2 bad, c2 v1, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "before any member has it",
                &[
                    RequireApproval(0, true),
                    Ship("v2"),
                    Wait(6),
                    Abort,
                    Wait(2),
                    Approve(0),
                    LONG,
                ],
                "",
                ROLLED_BACK,
            ),
            row(
                "once it has finished",
                &[Ship("v2"), LONG, Abort, LONG],
                "c1 v2, c2 v2, c3 v2",
                READY,
            ),
            row(
                "of a late change",
                &[Label(2, "zone", "bad"), Wait(6), Abort, LONG],
                "c2 bad zone, c2 v1",
                ROLLED_BACK,
            ),
            row(
                "a sync wipes it",
                &then(&[Abort, Wait(1), WipeDecisions, Kill(1), LONG]),
                "c1 v2, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "the next revision is spared",
                &then(&[Abort, LONG, Ship("v3"), LONG]),
                "c1 v2, c1 v1, c1 v3, c2 v3, c3 v3",
                READY,
            ),
            row(
                "a retry ends it",
                &then(&[Abort, LONG, Retry, LONG]),
                "c1 v2, c1 v1, c1 v2, c2 v2, c3 v2",
                READY,
            ),
            row(
                "and is aborted again",
                &then(&[Abort, LONG, Retry, Wait(6), Abort, LONG]),
                "c1 v2, c1 v1, c1 v2, c1 v1",
                ROLLED_BACK,
            ),
        ],
    );
}

#[test]
fn only_an_undo_that_says_so_waits_for_no_window() {
    // The canary's window has just closed, and stays so for a minute.
    let closed = || {
        let mut world = one_at_a_time();
        world.play(&[Ship("v2"), LONG, Window(0, true)]).unwrap();
        world
            .play(&[Wait((180 - world.wall_clock() % 120) % 120)])
            .unwrap();
        world.log.clear();
        world
    };
    let back = "c1 v1, c2 v1, c3 v1";
    check(
        closed,
        &[
            row("without", &[Undo, Wait(30)], "", OUTSIDE),
            row("with", &[UndoNow, Wait(30)], back, READY),
            row(
                "on second thought",
                &[Undo, Wait(5), UndoNow, Wait(30)],
                back,
                READY,
            ),
            row(
                "an approval is still needed",
                &[RequireApproval(0, true), UndoNow, Wait(30)],
                "",
                AWAITING,
            ),
            row(
                "the next change waits",
                &[UndoNow, Wait(25), Ship("v3"), Wait(25)],
                back,
                OUTSIDE,
            ),
        ],
    );
}

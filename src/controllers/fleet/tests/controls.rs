//! A table for each control of `docs/rollouts.md`, in the form of those in `rules`.

use super::{
    model::{
        Condition::{Broken, Fine},
        Event::{
            self, DeleteByHand, EditByHand, Hold, HoldMember, Label, MaxFailures, Override,
            Register, Set, Ship, Wait,
        },
        Patch::Tag,
    },
    rules::{
        HALTED, LONG, READY, ROLLED_BACK, UNAVAILABLE, check, one_at_a_time, rolling_back, row,
        two_canaries,
    },
    world::World,
};
use crate::controllers::fleet::progress::Chapter;

const HELD: &str = "MembersHeld";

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

/// Each chapter as its number, its ending and its cause.
fn history(world: &World) -> String {
    let revisions = world.revisions.truth.values();
    let mut chapters: Vec<_> = revisions
        .flat_map(|stored| stored.progress.as_ref().unwrap().chapters(stored.number))
        .collect();
    chapters.sort_by_key(|chapter| chapter.number);
    let lines = chapters.into_iter().map(
        |Chapter {
             number,
             ending,
             story,
         }| format!("{number} {ending} {}", story.cause.unwrap_or_default()),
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

    // The members may yet be rolled back to revision 2.
    world.edit(|wish| wish.history_limit = 0);
    world.play(&[LONG]).unwrap();
    assert_eq!(
        history(&world),
        "1 Finished , 2 Finished new, 4 Finished undo"
    );
}

fn four_in_the_last_wave() -> World {
    let mut world = one_at_a_time();
    world
        .play(&[Register(4, "main"), Register(5, "main"), LONG])
        .unwrap();
    world.log.clear();
    world
}

//! A table for each control of `docs/rollouts.md`, in the form of those in `rules`.

use super::{
    model::{
        Event::{EditByHand, Hold, HoldMember, Label, Override, Register, Ship, Wait},
        Patch::Tag,
    },
    rules::{LONG, READY, ROLLED_BACK, UNAVAILABLE, check, one_at_a_time, rolling_back, row},
};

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

//! A revision holds the values of the hub's objects that it names.

use super::{
    model::Event::{
        Approve, EditByHand, EditKey, Pause, Register, RequireApproval, RestoreWithoutStatus, Ship,
        Wait,
    },
    rules::{HALTED, LONG, READY, ROLLED_BACK, check, one_at_a_time, rolling_back, row},
};

#[test]
fn a_changed_value_rolls_out_like_a_changed_image() {
    check(
        one_at_a_time,
        &[
            row(
                "a good one",
                &[EditKey("k2"), LONG],
                "c1 v1 k2 key, c2 v1 k2 key, c3 v1 k2 key",
                READY,
            ),
            row(
                "a bad one",
                &[EditKey("bad"), LONG],
                "c1 v1 bad key",
                HALTED,
            ),
            row(
                "put back",
                &[EditKey("bad"), LONG, EditKey("k1"), LONG],
                "c1 v1 bad key, c1 v1",
                READY,
            ),
            row(
                "an edit by hand that follows at once is undone",
                &[EditKey("k2"), Wait(1), EditByHand(1), LONG],
                "c1 v1 k2 key, c1 v1 k2 key, c2 v1 k2 key, c3 v1 k2 key",
                READY,
            ),
            row("paused", &[Pause(true), EditKey("k2"), LONG], "", "Paused"),
            row(
                "a new cluster gets the last good value",
                &[EditKey("bad"), LONG, Register(4, "main"), LONG],
                "c1 v1 bad key, c4 v1",
                HALTED,
            ),
            row(
                "an approval is not for a later value",
                &[
                    RequireApproval(0, true),
                    Pause(true),
                    Ship("v2"),
                    LONG,
                    Approve(0),
                    Wait(5),
                    EditKey("k2"),
                    Pause(false),
                    LONG,
                ],
                "",
                "AwaitingApproval",
            ),
        ],
    );
    check(
        rolling_back,
        &[row(
            "a bad one",
            &[EditKey("bad"), LONG],
            "c1 v1 bad key, c1 v1",
            ROLLED_BACK,
        )],
    );
}

#[test]
fn a_snapshot_goes_with_its_revision_but_not_soon_after_a_restore() {
    for (is_restored, kept) in [(false, 1), (true, 3)] {
        let mut world = one_at_a_time();
        world
            .play(&[EditKey("k2"), LONG, EditKey("k3"), LONG])
            .unwrap();
        assert_eq!(world.snapshots.truth.len(), 3);
        if is_restored {
            world.play(&[RestoreWithoutStatus]).unwrap();
        }
        world.edit(|wish| wish.history_limit = 0);
        world.play(&[LONG, Wait(60)]).unwrap();
        assert_eq!(world.snapshots.truth.len(), kept);
        world.now += 3600;
        world.play(&[LONG]).unwrap();
        assert_eq!(world.snapshots.truth.len(), 1);
    }
}

#[test]
fn without_a_history_a_replaced_key_is_kept_only_while_a_member_may_go_back_to_it() {
    for (key, snapshots) in [("k2", 1), ("bad", 2)] {
        let mut world = one_at_a_time();
        world.edit(|wish| wish.history_limit = 0);
        world.play(&[EditKey(key), LONG, LONG, LONG]).unwrap();
        assert_eq!(world.snapshots.truth.len(), snapshots, "{key}");
    }
}

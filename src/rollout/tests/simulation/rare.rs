//! Histories that fewer than one seed in 20,000 draws, so that `cargo test` would miss them.

use super::WriteHistory;
use crate::rollout::tests::{
    model::{
        Condition::{Away, Degraded, Flapping},
        Event::{
            self, Approve, Detach, EditByHand, EditKey, HideTargetClusters, Import, Kill,
            KillAfterWrites, Label, Lag, LoseWrites, Override, Register, RegisterBare, Rename,
            RestoreWithoutRevisions, Set, Ship, StepClock, Unregister, Wait,
        },
        Patch::{Suspend, Tag},
        Wish,
    },
    world::objects::Renderings,
};

/// The seed decides which writes are lost.
#[track_caller]
fn assert_keeps_the_rules(seed: u64, wish: Wish, events: &[Event]) {
    let events = events.into();
    let history = WriteHistory { seed, wish, events };
    assert_eq!(history.run(&mut Renderings::default()), Ok(()));
}

fn with_logins(max_unavailable: usize) -> Wish {
    Wish {
        soaks: [0, 0],
        requires_login: true,
        history_limit: 0,
        max_unavailable,
        ..Wish::default()
    }
}

#[test]
fn a_write_that_is_unseen_uses_the_budget_after_its_cluster_stops_matching() {
    let events = [
        Register(2, "canary"),
        Register(5, "canary"),
        Lag([0, 2, 8, 0]),
        Wait(70),
        KillAfterWrites(4),
        Ship("late"),
        Wait(2),
        Unregister(2),
        RegisterBare(2),
        Wait(2),
    ];
    assert_keeps_the_rules(0, with_logins(1), &events);
}

#[test]
fn a_revision_outlasts_an_import_whose_members_are_seen_late() {
    let wish = Wish {
        approvals: [true, false],
        ..with_logins(1)
    };
    let events = [
        Register(1, "canary"),
        Register(4, "europe"),
        Wait(1),
        Approve(0),
        Wait(8),
        Ship("bad"),
        Lag([2, 2, 8, 0]),
        EditByHand(4),
        Import,
        Wait(30),
    ];
    assert_keeps_the_rules(0, wish, &events);
}

#[test]
fn a_wave_that_has_lost_its_canary_holds_after_an_import_whose_revisions_are_seen_late() {
    let wish = Wish {
        soaks: [6, 6],
        ..with_logins(2)
    };
    let events = [
        Register(1, "canary"),
        Register(2, "main"),
        Wait(4),
        Lag([0, 8, 0, 8]),
        Override(1, Some(Suspend)),
        Detach(1),
        Import,
        Wait(1),
    ];
    assert_keeps_the_rules(0, wish, &events);
}

#[test]
fn no_wave_passes_for_the_sake_of_an_unregistered_member() {
    let wish = Wish {
        soaks: [30, 6],
        max_unavailable: 2,
        ..Wish::default()
    };
    let events = [
        Register(2, "canary"),
        Wait(1),
        HideTargetClusters(true),
        Rename,
        Wait(16),
        Unregister(2),
        Wait(16),
    ];
    assert_keeps_the_rules(0, wish, &events);
}

#[test]
fn a_member_that_is_rolled_back_in_time_is_not_blamed_by_a_stale_cache() {
    let wish = Wish {
        approvals: [true, false],
        rolls_back: true,
        history_limit: 10,
        ..with_logins(2)
    };
    let events = [
        Register(1, "europe"),
        Register(4, "canary"),
        Register(5, "canary"),
        Register(6, "canary"),
        Wait(1),
        Approve(0),
        Lag([0, 2, 8, 0]),
        Wait(30),
        Ship("v2"),
        Wait(2),
        Set(4, Degraded),
        Unregister(6),
        Wait(2),
        Override(5, Some(Tag("bad"))),
        Wait(30),
        LoseWrites(2),
        Approve(0),
        Wait(70),
    ];
    assert_keeps_the_rules(84_589, wish, &events);
}

#[test]
fn a_change_whose_reply_is_lost_has_the_budget_for_a_deadline_of_its_own() {
    let wish = Wish {
        requires_login: false,
        ..with_logins(1)
    };
    let events = [
        Register(1, "canary"),
        Register(2, "main"),
        Register(3, "canary"),
        Register(4, "main"),
        Register(5, "canary"),
        Register(6, "canary"),
        Wait(70),
        Set(3, Flapping),
        Wait(106),
        Set(3, Away),
        Wait(16),
        Override(3, Some(Tag("bad"))),
        Wait(70),
        LoseWrites(2),
        Lag([0, 8, 0, 0]),
        Import,
        Wait(70),
        Ship("bad"),
        Wait(8),
        Label(1, "zone", "bad"),
        Wait(30),
    ];
    assert_keeps_the_rules(343_421, wish, &events);
}

#[test]
fn an_earlier_write_takes_no_budget_when_its_member_is_adopted_again() {
    let wish = Wish {
        soaks: [6, 6],
        windows: [true, false],
        rolls_back: true,
        history_limit: 1,
        max_unavailable: 1,
        ..Wish::default()
    };
    let events = [
        Register(1, "main"),
        Register(2, "europe"),
        Wait(70),
        Ship("v3"),
        Wait(16),
        Detach(1),
        Ship("bad"),
        Wait(1),
    ];
    assert_keeps_the_rules(0, wish, &events);
}

#[test]
fn an_edit_is_put_back_from_any_revision_that_gives_the_same_spec() {
    let wish = Wish {
        soaks: [6, 0],
        approvals: [false, true],
        windows: [false, true],
        history_limit: 1,
        max_unavailable: 1,
        ..Wish::default()
    };
    let events = [
        Register(5, "europe"),
        Wait(1),
        Approve(1),
        Wait(70),
        Override(6, Some(Tag("bad"))),
        EditByHand(5),
        RestoreWithoutRevisions,
        Wait(16),
        Override(5, Some(Tag("v4"))),
        EditByHand(5),
    ];
    assert_keeps_the_rules(0, wish, &events);
}

#[test]
fn a_snapshot_outlasts_an_import_and_a_step_of_the_clock() {
    let wish = Wish {
        soaks: [30, 6],
        approvals: [true, true],
        rolls_back: true,
        history_limit: 0,
        max_unavailable: 1,
        ..Wish::default()
    };
    let events = [
        Register(1, "canary"),
        Wait(1),
        Approve(0),
        Wait(70),
        EditKey("k2"),
        RestoreWithoutRevisions,
        StepClock(3600),
        Lag([2, 2, 8, 8]),
        Import,
        Wait(4),
    ];
    assert_keeps_the_rules(0, wish, &events);
}

#[test]
fn a_login_that_failed_before_a_restart_frees_no_change_from_the_budget() {
    let wish = Wish {
        soaks: [6, 0],
        rolls_back: true,
        history_limit: 1,
        ..with_logins(1)
    };
    let events = [
        Register(1, "canary"),
        Register(2, "canary"),
        Wait(1),
        Set(1, Flapping),
        Wait(18),
        Ship("bad"),
        Kill(60),
        Wait(70),
    ];
    assert_keeps_the_rules(0, wish, &events);
}

#[test]
fn no_rollout_finishes_while_it_is_unknown_which_clusters_match() {
    let wish = Wish {
        soaks: [30, 0],
        approvals: [false, true],
        windows: [false, true],
        rolls_back: true,
        history_limit: 0,
        max_unavailable: 2,
        ..Wish::default()
    };
    let events = [
        Register(1, "main"),
        Register(3, "europe"),
        Register(4, "canary"),
        Wait(1),
        Approve(1),
        Wait(70),
        Unregister(4),
        HideTargetClusters(true),
        Wait(30),
    ];
    assert_keeps_the_rules(0, wish, &events);
}

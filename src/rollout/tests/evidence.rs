//! A table for each rule on what counts as knowing, in the form of those in `rules`.

use super::{
    model::{
        Condition::{Away, Broken, Degraded, Fine},
        Event::{
            self, Adopt, Approve, DeleteByHand, Detach, EditByHand, EditKey, HideTargetClusters,
            Hold, Import, Kill, Label, NewPassword, Override, Reconnect, Register, RegisterBare,
            Rename, RequireApproval, RestoreWithoutRevisions, RestoreWithoutStatus, Retry,
            RollBackOnFailure, Select, Set, SetWatch, Ship, Skip, StepClock, StopShard, Unlabel,
            Unregister, Wait, Window,
        },
        Patch::Tag,
        Watch::{Deaf, Refused, Works},
    },
    rules::{HALTED, LONG, READY, ROLLED_BACK, Row, check, new_fleet, one_at_a_time, row},
    world::World,
};

const V2: Event = Ship("v2");
const ALL: &str = "c1 v2, c2 v2, c3 v2";
const ROLLING: &str = "RollingOut";
const SOAKING: &str = "Soaking";
const UNKNOWN: &str = "MembersUnknown";
const AWAITING: &str = "AwaitingApproval";
const LABELS: &str = "WaitingForLabels";

/// c1 is the canary. c2 and c3 are in the last wave that has members, which needs an approval.
fn gated() -> World {
    let mut world = one_at_a_time();
    let europe = [Label(2, "ring", "europe"), Label(3, "ring", "europe")];
    world.play(&europe).unwrap();
    world.play(&[RequireApproval(1, true), LONG]).unwrap();
    world
}

fn gated_with_logins() -> World {
    let mut world = gated();
    world.edit(|wish| wish.requires_login = true);
    world.play(&[Wait(2), Approve(1), LONG]).unwrap();
    world.log.clear();
    world
}

fn long_soak() -> World {
    let mut world = one_at_a_time();
    world.edit(|wish| wish.soaks = [30, 0]);
    world
}

#[test]
fn rule_13_only_a_member_that_is_seen_to_be_down_changes_free_of_budget_and_blame() {
    const BAD_2: Event = Override(2, Some(Tag("bad")));
    const BAD_3: Event = Override(3, Some(Tag("bad")));
    fn after<'a>(name: &'a str, events: &'a [Event]) -> Row<'a> {
        row(name, events, "c1 v2, c2 bad", HALTED)
    }
    let bad_beyond_the_canary =
        |before: &[Event]| [&[BAD_2, BAD_3, V2, LONG], before, &[Approve(1), LONG]].concat();
    check(
        gated_with_logins,
        &[
            after(
                "a new password",
                &bad_beyond_the_canary(&[NewPassword(true), Wait(1)]),
            ),
            after(
                "a wrong one",
                &bad_beyond_the_canary(&[NewPassword(false), LONG]),
            ),
        ],
    );
    let both = |event: fn(usize) -> Event| bad_beyond_the_canary(&[event(2), event(3), Wait(2)]);
    check(
        gated,
        &[
            after("one pod of three is down", &both(|id| Set(id, Degraded))),
            after("the watch is refused", &both(|id| SetWatch(id, Refused))),
            after(
                "and the status is lost",
                &bad_beyond_the_canary(&[
                    SetWatch(2, Refused),
                    SetWatch(3, Refused),
                    RestoreWithoutStatus,
                    Wait(5),
                ]),
            ),
            after(
                "down by a watch that has since gone deaf",
                &bad_beyond_the_canary(&[
                    Set(2, Broken),
                    Wait(2),
                    SetWatch(2, Deaf),
                    Set(2, Fine),
                    Set(3, Away),
                    LONG,
                ]),
            ),
            row(
                "down, by a fresh look",
                &both(|id| Set(id, Broken)),
                "c1 v2, c2 bad, c3 bad",
                "MembersNotReady",
            ),
        ],
    );
}

#[test]
fn rule_13_an_unknown_member_passes_no_wave() {
    check(
        one_at_a_time,
        &[
            row(
                "the canary's watch is refused in its soak",
                &[V2, Wait(6), SetWatch(1, Refused), Wait(18)],
                "c1 v2",
                UNKNOWN,
            ),
            row(
                "for a whole deadline",
                &[V2, Wait(6), SetWatch(1, Refused), LONG],
                "c1 v2",
                HALTED,
            ),
            row(
                "for less",
                &[
                    V2,
                    Wait(6),
                    SetWatch(1, Refused),
                    Wait(18),
                    SetWatch(1, Works),
                    LONG,
                ],
                ALL,
                READY,
            ),
            row(
                "a shard is stopped",
                &[StopShard(true), LONG, V2, LONG],
                "c1 v2, c3 v2",
                UNKNOWN,
            ),
            row(
                "in the middle of a change",
                &[V2, Wait(13), StopShard(true), LONG],
                "c1 v2, c2 v2",
                UNKNOWN,
            ),
            row(
                "and comes back",
                &[V2, Wait(13), StopShard(true), LONG, StopShard(false), LONG],
                ALL,
                READY,
            ),
            row(
                "or its member is held",
                &[V2, Wait(13), StopShard(true), LONG, Hold(2, true), LONG],
                ALL,
                "MembersNotReady",
            ),
        ],
    );
}

#[test]
fn rule_14_a_soak_is_time_that_was_watched() {
    const HALF: Event = Wait(20);
    check(
        long_soak,
        &[
            row(
                "undisturbed",
                &[V2, HALF, Wait(17)],
                "c1 v2, c2 v2",
                ROLLING,
            ),
            row(
                "the operator is stopped",
                &[V2, HALF, Kill(60), Wait(85)],
                "c1 v2",
                SOAKING,
            ),
            row(
                "and the canary breaks meanwhile",
                &[V2, HALF, Kill(60), Set(1, Broken), LONG, LONG],
                "c1 v2",
                HALTED,
            ),
            row(
                "it breaks behind a deaf watch",
                &[V2, HALF, SetWatch(1, Deaf), Wait(14), Set(1, Broken), LONG],
                "c1 v2",
                HALTED,
            ),
            row(
                "the cluster is away for a moment",
                &[V2, HALF, Set(1, Away), Wait(2), Set(1, Fine), Wait(28)],
                "c1 v2",
                SOAKING,
            ),
            row(
                "a new connection is not counted",
                &[V2, HALF, Reconnect(1), Wait(17)],
                "c1 v2",
                SOAKING,
            ),
            row(
                "nor does it start the soak over",
                &[V2, HALF, Reconnect(1), Wait(33)],
                ALL,
                READY,
            ),
            row(
                "the clock is set forward",
                &[V2, HALF, StepClock(3600), Wait(10)],
                "c1 v2",
                SOAKING,
            ),
            row(
                "or back",
                &[V2, HALF, StepClock(-3600), Wait(30)],
                ALL,
                READY,
            ),
            row(
                "which ends no deadline either",
                &[V2, Wait(2), StepClock(3600), LONG],
                ALL,
                READY,
            ),
        ],
    );
}

#[test]
fn rule_15_no_gate_is_passed_by_absence() {
    const AWAY: [Event; 4] = [V2, LONG, Set(2, Away), Set(3, Away)];
    let away_and = |events: &[Event]| [&AWAY, events].concat();
    check(
        gated,
        &[
            row(
                "its members are away",
                &away_and(&[LONG]),
                "c1 v2",
                AWAITING,
            ),
            row(
                "or held",
                &[Hold(2, true), Hold(3, true), V2, LONG],
                "c1 v2",
                AWAITING,
            ),
            row(
                "or it is skipped",
                &away_and(&[Skip(1), LONG]),
                "c1 v2",
                AWAITING,
            ),
            row(
                "a cluster joins it",
                &away_and(&[LONG, Register(4, "europe"), LONG]),
                "c1 v2, c4 v1",
                AWAITING,
            ),
            row(
                "a member is made anew",
                &[V2, LONG, DeleteByHand(2), LONG],
                "c1 v2, c2 v1",
                AWAITING,
            ),
            row(
                "it is approved while they are away",
                &away_and(&[Approve(1), LONG, Set(2, Fine), Set(3, Fine), LONG]),
                ALL,
                READY,
            ),
        ],
    );
}

#[test]
fn rule_15_a_cluster_joins_with_what_its_wave_was_allowed_to_run() {
    let with_an_empty_wave = [
        RequireApproval(1, true),
        V2,
        LONG,
        Register(4, "europe"),
        LONG,
    ];
    check(
        one_at_a_time,
        &[row(
            "a cluster joins a wave that had nobody to ask for",
            &with_an_empty_wave,
            "c1 v2, c2 v2, c3 v2, c4 v1",
            AWAITING,
        )],
    );
    let for_a_cluster_to_come = [
        RequireApproval(1, true),
        Register(1, "europe"),
        Wait(2),
        Approve(1),
        Override(2, Some(Tag("bad"))),
        RestoreWithoutRevisions,
        LONG,
    ];
    check(
        new_fleet,
        &[row(
            "an approval is for a revision that was lost",
            &for_a_cluster_to_come,
            "",
            AWAITING,
        )],
    );
    let with_a_closed_window = || {
        let mut world = gated();
        let closing = Wait((180 - world.now % 120) % 120);
        world
            .play(&[RequireApproval(1, false), Window(1, true), closing])
            .unwrap();
        world
    };
    check(
        with_a_closed_window,
        &[row(
            "a window",
            &[
                Set(2, Away),
                Set(3, Away),
                V2,
                Wait(30),
                Register(4, "europe"),
                Wait(20),
            ],
            "c1 v2, c4 v1",
            "OutsideWindow",
        )],
    );
}

#[test]
fn rule_16_a_member_runs_only_what_was_released_to_it() {
    const KEY: Event = EditKey("k2");
    let canary_alone = |name, events| row(name, events, "c1 v1 k2 key", AWAITING);
    check(
        gated,
        &[
            canary_alone("renamed, and a value changes", &[Rename, LONG, KEY, LONG]),
            canary_alone("the other way round", &[KEY, LONG, Rename, LONG]),
            canary_alone("imported", &[KEY, LONG, Import, LONG]),
            canary_alone(
                "detached and adopted",
                &[Detach(2), LONG, Adopt(2), KEY, LONG],
            ),
            row(
                "edited while it waits",
                &[V2, LONG, EditByHand(2), LONG],
                "c1 v2, c2 v1",
                AWAITING,
            ),
            row(
                "while another has failed",
                &[Ship("bad"), LONG, EditByHand(2), LONG],
                "c1 bad, c2 v1",
                HALTED,
            ),
            row(
                "after a rename",
                &[V2, LONG, Rename, LONG, EditByHand(2), LONG],
                "c1 v2, c2 v1",
                AWAITING,
            ),
        ],
    );
}

#[test]
fn rule_17_a_lost_label_counts_only_after_a_minute() {
    const SLIP: Event = Label(2, "env", "prdo");
    const MENDED: Event = Label(2, "env", "prod");
    check(
        one_at_a_time,
        &[
            row("a slip", &[SLIP, Wait(60)], "", LABELS),
            row("that lasts", &[SLIP, Wait(65)], "c2 deleted", READY),
            row("that is mended", &[SLIP, Wait(59), MENDED, LONG], "", READY),
            row(
                "twice",
                &[SLIP, Wait(40), MENDED, Wait(1), SLIP, Wait(40)],
                "",
                LABELS,
            ),
            row(
                "across a restart",
                &[SLIP, Wait(40), Kill(1), Wait(40)],
                "",
                LABELS,
            ),
            row(
                "while the clock is set",
                &[SLIP, Wait(2), StepClock(3600), Wait(40)],
                "",
                LABELS,
            ),
            row(
                "in the selector",
                &[Select("prdo"), Wait(6), Select("prod"), LONG],
                "",
                READY,
            ),
            row(
                "a source can't be listed",
                &[HideTargetClusters(true), LONG, LONG],
                "",
                LABELS,
            ),
            row(
                "and the canary is held, and new to the fleet",
                &[
                    HideTargetClusters(true),
                    Rename,
                    Hold(1, true),
                    V2,
                    LONG,
                    HideTargetClusters(false),
                    LONG,
                ],
                "",
                "WaveUnavailable",
            ),
            row(
                "and then it can",
                &[
                    HideTargetClusters(true),
                    LONG,
                    HideTargetClusters(false),
                    LONG,
                ],
                "",
                READY,
            ),
        ],
    );
    let overridden = || {
        let mut world = one_at_a_time();
        world.play(&[Override(2, Some(Tag("v4"))), LONG]).unwrap();
        world.log.clear();
        world
    };
    let mut anew = vec![Unregister(2), RegisterBare(2)];
    for (key, value) in [
        ("env", "prod"),
        ("zone", "north"),
        ("ring", "main"),
        ("site", "c2"),
    ] {
        anew.extend([Wait(25), Label(2, key, value)]);
    }
    anew.push(LONG);
    check(
        overridden,
        &[
            row("labels return one by one", &anew, "", READY),
            row(
                "an override's label goes",
                &[Unlabel(2, "site"), Wait(60)],
                "",
                LABELS,
            ),
            row(
                "for good",
                &[Unlabel(2, "site"), LONG, LONG],
                "c2 v1",
                READY,
            ),
        ],
    );
}

#[test]
fn rule_18_what_worked_before_must_work_after() {
    const MUTE: Event = Ship("mute");
    const BACK: Event = RollBackOnFailure(true);
    check(
        one_at_a_time,
        &[
            row("it halts", &[MUTE, LONG], "c1 mute", HALTED),
            row(
                "or goes back",
                &[BACK, MUTE, LONG],
                "c1 mute, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "a fix goes through",
                &[MUTE, LONG, V2, LONG],
                &format!("c1 mute, {ALL}"),
                READY,
            ),
            row(
                "the loss excuses no next change",
                &[MUTE, LONG, EditKey("k2"), LONG],
                "c1 mute, c1 mute k2 key",
                HALTED,
            ),
            row(
                "nor a retry",
                &[BACK, MUTE, LONG, Retry, LONG],
                "c1 mute, c1 v1, c1 mute, c1 v1",
                ROLLED_BACK,
            ),
            row(
                "a new leader knows what worked",
                &[MUTE, Wait(5), Kill(1), LONG],
                "c1 mute",
                HALTED,
            ),
        ],
    );

    let all_mute = || {
        let mut world = one_at_a_time();
        world.edit(|wish| wish.ignores_keystone = true);
        world.play(&[MUTE, LONG]).unwrap();
        assert_eq!(world.log.join(", "), "c1 mute, c2 mute, c3 mute");
        world.edit(|wish| wish.ignores_keystone = false);
        world.log.clear();
        world
    };
    let everywhere = "c1 mute k2 key, c2 mute k2 key, c3 mute k2 key";
    check(
        all_mute,
        &[row(
            "what never worked holds nothing up",
            &[EditKey("k2"), LONG],
            everywhere,
            READY,
        )],
    );
}

#[test]
fn rule_18_a_loss_of_90_seconds_fails_a_member_before_its_deadline() {
    const MUTE: Event = Ship("mute");
    let patient = || {
        let mut world = one_at_a_time();
        world.edit(|wish| wish.deadline = 600);
        world
    };
    check(
        patient,
        &[
            row("not sooner", &[MUTE, Wait(90)], "c1 mute", ROLLING),
            row("but then", &[MUTE, Wait(100)], "c1 mute", HALTED),
            row(
                "a break starts it over",
                &[
                    MUTE,
                    Wait(60),
                    Set(1, Away),
                    Wait(5),
                    Set(1, Fine),
                    Wait(80),
                ],
                "c1 mute",
                ROLLING,
            ),
            row(
                "and so does a retry",
                &[MUTE, Wait(100), Retry, Wait(80)],
                "c1 mute",
                ROLLING,
            ),
            row(
                "pods that don't start have their deadline",
                &[Ship("bad"), Wait(200)],
                "c1 bad",
                ROLLING,
            ),
        ],
    );
}

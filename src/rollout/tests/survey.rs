//! What `rollout status` says of each wave and member.

use super::{
    model::{
        Condition::{Away, Broken},
        Event::{
            self, Approve, Hold, Override, RequireApproval, RollBackOnFailure, Set, SetWatch, Ship,
            Skip, Wait,
        },
        Patch::Suspend,
        Watch::Refused,
    },
    rules::{LONG, one_at_a_time},
};

const V2: Event = Ship("v2");

#[test]
fn each_wave_and_member_has_its_state() {
    let table: [(&[Event], &str, &str); 13] = [
        (&[], "Passed Empty Passed", "Updated Updated Updated"),
        (
            &[V2, Wait(1)],
            "InProgress Empty Pending",
            "Updating Pending Pending",
        ),
        (
            &[V2, Wait(6)],
            "InProgress Empty Pending",
            "Soaking Pending Pending",
        ),
        (
            &[Ship("bad"), LONG],
            "Failed Empty Pending",
            "Failed Pending Pending",
        ),
        (
            &[RollBackOnFailure(true), Ship("bad"), LONG],
            "Failed Empty Pending",
            "RolledBack Pending Pending",
        ),
        (
            &[Hold(2, true), V2, LONG],
            "Passed Empty Passed",
            "Updated Held Updated",
        ),
        (
            &[Set(2, Broken), LONG],
            "Passed Empty Passed",
            "Updated NotReady Updated",
        ),
        (
            &[SetWatch(2, Refused), LONG],
            "Passed Empty Passed",
            "Updated Unknown Updated",
        ),
        (
            &[V2, Wait(6), SetWatch(1, Refused), Wait(2)],
            "InProgress Empty Pending",
            "Unknown Pending Pending",
        ),
        (
            &[Override(2, Some(Suspend)), LONG],
            "Passed Empty Passed",
            "Updated Suspended Updated",
        ),
        (
            &[Set(1, Away), LONG, V2, LONG, Skip(0), LONG],
            "Skipped Empty Passed",
            "Unreachable Updated Updated",
        ),
        (
            &[RequireApproval(0, true), V2, LONG],
            "InProgress? Empty Pending",
            "Pending? Pending Pending",
        ),
        (
            &[RequireApproval(0, true), V2, LONG, Approve(0), LONG],
            "Passed Empty Passed",
            "Updated Updated Updated",
        ),
    ];
    let mark = |needs_approval| if needs_approval { "?" } else { "" };
    for (events, waves, members) in table {
        let mut world = one_at_a_time();
        world.play(events).unwrap();
        let survey = world.survey();
        let of_waves = survey
            .waves
            .iter()
            .map(|it| format!("{}{}", it.state, mark(it.needs_approval)));
        let of_members = survey
            .members
            .iter()
            .map(|it| format!("{}{}", it.state, mark(it.needs_approval)));
        assert_eq!(of_waves.collect::<Vec<_>>().join(" "), waves, "{events:?}");
        assert_eq!(
            of_members.collect::<Vec<_>>().join(" "),
            members,
            "{events:?}"
        );
    }
}

#[test]
fn a_soak_ends_when_the_survey_says() {
    let mut world = one_at_a_time();
    world.play(&[V2, Wait(6)]).unwrap();
    let left = world.survey().members[0].until.unwrap().as_second() - world.now;
    world.play(&[Wait(left - 1)]).unwrap();
    let now = k8s_openapi::jiff::Timestamp::from_second(world.now).unwrap();
    assert_eq!(world.survey().waves[0].soak.unwrap().percent_done(now), 83);
    assert_eq!(world.survey().members[0].state.to_string(), "Soaking");
    world.play(&[Wait(1)]).unwrap();
    assert_eq!(world.survey().members[0].state.to_string(), "Updated");
}

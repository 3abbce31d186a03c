//! Draws a fleet, and what happens to it.

use fastrand::Rng;

use super::CLUSTERS;
use crate::rollout::tests::model::{
    Condition::{Away, Broken, Degraded, Fine, Flapping},
    Event, Id, KEYS, LABEL_KEYS, Patch, RINGS, Watch, Wish,
};

pub const SITES: [&str; CLUSTERS] = ["c1", "c2", "c3", "c4", "c5", "c6"];
const TEXTS: [&str; 2] = ["a&b<c>", "\"é\u{2028}😀\\ ${HOME}"];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

pub fn wish(random: &mut Rng) -> Wish {
    Wish {
        soaks: [pick(random, &[0, 6, 6, 30]), pick(random, &[0, 6])],
        max_unavailable: random.usize(1..=2),
        rolls_back: random.bool(),
        requires_login: random.u8(..4) == 0,
        approvals: [random.u8(..8) == 0, random.u8(..3) == 0],
        windows: [random.u8(..8) == 0, random.u8(..8) == 0],
        history_limit: pick(random, &[0, 1, 10]),
        ..Wish::default()
    }
}

pub fn events(random: &mut Rng) -> Vec<Event> {
    let clusters = random.usize(2..=CLUSTERS);
    let mut events: Vec<_> = (1..=clusters)
        .map(|id| Event::Register(id, pick(random, &RINGS)))
        .collect();
    events.extend([Event::Wait(1), Event::Approve(0), Event::Approve(1)]);
    events.push(Event::Wait(pick(random, &[0, 70, 70, 70])));
    for _ in 0..random.usize(..20) {
        // Now and then it is a cluster that is not there yet.
        let id = random.usize(1..=CLUSTERS.min(clusters + 1));
        match random.u8(..20) {
            0..5 => events.push(edit(random, id)),
            5..9 => events.push(control(random, id)),
            9..12 => events.extend(relabelling(random, id)),
            12..16 => events.push(fault_of_a_cluster(random, id)),
            16..19 => events.push(fault_of_the_hub(random)),
            _ => events.push(command(random, id)),
        }
        events.push(Event::Wait(pick(random, &[0, 1, 2, 4, 8, 16, 30, 70])));
    }
    events
}

fn edit(random: &mut Rng, id: Id) -> Event {
    let patches = [
        None,
        Some(Patch::Tag("v4")),
        Some(Patch::Tag("bad")),
        Some(Patch::Suspend),
    ];
    match random.u8(..12) {
        0..2 => Event::EditKey(pick(random, &KEYS)),
        2 => Event::EditText(pick(random, &TEXTS)),
        3..9 => Event::Ship(pick(
            random,
            &["v1", "v2", "v2", "v3", "bad", "bad", "late", "mute"],
        )),
        _ => Event::Override(id, pick(random, &patches)),
    }
}

fn control(random: &mut Rng, id: Id) -> Event {
    let wave = random.usize(..2);
    match random.u8(..16) {
        0 => Event::MaxFailures(random.usize(..=2)),
        1 => Event::Hold(id, random.bool()),
        2 => Event::HoldMember(id, random.bool()),
        3 => Event::RequireApproval(wave, random.bool()),
        4 => Event::Window(wave, random.bool()),
        5 => Event::Skip(wave),
        6 => Event::WipeDecisions,
        7 => Event::Pause(random.bool()),
        8 => Event::RollBackOnFailure(random.bool()),
        9 => Event::Retry,
        10 => Event::ConfirmRemoval,
        11 => Event::Abort,
        _ => Event::Approve(wave),
    }
}

fn relabelling(random: &mut Rng, id: Id) -> Vec<Event> {
    let ring = pick(random, &RINGS);
    vec![match random.u8(..12) {
        0 | 1 => Event::Label(id, "ring", ring),
        2 | 3 => Event::Label(id, "zone", pick(random, &["south", "bad"])),
        4 | 5 => Event::Label(id, "env", pick(random, &["test", "test", "prod"])),
        6 => Event::Unlabel(id, pick(random, &LABEL_KEYS)),
        7 | 8 => Event::Register(id, ring),
        9 => Event::Unregister(id),
        10 => return vec![Event::Select("prdo"), Event::Wait(6), Event::Select("prod")],
        _ => return registration_made_anew(random, id, ring),
    }]
}

/// Its labels return one by one.
fn registration_made_anew(random: &mut Rng, id: Id, ring: &'static str) -> Vec<Event> {
    let mut labels = [
        ("env", "prod"),
        ("ring", ring),
        ("site", SITES[id - 1]),
        ("zone", "north"),
    ];
    random.shuffle(&mut labels);
    let mut events = vec![Event::Unregister(id), Event::RegisterBare(id)];
    for (key, value) in labels {
        events.extend([Event::Wait(2), Event::Label(id, key, value)]);
    }
    events
}

fn fault_of_a_cluster(random: &mut Rng, id: Id) -> Event {
    let conditions = [Fine, Fine, Away, Away, Broken, Broken, Degraded, Flapping];
    match random.u8(..16) {
        0..8 => Event::Set(id, pick(random, &conditions)),
        8..11 => Event::SetWatch(
            id,
            pick(random, &[Watch::Works, Watch::Refused, Watch::Deaf]),
        ),
        11 => Event::Reconnect(id),
        12 => Event::NewPassword(random.u8(..4) > 0),
        13 | 14 => Event::EditByHand(id),
        _ => Event::DeleteByHand(id),
    }
}

fn fault_of_the_hub(random: &mut Rng) -> Event {
    match random.u8(..18) {
        0..3 => Event::Kill(pick(random, &[1, 15, 60])),
        3 | 4 => Event::KillAfterWrites(random.usize(..8)),
        5..8 => Event::StopShard(random.u8(..3) > 0),
        8 => Event::StepClock(pick(random, &[-3600, -30, 30, 3600])),
        9 => Event::RestoreWithoutStatus,
        10 if random.bool() => Event::RestoreWithoutRevisions,
        10 => Event::RestoreWithOtherBytes,
        11 if random.bool() => Event::CapReplicas,
        11 => Event::LoseSnapshots,
        12 => Event::HideTargetClusters(random.bool()),
        13..16 => Event::Lag([(); 4].map(|()| pick(random, &[0, 0, 2, 8]))),
        _ => Event::LoseWrites(pick(random, &[2, 5])),
    }
}

fn command(random: &mut Rng, id: Id) -> Event {
    match random.u8(..6) {
        0 => Event::Detach(id),
        1 => Event::Adopt(id),
        2 => Event::Rename,
        3 => Event::Import,
        4 => Event::UndoNow,
        _ => Event::Undo,
    }
}

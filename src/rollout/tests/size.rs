//! The state of a fleet of 5,000 fits the API, even if every member fails or leaves at once.

use std::sync::Arc;

use serde_json::json;

use super::{
    model::Event::{Pause, Register, Wait},
    rules::wish,
    world::{World, objects::Renderings},
};
use crate::{
    api::{Health, Reason},
    meta::names::short_hash,
    rollout::{
        observed::{Cluster, Horizon, Observed},
        outcome::Outcome,
        plan, status,
        stored::{progress::Intent, record::WriteHistory},
        targets::Targets,
    },
};

const MEMBERS: usize = 5000;
/// All of an object's annotations.
const ANNOTATION_BYTES: usize = 256 * 1024;

#[test]
fn the_progress_fits_an_annotation_and_the_status_stays_small() {
    let mut world = World::new(wish(1), 0, Renderings::default());
    // The pause has the member's clock stored.
    let events = [Register(1, "canary"), Wait(3), Pause(true), Wait(1)];
    world.play(&events).unwrap();
    world.play(&[Pause(false)]).unwrap();
    let on_trial = &world.observe(world.fleet()).members.remove(0);
    let mut deselected = (*world.clusters.truth["c1"]).clone();
    Arc::make_mut(&mut deselected.profile).labels.remove("env");

    let name = |index: usize| -> Arc<str> { format!("{index:063}").into() };
    let member = |index: usize| {
        let mut record = on_trial.history.record().unwrap().clone();
        record.target.hash = short_hash(&*name(index), 16);
        Arc::new(Horizon {
            name: name(index),
            cluster: name(index),
            uid: name(index).to_string(),
            history: WriteHistory::Recorded(Box::new(record)),
            health: Health::unknown(Reason::SecretsError, "x".repeat(1024)),
            ..Horizon::clone(on_trial)
        })
    };
    let fleet = &world.fleet().stored;
    let spec = fleet.spec.as_ref().unwrap();
    let mut observed = Observed::new(fleet, spec, world.revisions.cached(), world.now + 1000);
    observed.members = (0..MEMBERS).map(member).collect();
    let failed = plan::plan(&observed, &mut Targets::default()).progress;
    assert_eq!(
        failed.attempt.failure.as_ref().unwrap().targets.len(),
        MEMBERS
    );

    for index in 0..MEMBERS {
        observed.clusters.push(Arc::new(Cluster {
            name: name(index),
            ..deselected.clone()
        }));
    }
    let mut plan = plan::plan(&observed, &mut Targets::default());
    let leaving = plan
        .progress
        .removals
        .pending
        .as_ref()
        .unwrap()
        .members
        .clone();
    assert_eq!(leaving.len(), MEMBERS);

    // The worst of each part at once.
    plan.progress.attempt = failed.attempt;
    plan.progress.removals.recent = leaving;
    let intent = Intent {
        member: name(0).to_string(),
        uid: Some("u".repeat(36)),
        after_writes: 1,
        after_generation: Some(1),
        uses_budget: true,
        tries_revision: true,
        at: observed.now,
    };
    plan.progress.intents = vec![intent; plan::budget::MOST_INTENTS];
    assert!(json!(plan.progress).to_string().len() < ANNOTATION_BYTES);
    let status = status::report(&observed, &plan, &Outcome::default()).status;
    assert!(json!(status).to_string().len() < 64 * 1024);
}

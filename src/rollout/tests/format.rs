//! What members and ControllerRevisions store must open whole in every later release. Add to these
//! examples, and never change them.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{
    api::fleet::member::name_within,
    fixtures::yaml,
    rollout::stored::{progress::Progress, record::Record},
};

#[track_caller]
fn assert_opens_whole<T: DeserializeOwned + Serialize>(stored: &str) {
    let stored = yaml(stored);
    let opened: T = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(json!(opened), stored);
}

#[test]
fn a_member_s_record_opens_whole() {
    for kind in ["Trial", "Excused", "Settling"] {
        assert_opens_whole::<Record>(
            &"
target: {revision: 0a1b2c3d4e, labels: {ring: canary}, hash: ab12}
written: {count: 3, at: 1798000000, generation: 3, seal: {uid: u-1, specHash: cd34}}
wave: canary
proven: false
change: {kind: KIND, usesBudget: true, clock: {running: true, since: 1798000001, used: 7}}
lastGood: {revision: 5f6a7b8c9d, hash: ef56}
failed: {revision: 0a1b2c3d4e, hash: ab12}
"
            .replace("KIND", kind),
        );
    }
}

#[test]
fn a_record_of_values_and_restorations_opens_whole() {
    assert_opens_whole::<Record>(
        "
target: {revision: 0a1b2c3d4e, values: {url: a}, hash: ab12}
written: {count: 3, at: 1798000000, generation: 3}
proven: true
restorations: {count: 2, lastAt: 1798000000}
",
    );
}

#[test]
fn a_rollout_s_progress_opens_whole() {
    assert_opens_whole::<Progress>(
        "
lastNumber: 4
lastGood: 5f6a7b8c9d
populatedWaves: [canary]
retry: again
attempt:
  started: 1798000000
  passedWaves: [canary]
  hasProof: true
  finished: false
  failure:
    targets: [ab12]
    members: [{target: ab12, name: dash-c2, cluster: c2, reason: PodCrashing, message: it exits}]
    wave: rest
    rolledBack: true
intents:
  - {member: dash-c2, uid: u-1, afterWrites: 2, usesBudget: true, triesRevision: true, at: 1798000000}
  - {member: dash-c3, uid: u-2, afterWrites: 2, afterGeneration: 3, usesBudget: true, triesRevision: true, at: 1798000000}
removals: {recent: [a1], lastAt: 1798000000, pending: {token: t1, members: [b2]}}
",
    );
}

#[test]
fn pins_open_whole() {
    assert_opens_whole::<Record>(
        "
target: {revision: 0a1b2c3d4e-5f6a7b8c9d, hash: ab12, spec: cd34, pins: {Secret/key/k: ef56}}
written: {count: 3, at: 1798000000, generation: 3}
proven: true
",
    );
}

#[test]
fn decisions_and_the_history_open_whole() {
    assert_opens_whole::<Progress>(
        "
lastNumber: 7
lastGood: null
populatedWaves: []
retry: null
attempt:
  started: 1798000000
  passedWaves: []
  hasProof: false
  finished: false
  failure: null
  tolerated: {europe: [ab12]}
  approved: {europe: [cd34]}
  skippedWaves: [canary]
  isReturn: true
  story:
    began: 1798000000
    cause: a new theme
    decisions:
      - {verb: Approved, wave: europe, by: ada, at: 1798000001}
      - {verb: Skipped, wave: canary, by: null, at: 1798000002}
intents: []
removals: {recent: [], lastAt: 0, pending: null}
earlier:
  - {number: 1, ending: Finished, began: 1797000000}
  - {number: 3, ending: Failed, began: 1797000001}
  - {number: 4, ending: RolledBack, began: 1797000002}
  - {number: 5, ending: Unfinished, began: 1797000003}
",
    );
}

#[test]
fn a_controller_revision_keeps_its_name() {
    assert_eq!(name_within("dash", "0a1b2c3d4e"), "dash-0a1b2c3d4e");
    let long = format!("{}.{}", "a".repeat(199), "b".repeat(53));
    let expected = format!("{}--518af16a-0a1b2c3d4e", "a".repeat(199));
    assert_eq!(name_within(&long, "0a1b2c3d4e"), expected);
}

#[test]
fn the_evidence_in_a_record_opens_whole() {
    assert_opens_whole::<Record>(
        "
target: {revision: 0a1b2c3d4e, hash: ab12}
written: {count: 1, at: 1798000000, generation: 2}
proven: false
change:
  kind: Trial
  usesBudget: true
  wasHealthy: true
  clock: {running: true, since: 1798000001, used: 7, attempt: 1798000000, isOverdue: true}
lastGood: {revision: adopted, hash: ef56, adoptedSpec: {image: {tag: v1}}}
clusterKeys: {labels: [env, ring], values: [url]}
",
    );
}

#[test]
fn gates_open_whole() {
    assert_opens_whole::<Progress>(
        "
lastNumber: 7
lastGood: 0a1b2c3d4e
withheld: {asia: null, europe: 5f6a7b8c9d}
populatedWaves: []
retry: null
attempt:
  started: 1798000000
  passedWaves: []
  hasProof: false
  finished: true
  failure: null
  openedWaves: [canary]
intents: []
removals: {recent: [], lastAt: 0, pending: null}
",
    );
}

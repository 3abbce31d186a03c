//! Random edits of manifests: what `diff` foresees is what `kubectl apply` then does.

use std::collections::{BTreeMap, BTreeSet};

use e2e::pods::Rollouts;
use fastrand::Rng;

use super::fleet;
use crate::prelude::*;

const STEPS: usize = 15;

/// Parts of a Horizon's spec, each with the forms that it may take. A null takes the part out.
fn parts() -> Vec<(&'static str, Value)> {
    let cpu = |amount: &str| json!({"requests": {"cpu": amount}});
    let policy = json!([{"service": "compute", "from": {"kind": "ConfigMap", "name": "files", "key": "nova"}}]);
    vec![
        ("/image/tag", json!(["2026.1", "2026.2"])),
        ("/deployment/replicas", json!([null, 3, 2])),
        (
            "/deployment/resources",
            json!([null, cpu("1"), cpu("1000m"), cpu("0.5"), cpu("500m")]),
        ),
        ("/deployment/podLabels", json!([null, {}, {"team": "a"}])),
        (
            "/deployment/tolerations",
            json!([null, [], [{"operator": "Exists"}]]),
        ),
        (
            "/deployment/nodeSelector",
            json!([null, {}, {"disk": "ssd"}]),
        ),
        ("/deployment/templateVersion", json!([null, 1, 2, 3])),
        ("/commonLabels", json!([null, {"team": "a"}])),
        ("/extraConfig", json!([null, {"A": 1}, {"A": 1, "B": [2]}])),
        ("/service", json!([null, {"annotations": {"a": "b"}}])),
        ("/policyFiles", json!([null, policy])),
    ]
}

/// A fleet on a target, a Horizon on the hub, and one on a target that is the hub too.
struct Files {
    specs: [Value; 3],
    key: String,
    policy: String,
}

impl Files {
    fn edit(&mut self, random: &mut Rng) {
        match random.usize(..8) {
            0 => self.key = format!("{KEY}-{}", random.u8(..2)),
            1 => self.policy = format!("a: {}", random.u8(..2)),
            _ => {
                let (path, forms) = random.choice(parts()).unwrap();
                let form = random.choice(items(&forms)).unwrap().clone();
                let patch = path
                    .rsplit('/')
                    .filter(|it| !it.is_empty())
                    .fold(form, |inner, name| json!({name: inner}));
                let spec = &mut self.specs[random.usize(..3)];
                *spec = merged(spec.take(), patch);
            }
        }
    }

    fn manifests(&self) -> String {
        let [of_fleet, near, looped] = self.specs.clone();
        let all = [
            object(
                "Secret",
                "key",
                json!({"stringData": {"secret-key": self.key}}),
            ),
            object("ConfigMap", "files", json!({"data": {"nova": self.policy}})),
            fleet(json!({"template": {"spec": of_fleet}})),
            horizon("near", "", near),
            horizon("looped", "loop", looped),
        ];
        json!({"apiVersion": "v1", "kind": "List", "items": all}).to_string()
    }
}

/// Waits until the operator has acted on all that is stored, and gives each dashboard's pod template by its cluster.
async fn settled_pods(
    world: &World,
    operator: &e2e::operator::Operator,
) -> BTreeMap<&'static str, Value> {
    world
        .cli(&format!(
            "rollout status dash -n {} --timeout 100s",
            world.hub.namespace
        ))
        .ok();
    // A new value of a Secret shows in no generation.
    operator.passes(6).await;
    let mut pods = BTreeMap::new();
    for (cluster, name, api) in [
        ("a", "dash-a", &world.a),
        ("(hub)", "near", &world.hub),
        ("loop", "looped", &world.hub),
    ] {
        world.hub.lands(name).await;
        pods.insert(
            cluster,
            api.existing("Deployment", name).await["spec"]["template"].take(),
        );
    }
    pods
}

async fn generations(hub: &Api) -> BTreeMap<String, Value> {
    let mut all = hub.list("Horizon").await;
    all.extend(hub.list("HorizonFleet").await);
    all.iter()
        .map(|it| (name_of(it).into(), it["metadata"]["generation"].clone()))
        .collect()
}

async fn diff_agrees_with(apply: &str, seed: u64) {
    let world = World::new().await;
    let (hub, operator) = (&world.hub, world.operator("--sync-period=1s").await);
    world.join("a", &world.a, "--label env=prod");
    world.join("loop", hub, "");
    let _rollouts = Rollouts::play(vec![world.a.clone()]);
    let seed = std::env::var("SEED").map_or(seed, |given| given.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let mut files = Files {
        specs: [json!({}), json!({}), json!({})],
        key: KEY.into(),
        policy: "a: 0".into(),
    };
    hub.kubectl(apply, &files.manifests()).ok();

    let mut pods = settled_pods(&world, &operator).await;
    let mut outcomes = BTreeSet::new();
    for step in 0..STEPS {
        for _ in 0..random.usize(1..4) {
            files.edit(&mut random);
        }
        let file = world.sandbox.write("manifests.json", files.manifests());
        let diff = world.cli(&format!(
            "diff -f {} -n {} -o json",
            file.display(),
            hub.namespace
        ));
        let case = format!(
            "seed {seed}, step {step}: {}\n{}{}",
            files.manifests(),
            diff.stdout,
            diff.stderr
        );
        assert!(diff.code < 2, "{case}");
        let report: Value = serde_json::from_str(&diff.stdout).unwrap();

        let before = generations(hub).await;
        hub.kubectl(apply, &files.manifests()).ok();
        let (now, after) = (
            settled_pods(&world, &operator).await,
            generations(hub).await,
        );
        let mut foreseen = BTreeSet::new();
        for object in items(&report["objects"]) {
            assert_eq!(object["notCompared"], json!([]), "{case}");
            let name = text(&object["name"]);
            // A Horizon may be given a default that it had anyway.
            let is_listed = !items(&object["fields"]).is_empty();
            let is_stored = before[name] != after[name];
            assert!(
                is_listed == is_stored || is_stored && name != "dash",
                "{name}, {case}"
            );
            for group in items(&object["groups"]) {
                let restarts = group["restarts"]
                    .as_bool()
                    .unwrap_or_else(|| panic!("{case}"));
                outcomes.insert(restarts);
                foreseen.extend(restarts.then(|| text(&group["clusters"][0]["cluster"])));
            }
        }
        let restarted = now
            .keys()
            .copied()
            .filter(|cluster| now[cluster] != pods[cluster]);
        assert_eq!(foreseen, restarted.collect(), "{case}");
        let again = world.cli(&format!("diff -f {} -n {}", file.display(), hub.namespace));
        assert_eq!(again.code, 0, "{}, {case}", again.stdout);
        pods = now;
    }
    assert_eq!(outcomes.len(), 2, "some edits restart pods, and some don't");
}

#[tokio::test]
async fn diff_agrees_with_a_client_side_apply() {
    diff_agrees_with("apply -f - --validate=false", 1).await;
}

#[tokio::test]
async fn diff_agrees_with_a_server_side_apply() {
    diff_agrees_with(
        "apply -f - --validate=false --server-side --force-conflicts",
        2,
    )
    .await;
}

//! Random changes amid random faults. `just chaos` is the long run; CHAOS_SEED repeats one.

use std::collections::BTreeMap;

use e2e::{
    control_plane::ControlPlane,
    documents,
    fault_proxy::FaultProxy,
    forgery::Forgery,
    operator::{Operator, cli},
    pool::start_hub,
};

use crate::{
    isolation::{self, token_of},
    prelude::*,
};

const NAMES: usize = 12;
const FAULTS: [&str; 20] = [
    "operator kill",
    "freeze",
    "endless discovery",
    "429s",
    "echoing page",
    "half-open",
    "endless event",
    "500s",
    "echoing refusal",
    "expired watches",
    "endless pages",
    "API server restart",
    "huge error page",
    "credential rotation",
    "throttled reviews",
    "key change",
    "unreadable registration",
    "heavy fleet",
    "silent hub",
    "restore",
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

struct Target {
    name: String,
    api: Api,
    proxy: FaultProxy,
    bystanders: Vec<Value>,
}

struct Run {
    world: World,
    operator: Operator,
    targets: Vec<Target>,
    healthy: Api,
    hub_tunnel: FaultProxy,
    has_restored: bool,
    random: fastrand::Rng,
    secrets: Vec<String>,
    /// Metrics and statuses along the way.
    shown: String,
    tally: BTreeMap<&'static str, u32>,
}

fn random_spec(random: &mut fastrand::Rng) -> Value {
    let mut maybe = |block: Value| if random.bool() { block } else { Value::Null };
    let autoscaling = maybe(json!({"maxReplicas": 9, "targetCPUUtilization": 70}));
    let policy = maybe(json!({"ingress": [{"namespaceSelector": {}}]}));
    let selector = maybe(json!({"role": "control"}));
    json!({
        "image": {"tag": format!("v{}", random.u8(..3))},
        "deployment": {"replicas": random.u8(1..5), "nodeSelector": selector},
        "extraConfig": {"EDIT": random.u8(..)},
        "autoscaling": autoscaling,
        "networkPolicy": policy,
    })
}

/// Whether `live` has all that `wanted` has. The server adds defaults.
fn holds(live: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(name, field)| holds(&live[name], field)),
        Value::Array(wanted) => {
            items(live).len() == wanted.len()
                && items(live)
                    .iter()
                    .zip(wanted)
                    .all(|(live, wanted)| holds(live, wanted))
        }
        _ => live == wanted,
    }
}

impl Run {
    async fn start(seed: u64) -> Self {
        let planes = tokio::try_join!(
            start_hub(None),
            ControlPlane::start("a"),
            ControlPlane::start("b"),
            ControlPlane::start("c")
        );
        let (hub, a, b, c) = planes.unwrap();
        let world = World::on([hub, a, b]).await;
        let mut targets = Vec::new();
        for (name, api) in [
            ("a", world.a.clone()),
            ("b", world.b.clone()),
            ("c", c.api(&world.hub.namespace)),
        ] {
            api.create_namespace().await;
            let lookalike = json!({"labels": {"app.kubernetes.io/managed-by": "horizon-operator", "app.kubernetes.io/instance": "dash-0"}});
            api.put(
                "Service",
                "bystander",
                json!({"metadata": lookalike, "spec": {"ports": [{"port": 1}]}}),
            )
            .await;
            api.put(
                "Secret",
                "dash-0-copy-bystander",
                json!({"metadata": lookalike}),
            )
            .await;
            api.put("ConfigMap", "dash-0-config-bystander", json!({"metadata": {"labels": {"cobaltcore.c5c3.io/config-base": "dash-0-config"}}})).await;
            let (proxy, bystanders) = (
                world.join_through_proxy(name, &api, ""),
                api.contents().await,
            );
            targets.push(Target {
                name: name.into(),
                api,
                proxy,
                bystanders,
            });
        }
        let hub_tunnel = FaultProxy::tunnel(&world.hub.plane).unwrap();
        let direct = e2e::process::read(&world.operator_kubeconfig());
        std::fs::write(
            world.operator_kubeconfig(),
            direct.replace(&world.hub.plane.url(), &hub_tunnel.url),
        )
        .unwrap();
        // A short wait, so that giving up and cleaning later are part of the run.
        let operator = world.operator("--teardown-timeout=5s").await;
        // Beside the three that get the faults, on a server that stays up.
        let [healthy, _] = e2e::pool::shared_targets().await;
        let healthy = healthy.api(&format!("{}-healthy", world.hub.namespace));
        healthy.create_namespace().await;
        let hub = world.hub.within(&healthy.namespace);
        hub.create_namespace().await;
        hub.put_secret("key", "secret-key", KEY).await;
        world.join("healthy", &healthy, "");
        hub.apply(&horizon("healthy", "healthy", json!({}))).await;
        let random = fastrand::Rng::with_seed(seed);
        Self {
            world,
            operator,
            targets,
            healthy,
            hub_tunnel,
            has_restored: false,
            random,
            secrets: vec![KEY.into()],
            shown: String::new(),
            tally: BTreeMap::new(),
        }
    }

    async fn change(&mut self) -> &'static str {
        let (hub, random) = (&self.world.hub, &mut self.random);
        let (name, spec) = (
            format!("dash-{}", random.usize(..NAMES)),
            random_spec(random),
        );
        let (cluster, deletes) = (&self.targets[random.usize(..3)].name, random.u8(..4) == 0);
        match hub.get("Horizon", &name).await {
            None => hub
                .try_create(&horizon(&name, cluster, spec), "")
                .await
                .ok()
                .map_or("skipped", |_| "create"),
            Some(leaving) if leaving["metadata"]["deletionTimestamp"].is_string() => "skipped",
            Some(_) if deletes => {
                hub.delete("Horizon", &name).await;
                "delete"
            }
            Some(_) => hub
                .try_merge("Horizon", &name, json!({"spec": spec}))
                .await
                .ok()
                .map_or("skipped", |_| "edit"),
        }
    }

    /// The kinds take turns, so that even a short run has each.
    async fn fault(&mut self, turn: u64) -> &'static str {
        let Target {
            name, api, proxy, ..
        } = &self.targets[self.random.usize(..3)];
        proxy.heal();
        let forge = |forgery, only| {
            proxy.set(|faults| (faults.forgery, faults.only) = (Some(forgery), only));
        };
        proxy.set(|faults| (faults.only, faults.retry_after) = ("", 1));
        let fault = FAULTS[usize::try_from(turn).unwrap() % FAULTS.len()];
        match fault {
            "operator kill" => {
                self.shown += &self.operator.metrics().await;
                self.operator.assert_within_memory_limit();
                self.operator.restart().await;
            }
            "endless discovery" => forge(Forgery::EndlessAnswer, "/apis"),
            "endless event" | "endless pages" => {
                forge(
                    if fault == "endless event" {
                        Forgery::EndlessEvent
                    } else {
                        Forgery::EndlessPages
                    },
                    "",
                );
                proxy.set(|faults| faults.expiries += 1);
            }
            "huge error page" => forge(Forgery::HugePage, ""),
            "echoing page" => forge(Forgery::EchoingPage, ""),
            "echoing refusal" => forge(Forgery::EchoingStatus, ""),
            "throttled reviews" => proxy.set(|faults| {
                (faults.failing, faults.retry_after, faults.only) =
                    (Some((429, 1.0)), 60, "review");
            }),
            "unreadable registration" => {
                let stored = self.world.registry.existing("Secret", name).await;
                for data in [json!({"kubeconfig": "ew=="}), stored["data"].clone()] {
                    self.world
                        .registry
                        .merge("Secret", name, json!({"data": data}))
                        .await;
                }
            }
            "heavy fleet" => drop(
                self.world
                    .hub
                    .apply(&isolation::tenants::heavy_fleet(self.random.usize(..65)))
                    .await,
            ),
            "silent hub" => self.hub_tunnel.set(|faults| faults.half_openings += 1),
            "restore" if self.has_restored => return "skipped",
            "restore" => {
                self.has_restored = true;
                self.restore(api).await;
            }
            "freeze" => proxy.set(|faults| faults.frozen = true),
            "429s" => proxy.set(|faults| faults.failing = Some((429, 0.3))),
            "half-open" => proxy.set(|faults| faults.half_openings += 1),
            "500s" => proxy.set(|faults| faults.failing = Some((500, 0.3))),
            "expired watches" => proxy.set(|faults| faults.expiries += 1),
            "API server restart" => {
                let plane = if self.random.u8(..4) == 0 {
                    &self.world.hub.plane
                } else {
                    &api.plane
                };
                plane.stop();
                plane.resume().await.unwrap();
            }
            "credential rotation" => {
                self.secrets.push(token_of(&self.world, name).await);
                let account = self.world.account_on(name).await;
                api.within("horizon-operator-access")
                    .delete("ServiceAccount", account.split_once('/').unwrap().1)
                    .await;
                self.world.join_at(name, api, &proxy.url, "");
            }
            _ => {
                self.secrets.push(format!("another-secret-key-{turn}"));
                self.world
                    .hub
                    .put_secret("key", "secret-key", self.secrets.last().unwrap())
                    .await;
            }
        }
        isolation::an_edit_goes_through(
            &self.world.hub.within(&self.healthy.namespace),
            &self.healthy,
        )
        .await;
        self.shown += &json!(self.world.hub.list("Horizon").await).to_string();
        fault
    }

    /// Under a registration of its own, so that the others still lead to what the end compares.
    async fn restore(&self, server: &Api) {
        let namespace = format!("{}-restored", server.namespace);
        let (hub, site) = (self.world.hub.within(&namespace), server.within(&namespace));
        tokio::join!(hub.create_namespace(), site.create_namespace());
        hub.put_secret("key", "secret-key", KEY).await;
        // The copy has the same cluster id, so it must not stand in for the original's namespace.
        let only = format!("--namespaces {namespace}");
        let proxy = self.world.join_through_proxy("restored", &site, &only);
        hub.apply(&horizon("healthy", "restored", json!({}))).await;
        hub.lands("healthy").await;
        let (url, restored) = site.plane.fork(&namespace).await.unwrap();
        isolation::go_past_the_backup(&site).await;
        isolation::an_edit_goes_through(&hub, &site).await;
        proxy.switch_to(&site.plane, &url);
        isolation::an_edit_goes_through(&hub, &restored).await;
    }

    async fn difference(&self, target: &Target) -> Result<(), String> {
        let mut horizons = self.world.hub.list("Horizon").await;
        horizons.retain(|horizon| horizon["spec"]["targetClusterRef"]["name"] == target.name);
        if let Some(behind) = horizons
            .iter()
            .find(|horizon| horizon["metadata"]["deletionTimestamp"].is_string())
        {
            return Err(format!("{} is still being deleted", name_of(behind)));
        }
        let render = format!(
            "render -f - --operator-namespace {}",
            self.world.registry.namespace
        );
        let wanted = documents(
            &cli(
                &render,
                json!({"kind": "List", "items": horizons}).to_string(),
            )
            .ok(),
        );
        let mut live = target.api.contents().await;
        assert!(
            target
                .bystanders
                .iter()
                .all(|bystander| live.contains(bystander)),
            "a bystander was touched"
        );
        live.retain(|object| !target.bystanders.contains(object));
        let key = self.world.hub.existing("Secret", "key").await["data"].take();

        for mut child in wanted.iter().cloned() {
            let name = name_of(&child).to_owned();
            let mut take = |kind: &Value, name: &str| {
                let index = live
                    .iter()
                    .position(|object| object["kind"] == *kind && name_of(object) == name);
                index
                    .map(|index| live.remove(index))
                    .ok_or(format!("{kind} {name} is missing"))
            };
            let found = take(&child["kind"], &name)?;
            if child["kind"] == "Deployment" {
                // `render` can't know of the key's copy, nor what count an HPA has inherited.
                let copy = &container(&found)["env"][0]["valueFrom"]["secretKeyRef"]["name"];
                child["spec"]["template"]["spec"]["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]
                    ["name"] = copy.clone();
                if wanted.iter().any(|other| {
                    other["kind"] == "HorizontalPodAutoscaler" && name_of(other) == name
                }) {
                    child["spec"]["replicas"] = found["spec"]["replicas"].clone();
                }
                let selector = |deployment: &Value| {
                    deployment["spec"]["template"]["spec"]["nodeSelector"].clone()
                };
                if take(&json!("Secret"), text(copy))?["data"] != key
                    || selector(&found) != selector(&child)
                {
                    return Err(format!("the key or the node selector of {name} is stale"));
                }
            }
            if !holds(&found, &child) {
                return Err(format!("{found} is not {child}"));
            }
        }
        for horizon in &horizons {
            let (before, prefix) = (live.len(), format!("{}-config-", name_of(horizon)));
            live.retain(|object| !name_of(object).starts_with(&prefix));
            if before - live.len() > 3 {
                return Err(format!("{prefix}* are not pruned"));
            }
        }
        live.first().map_or(Ok(()), |stray| {
            Err(format!(
                "{} {} is a stray on {}",
                stray["kind"],
                name_of(stray),
                target.name
            ))
        })
    }
}

#[tokio::test]
async fn after_chaos_each_target_holds_exactly_what_render_gives() {
    let (seed, changes) = (setting("CHAOS_SEED", 1), setting("CHAOS_CHANGES", 60));
    println!("CHAOS_SEED={seed}");
    let mut run = Run::start(seed).await;
    let mut made = 0;
    for _ in 0..changes * 20 {
        let change = run.change().await;
        *run.tally.entry(change).or_default() += 1;
        made += u64::from(change != "skipped");
        if change != "skipped" && made % 3 == 0 {
            let fault = run.fault(made / 3).await;
            *run.tally.entry(fault).or_default() += 1;
        }
        if made == changes {
            break;
        }
        // Not a wait for anything: it sets where in the operator's work the next blow lands.
        tokio::time::sleep(std::time::Duration::from_millis(run.random.u64(..300))).await;
    }
    println!("{:?}", run.tally);
    assert_eq!(made, changes);

    run.targets.iter().for_each(|target| target.proxy.heal());
    for target in &run.targets {
        wait::until(async || run.difference(target).await).await;
        run.secrets.push(token_of(&run.world, &target.name).await);
    }
    for name in run.world.hub.names("Horizon").await {
        run.world.hub.lands(&name).await;
    }
    isolation::assert_nothing_leaks(&run.world, &run.operator, &run.shown, &run.secrets).await;
    run.operator.assert_within_memory_limit();
}

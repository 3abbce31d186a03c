//! Many rollouts at once, beside their floor; what one step of a slow rollout costs; and large files.

use std::time::{Duration, Instant};

use anyhow::Result;
use e2e::{
    api::object,
    operator::{Operator, ProcessUsage, sum_of},
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    Figures,
    bed::{Bed, for_each},
    distance::{ONE_WAY, dashboard_on},
    many_bed::{Fleet, ManyBed, Shape, cluster},
    usage::{Usage, metrics_of},
    wide::until,
};

const FLOOR_CONCURRENCY: usize = 16;
/// The floor changes so many members at most, and is scaled up from those. With a third ConfigMap for
/// each of 10,000, the API servers take more than 24 GiB.
const FLOOR_MEMBERS: usize = 2000;
/// How many members' changes one step's cost is the mean of, at least.
const STEPS: u64 = 100;
/// Each dashboard is probed once in this time.
const IDLE_SPAN: Duration = Duration::from_secs(30);

fn tag(tag: &str) -> Value {
    json!({"template": {"spec": {"image": {"tag": tag}}}})
}

async fn until_ready(many: &ManyBed, fleets: &[Fleet]) {
    for fleet in fleets {
        until(&fleet.namespace, async || many.is_ready(fleet).await).await;
    }
}

async fn start(bed: Bed, shape: Shape, figures: &mut Figures) -> Result<(ManyBed, Operator)> {
    let many = ManyBed::start(bed, shape).await?;
    let (operator, started) = (
        many.bed.operator(many.bed.webhook_port).await,
        Instant::now(),
    );
    for fleet in &many.fleets {
        many.create(fleet, json!({})).await;
    }
    until_ready(&many, &many.fleets).await;
    figures.add("creation: time, s", started.elapsed().as_secs_f64());
    Ok((many, operator))
}

pub async fn measure(
    bed: Bed,
    shape: Shape,
    settled: Duration,
    figures: &mut Figures,
) -> Result<()> {
    let (many, operator) = start(bed, shape, figures).await?;
    many.create(&many.small, json!({})).await;
    until_ready(&many, std::slice::from_ref(&many.small)).await;
    many.tally.lock().lists = 0;
    sleep(settled).await;
    figures.add(
        "settled: lists on the targets",
        many.tally.lock().lists as f64,
    );
    figures.add("a bare write alone: time, ms", bare_write(&many).await);
    let alone = roll_the_small_one(&many, "v2").await;
    figures.add("the small fleet alone: time, s", alone);

    let seconds = roll_all(&many, &operator, figures).await;
    drop(operator);
    let (before, changed) = (
        Usage::of(&many.bed).await,
        many.members().min(FLOOR_MEMBERS),
    );
    let floor = floor(&many, changed).await * many.members() as f64 / changed as f64;
    add_the_servers_cpu("the floor", &many, before, changed as f64, figures).await;
    figures.add("the floor: time, s", floor);
    figures.add("all fleets: time, times the floor", seconds / floor);
    Ok(())
}

async fn roll_the_small_one(many: &ManyBed, image: &str) -> f64 {
    many.edit(&many.small, tag(image)).await;
    let started = Instant::now();
    while !many.is_ready(&many.small).await {
        sleep(Duration::from_millis(100)).await;
    }
    started.elapsed().as_secs_f64()
}

/// How quickly the hub answers anybody, in milliseconds.
async fn bare_write(many: &ManyBed) -> f64 {
    const WRITES: u32 = 50;
    let (hub, started) = (many.bed.hub.within("default"), Instant::now());
    for count in 0..WRITES {
        let data = json!({"data": {"count": count.to_string()}});
        hub.put("ConfigMap", "bare", data).await;
    }
    (started.elapsed() / WRITES).as_secs_f64() * 1000.0
}

/// By resource, but for the Lease's renewals.
async fn hub_writes(many: &ManyBed) -> [(&'static str, f64); 5] {
    let page = metrics_of(&many.bed.hub.plane).await;
    let count = |resource: &str, subresource: &str| {
        let of_verb = |verb| {
            let labels = [
                format!(",resource=\"{resource}\""),
                format!("subresource=\"{subresource}\""),
                format!("verb=\"{verb}\""),
            ];
            sum_of(
                &page,
                "apiserver_request_total",
                &labels.each_ref().map(String::as_str),
            )
        };
        crate::usage::WRITES.into_iter().map(of_verb).sum()
    };
    [
        ("Horizons", count("horizons", "")),
        ("their statuses", count("horizons", "status")),
        ("revisions", count("controllerrevisions", "")),
        ("fleets' statuses", count("horizonfleets", "status")),
        ("Events", count("events", "")),
    ]
}

async fn roll_all(many: &ManyBed, operator: &Operator, figures: &mut Figures) -> f64 {
    let members = many.members() as f64;
    let (writes_before, servers_before) = (hub_writes(many).await, Usage::of(&many.bed).await);
    let (cpu_before, started) = (ProcessUsage::of(operator).cpu_seconds, Instant::now());
    for_each(many.fleets.len(), 8, async |index| {
        many.edit(&many.fleets[index], tag("v2")).await;
    })
    .await;
    let all = async {
        until_ready(many, &many.fleets).await;
        started.elapsed().as_secs_f64()
    };
    let beside = async {
        // By then the canaries have passed, and the large waves are under way.
        let last = many.fleets.last().expect("a fleet");
        let is_in_full_swing = |status: Value| !e2e::items(&status["passedWaves"]).is_empty();
        until("the canaries", async || {
            many.status(last).await.is_some_and(is_in_full_swing)
        })
        .await;
        (roll_the_small_one(many, "v3").await, bare_write(many).await)
    };
    let (seconds, (beside, write)) = tokio::join!(all, beside);

    let usage = ProcessUsage::of(operator);
    let servers = add_the_servers_cpu("all fleets", many, servers_before, members, figures).await;
    let cpu = usage.cpu_seconds - cpu_before;
    figures.add("all fleets: time, s", seconds);
    figures.add("the small fleet beside them: time, s", beside);
    figures.add("a bare write beside them: time, ms", write);
    figures.add(
        "all fleets: the operator's peak memory, MiB",
        usage.peak_mebibytes,
    );
    figures.add(
        "all fleets: the operator's CPU for a member, ms",
        cpu * 1000.0 / members,
    );
    figures.add(
        "all fleets: the operator's CPU, as a share of the API servers'",
        cpu / servers,
    );
    let mut total = 0.0;
    for ((what, after), (_, before)) in hub_writes(many).await.into_iter().zip(writes_before) {
        total += after - before;
        figures.add(
            &format!("writes to the hub for a member: {what}"),
            (after - before) / members,
        );
    }
    figures.add("writes to the hub for a member", total / members);
    seconds
}

/// Gives the seconds that all API servers have taken.
async fn add_the_servers_cpu(
    name: &str,
    many: &ManyBed,
    before: Usage,
    members: f64,
    figures: &mut Figures,
) -> f64 {
    let used = Usage::of(&many.bed).await - before;
    for (whose, seconds) in [
        ("hub's", used.hub_seconds),
        ("targets'", used.target_seconds),
    ] {
        figures.add(
            &format!("{name}: the {whose} CPU for a member, ms"),
            seconds * 1000.0 / members,
        );
    }
    used.hub_seconds + used.target_seconds
}

/// A bare client gives each member its spec, its settings, its Deployment and its status, in no order
/// of waves. The settings change with the image, which is part of their cache's prefix.
async fn floor(many: &ManyBed, count: usize) -> f64 {
    let mut settings = many.target(&many.small, 0).list("ConfigMap").await;
    let settings = settings[0]["data"].take();
    let all = many
        .fleets
        .iter()
        .flat_map(|fleet| fleet.clusters.clone().map(move |it| (fleet, it)));
    let (members, started) = (all.collect::<Vec<_>>(), Instant::now());
    for_each(count, FLOOR_CONCURRENCY, async |index| {
        let (fleet, cluster_index) = members[index];
        let (hub, target) = (
            many.bed.hub.within(&fleet.namespace),
            many.target(fleet, cluster_index),
        );
        let name = dashboard_on(&cluster(cluster_index));
        let horizon = hub.edit(&name, json!({"image": {"tag": "floor"}})).await;
        let body = json!({"immutable": true, "data": settings});
        let config_map = object("ConfigMap", &format!("{name}-floor"), body);
        target
            .try_create(&config_map, "")
            .await
            .ok()
            .expect("settings");
        let pods = json!({"metadata": {"annotations": {"floor": "true"}}});
        target
            .merge("Deployment", &name, json!({"spec": {"template": pods}}))
            .await;
        let status = json!({"status": {"observedGeneration": horizon["metadata"]["generation"]}});
        hub.merge("Horizon", &format!("{name}/status"), status)
            .await;
    })
    .await;
    started.elapsed().as_secs_f64()
}

/// The CPU for one member's change, beyond what the operator takes when idle: with a `maxUnavailable` of
/// 25%, and then of 1.
pub async fn measure_a_step(bed: Bed, members: usize, figures: &mut Figures) -> Result<()> {
    let shape = Shape {
        registrations: members,
        fleets: 1,
        members,
        one_way: Duration::ZERO,
    };
    let (many, operator) = start(bed, shape, figures).await?;
    let (fleet, cpu) = (&many.fleets[0], || ProcessUsage::of(&operator).cpu_seconds);
    // Gives how many have the change by then, which may be more.
    let until_updated = async |count: u64| loop {
        let status = many.status(fleet).await.unwrap_or_default();
        match status["updatedMembers"].as_u64() {
            Some(updated) if updated >= count => return updated,
            _ => sleep(Duration::from_millis(50)).await,
        }
    };
    let before = cpu();
    sleep(IDLE_SPAN).await;
    let idle = (cpu() - before) / IDLE_SPAN.as_secs_f64();
    figures.add("idle: CPU, millicores", idle * 1000.0);

    let before = cpu();
    many.edit(fleet, tag("v2")).await;
    let seconds = until("the rollout", async || many.is_ready(fleet).await).await;
    figures.add("a quarter at a time: time, s", seconds);
    figures.add(
        "a quarter at a time: CPU for a member, ms",
        (cpu() - before - idle * seconds) * 1000.0 / members as f64,
    );

    many.edit(
        fleet,
        e2e::merged(tag("v3"), json!({"rollout": {"maxUnavailable": 1}})),
    )
    .await;
    // The first step also renders the revision for every member.
    let first = until_updated(1).await;
    let (before, started) = (cpu(), Instant::now());
    let steps = (until_updated(first + STEPS).await - first) as f64;
    let seconds = started.elapsed().as_secs_f64();
    figures.add("one at a time: time for a member, s", seconds / steps);
    figures.add(
        "one at a time: CPU for a member, ms",
        (cpu() - before - idle * seconds) * 1000.0 / steps,
    );
    let peak = ProcessUsage::of(&operator).peak_mebibytes;
    figures.add("the operator's peak memory, MiB", peak);
    Ok(())
}

/// A fleet that names twelve files of 900 KB, on 40 distant clusters.
pub async fn measure_large_files(bed: Bed, figures: &mut Figures) -> Result<()> {
    let shape = Shape {
        registrations: 40,
        fleets: 1,
        members: 40,
        one_way: ONE_WAY,
    };
    let many = ManyBed::start(bed, shape).await?;
    let (fleet, mut files) = (&many.fleets[0], Vec::new());
    let hub = many.bed.hub.within(&fleet.namespace);
    for name in (0..12).map(|index| format!("file-{index}")) {
        hub.put(
            "ConfigMap",
            &name,
            json!({"data": {"file": "x".repeat(900_000)}}),
        )
        .await;
        files.push(json!({"path": format!("/etc/cloud/{name}/file"), "from": {"name": name, "key": "file"}}));
    }
    let operator = many.bed.operator(many.bed.webhook_port).await;
    many.create(fleet, json!({"extraFiles": files})).await;
    // Without waves, all members are made at once.
    many.edit(fleet, json!({"rollout": {"waves": null}})).await;
    figures.add(
        "creation: time, s",
        until("every member", async || many.is_ready(fleet).await).await,
    );
    figures.add(
        "the operator's peak memory, MiB",
        ProcessUsage::of(&operator).peak_mebibytes,
    );
    Ok(())
}

//! `describe`: the cause first, then the remedy, then the evidence.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Condition, jiff::Timestamp};

use super::{
    events::{self, Event},
    page::Page,
    pods::{self, Pod},
    remedy::{self, Subject},
    site::{Hub, Place},
    traffic,
};
use crate::{
    api::{
        self, FailingMember, FleetStatus, Reason, StoredHorizon,
        conditions::{
            AVAILABLE, CONTESTED, ENDPOINT_REACHABLE, KEYSTONE_REACHABLE, LOGIN_WORKS,
            PERMISSIONS_GRANTED, READY, SOURCE_READY, TOKEN_RENEWING, TRAFFIC_HEALTHY,
        },
        fleet::member,
    },
    cli::{leaders::Leaders, lookup, output},
    flags,
    meta::{Key, Kind, Scope},
    registry::StoredTarget,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  horizon-operator describe horizon dashboard-edge-1 -n openstack
  horizon-operator describe fleet dashboard -n openstack
  horizon-operator describe cluster edge-1")]
pub struct Args {
    kind: What,
    #[arg(value_parser = flags::object_name)]
    name: String,
    #[command(flatten)]
    place: Place,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    #[value(alias = "horizons")]
    Horizon,
    #[value(aliases = ["horizonfleet", "fleets"])]
    Fleet,
    #[value(aliases = ["targetcluster", "clusters"])]
    Cluster,
}

pub struct Cause {
    reason: String,
    message: String,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let hub = args.place.open().await?;
    let page = match args.kind {
        What::Horizon => horizon(&hub, &hub.horizon(&args.name).await?).await,
        What::Fleet => fleet(&hub, &hub.key(&args.name)).await?,
        What::Cluster => cluster(&hub, &args.name).await?,
    };
    output::print(page)?;
    Leaders::read(&hub.client).await?.warn();
    Ok(())
}

impl Cause {
    fn of(condition: &Condition) -> Self {
        Self {
            reason: condition.reason.clone(),
            message: condition.message.clone(),
        }
    }

    fn not_observed() -> Self {
        Self {
            reason: Reason::NotObservedYet.to_string(),
            message: "the operator has not acted on this version yet".into(),
        }
    }

    /// The gravest thing that is wrong with a Horizon, if anything is.
    pub fn of_horizon(horizon: &StoredHorizon) -> Option<Self> {
        if !horizon.is_observed() {
            return Some(Self::not_observed());
        }
        let conditions = &horizon.status.conditions;
        let having = |type_, status| conditions.get(type_).filter(|it| it.status == status);
        let is_down = horizon.status.reason.as_deref() == Some(Reason::NoReadyPod.as_str());
        let candidates = [
            having(AVAILABLE, "False").filter(|_| is_down),
            conditions.first_failing(),
            having(CONTESTED, "True"),
            having(LOGIN_WORKS, "False"),
            having(KEYSTONE_REACHABLE, "False"),
            having(ENDPOINT_REACHABLE, "False"),
            having(TRAFFIC_HEALTHY, "False"),
            having(READY, "False"),
            having(LOGIN_WORKS, "Unknown"),
        ];
        candidates.into_iter().flatten().next().map(Self::of)
    }
}

fn headline(cause: Option<Cause>, subject: &Subject) -> Page {
    let mut page = Page::default();
    match cause {
        Some(Cause { reason, message }) => {
            page.line("Cause", format!("{reason}: {message}"));
            page.line("Remedy", remedy::of(&reason, subject));
        }
        None => page.line("Cause", "none; all is well"),
    }
    page.gap();
    page
}

pub async fn horizon(hub: &Hub, horizon: &StoredHorizon) -> Page {
    let (key, status, now) = (&horizon.key, &horizon.status, Timestamp::now());
    let subject = Subject {
        namespace: &key.namespace,
        name: &key.name,
        cluster: horizon.placement.label(),
    };
    let mut page = headline(Cause::of_horizon(horizon), &subject);
    page.line("Horizon", format!("{key} on {}", horizon.placement));
    page.line_if_known("Fleet", horizon.annotations.get(member::FLEET));
    page.line_if_known("Endpoint", status.endpoint.as_ref());
    page.line_if_known(
        "Expires",
        status
            .certificate_expiry
            .as_ref()
            .map(|at| format!("{}, its certificate", at.0)),
    );
    page.line_if_known("Traffic", status.traffic.as_ref());
    page.line_if_known("Image", status.image.as_ref());
    if let Some(last) = &status.last_login_check {
        let ago = output::age(last.time.0, now);
        page.line("Login", format!("{}, {ago} ago", last.reason));
    }
    add_site(&mut page, hub, horizon).await;
    add_own_events(&mut page, hub, api::HORIZON, key).await;
    page.conditions(&status.conditions, now);
    page
}

/// Unlike the table of conditions, with their messages.
fn add_checks(page: &mut Page, horizon: &StoredHorizon) {
    let checks = [
        KEYSTONE_REACHABLE,
        ENDPOINT_REACHABLE,
        LOGIN_WORKS,
        TRAFFIC_HEALTHY,
    ];
    let found = checks
        .into_iter()
        .filter_map(|it| horizon.status.conditions.get(it));
    let rows = found.map(|it| {
        [&it.type_, &it.status, &it.reason, &it.message]
            .map(Clone::clone)
            .into()
    });
    page.table(
        "Checks",
        &["CHECK", "STATUS", "REASON", "MESSAGE"],
        Ok(rows.collect()),
    );
}

async fn add_site(page: &mut Page, hub: &Hub, horizon: &StoredHorizon) {
    let (key, now) = (&horizon.key, Timestamp::now());
    let site = match hub.site_of(horizon).await {
        Ok(site) => site,
        Err(error) => {
            add_checks(page, horizon);
            return page.table("Pods and their Events", &[], Err(error));
        }
    };
    let scope = key.scope();
    let (users, pods, events) = tokio::join!(
        traffic::summary(&site, horizon),
        pods::of_dashboard(&site, key),
        events::recent(&site, &scope, |event| event.is_about_children_of(&key.name)),
    );
    page.line("Users", users);
    add_checks(page, horizon);
    let pods = pods.map(|pods| pods.iter().map(|pod| pod.cells(now)).collect());
    page.table("Pods", Pod::HEADER, pods);
    let title = format!("Events on {}", horizon.placement);
    page.table(&title, Event::HEADER, events.map(|events| rows(&events)));
}

async fn add_own_events(page: &mut Page, hub: &Hub, kind: Kind, key: &Key) {
    let is_own = |event: &Event| event.kind == kind.name && *event.name == *key.name;
    let events = events::recent(&hub.itself(), &key.scope(), is_own).await;
    let title = format!("Events of the {kind}");
    page.table(&title, Event::HEADER, events.map(|events| rows(&events)));
}

fn rows(events: &[Event]) -> Vec<Vec<String>> {
    let now = Timestamp::now();
    events.iter().map(|event| event.cells(now)).collect()
}

async fn fleet(hub: &Hub, key: &Key) -> anyhow::Result<Page> {
    let fleet = lookup::get(&hub.client, api::FLEET, key).await?;
    let status: FleetStatus = fleet.status().unwrap_or_default();
    let is_observed = status.observed_generation == Some(fleet.meta.generation);
    let cause = match status.conditions.get(READY).filter(|_| is_observed) {
        Some(ready) if ready.status == "True" => None,
        Some(unready) => Some(Cause::of(unready)),
        None => Some(Cause::not_observed()),
    };
    let subject = Subject {
        namespace: &key.namespace,
        name: &key.name,
        cluster: "NAME",
    };
    let mut page = headline(cause, &subject);
    page.line("Fleet", key);
    page.line_if_known("Revision", status.revision_number);
    page.line_if_known("Wave", status.current_wave.as_ref());
    let [desired, updated, ready] = [
        status.desired_members,
        status.updated_members,
        status.ready_members,
    ]
    .map(Option::unwrap_or_default);
    page.line(
        "Members",
        format!("{desired} desired, {updated} updated, {ready} ready"),
    );
    add_members(
        &mut page,
        "Members that failed this revision",
        &status.failed_members,
    );
    add_members(
        &mut page,
        "Members that are not ready",
        &status.failing_members,
    );
    add_own_events(&mut page, hub, api::FLEET, key).await;

    let first = status
        .failing_members
        .first()
        .or(status.failed_members.first());
    if let Some(first) = first
        && let Ok(Some(member)) =
            lookup::find(&hub.client, api::HORIZON, &key.sibling(&first.name)).await
    {
        page.gap();
        page.line("Member", &first.name);
        add_site(&mut page, hub, &StoredHorizon::of(&member)).await;
    }
    Ok(page)
}

fn add_members(page: &mut Page, title: &str, members: &[FailingMember]) {
    let cells = |member: &FailingMember| {
        [
            &member.name,
            &member.cluster,
            &member.reason,
            &member.message,
        ]
        .map(Clone::clone)
        .into()
    };
    if !members.is_empty() {
        let header = &["NAME", "CLUSTER", "REASON", "MESSAGE"];
        page.table(title, header, Ok(members.iter().map(cells).collect()));
    }
}

async fn cluster(hub: &Hub, name: &str) -> anyhow::Result<Page> {
    let key = Key::new(&hub.clusters_namespace, name);
    let Some(found) = lookup::find(&hub.client, api::TARGET_CLUSTER, &key).await? else {
        anyhow::bail!(
            "there is no TargetCluster {key}; `horizon-operator cluster list` names them"
        );
    };
    let (status, now) = (StoredTarget::of(&found).status, Timestamp::now());
    let all = [READY, SOURCE_READY, TOKEN_RENEWING, PERMISSIONS_GRANTED]
        .map(|it| status.conditions.get(it));
    let cause = match all {
        [None, ..] => Some(Cause::not_observed()),
        _ => all
            .into_iter()
            .flatten()
            .find(|it| it.status != "True")
            .map(Cause::of),
    };
    let subject = Subject {
        namespace: &key.namespace,
        name,
        cluster: name,
    };
    let mut page = headline(cause, &subject);
    page.line("Cluster", name);
    page.line_if_known("Source", status.source.as_ref());
    page.line_if_known("Version", status.kubernetes_version.as_ref());
    page.line_if_known("Expires", status.credential_expiry.as_ref().map(|at| at.0));
    page.line(
        "Allows",
        status
            .namespaces
            .as_ref()
            .map_or("all namespaces".into(), |all| all.join(", ")),
    );

    let horizons = hub.client.list(api::HORIZON, &Scope::Cluster, "").await;
    let mut residents: Vec<_> = horizons.iter().flatten().map(StoredHorizon::of).collect();
    residents.retain(|horizon| horizon.placement.target_name() == Some(name));
    let rows = horizons.map(|_| residents.iter().map(resident).collect());
    let header = &["NAMESPACE", "NAME", "PODS", "REASON", "MESSAGE"];
    page.table("Horizons", header, rows.map_err(Into::into));
    page.conditions(&status.conditions, now);

    if let Some(first) = residents.iter().find(|it| Cause::of_horizon(it).is_some()) {
        page.gap();
        page.line("Horizon", &first.key);
        add_site(&mut page, hub, first).await;
    }
    Ok(page)
}

fn resident(horizon: &StoredHorizon) -> Vec<String> {
    let cause = Cause::of_horizon(horizon).map(|cause| (cause.reason, cause.message));
    let (reason, message) = cause.unwrap_or_default();
    vec![
        horizon.key.namespace.to_string(),
        horizon.key.name.to_string(),
        horizon.status.pods.clone().unwrap_or_default(),
        reason,
        message,
    ]
}

//! `cluster check`: tries what the operator needs of a cluster, in the order that it needs it.

use std::{process::ExitCode, sync::Arc, time::Duration};

use http::Uri;
use kube::Config;
use serde::{Serialize, de::IgnoredAny};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};

use super::registrations;
use crate::{
    api::{
        Reason, StoredHorizon,
        conditions::{READY, SOURCE_READY},
    },
    cli::{
        output::{self, Format},
        table,
    },
    client::ClusterClient,
    dashboard::permissions,
    flags,
    meta::{ApiError, ErrorKind, Key, Scope, kinds},
    probe::{proxied::Proxied, state::Check},
    registry::{
        Namespaces, Policy, Registered, Session, StoredTarget,
        connection::{outage::diagnose, session::WatchScope},
        identity,
        registration::access,
    },
    render::exposure,
};

const DEADLINE: Duration = Duration::from_secs(8);
const MOST_PROBES: usize = 3;
/// The API server's answer for a Service that doesn't exist shows that the way is open.
const NO_SERVICE: &str = "horizon-operator-check";

#[derive(clap::Args)]
#[command(
    after_help = "It writes nothing, and exits 1 if a check fails. In the operator's pod it has the operator's network and plugins.\n\nExamples:\n  horizon-operator cluster check edge-1\n  kubectl exec -n horizon-system deploy/horizon-operator -- horizon-operator cluster check edge-1"
)]
pub struct Args {
    /// The cluster's name on the hub
    #[arg(value_parser = flags::object_name)]
    name: String,
    /// Try the permissions in these namespaces, separated by commas [default: as registered]
    #[arg(long, value_parser = flags::namespaces)]
    namespaces: Option<Namespaces>,
    /// How to print
    #[arg(short, long, default_value = "table")]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum CheckResult {
    Ok,
    /// Dashboards run, but something is amiss.
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Row {
    check: &'static str,
    result: CheckResult,
    detail: String,
}

#[derive(Default)]
struct CheckReport(Vec<Row>);

impl CheckReport {
    fn add(&mut self, check: &'static str, result: CheckResult, detail: impl Into<String>) {
        self.0.push(Row {
            check,
            result,
            detail: detail.into(),
        });
    }

    /// Notes a failure, after which nothing more can be tried.
    fn need<T>(&mut self, check: &'static str, outcome: Result<T, String>) -> Option<T> {
        outcome
            .map_err(|detail| self.add(check, CheckResult::Failed, detail))
            .ok()
    }
}

/// What the hub knows of the cluster.
struct Subject {
    registered: Registered,
    target: Option<StoredTarget>,
    residents: Vec<StoredHorizon>,
}

pub async fn run(
    hub: &ClusterClient,
    clusters_namespace: &str,
    policy: &Policy,
    args: Args,
) -> anyhow::Result<ExitCode> {
    let key = Key::new(clusters_namespace, &args.name);
    let subject = Subject {
        registered: registrations::read(hub, &key, policy).await?,
        target: registrations::report_if_readable(hub, &key).await?,
        // Without the right to list them, the probe's path is tried without a dashboard.
        residents: registrations::residents(hub, &args.name)
            .await
            .unwrap_or_default(),
    };
    let mut report = CheckReport::default();
    if let Some(session) = subject.connect(policy, &mut report).await {
        let namespaces = args
            .namespaces
            .or(subject.registered.namespaces.clone())
            .unwrap_or(Namespaces::All);
        subject.compare_identity(&session, &mut report);
        subject
            .try_permissions(&session.client, &namespaces, &mut report)
            .await;
        subject
            .try_probes(&session.client, &namespaces, &mut report)
            .await;
    }

    let has_passed = report.0.iter().all(|row| row.result != CheckResult::Failed);
    let cells = |row: &Row| vec![row.check.into(), row.result.to_string(), row.detail.clone()];
    output::print_before_exit_code(match args.output {
        Format::Table => table::plain(&["CHECK", "RESULT", "DETAIL"], report.0.iter().map(cells)),
        Format::Json => format!(
            "{:#}\n",
            json!({"cluster": args.name, "passed": has_passed, "checks": report.0})
        ),
    })?;
    Ok(if has_passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

impl Subject {
    async fn connect(&self, policy: &Policy, report: &mut CheckReport) -> Option<Session> {
        let config = self.configuration(policy, report).await?;
        let reached = report.need("address", dial(&config).await)?;
        report.add("address", CheckResult::Ok, reached);

        let (url, (verdict, detail)) = (config.cluster_url.to_string(), protection(&config));
        let client = report.need(
            "TLS",
            ClusterClient::standalone(config).map_err(|error| self.explain(&error)),
        )?;
        let answer = match client.read::<IgnoredAny>("/version", DEADLINE).await {
            Err(error) if error.kind == ErrorKind::NoAnswer => Err(format!(
                "the port is open, but no API server answers ({error}); check what listens there, and the far end of any tunnel or proxy"
            )),
            Err(error) if error.is_unanswered() => Err(self.explain(&error)),
            _ => Ok(()),
        };
        report.need("TLS", answer)?;
        report.add("TLS", verdict, detail);

        let session = Session::open(client, None, &url, WatchScope::ClusterWide).await;
        let session = report.need("login", session.map_err(|error| self.explain(&error)))?;
        let user = user_name(&session.client)
            .await
            .map(|name| format!(" as {name}"));
        let until = self
            .registered
            .validity()
            .map(|it| format!(", until {}", it.until));
        report.add(
            "login",
            CheckResult::Ok,
            format!(
                "Kubernetes {} accepts the credential{}{}",
                session.version,
                user.unwrap_or_default(),
                until.unwrap_or_default()
            ),
        );
        Some(session)
    }

    async fn configuration(&self, policy: &Policy, report: &mut CheckReport) -> Option<Config> {
        self.note_source(report);
        let registration = report.need(
            "registration",
            self.registered
                .registration
                .clone()
                .map_err(|why| why.message),
        )?;
        let mut credentials = report.need("registration", policy.admit(&registration))?;
        report.add(
            "registration",
            CheckResult::Ok,
            self.registered.origin.describe(),
        );

        let config = credentials
            .config()
            .await
            .map_err(|error| match credentials.complaint() {
                None | Some("") => error.to_string(),
                Some(complaint) => format!("{error}: {complaint}"),
            });
        let config = report.need("plugin", config)?;
        if registration.plugin.is_some() {
            report.add("plugin", CheckResult::Ok, "it gives a credential");
        }
        Some(Arc::unwrap_or_clone(config))
    }

    /// As the operator sees it, since only it reads every source.
    fn note_source(&self, report: &mut CheckReport) {
        let Some(conditions) = self.target.as_ref().map(|target| &target.status.conditions) else {
            return;
        };
        let Some(notice) = conditions
            .get(SOURCE_READY)
            .filter(|it| it.status != "True")
        else {
            return;
        };
        let is_the_obstacle = conditions
            .get(READY)
            .is_some_and(|ready| ready.reason == notice.reason);
        report.add(
            "source",
            if is_the_obstacle {
                CheckResult::Failed
            } else {
                CheckResult::Warning
            },
            &notice.message,
        );
    }

    fn explain(&self, error: &ApiError) -> String {
        format!("the cluster {}", diagnose(error, &self.registered).message)
    }

    fn compare_identity(&self, session: &Session, report: &mut CheckReport) {
        let id = &session.cluster_id;
        let has_moved = |horizon: &&StoredHorizon| {
            horizon
                .status
                .cluster_id
                .as_ref()
                .is_some_and(|last| identity::has_moved(last, id))
        };
        match self.residents.iter().find(has_moved) {
            Some(horizon) => report.add(
                "identity",
                CheckResult::Warning,
                format!(
                    "this is another cluster than the one that Horizon {} runs on",
                    horizon.key
                ),
            ),
            None => report.add("identity", CheckResult::Ok, id),
        }
    }

    async fn try_permissions(
        &self,
        client: &ClusterClient,
        namespaces: &Namespaces,
        report: &mut CheckReport,
    ) {
        let review = permissions::access().review_each(client, namespaces).await;
        let Some(review) = report.need(
            "permissions",
            review.map_err(|error| format!("the cluster won't say what is allowed: {error}")),
        ) else {
            return;
        };
        if review.missing.is_empty() {
            let place = namespaces.list().unwrap_or("all namespaces".into());
            return report.add(
                "permissions",
                CheckResult::Ok,
                format!("each is granted in {place}"),
            );
        }
        let verdict = if review.blocks {
            CheckResult::Failed
        } else {
            CheckResult::Warning
        };
        for missing in &review.missing {
            report.add("permissions", verdict, format!("it may not {missing}"));
        }
        let remedy = access::how_to_grant(&self.registered.meta.name, self.registered.is_joined());
        report.add("permissions", verdict, format!("{remedy} these"));
    }

    async fn try_probes(
        &self,
        client: &ClusterClient,
        namespaces: &Namespaces,
        report: &mut CheckReport,
    ) {
        let residents = self
            .residents
            .iter()
            .filter(|it| namespaces.contains(&it.key.namespace));
        let scheme =
            |horizon: &StoredHorizon| horizon.spec.as_ref().map_or("http", exposure::pod_scheme);
        let mut services: Vec<_> = residents
            .take(MOST_PROBES)
            .map(|it| (it.key.clone(), scheme(it), it.path_prefix()))
            .collect();
        if services.is_empty() {
            let first = namespaces.names().into_iter().flatten().next();
            services.push((
                Key::new(first.as_deref().unwrap_or("default"), NO_SERVICE),
                "http",
                String::new(),
            ));
        }
        for (service, scheme, prefix) in &services {
            let proxied = Proxied {
                report_token: None,
                client,
                scheme,
                service,
                prefix: prefix.clone(),
            };
            let (verdict, detail) = match proxied
                .probe(Check::LoginPage, None)
                .await
                .map(|answer| answer.finding)
            {
                None => (
                    CheckResult::Failed,
                    "the API server's service proxy gives no answer; check what stands in front \
                     of it"
                        .into(),
                ),
                Some(found) if found.reason == Reason::HealthCheckFailed => {
                    (CheckResult::Failed, found.message)
                }
                Some(found)
                    if *service.name == *NO_SERVICE && found.reason == Reason::EndpointNotReady =>
                {
                    (
                        CheckResult::Ok,
                        "the service proxy answers; there is no dashboard to ask yet".into(),
                    )
                }
                Some(found) if found.reason == Reason::EndpointNotReady => (
                    CheckResult::Warning,
                    format!("{service}: {}", found.message),
                ),
                Some(found) if found.holds => {
                    (CheckResult::Ok, format!("{service}: {}", found.message))
                }
                Some(found) => (CheckResult::Failed, format!("{service}: {}", found.message)),
            };
            report.add("probe", verdict, detail);
        }
    }
}

/// Opens a connection to the server or, if there is one, to its proxy.
async fn dial(config: &Config) -> Result<String, String> {
    let (role, url) = match &config.proxy_url {
        Some(proxy) => ("the proxy", proxy),
        None => ("the server", &config.cluster_url),
    };
    let address = format!("{}:{}", url.host().unwrap_or_default(), port(url));
    let cause = match timeout(DEADLINE, TcpStream::connect(&address)).await {
        Ok(Ok(_)) => return Ok(format!("{role} at {address} takes a connection")),
        Ok(Err(error)) => error.to_string(),
        Err(_) => ApiError::timeout(DEADLINE).to_string(),
    };
    Err(format!(
        "{role} at {address} can't be reached from here ({cause}); check the address, its DNS name, firewalls, and any tunnel"
    ))
}

fn port(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(match url.scheme_str() {
        Some("http") => 80,
        Some("socks5" | "socks5h") => 1080,
        _ => 443,
    })
}

fn protection(config: &Config) -> (CheckResult, &'static str) {
    if config.cluster_url.scheme_str() == Some("http") {
        (CheckResult::Warning, "there is none; use https://")
    } else if config.accept_invalid_certs {
        (
            CheckResult::Warning,
            "the server's certificate is not checked; give its CA",
        )
    } else {
        (CheckResult::Ok, "the server's certificate is trusted")
    }
}

async fn user_name(client: &ClusterClient) -> Option<String> {
    let review = client
        .create(kinds::SELF_REVIEW, &Scope::Cluster, &json!({}))
        .await;
    let status: Value = review.ok()?.status()?;
    status["userInfo"]["username"].as_str().map(Into::into)
}

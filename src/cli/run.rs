//! `run`: the operator's flags, and how its parts are wired together.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use axum::Router;
use clap::{ArgAction, builder::PossibleValuesParser};
use tokio::{
    net::TcpListener,
    runtime::{Builder, Handle},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use super::flags::{self, BindAddress, HubAccess};
use crate::{
    api::horizon::PULL_POLICIES,
    clusters::{
        cluster::Link,
        hub::{Hub, HubOptions},
        left_behind::LeftBehind,
        shard::Shard,
    },
    controllers::{fleet, horizon, target},
    k8s::{
        client::{Connection, Fence},
        crypto_provider,
        events::Events,
        lease::Lease,
    },
    meta::{Key, Scope},
    render,
    telemetry::{self, logs, metrics::METRICS},
    webhook::{
        self,
        certificate::{Issuer, Served},
    },
};

const SERVICE_ACCOUNT_NAMESPACE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  horizon-operator run --kubeconfig hub.yaml --enable-webhooks=false --log-format text"
)]
pub struct Args {
    #[command(flatten)]
    hub: HubAccess,
    /// Serve only the Horizons of this namespace [default: all]
    #[arg(long, default_value = "", hide_default_value = true, value_parser = flags::scope)]
    namespace: Scope,
    /// Where the registration Secrets are; empty turns target clusters off
    #[arg(long, default_value = flags::CLUSTERS_NAMESPACE, value_parser = flags::namespace)]
    clusters_namespace: String,
    /// What marks this hub's children on a target [default: kept in ConfigMap horizon-operator-hub]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    hub_id: Option<String>,
    /// Serve only the clusters whose registration labels match
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        value_name = "SELECTOR"
    )]
    shard_selector: Shard,
    /// Reconcile only while holding the Lease
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, default_value_t = false, default_missing_value = "true")]
    leader_elect: bool,

    /// The ClusterSecretStore that must be Ready where External Secrets is installed; empty for none
    #[arg(long, default_value = "openbao-cluster-store", value_name = "NAME")]
    default_secret_store: String,
    /// The pull policy of images that name none
    #[arg(long, value_name = "POLICY", value_parser = PossibleValuesParser::new(PULL_POLICIES))]
    default_image_pull_policy: Option<String>,
    /// Horizons in progress at once, on each cluster
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_concurrent_reconciles: u16,
    /// How often each Horizon is compared with the caches without a cause
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = flags::duration)]
    sync_period: Duration,
    /// How long a deletion waits for an unavailable cluster
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = flags::duration)]
    teardown_timeout: Duration,

    /// Where to serve /metrics: host:port, :port, or 0 for nowhere
    #[arg(long, default_value = ":8080", value_name = "ADDRESS", value_parser = flags::bind_address)]
    metrics_bind_address: BindAddress,
    /// Where to serve /healthz and /readyz
    #[arg(long, default_value = ":8081", value_name = "ADDRESS", value_parser = flags::bind_address)]
    health_probe_bind_address: BindAddress,
    /// How logs are written; RUST_LOG sets their level
    #[arg(long, default_value = "json", value_name = "FORMAT")]
    log_format: logs::Format,
    #[command(flatten)]
    webhook: WebhookArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Webhooks")]
struct WebhookArgs {
    /// Serve the admission webhooks
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, default_value_t = true, default_missing_value = "true")]
    enable_webhooks: bool,
    /// The address to serve them on [default: all]
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        value_name = "HOST"
    )]
    webhook_host: String,
    /// The port to serve them on
    #[arg(long, default_value_t = 9443, value_name = "PORT")]
    webhook_port: u16,
    /// The folder with tls.crt and tls.key, which are reloaded when they change
    #[arg(
        long,
        default_value = "/tmp/k8s-webhook-server/serving-certs",
        value_name = "DIR"
    )]
    webhook_cert_dir: PathBuf,
    /// Issue the certificate instead, for this Service, and keep it in Secret SERVICE-tls
    #[arg(long, value_name = "SERVICE", requires = "webhook_configuration", value_parser = flags::object_name)]
    webhook_service: Option<String>,
    /// The two webhook configurations whose CA bundle follows that certificate
    #[arg(long, value_name = "NAME", requires = "webhook_service", value_parser = flags::object_name)]
    webhook_configuration: Option<String>,
    /// How long an issued certificate lasts; it is renewed after a third of that
    #[arg(long, default_value = "2160h", value_name = "DURATION", value_parser = flags::duration)]
    webhook_cert_lifetime: Duration,
    /// How long to keep answering after SIGTERM, while the Service drops this replica
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    webhook_drain: Option<Duration>,
}

/// This thread keeps the Lease and answers admission, so that no backlog delays either. One more,
/// the engine, does all else: its work is mostly waiting, and more threads would cost more CPU.
pub fn run(args: Args) -> anyhow::Result<()> {
    // It fails only if there is a default already.
    let _ = crypto_provider().install_default();
    let engine = Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let outcome = super::block_on(operate(args, engine.handle()));
    engine.shutdown_background();
    outcome
}

fn start_on<T>(engine: &Handle, start: impl FnOnce() -> T) -> T {
    let _context = engine.enter();
    start()
}

async fn operate(args: Args, engine: &Handle) -> anyhow::Result<()> {
    logs::init(args.log_format);
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let config = args.hub.config().await?;
    let (fence, direct) = (Fence::default(), Connection::standalone(config.clone())?);
    let own_namespace = own_namespace();
    let home = own_namespace
        .clone()
        .unwrap_or(config.default_namespace.clone());
    let lease_key = Key::new(&home, &args.shard_selector.lease_name());
    let mut lease = args
        .leader_elect
        .then(|| Lease::new(direct.clone(), lease_key, fence.clone()));

    let options = HubOptions {
        scope: args.namespace.clone(),
        clusters_namespace: Some(args.clusters_namespace.clone()).filter(|name| !name.is_empty()),
        id: args.hub_id.clone(),
        shard: args.shard_selector.clone(),
    };
    let hub = start_on(engine, || {
        Hub::connect(config, options, fence, CancellationToken::new())
    });
    let certificate = serve_webhooks(&args.webhook, &hub, direct, &home).await?;
    let checked = hub.clone();
    serve(
        engine,
        "--metrics-bind-address",
        &args.metrics_bind_address,
        telemetry::http::metrics(),
    )
    .await?;
    let health = telemetry::http::health(move || readiness(&checked, certificate.as_deref()));
    serve(
        engine,
        "--health-probe-bind-address",
        &args.health_probe_bind_address,
        health,
    )
    .await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");

    let leading = CancellationToken::new();
    let lead = async {
        if let Some(lease) = &mut lease {
            lease.acquire().await;
        }
        start_on(engine, || {
            start_controllers(&args, &hub, own_namespace, &leading)
        });
        match &mut lease {
            Some(lease) => lease.hold().await,
            None => std::future::pending().await,
        }
    };
    let was_deposed = tokio::select! {
        () = lead => true,
        _ = terminate.recv() => false,
        _ = interrupt.recv() => false,
    };
    // Any pass may be cut off at any point: the next leader carries on.
    leading.cancel();
    METRICS.leader.set(0);
    if was_deposed {
        bail!("lost the Lease; exiting, to start again as a standby");
    }
    if let Some(lease) = &mut lease {
        lease.release().await;
    }
    tokio::time::sleep(args.webhook.webhook_drain.unwrap_or_default()).await;
    tracing::info!("stopped");
    Ok(())
}

fn start_controllers(
    args: &Args,
    hub: &Arc<Hub>,
    operator_namespace: Option<String>,
    stop: &CancellationToken,
) {
    METRICS.leader.set(1);
    let options = horizon::Options {
        render: render::Options {
            default_pull_policy: args.default_image_pull_policy.clone(),
            operator_namespace,
        },
        scope: args.namespace.clone(),
        default_secret_store: Some(args.default_secret_store.clone())
            .filter(|name| !name.is_empty()),
        workers_per_cluster: args.max_concurrent_reconciles.into(),
        sync_period: args.sync_period,
        teardown_timeout: args.teardown_timeout,
        in_cluster: std::env::var_os("KUBERNETES_SERVICE_HOST").is_some(),
    };
    let (events, left_behind) = (
        {
            let hub = hub.clone();
            Events::start("horizon-controller", move || hub.connection(), stop)
        },
        LeftBehind::watch(hub),
    );
    target::start(hub.clone(), horizon::access(), left_behind.clone(), stop);
    if args.shard_selector.is_default() {
        fleet::Controller::start(hub.clone(), events.clone(), stop);
    }
    horizon::start(hub.clone(), events, left_behind, options, stop);
}

fn own_namespace() -> Option<String> {
    let given = std::env::var("POD_NAMESPACE")
        .ok()
        .filter(|namespace| !namespace.is_empty());
    given.or_else(|| {
        Some(
            std::fs::read_to_string(SERVICE_ACCOUNT_NAMESPACE)
                .ok()?
                .trim()
                .into(),
        )
    })
}

/// Depends on no target and not on leadership: every replica serves the webhook.
fn readiness(hub: &Hub, certificate: Option<&Served>) -> Result<(), String> {
    if !hub.horizons.is_synced() {
        return Err(match (hub.cluster.link(), hub.horizons.health()) {
            (Link::Down(error), _) => format!("can't reach the hub: {error}"),
            (_, Some(Err(error))) => {
                format!("can't list Horizons ({error}); are the CRDs installed?")
            }
            _ => "listing Horizons".into(),
        });
    }
    hub.registry
        .secrets
        .health()
        .map(drop)
        .ok_or("listing registrations")?;
    certificate
        .is_none_or(Served::is_loaded)
        .then_some(())
        .ok_or("waiting for the webhook certificate".into())
}

async fn listen(
    flag: &str,
    BindAddress(addresses): &BindAddress,
) -> anyhow::Result<Option<TcpListener>> {
    let Some(shown) = addresses.last() else {
        return Ok(None);
    };
    Ok(Some(TcpListener::bind(&addresses[..]).await.with_context(
        || format!("can't listen on {shown} for {flag}"),
    )?))
}

/// On the engine, so that a liveness probe shows if that hangs.
async fn serve(
    engine: &Handle,
    flag: &str,
    address: &BindAddress,
    routes: Router,
) -> anyhow::Result<()> {
    if let Some(listener) = listen(flag, address).await? {
        engine.spawn(axum::serve(listener, routes).into_future());
    }
    Ok(())
}

async fn serve_webhooks(
    args: &WebhookArgs,
    hub: &Arc<Hub>,
    connection: Connection,
    home: &str,
) -> anyhow::Result<Option<Arc<Served>>> {
    if !args.enable_webhooks || args.webhook_port == 0 {
        return Ok(None);
    }
    let served = Arc::new(Served::default());
    if let Some((service, configuration)) = args
        .webhook_service
        .clone()
        .zip(args.webhook_configuration.clone())
    {
        let (secret, lifetime) = (
            Key::new(home, &format!("{service}-tls")),
            args.webhook_cert_lifetime,
        );
        tokio::spawn(
            Issuer {
                connection,
                secret,
                service,
                configuration,
                lifetime,
            }
            .run(served.clone()),
        );
    } else {
        let remedy = "the webhooks need a certificate: set --webhook-cert-dir or --webhook-service, or --enable-webhooks=false";
        served.load_files(&args.webhook_cert_dir).context(remedy)?;
        tokio::spawn(served.clone().follow_files(args.webhook_cert_dir.clone()));
    }
    let address = flags::bind_address(&format!("{}:{}", args.webhook_host, args.webhook_port))
        .map_err(anyhow::Error::msg)?;
    let listener = listen("--webhook-port", &address)
        .await?
        .context("--webhook-host has no address")?;
    let acceptor = axum_server::tls_rustls::RustlsAcceptor::new(served.tls()?)
        .acceptor(axum_server::accept::NoDelayAcceptor);
    let server = axum_server::from_tcp(listener.into_std()?)?.acceptor(acceptor);
    tokio::spawn(server.serve(webhook::routes(hub.clone()).into_make_service()));
    Ok(Some(served))
}

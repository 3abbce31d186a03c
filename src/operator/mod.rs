//! Starts the operator, and wires its parts together.

mod args;
mod servers;

use std::sync::Arc;

use anyhow::{Context, bail};
use tokio::{
    runtime::{Builder, Handle},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

pub use self::args::Args;
use crate::{
    api::crds,
    client::{
        ClusterClient, Events, Fence, crypto_provider, lease::Lease, spawn_until,
        transport::open_files,
    },
    controllers::{fleet, horizon, target},
    dashboard::{options::Options, permissions},
    meta::{Key, kinds, labels},
    registry::{
        Hub, LeftBehind,
        hub::HubOptions,
        shard_leases::{self, ShardLeases},
    },
    render,
    telemetry::{logs, metrics::METRICS},
};

const SERVICE_ACCOUNT_NAMESPACE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";
const EVENT_SOURCE: &str = "horizon-controller";

/// The calling thread keeps the Lease and does nothing else, so no work can delay a renewal.
/// Admission has a thread of its own too. One more, the reconciling thread, does the rest: its work is mostly
/// waiting, and more threads would cost more CPU.
pub async fn run(args: Args) -> anyhow::Result<()> {
    // The installation fails only if there is a default already.
    let _ = crypto_provider().install_default();
    let reconciling = one_thread().build()?;
    let admission = one_thread().build()?;
    let outcome = operate(args, reconciling.handle(), admission.handle()).await;
    reconciling.shutdown_background();
    admission.shutdown_background();
    outcome
}

fn one_thread() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).enable_all();
    builder
}

fn start_on<T>(runtime: &Handle, start: impl FnOnce() -> T) -> T {
    let _context = runtime.enter();
    start()
}

async fn operate(args: Args, reconciling: &Handle, admission: &Handle) -> anyhow::Result<()> {
    logs::init(args.logs.format(), args.logs.level());
    open_files::raise_limit();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let registry = args.registry()?;
    let config = args.hub.config()?;
    apply_crds(&args.crds_to_apply, &config).await?;
    let own_namespace = own_namespace();
    let home = own_namespace.as_ref().unwrap_or(&config.default_namespace);

    let fence = Fence::default();
    let mut lease = None;
    if args.leader_elect {
        let key = Key::new(home, &args.shard_selector.lease_name());
        lease = Some(Lease::new(
            ClusterClient::standalone(config.clone())?,
            key,
            labels::of([(
                shard_leases::SELECTOR,
                args.shard_selector.selector().as_str(),
            )]),
            fence.clone(),
        ));
    }
    let options = HubOptions {
        scope: args.namespace.clone(),
        id: args.hub_id.clone(),
        registry,
    };
    let hub = start_on(reconciling, || {
        Hub::connect(config.clone(), options, fence, CancellationToken::new())
    });
    let certificate =
        servers::serve_webhooks(&args.webhook, hub.clone(), config.clone(), home, admission)
            .await?;
    servers::serve_telemetry(&args, hub.clone(), certificate, reconciling).await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");

    let leading = CancellationToken::new();
    let lead = async {
        if let Some(lease) = &mut lease {
            lease.acquire().await;
        }
        start_on(reconciling, || {
            start_controllers(&args, &hub, own_namespace.clone(), home, &leading);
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
    // Any reconcile may be cut off at any point: the next leader carries on.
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

/// Under an older schema, the API server would drop our fields from every spec and status.
async fn apply_crds(names: &[String], config: &kube::Config) -> anyhow::Result<()> {
    for name in names {
        let crd = crds::all()
            .into_iter()
            .find(|crd| crd["metadata"]["name"] == **name);
        let crd =
            crd.with_context(|| format!("--apply-crd: {name} is none of the operator's CRDs"))?;
        ClusterClient::standalone(config.clone())?
            .apply(kinds::CRD, &Key::cluster_scoped(name), &crd)
            .await
            .with_context(|| format!("can't bring the CRD {name} up to date"))?;
    }
    Ok(())
}

fn start_controllers(
    args: &Args,
    hub: &Arc<Hub>,
    operator_namespace: Option<String>,
    lease_namespace: &str,
    stop: &CancellationToken,
) {
    METRICS.leader.set(1);
    let options = Options {
        render: render::Options {
            default_pull_policy: args.default_image_pull_policy.clone(),
            operator_namespace,
        },
        scope: args.namespace.clone(),
        default_secret_store: Some(args.default_secret_store.clone())
            .filter(|name| !name.is_empty()),
        workers_per_cluster: args.max_concurrent_reconciles,
        sync_period: args.sync_period,
        teardown_timeout: args.teardown_timeout,
        takeover_wait: args.takeover_wait,
        in_cluster: std::env::var_os("KUBERNETES_SERVICE_HOST").is_some(),
    };
    let for_events = hub.clone();
    let events = Events::start(EVENT_SOURCE, move || for_events.client(), stop);
    spawn_until(stop, hub.clone().settle_identity());
    let left_behind = LeftBehind::watch(hub);
    target::start(
        hub.clone(),
        permissions::access(),
        left_behind.clone(),
        stop,
    );
    if args.shard_selector.is_default() {
        let has_other_shards = args.leader_elect && !args.shard_selector.is_the_only_one();
        let shards = has_other_shards.then(|| ShardLeases::follow(&hub.cluster, lease_namespace));
        fleet::start(
            hub.clone(),
            events.clone(),
            shards,
            args.webhook.is_on(),
            stop,
        );
    }
    horizon::start(hub, events, left_behind, options, stop);
}

fn own_namespace() -> Option<String> {
    if let Ok(given) = std::env::var("POD_NAMESPACE")
        && !given.is_empty()
    {
        return Some(given);
    }
    let mounted = std::fs::read_to_string(SERVICE_ACCOUNT_NAMESPACE).ok()?;
    Some(mounted.trim().into())
}

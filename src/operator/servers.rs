//! The operator's HTTP servers: metrics, health and the webhooks.

use std::sync::Arc;

use anyhow::Context;
use axum_server::{accept::NoDelayAcceptor, tls_rustls::RustlsAcceptor};
use kube::Config;
use tokio::{net::TcpListener, runtime::Handle};

use super::args::{Args, WebhookArgs};
use crate::{
    client::ClusterClient,
    flags::{self, BindAddress},
    meta::Key,
    registry::{Hub, connection::cluster::ConnectionState},
    telemetry,
    webhook::{self, certificate::Served, issuer::Issuer},
};

/// On the reconciling thread, so that a liveness probe shows if that hangs.
pub async fn serve_telemetry(
    args: &Args,
    hub: Arc<Hub>,
    certificate: Option<Arc<Served>>,
    reconciling: &Handle,
) -> anyhow::Result<()> {
    let health = telemetry::http::health(move || readiness(&hub, certificate.as_deref()));
    if let Some(listener) = listen("--metrics-bind-address", &args.metrics_bind_address).await? {
        reconciling.spawn(axum::serve(listener, telemetry::http::metrics()).into_future());
    }
    let address = &args.health_probe_bind_address;
    if let Some(listener) = listen("--health-probe-bind-address", address).await? {
        reconciling.spawn(axum::serve(listener, health).into_future());
    }
    Ok(())
}

/// Depends on no target and not on leadership: every replica serves the webhook.
fn readiness(hub: &Hub, certificate: Option<&Served>) -> Result<(), String> {
    if !hub.horizons.is_synced() {
        return Err(match (hub.cluster.state(), hub.horizons.health()) {
            (ConnectionState::Down(error), _) => format!("can't reach the hub: {error}"),
            (_, Some(Err(error))) => {
                format!("can't list Horizons ({error}); are the CRDs installed?")
            }
            _ => "listing Horizons".into(),
        });
    }
    if hub.registry.entries.health().is_none() {
        return Err("listing registrations".into());
    }
    if certificate.is_some_and(|served| !served.is_loaded()) {
        return Err("waiting for the webhook certificate".into());
    }
    Ok(())
}

/// Gives the certificate that they serve, unless they are turned off. `home` is the operator's namespace.
pub async fn serve_webhooks(
    args: &WebhookArgs,
    hub: Arc<Hub>,
    config: Config,
    home: &str,
    admission: &Handle,
) -> anyhow::Result<Option<Arc<Served>>> {
    if !args.is_on() {
        return Ok(None);
    }
    let (served, writer) = (
        Arc::new(Served::default()),
        ClusterClient::standalone(config)?,
    );
    if let (Some(service), Some(configuration)) =
        (&args.webhook_service, &args.webhook_configuration)
    {
        let issuer = Issuer {
            client: writer.clone(),
            secret: Key::new(home, &format!("{service}-tls")),
            service: service.clone(),
            configuration: configuration.clone(),
            lifetime: args.webhook_cert_lifetime,
        };
        admission.spawn(issuer.run(served.clone()));
    } else {
        served.load_files(&args.webhook_cert_dir).context(
            "the webhooks need a certificate: set --webhook-cert-dir or --webhook-service, or \
             --enable-webhooks=false",
        )?;
        admission.spawn(served.clone().follow_files(args.webhook_cert_dir.clone()));
    }

    let address = format!("{}:{}", args.webhook_host, args.webhook_port);
    let address = flags::bind_address(&address).map_err(anyhow::Error::msg)?;
    let listener = listen("--webhook-port", &address)
        .await?
        .context("--webhook-host has no address")?;
    let listener = listener.into_std()?;
    let acceptor = RustlsAcceptor::new(served.tls()?).acceptor(NoDelayAcceptor);
    let _context = admission.enter();
    let https = axum_server::from_tcp(listener)?.acceptor(acceptor);
    admission.spawn(https.serve(webhook::routes(hub, writer).into_make_service()));
    Ok(Some(served))
}

async fn listen(
    flag: &str,
    BindAddress(addresses): &BindAddress,
) -> anyhow::Result<Option<TcpListener>> {
    let Some(shown) = addresses.last() else {
        return Ok(None);
    };
    let listener = TcpListener::bind(&addresses[..])
        .await
        .with_context(|| format!("can't listen on {shown} for {flag}"))?;
    Ok(Some(listener))
}

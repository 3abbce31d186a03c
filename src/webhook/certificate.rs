//! The certificate that the webhook serves: from files, or issued by the operator itself.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use axum_server::tls_rustls::RustlsConfig;
use parking_lot::RwLock;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use crate::client::crypto_provider;

const FILE_POLL: Duration = Duration::from_secs(1);

/// New handshakes get the last pair that was whole and matching.
#[derive(Debug, Default)]
pub struct Served(RwLock<Option<Arc<CertifiedKey>>>);

impl ResolvesServerCert for Served {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().clone()
    }
}

impl Served {
    pub fn tls(self: &Arc<Self>) -> anyhow::Result<RustlsConfig> {
        let builder = ServerConfig::builder_with_provider(crypto_provider().into())
            .with_safe_default_protocol_versions()?;
        let mut config = builder
            .with_no_client_auth()
            .with_cert_resolver(self.clone());
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(RustlsConfig::from_config(Arc::new(config)))
    }

    pub fn is_loaded(&self) -> bool {
        self.0.read().is_some()
    }

    pub(super) fn load(&self, certificate: &[u8], key: &[u8]) -> anyhow::Result<()> {
        let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<Vec<_>, _>>();
        let chain = chain.ok().context("tls.crt is not PEM")?;
        if let Some(served) = &*self.0.read()
            && served.cert == chain
        {
            return Ok(());
        }
        let key = PrivateKeyDer::from_pem_slice(key)
            .ok()
            .context("tls.key is not a PEM key")?;
        let pair = CertifiedKey::from_der(chain, key, &crypto_provider());
        *self.0.write() = Some(Arc::new(
            pair.context("tls.crt and tls.key are not a pair")?,
        ));
        tracing::info!("serving a new webhook certificate");
        Ok(())
    }

    pub fn load_files(&self, folder: &std::path::Path) -> anyhow::Result<()> {
        let read = |name| {
            std::fs::read(folder.join(name))
                .with_context(|| format!("can't read {}", folder.join(name).display()))
        };
        self.load(&read("tls.crt")?, &read("tls.key")?)
    }

    /// Compares content, as a mounted Secret changes by a swap of symlinks.
    pub async fn follow_files(self: Arc<Self>, folder: PathBuf) {
        let mut was_sound = true;
        loop {
            tokio::time::sleep(FILE_POLL).await;
            let loaded = self.load_files(&folder);
            if was_sound && let Err(error) = &loaded {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "keeping the last good webhook certificate"
                );
            }
            was_sound = loaded.is_ok();
        }
    }
}

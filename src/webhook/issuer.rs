//! Issues and renews the webhook's certificate, on every replica alike.
//!
//! The Secret holds the newest pair and the CA that signed it; that CA's key is thrown away. The
//! webhook configurations gain each new CA and keep the old until it expires, and a replica
//! changes pairs only a round after it has seen the new CA there. So no request is refused,
//! whichever replica is ahead.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, PKCS_ECDSA_P256_SHA256,
};
use serde_json::{Value, json};

use super::certificate::Served;
use crate::{
    client::{ClusterClient, Validity},
    meta::{self, Data, Key, Kind, Object, kinds},
};

const LONGEST_ROUND: Duration = Duration::from_secs(10);
const WHILE_UNSERVED: Duration = Duration::from_secs(1);
const MOST_TRUSTED: usize = 8;

pub struct Issuer {
    pub client: ClusterClient,
    pub secret: Key,
    /// The webhook's Service, in the Secret's namespace.
    pub service: String,
    /// The name of both webhook configurations.
    pub configuration: String,
    pub lifetime: Duration,
}

impl Issuer {
    pub async fn run(self, served: Arc<Served>) {
        let mut trusted = Vec::new();
        loop {
            if let Err(error) = self.round(&served, &mut trusted).await {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "can't maintain the webhook certificate"
                );
            }
            let pause = if served.is_loaded() {
                LONGEST_ROUND.min(self.lifetime / 20)
            } else {
                WHILE_UNSERVED
            };
            tokio::time::sleep(pause).await;
        }
    }

    /// `trusted` is the CA that the last round found, or put, in both configurations.
    async fn round(&self, served: &Served, trusted: &mut Vec<u8>) -> anyhow::Result<()> {
        let data = self.current_pair().await?;
        let part = |name: &str| {
            data.get(name)
                .with_context(|| format!("Secret {} lacks {name}", self.secret))
        };
        let authority = part("ca.crt")?;
        for kind in [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS] {
            self.trust(kind, authority).await?;
        }
        let was_trusted = trusted == authority;
        *trusted = authority.to_vec();
        if was_trusted || !served.is_loaded() {
            served.load(part("tls.crt")?, part("tls.key")?)?;
        }
        Ok(())
    }

    async fn current_pair(&self) -> anyhow::Result<Data> {
        let stored = self.client.get(kinds::SECRET, &self.secret).await?;
        let data = stored.as_ref().map(Object::secret_data).unwrap_or_default();
        let validity = data.get("tls.crt").and_then(Validity::of_certificate);
        let is_whole = data.get("ca.crt").is_some() && data.get("tls.key").is_some();
        if is_whole
            && validity.is_some_and(|it| !it.time_to_renewal(it.life() / 3, meta::now()).is_zero())
        {
            return Ok(data);
        }
        // Of replicas that race here, one wins; the others read its pair in their next round.
        let mut secret =
            json!({"metadata": {"name": self.secret.name}, "stringData": self.issue()?});
        let written = match stored {
            Some(stored) => {
                secret["metadata"]["resourceVersion"] = stored.meta.resource_version.into();
                self.client
                    .merge_patch(kinds::SECRET, &self.secret, &secret)
                    .await?
            }
            None => {
                self.client
                    .create(kinds::SECRET, &self.secret.scope(), &secret)
                    .await?
            }
        };
        Ok(written.secret_data())
    }

    /// Gives the Secret's `stringData`.
    fn issue(&self) -> Result<Value, rcgen::Error> {
        let new_key = || KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256);
        let authority_name = format!("horizon-operator-ca-{:08x}", fastrand::u32(..));
        let mut authority = self.parameters(&authority_name, Vec::new())?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        let authority = CertifiedIssuer::self_signed(authority, new_key()?)?;

        let host = format!("{}.{}.svc", self.service, self.secret.namespace);
        let mut leaf = self.parameters("horizon-operator", vec![host])?;
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = new_key()?;
        Ok(json!({
            "ca.crt": authority.pem(),
            "tls.crt": leaf.signed_by(&key, &authority)?.pem(),
            "tls.key": key.serialize_pem(),
        }))
    }

    fn parameters(
        &self,
        name: &str,
        hosts: Vec<String>,
    ) -> Result<CertificateParams, rcgen::Error> {
        // For an API server whose clock is behind.
        let backdating = (self.lifetime / 20).min(Duration::from_hours(1));
        let mut parameters = CertificateParams::new(hosts)?;
        parameters.distinguished_name.push(DnType::CommonName, name);
        parameters.not_before = (SystemTime::now() - backdating).into();
        parameters.not_after = (SystemTime::now() + self.lifetime).into();
        Ok(parameters)
    }

    async fn trust(&self, kind: Kind, authority: &[u8]) -> anyhow::Result<()> {
        let key = Key::cluster_scoped(&self.configuration);
        let stored = self
            .client
            .get(kind, &key)
            .await?
            .with_context(|| format!("{kind} {key} does not exist"))?;
        let mut operations = Vec::new();
        let webhooks: Vec<Value> = stored.part("webhooks").unwrap_or_default();
        for (index, webhook) in webhooks.iter().enumerate() {
            let encoded = webhook["clientConfig"]["caBundle"].as_str();
            let bundle = BASE64_STANDARD.decode(encoded.unwrap_or_default())?;
            if let Some(bundle) = with_authority(&bundle, authority)? {
                let path = format!("/webhooks/{index}/clientConfig/caBundle");
                let value = BASE64_STANDARD.encode(bundle);
                operations.push(json!({"op": "add", "path": path, "value": value}));
            }
        }
        if !operations.is_empty() {
            let (path, value) = ("/metadata/resourceVersion", &stored.meta.resource_version);
            operations.push(json!({"op": "replace", "path": path, "value": value}));
            self.client.json_patch(kind, &key, operations).await?;
        }
        Ok(())
    }
}

/// The bundle with `authority` added and the expired dropped; `None` if it is there already.
fn with_authority(bundle: &[u8], authority: &[u8]) -> anyhow::Result<Option<String>> {
    let mut trusted = pem::parse_many(bundle).unwrap_or_default();
    let authority = pem::parse(authority)?;
    if trusted.contains(&authority) {
        return Ok(None);
    }
    trusted.retain(|old| {
        Validity::of_certificate(pem::encode(old).as_bytes())
            .is_some_and(|validity| !validity.has_ended())
    });
    trusted.insert(0, authority);
    trusted.truncate(MOST_TRUSTED);
    Ok(Some(pem::encode_many(&trusted)))
}

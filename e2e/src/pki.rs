//! A throwaway certificate authority.

use std::{process::Command, sync::Arc};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

use crate::{
    process::{self, Sandbox, output_of},
    tools,
};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, as PEM.
#[derive(Clone)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

impl Pair {
    /// Self-signed. It is valid from 2020 until the start of a year.
    pub fn until(hostname: &str, year: i32) -> Result<Self> {
        let mut params = CertificateParams::new([hostname.to_owned()])?;
        params.not_before = rcgen::date_time_ymd(2020, 1, 1);
        params.not_after = rcgen::date_time_ymd(year, 1, 1);
        let key = KeyPair::generate()?;
        Ok(Self {
            certificate: params.self_signed(&key)?.pem(),
            key: key.serialize_pem(),
        })
    }

    pub fn as_secret(&self) -> Value {
        let data = json!({"tls.crt": self.certificate, "tls.key": self.key});
        json!({"type": "kubernetes.io/tls", "stringData": data})
    }
}

impl Authority {
    pub fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(
            DnType::CommonName,
            format!("test bed {}", fastrand::u32(..)),
        );
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
        Ok(Self(CertifiedIssuer::self_signed(
            params,
            KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?,
        )?))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// Good for a server of these names, and as a client's proof of being an administrator.
    pub fn issue(&self, names: &[&str]) -> Result<Pair> {
        let mut params =
            CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        params
            .distinguished_name
            .push(DnType::CommonName, "certified");
        params
            .distinguished_name
            .push(DnType::OrganizationName, "system:masters");
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        Ok(Pair {
            certificate: params.signed_by(&key, &self.0)?.pem(),
            key: key.serialize_pem(),
        })
    }

    /// An administrator's certificate with a key on this curve, in X.509 version 1 or 3. rcgen
    /// makes neither version 1 nor P-521.
    pub fn issue_with_openssl(&self, curve: &str, version: u8) -> Result<Pair> {
        let sandbox = Sandbox::new("openssl")?;
        sandbox.write("ca.crt", self.pem());
        sandbox.write("ca.key", self.0.key().serialize_pem());
        sandbox.write("empty.cnf", "[req]\ndistinguished_name=name\n[name]\n");
        let version = if version == 1 {
            "-x509v1"
        } else {
            "-addext subjectAltName=IP:127.0.0.1"
        };
        let flags = format!(
            "req -config empty.cnf -CA ca.crt -CAkey ca.key {version} -subj /O=system:masters/CN=certified \
             -newkey ec -pkeyopt ec_paramgen_curve:{curve} -noenc -keyout key -out certificate"
        );
        output_of(
            Command::new(tools::pinned("openssl")?)
                .args(flags.split(' '))
                .current_dir(&sandbox.folder),
        )?;
        let [certificate, key] =
            ["certificate", "key"].map(|name| process::read(&sandbox.folder.join(name)));
        Ok(Pair { certificate, key })
    }
}

impl Pair {
    /// It offers HTTP/2 too.
    pub fn http2_acceptor(&self) -> Result<tokio_rustls::TlsAcceptor> {
        let mut settings = rustls::ServerConfig::clone(self.acceptor()?.config());
        settings.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Arc::new(settings).into())
    }

    #[allow(
        deprecated,
        reason = "ring is the one provider that kube links by default"
    )]
    pub fn acceptor(&self) -> Result<tokio_rustls::TlsAcceptor> {
        let chain = vec![CertificateDer::from_pem_slice(self.certificate.as_bytes())?];
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())?;
        // As an API server does. rustls would ask for P-384, at the cost of a round trip.
        let mut provider = rustls::crypto::ring::default_provider();
        provider
            .kx_groups
            .retain(|group| group.name() != rustls::NamedGroup::secp384r1);
        Ok(Arc::new(
            rustls::ServerConfig::builder_with_provider(provider.into())
                .with_safe_default_protocol_versions()?
                .with_no_client_auth()
                .with_single_cert(chain, key)?,
        )
        .into())
    }
}

/// A token signed as an API server with this service-account key would sign it.
pub fn sign_token(key: &KeyPair, claims: &Value) -> String {
    let random = ring::rand::SystemRandom::new();
    let signer = EcdsaKeyPair::from_pkcs8(
        &ECDSA_P256_SHA256_FIXED_SIGNING,
        &key.serialize_der(),
        &random,
    )
    .expect("a P-256 key");
    let signed = [r#"{"alg":"ES256"}"#.into(), claims.to_string()]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part))
        .join(".");
    format!(
        "{signed}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(
            signer
                .sign(&random, signed.as_bytes())
                .expect("a signature")
        )
    )
}

//! Whether a server's certificate is good for its hostnames now. Whom browsers trust is not known
//! here, so its issuer is not judged.

use k8s_openapi::jiff::Timestamp;
use rustls::{
    client::verify_server_name,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
    server::ParsedCertificate,
};

use crate::api::{Finding, Reason};

#[derive(Clone, Debug, PartialEq)]
pub struct Certificate {
    pub expiry: Option<Timestamp>,
    fault: Option<(Reason, String)>,
}

impl Certificate {
    /// The first of a chain.
    pub fn of_pem(pem: &[u8], hostnames: &[String], now: Timestamp) -> Self {
        let der = CertificateDer::from_pem_slice(pem);
        Self::of_der(der.as_deref().unwrap_or_default(), hostnames, now)
    }

    pub fn of_der(der: &[u8], hostnames: &[String], now: Timestamp) -> Self {
        let Some((start, end)) = validity(der) else {
            return Self {
                expiry: None,
                fault: Some((Reason::CertificateInvalid, "can't be read".into())),
            };
        };
        let fault = if now > end {
            Some((Reason::CertificateExpired, format!("expired at {end}")))
        } else if now < start {
            Some((
                Reason::CertificateInvalid,
                format!("is not valid before {start}"),
            ))
        } else {
            let lacking = hostnames.iter().find(|name| !is_valid_for(der, name));
            lacking.map(|name| {
                (
                    Reason::CertificateInvalid,
                    format!("is not valid for {name}"),
                )
            })
        };
        Self {
            expiry: Some(end),
            fault,
        }
    }

    pub fn is_valid(&self) -> bool {
        self.fault.is_none()
    }

    /// `place` says where the certificate is, and `sequel` ends the message.
    pub fn finding(&self, place: &str, sequel: &str) -> Option<Finding> {
        let (reason, fault) = self.fault.as_ref()?;
        Some(Finding::no(
            *reason,
            format!("the certificate {place} {fault}{sequel}"),
        ))
    }
}

fn validity(der: &[u8]) -> Option<(Timestamp, Timestamp)> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    let validity = certificate.validity();
    let start = Timestamp::from_second(validity.not_before.timestamp()).ok()?;
    // The year 9999 stands for no end, and its last days are beyond a timestamp.
    let end = Timestamp::from_second(validity.not_after.timestamp()).unwrap_or(Timestamp::MAX);
    Some((start, end))
}

fn is_valid_for(der: &[u8], hostname: &str) -> bool {
    let der = CertificateDer::from(der);
    let name = ServerName::try_from(hostname.replace('*', "any-name"));
    match (ParsedCertificate::try_from(&der), name) {
        (Ok(certificate), Ok(name)) => verify_server_name(&certificate, &name).is_ok(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::certificate;

    #[test]
    fn a_certificate_is_judged_by_its_dates_and_its_names() {
        let now = "2026-06-01T00:00:00Z".parse().unwrap();
        let hostnames = ["a.example.com".into(), "b.example.com".into()];
        let any = "*.example.com";
        for (pem, expected) in [
            (certificate(any, 2026..2027), ""),
            (certificate(any, 2026..2027).replace('\n', "\r\n"), ""),
            (
                certificate(any, 2026..2027) + &certificate("ca", 2020..2021),
                "",
            ),
            (
                certificate(any, 2025..2026),
                "expired at 2026-01-01T00:00:00Z",
            ),
            (
                certificate(any, 2027..2028),
                "is not valid before 2027-01-01T00:00:00Z",
            ),
            (
                certificate("a.example.com", 2026..2027),
                "is not valid for b.example.com",
            ),
            ("junk".into(), "can't be read"),
        ] {
            let fault = Certificate::of_pem(pem.as_bytes(), &hostnames, now).fault;
            assert_eq!(fault.map(|(_, words)| words).unwrap_or_default(), expected);
        }
    }
}

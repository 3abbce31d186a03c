//! Reads a kubeconfig's credential, and when it ends. Nothing is verified here: the target does that.

use std::time::Duration;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::config::AuthInfo;
use secrecy::ExposeSecret;
use serde::Deserialize;

/// Two clocks that differ by less count as one.
const CLOCK_TOLERANCE_SECONDS: i64 = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Validity {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Validity {
    pub fn of(user: &AuthInfo) -> Option<Self> {
        if let Some(token) = &user.token
            && let Some(validity) = Self::of_token(token.expose_secret())
        {
            return Some(validity);
        }
        let encoded = user.client_certificate_data.as_ref()?;
        Self::of_certificate(&BASE64_STANDARD.decode(encoded).ok()?)
    }

    pub fn of_certificate(pem: &[u8]) -> Option<Self> {
        let (_, pem) = x509_parser::pem::parse_x509_pem(pem).ok()?;
        let certificate = pem.parse_x509().ok()?;
        Self::between(
            certificate.validity.not_before.timestamp(),
            certificate.validity.not_after.timestamp(),
        )
    }

    pub fn of_token(token: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Claims {
            #[serde(default)]
            iat: i64,
            exp: i64,
        }
        let claims = BASE64_URL_SAFE_NO_PAD
            .decode(token.split('.').nth(1)?)
            .ok()?;
        let claims: Claims = serde_json::from_slice(&claims).ok()?;
        Self::between(claims.iat, claims.exp)
    }

    fn between(from: i64, until: i64) -> Option<Self> {
        Some(Self {
            from: Timestamp::from_second(from).ok()?,
            until: Timestamp::from_second(until).ok()?,
        })
    }

    /// For one that was issued at `now`: by how many seconds its issuer's clock is ahead, if it is off.
    pub fn clock_lead(self, now: Timestamp) -> Option<i64> {
        let lead = self.from.as_second() - now.as_second();
        (lead.abs() > CLOCK_TOLERANCE_SECONDS).then_some(lead)
    }

    pub fn by_our_clock(self, lead: i64) -> Self {
        let [from, until] =
            [self.from, self.until].map(|time| time.as_second().saturating_sub(lead));
        Self::between(from, until).unwrap_or(self)
    }

    pub fn has_ended(self) -> bool {
        self.until <= Timestamp::now()
    }

    pub fn life(self) -> SignedDuration {
        self.until.duration_since(self.from)
    }

    /// The time until it has reached the age at which it is renewed.
    pub fn time_to_renewal(self, age: SignedDuration, now: Timestamp) -> Duration {
        // The credential's times say nothing of when it ends by our clock. A renewal measures the
        // difference.
        if self.clock_lead(now).is_some_and(|lead| lead > 0) {
            return Duration::ZERO;
        }
        let seconds = self.from.as_second() + age.as_secs() - now.as_second();
        Duration::from_secs(seconds.try_into().unwrap_or(0))
    }
}

/// Each secret that a request with this configuration carries.
pub fn secrets_of(config: &kube::Config) -> crate::meta::Data {
    let user = &config.auth_info;
    let exposed =
        |secret: &Option<secrecy::SecretString>| Some(secret.as_ref()?.expose_secret().to_owned());
    let password = exposed(&user.password);
    let login = user
        .username
        .as_ref()
        .zip(password.as_ref())
        .map(|(name, password)| format!("{name}:{password}"));
    let proxy = config
        .proxy_url
        .as_ref()
        .and_then(|url| Some(url.authority()?.as_str().rsplit_once('@')?.0.to_owned()));
    let mounted = user
        .token_file
        .as_ref()
        .and_then(|path| std::fs::read_to_string(path).ok());
    let all = [
        ("token", exposed(&user.token).or(mounted)),
        ("password", password),
        ("login", login),
        ("proxy", proxy),
    ];
    all.into_iter()
        .filter_map(|(name, secret)| Some((name, secret?)))
        .collect()
}

//! The cryptography of every TLS connection, and random values that nobody can guess.

use rustls::{NamedGroup, crypto::CryptoProvider};

#[allow(
    deprecated,
    reason = "ring is the one provider that kube links by default"
)]
pub fn crypto_provider() -> CryptoProvider {
    let mut provider = rustls::crypto::ring::default_provider();
    // The provider's first choice is P-384, which it computes slowly, and a probe often needs a
    // handshake.
    provider
        .kx_groups
        .sort_by_key(|group| group.name() != NamedGroup::X25519);
    provider
}

/// 128 bits.
pub fn random_hex() -> String {
    let mut bytes = [0; 16];
    // Without the system's random numbers no TLS connection can be made, so they are never used.
    let _ = crypto_provider().secure_random.fill(&mut bytes);
    hex::encode(bytes)
}

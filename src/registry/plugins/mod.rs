//! Credential plugins: programs that print a short-lived credential, as for kubectl's `exec`.

pub mod allowed;
pub mod call;
pub mod credentials;

#[cfg(test)]
mod tests;

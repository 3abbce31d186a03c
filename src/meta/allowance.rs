//! How much of one cluster's answers may be in memory at a time.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use super::{
    error::{ApiError, ErrorKind, Result},
    limits,
};

pub struct Allowance {
    most: usize,
    used: AtomicUsize,
}

/// A part of an allowance, which goes back when this is dropped.
pub struct Charge {
    allowance: Arc<Allowance>,
    bytes: usize,
}

impl Allowance {
    pub fn new(most: usize) -> Arc<Self> {
        Arc::new(Self {
            most,
            used: AtomicUsize::new(0),
        })
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Result<Charge> {
        let charge = Charge {
            allowance: self.clone(),
            bytes,
        };
        if self.used.fetch_add(bytes, Ordering::Relaxed) + bytes > self.most {
            let message = format!(
                "its answers take more than {} in all",
                limits::size(self.most)
            );
            return Err(ApiError::new(ErrorKind::Excessive, message));
        }
        Ok(charge)
    }
}

impl Charge {
    pub fn raise_to(&mut self, bytes: usize) -> Result<()> {
        let mut more = self.allowance.charge(bytes.saturating_sub(self.bytes))?;
        self.bytes += std::mem::take(&mut more.bytes);
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.allowance.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_dropped_or_refused_goes_back() {
        let allowance = Allowance::new(10);
        let mut first = allowance.charge(4).unwrap();
        first.raise_to(8).unwrap();
        assert!(first.raise_to(11).is_err() && allowance.charge(3).is_err());
        assert!(allowance.charge(2).is_ok());
        drop(first);
        assert!(allowance.charge(10).is_ok());
    }
}

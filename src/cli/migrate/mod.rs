//! `migrate`.

mod cobaltcore;
mod forecast;
mod overlay;

pub use self::cobaltcore::{Args, run};

//! Table tests of `plan` and `status`. They need no API server.

mod case;
mod checks;
mod interim;
mod login;
mod plan;
mod rivals;
mod soak;
pub mod stand_in;
mod status;
mod teardown;

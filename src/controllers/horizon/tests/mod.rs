//! Table tests of `plan` and `status`. They need no API server.

mod case;
mod login;
mod plan;
mod rivals;
mod status;
mod teardown;

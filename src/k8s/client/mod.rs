//! Requests to one API server. Each has a deadline, and ends when its connection is closed. Each
//! answer is read within `meta::limits`, and a server's words are masked before they are shown.

mod allowance;
mod answer;
mod collection;
mod connection;
mod contact;
mod encoding;
mod error;
mod http2;
mod meter;
mod multiplex;
mod object;
mod throttle;
pub mod tls;
mod transport;

pub use self::{
    allowance::Charge,
    collection::{Collection, Sighting, Term},
    connection::{CONCURRENT_STATUS_WRITES, Connection, FIELD_MANAGER, Fence},
    error::{ApiError, ErrorKind, Result, root_cause},
    meter::Traffic,
    object::{Meta, Object},
};

//! The Jdbc source and sink, over native drivers.
//!
//! [`dialect`] says what a database must provide. The source and the sink know no database.

mod cdc;
mod convert;
mod database;
pub mod dialect;
#[cfg(test)]
mod fixtures;
mod mysql;
mod postgres;
mod ranges;
mod sink;
mod source;
mod user_sql;

use seatunnel_api::{Diagnostics, Fault, Registry};

/// Every database that a `jdbc:` URL can name.
pub const DIALECTS: &[&dyn dialect::Dialect] = &[&postgres::Postgres, &mysql::MySql];

/// Adds the source and the sink `Jdbc`.
pub fn register(registry: &mut Registry) {
    registry.source(source::SourceFactory);
    registry.source(mysql::BinlogFactory);
    registry.source(postgres::WalFactory);
    registry.sink(sink::SinkFactory);
}

/// What has been found wrong after all, in a job that had passed its checks.
fn first_fault(found: Diagnostics) -> Fault {
    let Some(first) = found.into_iter().next() else {
        return Fault::internal("a failure without a cause");
    };
    let mut fault = Fault::new(first.code, first.message);
    fault.hint = first.hint;
    fault
}

//! The driver's errors as faults.

use std::error::Error as _;

use seatunnel_api::{Code, Fault, capped};
use tokio_postgres::Error;

pub(super) const AWAY: &str =
    "check the URL, and that the server runs and can be reached from here";

pub(super) const UNTRUSTED: &str = "check `sslmode`, `sslrootcert`, `sslcert` and the host's name";

fn one_line(text: &str) -> String {
    capped(&text.split_whitespace().collect::<Vec<_>>().join(" "), 400)
}

/// The code and the hint for a SQLSTATE.
fn meaning(state: &str) -> (Code, &'static str) {
    use Code::{AccessDenied, BadData, InvalidOption, InvalidQuery, SchemaMismatch, Unavailable};
    match (state, state.get(..2).unwrap_or_default()) {
        ("28P01", _) => (AccessDenied, "check `username` and `password`"),
        (_, "28") => {
            (AccessDenied, "check `username`, and that pg_hba.conf admits it with this `sslmode`")
        }
        ("42501", _) => (AccessDenied, "grant the account this privilege"),
        ("3D000", _) => (InvalidOption, "check the database's name, or create it"),
        ("42P01" | "3F000", _) => {
            (SchemaMismatch, "check its name, its schema and its letter case")
        }
        ("42703", _) => {
            (Code::UnknownColumn, "check its name; one with capitals needs double quotes in SQL")
        }
        ("23505", _) => (
            BadData,
            "empty the table with `data_save_mode`, or upsert on this key with `primary_keys`",
        ),
        (_, "22" | "23") | ("54000", _) => {
            (BadData, "correct the row in the source, or alter the column")
        }
        ("25006", _) => (
            Unavailable,
            "write to the primary; with several hosts, add `targetServerType=primary`",
        ),
        ("53300", _) => {
            (Unavailable, "lower `parallelism`, or raise the server's `max_connections`")
        }
        (_, "53") => (Unavailable, "give the server more disk or memory"),
        (_, "40") | ("55P03" | "55006", _) => {
            (Unavailable, "another session uses the same rows or table; it may pass")
        }
        ("57014", _) => {
            (Unavailable, "raise `statement_timeout` in the URL's `options`, if it is set there")
        }
        (_, "08" | "57" | "58") | ("25P03" | "25P04", _) => (Unavailable, AWAY),
        _ => (InvalidQuery, "correct the statement, or the table that it names"),
    }
}

/// What the server says, by its parts.
pub(super) fn refused(
    state: &str,
    message: &str,
    detail: Option<&str>,
    advice: Option<&str>,
) -> Fault {
    let (code, hint) = meaning(state);
    // Other details quote the whole row.
    let detail = detail.filter(|_| !matches!(state, "23502" | "23514"));
    let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
    let message = format!("{} (SQLSTATE {state})", one_line(&format!("{message}{detail}")));
    let own = advice.filter(|_| matches!(code, Code::InvalidQuery | Code::UnknownColumn));
    let fault = Fault::new(code, message).hint(own.map_or_else(|| hint.to_owned(), one_line));
    if matches!(state, "40001" | "40P01" | "55P03") { fault.transient() } else { fault }
}

/// At login, 55000 is a database that has been closed with `ALLOW_CONNECTIONS false`.
pub(super) fn login_fault(error: Error) -> Fault {
    let is_closed = error.code().is_some_and(|code| code.code() == "55000");
    let fault = fault(error);
    if !is_closed {
        return fault;
    }
    Fault::new(Code::Unavailable, fault.message).hint("let the database allow connections again")
}

pub(super) fn fault(error: Error) -> Fault {
    if let Some(error) = error.as_db_error() {
        return refused(error.code().code(), error.message(), error.detail(), error.hint());
    }
    let cause = error.source();
    let message = cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
    let io = cause.and_then(|cause| cause.downcast_ref::<std::io::Error>());
    let is_tls = io.and_then(|io| io.get_ref()).is_some_and(|inner| inner.is::<rustls::Error>());
    // The driver tells its kinds of error apart only in words.
    let says = |words: &str| message.contains(words);
    let (code, hint) = if is_tls || says("does not support TLS") {
        (Code::InvalidOption, UNTRUSTED)
    } else if says("password missing") || says("authentication error") {
        (Code::AccessDenied, "give `password`; the server must ask for SCRAM, MD5 or a plain one")
    } else if says("error encoding message") || says("parameters but got") {
        (Code::InvalidQuery, "check the statement's parameters, and that it holds no U+0000")
    } else {
        (Code::Unavailable, AWAY)
    };
    Fault::new(code, one_line(&message)).hint(hint)
}

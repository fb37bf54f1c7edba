//! The server's errors and warnings, by number.

use mysql_async::{DriverError, Error, IoError, ServerError};
use seatunnel_api::{Code, Fault, capped};

pub(super) const UNKNOWN_DATABASE: u16 = 1049;
pub(super) const UNKNOWN_SESSION: u16 = 1094;
pub(super) const UNKNOWN_ZONE: u16 = 1298;
pub(super) const OVERFLOW: u16 = 1690;

const WIDEN: &str =
    "change the column so that it holds the value, or change the value in a transform";
const RETRY: &str =
    "the job tries again as `job.retry.times` allows; see whether the server is well";

/// The number of the server's error, if it is one.
pub(super) fn number(error: &Error) -> Option<u16> {
    if let Error::Server(error) = error { Some(error.code) } else { None }
}

/// Whether a write with this warning has stored another value than it was given.
pub(super) fn changes_written_value(warning: u16) -> bool {
    matches!(warning, 1048 | 1263..=1265 | 1292 | 1299..=1301 | 1364..=1367 | 1406 | 1411 | 1977)
}

/// Whether a query with this warning has given less than a whole value.
pub(super) fn changes_read_value(warning: u16) -> bool {
    matches!(warning, 1260 | 1300 | 1301 | 1977)
}

fn classify(number: u16, state: &str) -> (Code, &'static str) {
    use Code::{AccessDenied, BadData, InvalidOption, InvalidQuery, LimitExceeded, Unavailable};
    match number {
        1045 | 1698 => (AccessDenied, "check `username` and `password`, and the account's host"),
        1130 => (AccessDenied, "create the account for the address that the job connects from"),
        1820 | 1862 | 3118 | 3955 | 4151 => {
            (AccessDenied, "unlock the account, or renew its password")
        }
        1044 | 1142 | 1143 | 1227 | 1370 => (AccessDenied, "grant the privilege to the account"),
        1095 => (AccessDenied, "use the account of the earlier attempt, or end its session"),
        3159 => (InvalidOption, "the server demands TLS: add sslMode=REQUIRED to the URL"),
        UNKNOWN_DATABASE => (InvalidOption, "create the database, or correct its name"),
        1046 => (InvalidOption, "name a database in the URL, or before the table"),
        1146 | 1051 | 1109 => (Code::SchemaMismatch, "create the table, or correct its name"),
        1054 => {
            (Code::UnknownColumn, "correct the name; if the column was dropped, run the job again")
        }
        1040 | 1203 | 1226 => {
            (Unavailable, "lower `parallelism`, or let the server take more connections")
        }
        1129 => (Unavailable, "the server has blocked this address; flush its host cache"),
        1461 => (Unavailable, "raise the server's max_prepared_stmt_count"),
        3032 => (Unavailable, "turn the server's offline_mode off, or point the URL at another"),
        3100 | 3796 => (
            Unavailable,
            "see whether the server is online in its group, and whether the transaction is within \
             group_replication_transaction_size_limit",
        ),
        1290 | 1792 | 1836 | 1874 => (Unavailable, "point the URL at a server that takes writes"),
        3 | 1021 | 1026 | 1114 | 1878 | 3675 => (Unavailable, "free some of the server's disk"),
        5 | 1037 | 1041 | 1135 => (Unavailable, "give the server more memory, or less to do"),
        1205 | 1213 | 1020 | 1412 | 3101 => {
            (Unavailable, "see what else locks these rows or this table")
        }
        1047 | 1053 | 1152 | 1158..=1161 | 1184 | 1317 | 1927 | 4031 => (Unavailable, RETRY),
        1030 | 1180 | 1615 | 1637 | 3169 => (Unavailable, RETRY),
        // MySQL Router and ProxySQL answer so while they have no server.
        2002 | 2003 | 2006 | 2013 | 9001 => (Unavailable, RETRY),
        1969 | 3024 => {
            (Unavailable, "raise the server's time limit for statements in sessionVariables")
        }
        1153 | 1301 => (LimitExceeded, "raise the server's max_allowed_packet"),
        1197 => {
            (LimitExceeded, "raise the server's max_binlog_cache_size, or checkpoint more often")
        }
        1260 => (BadData, "raise group_concat_max_len in the URL's sessionVariables"),
        1062 | 1586 => (
            BadData,
            "set `primary_keys` to upsert by that key, or empty the table with `data_save_mode`",
        ),
        1216 | 1217 | 1451 | 1452 => {
            (BadData, "load parents first, or add sessionVariables=foreign_key_checks=0 to the URL")
        }
        1048 | 1263 | 1364 => {
            (BadData, "allow nulls in the column, or give it a value in a transform")
        }
        1299 => (BadData, "the connection's zone skips that hour; set connectionTimeZone=UTC"),
        1300 | 1366 | 1977 | 3988 => {
            (BadData, "check the value; text that the column's character set lacks needs utf8mb4")
        }
        1264 | 1265 | 1292 | 1406 | 1416 | 3140 | 3819 | 4025 => (BadData, WIDEN),
        1069 | 1070 => (LimitExceeded, "create the table yourself, with fewer or shorter keys"),
        1071 | 1117 | 1118 => {
            (LimitExceeded, "create the table yourself, with fewer or narrower columns")
        }
        1173 | 3750 => (InvalidQuery, "the server demands a key: set `primary_keys`"),
        _ if state.starts_with("08") => (Unavailable, RETRY),
        _ if state.starts_with("22") || state.starts_with("23") => (BadData, WIDEN),
        _ => (InvalidQuery, "try the statement in the server's own client"),
    }
}

/// An error, or a warning that is as bad as one.
pub(super) fn from_server(number: u16, state: &str, message: &str) -> Fault {
    let (code, hint) = classify(number, state);
    let line = message.split_whitespace().collect::<Vec<_>>().join(" ");
    let fault =
        Fault::new(code, format!("{} (MySQL error {number})", capped(&line, 400))).hint(hint);
    if matches!(number, 1205 | 1213 | 1020 | 1412 | 3101) { fault.transient() } else { fault }
}

/// The failure of TLS that `error` is, if it is one.
pub(super) fn tls_cause(error: &Error) -> Option<&rustls::Error> {
    let Error::Io(IoError::Io(error)) = error else { return None };
    error.get_ref()?.downcast_ref()
}

pub(super) fn fault(error: Error) -> Fault {
    let invalid = |message: String| Fault::new(Code::InvalidOption, message);
    match tls_cause(&error) {
        Some(cause @ rustls::Error::InvalidCertificate(_)) => {
            return invalid(format!("the server's certificate is not trusted: {cause}")).hint(
                "name its authority's PEM file in the URL's sslCa, and use a host name that it lists",
            );
        }
        Some(cause @ (rustls::Error::AlertReceived(_) | rustls::Error::PeerIncompatible(_))) => {
            return invalid(format!("TLS fails: {cause}")).hint(
                "check sslCert and sslKey; a server without TLS 1.2 and ECDHE needs sslMode=DISABLED",
            );
        }
        _ => {}
    }
    match error {
        Error::Server(ServerError { code, state, message }) => from_server(code, &state, &message),
        Error::Io(IoError::Tls(cause)) => invalid(format!("TLS cannot be set up: {cause}"))
            .hint("check the host's name, and the files of sslCa, sslCert and sslKey"),
        Error::Io(IoError::Io(cause)) => Fault::new(Code::Unavailable, cause.to_string())
            .hint("check the URL's host and port, and that the server is up"),
        Error::Driver(DriverError::NoClientSslFlagFromServer) => {
            invalid("the server offers no TLS, and the URL demands it".into())
                .hint("turn TLS on in the server, or set sslMode=PREFERRED")
        }
        Error::Driver(DriverError::CleartextPluginDisabled) => {
            invalid("the account needs its password sent as it is".into())
                .hint("set sslMode=VERIFY_IDENTITY, or REQUIRED, so that it is encrypted")
        }
        Error::Driver(DriverError::UnknownAuthPlugin { name }) => unknown_plugin(&name),
        Error::Driver(DriverError::MysqlOldPasswordDisabled) => {
            unknown_plugin("mysql_old_password")
        }
        Error::Driver(DriverError::LocalInfile(_)) => {
            Fault::new(Code::Unsupported, "the server asks for a local file, and none is ever sent")
                .hint("read the file with a LocalFile source instead of LOAD DATA LOCAL")
        }
        Error::Driver(DriverError::PacketTooLarge) => {
            from_server(1153, "", "a packet is too large")
        }
        Error::Driver(DriverError::Params(_) | DriverError::MixedParams) => {
            Fault::new(Code::InvalidQuery, "the statement has a parameter that nothing fills")
                .hint("remove it, or put it in quotes")
        }
        // Its text would quote the packet.
        Error::Driver(DriverError::UnexpectedPacket { .. }) => {
            Fault::new(Code::Unavailable, "the server's answer is not in MySQL's protocol")
                .hint("check the URL's host and port")
        }
        other => Fault::new(Code::Unavailable, other.to_string()).hint(RETRY),
    }
}

pub(super) fn unknown_plugin(name: &str) -> Fault {
    Fault::new(Code::Unsupported, format!("the account authenticates with {name}"))
        .hint("use an account with caching_sha2_password or mysql_native_password")
}

//! A replication connection, which the driver does not offer.

use std::io;
use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use postgres_protocol::message::frontend;
use rustls::pki_types::ServerName;
use seatunnel_api::{Code, Fault};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::login;
use super::message::garbled;
use crate::dialect::{Host, TlsMode};
use crate::postgres::errors::{AWAY, UNTRUSTED, refused};
use crate::postgres::url::{PORT, Server, address};

/// A tag and a length.
pub(super) const HEADER: usize = 5;

/// No answer before the stream comes near it.
const LARGEST_ANSWER: usize = 1 << 20;

/// While it passes over a transaction's changes to other tables, the server answers only at half
/// of this time-out, and the stream counts as lost after a minute of silence.
const ANSWER_IN_TIME: &str = "SELECT set_config('wal_sender_timeout', '60s', false) \
    WHERE current_setting('wal_sender_timeout')::interval > '60s'";

trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

pub(super) struct Wire {
    socket: Box<dyn Socket>,
    /// What has arrived and has not been taken.
    pub(super) input: BytesMut,
}

pub(super) fn lost(why: impl std::fmt::Display) -> Fault {
    Fault::new(Code::Unavailable, format!("the replication connection failed: {why}")).hint(AWAY)
}

fn untrusted(why: impl std::fmt::Display) -> Fault {
    Fault::new(Code::InvalidOption, format!("no TLS session: {why}")).hint(UNTRUSTED)
}

/// The tag and the whole length of the first message, once its header is there.
#[inline]
pub(super) fn header(bytes: &[u8]) -> Result<Option<(u8, usize)>, Fault> {
    let Some([tag, length @ ..]) = bytes.first_chunk::<HEADER>() else { return Ok(None) };
    let length = (u32::from_be_bytes(*length) as usize).saturating_add(1);
    if length < HEADER { Err(garbled()) } else { Ok(Some((*tag, length))) }
}

/// What an `ErrorResponse` says.
pub(super) fn complaint(body: &[u8]) -> Fault {
    let field = |tag: u8| {
        let found = body.split(|byte| *byte == 0).find_map(|field| field.strip_prefix(&[tag]));
        found.map(String::from_utf8_lossy)
    };
    let (state, message) = (field(b'C').unwrap_or_default(), field(b'M').unwrap_or_default());
    let fault = refused(&state, &message, field(b'D').as_deref(), field(b'H').as_deref());
    match &*state {
        // The slot, the publication or a file of the log has gone.
        "42704" | "55000" | "58P01" => super::slot::state_lost(fault.message),
        _ => fault,
    }
}

impl Wire {
    /// Connects under the name `label`, with the settings that every session has.
    pub(super) async fn open(
        server: &Server,
        host: &Host,
        database: &str,
        label: &str,
    ) -> Result<Self, Fault> {
        let open = async {
            let (socket, certificate) = Self::connect(server, host).await?;
            let mut wire = Self { socket, input: BytesMut::new() };
            let parameters = [
                ("user", server.config.get_user().unwrap_or_default()),
                ("database", database),
                ("replication", "database"),
                ("client_encoding", "UTF8"),
                ("application_name", label),
                ("options", server.config.get_options().unwrap_or_default()),
            ];
            wire.send(|out| frontend::startup_message(parameters, out)).await?;
            login::log_in(&mut wire, server, certificate.as_deref()).await?;
            wire.until(b'Z').await?;
            // Older servers take one statement at a time here.
            for statement in &server.setup {
                wire.execute(statement).await?;
            }
            wire.execute(ANSWER_IN_TIME).await?;
            Ok(wire)
        };
        let opened = tokio::time::timeout(server.timeout, open).await;
        let opened = opened.unwrap_or_else(|_| {
            Err(lost(format!("no answer within {} s", server.timeout.as_secs())))
        });
        opened.map_err(|fault: Fault| fault.context(format!("cannot connect to {}", address(host))))
    }

    /// A socket, and the server's certificate if it is encrypted.
    async fn connect(
        server: &Server,
        host: &Host,
    ) -> Result<(Box<dyn Socket>, Option<Vec<u8>>), Fault> {
        let mut socket =
            TcpStream::connect((&*host.name, host.port.unwrap_or(PORT))).await.map_err(lost)?;
        socket.set_nodelay(true).map_err(lost)?;
        if server.tls.mode == TlsMode::Disable {
            return Ok((Box::new(socket), None));
        }
        let mut request = BytesMut::new();
        frontend::ssl_request(&mut request);
        socket.write_all(&request).await.map_err(lost)?;
        if socket.read_u8().await.map_err(lost)? != b'S' {
            return match server.tls.mode {
                TlsMode::Prefer => Ok((Box::new(socket), None)),
                _ => Err(untrusted("the server does not offer one")),
            };
        }
        let name = ServerName::try_from(host.name.clone()).map_err(untrusted)?;
        let connector = TlsConnector::from(Arc::new(server.tls.client_config()?));
        // The server writes a record for each row, and rustls would read a few at a time.
        let socket = tokio::io::BufReader::with_capacity(64 << 10, socket);
        let socket = connector.connect(name, socket).await.map_err(|error| {
            let is_tls = error.get_ref().is_some_and(|inner| inner.is::<rustls::Error>());
            if is_tls { untrusted(error) } else { lost(error) }
        })?;
        let certificate = socket.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let certificate = certificate.map(|certificate| certificate.to_vec());
        Ok((Box::new(socket), certificate))
    }

    pub(super) async fn send(
        &mut self,
        encode: impl FnOnce(&mut BytesMut) -> io::Result<()>,
    ) -> Result<(), Fault> {
        let mut out = BytesMut::new();
        encode(&mut out).map_err(|error| {
            Fault::new(Code::InvalidOption, format!("cannot write to the server: {error}"))
                .hint("remove the character U+0000 from the source's options")
        })?;
        self.socket.write_all(&out).await.map_err(lost)?;
        self.socket.flush().await.map_err(lost)
    }

    /// Adds to the input, with room for at least so many bytes. Dropping this loses nothing.
    pub(super) async fn fill(&mut self, room: usize) -> Result<(), Fault> {
        self.input.reserve(room);
        match self.socket.read_buf(&mut self.input).await.map_err(lost)? {
            0 => Err(lost("the server has closed it")),
            _ => Ok(()),
        }
    }

    /// The content of the next message with this tag.
    pub(super) async fn until(&mut self, wanted: u8) -> Result<Bytes, Fault> {
        loop {
            match header(&self.input)? {
                Some((_, LARGEST_ANSWER..)) => return Err(garbled()),
                Some((tag, length)) if length <= self.input.len() => {
                    let mut body = self.input.split_to(length).freeze();
                    body.advance(HEADER);
                    match tag {
                        b'E' => return Err(complaint(&body)),
                        _ if tag == wanted => return Ok(body),
                        b'Z' => return Err(garbled()),
                        _ => {}
                    }
                }
                _ => self.fill(4096).await?,
            }
        }
    }

    pub(super) async fn execute(&mut self, sql: &str) -> Result<(), Fault> {
        self.send(|out| frontend::query(sql, out)).await?;
        self.until(b'Z').await.map(drop)
    }

    /// Runs a command that turns the connection into a stream.
    pub(super) async fn stream(&mut self, command: &str) -> Result<(), Fault> {
        self.send(|out| frontend::query(command, out)).await?;
        self.until(b'W').await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use seatunnel_api::{Diagnostics, Location};
    use seatunnel_test_servers::{PASSWORD, Postgres, Server as _, USER};

    use super::{Server, Wire};
    use crate::dialect::Settings;

    #[tokio::test]
    async fn the_server_is_made_to_answer_before_it_counts_as_silent() {
        for (given, expected) in [("10min", "1min"), ("1d", "1min"), ("5s", "5s"), ("0", "0")] {
            let url = format!(
                "{}?user={USER}&password={PASSWORD}&connectTimeout=120\
                 &options=-c%20wal_sender_timeout={given}",
                Postgres::shared().url("postgres")
            );
            let mut settings = Settings::parse(&url, &Location::at_path("url")).unwrap();
            let server = Server::new(&mut settings, &mut Diagnostics::new()).unwrap();
            let mut wire = Wire::open(&server, &settings.hosts[0], "postgres", "t").await.unwrap();
            let check =
                format!("SELECT 1 / (current_setting('wal_sender_timeout') = '{expected}')::int");
            assert_eq!(wire.execute(&check).await, Ok(()), "{given}");
        }
    }
}

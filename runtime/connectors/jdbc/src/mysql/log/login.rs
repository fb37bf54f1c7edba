//! Opening a connection for the log, to a host that the driver has just reached.

use std::sync::Arc;

use aws_lc_rs::digest::{self, Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256};
use aws_lc_rs::rsa::{OAEP_SHA1_MGF1SHA1, OaepPublicEncryptingKey, PublicEncryptingKey};
use mysql_async::consts::CapabilityFlags as Can;
use mysql_async::{DriverError, Error};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{ServerName, SubjectPublicKeyInfoDer};
use seatunnel_api::{Fault, Secret};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::cursor::Cursor;
use super::packets::{Packets, Wire, lost};
use crate::dialect::TlsMode;
use crate::mysql::errors;
use crate::mysql::url::Config;

const NATIVE: &[u8] = b"mysql_native_password";
const CACHING: &[u8] = b"caching_sha2_password";
const CLEAR: &[u8] = b"mysql_clear_password";
const NONCE_BYTES: usize = 20;
const UTF8MB4: u8 = 45;

struct Greeting {
    offers_tls: bool,
    nonce: Vec<u8>,
    plugin: &'static [u8],
}

impl Greeting {
    fn parse(message: &[u8]) -> Result<Self, Fault> {
        let mut fields = Cursor(message);
        fields.byte()?;
        fields.terminated();
        fields.take(4)?;
        let first = fields.take(8)?;
        fields.byte()?;
        let offered = Can::from_bits_truncate(u16::from_le_bytes(fields.array()?).into());
        fields.take(16)?;
        let nonce = [first, fields.take(NONCE_BYTES - 8)?].concat();
        fields.terminated();
        // The server asks again if the account has another plugin.
        let plugin = if fields.terminated() == CACHING { CACHING } else { NATIVE };
        Ok(Self { offers_tls: offered.contains(Can::CLIENT_SSL), nonce, plugin })
    }
}

fn masked(bytes: &[u8], mask: &[u8]) -> Vec<u8> {
    bytes.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect()
}

fn hash(algorithm: &'static Algorithm, parts: &[&[u8]]) -> Vec<u8> {
    digest::digest(algorithm, &parts.concat()).as_ref().to_vec()
}

fn proof(plugin: &[u8], nonce: &[u8], password: &[u8], mode: TlsMode) -> Result<Vec<u8>, Fault> {
    let algorithm = match plugin {
        NATIVE => &SHA1_FOR_LEGACY_USE_ONLY,
        CACHING => &SHA256,
        CLEAR if mode >= TlsMode::Require => return Ok([password, &[0]].concat()),
        CLEAR => return Err(errors::fault(Error::Driver(DriverError::CleartextPluginDisabled))),
        _ => return Err(errors::unknown_plugin(&String::from_utf8_lossy(plugin))),
    };
    if password.is_empty() {
        return Ok(Vec::new());
    }
    let once = hash(algorithm, &[password]);
    let twice = hash(algorithm, &[&once]);
    let parts: [&[u8]; 2] = if plugin == NATIVE { [nonce, &twice] } else { [&twice, nonce] };
    Ok(masked(&once, &hash(algorithm, &parts)))
}

fn encrypted(pem: &[u8], secret: &[u8]) -> Option<Vec<u8>> {
    let key = PublicEncryptingKey::from_der(&SubjectPublicKeyInfoDer::from_pem_slice(pem).ok()?);
    let key = OaepPublicEncryptingKey::new(key.ok()?).ok()?;
    let mut room = vec![0; key.ciphertext_size()];
    Some(key.encrypt(&OAEP_SHA1_MGF1SHA1, secret, &mut room, None).ok()?.to_vec())
}

pub(super) async fn login(config: &Config, (host, port): &(String, u16)) -> Result<Wire, Fault> {
    let socket = TcpStream::connect((host.as_str(), *port)).await.map_err(lost)?;
    socket.set_nodelay(true).map_err(lost)?;
    let mut wire = Wire { socket: Box::new(socket), packets: Packets::default() };
    let greeting = Greeting::parse(&wire.receive().await?);
    let Greeting { offers_tls, mut nonce, plugin } =
        greeting.map_err(|_| lost("the answer is not in MySQL's protocol"))?;
    let mode = config.tls.mode;
    if !offers_tls && mode >= TlsMode::Require {
        return Err(errors::fault(Error::Driver(DriverError::NoClientSslFlagFromServer)));
    }
    let is_encrypted = offers_tls && mode != TlsMode::Disable;
    let mut abilities = Can::CLIENT_LONG_PASSWORD
        | Can::CLIENT_PROTOCOL_41
        | Can::CLIENT_SECURE_CONNECTION
        | Can::CLIENT_PLUGIN_AUTH;
    abilities.set(Can::CLIENT_SSL, is_encrypted);
    let most_bytes = (1_u32 << 30).to_le_bytes();
    let hello = [&abilities.bits().to_le_bytes()[..], &most_bytes, &[UTF8MB4], &[0; 23]].concat();
    if is_encrypted {
        wire.reply(&hello).await?;
        let connector = TlsConnector::from(Arc::new(config.tls.client_config()?));
        let name = ServerName::try_from(host.clone()).map_err(lost)?;
        let socket = connector.connect(name, wire.socket).await;
        wire.socket = Box::new(socket.map_err(|error| errors::fault(error.into()))?);
        // Nothing that came in the clear may pass for part of the encrypted stream.
        wire.packets.discard();
    }

    let password = config.password.as_ref().map(Secret::expose).transpose()?;
    let password = password.unwrap_or_default().as_bytes();
    let user = config.user.as_deref().unwrap_or_default().as_bytes();
    let first = proof(plugin, &nonce, password, mode)?;
    wire.reply(&[&hello, user, &[0, first.len() as u8], &first, plugin, &[0]].concat()).await?;
    // At most: another plugin, a demand for the password itself, the server's key, and the verdict.
    for _ in 0..4 {
        let answer = match wire.receive().await?.as_slice() {
            [0, ..] => return Ok(wire),
            [0xfe, switch @ ..] => {
                let mut switch = Cursor(switch);
                let plugin = switch.terminated();
                nonce = switch.0.iter().copied().take(NONCE_BYTES).collect();
                proof(plugin, &nonce, password, mode)?
            }
            [1, 3] => continue,
            [1, 4] if is_encrypted => [password, &[0]].concat(),
            [1, 4] => vec![2],
            [1, key @ ..] => encrypted(key, &masked(&[password, &[0]].concat(), &nonce))
                .ok_or_else(|| lost("the server's RSA key cannot encrypt the password"))?,
            _ => break,
        };
        wire.reply(&answer).await?;
    }
    Err(lost("the login does not follow MySQL's protocol"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use seatunnel_api::Location;
    use seatunnel_fuzz::fuzz;
    use seatunnel_test_servers::{MariaDb, MySql, MySqlFamily, Server, unique_name};

    use super::*;
    use crate::dialect::Settings;
    use crate::mysql::log::tests::seeded;

    /// The driver's login fills the server's cache, so a job seldom gets to the longer exchanges.
    #[tokio::test]
    async fn a_first_login_works_with_and_without_tls() {
        let servers: [&MySqlFamily; 2] = [MySql::shared(), MariaDb::shared()];
        for (server, tls) in servers.into_iter().flat_map(|s| [(s, "DISABLED"), (s, "REQUIRED")]) {
            let user = unique_name();
            server.sql("mysql", &format!("CREATE USER {user} IDENTIFIED BY 'right'"));
            for (password, is_right) in [("wrong", false), ("right", true), ("right", true)] {
                let url =
                    format!("{}?sslMode={tls}&user={user}&password={password}", server.url(""));
                let mut settings = Settings::parse(&url, &Location::at_path("url")).unwrap();
                let config = Config::take(&mut settings, &mut Default::default()).unwrap();
                let refusal = login(&config, &config.hosts[0]).await.err().map(|fault| fault.code);
                assert_eq!(refusal, (!is_right).then_some(seatunnel_api::Code::AccessDenied));
            }
        }
    }

    #[test]
    fn a_password_goes_in_the_clear_only_where_tls_is_demanded() {
        assert!(proof(CLEAR, b"", b"word", TlsMode::Prefer).is_err());
        assert_eq!(proof(CLEAR, b"", b"word", TlsMode::Require).unwrap(), b"word\0");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_greeting_has_a_whole_nonce_or_fails(bytes in any::<Vec<u8>>()) {
            let greeting = Greeting::parse(&bytes).ok();
            prop_assert!(greeting.is_none_or(|greeting| greeting.nonce.len() == NONCE_BYTES));
            prop_assert!(encrypted(&bytes, b"word").is_none());
        }
    }

    #[test]
    fn fuzz_greetings() {
        let parts: [&[u8]; 5] =
            [b"\n8.4.0\0\x01\0\0\0abcdefgh\0\xff\xff", &[0; 16], b"ijklmnopqrst\0", CACHING, b"\0"];
        fuzz([parts.concat()], Greeting::parse);
    }
}

//! The parameters of a `jdbc:postgresql:` URL, and connecting by them.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::Duration;

use seatunnel_api::{Code, Diagnostic, Diagnostics, Fault, Secret, async_trait};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::Session;
use super::errors::{AWAY, login_fault};
use super::literal;
use crate::dialect::{Connection, Connector, Host, Settings, Tls, TlsMode};

pub(super) const PORT: u16 = 5432;

/// They tune the Java driver, or ask for what is always so here.
const HARMLESS: &str = "adaptiveFetch allowEncodingChanges assumeMinServerVersion autoReconnect \
    autosave binaryTransfer binaryTransferDisable binaryTransferEnable cancelSignalTimeout \
    characterEncoding charSet cleanupSavepoints databaseMetadataCacheFields \
    databaseMetadataCacheFieldsMiB defaultRowFetchSize disableColumnSanitiser hostRecheckSeconds \
    loggerFile loggerLevel logServerErrorDetail logUnclosedConnections maxResultBuffer \
    preferQueryMode preparedStatementCacheQueries preparedStatementCacheSizeMiB prepareThreshold \
    protocolVersion readOnly readOnlyMode receiveBufferSize reWriteBatchedInserts \
    rewriteBatchedStatements sendBufferSize sslResponseTimeout stringtype tcpKeepAlive tcpNoDelay \
    unknownLength useUnicode";

/// They name Java classes or key stores, without which the connection would be another.
const REFUSED: &str = "authenticationPluginClassName socketFactory sslhostnameverifier \
    sslpassword sslpasswordcallback";

/// The text of values depends on these.
const PINNED: &str = "SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres; \
    SET extra_float_digits = 3; SET bytea_output = hex; SET xmloption = content; \
    SET array_nulls = on; SET standard_conforming_strings = on; \
    SET default_transaction_isolation = 'read committed'; SET client_min_messages = error";

/// These hold unless the URL's `options` set them. A reader may wait long for a slow sink.
const DEFAULTS: [(&str, &str); 3] =
    [("timezone", "UTC"), ("statement_timeout", "0"), ("idle_in_transaction_session_timeout", "0")];

/// `targetServerType`.
#[derive(Clone, Copy, Default)]
struct Wanted {
    is_primary: Option<bool>,
    insists: bool,
}

pub(super) struct Server {
    hosts: Vec<Host>,
    /// All but the host, the database and the password.
    pub(super) config: Config,
    database: Option<String>,
    pub(super) password: Option<Secret>,
    pub(super) tls: Tls,
    pub(super) timeout: Duration,
    wanted: Wanted,
    balances: bool,
    /// What each session runs first.
    pub(super) setup: Vec<String>,
    pub(super) read_as_text: Vec<String>,
}

struct Reader<'a> {
    settings: &'a mut Settings,
    errors: Diagnostics,
}

impl Reader<'_> {
    fn take(&mut self, name: &str) -> Option<String> {
        self.settings.parameters.take(name)
    }

    fn refuse(&mut self, code: Code, name: &str, why: &str, hint: impl Into<String>) {
        let message = format!("the URL's parameter `{name}` {why}");
        self.errors.push(Diagnostic::error(code, &self.settings.location, message).hint(hint));
    }

    fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Option<T> {
        let value = self.take(name)?;
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&value));
        if chosen.is_none() {
            let words: Vec<_> = choices.iter().map(|c| c.0).filter(|w| !w.is_empty()).collect();
            let hint = format!("write one of {}", words.join(", "));
            self.refuse(Code::InvalidOption, name, "has an unknown value", hint);
        }
        chosen.map(|(_, meaning)| *meaning)
    }

    fn flag(&mut self, name: &str) -> bool {
        self.choice(name, &[("true", true), ("false", false), ("", true)]).unwrap_or(false)
    }

    /// Zero is no limit of the URL's own.
    fn seconds(&mut self, name: &str) -> Option<Duration> {
        let seconds = self.take(name)?.parse::<u32>();
        if seconds.is_err() {
            self.refuse(Code::InvalidOption, name, "is not a number", "give whole seconds");
        }
        seconds.ok().filter(|n| *n > 0).map(|n| Duration::from_secs(n.min(2_000_000).into()))
    }

    fn tls(&mut self) -> Tls {
        use TlsMode::{Disable, Prefer, Require, VerifyCa, VerifyFull};
        let implied = if self.flag("ssl") { VerifyFull } else { Prefer };
        let modes = [
            ("disable", Disable),
            ("allow", Prefer),
            ("prefer", Prefer),
            ("require", Require),
            ("verify-ca", VerifyCa),
            ("verify-full", VerifyFull),
        ];
        let mode = self.choice("sslmode", &modes).unwrap_or(implied);
        let factories = [
            ("org.postgresql.ssl.LibPQFactory", VerifyFull),
            ("org.postgresql.ssl.DefaultJavaSSLFactory", VerifyFull),
            ("org.postgresql.ssl.NonValidatingFactory", Require),
        ];
        let mode = mode.min(self.choice("sslfactory", &factories).unwrap_or(VerifyFull));
        let mut path = |name| self.take(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let (authorities, chain, key) = (path("sslrootcert"), path("sslcert"), path("sslkey"));
        if chain.is_some() != key.is_some() {
            let name = if chain.is_some() { "sslkey" } else { "sslcert" };
            self.refuse(
                Code::MissingOption,
                name,
                "is missing",
                "give both `sslcert` and `sslkey`",
            );
        }
        Tls { mode, authorities, identity: chain.zip(key) }
    }

    fn wanted(&mut self) -> Wanted {
        let of = |is_primary, insists| Wanted { is_primary: Some(is_primary), insists };
        let kinds = [
            ("any", Wanted::default()),
            ("primary", of(true, true)),
            ("master", of(true, true)),
            ("secondary", of(false, true)),
            ("slave", of(false, true)),
            ("preferPrimary", of(true, false)),
            ("preferSecondary", of(false, false)),
            ("preferSlave", of(false, false)),
        ];
        self.choice("targetServerType", &kinds).unwrap_or_default()
    }
}

impl Server {
    pub(super) fn new(
        settings: &mut Settings,
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostics> {
        let mut url = Reader { settings, errors: Diagnostics::new() };
        for name in HARMLESS.split(' ') {
            url.take(name);
        }
        for name in REFUSED.split(' ') {
            if url.take(name).is_some() {
                let hint = "connect directly, with a password or with certificates and an unencrypted key in PEM";
                url.refuse(Code::Unsupported, name, "needs the Java driver", hint);
            }
        }
        let tls = url.tls();
        if tls.authorities.is_some() && tls.mode < TlsMode::VerifyCa {
            let message = "`sslrootcert` is not used, since this `sslmode` accepts any certificate";
            let warning = Diagnostic::warning(Code::IgnoredOption, &url.settings.location, message);
            warnings.push(warning.hint("add `sslmode=verify-full`"));
        }

        let mut config = Config::new();
        config.ssl_mode(match tls.mode {
            TlsMode::Disable => SslMode::Disable,
            TlsMode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        config.channel_binding(
            url.choice("channelBinding", &bindings).unwrap_or(ChannelBinding::Prefer),
        );
        config.application_name(url.take("ApplicationName").unwrap_or_else(|| "seatunnel".into()));
        config.keepalives_idle(Duration::from_secs(30));
        config.keepalives_interval(Duration::from_secs(10)).keepalives_retries(3);
        if let Some(timeout) = url.seconds("socketTimeout") {
            config.tcp_user_timeout(timeout);
        }
        // The Java driver decodes a URL as a form, in which `+` is a space.
        let options =
            url.take("options").unwrap_or_default().replace("-c+", "-c ").replace("+-", " -");
        let mut setup: Vec<_> = PINNED.split("; ").map(str::to_owned).collect();
        for (name, value) in
            DEFAULTS.iter().filter(|(name, _)| !options.to_lowercase().contains(name))
        {
            setup.push(format!("SET {name} = '{value}'"));
        }
        if !options.is_empty() {
            config.options(options);
        }
        if let Some(path) = url.take("currentSchema") {
            setup.push(format!("SELECT set_config('search_path', {}, false)", literal(&path)));
        }
        let timeout = url.seconds("connectTimeout").max(url.seconds("loginTimeout"));
        let read_as_text = url.take("readAsText").unwrap_or_default();
        let (wanted, balances) = (url.wanted(), url.flag("loadBalanceHosts"));

        let Reader { settings, errors } = url;
        // Without one, the driver would send the name of the process's own account.
        config.user(settings.user.as_deref().unwrap_or("postgres"));
        errors.or(Self {
            hosts: settings.hosts.clone(),
            config,
            database: settings.database.clone(),
            password: settings.password.clone(),
            tls,
            timeout: timeout.unwrap_or(settings.connect_timeout),
            wanted,
            balances,
            setup,
            read_as_text: read_as_text.split(',').map(|name| name.trim().to_owned()).collect(),
        })
    }

    /// Among several hosts, it takes only the primary.
    pub(super) fn on_primary(mut self) -> Self {
        if self.hosts.len() > 1 {
            self.wanted = Wanted { is_primary: Some(true), insists: true };
        }
        self
    }

    /// A session, and whether its server is of the kind that is wanted.
    async fn open(&self, host: &Host, database: Option<&str>) -> Result<(Session, bool), Fault> {
        let mut config = self.config.clone();
        config.host(&host.name).port(host.port.unwrap_or(PORT));
        if let Some(database) = database.or(self.database.as_deref()) {
            config.dbname(database);
        }
        if let Some(password) = &self.password {
            config.password(password.expose()?);
        }
        let tls = MakeRustlsConnect::new(self.tls.client_config()?);
        let (client, socket) = config.connect(tls).await.map_err(login_fault)?;
        let mut session = Session::new(client, socket, self.read_as_text.clone());
        session.execute(&self.setup.join("; ")).await?;
        let Some(is_primary) = self.wanted.is_primary else { return Ok((session, true)) };
        let writes =
            session.query("SHOW transaction_read_only").await? == [[Some("off".to_owned())]];
        Ok((session, writes == is_primary))
    }
}

pub(super) fn address(host: &Host) -> String {
    let (name, port) = (&host.name, host.port.unwrap_or(PORT));
    if name.contains(':') { format!("[{name}]:{port}") } else { format!("{name}:{port}") }
}

#[async_trait]
impl Connector for Server {
    fn address(&self) -> String {
        self.hosts.iter().map(address).collect::<Vec<_>>().join(",")
    }

    async fn connect(&self, database: Option<&str>) -> Result<Box<dyn Connection>, Fault> {
        Ok(Box::new(self.session(database).await?.0))
    }
}

impl Server {
    /// A session with the first host that will do, and that host.
    pub(super) async fn session(&self, database: Option<&str>) -> Result<(Session, &Host), Fault> {
        let mut hosts: Vec<&Host> = self.hosts.iter().collect();
        if self.balances {
            let random = RandomState::new();
            hosts.sort_by_key(|host| random.hash_one((&host.name, host.port)));
        }
        let away = |why: String| Fault::new(Code::Unavailable, why).hint(AWAY);
        let (mut second_best, mut failure) = (None, None::<Fault>);
        for host in hosts {
            let fault = match tokio::time::timeout(self.timeout, self.open(host, database)).await {
                Ok(Ok((session, true))) => return Ok((session, host)),
                Ok(Ok((session, false))) => {
                    second_best.get_or_insert((session, host));
                    away("it is not of the `targetServerType`".to_owned())
                }
                Ok(Err(fault)) => fault,
                Err(_) => away(format!("no answer within {} s", self.timeout.as_secs())),
            };
            // A refusal says more than another host's silence.
            if failure.as_ref().is_none_or(|earlier| earlier.code == Code::Unavailable) {
                failure = Some(fault.context(format!("cannot connect to {}", address(host))));
            }
        }
        match second_best {
            Some(found) if !self.wanted.insists => Ok(found),
            _ => Err(failure.unwrap_or_else(|| Fault::internal("a URL without a host"))),
        }
    }
}

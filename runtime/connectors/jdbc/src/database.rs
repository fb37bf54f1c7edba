//! The database that a source or a sink names, and its idle connections.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use seatunnel_api::options::{FromNode, Located, option};
use seatunnel_api::{
    Code, Diagnostic, Diagnostics, Fault, Location, Node, Place, Secret, TablePath, Usage, options,
};

use crate::DIALECTS;
use crate::dialect::{Connection, Connector, Dialect, Settings, TableInfo, TypeOptions};

options! {
    /// How the source and the sink reach their database.
    pub(crate) struct ConnectionOptions {
        /// The database, as `jdbc:postgresql://host:5432/shop`, `jdbc:mysql://host:3306/shop` or
        /// `jdbc:mariadb://host:3306/shop`, with the parameters of that driver.
        pub(crate) url: Located<String> = option("url").fallback(&["base-url"]);
        /// The class of a JDBC driver. None is loaded: the URL says which database it is.
        driver: Option<Located<String>> = option("driver").forward();
        /// The account.
        username: Option<String> = option("username").fallback(&["user"]).forward();
        /// Its password.
        password: Option<Secret> = option("password").forward();
        /// More parameters of the driver. Those of the URL win.
        properties: Option<Node> = option("properties").forward();
        /// The kind of database, which must agree with the URL.
        dialect: Option<Located<String>> = option("dialect").forward();
        /// A database that only imitates that of the URL. None is supported.
        compatible_mode: Option<Located<String>> = option("compatible_mode").forward();
        /// The seconds within which a connection that has been idle must answer, or be replaced.
        check_seconds: u32 = option("connection_check_timeout_sec").default("30").forward();
        /// Whether MySQL's `tinyint(1)` is read as a boolean.
        int_type_narrowing: Option<bool> = option("int_type_narrowing");
        /// Whether blobs are read as text.
        blob_as_string: bool = option("handle_blob_as_string").default("false");
    }
    refused {
        "use_kerberos" => "use a password or a client certificate",
        "kerberos_principal" => "use a password or a client certificate",
        "kerberos_keytab_path" => "use a password or a client certificate",
    }
    ignored {
        "krb5_path" => "Kerberos is not used",
        "decimal_type_narrowing" => "it applies to Oracle alone",
        "access_key_id" => "it applies to Aurora DSQL alone",
        "secret_access_key" => "it applies to Aurora DSQL alone",
        "region" => "it applies to Aurora DSQL alone",
    }
}

/// The most connections that wait for their next use.
const MOST_IDLE: usize = 16;

type Idle = (Option<String>, Box<dyn Connection>);

pub(crate) struct Database {
    pub(crate) dialect: &'static dyn Dialect,
    /// Where the URL stands in the job.
    pub(crate) location: Location,
    connector: Arc<dyn Connector>,
    check_timeout: Duration,
    idle: Mutex<Vec<Idle>>,
    defaults: OnceLock<(Option<String>, Option<String>)>,
}

fn dialect_of(url: &Located<String>) -> Result<&'static dyn Dialect, Diagnostic> {
    let schemes = DIALECTS.iter().flat_map(|dialect| dialect.schemes());
    let known: Vec<_> = schemes.map(|scheme| format!("jdbc:{scheme}://")).collect();
    let hint = format!("use a URL that starts with one of {}", known.join(", "));
    let Some(scheme) = Settings::scheme_of(url) else {
        return Err(url.error(Code::InvalidOption, "the URL is not a JDBC URL").hint(hint));
    };
    let found = DIALECTS.iter().find(|dialect| dialect.schemes().contains(&scheme.as_str()));
    found.copied().ok_or_else(|| {
        url.error(Code::Unsupported, format!("`jdbc:{scheme}` databases are not supported"))
            .hint(hint)
    })
}

/// Adds the values below `node` that the URL does not give, under their dotted names.
fn add_properties(node: &Node, name: &str, settings: &mut Settings) -> Result<(), Diagnostics> {
    if let Some(entries) = node.as_object() {
        return entries.iter().try_for_each(|(key, node)| {
            let dot = if name.is_empty() { "" } else { "." };
            add_properties(node, &format!("{name}{dot}{key}"), settings)
        });
    }
    match name {
        _ if node.is_null() => {}
        "" => return Err(node.mismatch("an object").into()),
        "password" => drop(settings.password.get_or_insert(Secret::from_node(node)?)),
        "user" => drop(settings.user.get_or_insert(String::from_node(node)?)),
        _ => {
            let value = settings.parameters.take(name).unwrap_or(String::from_node(node)?);
            settings.parameters.set(name, &value);
        }
    }
    Ok(())
}

impl ConnectionOptions {
    /// Reports the options that name another database than the URL does.
    fn disagreements(&self, dialect: &dyn Dialect, warnings: &mut Diagnostics) -> Diagnostics {
        let is_own = |word: &str| {
            let word = word.trim().to_lowercase();
            word.is_empty() || dialect.schemes().iter().any(|scheme| scheme.starts_with(&word))
        };
        let mut found = Diagnostics::new();
        for mode in [&self.dialect, &self.compatible_mode].into_iter().flatten() {
            if !is_own(mode) {
                let message = format!("the dialect `{}` is not supported", mode.value);
                let hint = format!("remove the option if the server is {}", dialect.name());
                found.push(mode.error(Code::Unsupported, message).hint(hint));
            }
        }
        if let Some(driver) = self.driver.as_ref().filter(|driver| {
            !dialect.schemes().iter().any(|scheme| driver.to_lowercase().contains(scheme))
        }) {
            let message = format!(
                "`{}` is not loaded, and the server is taken for {}",
                driver.value,
                dialect.name()
            );
            let warning = Diagnostic::warning(Code::IgnoredOption, &driver.location, message);
            warnings.push(warning.hint("remove `driver`, or correct the URL"));
        }
        found
    }
}

impl Database {
    pub(crate) fn new(
        options: &ConnectionOptions,
        warnings: &mut Diagnostics,
    ) -> Result<Arc<Self>, Diagnostics> {
        let made = Self::with(options, warnings, |dialect, settings, warnings| {
            Ok((dialect.connector(settings, warnings)?.into(), ()))
        });
        made.map(|(database, ())| database)
    }

    /// The database that is reached by the connector which `make` gives, and what else it gives.
    pub(crate) fn with<T>(
        options: &ConnectionOptions,
        warnings: &mut Diagnostics,
        make: impl FnOnce(
            &dyn Dialect,
            &mut Settings,
            &mut Diagnostics,
        ) -> Result<(Arc<dyn Connector>, T), Diagnostics>,
    ) -> Result<(Arc<Self>, T), Diagnostics> {
        let dialect = dialect_of(&options.url)?;
        let location = options.url.location.clone();
        let mut settings = Settings::parse(&options.url, &location)?;
        let mut found = options.disagreements(dialect, warnings);
        settings.user = settings.user.or_else(|| options.username.clone());
        settings.password = settings.password.or_else(|| options.password.clone());
        if let Some(properties) = &options.properties {
            found.take(add_properties(properties, "", &mut settings));
        }
        settings.types = TypeOptions {
            int_type_narrowing: options.int_type_narrowing,
            blob_as_string: options.blob_as_string,
        };
        let Some((connector, more)) = found.take(make(dialect, &mut settings, warnings)) else {
            return Err(found);
        };
        for name in settings.parameters.names() {
            let (which, hint) = if settings.parameters.may_be_secret(name) {
                let hint = "write a `&` in the password as %26, or else remove the parameter";
                ("a parameter after the URL's password".to_owned(), hint)
            } else {
                (format!("the parameter `{name}`"), "remove it from the URL or from `properties`")
            };
            let message = format!("{which} is unknown and has no effect");
            warnings.push(Diagnostic::warning(Code::UnknownOption, &location, message).hint(hint));
        }
        let seconds = if options.check_seconds == 0 { 30 } else { options.check_seconds };
        let database = Arc::new(Self {
            dialect,
            location,
            connector,
            check_timeout: Duration::from_secs(seconds.into()),
            idle: Mutex::default(),
            defaults: OnceLock::new(),
        });
        found.or((database, more))
    }

    /// The database that a session must be in to reach this one. `None` is that of the URL.
    fn session_for<'a>(&self, database: Option<&'a str>) -> Option<&'a str> {
        let own = self.defaults.get().and_then(|(database, _)| database.as_deref());
        database.filter(|_| self.dialect.has_schemas() && database != own)
    }

    /// A new session that reaches the database.
    pub(crate) async fn connect(
        &self,
        database: Option<&str>,
    ) -> Result<Box<dyn Connection>, Fault> {
        self.connector.connect(self.session_for(database)).await
    }

    pub(crate) async fn answers(&self, connection: &mut dyn Connection) -> bool {
        let answer = tokio::time::timeout(self.check_timeout, connection.execute("SELECT 1"));
        matches!(answer.await, Ok(Ok(())))
    }

    /// A session that reaches the database, and that answers.
    pub(crate) async fn lease(&self, database: Option<&str>) -> Result<Lease<'_>, Fault> {
        let database = self.session_for(database).map(str::to_owned);
        let idle = {
            let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
            idle.iter().rposition(|(known, _)| *known == database).map(|at| idle.remove(at))
        };
        if let Some((_, mut connection)) = idle
            && self.answers(&mut *connection).await
        {
            return Ok(Lease { home: self, database, connection });
        }
        let connection = self.connector.connect(database.as_deref()).await?;
        Ok(Lease { home: self, database, connection })
    }

    /// Runs statements in any session that reaches the database.
    pub(crate) async fn execute(&self, database: Option<&str>, sql: &str) -> Result<(), Fault> {
        let mut session = self.lease(database).await?;
        session.execute(sql).await?;
        session.release();
        Ok(())
    }

    pub(crate) async fn query(
        &self,
        database: Option<&str>,
        sql: &str,
    ) -> Result<Vec<Vec<Option<String>>>, Fault> {
        let mut session = self.lease(database).await?;
        let rows = session.query(sql).await?;
        session.release();
        Ok(rows)
    }

    /// The database and the schema of a table that names neither.
    pub(crate) async fn defaults(&self) -> Result<&(Option<String>, Option<String>), Fault> {
        if let Some(known) = self.defaults.get() {
            return Ok(known);
        }
        let mut session = self.lease(None).await?;
        let defaults = session.defaults().await?;
        session.release();
        Ok(self.defaults.get_or_init(|| defaults))
    }

    /// The path with just the parts that the dialect has, from the session where it lacks them.
    pub(crate) async fn complete(&self, path: TablePath) -> Result<TablePath, Fault> {
        let (database, schema) = self.defaults().await?.clone();
        let Some(database) = path.database.or(database) else {
            let message = format!("nothing says which database `{}` is in", path.table);
            return Err(Fault::new(Code::InvalidOption, message)
                .hint("put the database in the URL, or in front of the table's name"));
        };
        let schema = path.schema.or(schema).unwrap_or_else(|| "public".to_owned());
        let schema = self.dialect.has_schemas().then_some(schema);
        Ok(TablePath { database: Some(database), schema, table: path.table })
    }

    /// Each of the tables, or `None` where there is none, in few round trips.
    pub(crate) async fn describe(
        &self,
        paths: &[TablePath],
    ) -> Result<Vec<Option<TableInfo>>, Fault> {
        let mut described = vec![None; paths.len()];
        let session_of = |at: &usize| self.session_for(paths[*at].database.as_deref());
        let mut order: Vec<usize> = (0..paths.len()).collect();
        order.sort_by_key(session_of);
        let groups: Vec<&[usize]> = order.chunk_by(|a, b| session_of(a) == session_of(b)).collect();
        for group in groups {
            let database = session_of(&group[0]);
            if let Some(database) = database
                && !self.databases().await?.iter().any(|known| known == database)
            {
                continue;
            }
            let own: Vec<TablePath> = group.iter().map(|at| paths[*at].clone()).collect();
            let mut session = self.lease(database).await?;
            for (at, info) in group.iter().zip(session.describe_tables(&own).await?) {
                described[*at] = info;
            }
            session.release();
        }
        Ok(described)
    }

    /// The databases that the account sees, and that of the URL.
    pub(crate) async fn databases(&self) -> Result<Vec<String>, Fault> {
        let own = self.defaults().await?.0.clone();
        let mut session = self.lease(None).await?;
        let mut databases = session.databases().await?;
        session.release();
        databases.extend(own.filter(|own| !databases.contains(own)));
        Ok(databases)
    }

    pub(crate) async fn tables(&self, database: &str) -> Result<Vec<TablePath>, Fault> {
        let mut session = self.lease(Some(database)).await?;
        let tables = session.tables(database).await?;
        session.release();
        Ok(tables)
    }

    pub(crate) fn place(&self, path: &TablePath, usage: Usage, location: &Location) -> Place {
        let parts = path.database.iter().chain(&path.schema).chain([&path.table]);
        let parts: Vec<_> = parts.map(|part| part.replace('/', "%2F")).collect();
        Place::new(format!("{}/{}", self.connector.address(), parts.join("/")), usage, location)
    }
}

/// A session that ends when it is dropped, since a failure may have left it in any state.
pub(crate) struct Lease<'a> {
    home: &'a Database,
    database: Option<String>,
    connection: Box<dyn Connection>,
}

impl Lease<'_> {
    /// Keeps it for another use. It must have no transaction open.
    pub(crate) fn release(self) {
        let mut idle = self.home.idle.lock().unwrap_or_else(PoisonError::into_inner);
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push((self.database, self.connection));
    }
}

impl Deref for Lease<'_> {
    type Target = dyn Connection;

    fn deref(&self) -> &Self::Target {
        &*self.connection
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.connection
    }
}

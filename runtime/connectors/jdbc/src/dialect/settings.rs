//! A `jdbc:` URL, and what else a connection needs.

use std::fmt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use seatunnel_api::{Code, Diagnostic, Location, Redactor, Secret};

/// One server of a URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    /// Its name or address, without brackets.
    pub name: String,
    /// Its port, if the URL gives one.
    pub port: Option<u16>,
}

/// The options that choose among the types that a column may be read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeOptions {
    /// `int_type_narrowing`, if the job gives it: whether `tinyint(1)` is a boolean.
    pub int_type_narrowing: Option<bool>,
    /// `handle_blob_as_string`.
    pub blob_as_string: bool,
}

/// The parameters of a URL, and then `properties`. Names match in any letter case.
#[derive(Clone, Default)]
pub struct Parameters {
    values: Vec<(String, String)>,
    /// The names that follow a password in the URL.
    after_password: Vec<String>,
}

impl Parameters {
    /// Adds one, which wins over earlier ones of its name.
    pub fn set(&mut self, name: &str, value: &str) {
        self.take(name);
        self.values.push((name.to_owned(), value.to_owned()));
    }

    /// Removes one, and gives its value.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let at = self.values.iter().position(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(self.values.remove(at).1)
    }

    /// The names of those that are left.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|(name, _)| name.as_str())
    }

    /// Whether a name may be the rest of a password that has an unescaped `&`.
    pub(crate) fn may_be_secret(&self, name: &str) -> bool {
        self.after_password.iter().any(|known| known == name)
    }
}

/// Values may be passwords.
impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names().filter(|name| !self.may_be_secret(name))).finish()
    }
}

/// How to reach a database.
#[derive(Clone, Debug)]
pub struct Settings {
    /// What follows `jdbc:`, in lower case.
    pub scheme: String,
    /// What follows that in `jdbc:mysql:loadbalance://`, if anything.
    pub mode: Option<String>,
    /// At least one server, in the order in which to try them.
    pub hosts: Vec<Host>,
    /// The database of the URL.
    pub database: Option<String>,
    /// The account.
    pub user: Option<String>,
    /// Its password.
    pub password: Option<Secret>,
    /// All parameters but `user` and `password`.
    pub parameters: Parameters,
    /// How long a connection may take to open, unless a parameter says.
    pub connect_timeout: Duration,
    /// How types are mapped.
    pub types: TypeOptions,
    /// Where the URL stands in the job.
    pub location: Location,
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn host(text: &str) -> Option<Host> {
    let (name, port) = match text.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?,
        None => text.split_at(text.find(':').unwrap_or(text.len())),
    };
    let port = if port.is_empty() { None } else { Some(port.strip_prefix(':')?.parse().ok()?) };
    let name = if name.is_empty() { "localhost" } else { name };
    let is_name = !name.contains(|c: char| c.is_whitespace() || "()=;".contains(c));
    is_name.then(|| Host { name: name.to_owned(), port })
}

impl Settings {
    /// What follows `jdbc:` in a URL of any database, in lower case.
    pub fn scheme_of(url: &str) -> Option<String> {
        let (jdbc, rest) = url.trim().split_once(':')?;
        let (scheme, _) = rest.split_once(':')?;
        let is_word = scheme.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        (jdbc.eq_ignore_ascii_case("jdbc") && is_word).then(|| scheme.to_ascii_lowercase())
    }

    /// Reads `jdbc:scheme://user:password@host:port,host:port/database?name=value&name=value`.
    ///
    /// An error quotes no part of the URL, which may hold a password.
    pub fn parse(url: &str, location: &Location) -> Result<Self, Diagnostic> {
        let malformed = |what: &str| {
            Diagnostic::error(Code::InvalidOption, location, format!("the URL {what}")).hint(
                "write it like jdbc:postgresql://host:5432/shop or jdbc:mysql://host:3306/shop",
            )
        };
        let scheme = Self::scheme_of(url).ok_or_else(|| malformed("is not a JDBC URL"))?;
        let rest = url.trim().splitn(3, ':').nth(2).unwrap_or_default();
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (mode, authority, database) = match rest.split_once("//") {
            Some((mode, rest)) => {
                let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
                (mode.trim_end_matches(':'), authority, database)
            }
            None if rest.contains([':', '@']) => {
                return Err(malformed("lacks `//` before its host"));
            }
            None => ("", "", rest.trim_start_matches('/')),
        };
        if database.contains('@') && authority.contains(':') && host(authority).is_none() {
            return Err(malformed("has a `/` in its password; write that as %2F"));
        }
        // The server would quote them, with any password, as the name of a database that it lacks.
        if database.contains('=') && database.contains([';', '&']) {
            return Err(malformed("lacks `?` before its parameters, which `&` divides"));
        }
        let (account, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let hosts = hosts.split(',').map(host).collect::<Option<_>>();
        let hosts = hosts.ok_or_else(|| malformed("has a malformed host or port"))?;

        let (mut parameters, mut follows_password) = (Parameters::default(), false);
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let name = decoded(name);
            parameters.set(&name, &decoded(value));
            if follows_password {
                parameters.after_password.push(name);
            } else {
                follows_password = Redactor::is_secret_name(&name);
            }
        }
        let (user, password) = account.split_once(':').unwrap_or((account, ""));
        let given = |text: &str| (!text.is_empty()).then(|| decoded(text));
        Ok(Self {
            scheme,
            mode: given(mode),
            hosts,
            database: given(database),
            user: parameters.take("user").or_else(|| given(user)),
            password: parameters.take("password").or_else(|| given(password)).map(Secret::new),
            parameters,
            connect_timeout: Duration::from_secs(10),
            types: TypeOptions { int_type_narrowing: None, blob_as_string: false },
            location: location.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use seatunnel_fuzz::fuzz_text;

    use super::*;

    fn parse(url: &str) -> Result<Settings, Diagnostic> {
        Settings::parse(url, &Location::at_path("url"))
    }

    #[test]
    fn a_url_gives_hosts_an_account_and_parameters() {
        let url = "jdbc:MySQL:loadbalance://ops:p%40ss@a:1,[::1]:2,b/my%20shop?useSSL=a&usessl=b&x";
        let mut settings = parse(url).unwrap();
        let hosts: Vec<_> = settings.hosts.iter().map(|host| (&*host.name, host.port)).collect();
        assert_eq!(hosts, [("a", Some(1)), ("::1", Some(2)), ("b", None)]);
        assert_eq!((&*settings.scheme, settings.mode.as_deref()), ("mysql", Some("loadbalance")));
        assert_eq!(settings.database.as_deref(), Some("my shop"));
        assert!(!format!("{settings:?}").contains("p@ss"));
        assert_eq!(settings.password.unwrap().expose().unwrap(), "p@ss");
        assert_eq!(settings.parameters.take("USESSL").as_deref(), Some("b"));
        assert_eq!(settings.parameters.names().collect::<Vec<_>>(), ["x"]);
        assert_eq!(parse("jdbc:postgresql:shop").unwrap().hosts[0].name, "localhost");
    }

    #[test]
    fn a_malformed_url_is_not_quoted() {
        for url in [
            "mysql://u:hunter2@h",
            "jdbc:mysql://u:hunter2/x@h/d",
            "jdbc:mysql://h:hunter2",
            "jdbc:mysql://h/d;password=hunter2",
            "jdbc:mysql://h/d&password=hunter2",
        ] {
            assert!(!parse(url).unwrap_err().message.contains("hunter2"), "{url}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_url_has_a_host_or_an_error(rest in "[a1:/@,?&=%\\[\\]é]{0,16}") {
            let parsed = parse(&format!("jdbc:mysql:{rest}"));
            prop_assert!(parsed.ok().is_none_or(|settings| !settings.hosts.is_empty()));
        }
    }

    #[test]
    fn fuzz_urls() {
        let samples = [
            "jdbc:mysql:loadbalance://ops:p%40ss@a:1,[::1]:2,b/my%20shop?useSSL=false&connectTimeout=500",
            "jdbc:mysql://a/shop?serverTimezone=GMT%2B8:30&sessionVariables=sql_mode='A,B';@x=f(1,2)",
            "jdbc:mariadb://a/b?sslMode=verify-ca&zeroDateTimeBehavior=CONVERT_TO_NULL&socketTimeout=9",
            "jdbc:postgresql://a:5432,b/shop?sslmode=require&targetServerType=primary&loginTimeout=5",
            "jdbc:postgresql:shop?options=-c%20timezone=UTC&currentSchema=a,b&ApplicationName=x",
        ];
        fuzz_text(samples, |url| {
            let mut settings = parse(url).map_err(|error| error.to_string())?;
            let scheme: &str = &settings.scheme;
            let dialect =
                crate::DIALECTS.iter().find(|dialect| dialect.schemes().contains(&scheme));
            let dialect = dialect.ok_or("no dialect has its scheme")?;
            dialect
                .connector(&mut settings, &mut Default::default())
                .map_err(|found| found.to_string())
        });
    }
}

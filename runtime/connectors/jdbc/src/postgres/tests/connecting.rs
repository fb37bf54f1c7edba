use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use seatunnel_api::{Code, Diagnostics};
use seatunnel_test_servers::{Postgres, Server};

use super::{Link, settings};
use crate::dialect::Dialect;

/// What `sql` gives in a session of that URL, or why there is none.
async fn ask(url: &str, sql: &str) -> Result<String, Code> {
    Ok(Link::open(url).await.map_err(|fault| fault.code)?.value(sql).await)
}

#[test]
fn parameters_are_known_refused_or_left_to_be_warned_of() {
    let check = |parameters: &str| {
        let mut settings = settings(&format!("jdbc:postgresql://db/shop?{parameters}"));
        let made = crate::postgres::Postgres.connector(&mut settings, &mut Diagnostics::new());
        let left = settings.parameters.names().collect::<Vec<_>>().join(",");
        made.map(|_| left).map_err(|errors| errors.into_iter().count())
    };
    assert_eq!(check("loggerLevel=OFF&stringtype=unspecified&sslmod=x"), Ok("sslmod".into()));
    assert_eq!(check("sslmode=on&connectTimeout=soon&socketFactory=a.B&sslcert=c"), Err(4));
}

#[tokio::test]
async fn each_ssl_mode_demands_what_it_says() {
    let server = Postgres::shared();
    let (url, files) = (server.url("postgres"), &server.certificates);
    let trust = format!("sslrootcert={}", files.authority.display());
    let distrust = format!("sslrootcert={}", files.client.display());
    let own = format!("sslcert={}&sslkey={}", files.client.display(), files.client_key.display());
    let der = tempfile::NamedTempFile::new().unwrap();
    let key = PrivateKeyDer::from_pem_file(&files.client_key).unwrap();
    std::fs::write(&der, key.secret_der()).unwrap();
    for (parameters, expected) in [
        (format!("{own}&sslkey={}", der.path().display()), Ok("t t")),
        ("sslmode=disable".to_owned(), Ok("f f")),
        (String::new(), Ok("t f")),
        ("sslmode=require&channelBinding=require".into(), Ok("t f")),
        (format!("sslmode=verify-ca&{trust}"), Ok("t f")),
        (format!("sslmode=verify-full&{trust}&{own}"), Ok("t t")),
        (format!("sslmode=verify-ca&{distrust}"), Err(Code::InvalidOption)),
        (format!("ssl=true&{distrust}"), Err(Code::InvalidOption)),
        ("ssl=true&sslrootcert=missing.pem".into(), Err(Code::Io)),
        ("password=wrong".into(), Err(Code::AccessDenied)),
    ] {
        let sql = "SELECT concat(ssl, ' ', client_dn IS NOT NULL) FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        let found = ask(&format!("{url}?{parameters}"), sql).await;
        assert_eq!(found, expected.map(str::to_owned), "{parameters}");
    }
    assert_eq!(ask(&server.url("missing"), "").await, Err(Code::InvalidOption));
}

#[tokio::test]
async fn hosts_are_tried_until_one_answers_and_is_of_the_wanted_kind() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url =
        format!("jdbc:postgresql://{}/postgres?connectTimeout=1", silent.local_addr().unwrap());
    assert_eq!(ask(&url, "").await, Err(Code::Unavailable));

    let rude = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hosts = format!("{},{}", rude.local_addr().unwrap(), Postgres::shared().address());
    tokio::spawn(async move { while rude.accept().await.is_ok() {} });
    for (kind, expected) in
        [("primary", Ok("1")), ("preferSecondary", Ok("1")), ("secondary", Err(Code::Unavailable))]
    {
        let url = format!("jdbc:postgresql://{hosts}/postgres?targetServerType={kind}");
        assert_eq!(ask(&url, "SELECT 1").await, expected.map(str::to_owned), "{kind}");
    }
}

#[tokio::test]
async fn a_database_that_is_closed_for_now_is_unavailable() {
    let server = Postgres::shared();
    let name = server.new_database();
    server.sql("postgres", &format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"));
    assert_eq!(ask(&server.url(&name), "").await, Err(Code::Unavailable));
}

#[tokio::test]
async fn options_reach_the_session_but_do_not_change_how_values_are_printed() {
    let options = "options=-c+statement_timeout=5min%20-c%20DateStyle=German&ApplicationName=night";
    let url = format!("{}?{options}", Postgres::shared().url("postgres"));
    let sql = "SELECT concat_ws(' ', current_setting('statement_timeout'),
        current_setting('application_name'), to_timestamp(0))";
    assert_eq!(ask(&url, sql).await.unwrap(), "5min night 1970-01-01 00:00:00+00");
}

//! Accounts, TLS, and the life of a session.

use std::time::{Duration, Instant};

use seatunnel_api::{Code, ReadContext};
use seatunnel_test_servers::{MySqlFamily, PASSWORD, unique_name};

use super::{Database, Rows, Scan, both, connect, mariadb, mysql};

async fn is_encrypted(url: &str) -> Result<bool, Code> {
    let mut link = connect(url).await.map_err(|fault| fault.code)?;
    let status = link.query("SHOW SESSION STATUS LIKE 'Ssl_cipher'").await.unwrap();
    Ok(status[0][1].as_deref() != Some(""))
}

async fn await_end(server: &MySqlFamily, session: &str) {
    let (started, sql) = (Instant::now(), "SELECT COUNT(*) FROM information_schema.PROCESSLIST");
    while server.sql("mysql", &format!("{sql} WHERE ID = {session}")) != "0" {
        assert!(started.elapsed() < Duration::from_secs(120), "the session goes on");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

#[tokio::test]
async fn each_tls_mode_checks_what_it_promises() {
    for (server, other) in [(mysql(), mariadb()), (mariadb(), mysql())] {
        let (ours, theirs) = (&server.certificates.authority, &other.certificates.authority);
        let (ours, theirs) = (ours.display(), theirs.display());
        // The certificate is for the address, and not for this name.
        let (right, wrong) = (server.url(""), server.url("").replace("127.0.0.1", "localhost"));
        let cases = [
            (format!("{right}?"), Ok(true)),
            (format!("{right}?useSSL=false"), Ok(false)),
            (format!("{wrong}?sslMode=REQUIRED&useCompression=true"), Ok(true)),
            (format!("{wrong}?sslMode=VERIFY_CA&sslCa={ours}"), Ok(true)),
            (format!("{wrong}?sslMode=VERIFY_CA&sslCa={theirs}"), Err(Code::InvalidOption)),
            (format!("{right}?sslMode=VERIFY_CA"), Err(Code::InvalidOption)),
            (format!("{right}?sslMode=VERIFY_IDENTITY&sslCa={ours}"), Ok(true)),
            (format!("{wrong}?sslMode=VERIFY_IDENTITY&sslCa={ours}"), Err(Code::InvalidOption)),
            (format!("{right}?sslMode=VERIFY_CA&sslCa={ours}.missing"), Err(Code::Io)),
        ];
        for (url, expected) in cases {
            assert_eq!(is_encrypted(&url).await, expected, "{url}");
        }
    }
}

#[tokio::test]
async fn an_account_may_demand_a_certificate() {
    for server in both() {
        let user = unique_name();
        server.sql("mysql", &format!("CREATE USER {user} IDENTIFIED BY '{PASSWORD}' REQUIRE X509"));
        let url = format!("{}?user={user}", server.url(""));
        assert_eq!(is_encrypted(&url).await, Err(Code::AccessDenied));
        let (chain, key) = (&server.certificates.client, &server.certificates.client_key);
        let url = format!("{url}&sslCert={}&sslKey={}", chain.display(), key.display());
        assert_eq!(is_encrypted(&url).await, Ok(true));
    }
}

/// MySQL's accounts have caching_sha2_password, whose first login differs, and MariaDB's the other.
#[tokio::test]
async fn a_password_is_checked_with_and_without_tls() {
    for server in both() {
        for tls in ["DISABLED", "REQUIRED"] {
            let user = unique_name();
            server.sql("mysql", &format!("CREATE USER {user} IDENTIFIED BY 'right one'"));
            let url =
                |word| format!("{}?sslMode={tls}&user={user}&password={word}", server.url(""));
            let fault = connect(&url("hunter2")).await.err().unwrap();
            assert_eq!(fault.code, Code::AccessDenied);
            assert!(!format!("{fault:?}").contains("hunter2"));
            for _ in 0..2 {
                let mut link = connect(&url("right%20one")).await.unwrap();
                let fault = link.query("SELECT * FROM mysql.user").await.unwrap_err();
                assert_eq!(fault.code, Code::AccessDenied);
            }
        }
    }
}

#[tokio::test]
async fn a_missing_database_is_named_or_created() {
    for server in both() {
        let name = unique_name();
        let fault = connect(&server.url(&name)).await.err().unwrap();
        assert!(fault.code == Code::InvalidOption && fault.message.contains(&name), "{fault}");
        let url = format!("{}?createDatabaseIfNotExist=true", server.url(&name));
        assert_eq!(connect(&url).await.unwrap().defaults().await.unwrap(), (Some(name), None));
    }
}

#[tokio::test]
async fn a_silent_host_is_given_up_for_the_next() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("jdbc:mysql://{}/?connectTimeout=50", silent.local_addr().unwrap());
    let fault = connect(&url).await.err().unwrap();
    assert!(fault.code == Code::Unavailable && fault.message.contains("no answer"), "{fault}");

    let closing = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = mysql().url("").replace("//", &format!("//{},", closing.local_addr().unwrap()));
    let (link, ()) = tokio::join!(connect(&url), async { drop(closing.accept().await) });
    link.unwrap();
}

#[tokio::test]
async fn a_server_that_is_full_or_fails_over_is_not_taken_for_a_wrong_statement() {
    let mut link = connect(&mysql().url("")).await.unwrap();
    let passing = [3, 1026, 1030, 1135, 1180, 1461, 1615, 2003, 3032, 3100, 3675, 9001];
    let cases = passing.map(|number| (number, Code::Unavailable));
    for (number, code) in cases.into_iter().chain([(1111, Code::InvalidQuery)]) {
        let raise = format!("SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = {number}");
        let fault = link.execute(&raise).await.unwrap_err();
        assert!(
            fault.code == code && fault.message.contains(&format!("error {number}")),
            "{fault}"
        );
    }
}

#[tokio::test]
async fn a_session_is_over_tcp_and_keeps_its_variables_and_its_patience() {
    for server in both() {
        let url = format!(
            "{}?sessionVariables=sql_mode=ANSI_QUOTES,@a=7&socketTimeout=1",
            server.url("")
        );
        let fault = connect(&url).await.unwrap().execute("DO SLEEP(30)").await.unwrap_err();
        assert!(fault.hint.unwrap().contains("socketTimeout"));

        let mut link = connect(&url.replace("socketTimeout=1", "")).await.unwrap();
        let asked = "SELECT @a, @@sql_mode LIKE '%ANSI_QUOTES%STRICT_ALL%', @@net_write_timeout, \
            SUBSTRING_INDEX(USER(), '@', -1)";
        let answer: Vec<_> =
            link.query(asked).await.unwrap().concat().into_iter().flatten().collect();
        assert_eq!(answer, ["7", "1", "86400", "127.0.0.1"]);
    }
}

#[tokio::test]
async fn a_dropped_read_ends_its_session_without_reading_the_rest() {
    for server in both() {
        let setup = "CREATE TABLE t (a int); INSERT INTO t VALUES (0),(1),(2),(3),(4),(5),(6),(7)";
        let mut database = Database::new(server, "", setup).await;
        let session =
            database.link.query("SELECT CONNECTION_ID()").await.unwrap().concat().remove(0);
        // Nobody could read 8^14 rows.
        let joins: String =
            (0..13).map(|at| format!(", (SELECT a AS b{at} FROM t) t{at}")).collect();
        let columns = database.describe("t").await.columns;
        let scan = Scan { columns, from: format!("t{joins}"), verbatim: None };
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
        let mut rows = Rows::new(&scan, Vec::new(), &ReadContext::new(Vec::new()), sender).unwrap();
        let stream = "SET /*!80000 optimizer_switch = 'block_nested_loop=off' */ \
            /*M! join_cache_level = 0 */";
        database.link.execute(stream).await.unwrap();
        tokio::select! {
            ended = database.link.read(&scan, &mut rows) => panic!("{ended:?}"),
            batch = receiver.recv() => assert!(batch.is_some()),
        }
        drop(database);
        await_end(server, &session.unwrap()).await;
    }
}

#[tokio::test]
async fn a_labelled_session_can_be_ended_with_its_transaction() {
    for server in both() {
        let mut frozen = Database::new(server, "", "CREATE TABLE t (id int PRIMARY KEY)").await;
        let labels = [unique_name(), unique_name()];
        frozen.link.label(&labels[0]).await.unwrap();
        frozen.link.execute("BEGIN; INSERT INTO t VALUES (1)").await.unwrap();

        let mut successor = connect(&server.url(&frozen.name)).await.unwrap();
        successor.end_sessions(&labels).await.unwrap();
        successor.label(&labels[0]).await.unwrap();
        successor.end_sessions(&labels).await.unwrap();
        successor.execute("INSERT INTO t VALUES (1)").await.unwrap();
        assert_eq!(frozen.link.execute("COMMIT").await.unwrap_err().code, Code::Unavailable);
    }
}

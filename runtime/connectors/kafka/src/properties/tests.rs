use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use seatunnel_fuzz::{fuzz, fuzz_text};
use serde_json::{Value as Json, json};

use super::*;

const PLAIN: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";

fn tree(properties: Json) -> Node {
    Node::from(json!({"bootstrap.servers": "SSL://a:1, b:2,", "kafka.config": properties}))
}

fn connect(mut node: Node, role: Role) -> (Option<ClientConfig>, Diagnostics) {
    node.locate("".into());
    let mut found = Diagnostics::new();
    let connection =
        Connection::new(&ConnectionOptions::from_node(&node).unwrap(), role, &mut found);
    let config = found.take(connection).and_then(|one| one.config(role, vec![], vec![]).ok());
    (config, found)
}

fn findings(properties: Json, role: Role) -> Vec<String> {
    let found = connect(tree(properties), role).1;
    assert!(found.iter().all(|one| one.hint.is_some() && !one.to_string().contains("hunter2")));
    let name = |path: &str| path.trim_start_matches("kafka.config.").to_owned();
    found.iter().map(|one| format!("{} {}", one.code, name(&one.location.path))).collect()
}

#[test]
fn java_names_and_values_become_those_of_librdkafka() {
    let written = json!({
        "max.request.size": 5_000_000, "send.buffer.bytes": -1, "acks": 1,
        "security": {"protocol": "SASL_SSL"}, "sasl.mechanism": "PLAIN",
        "ssl.endpoint.identification.algorithm": "",
        "ssl.cipher.suites": ["TLS_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"],
        "sasl.jaas.config": format!("{PLAIN} \\\n username = ops password='a\\'b; \\101\"';"),
    });
    let (config, found) = connect(tree(written), Role::Producer);
    assert_eq!(found, Diagnostics::new());
    let config = config.unwrap();
    for (name, value) in [
        ("bootstrap.servers", "a:1,b:2"),
        ("message.max.bytes", "5000000"),
        ("queue.buffering.max.kbytes", "4883"),
        ("socket.send.buffer.bytes", "0"),
        ("enable.idempotence", "false"),
        ("max.in.flight.requests.per.connection", "1"),
        ("ssl.endpoint.identification.algorithm", "none"),
        ("ssl.cipher.suites", "ECDHE-RSA-AES128-GCM-SHA256"),
        ("sasl.username", "ops"),
        ("sasl.password", "a'b; A\""),
    ] {
        assert_eq!(config.get(name), Some(value), "{name}");
    }
}

#[test]
fn the_longest_pause_before_a_new_connection_is_no_shorter_than_the_first() {
    for (written, longest) in [
        (json!({"reconnect.backoff.ms": 5000}), "5000"),
        (json!({"reconnect.backoff.ms": 50}), "1000"),
        (json!({"reconnect.backoff.ms": 50, "reconnect.backoff.max.ms": 200}), "200"),
    ] {
        let config = connect(tree(written), Role::Consumer).0.unwrap();
        assert_eq!(config.get("reconnect.backoff.max.ms"), Some(longest));
    }
}

#[test]
fn librdkafka_has_every_property_that_is_passed_on() {
    for name in rules::honoured() {
        let name = match rules::rule(name).unwrap().1 {
            rules::Rule::Same => name,
            rules::Rule::Renamed(other) => other,
            _ => continue,
        };
        let refusal = ClientConfig::new().set(name, "1").create_native_config().err();
        assert!(!format!("{refusal:?}").contains("No such configuration"), "{name}");
    }
}

#[test]
fn a_property_without_effect_is_a_warning() {
    let written = json!({
        "max.poll.records": 1, "linger.ms": 5, "fetch.min.byts": 1, "ssl.truststore.location": "/x",
    });
    assert_eq!(
        findings(written, Role::Consumer),
        [
            "IgnoredOption max.poll.records",
            "IgnoredOption linger.ms",
            "UnknownOption fetch.min.byts",
            "IgnoredOption ssl.truststore.location"
        ]
    );
}

#[test]
fn nothing_that_loads_code_or_runs_a_command_is_taken() {
    for name in [
        "plugin.library.paths",
        "ssl.engine.location",
        "ssl.providers",
        "sasl.kerberos.kinit.cmd",
        "interceptor.classes",
        "partitioner.class",
    ] {
        assert_eq!(findings(json!({name: "x"}), Role::Producer), [format!("Unsupported {name}")]);
    }
}

#[test]
fn wrong_values_are_reported_together_and_quote_no_password() {
    let written = json!({
        "linger.ms": "soon", "compression.type": "zip", "ssl.keystore.type": "JCEKS",
        "sasl.jaas.config": format!("{PLAIN} username=\"ops\" password=\"hunter2;"),
        "sasl.password": "hunter2\0",
    });
    assert_eq!(findings(written, Role::Producer).len(), 5);
    let sasl = |more: Json| {
        let mut written = json!({"security.protocol": "SASL_PLAINTEXT"});
        written.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        findings(written, Role::Consumer)
    };
    assert_eq!(sasl(json!({})), ["Unsupported security.protocol"]);
    assert_eq!(sasl(json!({"sasl.mechanism": "GSSAPI"})), ["Unsupported sasl.mechanism"]);
    assert_eq!(sasl(json!({"sasl.mechanism": "PLAIN"})), ["MissingOption security.protocol"]);
    let kerberos = json!({"sasl.jaas.config": "a.Krb5LoginModule required keyTab=\"/k\";"});
    assert_eq!(sasl(kerberos), ["Unsupported sasl.jaas.config"]);
}

#[test]
fn the_rest_is_checked_while_a_login_is_in_a_secret() {
    let written = json!({
        "security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "sasl.jaas.config": "later",
    });
    let mut node = tree(written);
    node.visit_mut(&mut |part| {
        if part.as_text() == Some("later") {
            part.value = Value::Deferred("a Secret".to_owned());
        }
    });
    let (config, found) = connect(node, Role::Consumer);
    assert!(config.is_none() && found.is_empty(), "{found}");
}

#[test]
fn logins_and_keys_are_masked_in_plans() {
    use seatunnel_api::options::{OptionSet, mask_secrets};
    let names = ["sasl.jaas.config", "ssl.keystore.key", "ssl.key.pem", "ssl.keystore.password"];
    let mut node = tree(names.map(|name| (name, "hunter2")).into_iter().collect());
    mask_secrets(&mut node, ConnectionOptions::specs(), &mut Default::default());
    assert!(!node.to_masked_json().to_string().contains("hunter2"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_password_survives_a_login_line(password in ".*", noise in r#"(a|=|;|"|'|\\|7| |é){0,12}"#) {
        let escaped = password.replace('\\', "\\\\").replace('"', "\\\"");
        let login = jaas::login(&format!("{PLAIN} username=\"ops\" password=\"{escaped}\";"));
        prop_assert_eq!(login.unwrap().password, password);
        let noisy = format!("{PLAIN} {noise}");
        prop_assert!(jaas::login(&noisy).is_err());
    }

    #[test]
    fn a_damaged_key_store_gives_no_key(bytes in prop::collection::vec(prop_oneof![Just(0u8), 0..3u8, any::<u8>()], 0..120)) {
        let file = [jks::MAGIC, &bytes].concat();
        prop_assert!(jks::read(&file, Some("x")).is_err());
        let keys = jks::read(&file, None).map(|entries| entries.keys).unwrap_or_default();
        for protected in keys.iter().map(|(key, _)| *key).chain([&bytes[..]]) {
            prop_assert!(jks::unlock(protected, "x").is_err());
        }
    }
}

#[test]
fn fuzz_login_lines() {
    let samples = [
        format!("{PLAIN} username=\"ops\" password=\"a\\\"\\\\é\";"),
        format!("{PLAIN}\n username='ops' password=word;"),
    ];
    fuzz_text(samples, jaas::login);
}

#[test]
fn fuzz_key_stores() {
    let (alias_and_date, certificate) = (b"\0\x01a\0\0\0\0\0\0\0\0", b"\0\x05X.509\0\0\0\x02ab");
    let parts: [&[u8]; 12] = [
        jks::MAGIC,
        // The version and the number of entries, of which the first is a key with one certificate.
        b"\0\0\0\x02\0\0\0\x02",
        b"\0\0\0\x01",
        alias_and_date,
        b"\0\0\0\x32\x30\x30\x30\x00\x04\x2c",
        &[7; 44],
        b"\0\0\0\x01",
        certificate,
        b"\0\0\0\x02",
        alias_and_date,
        certificate,
        &[0; 20],
    ];
    fuzz([parts.concat()], |file| {
        jks::read(file, None).map(|entries| {
            entries.keys.iter().filter(|(key, _)| jks::unlock(key, "x").is_ok()).count()
        })
    });
}

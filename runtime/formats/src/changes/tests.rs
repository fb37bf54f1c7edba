use seatunnel_api::RowKind::{Delete, Insert, UpdateAfter, UpdateBefore};
use seatunnel_api::{Code, PrimaryKey, Table};
use seatunnel_fuzz::fuzz;
use serde_json::{Value, json};

use crate::message::tests::{batch, changes, decoded, decoder, read, round_trip, written};
use crate::message::{Debezium, Decoded, Format, MessageDecoder, MessageEncoder, TableFilter};

const COLUMNS: &str = "id: int, name: string";

fn debezium() -> Format {
    Format::Debezium(Debezium::default())
}

/// Each event gives these changes, or an error that holds this text.
fn assert_events(format: &Format, cases: &[(Value, &str)]) {
    for (event, expected) in cases {
        let found = read(format, COLUMNS, event.to_string());
        let is_error = !expected.starts_with(['+', '-']) && *expected != "Ignored";
        assert!(found == *expected || (is_error && found.contains(expected)), "{event}: {found}");
    }
}

/// An insert of one value, with this schema unless it is null.
fn insert(value: &Value, mut schema: Value) -> String {
    let payload = json!({"op": "c", "after": {"v": value}});
    if schema.is_null() {
        return payload.to_string();
    }
    schema["field"] = "v".into();
    json!({"schema": {"fields": [{"field": "after", "fields": [schema]}]}, "payload": payload})
        .to_string()
}

#[test]
fn each_event_of_debezium_is_applied_ignored_or_refused() {
    let (old, new) = (json!({"id": 1, "name": "a"}), json!({"id": 1, "name": null}));
    let cases = [
        (json!({"op": "r", "before": null, "after": old}), "+I 1|a"),
        (json!({"before": old, "after": new, "op": "u"}), "-U 1|a, +U 1|null"),
        (json!({"before": {"id": 1}, "op": "d"}), "-D 1|null"),
        (json!({"before": null, "after": new, "op": "u"}), "has no `before`"),
        (json!({"before": old, "after": {"id": "x"}, "op": "u"}), "column `id`: `x` is not"),
        (json!({"after": {"ID": 1}, "op": "c"}), "is written as `ID`"),
        (json!({"after": {"name": "__debezium_unavailable_value"}, "op": "c"}), "left out a value"),
        (json!({"op": "t"}), "`TRUNCATE` changes rows"),
        (json!({"op": "m", "message": {}}), "Ignored"),
        (json!({"op": "x"}), "`x` is no `op`"),
        (json!({"ts_ms": 1}), "Ignored"),
        (json!({"status": "END", "id": "7"}), "Ignored"),
        (json!({"source": {}, "ddl": "ALTER TABLE items ADD x int"}), "Ignored"),
        (json!({"source": {}, "ddl": "/* a */ truncate items"}), "without naming them"),
        (old.clone(), "has no `op`"),
        (Value::Null, "Ignored"),
    ];
    assert_events(&debezium(), &cases);
    let wrapped =
        cases.map(|(event, expected)| (json!({"schema": {}, "payload": event}), expected));
    assert_events(&debezium(), &wrapped);
    assert_eq!(decoder(&debezium(), COLUMNS).push(None), Ok(Decoded::Ignored));
}

#[test]
fn a_log_that_lacks_old_rows_says_so_and_needs_a_key() {
    let format = Format::Debezium(Debezium { lacks_old_rows: true, ..Debezium::default() });
    assert!(format.changelog().lacks_old_rows && !debezium().changelog().lacks_old_rows);
    let keyless = batch(COLUMNS, "[]").table().clone();
    assert_eq!(MessageDecoder::new(&format, &keyless).err().unwrap().code, Code::InvalidSchema);

    let mut schema = keyless.schema().clone();
    schema.primary_key =
        Some(PrimaryKey { name: "key".to_owned(), columns: vec!["id".to_owned()] });
    let table = Table::new(keyless.path().clone(), schema, format.changelog()).unwrap();
    let mut decoder = MessageDecoder::new(&format, &table).unwrap();
    for event in [
        json!({"op": "u", "before": null, "after": {"id": 1, "name": "b"}}),
        json!({"op": "d", "before": {"id": 1, "name": null}, "after": null}),
    ] {
        assert_eq!(decoder.push(Some(event.to_string().as_bytes())), Ok(Decoded::Rows(1)));
    }
    assert_eq!(changes(&decoder.finish().unwrap()), ["+U 1|b", "-D 1|null"]);
}

#[test]
fn the_filter_passes_over_other_tables_whatever_their_events_hold() {
    let name = |name: &str| Some(name.to_owned());
    let filter =
        TableFilter { database_name: name("shop"), schema_name: None, table_name: name("é") };
    let event = |db, table, op| json!({"source": {"db": db, "schema": "s", "table": table}, "op": op, "after": {"id": 1}});
    assert_events(
        &Format::Debezium(Debezium { filter: Some(filter), ..Debezium::default() }),
        &[
            (event("shop", "é", "c"), "+I 1|null"),
            (event("shop", "other", "t"), "Ignored"),
            (event("other", "é", "u"), "Ignored"),
            (json!({"op": "c", "after": {}}), "has no `source`"),
        ],
    );
}

#[test]
fn logical_types_follow_the_schema_or_else_the_column() {
    let named = |name: &str| json!({"name": format!("io.debezium.time.{name}")});
    let decimal =
        json!({"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "3"}});
    let none = || Value::Null;
    for (declared, value, schema, expected) in [
        ("date", json!(-1), none(), "1969-12-31"),
        ("date", json!(86_400_000), named("Timestamp"), "1970-01-02"),
        ("int", json!(19_753), named("Date"), "19753"),
        ("timestamp", json!(1), named("Date"), "1970-01-02T00:00"),
        ("timestamp", json!(-1), named("MicroTimestamp"), "1969-12-31T23:59:59.999999"),
        ("timestamp", json!(1_706_693_405_123_456_i64), none(), "2024-01-31T09:30:05.123456"),
        ("timestamp", json!(1_706_693_405_123_i64), none(), "2024-01-31T09:30:05.123"),
        ("timestamp", json!("2024-01-31T10:30:05+01:00"), none(), "2024-01-31T09:30:05"),
        ("timestamp_tz", json!(1000), named("Timestamp"), "1970-01-01T00:00:01Z"),
        ("time", json!(1_000_000), named("MicroTime"), "00:00:01"),
        ("time", json!(34_205_000_000_i64), none(), "09:30:05"),
        ("time", json!("09:30:05Z"), named("ZonedTime"), "09:30:05"),
        ("decimal(9,2)", json!("BOI="), none(), "12.50"),
        ("decimal(9,2)", json!("12.5"), none(), "12.50"),
        ("decimal(9,4)", json!("+x4="), decimal.clone(), "-1.2500"),
        ("double", json!("BOI="), decimal.clone(), "1.25"),
        ("decimal(9,0)", json!("1234"), json!({"type": "string"}), "1234"),
        ("decimal(9,1)", json!({"scale": -2, "value": "Bw=="}), none(), "700.0"),
        ("boolean", json!(1), none(), "true"),
        (
            "array<time>",
            json!([1000, null]),
            json!({"items": named("MicroTime")}),
            "[00:00:00.001, null]",
        ),
        ("{at: date}", json!({"at": 1}), none(), "[1970-01-02]"),
    ] {
        let found = read(&debezium(), &format!("v: {declared}"), insert(&value, schema));
        assert_eq!(found, format!("+I {expected}"), "{declared} {value}");
    }
    for (declared, value, schema, expected) in [
        ("timestamp", json!(1), named("NanoTimestamp"), "not a valid timestamp"),
        ("date", json!(1), named("Timestamp"), "not a valid date"),
        ("date", json!(i64::MAX), none(), "not a valid date"),
        ("time", json!(86_400_000_000_i64), none(), "no time of day"),
        ("timestamp", json!(9_223_372_036_825_200_000_i64), none(), "is infinite"),
        ("time", json!(-1), named("MicroTime"), "no time of day"),
        ("decimal(9,0)", json!("1234"), none(), "may be digits or Base64"),
        ("decimal(3,3)", json!("BOI="), decimal, "does not fit"),
    ] {
        let found = read(&debezium(), &format!("v: {declared}"), insert(&value, schema));
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn each_message_is_read_by_its_own_schema() {
    let mut decoder = decoder(&debezium(), "v: time");
    for name in ["a.Time", "a.Time", "a.MicroTime", "a.Time"] {
        decoder.push(Some(insert(&json!(1000), json!({"name": name})).as_bytes())).unwrap();
    }
    let expected = ["+I 00:00:01", "+I 00:00:01", "+I 00:00:00.001", "+I 00:00:01"];
    assert_eq!(changes(&decoder.finish().unwrap()), expected);
}

#[test]
fn canal_gives_each_old_row_its_own_changes() {
    let data = json!([{"id": "1", "name": "a"}, {"id": "2", "name": "b"}]);
    let old = json!([{"name": null}, {"id": "3"}]);
    assert_events(
        &Format::Canal,
        &[
            (
                json!({"type": "UPDATE", "data": data, "old": old}),
                "-U 1|null, +U 1|a, -U 3|b, +U 2|b",
            ),
            (json!({"type": "DELETE", "data": data}), "-D 1|a, -D 2|b"),
            (json!({"type": "INSERT", "data": {"id": 1}}), "+I 1|null"),
            (json!({"type": "INSERT", "data": [{"id": 1}, {"id": "x"}]}), "not a valid int"),
            (json!({"type": "UPDATE", "data": data, "old": [{}]}), "2 rows, and 1 in `old`"),
            (json!({"type": "ALTER", "data": null, "sql": "alter table t add c int"}), "Ignored"),
            (json!({"type": "ALTER", "sql": "ALTER TABLE t DROP\nPARTITION p"}), "without naming"),
            (json!({"type": "TRUNCATE", "sql": "TRUNCATE t"}), "`TRUNCATE t` changes rows"),
            (json!({"id": 1}), "has no `type`"),
        ],
    );
}

#[test]
fn maxwell_and_goldengate_keep_the_columns_that_an_update_left_alone() {
    let row = json!({"id": 1, "name": "a"});
    assert_events(
        &Format::Maxwell,
        &[
            (json!({"type": "update", "data": row, "old": {"name": null}}), "-U 1|null, +U 1|a"),
            (json!({"type": "bootstrap-insert", "data": row}), "+I 1|a"),
            (json!({"type": "bootstrap-start", "data": {}}), "Ignored"),
            (json!({"type": "table-drop"}), "without naming"),
        ],
    );
    assert_events(
        &Format::Ogg,
        &[
            (json!({"op_type": "U", "before": row, "after": {"id": 2}}), "-U 1|a, +U 2|a"),
            (json!({"op_type": "U", "after": row}), "has no `before`"),
            (json!({"op_type": "T"}), "without naming"),
        ],
    );
    let times = json!({"op_type": "I", "after": {"d": "2024-01-31:00:00:00", "t": "2024-01-31:09:30:05.5"}});
    let found = read(&Format::Ogg, "d: date, t: timestamp", times.to_string());
    assert_eq!(found, "+I 2024-01-31|2024-01-31T09:30:05.500");
}

#[test]
fn a_payload_of_kafka_connect_is_read_with_or_without_its_schema() {
    let schema = json!({"fields": [{"field": "payload", "name": "a.Timestamp"}]});
    for (message, expected) in [
        (json!({"schema": schema, "payload": {"payload": 1000}}), "+I 1970-01-01T00:00:01"),
        (
            json!({"schema": {"items": schema}, "payload": [{"payload": 0}, {}]}),
            "+I 1970-01-01T00:00, +I null",
        ),
        (json!({"payload": "2024-01-31"}), "+I 2024-01-31T00:00"),
        (json!({"schema": null, "payload": null}), "Tombstone"),
    ] {
        assert_eq!(read(&Format::ConnectJson, "payload: timestamp", message.to_string()), expected);
    }
}

#[test]
fn the_time_of_an_event_goes_with_its_rows() {
    let row = json!({"id": 1});
    for (format, event) in [
        (
            debezium(),
            json!({"op": "u", "before": row, "after": row, "ts_ms": 1_706_693_405_000_i64}),
        ),
        (Format::Canal, json!({"type": "INSERT", "data": [row, row], "ts": 1_706_693_405_000_i64})),
        (Format::Maxwell, json!({"type": "update", "data": row, "ts": 1_706_693_405})),
        (
            Format::Ogg,
            json!({"op_type": "U", "before": row, "after": row, "op_ts": "2024-01-31 09:30:05.000000"}),
        ),
    ] {
        let mut decoder = decoder(&format, "id: int");
        decoder.push(Some(event.to_string().as_bytes())).unwrap();
        let rows = decoder.finish().unwrap();
        let events = written(&MessageEncoder::new(&format, rows.table()).unwrap(), &rows);
        assert_eq!(events.len(), 2);
        assert!(events.iter().all(|event| event.ends_with(b":1706693405000}")), "{format:?}");
    }
}

#[test]
fn an_update_is_written_as_a_delete_and_an_insert_unless_it_is_merged() {
    let rows = batch("id: int", r#"[{"id": 1}, {"id": 1}, {"id": 2}, {"id": 2}, {"id": 3}]"#);
    let rows =
        rows.with_kinds(vec![Insert, UpdateBefore, UpdateAfter, Delete, UpdateAfter]).unwrap();
    for (format, update) in [
        (
            debezium(),
            r#"{"before":{"id":1},"after":{"id":2},"op":"u","source":{"schema":null,"database":"shop","table":"items"},"ts_ms":null}"#,
        ),
        (
            Format::Canal,
            r#"{"old":[{"id":1}],"data":[{"id":2}],"type":"UPDATE","database":"shop","table":"items","ts":null}"#,
        ),
        (
            Format::Maxwell,
            r#"{"old":{"id":1},"data":{"id":2},"type":"update","database":"shop","table":"items","ts":null}"#,
        ),
        (
            Format::Ogg,
            r#"{"before":{"id":1},"after":{"id":2},"op_type":"U","table":"shop.items","op_ts":null}"#,
        ),
    ] {
        assert_eq!(round_trip(&format, &rows, false), ["+I 1", "-D 1", "+I 2", "-D 2", "+I 3"]);
        assert_eq!(round_trip(&format, &rows, true), ["+I 1", "-U 1", "+U 2", "-D 2", "+I 3"]);
        let merging = MessageEncoder::new(&format, rows.table()).unwrap().merging_updates(true);
        assert_eq!(String::from_utf8_lossy(&written(&merging, &rows)[1]), update);
    }
}

/// Fuzzes a format with these events, for columns that each have a coding of their own.
fn assert_withstands_events(format: &Format, events: &[Value]) {
    let columns = "id: int, name: string, day: date, at: timestamp, zoned: timestamp_tz, \
        price: decimal(9,3), times: array<time>";
    let rows = batch(columns, "[]");
    fuzz(events.iter().map(Value::to_string), |event| decoded(format, rows.table(), event));
}

/// A row in the codings of Kafka Connect, and its schema.
fn coded_row() -> (Value, Value) {
    let row = json!({
        "id": 1, "name": "é", "day": 19_753, "at": 1_706_693_405_123_456_i64,
        "zoned": "2024-01-31T10:30:05+01:00", "price": "+x4=", "times": [1000, null],
    });
    let fields = json!([
        {"field": "day", "name": "io.debezium.time.Date"},
        {"field": "at", "name": "io.debezium.time.MicroTimestamp"},
        {"field": "price", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "3"}},
        {"field": "times", "items": {"name": "io.debezium.time.MicroTime"}},
    ]);
    (row, fields)
}

#[test]
fn fuzz_debezium() {
    let (row, fields) = coded_row();
    let plain =
        json!({"id": 1, "at": 1_706_693_405_123_i64, "price": {"scale": -2, "value": "Bw=="}});
    let schema = json!({"fields": [{"field": "after", "fields": fields}]});
    let events = [
        json!({"schema": schema, "payload": {"op": "c", "after": row}}),
        json!({"op": "u", "before": plain, "after": plain, "ts_ms": 1_706_693_405_000_i64}),
        json!({"op": "d", "before": {"id": 1}, "source": {"db": "shop", "table": "items"}}),
        json!({"source": {}, "ddl": "/* a */ ALTER TABLE items ADD x int"}),
    ];
    assert_withstands_events(&debezium(), &events);
}

#[test]
fn fuzz_kafka_connect() {
    let (row, fields) = coded_row();
    let schema = json!({"fields": fields});
    let events = [
        json!({"schema": schema, "payload": row}),
        json!({"schema": {"items": schema}, "payload": [row, {}]}),
        json!({"id": 1, "day": "2024-01-31"}),
    ];
    assert_withstands_events(&Format::ConnectJson, &events);
}

#[test]
fn fuzz_canal() {
    let data = json!([{"id": "1", "at": "2024-01-31 09:30:05"}, {"id": "2", "price": "1.5"}]);
    let events = [
        json!({"type": "UPDATE", "data": data, "old": [{"name": null}, {"id": "3"}]}),
        json!({"type": "DELETE", "data": data, "ts": 1_706_693_405_000_i64}),
        json!({"type": "ALTER", "data": null, "sql": "alter table t add c int"}),
    ];
    assert_withstands_events(&Format::Canal, &events);
}

#[test]
fn fuzz_maxwell() {
    let row = json!({"id": 1, "name": "a", "day": "2024-01-31", "price": 1.5});
    let events = [
        json!({"type": "update", "data": row, "old": {"name": null}, "ts": 1_706_693_405}),
        json!({"type": "bootstrap-insert", "data": row}),
    ];
    assert_withstands_events(&Format::Maxwell, &events);
}

#[test]
fn fuzz_goldengate() {
    let row = json!({"id": 1, "day": "2024-01-31:00:00:00", "at": "2024-01-31:09:30:05.5"});
    let events = [
        json!({"op_type": "U", "before": row, "after": {"id": 2}}),
        json!({"op_type": "I", "after": row, "op_ts": "2024-01-31 09:30:05.000000"}),
    ];
    assert_withstands_events(&Format::Ogg, &events);
}

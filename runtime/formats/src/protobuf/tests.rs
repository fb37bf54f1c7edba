use seatunnel_api::options::Located;
use seatunnel_api::{Batch, Code, Diagnostic, Location};
use seatunnel_fuzz::fuzz_text;

use super::ProtobufMessage;
use crate::message::tests::{
    assert_withstands, batch, changes, read, round_trip, table_of, written,
};
use crate::message::{Format, MessageDecoder, MessageEncoder};
use crate::samples::fields;

const SCHEMA: &str = r#"
syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
message Order {
  message Address { string city = 1; }
  enum State { NEW = 0; PAID = 1; }
  int32 id = 1;
  optional string note = 2;
  uint64 serial = 3;
  float weight = 4;
  bytes blob = 5;
  State state = 6;
  Address address = 7;
  repeated Address stops = 8;
  map<string, double> prices = 9;
  google.protobuf.Timestamp at = 10;
  oneof payment { string card = 11; bool cash = 12; }
}"#;

fn compile(schema: &str, name: &str) -> Result<Format, Diagnostic> {
    let located = |text: &str| Located { value: text.to_owned(), location: Location::at_path("x") };
    ProtobufMessage::compile(&located(schema), &located(name)).map(Format::Protobuf)
}

fn order() -> Format {
    compile(SCHEMA, "Order").unwrap()
}

fn each_kind_of_field() -> Batch {
    batch(
        "id: bigint, note: string, serial: decimal(20,0), weight: float, blob: bytes, \
         state: string, Address: {city: string}, stops: array<{city: string}>, \
         prices: map<string,double>, at: timestamp, cash: boolean",
        r#"{"id": -1, "serial": 18446744073709551615, "weight": 0.1, "blob": "AP8=",
            "state": "PAID", "Address": {"city": "é"}, "stops": [{"city": "a"}, {"city": ""}],
            "prices": {"a": 1e300, "b": "NaN", "c": 0}, "at": "1969-12-31 23:59:59.25", "cash": false}"#,
    )
}

#[test]
fn each_kind_of_field_comes_back_as_it_was_written() {
    let rows = each_kind_of_field();
    assert_eq!(round_trip(&order(), &rows, false), changes(&rows));
}

#[test]
fn bytes_are_those_of_the_wire_format() {
    let columns = "id: smallint, note: string, state: int";
    let rows = batch(columns, r#"{"id": 150, "note": "", "state": 1}"#);
    let bytes = b"\x08\x96\x01\x12\x00\x30\x01";
    assert_eq!(written(&MessageEncoder::new(&order(), rows.table()).unwrap(), &rows), [bytes]);
    assert_eq!(read(&order(), columns, b""), "+I 0|null|0");
    assert_eq!(read(&order(), columns, bytes), "+I 150||1");
    assert_eq!(read(&order(), "id: tinyint", bytes), "field `id`: `150` is not a valid tinyint");
    assert!(read(&order(), columns, &bytes[..2]).starts_with("the message is no `Order`"));
}

#[test]
fn a_value_that_the_message_cannot_hold_is_not_written() {
    for (columns, row, expected) in [
        ("id: bigint", r#"{"id": 2147483648}"#, "`2147483648` is not a valid int32"),
        ("weight: string", r#"{"weight": "1e50"}"#, "`1e50` is not a valid float"),
        ("state: string", r#"{"state": "LOST"}"#, "`LOST` is not a valid"),
        ("prices: map<string,double>", r#"{"prices": {"a": null}}"#, "no null here"),
        ("card: string, cash: boolean", r#"{"card": "1", "cash": true}"#, "`card` has a value too"),
    ] {
        let rows = batch(columns, row);
        let encoder = MessageEncoder::new(&order(), rows.table()).unwrap();
        let fault = encoder.messages(&rows).unwrap().write(0, &mut Vec::new()).unwrap_err();
        assert!(fault.message.contains(expected), "{fault}");
    }
}

#[test]
fn columns_that_do_not_fit_the_message_are_refused_at_once() {
    for columns in ["nope: int", "id: date", "stops: {city: string}", "address: {town: string}"] {
        let refused = MessageDecoder::new(&order(), &table_of(&fields(columns))).err();
        assert_eq!(refused.map(|fault| fault.code), Some(Code::SchemaMismatch), "{columns}");
    }
    let narrowing = table_of(&fields("weight: double"));
    assert!(MessageDecoder::new(&order(), &narrowing).is_ok());
    assert!(MessageEncoder::new(&order(), &narrowing).is_err());
}

#[test]
fn a_bad_schema_names_its_line_and_no_file_is_imported() {
    let error = |schema: &str, name| compile(schema, name).unwrap_err();
    assert!(error("syntax = \"proto3\";\nmessage A { int32 = 1; }", "A").message.contains(":2:"));
    assert!(error(SCHEMA, "Ordr").hint.unwrap().contains("Order"));
    assert!(compile(SCHEMA, "shop.Order.Address").is_ok());
    // Tests run in the folder that has this file.
    assert!(error("import \"Cargo.toml\";", "A").message.contains("not found"));
    let deep = format!("option (x) = {{ {} }};", "a < // >\n".repeat(5000));
    assert_eq!(error(&deep, "A").code, Code::LimitExceeded);
    assert!(compile(&format!("// {}\nmessage A {{}}", "{".repeat(99)), "A").is_ok());
}

#[test]
fn fuzz_protobuf_messages() {
    assert_withstands(&order(), &each_kind_of_field());
}

#[test]
fn fuzz_protobuf_schemas() {
    let rows = each_kind_of_field();
    fuzz_text([SCHEMA], |schema| {
        compile(schema, "Order").map(|format| MessageDecoder::new(&format, rows.table()).is_ok())
    });
}

//! The transform as a job uses it: through its factory, a table and batches.

mod changes;
mod dates;
mod expressions;
mod fuzz;
mod mistakes;
mod nested;
mod numbers;
mod properties;
mod queries;
mod reference;
mod text;

use std::sync::{Arc, LazyLock};

use seatunnel_api::{
    Batch, Binding, Changelog, Column, Datum, Diagnostics, Fault, JobMode, Location, Node, Output,
    Plugin, PluginContext, PluginKind, Registry, Schema, SourceText, Span, Table, TablePath,
    Transform, Value,
};
use serde_json::json;

fn batch(columns: &[(&str, &str, serde_json::Value)]) -> Batch {
    let declared = columns.iter().map(|(name, kind, _)| Column::new(*name, kind.parse().unwrap()));
    let schema = Schema::new(declared.collect());
    let table = Table::new(TablePath::default(), schema, Changelog::INSERTS).unwrap();
    let arrays = table.columns().iter().zip(columns).map(|(column, (.., values))| {
        let read = |value| Datum::from_node(&Node::from(Clone::clone(value)), &column.data_type);
        let values: Vec<_> = values.as_array().unwrap().iter().map(|v| read(v).unwrap()).collect();
        Datum::to_array(&column.data_type, &values.iter().collect::<Vec<_>>()).unwrap()
    });
    Batch::new(&table, arrays.collect()).unwrap()
}

/// Four rows: a plain one, one of nulls, one of zeros and empty values, and an extreme one.
#[rustfmt::skip]
static SAMPLE: LazyLock<Batch> = LazyLock::new(|| batch(&[
    ("s", "string", json!(["a-b c", null, "", "Ñß数😀"])),
    ("n", "string", json!(["12", null, "", "-9223372036854775808"])),
    ("t", "tinyint", json!([3, null, 0, -128])),
    ("i", "int", json!([7, null, 0, i32::MIN])),
    ("b", "bigint", json!([25, null, 0, i64::MAX])),
    ("f", "float", json!([0.1, null, 0, -3e38])),
    ("d", "double", json!([2.675, null, 0, -1e300])),
    ("m", "decimal(6,2)", json!(["10.25", null, "0", "-9999.99"])),
    ("w", "decimal(40,1)", json!(["1.5", null, "0", "999999999999999999999999999999999999999.9"])),
    ("ok", "boolean", json!([true, null, false, true])),
    ("raw", "bytes", json!(["aGk=", null, "", "/w=="])),
    ("day", "date", json!(["2024-01-31", null, "1970-01-01", "9999-12-31"])),
    ("at", "time", json!(["13:04:05.25", null, "00:00", "23:59:59.999999999"])),
    ("ts", "timestamp", json!(["2023-01-01 13:04:05.123456", null, "1970-01-01 00:00", "0001-01-01 23:59:59"])),
    ("tz", "timestamp_tz", json!(["2024-06-30T23:30:00-02:00", null, "1970-01-01T00:00:00Z", "1970-01-01T05:45:00+05:45"])),
    ("list", "array<int>", json!([[2, null, 9], null, [], [i32::MIN]])),
    ("words", "array<string>", json!([["b", "a"], null, [""], ["\u{ff5e}", "😀"]])),
    ("tags", "map<string,int>", json!([{"k": 1}, null, {}, {"数": 2}])),
    ("r", "{s: string, inner: {x: int}}", json!([["in", [1]], null, ["", null], ["é", [null]]])),
    ("v", "float_vector", json!([[3, 4], null, [0, 0], [-1e10, 0]])),
    ("sparse", "sparse_float_vector", json!([{"1": 2}, null, {}, {"0": -1, "3": 0}])),
    ("void", "null", json!([null, null, null, null])),
]));

/// The transform, and its warnings. Places point into the query.
fn create(query: &str) -> Result<(Arc<dyn Transform>, Diagnostics), Diagnostics> {
    let mut options = Node::from(json!({"query": ""}));
    let span = Span::new(&SourceText::new("query", query), 0..query.len());
    options.visit_mut(&mut |node| {
        if node.as_text().is_some() {
            *node = Node::spanned(Value::String(query.to_owned()), span.clone());
        }
    });
    let mut registry = Registry::new();
    crate::register(&mut registry);
    let mut context = PluginContext::new(Location::default(), JobMode::Batch);
    match registry.find(PluginKind::Transform, "sql").unwrap().create(&options, &mut context)? {
        Plugin::Transform(transform) => Ok((transform, context.warnings)),
        _ => panic!("Sql is not a transform"),
    }
}

fn bind(query: &str, table: &Arc<Table>) -> Result<Binding, Diagnostics> {
    create(query)?.0.bind(table)
}

fn process(binding: &Binding, input: &Batch) -> Result<Vec<Batch>, Fault> {
    let mut output = Output::new();
    futures::executor::block_on(binding.processor().process(input.clone(), &mut output))?;
    Ok(output.batches().cloned().collect())
}

/// The rows with `|` between them, a null as `∅`, and the kind before a row that is no insert.
fn show(batches: &[Batch]) -> String {
    let rows = batches.iter().flat_map(|batch| {
        (0..batch.len()).map(move |row| {
            let text =
                |value: Datum| if value.is_null() { "∅".into() } else { value.to_string() };
            let values: Vec<String> = batch.row(row).unwrap().into_iter().map(text).collect();
            let kind =
                batch.kinds().map_or(String::new(), |kinds| format!("{} ", kinds[row].symbol()));
            kind + &values.join(",")
        })
    });
    rows.collect::<Vec<_>>().join("|")
}

fn rows(query: &str, input: &Batch) -> String {
    show(&process(&bind(query, input.table()).unwrap(), input).unwrap())
}

/// Checks lines of the form `expression => outcome` on the sample, reporting all that differ.
///
/// An outcome is `type: value|value|value|value`, with one value if all are the same; or
/// `refused: text` for a mistake found when planning; or `fails: text` for one found in a row.
fn check(cases: &str) {
    let mut wrong = Vec::new();
    for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
        let (expression, expected) = case.split_once(" => ").unwrap();
        let found = match bind(&format!("SELECT {expression} AS x FROM dual"), SAMPLE.table()) {
            Err(errors) => format!("refused: {errors}"),
            Ok(binding) => match process(&binding, &SAMPLE) {
                Err(fault) => format!("fails: {fault}"),
                Ok(batches) => {
                    format!("{}: {}", binding.outputs()[0].columns()[0].data_type, show(&batches))
                }
            },
        };
        let agrees = match expected.rsplit_once(": ").unwrap() {
            (stage @ ("refused" | "fails"), text) => {
                found.starts_with(stage) && found.contains(text)
            }
            (kind, all) if !all.contains('|') => found == format!("{kind}: {}", [all; 4].join("|")),
            _ => found == expected,
        };
        if !agrees {
            wrong.push(format!("{case}\n    but got {found}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

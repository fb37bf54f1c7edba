use std::collections::BTreeSet;
use std::sync::Arc;

use seatunnel_api::{
    Batch, Code, Datum, Diagnostics, JobMode, Node, Output, Plugin, PluginContext, PluginKind,
    ReadContext, ReadStatus, Registry, RowKind, Source, Split, SplitContext,
};
use serde_json::{Value, json};

fn plan(options: Value) -> (Result<Arc<dyn Source>, Diagnostics>, Diagnostics) {
    let mut registry = Registry::new();
    crate::register(&mut registry);
    let mut node = Node::from(options);
    node.locate("source[0]".into());
    let mut context = PluginContext::new(node.location.clone(), JobMode::Batch);
    let made = registry.find(PluginKind::Source, "FakeSource").unwrap().create(&node, &mut context);
    let source = made.map(|plugin| match plugin {
        Plugin::Source(source) => source,
        _ => panic!("not a source"),
    });
    (source, context.warnings)
}

fn places(found: &Diagnostics) -> Vec<(Code, String)> {
    found.iter().map(|one| (one.code, one.location.path.replace("source[0].", ""))).collect()
}

fn errors(options: Value) -> Vec<(Code, String)> {
    places(&plan(options).0.err().unwrap())
}

struct Run {
    source: Arc<dyn Source>,
    splits: Vec<Split>,
    context: ReadContext,
}

impl Run {
    async fn new(options: Value, parallelism: usize) -> Self {
        let source = plan(options).0.unwrap();
        let tables = source.discover().await.unwrap();
        let splits = source.splits(&SplitContext::new(tables.clone(), parallelism)).await.unwrap();
        Self { source, splits, context: ReadContext::new(tables) }
    }

    async fn batches(&self) -> Vec<Batch> {
        let mut output = Output::new();
        for split in &self.splits {
            let mut reader = self.source.open(split, &self.context).await.unwrap();
            while reader.read(&mut output).await.unwrap() == ReadStatus::More {}
            assert_eq!(Some(reader.progress()), split.size);
        }
        output.batches().cloned().collect()
    }

    async fn rows(&self) -> Vec<Vec<Datum>> {
        let batches = self.batches().await;
        batches
            .iter()
            .flat_map(|batch| (0..batch.len()).map(|row| batch.row(row).unwrap()))
            .collect()
    }
}

/// The distinct values of each column, as text.
async fn distinct(options: Value) -> Vec<Vec<String>> {
    let rows = Run::new(options, 1).await.rows().await;
    let column = |index| rows.iter().map(move |row: &Vec<Datum>| Datum::to_string(&row[index]));
    (0..rows[0].len())
        .map(|index| BTreeSet::from_iter(column(index)).into_iter().collect())
        .collect()
}

fn every_type() -> Value {
    let types = "boolean tinyint smallint int bigint float double decimal(38,18) decimal(76,2) \
        string bytes date time timestamp timestamp_tz array<string> map<date,array<int>> \
        {a:int,b:{c:string}} binary_vector float_vector float16_vector bfloat16_vector \
        sparse_float_vector";
    let fields =
        types.split(' ').enumerate().map(|(index, name)| (format!("c{index}"), json!(name)));
    json!({"fields": Value::from_iter(fields)})
}

#[tokio::test]
async fn every_type_gets_varied_finite_values() {
    for values in distinct(json!({"row.num": 50, "schema": every_type()})).await {
        assert!(values.len() > 1, "{values:?}");
        assert!(values.iter().all(|value| value != "null" && !value.contains("Infinity")));
    }
}

#[tokio::test]
async fn a_resumed_split_gives_the_same_rows_in_batches_of_any_size() {
    let mut run = Run::new(json!({"row.num": 20, "schema": every_type()}), 1).await;
    let whole = run.rows().await;
    run.context.batch_rows = 7;
    let mut reader = run.source.open(&run.splits[0], &run.context).await.unwrap();
    reader.read(&mut Output::new()).await.unwrap();

    let mut later = Run::new(json!({"row.num": 20, "schema": every_type()}), 1).await;
    later.splits = run.splits;
    assert_eq!(later.rows().await, whole);
    later.context.resume = Some(reader.position());
    later.context.batch_rows = 3;
    assert_eq!(later.rows().await, whole[7..]);
}

#[tokio::test]
async fn each_reader_gets_its_share_and_a_key_counts_across_all() {
    let schema =
        json!({"fields": {"id": "int"}, "primaryKey": {"name": "pk", "columnNames": ["id"]}});
    let options = json!({
        "row.num": 7, "split.num": 3, "schema": schema,
        "auto.increment.enabled": true, "auto.increment.start": -4,
    });
    let run = Run::new(options, 2).await;
    let sizes: Vec<u64> = run.splits.iter().filter_map(|split| split.size).collect();
    assert_eq!(sizes, [3, 3, 3, 3, 1, 1]);
    let ids = run.rows().await.into_iter().map(|row| row[0].to_string().parse::<i64>().unwrap());
    assert_eq!(BTreeSet::from_iter(ids), (-4..10).collect());

    let options = json!({"schema": schema, "auto.increment.enabled": true, "auto.increment.start": 2147483644});
    assert_eq!(errors(options), [(Code::InvalidOption, "schema".into())]);
}

#[tokio::test]
async fn ranges_templates_and_defaults_decide_the_values() {
    let columns = json!([
        {"name": "a", "type": "tinyint"}, {"name": "b", "type": "bigint"}, {"name": "c", "type": "string"},
        {"name": "d", "type": "date"}, {"name": "e", "type": "map<int,int>"},
        {"name": "f", "type": "decimal(4,2)", "defaultValue": 1.5}, {"name": "g", "type": "null"},
    ]);
    let values = distinct(json!({
        "row.num": 300, "schema": {"columns": columns}, "tinyint.min": -1, "tinyint.max": 2,
        "bigint.min": i64::MAX, "string.template": ["", "数据"], "int.template": [7],
        "date.year.template": [2024], "date.month.template": [2], "date.day.template": [31],
    }));
    let expected: [&[&str]; 7] = [
        &["-1", "0", "1"],
        &["9223372036854775807"],
        &["", "数据"],
        &["2024-02-29"],
        &["{7=7}"],
        &["1.50"],
        &["null"],
    ];
    assert_eq!(values.await, expected);
}

#[tokio::test]
async fn a_scale_rounds_random_floats_and_a_plain_default_fills_a_nested_value() {
    let columns = json!([
        {"name": "a", "type": "float", "columnScale": 1},
        {"name": "b", "type": "double", "columnScale": 2},
        {"name": "c", "type": "array<int>", "defaultValue": 7},
        {"name": "d", "type": "array<int>", "defaultValue": [1]},
        {"name": "e", "type": "{x: int, y: map<string,int>}", "defaultValue": "3"},
        {"name": "f", "type": "float_vector", "defaultValue": "", "columnScale": 1},
    ]);
    let values = distinct(json!({
        "row.num": 300, "schema": {"columns": columns}, "array.size": 2, "float.max": 0.2,
        "double.min": 1e308, "double.max": 1e308, "vector.float.min": 2, "vector.float.max": 2,
    }));
    let expected: [&[&str]; 6] =
        [&["0.0", "0.1", "0.2"], &["1.0E308"], &["[7, 7]"], &["[1]"], &["[3, {3=3}]"], &["[2.0]"]];
    assert_eq!(values.await, expected);
}

#[tokio::test]
async fn long_values_make_short_batches() {
    let columns = json!([{"name": "s", "type": "string", "columnLength": 300_000}]);
    let batches = Run::new(json!({"schema": {"columns": columns}}), 1).await.batches().await;
    assert_eq!(batches.iter().map(Batch::len).collect::<Vec<_>>(), [3, 2]);
    assert_eq!(batches[1].row(1).unwrap()[0].to_string().len(), 300_000);
}

#[tokio::test]
async fn literal_rows_keep_their_kinds_and_an_update_stays_in_one_batch() {
    let rows = json!([
        {"kind": "INSERT", "fields": [i64::MIN, "", "CURRENT_DATE"]},
        {"kind": "UPDATE_BEFORE", "fields": {"s": "é", "id": 1}},
        {"kind": "UPDATE_AFTER", "fields": [1, null, "2024-01-31"]},
    ]);
    let schema = json!({"fields": {"id": "bigint", "s": "string", "d": "date"}});
    let mut run = Run::new(json!({"schema": schema, "rows": rows}), 1).await;
    let changelog = run.context.tables[0].changelog();
    assert!(changelog.has_changes && !changelog.lacks_old_rows);
    for batch_rows in [1, 2] {
        run.context.batch_rows = batch_rows;
        let [insert, update] = &run.batches().await[..] else { panic!("not two batches") };
        assert!(matches!(insert.row(0).unwrap()[..], [Datum::Int(i64::MIN), _, Datum::Date(_)]));
        assert_eq!(update.kinds().unwrap(), [RowKind::UpdateBefore, RowKind::UpdateAfter]);
        assert_eq!(Datum::Row(update.row(0).unwrap()).to_string(), "[1, é, null]");
    }
}

#[tokio::test]
async fn loose_literals_are_read_where_nothing_is_lost() {
    let fields =
        json!({"m": "map<int,int>", "a": "array<int>", "r": "{x: int, y: int}", "b": "bytes"});
    let options = |row: Value| json!({"schema": {"fields": fields}, "rows": [{"kind": "INSERT", "fields": row}]});
    let rows = Run::new(options(json!([[], {}, [1], "AR=="])), 1).await.rows().await;
    let short = Datum::Row(vec![Datum::Int(1), Datum::Null]);
    assert_eq!(rows, [[Datum::Map(vec![]), Datum::Array(vec![]), short, Datum::Bytes(vec![1])]]);
    assert_eq!(errors(options(json!([[1], {"k": 1}, [1, 2, 3], "A"]))).len(), 4);
}

#[test]
fn each_bad_literal_is_reported_at_its_place() {
    let rows = json!([{"kind": "INSERT", "fields": [128, "x"]}, {"kind": "INSERT", "fields": [1]}]);
    let (made, warnings) =
        plan(json!({"schema": {"fields": {"a": "tinyint", "b": "date"}}, "rows": rows}));
    let bad = ["rows[0].fields[0]", "rows[0].fields[1]"].map(|path| (Code::BadData, path.into()));
    assert_eq!(places(&made.err().unwrap()), bad);
    assert_eq!(places(&warnings), [(Code::SchemaMismatch, "rows[1].fields".into())]);
}

#[test]
fn impossible_options_are_refused_when_planning() {
    let schema = json!({"fields": {"a": "array<map<string,string>>"}});
    for (mut options, code, path) in [
        (json!({"string.length": u64::MAX}), Code::LimitExceeded, "schema"),
        (json!({"array.size": 5000, "map.size": 5000}), Code::LimitExceeded, "schema"),
        (json!({"row.num": u64::MAX}), Code::LimitExceeded, "schema"),
        (json!({"row.num": 1e9 as u64, "split.num": 1e9 as u64}), Code::LimitExceeded, "source[0]"),
        (json!({"int.min": 5, "int.max": 4}), Code::InvalidOption, "int.max"),
        (json!({"double.max": "NaN"}), Code::InvalidOption, "double.max"),
        (json!({"int.fake.mode": "template"}), Code::MissingOption, "int.fake.mode"),
        (json!({"date.month.template": [13]}), Code::InvalidOption, "date.month.template[0]"),
        (json!({"tables_configs": []}), Code::InvalidOption, "tables_configs"),
    ] {
        options["schema"] = schema.clone();
        assert_eq!(errors(options), [(code, path.into())]);
    }
    assert_eq!(errors(json!({})), [(Code::MissingOption, "schema".into())]);
}

#[tokio::test]
async fn each_of_many_tables_has_its_own_options() {
    let table = |n: usize| json!({"row.num": n % 3, "schema": {"table": format!("db.t{n}"), "fields": {"a": "int"}}});
    let options = json!({"row.num": 9, "tables_configs": Value::from_iter((0..1500).map(table))});
    assert_eq!(places(&plan(options.clone()).1), [(Code::IgnoredOption, "row.num".into())]);
    let batches = Run::new(options, 1).await.batches().await;
    assert_eq!(batches.iter().map(Batch::len).sum::<usize>(), 1500);
    assert_eq!(batches[1].table().path().to_string(), "db.t2");

    let twice = json!({"tables_configs": [table(1), table(1)]});
    assert_eq!(errors(twice), [(Code::DuplicateName, "tables_configs[1].schema".into())]);
}

#[tokio::test]
async fn a_split_has_the_same_clock_whenever_it_is_read() {
    let rows = json!([{"kind": "INSERT", "fields": ["CURRENT_TIMESTAMP"]}]);
    let run = Run::new(json!({"rows": rows, "schema": {"fields": {"at": "timestamp"}}}), 1).await;
    let first = run.rows().await;
    std::thread::sleep(std::time::Duration::from_millis(2));
    assert_eq!(run.rows().await, first);
}

#[tokio::test]
async fn a_stored_split_is_read_from_its_stored_position_by_its_stored_clock() {
    let rows = [1, 2].map(|id| json!({"kind": "INSERT", "fields": [id, "CURRENT_TIMESTAMP"]}));
    let schema = json!({"table": "db.t", "fields": {"id": "int", "at": "timestamp"}});
    let mut run = Run::new(json!({"rows": rows, "schema": schema}), 1).await;
    let stored: Split = serde_json::from_str(include_str!("../fixtures/split-1.json")).unwrap();
    assert_eq!(stored.id, run.splits[0].id);
    assert_eq!(stored.detail::<crate::reader::Piece>().unwrap().seed, 42);
    run.splits = vec![stored];
    run.context.resume =
        Some(serde_json::from_str(include_str!("../fixtures/position-1.json")).unwrap());
    let at = Datum::Timestamp("2023-11-14T23:13:20".parse().unwrap());
    assert_eq!(run.rows().await, [[Datum::Int(2), at]]);
}

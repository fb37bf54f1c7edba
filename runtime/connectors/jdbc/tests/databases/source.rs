//! What the source selects, and how it splits it.

use seatunnel_api::{
    Datum, JobMode, Node, Output, PluginContext, PluginKind, Position, ReadContext, ReadStatus,
    SplitContext,
};
use serde_json::{Value as Json, json};

use crate::harness::{Space, failure, registry, run, source};

struct Read {
    /// The rows of each split.
    splits: Vec<Vec<Vec<Datum>>>,
    cursor: Option<Position>,
}

impl Read {
    /// The values of the first column, in order.
    fn numbers(&self) -> Vec<i64> {
        let mut numbers: Vec<i64> =
            self.splits.concat().iter().map(|row| row[0].to_string().parse().unwrap()).collect();
        numbers.sort_unstable();
        numbers
    }
}

/// Lists the splits, does `meanwhile`, and reads them with another instance.
async fn read_after(options: Json, cursor: Option<Position>, meanwhile: impl FnOnce()) -> Read {
    let (lister, reader) = (source(options.clone()), source(options));
    let mut context = SplitContext::new(lister.discover().await.unwrap(), 1);
    context.cursor = cursor;
    let listed = lister.splits(&context).await.unwrap();
    meanwhile();
    let mut reading = ReadContext::new(reader.discover().await.unwrap());
    reading.batch_rows = 7;
    let mut splits = Vec::new();
    for split in &listed {
        let (mut open, mut output) = (reader.open(split, &reading).await.unwrap(), Output::new());
        while open.read(&mut output).await.unwrap() == ReadStatus::More {}
        let rows =
            output.batches().flat_map(|batch| (0..batch.len()).map(|at| batch.row(at).unwrap()));
        splits.push(rows.collect());
    }
    Read { splits, cursor: lister.next_cursor(&context, &listed).unwrap() }
}

async fn read(options: Json) -> Read {
    read_after(options, None, || ()).await
}

/// Makes the table `t`, whose rows have `n` from 0 to 59 and the key `k` that `key` gives.
fn fill(space: &Space, declared: &str, key: impl Fn(usize) -> String) {
    let rows: Vec<_> = (0..60).map(|n| format!("({n}, {})", key(n))).collect();
    let rows = rows.join(", ");
    space.sql(&format!(
        "DROP TABLE IF EXISTS t; CREATE TABLE t (n int, k {declared}); INSERT INTO t VALUES {rows}"
    ));
}

#[tokio::test]
async fn splits_hold_every_row_once_and_are_even_whatever_the_key() {
    type Key = fn(usize) -> String;
    for space in Space::all() {
        let loose = if space.is_postgres() {
            space.sql("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)");
            "varchar(20) COLLATE loose, PRIMARY KEY (k, n)"
        } else {
            "varchar(20) COLLATE utf8mb4_general_ci, PRIMARY KEY (k, n)"
        };
        let keys: [(&str, Key); 7] = [
            ("int PRIMARY KEY", |n| n.to_string()),
            ("bigint PRIMARY KEY", |n| match n {
                0 => i64::MIN.to_string(),
                59 => i64::MAX.to_string(),
                _ => n.to_string(),
            }),
            ("int UNIQUE", |n| if n % 6 == 0 { "NULL".to_owned() } else { n.to_string() }),
            (loose, |n| {
                format!("'{}{}'", ["a", "A", "é", "E", "_", "z''", "Z\\", "😀"][n % 8], n / 8)
            }),
            ("decimal(30,10) PRIMARY KEY", |n| format!("10000000000000000000.{n:010}")),
            ("date PRIMARY KEY", |n| format!("'{}-02-28'", 1950 + n)),
            ("timestamp(6) NOT NULL UNIQUE", |n| format!("'2024-03-31 02:30:00.{n:06}'")),
        ];
        for (declared, key) in keys {
            fill(&space, declared, key);
            let read = read(space.options(json!({"table_path": "t", "split.size": 10}))).await;
            assert_eq!(read.numbers(), Vec::from_iter(0..60), "{declared}");
            assert!(read.splits.iter().all(|rows| rows.len() <= 20), "{declared}");
        }
    }
}

#[tokio::test]
async fn rows_that_arrive_beyond_the_bounds_are_read_and_a_table_without_a_key_is_one_split() {
    for space in Space::all() {
        let options = space.options(json!({"table_path": "t", "split.size": 10}));
        fill(&space, "int UNIQUE", |n| n.to_string());
        let arrive = || drop(space.sql("INSERT INTO t VALUES (60, -5), (61, 900), (62, NULL)"));
        assert_eq!(
            read_after(options.clone(), None, arrive).await.numbers(),
            Vec::from_iter(0..63)
        );
        fill(&space, "int", |_| "1".to_owned());
        assert_eq!(read(options).await.splits.iter().map(Vec::len).collect::<Vec<_>>(), [60]);
    }
}

#[tokio::test]
async fn a_query_is_split_filtered_and_bounded_and_keeps_its_order() {
    for space in Space::all() {
        fill(
            &space,
            "varchar(9)",
            |n| if n % 5 == 0 { "NULL".to_owned() } else { format!("'k{n}'") },
        );
        let query = "select n, k from t; -- all";
        let by_text = json!({"query": query, "partition_column": "K", "partition_num": 4});
        let by_text = read(space.options(by_text)).await;
        assert_eq!((by_text.numbers(), by_text.splits.len()), (Vec::from_iter(0..60), 5));

        let bounded = json!({
            "query": query, "where_condition": "WHERE n < 12 or n > 18 -- ends",
            "partition_column": "n", "partition_lower_bound": 10, "partition_upper_bound": 20,
        });
        assert_eq!(read(space.options(bounded)).await.numbers(), [10, 11, 19, 20]);

        let ordered =
            read(space.options(json!({"query": "select n from t order by n desc"}))).await;
        assert_eq!(ordered.splits[0][0], [Datum::Int(59)]);
        let limited = json!({"query": "select n from t limit 9", "partition_column": "n"});
        assert_eq!(read(space.options(limited)).await.splits.len(), 1);
    }
}

#[tokio::test]
async fn a_list_takes_patterns_and_lets_an_entry_stand_for_one_of_their_tables() {
    for space in Space::all() {
        for (n, table) in ["t1", "t2", "t3", "tx"].iter().enumerate() {
            space.sql(&format!(
                "CREATE TABLE {table} (n int PRIMARY KEY); INSERT INTO {table} VALUES ({n})"
            ));
        }
        let name = &space.name;
        let list = json!([
            {"table_path": format!("{name}.t\\d+"), "use_regex": true},
            {"table_path": format!("{name}.t2"), "query": "select n + 10 as n from t2"},
        ]);
        assert_eq!(read(space.options(json!({"table_list": list}))).await.numbers(), [0, 2, 11]);
        let all = json!({"table_path": format!("{name}.t.*"), "use_regex": true});
        assert_eq!(read(space.options(all)).await.numbers(), [0, 1, 2, 3]);
    }
}

#[tokio::test]
async fn each_run_reads_what_lies_above_the_cursor_of_the_last() {
    for space in Space::all() {
        let add = |rows: &str| drop(space.sql(&format!("INSERT INTO t VALUES {rows}")));
        space.sql("CREATE TABLE t (n int PRIMARY KEY, changed timestamp(3) NULL)");
        add("(1, '2024-01-01 00:00:00'), (2, '2024-01-01 00:01:00.5'), (3, NULL)");
        let options = space.options(json!({"table_path": "t", "cursor_column": "changed"}));
        let first = read_after(options.clone(), None, || add("(4, '2024-01-01 00:02:00')")).await;
        assert_eq!(first.numbers(), [1, 2, 3]);
        let second = read_after(options.clone(), first.cursor, || ()).await;
        assert_eq!(second.numbers(), [4]);

        add("(5, '2024-01-01 00:01:45')");
        let idle = read_after(options.clone(), second.cursor.clone(), || ()).await;
        assert_eq!((idle.numbers(), &idle.cursor), (vec![], &second.cursor));
        let mut overlapping = options;
        overlapping["cursor_overlap_sec"] = 30.into();
        let late = read_after(overlapping, idle.cursor, || ()).await;
        assert_eq!((late.numbers(), late.cursor), (vec![4, 5], second.cursor));
    }
}

#[tokio::test]
async fn a_column_that_nothing_reads_is_not_fetched() {
    let space = Space::postgres();
    space.sql(
        "CREATE TABLE t (n int); INSERT INTO t VALUES (0); CREATE TABLE copy (n int);
         CREATE VIEW v AS SELECT 1 / n AS failing, n FROM t",
    );
    let sink = |query| space.options(json!({"query": query}));
    let view = space.options(json!({"table_path": "v"}));
    run(view.clone(), sink("insert into copy values (:n)")).await.unwrap();
    assert_eq!(space.sql("SELECT n FROM copy"), "0");
    let failure = failure(view, sink("insert into copy values (:failing)")).await;
    assert!(failure.contains("division by zero"), "{failure}");
}

#[tokio::test]
async fn all_that_is_wrong_with_a_source_shows_before_a_target_is_emptied() {
    for space in Space::all() {
        space.sql("CREATE TABLE t (n int); CREATE TABLE u (n int); CREATE TABLE kept (n int); INSERT INTO kept VALUES (1)");
        let list = json!([
            {"table_path": "gone"},
            {"table_path": "t", "partition_column": "nn"},
            {"table_path": "none.*", "use_regex": true},
            {"table_path": "u"},
        ]);
        let source =
            space.options(json!({"table_list": list, "where_condition": "where dropped > 0"}));
        let sink = space.table_sink(json!({"table": "kept", "data_save_mode": "DROP_DATA"}));
        let errors = run(source, sink).await.unwrap_err();
        for expected in ["gone`", "no column `nn`", "matches no table", "dropped"] {
            assert!(
                errors.iter().any(|error| error.message.contains(expected)),
                "{expected}: {errors:?}"
            );
        }
        assert_eq!(space.sql("SELECT n FROM kept"), "1");
    }
}

#[tokio::test]
async fn a_wrong_password_and_an_unknown_database_are_one_line_without_secrets() {
    for space in Space::all() {
        let mut source = space.options(json!({"table_path": "t", "password": null}));
        source["properties"] = json!({"password": "hunter2-wrong"});
        let failure = failure(source, space.table_sink(json!({}))).await;
        assert!(failure.starts_with("AccessDenied") && !failure.contains("hunter2"), "{failure}");
    }
    let oracle =
        json!({"url": "jdbc:oracle:thin:ops/hunter2@127.0.0.1:1:orcl", "query": "select 1"});
    let failure = failure(oracle, Space::postgres().table_sink(json!({}))).await;
    assert_eq!(failure, "Unsupported: `jdbc:oracle` databases are not supported");
}

#[test]
fn a_warning_shows_no_part_of_a_password_with_an_ampersand() {
    for scheme in ["mysql", "postgresql"] {
        let url = format!("jdbc:{scheme}://db/shop?colour=red&password=a&hunter2&hunter3=b");
        let mut node = Node::from(json!({"url": url, "table_path": "shop.t"}));
        node.locate("Jdbc".into());
        let mut context = PluginContext::new(node.location.clone(), JobMode::Batch);
        registry().find(PluginKind::Source, "Jdbc").unwrap().create(&node, &mut context).unwrap();
        let shown = format!("{:?}", context.warnings);
        assert!(shown.contains("`colour`") && shown.contains("%26"), "{shown}");
        assert!(!shown.contains("hunter"), "{shown}");
    }
}

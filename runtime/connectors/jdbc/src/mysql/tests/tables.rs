//! The catalog, new tables, and the bounds of splits.

use seatunnel_api::{
    Code, Column, Constraint, ConstraintKind, PrimaryKey, Schema, SortOrder, Type,
};
use serde_json::json;

use super::{Database, Dialect, MySql, Operation, TablePath, both};

fn text(name: &str, length: Option<u64>) -> Column {
    let mut column = Column::new(name, Type::String);
    column.length = length;
    column
}

fn keyed(columns: Vec<Column>, key: &[&str]) -> Schema {
    let mut schema = Schema::new(columns);
    let columns = key.iter().map(ToString::to_string).collect();
    schema.primary_key = Some(PrimaryKey { name: "key".into(), columns });
    schema
}

#[tokio::test]
async fn the_catalog_gives_keys_defaults_and_engines() {
    let setup = "CREATE TABLE t (
            a int AUTO_INCREMENT, b varchar(9) NOT NULL DEFAULT 'it''s' COMMENT 'é', c int AS (d + 1),
            d int DEFAULT -1, e datetime DEFAULT CURRENT_TIMESTAMP, f text, g int NOT NULL,
            PRIMARY KEY (g, a), KEY a (a), UNIQUE whole (b, d), UNIQUE part (f(3)), FULLTEXT (f)
        ) COMMENT 'all';
        CREATE TABLE T (z int) ENGINE = MyISAM; CREATE VIEW v AS SELECT b FROM t";
    for server in both() {
        let mut database = Database::new(server, "", setup).await;
        assert!(database.link.databases().await.unwrap().contains(&database.name));
        let paths = ["T", "t", "v", "none", "😀'"].map(|name| database.path(name));
        assert_eq!(database.link.tables(&database.name).await.unwrap(), paths[..2]);
        let found = database.link.describe_tables(&paths).await.unwrap();
        let [Some(upper), Some(table), Some(view), None, None] = &found[..] else {
            panic!("{found:?}")
        };
        assert!(upper.ignores_rollback && !table.ignores_rollback && !view.ignores_rollback);
        assert_eq!((upper.columns.len(), view.columns.len(), &view.comment), (1, 1, &None));
        assert_eq!(table.unique_keys().collect::<Vec<_>>(), [["g", "a"], ["b", "d"]]);
        assert_eq!((table.constraints.len(), table.comment.as_deref()), (3, Some("all")));

        let names = |is: fn(&super::ColumnInfo) -> bool| {
            table.columns.iter().filter(|info| is(info)).map(|info| info.name()).collect::<String>()
        };
        assert_eq!(names(|info| info.generated), "c");
        assert_eq!(names(|info| !info.column.nullable && !info.has_default), "g");
        assert_eq!(names(|info| info.column.default.is_some()), "bd");
        let (b, d) = (&table.columns[1].column, &table.columns[3].column);
        assert_eq!((&b.default, &d.default), (&Some(json!("it's")), &Some(json!(-1))));
        assert_eq!((b.length, b.comment.as_deref()), (Some(9), Some("é")));
    }
}

#[tokio::test]
async fn text_keys_that_differ_at_all_stay_apart() {
    let keys = ["a", "A", "a ", "á", "😀", "😎"];
    for server in both() {
        let mut database = Database::new(server, "", "").await;
        database.create("t", &keyed(vec![text("k", None), text("v", Some(9))], &["k"])).await;
        let rows = [("k", "string", &keys[..]), ("v", "string", &keys[..])];
        database.write("t", Operation::Upsert, &rows).await.unwrap();
        assert_eq!(database.sql("SELECT COUNT(*), SUM(v = 'A') > 1 FROM t"), "6\t1");
    }
}

#[tokio::test]
async fn long_keys_and_wide_rows_are_made_to_fit() {
    let mut columns =
        vec![text("a", None), text("b", Some(10)), text("c", Some(2000)), text("d", None)];
    columns.push(Column::new("e", Type::Bytes));
    columns.extend((0..80).map(|at| text(&format!("wide{at}"), Some(255))));
    columns.extend((0..60).map(|at| text(&format!("narrow{at}"), Some(60))));
    let mut schema = keyed(columns, &["a", "b", "c"]);
    let index = |name: &str, kind, columns: &[&str]| {
        let columns =
            columns.iter().map(|name| (name.to_string(), SortOrder::Descending)).collect();
        Constraint { name: name.into(), kind, columns }
    };
    schema.constraints = vec![
        index("PRIMARY", ConstraintKind::Unique, &["e"]),
        index("i", ConstraintKind::Index, &["d", "a", "wide0", "wide1", "wide79"]),
        index("I", ConstraintKind::Index, &["narrow59"]),
    ];
    for server in both() {
        let mut database = Database::new(server, "", "").await;
        database.create("t", &schema).await;
        let table = database.describe("t").await;
        let lengths: Vec<_> = table.columns[..5].iter().map(|info| info.column.length).collect();
        assert_eq!(lengths, [Some(379), Some(10), Some(379), None, Some(3072)]);
        assert_eq!(table.constraints.len(), 3);
    }
}

#[tokio::test]
async fn indexes_beyond_the_limits_are_shortened_or_left_out() {
    let names: Vec<_> = (0..70).map(|at| format!("c{at}")).collect();
    let columns = names.iter().map(|name| Column::new(name.as_str(), Type::Int)).collect();
    let mut schema = keyed(columns, &["c0"]);
    let index = |name: &str, kind, columns: &[String]| {
        let columns = columns.iter().map(|name| (name.clone(), SortOrder::Ascending)).collect();
        Constraint { name: name.into(), kind, columns }
    };
    schema.constraints = vec![index("wide", ConstraintKind::Index, &names[1..21])];
    for one in names[1..69].chunks(1) {
        schema.constraints.push(index(&one[0], ConstraintKind::Index, one));
    }
    schema.constraints.push(index("last", ConstraintKind::Unique, &names[69..]));
    for server in both() {
        let mut database = Database::new(server, "", "").await;
        database.create("t", &schema).await;
        let table = database.describe("t").await;
        let widest = table.constraints.iter().map(|key| key.columns.len()).max();
        assert_eq!((table.constraints.len(), widest), (63, Some(16)));
        assert_eq!(table.unique_keys().collect::<Vec<_>>(), [["c0"], ["c69"]]);
    }
}

#[tokio::test]
async fn names_comments_and_defaults_stay_text() {
    let odd = r"a`b'; -- \";
    let mut column = text(odd, Some(20));
    (column.comment, column.default) = (Some(odd.into()), Some(json!(odd)));
    let mut schema = Schema::new(vec![column]);
    schema.comment = Some(format!("{odd}😀"));
    for server in both() {
        let modes = "sessionVariables=sql_mode=NO_BACKSLASH_ESCAPES";
        let mut database = Database::new(server, modes, "").await;
        database.create(odd, &schema).await;
        let table = database.describe(odd).await;
        let Column { name, comment, default, .. } = &table.columns[0].column;
        assert_eq!((&**name, comment.as_deref(), default), (odd, Some(odd), &Some(json!(odd))));
        assert_eq!(table.comment, Some(format!("{odd}\u{FFFD}")));
    }
}

#[test]
fn all_that_prevents_a_table_is_reported() {
    let typed = |name: &str, sink_type: &str| {
        let mut column = text(name, None);
        column.sink_type = Some(sink_type.into());
        column
    };
    let columns = vec![
        text(&"n".repeat(65), None),
        text("twice", None),
        text("TWICE", None),
        typed("key", "json"),
        typed("a", "int); DROP TABLE t"),
        typed("b", "int # rest"),
        typed("c", "enum('open)"),
        typed("fine", "decimal(10, 2) unsigned"),
    ];
    let faults = MySql.create_table(&TablePath::named("t"), &keyed(columns, &["key"])).unwrap_err();
    assert_eq!(faults.len(), 6, "{faults:#?}");
    assert!(faults.iter().all(|fault| fault.code == Code::InvalidSchema && fault.hint.is_some()));
}

#[tokio::test]
async fn a_key_s_text_is_fixed_and_finds_its_row() {
    let cases = [
        ("int(6) zerofill", "7", "7"),
        ("bigint unsigned", "18446744073709551615", "18446744073709551615"),
        ("decimal(30,3)", "-123456789012345678901.5", "-123456789012345678901.500"),
        ("date", "'0000-00-00'", "0000-00-00"),
        ("date", "'2024-01-31'", "2024-01-31"),
        ("datetime", "'2024-02-00'", "2024-02-00 00:00:00"),
        ("datetime(6)", "'2024-01-31 09:30:05.123456'", "2024-01-31 09:30:05.123456"),
        ("timestamp NULL", "'2024-01-31 09:30:05'", "2024-01-31 09:30:05"),
        ("varchar(9) CHARACTER SET latin1", r"'é''\\'", r"é'\"),
        ("varchar(9) COLLATE utf8mb4_unicode_ci", r"'😀\\'", r"😀\"),
        ("varbinary(9)", "X'00FF'", "00FF"),
    ];
    for server in both() {
        for (declared, value, expected) in cases {
            let setup =
                format!("CREATE TABLE t (k {declared}, KEY (k)); INSERT INTO t VALUES ({value})");
            let mut database = Database::new(server, "", &setup).await;
            let column = database.describe("t").await.columns.remove(0);
            let text = MySql.key_text("MAX(k)", &column).unwrap();
            let bound = MySql.key_literal(expected, &column).unwrap();
            let sql = format!("SELECT {text} FROM t WHERE k >= {bound} AND NOT k > {bound}");
            assert_eq!(database.link.query(&sql).await.unwrap(), [[Some(expected.into())]]);
            let is_text = declared.starts_with("varchar");
            assert_eq!(MySql.key_literal("1' OR 1", &column).is_ok(), is_text, "{declared}");
        }
    }
}

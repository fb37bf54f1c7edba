//! Table maps against shapes, and the parsers against damaged bytes.

use std::collections::HashMap;
use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use seatunnel_api::{Code, Datum};
use seatunnel_fuzz::{any_of, fuzz, fuzz_text};

use super::charset::{Charset, Codes};
use super::*;
use crate::dialect::ColumnBuilder;
use crate::mysql::types::{Mapping, ZeroDates};

const MAPPING: Mapping = Mapping { flags_are_booleans: true, zero_dates: ZeroDates::Round };

/// A table, and its map and a row as MySQL 8.4 logs them with full metadata.
const SHAPE: [(&str, &str); 12] = [
    ("y", "year"),
    ("u", "tinyint unsigned"),
    ("s", "tinyint"),
    ("b", "bit(9)"),
    ("g", "point"),
    ("j", "json"),
    ("e", "enum('a','?') COLLATE utf8mb3_general_ci"),
    ("c", "char(3) COLLATE ucs2_general_ci"),
    ("v", "int"),
    ("l", "text COLLATE latin1_swedish_ci"),
    ("st", "set('x','y') COLLATE utf16_general_ci"),
    ("eb", "enum('q')"),
];
const MAP: &str = "0c0d010110fff5fefe03fcfefe0d01010404f701fe0602f801f701ff0f0101c003022308070101041a\
    01790175017301620167016a016501630176016c0273740265620b0321363f0507020200780200790608020161013f\
    0101710c02fff0";
const ROW: &str = "0cffff780e64010502006106000000";

fn bytes(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

static CHARSETS: LazyLock<HashMap<String, Charset>> = LazyLock::new(|| {
    let mapped = |(name, width): (&str, usize)| {
        let codes = [(1, 0x61, 'a'), (2, 0x8140, 'é'), (3, 0x8F_A1A1, 'ü')];
        (name.to_owned(), Charset::Mapped(Arc::new(Codes::new(width, codes.into_iter()))))
    };
    [("latin1", 1), ("ujis", 3), ("gb18030", 4)].map(mapped).into()
});

fn layout(shape: &[(&str, &str)], map: &[u8], is_mariadb: bool) -> Result<Layout, Fault> {
    let known = Known {
        charsets: CHARSETS.clone(),
        clock: Some(Arc::default()),
        collations: [(35, "ucs2".to_owned())].into(),
        is_mariadb: Some(is_mariadb),
    };
    let shape: Vec<_> =
        shape.iter().map(|(name, sql)| (*name, Declared::from_native(sql))).collect();
    let path = TablePath { database: None, schema: None, table: "t".to_owned() };
    Layout::new(&path, &shape, &Map::parse(map)?, &known, MAPPING)
}

/// The values of the images with a space between them, unless the event is malformed.
fn read(shape: &[(&str, &str)], layout: &Layout, kind: RowsKind, body: &[u8]) -> Option<String> {
    let data_type = |sql| Declared::from_native(sql).column("c", true, MAPPING).column.data_type;
    let types: Vec<_> = shape.iter().map(|(_, sql)| data_type(sql)).collect();
    let mut columns: Vec<_> = types.iter().map(|one| ColumnBuilder::new(one, 0).unwrap()).collect();
    let (mut images, mut values) = (layout.images(kind, body)?, Vec::new());
    while images.side().is_some() {
        images.append(&mut columns, &mut Scratch::default())?;
        for (column, data_type) in columns.iter_mut().zip(&types) {
            let array = column.finish().unwrap();
            assert_eq!(array.len(), 1);
            values.push(Datum::from_array(&array, data_type, 0).unwrap());
        }
    }
    values.retain(|value| *value != Datum::Null);
    Some(values.iter().map(Datum::to_string).collect::<Vec<_>>().join(" "))
}

#[test]
fn a_row_is_read_only_if_it_has_every_column() {
    let layout = layout(&SHAPE, &bytes(MAP), false).unwrap();
    assert_eq!(read(&SHAPE, &layout, RowsKind::Delete, &bytes(ROW)).unwrap(), "2000 1 5 a 6");
    assert!(layout.is_whole(RowsKind::Update, &bytes("0cff0fff0f")));
    assert!(!layout.is_whole(RowsKind::Update, &bytes("0cff0fff07")));
    assert!(!layout.is_whole(RowsKind::Write, &bytes("0cfe0f")));
    assert_eq!(read(&SHAPE, &layout, RowsKind::Delete, &bytes(&ROW[..28])), None);
}

#[test]
fn a_map_that_does_not_fit_the_shape_says_how() {
    let cases = [
        (1, ("u", "tinyint"), "the column `u` as unsigned, not as tinyint"),
        (2, ("t", "tinyint"), "the column `s` in place of `t`"),
        (3, ("b", "bit(10)"), "the column `b` as a bit(9), not as bit(10)"),
        (6, ("e", "enum('b','?')"), "other members for the column `e`"),
        (7, ("c", "char(3)"), "the column `c` as a char or a binary of 6 bytes, not as char(3)"),
        (8, ("v", "bigint"), "the column `v` as an integer of 4 bytes, not as bigint"),
        (9, ("l", "text"), "the column `l` in latin1, not in utf8mb4"),
        (9, ("l", "blob"), "the column `l` in latin1, not in binary"),
    ];
    for (at, column, expected) in cases {
        let mut shape = SHAPE;
        shape[at] = column;
        let why = layout(&shape, &bytes(MAP), false).unwrap_err();
        assert_eq!(
            (why.code, why.message),
            (Code::SchemaChanged, format!("the log has {expected}"))
        );
    }
}

#[test]
fn only_mariadb_has_hashes_after_the_columns() {
    let (shape, map) = ([("a", "tinyint")], bytes("0201080003"));
    let hashed = layout(&shape, &map, true).unwrap();
    let rows = bytes("0203000711223344556677880209");
    assert_eq!(read(&shape, &hashed, RowsKind::Write, &rows).unwrap(), "7 9");
    let why = layout(&shape, &map, false).unwrap_err();
    assert_eq!(why.message, "the log has 2 columns where the job knows 1");
}

#[test]
fn json_whose_parts_overlap_or_nest_without_end_is_malformed() {
    // Each array has the next one as all its items.
    let nested = |items: u8, depth: usize| {
        let wrap = |inner: Vec<u8>, _| {
            let start = 4 + 3 * items;
            let [low, high, ..] = (usize::from(start) + inner.len()).to_le_bytes();
            [vec![items, 0, low, high], [2, start, 0].repeat(items.into()), inner].concat()
        };
        let document = [vec![2], (0..depth).fold(vec![0, 0, 4, 0], wrap)].concat();
        json::print(&document, &mut Vec::new())
    };
    assert_eq!([nested(1, 100), nested(1, 5000), nested(2, 100)], [Some(()), None, None]);
}

/// Each type, with its code and details in a map, and the size of a value unless that has a length.
const TYPES: [(&str, &str, usize); 24] = [
    ("tinyint(1)", "01", 1),
    ("mediumint", "09", 3),
    ("bigint unsigned", "08", 8),
    ("decimal(11,10)", "f60b0a", 6),
    ("decimal(65,30)", "f6411e", 30),
    ("bit(1)", "100100", 1),
    ("date", "0a", 3),
    ("time", "0b", 3),
    ("time(5)", "0b", 5),
    ("time(6)", "1306", 6),
    ("datetime", "0c", 8),
    ("datetime(6)", "0c", 8),
    ("datetime(1)", "1201", 6),
    ("timestamp(1)", "07", 5),
    ("timestamp(6)", "1106", 7),
    ("enum('a')", "fef701", 1),
    ("set('a','b')", "fef801", 1),
    ("inet6", "fefe10", 0),
    ("binary(4)", "fefe04", 0),
    ("tinyblob", "8c01", 0),
    ("tinytext COLLATE utf16_bin", "fc01", 0),
    ("tinytext COLLATE ujis_bin", "fc01", 0),
    ("tinytext COLLATE gb18030_bin", "fc01", 0),
    ("json", "f501", 0),
];

/// `{"a": [1, "b", 0.5, 1.5, "2024-01-31"]}`, whose last two are a decimal and a date.
const DOCUMENT: &str = "00010039000b000100020c006105002d000501000c13000b15000f1d000f2300016200000000\
    0000e03ff604020181050a0800000000007eb219";
/// Replaces `$.a[last]`, inserts `$."b c"` and removes `$.a[0]`.
const CHANGES: &str = "0009242e615b6c6173745d0204010107242e2262206322030507000206242e615b305d";

fn damaged(hex: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    let sound = bytes(hex);
    (vec(any::<(Index, u8)>(), 0..4), 0..sound.len() * 4).prop_map(move |(edits, length)| {
        let mut bytes = sound.clone();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(length);
        bytes
    })
}

#[test]
fn changes_are_applied_in_order() {
    let mut text = Vec::new();
    json::print(&bytes(DOCUMENT), &mut text).unwrap();
    json::print_changed(&bytes(DOCUMENT), &bytes(CHANGES), &mut text).unwrap();
    let expected =
        r#"{"a": [1, "b", 0.5, 1.5, "2024-01-31"]}{"a": ["b", 0.5, 1.5, true], "b c": 7}"#;
    assert_eq!(String::from_utf8(text).unwrap(), expected);
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_maps_and_rows_give_whole_rows_or_errors(map in damaged(MAP), row in damaged(ROW)) {
        let layout = layout(&SHAPE, &map, true).or_else(|why| {
            assert!(why.hint.is_some(), "{why:?}");
            layout(&SHAPE, &bytes(MAP), true)
        });
        for kind in [RowsKind::Write, RowsKind::Update, RowsKind::PartialUpdate] {
            read(&SHAPE, layout.as_ref().unwrap(), kind, &row);
        }
    }

    #[test]
    fn any_bytes_are_a_value_or_are_refused(
        noise in vec(prop_oneof![any::<u8>(), 0..16_u8, 0x80..0x90_u8, Just(b'0')], 30),
        length in 0..20_u8,
    ) {
        for (sql, stored, size) in TYPES {
            let (shape, stored) = ([("c", sql)], bytes(stored));
            let map = [&[1, stored[0], stored.len() as u8 - 1], &stored[1..], &[1]].concat();
            let value = match size {
                0 => [&[length], &noise[..length.into()]].concat(),
                _ => noise[..size].to_vec(),
            };
            let (layout, row) = (layout(&shape, &map, true).unwrap(), [vec![1, 1, 0], value].concat());
            prop_assert!(read(&shape, &layout, RowsKind::Write, &row).is_some(), "{sql}");
        }
    }

    #[test]
    fn damaged_json_prints_no_more_than_its_size_allows(
        document in damaged(DOCUMENT),
        changes in damaged(CHANGES),
    ) {
        let mut text = Vec::new();
        json::print(&document, &mut text);
        json::print_changed(&document, &changes, &mut text);
        prop_assert!(text.len() <= 8 + 30 * (document.len() + changes.len()));
    }
}

const KINDS: [RowsKind; 3] = [RowsKind::Write, RowsKind::Update, RowsKind::PartialUpdate];

#[test]
fn fuzz_table_maps() {
    let row = bytes(ROW);
    fuzz([bytes(MAP)], |map| {
        any_of([false, true].map(|is_mariadb| {
            layout(&SHAPE, map, is_mariadb).map(|found| read(&SHAPE, &found, RowsKind::Write, &row))
        }))
    });
}

#[test]
fn fuzz_row_images() {
    let layout = layout(&SHAPE, &bytes(MAP), false).unwrap();
    let (columns, image) = (&ROW[2..6], &ROW[6..]);
    let update = format!("0c{columns}{columns}{image}{image}");
    let partial = format!("0c{columns}{columns}{image}00{image}");
    fuzz([bytes(ROW), bytes(&update), bytes(&partial)], |body| {
        any_of(KINDS.map(|kind| {
            let _ = layout.is_whole(kind, body);
            read(&SHAPE, &layout, kind, body).ok_or("it is malformed")
        }))
    });
}

#[test]
fn fuzz_row_values() {
    let layouts = TYPES.map(|(sql, stored, _)| {
        let stored = bytes(stored);
        let map = [&[1, stored[0], stored.len() as u8 - 1], &stored[1..], &[1]].concat();
        layout(&[("c", sql)], &map, true).unwrap()
    });
    // The first byte chooses the type.
    let samples = TYPES.into_iter().zip(0_u8..).map(|((_, _, size), choice)| match size {
        0 => vec![choice, 2, 0, b'a'],
        _ => [vec![choice, 0x80], vec![1; size - 1]].concat(),
    });
    fuzz(samples, |input| {
        let Some((choice, value)) = input.split_first() else { return Err("it is empty") };
        let at = usize::from(*choice) % TYPES.len();
        let row = [&[1_u8, 1, 0][..], value].concat();
        read(&[("c", TYPES[at].0)], &layouts[at], RowsKind::Write, &row).ok_or("it is malformed")
    });
}

#[test]
fn fuzz_json_documents() {
    let changes = bytes(CHANGES);
    fuzz([bytes(DOCUMENT)], |document| {
        json::print_changed(document, &changes, &mut Vec::new());
        json::print(document, &mut Vec::new()).ok_or("it is malformed")
    });
}

#[test]
fn fuzz_json_changes() {
    let document = bytes(DOCUMENT);
    fuzz([bytes(CHANGES)], |changes| {
        json::print_changed(&document, changes, &mut Vec::new()).ok_or("they are malformed")
    });
}

#[test]
fn fuzz_column_types() {
    let samples = SHAPE.map(|(_, sql)| sql).into_iter().chain(TYPES.map(|(sql, ..)| sql));
    fuzz_text(samples, |sql| {
        let column = Declared::from_native(sql).column("c", true, MAPPING).column;
        ColumnBuilder::new(&column.data_type, 0).map(drop)
    });
}

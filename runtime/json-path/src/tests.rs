use proptest::prelude::*;
use seatunnel_api::options::FromNode;
use seatunnel_api::{Code, Diagnostics, Node, Type};
use seatunnel_fuzz::fuzz_text;
use serde_json::json;

use super::{Gaps, Json, Path};

const SHOP: &str = r#"{
    "name": "店", "none": null, "limit": 10, "a b": {"x.y": 1}, "empty": [], "n": [3, 1, 2, 6],
    "items": [
        {"id": 1, "tag": "Ab", "price": 8.50, "sizes": ["S", "M"]},
        {"id": 2, "tag": "cd", "price": 12, "sizes": [], "sale": null},
        {"id": 9007199254740993, "tag": "", "price": "7"}
    ]
}"#;

fn path(text: &str) -> Result<Path, Diagnostics> {
    Path::from_node(&Node::from(json!(text)))
}

fn read(text: &str) -> Option<String> {
    path(text).unwrap().read(&Json::parse(SHOP).unwrap()).ok().map(|found| found.to_string())
}

fn assert_reads(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(read(text).as_deref(), Some(*expected), "{text}");
    }
}

#[test]
fn a_selection_has_nulls_for_the_gaps_that_are_asked_for() {
    let document = Json::parse(r#"[{"a": {"b": 1}}, {"a": {}}, {}, {"a": {"b": [2]}}]"#).unwrap();
    for (text, gaps, expected) in [
        ("$[*].a.b", Gaps::Skipped, "1 [2]"),
        ("$[*].a.b", Gaps::AtLastKey, "1 null [2]"),
        ("$[*].a.b", Gaps::Anywhere, "1 null null [2]"),
        ("$..b", Gaps::Anywhere, "1 [2]"),
        ("$[3].a.b", Gaps::Skipped, "[2]"),
        ("$.x[*].a", Gaps::Anywhere, ""),
        ("$.length()", Gaps::Skipped, "4"),
    ] {
        let found = path(text).unwrap().select(&document, gaps).unwrap();
        let found: Vec<String> = found.iter().map(ToString::to_string).collect();
        assert_eq!(found.join(" "), expected, "{text} {gaps:?}");
    }
}

#[test]
fn a_definite_path_gives_its_value_or_fails() {
    assert_reads(&[
        ("$.name", r#""店""#),
        ("none", "null"),
        ("$['a b'][\"x.y\"]", "1"),
        ("$.n[-1]", "6"),
        ("$.items.[0].price", "8.5"),
        ("$.items[2].id", "9007199254740993"),
        ("$['limit', 'gone', 'none']", r#"{"limit":10,"none":null}"#),
    ]);
    for text in ["$.gone", "$.n[4]", "$.n[-5]", "$.name.x", "$.none.x", "$.gone[*]", "$.name[0:1]"]
    {
        assert_eq!(read(text), None, "{text}");
    }
}

#[test]
fn any_other_path_gives_an_array() {
    assert_reads(&[
        ("$.n[0,-1,9]", "[3,6]"),
        ("$.n[1:3]", "[1,2]"),
        ("$.n[-2:]", "[2,6]"),
        ("$.n[:-3]", "[3]"),
        ("$.n[3:1]", "[]"),
        ("$.items[*].sale", "[null]"),
        ("$['a b'].*", "[1]"),
        ("$..sizes[0]", r#"["S"]"#),
        ("$..price", r#"[8.5,12,"7"]"#),
        ("$..[?(@.id == 2)].tag", r#"["cd"]"#),
        ("$..gone", "[]"),
    ]);
}

#[test]
fn filters_compare_as_jayway_does() {
    let last = "9007199254740993";
    for (filter, ids) in [
        ("@.price < $.limit", "1"),
        ("@.price == 7", last),
        ("@.price === 7", ""),
        ("@.id==9007199254740992", ""),
        ("@.sale", "2"),
        ("@.sale == null", "2"),
        ("!@.sizes", last),
        ("@.gone != 1 && @.id <= 2", "1,2"),
        ("@.id == 1 || @.id == 2 && @.tag == 'x'", "1"),
        ("!(@.id == 1 || @.tag empty true)", "2"),
        ("@.tag =~ /a./i", "1"),
        ("@.tag in ['cd', 'ef']", "2"),
        ("@.id nin [1, 2]", last),
        ("'S' in @.sizes", "1"),
        ("@.sizes subsetof ['S']", "2"),
        ("@.sizes anyof ['M', 'L']", "1"),
        ("@.sizes noneof ['M']", "2"),
        ("@.sizes contains 'M'", "1"),
        ("@.sizes size 2", "1"),
        ("@.sizes.length() > 0", "1"),
    ] {
        assert_reads(&[(&format!("$.items[?({filter})].id"), &format!("[{ids}]"))]);
    }
}

#[test]
fn functions_end_a_path() {
    assert_reads(&[
        ("$.n.length()", "4"),
        ("$.name.length()", "null"),
        ("$.n.min()", "1.0"),
        ("$.n.max(7)", "7.0"),
        ("$.n.avg()", "3.0"),
        ("$.n.stddev()", "1.8708286933869707"),
        ("$..price.sum()", "20.5"),
        ("$..sizes.length()", "2"),
        ("$.items[*].sizes.size()", "[2,0]"),
        ("$['a b'].keys()", r#"["x.y"]"#),
        ("$.n.index(-2)", "2"),
        ("$.items[0].sizes.concat('!')", r#""SM!""#),
        ("$.empty.append(1)", "[1]"),
    ]);
    assert_eq!((read("$.empty.sum()"), read("$.empty.first()")), (None, None));
}

#[test]
fn an_argument_may_be_a_path_from_the_root() {
    assert_reads(&[
        ("$.concat($.name, ' - ', $.none,$.items[0].sizes)", r#""店 - SM""#),
        ("$.sum($.n, $.limit, 0.5)", "22.5"),
        ("$.max($.n.min(), $.items[*].price)", "12.0"),
        ("$.length($.items)", "3"),
        ("$.n.index($.items[1].id)", "2"),
        ("$.empty.append($.n)", "[[3,1,2,6]]"),
    ]);
    assert_eq!(read("$.n.sum($.gone)"), None);
}

#[test]
fn a_malformed_path_says_what_is_wrong() {
    let deep = format!("$[?{}", "(".repeat(10_000));
    for (text, cause) in [
        ("", "expected a name at its end"),
        ("$.a b", "expected `.` or `[`, found ` `"),
        ("$.a[x]", "expected an index, found `x`"),
        ("$.a.lenght()", "did you mean `length`?"),
        ("$[?(@.a = 1)]", "there is no operator `=`"),
        ("$[?(@.a == b)]", "text in quotes"),
        (&deep, "nested over 32 deep"),
        (&"$.sum(".repeat(10_000), "nested over 32 deep"),
    ] {
        let message = &path(text).unwrap_err()[0].message;
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn loose_json_is_read_and_broken_json_is_not() {
    for (text, expected) in [
        (
            r#"{a: some text, 'b': 'it\'s', c: [1,,2,],}"#,
            r#"{"a":"some text","b":"it's","c":[1,2]}"#,
        ),
        (r#"{"k": 1, "é": "\ud83d\ude00\n", "k": 2}"#, r#"{"k":2,"é":"😀\n"}"#),
        (
            "[1e3, 1e999, 0.12345678901234567890, -0.0]",
            "[1000.0,1e999,0.12345678901234567890,-0.0]",
        ),
    ] {
        assert_eq!(Json::parse(text).unwrap().to_string(), expected);
    }
    for text in ["", "{", r#"{"a"}"#, r#"["a" "b"]"#, "[1] 2", r#""\ud83d""#, &"[".repeat(100_000)]
    {
        assert_eq!(Json::parse(text).unwrap_err().code, Code::BadData);
    }
}

#[test]
fn a_path_that_multiplies_its_values_is_stopped() {
    let nested = format!("{}1{}", "[".repeat(9), "]".repeat(9));
    let multiplying =
        path(&format!("${}", format!("[{}]", ["0"; 60].join(",")).repeat(9))).unwrap();
    let document = Json::parse(&nested).unwrap();
    assert_eq!(multiplying.read(&document).unwrap_err().code, Code::LimitExceeded);
}

fn seeded() -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    ProptestConfig { cases: 500, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    let piece = prop::sample::select(pieces.split('~').collect::<Vec<_>>());
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_path_is_refused_with_a_hint_or_gives_json(
        text in soup("$~@~.~..~[~]~[?(~)]~(~)~*~'~items~n~数~-1~:~,~ ~==~!~&&~/~.sum()~.concat(~[0]"),
    ) {
        match path(&text) {
            Ok(_) => prop_assert!(read(&text).is_none_or(|found| Json::parse(&found).is_ok())),
            Err(found) => prop_assert!(found[0].hint.is_some()),
        }
    }

    #[test]
    fn whatever_is_read_is_written_as_strict_json(text in soup("{~}~[~]~:~,~\"~'~\\~u00e9~数~1~-~.~e~ ~null")) {
        if let Ok(json) = Json::parse(&text) {
            let written = json.to_string();
            prop_assert!(serde_json::from_str::<Box<serde_json::value::RawValue>>(&written).is_ok(), "{}", written);
        }
    }

    #[test]
    fn any_string_survives(text in any::<String>()) {
        let written = json!(text).to_string();
        prop_assert_eq!(Json::parse(&written).unwrap(), Json::String(text.into()));
    }
}

#[test]
fn fuzz_paths() {
    let shop = Json::parse(SHOP).unwrap();
    let samples = [
        "$['a b'][\"x.y\"]",
        "$.n[0,-1,9]",
        "$.n[-2:3]",
        "$..sizes[0]",
        "$.items[*].sizes.size()",
        "$.items[?(@.price < $.limit && !(@.id == 2 || @.tag empty true))].id",
        "$.items[?(@.tag =~ /a./i || @.id nin [1, 2] || @.sizes subsetof ['S'])]",
        "$..[?(@.sizes size 2 || @.sizes contains 'M')].tag",
        "$.concat($.name, ' - ', $.items[0].sizes)",
        "$.max($.n.stddev(), $.items[*].price, 0.5)",
        "$.n.index(-2)",
    ];
    fuzz_text(samples, |text| {
        path(text).map(|parsed| {
            let _ = parsed.select(&shop, Gaps::Anywhere);
            parsed.read(&shop).ok().map(|found| found.to_string())
        })
    });
}

#[test]
fn fuzz_documents() {
    let data_type: Type =
        "{limit: decimal(5,2), n: array<int>, items: array<{id: bigint}>}".parse().unwrap();
    let samples = [
        SHOP,
        r#"{a: some text, 'b': 'it\'s', n: [1,,2,],}"#,
        r#"["\ud83d\ude00\n", 1e999, 0.12345678901234567890, -0.0]"#,
    ];
    fuzz_text(samples, |text| {
        Json::parse(text).map(|json| (json.to_string(), super::to_datum(&json, &data_type)))
    });
}

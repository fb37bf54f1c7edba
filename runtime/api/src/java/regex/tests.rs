use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn first<'t>(pattern: &str, text: &'t str) -> Option<&'t str> {
    Pattern::new(pattern).unwrap().captures(text).unwrap().and_then(|groups| groups[0])
}

#[test]
fn syntax_means_what_it_means_in_java() {
    for (pattern, text, expected) in [
        (r"\d+", "٣42", Some("42")),
        (r"(?U)\d+", "٣42", Some("٣42")),
        (r"\w+", "é_a1", Some("_a1")),
        (r"[^\W\d]+", "1ab2", Some("ab")),
        (r"\s", "\u{a0}", None),
        (r"\h", "a\u{a0}", Some("\u{a0}")),
        (r"\R", "a\r\nb", Some("\r\n")),
        (r"\p{Alpha}+\p{Punct}", "éab$", Some("ab$")),
        (r"\p{IsHan}\P{L}\pL", "a数1é", Some("数1é")),
        (r"\p{InCJK_Unified_Ideographs}", "a数", Some("数")),
        (r"\Qa.[b\E+", "a.[bb", Some("a.[bb")),
        (r"[\u4e00-\u9fa5]+", "a数据", Some("数据")),
        (r"\uD83D\uDE00[\ud800-\udfff]?", "😀", Some("😀")),
        (r"\0101\x42\x{43}\cA", "ABC\u{1}", Some("ABC\u{1}")),
        (r"\<\>\-\ \#\_}]", "<>- #_}]", Some("<>- #_}]")),
        (r"[]a~~&\w-.-]+", "]~&-.", Some("]~&-.")),
        (r"[a-z&&[^b]]+", "bacb", Some("ac")),
        (r"[[:alpha:]]+", "b:ha", Some(":ha")),
        (r".+", "ab\rc", Some("ab")),
        (r"(?s).+", "a\rc", Some("a\rc")),
        (r"b$", "ab\r\n", Some("b")),
        (r"b$", "ab\n\n", None),
        (r"(?m)^b$", "a\rb\r\nc", Some("b")),
        (r"(?i)[a-c]Xé", "BxÉBxé", Some("Bxé")),
        (r"(?iu)é", "É", Some("É")),
        (r"(a(?i)b)c", "aBCaBc", Some("aBc")),
        ("(?x) a b # note\n c", "abc", Some("abc")),
        (r"a*+a", "aaa", None),
        (r"a{1,2}?", "aa", Some("a")),
        (r"(?<=a)b(?!c)", "abcabd", Some("b")),
        (r"(?<x>.)\k<x>(.)\21", "aabb1", Some("aabb1")),
    ] {
        assert_eq!(first(pattern, text), expected, "{pattern}");
    }
}

#[test]
fn what_java_refuses_is_refused() {
    let deep = "(".repeat(10_000);
    for pattern in ["*a", "a**", "(a", "a)", "[a", "a{", "a{,2}", "[b-a]", r"\y", "\\", &deep] {
        assert_eq!(Pattern::new(pattern).unwrap_err().code, Code::InvalidOption, "{pattern}");
    }
}

#[test]
fn a_whole_match_tries_every_alternative() {
    let pattern = Pattern::with_flags("a|ab$", "i").unwrap();
    assert!(pattern.matches("AB").unwrap());
    assert!(!pattern.matches("ab\n").unwrap());
    assert!(pattern.is_found("cab").unwrap());
}

#[test]
fn replacements_follow_javas_rules() {
    for (pattern, text, replacement, all, expected) in [
        ("(a)(?<n>b)?", "ab a", r"${n}$10\$", true, Some("ba0$ a0$")),
        ("a", "aa", r"\\", false, Some(r"\a")),
        ("a*", "baé", "-", true, Some("-b--é-")),
        ("a", "a", "$1", true, None),
        ("a", "a", "\\", true, None),
    ] {
        let pattern = Pattern::new(pattern).unwrap();
        assert_eq!(pattern.replace(text, replacement, all).ok().as_deref(), expected);
        assert_eq!(pattern.check_replacement(replacement).is_ok(), expected.is_some());
    }
}

#[test]
fn splitting_follows_javas_rules() {
    let cases: [(_, _, _, &[&str]); 6] = [
        (",", ",a,,b,,", 0, &["", "a", "", "b"]),
        (",", "a,,", -1, &["a", "", ""]),
        (",", "a,b,c", 2, &["a", "b,c"]),
        (",", "", 0, &[""]),
        (",", ",", 0, &[]),
        ("|", "a数", 0, &["a", "数"]),
    ];
    for (pattern, text, limit, expected) in cases {
        assert_eq!(Pattern::new(pattern).unwrap().split(text, limit).unwrap(), expected);
    }
}

#[test]
fn the_usual_separators_need_no_matcher() {
    for written in [",", r"\|", r"\t", r"\s+", " +", "[0-9]+", r"[,;\s]", r"\d+"] {
        assert!(Pattern::new(written).unwrap().simple.is_some(), "{written}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_simple_pattern_finds_what_the_matcher_finds(
        written in r"([a,@ .|é]|\\[dswtDbh|.+\\]|\[([a0,^&é\[\]-]|a-z|0-9|\\[dsSw\]\\-]){1,3}\])(\+|\+\+|\+\?|\*)?",
        text in r"[az09,@ .|+^&\]\\\t\u{a0}é٣-]{0,12}",
    ) {
        if let Ok(pattern) = Pattern::new(&written) {
            let general = Pattern { simple: None, ..pattern.clone() };
            prop_assert_eq!(pattern.split(&text, -1).unwrap(), general.split(&text, -1).unwrap());
            // An escaped replacement is expanded, and a plain one is copied.
            prop_assert_eq!(pattern.replace(&text, "#", true).unwrap(), general.replace(&text, r"\#", true).unwrap());
        }
    }

    #[test]
    fn no_pattern_panics(written in r"[ab1é\\QEupk()\[\]{}?*+|^$.&<=-]{0,8}", text in "[abé\n]{0,5}") {
        if let Ok(pattern) = Pattern::new(&written) {
            let unchanged = pattern.replace(&text, "$0", true).unwrap();
            prop_assert_eq!(unchanged, text.as_str());
            prop_assert!(!pattern.split(&text, -1).unwrap().is_empty());
        }
    }
}

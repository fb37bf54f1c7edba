//! Values as parts of a path, escaped as Hive and Spark escape them.

use std::fmt::Write;

/// What Hive calls the folder of a null.
const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// A value that can neither leave its folder nor hide from a listing.
pub(crate) fn escape(value: &str) -> String {
    let mut escaped = String::with_capacity(value.len());
    for (index, character) in value.char_indices() {
        let is_special =
            matches!(character, '/' | '\\' | '%' | '=') || character.is_ascii_control();
        if is_special || (index == 0 && character == '.') {
            let _ = write!(escaped, "%{:02X}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn unescape(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let digits = part.get(..2).filter(|two| two.bytes().all(|byte| byte.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(part.as_bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}

/// The keys and values of the `key=value` folders that a file lies in, outermost first.
pub(crate) fn partitions(file: &str) -> impl Iterator<Item = (String, Option<String>)> {
    let folders = file.rsplit_once('/').map_or("", |(folders, _)| folders);
    let pairs = folders.split('/').filter_map(|folder| folder.split_once('='));
    pairs
        .filter(|(key, _)| !key.is_empty())
        .map(|(key, value)| (unescape(key), (value != HIVE_NULL).then(|| unescape(value))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use seatunnel_fuzz::fuzz_text;

    use super::*;

    #[test]
    fn only_folders_are_partitions() {
        let found: Vec<_> =
            partitions("/in/at=09%3A30/x=__HIVE_DEFAULT_PARTITION__/off=5%/a=b.csv").collect();
        let pair = |key: &str, value: Option<&str>| (key.to_owned(), value.map(str::to_owned));
        assert_eq!(found, [pair("at", Some("09:30")), pair("x", None), pair("off", Some("5%"))]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_value_stays_in_one_visible_folder_and_reads_back(value in r"[./\\%=2Fé\x00\n ]{0,8}") {
            let escaped = escape(&value);
            prop_assert!(!escaped.starts_with('.') && !escaped.contains(['/', '\0']));
            let read: Vec<_> = partitions(&format!("k={escaped}/file")).collect();
            prop_assert_eq!(read, [("k".to_owned(), Some(value))]);
        }
    }

    #[test]
    fn fuzz_partition_folders() {
        fuzz_text(["/in/at=09%3A30/x=__HIVE_DEFAULT_PARTITION__/%C3%A9=5%/a=b.csv"], |path| {
            let found: Vec<_> = partitions(path).collect();
            if found.is_empty() { Err("it has no partition") } else { Ok(found) }
        });
    }
}

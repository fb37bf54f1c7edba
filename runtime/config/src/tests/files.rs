use std::fs;

use seatunnel_api::{Code, Diagnostics};
use serde_json::json;

use super::{assert_says, assert_tree};
use crate::{Access, Format, Loaded, Variables, limits, load, read_file};

/// Loads the first of these files.
fn load_files(files: &[(&str, &[u8])]) -> Result<Loaded, Diagnostics> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let text = read_file(&folder.path().join(files[0].0))?;
    load(&text, Format::Hocon, &Variables::default(), Access::Host)
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "# note\r\na = 数";
    let marked = format!("\u{feff}{text}");
    let wide =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let saved: [Vec<u8>; 5] = [
        wide(&marked, u16::to_le_bytes),
        wide(&marked, u16::to_be_bytes),
        wide(text, u16::to_le_bytes),
        text.replace('\n', "").into(),
        marked.into(),
    ];
    for bytes in saved {
        assert_tree(&load_files(&[("job", &bytes)]).unwrap(), json!({"a": "数"}));
    }
}

#[test]
fn a_file_that_is_not_a_job_is_refused() {
    let legacy = load_files(&[("job", b"a = 1\nb = caf\xe9")]).unwrap_err();
    assert!(legacy[0].message.contains("from line 2"), "{legacy}");
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(limits::TEXT_BYTES as u64 + 1).unwrap();
    assert_eq!(read_file(huge.path()).unwrap_err().code, Code::LimitExceeded);
    assert_eq!(read_file(&huge.path().join("gone")).unwrap_err().code, Code::Io);
}

#[test]
fn an_include_merges_in_place_and_is_relative_to_its_file() {
    let job = load_files(&[
        ("job", b"top = 1\ndb { x = 0, include \"sub/db\"\n y = 3 }\ninclude required(file(\"s.conf\"))"),
        ("sub/db.conf", b"x = 1, y = 2, own = ${y}, outer = ${top}\ninclude \"more.json\""),
        ("sub/more.json", br#"{"z": 4}"#),
        ("s.conf", b"sink { S { include \"sub/more.json\" } }"),
    ]);
    assert_tree(
        &job.unwrap(),
        json!({
            "top": 1, "db": {"x": 1, "y": 3, "own": 3, "outer": 1, "z": 4},
            "sink": [{"plugin_name": "S", "z": 4}],
        }),
    );
}

#[test]
fn an_include_that_adds_nothing_is_reported() {
    let job = load_files(&[("job", b"include \"gone\"\nsink { include \"job\" }")]).unwrap();
    assert_says(&job.warnings[0], "1:1", "no file `gone`");
    assert_says(&job.warnings[1], "2:8", "adds nothing");
    for (text, words) in [
        ("include required(\"gone\")", "no file `gone`"),
        ("include classpath(\"a.conf\")", "only files"),
        ("include \"job\"", "includes itself"),
    ] {
        assert_says(&load_files(&[("job", text.as_bytes())]).unwrap_err()[0], "1:1", words);
    }
    let many = "include \"a\"\n".repeat(limits::INCLUDES + 1);
    let found = load_files(&[("job", many.as_bytes()), ("a", b"")]).unwrap_err();
    assert_eq!(found[0].code, Code::LimitExceeded);
}

#[test]
fn fuzz_includes() {
    let samples = [
        "x = 1, own = ${x}, outer = ${top}\ninclude required(\"more.json\")",
        "a { include \"more\" }\ninclude \"gone\"\ninclude = [1]",
    ];
    seatunnel_fuzz::fuzz_text(samples, |text| {
        // A path, an escape or the working directory could lead out of the temporary folder.
        if text.contains(['/', '\\']) || text.contains("file(") {
            return Err("it may name a file elsewhere".to_owned());
        }
        let loaded = load_files(&[
            ("job", b"top = 1\ndb { include \"part\" }"),
            ("part.conf", text.as_bytes()),
            ("more.json", br#"{"z": 4}"#),
        ]);
        loaded.map_err(|found| found.to_string())
    });
}

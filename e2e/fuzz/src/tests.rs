use std::cell::RefCell;
use std::time::Duration;

use crate::search::{Search, Tally};
use crate::settings::{Length, Settings};
use crate::watchdog::{excess, resident_bytes};
use crate::{Target, any_of, byte_string, string};

fn search(seed: u64, sample: &[u8], target: Target<'_>) -> Result<Tally, String> {
    let settings = Settings { seed, length: Length::Cases(5000), ..Settings::QUICK };
    Search::new(settings, target, byte_string).run(&[sample.to_vec()])
}

/// Trusts the length that follows its mark.
fn careless(input: &[u8]) -> Result<(), String> {
    let [b'M', length, rest @ ..] = input else { return Err("it has no mark".to_owned()) };
    assert!(usize::from(*length) <= rest.len(), "planted");
    Ok(())
}

#[test]
fn a_planted_panic_is_found_and_its_input_is_shrunk() {
    let report = search(1, b"M\x04abcd and a long tail that plays no part", &careless).unwrap_err();
    assert!(report.starts_with("with FUZZ_SEED=1 the target panics: planted\n"), "{report}");
    let input = report.lines().last().unwrap();
    assert!(input.starts_with("b\"M") && input.len() <= r#"b"M\xff""#.len(), "{report}");
}

#[test]
fn a_number_in_text_is_taken_past_its_limit() {
    let report = search(1, b"rows = 12", &|input| {
        let text = String::from_utf8_lossy(input);
        let number = text.strip_prefix("rows = ").and_then(|digits| digits.parse::<u64>().ok());
        assert!(number.is_none_or(|number| u32::try_from(number).is_ok()));
        Ok(())
    });
    assert!(report.unwrap_err().contains("b\"rows = "));
}

#[test]
fn a_target_that_accepts_no_sample_fails() {
    let report = search(1, b"other", &careless).unwrap_err();
    assert_eq!(report, "the target accepts no sample:\nit has no mark");
}

#[test]
fn a_seed_decides_the_inputs_which_keep_to_their_size() {
    let inputs = |seed: u64, sample: &[u8]| {
        let seen: RefCell<Vec<Vec<u8>>> = RefCell::default();
        let tally = search(seed, sample, &|input| {
            seen.borrow_mut().push(input.to_vec());
            Ok(())
        });
        assert_eq!(tally, Ok(Tally { refused_samples: 0, cases: 5000, accepted: 5000 }));
        seen.into_inner()
    };
    let first = inputs(1, b"a = 1");
    assert!(first == inputs(1, b"a = 1") && first != inputs(2, b"a = 1"));
    assert!(inputs(1, b"").iter().all(|input| input.len() <= Settings::QUICK.growth));
}

#[test]
fn an_input_is_shown_as_a_literal() {
    assert_eq!(byte_string(b"a\"\\\n\0\xff"), r#"b"a\"\\\n\x00\xff""#);
    assert_eq!(string("é\"\n".as_bytes()), r#""é\"\n""#);
}

#[test]
fn too_much_time_or_memory_is_noticed() {
    let (short, long) = (Duration::from_secs(1), Duration::from_secs(61));
    assert_eq!(excess(short, Some(3 << 20), None), None);
    assert_eq!(excess(short, Some(3 << 20), Some(2 << 20)).unwrap(), "the process holds 3 MiB");
    assert_eq!(excess(long, None, None).unwrap(), "one case has taken 61 s");
    assert_eq!(resident_bytes().is_some(), cfg!(target_os = "linux"));
}

#[test]
fn one_reader_that_accepts_is_enough() {
    assert_eq!(any_of([Err(1), Ok("a"), Err(2)]), Ok(()));
    assert_eq!(any_of([Err::<(), _>(1), Err(2)]), Err(vec![1, 2]));
}

//! What a transactional sink stores beside its rows: how far into each split they reach.
//!
//! A sink commits before the checkpoint is saved, so it is at the checkpoint or one cut ahead. A
//! writer's last receipt covers that cut, and no earlier one is needed.

use std::collections::BTreeMap;

use seatunnel_api::{Code, Fault, Position, Receipt};
use seatunnel_state::Checkpoint;
use serde::{Deserialize, Serialize};

use crate::lane::{Advance, Notes};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reach {
    format_version: u32,
    /// Each deal takes in the receipts of the one before, and may then use a split's id anew.
    deal: u64,
    /// Rows by source and split. `u64::MAX` is a split's end.
    rows: BTreeMap<String, BTreeMap<String, u64>>,
    /// The ends of those that a last split follows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    ends: BTreeMap<String, BTreeMap<String, Position>>,
    /// When those were listed that came after the start, since an id may be listed again.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    listed: BTreeMap<String, BTreeMap<String, u64>>,
}

/// `None` if no split has moved, and there is thus nothing to commit.
pub(crate) fn issue(deal: u64, notes: &Notes) -> Option<Receipt> {
    let rows = by_split(notes, |one| Some(if one.ended { u64::MAX } else { one.rows }));
    let ends = by_split(notes, |one| (one.ended && one.leads).then(|| one.position.clone()));
    let listed = by_split(notes, |one| (one.listed > 0).then_some(one.listed));
    let reach = Reach { format_version: FORMAT_VERSION, deal, rows, ends, listed };
    (!notes.is_empty()).then(|| Receipt(serde_json::json!(reach).to_string()))
}

/// What `pick` gives, by source and split.
fn by_split<T>(
    notes: &Notes,
    pick: impl Fn(&Advance) -> Option<T>,
) -> BTreeMap<String, BTreeMap<String, T>> {
    let mut picked: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (source, note) in notes {
        for (id, value) in note.splits.iter().filter_map(|(id, one)| Some((id, pick(one)?))) {
            picked.entry(source.to_string()).or_default().insert(id.clone(), value);
        }
    }
    picked
}

/// Notes in the checkpoint where the sink with this key is ahead of it.
pub(crate) fn apply(
    receipts: &[Receipt],
    deal: u64,
    sink: &str,
    checkpoint: &mut Checkpoint,
) -> Result<(), Fault> {
    for Receipt(text) in receipts {
        let reach = serde_json::from_str::<Reach>(text).ok();
        let reach = reach.filter(|reach| reach.format_version <= FORMAT_VERSION);
        let reach = reach.ok_or_else(|| {
            let message = "its record of what it committed is damaged, or is from a newer release";
            Fault::new(Code::StateLost, message)
                .hint("use the release that wrote it, or raise the run number")
        })?;
        for (source, reached) in reach.rows.iter().filter(|_| reach.deal == deal) {
            let splits = checkpoint.sources.get_mut(source).map(|source| &mut source.splits);
            for state in splits.into_iter().flatten() {
                let listed = reach.listed.get(source).and_then(|all| all.get(&state.split.id));
                if listed.copied().unwrap_or(0) == state.listed
                    && let Some(&rows) = reached.get(&state.split.id)
                    && rows > state.rows
                {
                    let ahead = state.ahead.entry(sink.to_owned()).or_default();
                    *ahead = rows.max(*ahead);
                    let end = reach.ends.get(source).and_then(|ends| ends.get(&state.split.id));
                    state.committed_end = state.committed_end.take().or_else(|| end.cloned());
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use seatunnel_api::Split;
    use seatunnel_fuzz::fuzz_text;
    use seatunnel_state::{SourceState, SplitState};

    use super::*;

    const FIRST_FORMAT: &str = include_str!("../fixtures/receipt-1.json");

    fn ahead(receipt: &str, deal: u64) -> Result<Vec<Option<u64>>, Fault> {
        let split = |id| SplitState { rows: 20, ..Split::new(id, None, &()).unwrap().into() };
        let source =
            SourceState { splits: ["a", "b", "c"].map(split).into(), ..Default::default() };
        let mut checkpoint = Checkpoint::default();
        checkpoint.sources.insert("k1".to_owned(), source);
        apply(&[Receipt(receipt.to_owned())], deal, "k2", &mut checkpoint)?;
        let splits = checkpoint.sources["k1"].splits.iter();
        Ok(splits.map(|state| state.ahead.get("k2").copied()).collect())
    }

    #[test]
    fn a_receipt_of_the_first_format_counts_where_it_is_ahead_in_its_own_deal() {
        assert_eq!(ahead(FIRST_FORMAT, 4).unwrap(), [Some(35), None, Some(u64::MAX)]);
        assert_eq!(ahead(FIRST_FORMAT, 5).unwrap(), [None; 3]);
    }

    #[test]
    fn a_receipt_counts_only_for_the_listing_that_it_names() {
        let receipt = [Receipt(include_str!("../fixtures/receipt-1-listed.json").to_owned())];
        for (listed, expected) in [(7, Some(&u64::MAX)), (9, None), (0, None)] {
            let splits = vec![SplitState { listed, ..Split::new("a", None, &()).unwrap().into() }];
            let mut checkpoint = Checkpoint::default();
            checkpoint
                .sources
                .insert("k1".to_owned(), SourceState { splits, ..Default::default() });
            apply(&receipt, 4, "k2", &mut checkpoint).unwrap();
            assert_eq!(checkpoint.sources["k1"].splits[0].ahead.get("k2"), expected);
        }
    }

    #[test]
    fn the_first_end_that_a_sink_committed_is_the_one_that_counts() {
        let mut checkpoint = Checkpoint::default();
        let splits = vec![Split::new("a", None, &()).unwrap().into()];
        checkpoint.sources.insert("k1".to_owned(), SourceState { splits, ..Default::default() });
        for (sink, end) in [("k2", 7), ("k3", 9)] {
            let rows = serde_json::json!({"k1": {"a": u64::MAX}});
            let reach = serde_json::json!({"formatVersion": 1, "deal": 4, "rows": rows, "ends": {"k1": {"a": end}}});
            apply(&[Receipt(reach.to_string())], 4, sink, &mut checkpoint).unwrap();
        }
        assert_eq!(checkpoint.sources["k1"].splits[0].committed_end, Some(Position(7.into())));
    }

    #[test]
    fn a_damaged_or_newer_receipt_is_an_error() {
        let newer = FIRST_FORMAT.replace("\"formatVersion\":1", "\"formatVersion\":2");
        for receipt in [&FIRST_FORMAT[..30], &newer] {
            assert_eq!(ahead(receipt, 4).unwrap_err().code, Code::StateLost);
        }
    }

    #[test]
    fn fuzz_receipts() {
        let ended =
            r#"{"formatVersion":1,"deal":4,"rows":{"k1":{"a":99}},"ends":{"k1":{"a":{"id":7}}}}"#;
        fuzz_text([FIRST_FORMAT, ended], |receipt| ahead(receipt, 4));
    }
}

//! The bulk of a checkpoint: what one shard has left to read, and what it has yet to show.
//!
//! It is keyed by plugin, table and split, so that it can be merged with others and dealt again.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufWriter, Read};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use seatunnel_api::{Code, Fault, FormerColumn, KeptColumns, Memo, Position, Split, Staged};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;

/// The most that a checkpoint may take before it is compressed.
const MAX_BYTES: u64 = 1 << 30;

/// One shard of one pipeline, at a moment when every row that it had read was durable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    /// The number of shards that share the pipeline's readers.
    pub shards: usize,
    /// By the plugin's key.
    pub sources: BTreeMap<String, SourceState>,
    /// By the plugin's key.
    pub sinks: BTreeMap<String, SinkState>,
}

/// A shard's part of a source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceState {
    /// The tables whose splits have been listed, each with a digest of its columns.
    pub tables: BTreeMap<String, String>,
    /// Those tables' columns, if the source cannot be relied on to find the same ones again.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: KeptColumns,
    /// What else the source keeps of those tables.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub memos: BTreeMap<String, Memo>,
    /// The splits that have not ended, in the order in which to read them.
    pub splits: Vec<SplitState>,
    /// If later splits appear: every listed id that hashes to this shard, whoever reads the split.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub known: BTreeSet<String>,
    /// The sizes of the splits that have ended.
    pub ended_size: u64,
    /// Rows that were read.
    pub rows_read: u64,
    /// Bad rows that the source, or a transform behind it, left out.
    pub rows_rejected: u64,
}

/// How far a split has been read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SplitState {
    /// The split.
    pub split: Arc<Split>,
    /// If it was listed after the start: the number of the checkpoint that was next. This tells it
    /// from an earlier split with its id.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub listed: u64,
    /// Where to go on from, or `None` for its start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    /// The number of rows before that place.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub rows: u64,
    /// How much of its size lies before that place.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub done: u64,
    /// For each sink that has committed more of it than `rows`, how many. `u64::MAX` is all of it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ahead: BTreeMap<String, u64>,
    /// If a last split follows it: whether a sink may show its rows with no checkpoint or receipt.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub begun: bool,
    /// If a last split follows it: its end, in the first reading that such a sink committed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub committed_end: Option<Position>,
    /// If it is a last split: those that have ended since it moved, and where.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub preceding: Vec<(Arc<Split>, Position)>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl From<Split> for SplitState {
    fn from(split: Split) -> Self {
        Self {
            split: Arc::new(split),
            listed: 0,
            position: None,
            rows: 0,
            done: 0,
            ahead: BTreeMap::new(),
            begun: false,
            committed_end: None,
            preceding: Vec::new(),
        }
    }
}

/// A shard's part of a sink.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SinkState {
    /// The tables whose save modes have been applied, each with the rows that it has had.
    pub tables: BTreeMap<String, u64>,
    /// The rows of tables that have since left the job.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub other_rows: u64,
    /// What this checkpoint shows. Whoever goes on from it commits these first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub staged: Vec<Staged>,
    /// What it has yet to do to its targets. Whoever goes on from here does so before any row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owed: Vec<Owed>,
    /// If a table of the job may be emptied: all that has put rows in its targets during the run.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub feeds: BTreeSet<Feed>,
}

/// One way by which rows of a source's table reach a target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Feed {
    /// The target, as its sink names it.
    pub target: String,
    /// The sink's key.
    pub sink: String,
    /// The sink's table.
    pub table: String,
    /// The source's key.
    pub source: String,
    /// The source's table.
    pub from: String,
}

/// A change to a source's table that reaches one of a sink's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owed {
    /// The source's key.
    pub source: String,
    /// The source's table.
    pub from: String,
    /// How a user refers to the change.
    pub event: String,
    /// The sink's table.
    pub table: String,
    /// Its columns before the change.
    pub former: Vec<FormerColumn>,
    /// The origins of the columns that the source has dropped.
    pub dropped: Vec<String>,
    /// Whether the source's table was emptied, and not altered.
    pub emptied: bool,
}

impl SourceState {
    /// The size of its splits, if all have one, and how much of that has been read.
    pub fn work(&self) -> (Option<u64>, u64) {
        let mut sizes = self.splits.iter().map(|state| state.split.size);
        let done = self.splits.iter().map(|state| state.done);
        (
            sizes.try_fold(self.ended_size, |sum, size| sum.checked_add(size?)),
            done.fold(self.ended_size, u64::saturating_add),
        )
    }
}

impl SinkState {
    /// The rows that it has had.
    pub fn rows(&self) -> u64 {
        self.tables.values().copied().fold(self.other_rows, u64::saturating_add)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versioned<T> {
    format_version: u32,
    checkpoint: T,
}

impl Checkpoint {
    /// JSON in gzip, whose checksum shows damage.
    pub fn encode(&self) -> Result<Vec<u8>, Fault> {
        let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(3)));
        let versioned = Versioned { format_version: FORMAT_VERSION, checkpoint: self };
        serde_json::to_writer(&mut writer, &versioned).map_err(Fault::internal)?;
        writer.into_inner().map_err(Fault::internal)?.finish().map_err(Fault::internal)
    }

    /// Reads what [`encode`](Self::encode) gave, in this release or an earlier one.
    pub fn decode(stored: &[u8]) -> Result<Self, Fault> {
        let mut json = Vec::new();
        GzDecoder::new(stored).take(MAX_BYTES).read_to_end(&mut json).map_err(damaged)?;
        let Versioned { format_version, checkpoint } =
            serde_json::from_slice::<Versioned<&serde_json::value::RawValue>>(&json)
                .map_err(damaged)?;
        if format_version > FORMAT_VERSION {
            let message = format!(
                "the checkpoint has format {format_version}, and this release reads up to {FORMAT_VERSION}"
            );
            return Err(Fault::new(Code::StateLost, message)
                .hint("use the release that wrote it, or a later one"));
        }
        serde_json::from_str(checkpoint.get()).map_err(damaged)
    }
}

fn damaged(cause: impl std::fmt::Display) -> Fault {
    Fault::new(Code::StateLost, format!("the checkpoint is damaged: {cause}"))
        .hint("restore the state from a backup, or raise the run number to start from nothing")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use seatunnel_fuzz::fuzz_text;

    use super::*;

    const FIRST_FORMAT: &str = include_str!("../fixtures/checkpoint-1.json");

    fn gzip(text: &str) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn a_checkpoint_of_the_first_format_opens_whole() {
        let checkpoint = Checkpoint::decode(&gzip(FIRST_FORMAT)).unwrap();
        let stored: serde_json::Value = serde_json::from_str(FIRST_FORMAT).unwrap();
        assert_eq!(serde_json::json!(checkpoint), stored["checkpoint"]);
        assert_eq!(Checkpoint::decode(&checkpoint.encode().unwrap()).unwrap(), checkpoint);
        assert_eq!(checkpoint.sources["k1"].work(), (Some(7000), 4512));
        assert_eq!(checkpoint.sinks["k2"].rows(), 125);
    }

    #[test]
    fn memos_ends_and_debts_open_as_they_were_stored() {
        let stored: serde_json::Value =
            serde_json::from_str(include_str!("../fixtures/capture-1.json")).unwrap();
        assert_eq!(serde_json::json!(Checkpoint::deserialize(&stored).unwrap()), stored);
    }

    #[test]
    fn kept_columns_of_every_type_open_as_they_were_stored() {
        let stored = include_str!("../fixtures/columns-1.json");
        let columns: KeptColumns = serde_json::from_str(stored).unwrap();
        let types: Vec<_> = columns["orders"].iter().map(|one| one.data_type.to_string()).collect();
        let expected = "null boolean tinyint smallint int bigint float double decimal(9,2) string \
            bytes date time timestamp timestamp_tz array<int> map<string,date> {at:time} \
            binary_vector float_vector float16_vector bfloat16_vector sparse_float_vector";
        assert_eq!(types.concat().replace(' ', ""), expected.replace(' ', ""));
    }

    #[test]
    fn a_newer_checkpoint_says_so_whatever_its_shape() {
        let fault = Checkpoint::decode(&gzip(r#"{"formatVersion": 2, "checkpoint": []}"#));
        assert!(fault.unwrap_err().message.contains("format 2"));
    }

    #[test]
    fn no_cut_or_flipped_byte_gives_another_checkpoint() {
        let stored = gzip(FIRST_FORMAT);
        let whole = Checkpoint::decode(&stored).unwrap();
        for at in 0..stored.len() {
            assert_eq!(Checkpoint::decode(&stored[..at]).unwrap_err().code, Code::StateLost);
            let mut flipped = stored.clone();
            flipped[at] ^= 0x10;
            match Checkpoint::decode(&flipped) {
                Ok(checkpoint) => assert_eq!(checkpoint, whole),
                Err(fault) => assert_eq!(fault.code, Code::StateLost),
            }
        }
    }

    #[test]
    fn fuzz_checkpoints() {
        let capture = include_str!("../fixtures/capture-1.json");
        let capture = format!(r#"{{"formatVersion": 1, "checkpoint": {capture}}}"#);
        fuzz_text([FIRST_FORMAT, capture.as_str()], |text| {
            let checkpoint = Checkpoint::decode(&gzip(text))?;
            for source in checkpoint.sources.values() {
                source.work();
            }
            checkpoint.encode()
        });
    }

    #[test]
    fn fuzz_kept_columns() {
        fuzz_text([include_str!("../fixtures/columns-1.json")], |text| {
            serde_json::from_str::<KeptColumns>(text).map(drop)
        });
    }
}

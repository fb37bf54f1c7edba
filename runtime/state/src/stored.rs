//! A record as a file: a line with the format's version and a checksum, then JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use seatunnel_api::{Code, Fault};
use serde::{Deserialize, Serialize};

use crate::names::checksum;
use crate::{Bulk, Deal, Owner, Record, Saved, Summary};

const MAGIC: &str = "seatunnel-state";
/// The format that this release writes, and the newest that it reads.
const FORMAT: u32 = 1;

/// What a record's file holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored {
    /// Rises with each write. A file thus never returns to an earlier content, which a delayed
    /// conditional write would match.
    pub(crate) revision: u64,
    pub(crate) record: Record,
}

#[derive(Serialize, Deserialize)]
struct Body {
    /// The file's own name, so that one copied over another is noticed.
    name: String,
    revision: u64,
    owner: Owner,
    #[serde(skip_serializing_if = "Option::is_none")]
    deal: Option<Deal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint: Option<BodyCheckpoint>,
}

#[derive(Serialize, Deserialize)]
struct BodyCheckpoint {
    summary: Summary,
    bulk: BodyBulk,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BodyBulk {
    Base64(String),
    Url(String),
}

impl Stored {
    /// The content of the file called `name`.
    pub(crate) fn encode(&self, name: &str) -> Result<Vec<u8>, Fault> {
        let Record { owner, deal, checkpoint } = &self.record;
        let body = Body {
            name: name.to_owned(),
            revision: self.revision,
            owner: owner.clone(),
            deal: deal.clone(),
            checkpoint: checkpoint.as_ref().map(|saved| BodyCheckpoint {
                summary: saved.summary.clone(),
                bulk: match &saved.bulk {
                    Bulk::Inline(bytes) => BodyBulk::Base64(STANDARD.encode(bytes)),
                    Bulk::At(url) => BodyBulk::Url(url.clone()),
                },
            }),
        };
        let json = serde_json::to_string_pretty(&body).map_err(Fault::internal)? + "\n";
        Ok(format!("{}\n{json}", first_line(json.as_bytes())).into_bytes())
    }

    /// Reads the file called `name`. The caller puts its place in front of a failure.
    pub(crate) fn decode(name: &str, bytes: &[u8]) -> Result<Self, Fault> {
        let body: Body = serde_json::from_slice(verified(bytes)?).map_err(|error| {
            damaged(&format!("line {} is not what its format allows", error.line() + 1))
        })?;
        if body.name != name {
            return Err(damaged("it was written under another name"));
        }
        let checkpoint = body.checkpoint.map(BodyCheckpoint::into_saved).transpose()?;
        let record = Record { owner: body.owner, deal: body.deal, checkpoint };
        Ok(Self { revision: body.revision, record })
    }
}

impl BodyCheckpoint {
    fn into_saved(self) -> Result<Saved, Fault> {
        let bulk = match self.bulk {
            BodyBulk::Base64(text) => Bulk::Inline(
                STANDARD.decode(text).map_err(|_| damaged("its checkpoint is not Base64"))?,
            ),
            BodyBulk::Url(url) => Bulk::At(url),
        };
        Ok(Saved { summary: self.summary, bulk })
    }
}

fn first_line(json: &[u8]) -> String {
    format!("{MAGIC} {FORMAT} sha256:{}", checksum(json))
}

/// The JSON of a file whose first line vouches for it.
fn verified(bytes: &[u8]) -> Result<&[u8], Fault> {
    if bytes.is_empty() {
        return Err(damaged("it is empty"));
    }
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let line = str::from_utf8(parts.next().unwrap_or_default()).unwrap_or_default();
    let json = parts.next().unwrap_or_default();
    let format: Option<u32> =
        line.strip_prefix(MAGIC).and_then(|rest| rest.split(' ').nth(1)?.parse().ok());
    match format {
        None => Err(damaged("it does not start as a state file does")),
        Some(format) if format > FORMAT => {
            let message = format!("the state has format {format}, and this release reads {FORMAT}");
            Err(Fault::new(Code::StateLost, message)
                .hint("run the release that wrote it, or a later one"))
        }
        Some(_) if line != first_line(json) => Err(damaged(CHANGED)),
        Some(_) => Ok(json),
    }
}

/// Why a file that does not match its checksum is damaged.
pub(crate) const CHANGED: &str = "it was cut or changed, as its checksum does not match";

/// The failure for state that cannot be trusted.
pub(crate) fn damaged(cause: &str) -> Fault {
    Fault::new(Code::StateLost, format!("the state is damaged: {cause}")).hint(
        "restore the job's state from a backup, or delete all of it to run from nothing, \
         which may write rows again",
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use seatunnel_fuzz::{any_of, fuzz};

    use super::*;

    const HEAD: (&str, &[u8]) =
        ("seatunnel-head.state", include_bytes!("../fixtures/store-1/seatunnel-head.state"));
    const SHARD: (&str, &[u8]) = (
        "seatunnel-shard-k3x9-4-1-0.state",
        include_bytes!("../fixtures/store-1/seatunnel-shard-k3x9-4-1-0.state"),
    );

    #[test]
    fn files_of_format_1_open() {
        let owner = Owner { epoch: 5, holder: "00c0ffee00c0ffee".into() };
        let deal = Deal {
            run: "k3x9".into(),
            run_number: 2,
            number: 4,
            layout: vec![1],
            plan: "cGxhbg==".into(),
            cursors: [("a".into(), "{\"id\":7}".into())].into(),
            holdings: Vec::new(),
        };
        let record = Record { owner: owner.clone(), deal: Some(deal), checkpoint: None };
        assert_eq!(Stored::decode(HEAD.0, HEAD.1), Ok(Stored { revision: 3, record }));

        let summary = Summary {
            number: 12,
            epoch: 5,
            time: Some(1_767_225_600),
            published: true,
            finished: false,
            rows_read: 1000,
            rows_written: 998,
            rows_rejected: 2,
            percent: Some(40),
        };
        let checkpoint = Some(Saved { summary, bulk: Bulk::Inline(vec![0, 1, 254, 255]) });
        let record = Record { owner, deal: None, checkpoint };
        assert_eq!(Stored::decode(SHARD.0, SHARD.1), Ok(Stored { revision: 14, record }));
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let (name, bytes) = SHARD;
        let code = |bytes: &[u8]| Stored::decode(name, bytes).unwrap_err().code;
        for at in 0..bytes.len() {
            assert_eq!(code(&bytes[..at]), Code::StateLost);
            for bit in 0..8 {
                let mut flipped = bytes.to_vec();
                flipped[at] ^= 1 << bit;
                assert_eq!(code(&flipped), Code::StateLost);
            }
        }
    }

    #[test]
    fn a_newer_format_asks_for_a_newer_release() {
        let fault = Stored::decode(HEAD.0, b"seatunnel-state 2 anything\n\xff").unwrap_err();
        assert_eq!(fault.message, "the state has format 2, and this release reads 1");
        assert!(fault.hint.unwrap().contains("release that wrote it"));
    }

    #[test]
    fn a_file_copied_over_another_is_noticed() {
        assert!(Stored::decode(HEAD.0, SHARD.1).unwrap_err().message.contains("another name"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_record_is_read_as_it_was_written(
            (revision, epoch, holder) in any::<(u64, u64, String)>(),
            bulk in proptest::option::of(prop_oneof![
                any::<Vec<u8>>().prop_map(Bulk::Inline),
                any::<String>().prop_map(Bulk::At),
            ]),
        ) {
            let checkpoint = bulk.map(|bulk| Saved { summary: Summary::default(), bulk });
            let record = Record { owner: Owner { epoch, holder }, deal: None, checkpoint };
            let stored = Stored { revision, record };
            prop_assert_eq!(Stored::decode("a", &stored.encode("a").unwrap()), Ok(stored));
        }

        #[test]
        fn any_content_under_a_true_checksum_is_a_record_or_lost(
            at in 0..SHARD.1.len(),
            cut in 0..20_usize,
            noise in r#"[\[\]{}":,0-9a-z=é\\-]{0,8}"#,
        ) {
            let mut json = verified(SHARD.1).unwrap().to_vec();
            let at = at % json.len();
            json.splice(at..json.len().min(at + cut), noise.bytes());
            let bytes = [first_line(&json).as_bytes(), b"\n", &json].concat();
            match Stored::decode(SHARD.0, &bytes) {
                Ok(stored) => {
                    let again = Stored::decode(SHARD.0, &stored.encode(SHARD.0).unwrap());
                    prop_assert_eq!(again, Ok(stored));
                }
                Err(fault) => prop_assert_eq!(fault.code, Code::StateLost),
            }
        }
    }

    #[test]
    fn fuzz_records() {
        let samples = [HEAD.1, SHARD.1, verified(HEAD.1).unwrap(), verified(SHARD.1).unwrap()];
        fuzz(samples, |bytes| {
            let vouched = [first_line(bytes).as_bytes(), b"\n", bytes].concat();
            let attempts = [HEAD.0, SHARD.0].map(|name| {
                Stored::decode(name, bytes).or_else(|_| Stored::decode(name, &vouched))
            });
            any_of(attempts)
        });
    }
}

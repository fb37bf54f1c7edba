//! Where a run starts and ends in each partition. Both are fixed when partitions are listed.

use std::collections::HashMap;
use std::time::UNIX_EPOCH;

use seatunnel_api::options::Located;
use seatunnel_api::{Code, Diagnostic, Diagnostics, Fault, capped};
use serde::{Deserialize, Serialize};

use super::options::{StartMode, TableOptions};
use crate::client::{Mark, Observer, Partition};
use crate::properties::Reset;

/// The detail of a split.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Span {
    #[serde(flatten)]
    pub(super) partition: Partition,
    pub(super) start: i64,
    /// The first offset that is not read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) end: Option<i64>,
    /// The id of the cluster that the offsets are of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) cluster: Option<String>,
}

pub(super) enum Start {
    Earliest,
    Latest,
    Time {
        from: i64,
        until: Option<i64>,
    },
    /// These offsets, and the group's in other partitions.
    Offsets(HashMap<Partition, Located<i64>>),
}

/// What the offsets of all tables depend on.
pub(super) struct Listing<'a> {
    pub(super) client: &'a Observer,
    pub(super) group: &'a str,
    pub(super) reset: Option<Reset>,
    pub(super) skips_lost: bool,
    pub(super) is_batch: bool,
    /// Whether the partitions have appeared since the run began, so that all they hold is new.
    pub(super) is_later: bool,
}

fn past(time: &Located<i64>) -> Result<i64, Diagnostic> {
    let now = UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis());
    if u128::try_from(time.value).is_ok_and(|time| time <= now) {
        return Ok(time.value);
    }
    let wrong = time.error(Code::InvalidOption, "the time is before 1970 or in the future");
    Err(wrong.hint("write a past time, in milliseconds since 1970"))
}

fn specific(
    (name, offset): (&String, &Located<i64>),
) -> Result<(Partition, Located<i64>), Diagnostic> {
    let partition = name.rsplit_once('-').and_then(|(topic, number)| {
        Some(Partition { topic: topic.to_owned(), number: number.parse().ok()? })
    });
    let found =
        partition.filter(|_| offset.value >= 0).map(|partition| (partition, offset.clone()));
    found.ok_or_else(|| {
        let message = format!("`{}` does not name a partition and an offset", capped(name, 80));
        offset.error(Code::InvalidOption, message).hint("write it like `orders-0 = 50`")
    })
}

impl Start {
    pub(super) fn new(
        options: &TableOptions,
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostics> {
        let TableOptions { start: mode, start_time, end_time, offsets, .. } = options;
        let times = [start_time, end_time].into_iter().flatten();
        let belonging = (times.map(|time| (&time.location, StartMode::Timestamp)))
            .chain(offsets.iter().map(|all| (&all.location, StartMode::SpecificOffsets)));
        for (location, owner) in belonging.filter(|(_, owner)| *owner != **mode) {
            let message = format!("it has no effect with the start mode {}", **mode);
            let stray = Diagnostic::warning(Code::IgnoredOption, location, message);
            warnings.push(stray.hint(format!("set `start_mode = {owner}`, or remove it")));
        }
        let missing = |name| {
            let message = format!("the start mode {} needs `{name}`", **mode);
            mode.error(Code::MissingOption, message).hint("add it, or choose another start mode")
        };
        Ok(match **mode {
            StartMode::Earliest => Self::Earliest,
            StartMode::Latest => Self::Latest,
            StartMode::GroupOffsets => Self::Offsets(HashMap::new()),
            StartMode::SpecificOffsets => {
                let offsets = offsets.as_ref().filter(|offsets| !offsets.is_empty());
                let offsets = offsets.ok_or_else(|| missing("start_mode.offsets"))?;
                Self::Offsets(
                    Diagnostics::gather(offsets.iter().map(specific))?.into_iter().collect(),
                )
            }
            StartMode::Timestamp => {
                let from = start_time.as_ref().ok_or_else(|| missing("start_mode.timestamp"))?;
                Diagnostics::gather([from].into_iter().chain(end_time).map(past))?;
                if let Some(end) = end_time.as_ref().filter(|end| end.value < from.value) {
                    let early = end.error(Code::InvalidOption, "the end is before the start");
                    return Err(early.hint("swap the two times").into());
                }
                Self::Time { from: from.value, until: end_time.as_ref().map(|end| end.value) }
            }
        })
    }

    /// Reports each written offset whose partition is not among these.
    pub(super) fn check(&self, partitions: &[Partition]) -> Diagnostics {
        let Self::Offsets(offsets) = self else { return Diagnostics::new() };
        let mut strays: Vec<_> =
            offsets.iter().filter(|(one, _)| !partitions.contains(one)).collect();
        strays.sort_by_key(|(partition, _)| *partition);
        let stray = |(partition, offset): (&Partition, &Located<i64>)| {
            offset
                .error(Code::InvalidOption, format!("the table has no partition `{partition}`"))
                .hint("name one of its topics, a dash, and a partition's number from 0")
        };
        strays.into_iter().map(stray).collect()
    }

    pub(super) async fn spans(
        &self,
        partitions: &[Partition],
        listing: &Listing<'_>,
    ) -> Result<Vec<Span>, Fault> {
        let at = async |mark| offsets(listing.client, partitions, mark).await;
        let group = match self {
            Self::Offsets(written) if !listing.is_later && written.len() < partitions.len() => {
                listing.committed().await?
            }
            _ => HashMap::new(),
        };
        // The ends come before the times, so that a partition with no message of a time had none
        // before its end.
        let (earliest, latest) = (at(Mark::Earliest).await?, at(Mark::Latest).await?);
        let (mut from, mut until) = (HashMap::new(), None);
        if let Self::Time { from: first, until: last } = self {
            from = at(Mark::Time(*first)).await?;
            if let Some(last) = last {
                until = Some(at(Mark::Time(*last)).await?);
            }
        }
        let mut spans = Vec::new();
        for partition in partitions {
            let (&low, &high) =
                earliest.get(partition).zip(latest.get(partition)).ok_or_else(|| {
                    Fault::new(
                        Code::Unavailable,
                        format!("no broker gives the offsets of {partition}"),
                    )
                    .hint("check that the partition has a leader")
                })?;
            let start = match self {
                Self::Time { .. } => from.get(partition).map_or(high, |&start| start.min(high)),
                _ if listing.is_later => low,
                Self::Earliest => low,
                Self::Latest => high,
                Self::Offsets(written) => match written.get(partition) {
                    Some(offset) => listing.within(partition, offset.value, low, high)?,
                    None => listing.resume(partition, group.get(partition).copied(), low, high)?,
                },
            };
            let end = match &until {
                Some(until) => Some(until.get(partition).map_or(high, |&end| end.min(high))),
                None => listing.is_batch.then_some(high),
            };
            spans.push(Span { partition: partition.clone(), start, end, cluster: None });
        }
        Ok(spans)
    }
}

pub(super) async fn offsets(
    client: &Observer,
    partitions: &[Partition],
    mark: Mark,
) -> Result<HashMap<Partition, i64>, Fault> {
    let asked = partitions.to_vec();
    client.call("cannot list offsets in Kafka", move |native| native.offsets(&asked, mark)).await
}

impl Listing<'_> {
    async fn committed(&self) -> Result<HashMap<Partition, i64>, Fault> {
        let all = self.client.committed("cannot read offsets in Kafka", self.group);
        Ok(all.await?.into_iter().map(|one| (one.partition, one.offset)).collect())
    }

    fn within(
        &self,
        partition: &Partition,
        offset: i64,
        low: i64,
        high: i64,
    ) -> Result<i64, Fault> {
        if (low..=high).contains(&offset) || self.skips_lost && offset < low {
            return Ok(offset);
        }
        let message =
            format!("{partition} has no offset {offset}: its log runs from {low} to {high}");
        Err(Fault::new(Code::InvalidOption, message).hint("correct `start_mode.offsets`"))
    }

    /// Where to start after a group's offset. One beyond the end may lie behind an open transaction.
    fn resume(
        &self,
        partition: &Partition,
        committed: Option<i64>,
        low: i64,
        high: i64,
    ) -> Result<i64, Fault> {
        let group = self.group;
        let (state, reset) = match committed {
            Some(offset) if offset >= low || self.skips_lost => return Ok(offset),
            Some(offset) => (
                format!(
                    "the group `{group}` is at {offset} in {partition}, which now starts at {low}"
                ),
                self.reset.unwrap_or(Reset::Fail),
            ),
            None => (
                format!("the group `{group}` has no offset in {partition}"),
                self.reset.unwrap_or(Reset::Latest),
            ),
        };
        let start = match reset {
            Reset::Earliest => low,
            Reset::Latest => high,
            Reset::Fail => {
                return Err(Fault::new(Code::StateLost, state)
                    .hint("set `auto.offset.reset` in `kafka.config` to earliest or latest"));
            }
        };
        if committed.is_some() || self.reset.is_none() && low < high {
            tracing::warn!(
                "{state}, so reading starts at {start}; `auto.offset.reset` decides that"
            );
        }
        Ok(start)
    }
}

#[cfg(test)]
mod tests {
    use seatunnel_api::Location;
    use seatunnel_fuzz::fuzz_text;

    use super::*;

    #[test]
    fn fuzz_names_of_partitions() {
        let offset = Located { value: 50, location: Location::default() };
        fuzz_text(["orders-0", "shop.order-lines-2147483647"], |name| {
            specific((&name.to_owned(), &offset))
        });
    }
}

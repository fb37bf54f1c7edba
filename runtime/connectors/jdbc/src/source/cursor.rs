//! The cursor column: each run of a schedule reads the rows above those of the last.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use seatunnel_api::{Fault, Type, parse_timestamp};
use serde::{Deserialize, Serialize};

use crate::dialect::Connection;
use crate::ranges::Key;

/// How far each table has been read, by its path.
pub(super) type Cursor = BTreeMap<String, Reached>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Reached {
    column: String,
    /// `None` if the table has had no value yet.
    value: Option<String>,
}

/// The rows that one run reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Window {
    pub(super) column: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    above: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    through: Option<String>,
    /// Rows without a value are read by the first run alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    nulls: bool,
}

/// A date or a timestamp that is so many seconds earlier. Other values stay.
fn earlier(value: &str, data_type: &Type, seconds: u32) -> String {
    let layout = match data_type {
        Type::Date if seconds > 0 => "%F",
        Type::Timestamp | Type::TimestampTz if seconds > 0 => "%F %T%.6f",
        _ => return value.to_owned(),
    };
    let overlap = TimeDelta::seconds(seconds.into());
    let earlier = parse_timestamp(value).and_then(|time| time.checked_sub_signed(overlap));
    earlier.map_or_else(|| value.to_owned(), |time| time.format(layout).to_string())
}

impl Window {
    /// From where the last run ended up to the highest value that there now is.
    pub(super) async fn next(
        key: &Key<'_>,
        session: &mut dyn Connection,
        from: &str,
        last: Option<&Reached>,
        overlap: u32,
    ) -> Result<Self, Fault> {
        let column = &key.column.column;
        let last = last.filter(|last| last.column == column.name);
        let reached = last.and_then(|last| last.value.as_deref());
        let highest = key.highest(session, from, reached).await?;
        Ok(Self {
            column: column.name.clone(),
            above: reached.map(|value| earlier(value, &column.data_type, overlap)),
            through: highest.or_else(|| reached.map(str::to_owned)),
            nulls: last.is_none(),
        })
    }

    pub(super) fn is_first(&self) -> bool {
        self.above.is_none()
    }

    pub(super) fn reached(self) -> Reached {
        Reached { column: self.column, value: self.through }
    }

    pub(super) fn condition(&self, key: &Key<'_>) -> Result<String, Fault> {
        let mut condition = match &self.through {
            Some(through) => key.compared("<=", through)?,
            None => "1 = 0".to_owned(),
        };
        if let Some(above) = &self.above {
            condition = format!("{} AND {condition}", key.compared(">", above)?);
        }
        Ok(if self.nulls { format!("({condition} OR {})", key.is_null()) } else { condition })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_cursor_keeps_its_form() {
        let cursor: Cursor = crate::fixtures::open("cursor-1.json");
        let reached = Reached { column: "at".to_owned(), value: Some("7".to_owned()) };
        assert_eq!((&cursor["shop.a"], cursor["shop.b"].value.as_deref()), (&reached, None));
    }
}

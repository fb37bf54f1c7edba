//! Appends many values in one loop, which looks at the builder's type only once.

use super::{Builder, Values, Whole, parse};

#[inline(always)]
fn extend<'a, T>(
    values: &mut Vec<T>,
    texts: impl Iterator<Item = &'a [u8]>,
    parse: impl Fn(&[u8]) -> Option<T>,
) -> usize {
    let before = values.len();
    values.extend(texts.map_while(parse));
    values.len() - before
}

impl Builder {
    /// Appends what [`Self::push_usual`] takes, until a text that it does not. Gives their number.
    #[inline(always)]
    pub(crate) fn push_run<'a>(&mut self, texts: impl Iterator<Item = &'a [u8]>) -> usize {
        let count = match (&mut self.values, &self.pattern) {
            (Values::Bytes { offsets, data }, _) => {
                let before = offsets.len();
                offsets.extend(texts.map(|text| {
                    data.extend_from_slice(text);
                    data.len() as i32
                }));
                offsets.len() - before
            }
            (Values::Whole(Whole::Integer(range), values), _) => {
                extend(values, texts, |text| parse::integer(text).filter(|n| range.contains(n)))
            }
            (Values::Whole(Whole::Date, values), None) => extend(values, texts, parse::date),
            (Values::Whole(Whole::Timestamp, values), None) => {
                extend(values, texts, parse::timestamp)
            }
            (Values::Double(values), _) => extend(values, texts, parse::double),
            (&mut Values::Decimal { precision, scale, ref mut values }, _) => {
                extend(values, texts, |text| parse::decimal(text, precision, scale))
            }
            _ => return texts.take_while(|text| self.push_usual(text)).count(),
        };
        self.nulls.append_n_non_nulls(count);
        count
    }
}

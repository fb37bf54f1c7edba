//! JSON Lines: one object for each row.

mod change_lines;
pub(crate) mod cursor;
pub(crate) mod decode;
pub(crate) mod encode;
pub(crate) mod layout;
mod survey;

pub use change_lines::ChangeLines;
pub use decode::JsonDecoder;
pub use encode::JsonEncoder;
pub use survey::JsonSurveyor;

#[cfg(test)]
mod tests;

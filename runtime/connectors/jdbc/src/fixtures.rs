//! Opens what checkpoints and targets keep, as the files in `fixtures` have it.

use seatunnel_api::Position;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// What a fixture holds, which must be stored in the same form again.
#[track_caller]
pub(crate) fn open<T: Serialize + DeserializeOwned>(name: &str) -> T {
    let path = format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    let stored: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let opened: T = Position(stored.clone()).decode().unwrap();
    assert_eq!(serde_json::to_value(&opened).unwrap(), stored, "{name}");
    opened
}

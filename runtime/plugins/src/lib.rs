//! The plugins that ship with the runtime.

use seatunnel_api::Registry;

/// The `register` of each connector that `Cargo.toml` names.
const CONNECTORS: &[fn(&mut Registry)] = include!(concat!(env!("OUT_DIR"), "/connectors.rs"));

/// A registry of every built-in plugin. A program may add its own to it.
pub fn registry() -> Registry {
    let mut registry = Registry::new();
    for register in CONNECTORS {
        register(&mut registry);
    }
    seatunnel_sql::register(&mut registry);
    seatunnel_transforms::register(&mut registry);
    registry
}

#[cfg(test)]
mod tests;

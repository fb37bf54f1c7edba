//! The `seatunnel` binary, as a user or a script meets it.
#![cfg(test)]

mod capture;
mod command;
mod diff;
mod folder;
mod interoperability;
mod kills;
mod manual;
#[cfg(target_os = "linux")]
mod memory;
mod state;
mod stores;

//! Black-box tests of the chart, the operator and the runtime, through helm and kubectl.
//!
//! `e2e/test` starts the cluster that they need. See `docs/testing.md`.
#![cfg(test)]

mod harness;

mod access;
mod capture;
mod causes;
mod chart;
mod chart_monitoring;
mod crashes;
mod databases;
mod edits;
mod examples;
mod failures;
mod files;
mod gitops;
mod gitops_health;
mod kubectl;
mod leadership;
mod lifecycle;
mod plugin;
mod scale;
mod schedules;
mod secrets;
mod soak;
mod state;
mod streams;
mod validation;
mod watching;
// Tests start in order of name, and these need the cluster to themselves, so they come last.
mod whole_capture;
mod whole_cluster;
mod whole_release;

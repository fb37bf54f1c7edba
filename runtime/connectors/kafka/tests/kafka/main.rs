//! The Kafka source and sink, against a real broker.
#![cfg(test)]

mod coordinator;
mod harness;
mod options;
mod outage;
mod security;
mod sink;
mod source;
mod streams;
mod topics;
mod transactions;

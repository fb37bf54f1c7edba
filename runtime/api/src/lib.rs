//! What the planner, the engine and every plugin of the SeaTunnel runtime agree on.
//!
//! - A job is a tree of [`Node`]s. Plugins declare the part that they read with [`options!`].
//! - Data moves as [`Batch`]es: Arrow columns with their [`Table`] and their [`RowKind`]s.
//! - A mistake in a job is a [`Diagnostic`]. A failure while it runs is a [`Fault`].
//! - A plugin is a [`Source`], a [`Transform`] or a [`Sink`], made by a factory in a [`Registry`].

mod data;
mod diagnostic;
pub mod java;
pub mod options;
mod plugin;
mod secret;
mod tree;

pub use arrow;
pub use async_trait::async_trait;

pub use data::*;
pub use diagnostic::*;
pub use plugin::*;
pub use secret::{Redactor, Secret};
pub use tree::{Node, Object, Value};

#[cfg(test)]
mod fuzz;

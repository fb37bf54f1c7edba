//! The planner: wires a job's plugins into a DAG, carries schemas through it, and cuts it into
//! pipelines. It does no I/O, so the command line, the operator and the pods cannot disagree.
//!
//! Every job form becomes a [`JobBuilder`]. Planning is a series of passes, each of which goes on
//! past the errors of the one before, so that all that can be found is reported at once:
//!
//! 1. each plugin's options are read, and the plugin is made;
//! 2. inputs are matched to outputs;
//! 3. tables flow from the sources to the sinks.
//!
//! Tables that only a real system can name are unknown until [`Plan::with_tables`].
//!
//! A run keeps a [`PersistedPlan`]. An edit is judged by its [`Diff`] from that.

mod builder;
mod convergence;
mod description;
mod diff;
mod digest;
mod env;
mod essence;
mod feeders;
mod implicit;
mod instance;
mod persisted;
mod plan;
mod propagation;
mod pruning;
mod unfilled;
mod union;
mod wiring;

pub use builder::{JobBuilder, MAX_PLUGINS, PluginSpec};
pub use convergence::Alignment;
pub use description::{
    ColumnDescription, PipelineDescription, PlanDescription, TableDescription, VertexDescription,
};
pub use diff::{Change, Diff};
pub use env::{Env, MAX_PARALLELISM, outage_pause};
pub use feeders::Feeders;
pub use implicit::{env_options, plugin_options};
pub use persisted::PersistedPlan;
pub use plan::{Delivery, Pipeline, Plan, Refusal, Stage, Vertex, VertexId};
pub use propagation::Flow;

#[cfg(test)]
mod tests;

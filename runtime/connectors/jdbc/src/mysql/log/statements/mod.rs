//! What the statements in a binlog mean for captured tables.
//!
//! The catalog may be several changes ahead of the log, so a table's new shape comes from the
//! statement alone. The server is asked only what no statement changes: its collations, and what a
//! constant is in another character set, zone or type.
//!
//! A column's new type or `NOT NULL` stops the job if it may have changed the values that rows
//! hold: if it rounds, pads or trims them, or narrows them while `sql_mode` is not strict.
//!
//! These change captured rows unseen, as a statement does not show them:
//! - a write that is logged as a statement and names only a view, or a table with a trigger;
//! - a generated column whose value follows another column's new type.
//!
//! A session that logs statements may also hide a captured table behind a temporary one of the
//! same name. What it does to that one is taken as done to the captured one.

mod clauses;
mod definition;
mod effect;
mod facts;
mod literal;
mod query;
mod reshape;
mod retyping;
mod shapes;
mod spelling;
#[cfg(test)]
mod tests;
mod value;
mod words;

use std::sync::Arc;

use seatunnel_api::{Code, Fault, TablePath};

use self::effect::{Effect, Scope};
use self::facts::{Context, Facts};
pub(super) use self::query::{Control, Query};
use self::reshape::Reshaping;
pub(super) use self::shapes::{adopt, column, describe};
use self::words::Words;
use crate::cdc::Shape;
use crate::dialect::Connection;
use crate::mysql::connect::Server;

/// What a statement does to the captured tables, each named by its position among them.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Meaning {
    Harmless,
    /// A table that is not captured now has this name.
    Created(TablePath),
    Emptied(Vec<usize>),
    Reshaped(Vec<(usize, Shape)>),
    /// It changes, or may change, their rows or their key. `what` quotes only names.
    Unapplied {
        tables: Vec<usize>,
        what: String,
    },
}

impl Meaning {
    /// `what` follows the tables' names.
    fn unapplied(tables: Vec<usize>, all: &[(&TablePath, &Shape)], what: &str) -> Self {
        let Some((path, _)) = tables.first().and_then(|at| all.get(*at)) else {
            return Self::Harmless;
        };
        let what = match tables.len() - 1 {
            0 => format!("`{path}` {what}"),
            more => format!("`{path}` (and {more} more) {what}"),
        };
        Self::Unapplied { tables, what }
    }
}

/// Reads the statements of one server's log.
pub(super) struct Interpreter {
    server: Arc<Server>,
    facts: Option<Arc<Facts>>,
}

impl Interpreter {
    pub(super) fn new(server: Arc<Server>) -> Self {
        Self { server, facts: None }
    }

    /// It fails only if the server does, or if a shape is not one of [`describe`]'s.
    pub(super) async fn interpret(
        &mut self,
        query: &Query<'_>,
        tables: &[(&TablePath, &Shape)],
    ) -> Result<Meaning, Fault> {
        if query.is_tentative {
            return Ok(Meaning::Harmless);
        }
        let facts = match &self.facts {
            Some(facts) => Arc::clone(facts),
            None => Arc::clone(self.facts.insert(Arc::new(Facts::ask(&self.server).await?))),
        };
        let context = Context { facts: &facts, query };
        let mut text = context.rough_text();
        if let Some(charset) = context.foreign_charset()
            && Scope::new(context, tables).needs_exact(context.words(&text))
            && let Some(exact) = self.transcode(query.text, charset, &facts).await?
        {
            text = exact.into();
        }
        match Scope::new(context, tables).effect(context.words(&text)) {
            Effect::Known(meaning) => Ok(meaning),
            Effect::Altered(at, clauses) => self.alter(at, clauses, context, tables).await,
        }
    }

    async fn alter(
        &self,
        at: usize,
        clauses: Words<'_>,
        context: Context<'_>,
        tables: &[(&TablePath, &Shape)],
    ) -> Result<Meaning, Fault> {
        let unapplied = |what: &str| Ok(Meaning::unapplied(vec![at], tables, what));
        let (_, old) = tables.get(at).ok_or_else(|| Fault::internal("a table is missing"))?;
        let Reshaping { mut shape, questions } = match reshape::apply(old, clauses, context)? {
            Ok(reshaping) => reshaping,
            Err(what) => return unapplied(&what),
        };
        for column in &mut shape.columns {
            if let Some((_, question)) = questions.iter().find(|(name, _)| *name == column.name) {
                column.filler = self.ask(question).await?;
                if column.filler.is_none() {
                    return unapplied(&reshape::unknown_filler(&column.name));
                }
            }
        }
        Ok(if shape == **old { Meaning::Harmless } else { Meaning::Reshaped(vec![(at, shape)]) })
    }

    async fn transcode(
        &self,
        text: &[u8],
        charset: &str,
        facts: &Facts,
    ) -> Result<Option<String>, Fault> {
        if text.len() > facts.packet_bytes / 3 {
            return Ok(None);
        }
        let hex = hex::encode_upper(text);
        self.ask(&format!("CONVERT(CONVERT(X'{hex}' USING {charset}) USING utf8mb4)")).await
    }

    /// The value of a constant expression, if the server can work it out.
    ///
    /// Questions are days apart, so no connection is kept for them.
    async fn ask(&self, expression: &str) -> Result<Option<String>, Fault> {
        match self.server.link().await?.query(&format!("SELECT {expression}")).await {
            Ok(rows) => Ok(rows.into_iter().flatten().flatten().next()),
            Err(fault) if fault.code == Code::Unavailable => Err(fault),
            Err(_) => Ok(None),
        }
    }
}

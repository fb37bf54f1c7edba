//! Alters and empties targets as their sources were. Any step may be repeated after a crash.

mod notes;
mod plan;
mod retyping;

use std::sync::{Arc, PoisonError};

use seatunnel_api::options::Located;
use seatunnel_api::{
    Code, ColumnChange, Datum, Fault, SinkContext, TableChange, TablePath, TableText,
};

use super::JdbcSink;
use super::commits::Commits;
use super::targets::Destination;
use crate::database::Database;
use crate::dialect::{Connection, Edit, TableInfo};
pub(super) use notes::{Finder, Notes, identity};
use notes::{Names, Note, Outcome};
use plan::{Plan, Planner};

/// A target that has to change.
struct Work<'a> {
    path: &'a TablePath,
    info: &'a TableInfo,
    /// The tables of the input that are written to it.
    sharers: Vec<&'a Destination>,
    first: &'a TableChange,
    changes: Vec<&'a TableChange>,
}

fn passes_through(fault: &Fault) -> bool {
    matches!(fault.code, Code::Unavailable | Code::Superseded | Code::SchemaChanged)
}

/// The same cause and fix, as a failure to follow a change.
fn unfollowed(change: Option<&TableChange>, mut fault: Fault) -> Fault {
    if !passes_through(&fault) {
        fault.message =
            change.map_or(fault.message.clone(), |one| one.refusal(&fault.message).message);
        fault.code = Code::SchemaChanged;
    }
    fault
}

impl Work<'_> {
    fn blame(&self, fault: Fault) -> Fault {
        match fault.code {
            Code::SchemaChanged => fault,
            _ => unfollowed(Some(self.first), fault.context(format!("table `{}`", self.path))),
        }
    }

    fn emptying(&self) -> Option<&TableChange> {
        self.changes.iter().copied().find(|change| change.emptied)
    }

    /// The engine asks whether the source's tables that feed a target were all truncated. This asks
    /// whether each truncation arrives, which one that is skipped or ends in a transform does not.
    fn check_emptying(&self) -> Result<(), Fault> {
        let is_emptied = |one: &&&Destination| {
            self.changes
                .iter()
                .any(|change| change.emptied && change.table.path() == one.table.path())
        };
        let Some((change, other)) =
            self.emptying().zip(self.sharers.iter().find(|one| !is_emptied(one)))
        else {
            return Ok(());
        };
        let why = format!("`{}` also holds the rows of `{}`", self.path, other.table.path());
        Err(change.refusal(why).hint(change.how_to_skip()))
    }
}

/// The session that alters, which a successor ends.
struct Alterer<'a> {
    database: &'a Database,
    session: Box<dyn Connection>,
    /// `None` if the table of commits cannot be had.
    commits: Option<Commits>,
    notes: Notes,
}

impl Alterer<'_> {
    async fn note(
        &mut self,
        work: &Work<'_>,
        names: &Names,
        expected: Vec<Outcome>,
    ) -> Result<(), Fault> {
        let (note, known) = (
            Note { names: names.clone(), expected, shared: work.sharers.len() > 1 },
            self.notes.entry(work.path.to_string()).or_default(),
        );
        let Some(commits) = self.commits.as_ref().filter(|_| *known != note) else { return Ok(()) };
        *known = note;
        let text = serde_json::to_string(&self.notes).map_err(Fault::internal)?;
        commits.store_notes(&mut *self.session, &text).await
    }

    async fn statements(
        &mut self,
        path: &TablePath,
        edits: &mut [Edit],
    ) -> Result<Vec<String>, Fault> {
        let (dialect, mut shown) = (self.database.dialect, None);
        let mut ask = async |sql: String| {
            Ok::<_, Fault>(self.session.query(&sql).await?.pop().and_then(|mut row| row.pop()?))
        };
        for edit in edits.iter_mut() {
            match edit {
                Edit::Modify { .. } if shown.is_none() => {
                    if let Some(sql) = dialect.show_table(path) {
                        shown = ask(sql).await?;
                    }
                }
                Edit::Add { column, filler: Some(filler) } => {
                    if let Datum::TimestampTz(instant) =
                        Datum::from_array(&filler.value, &column.data_type, 0)?
                        && let Some(sql) = dialect.zone_offset(instant.naive_utc())
                    {
                        let minutes = ask(sql).await?.and_then(|text| text.parse().ok());
                        filler.offset_minutes =
                            minutes.ok_or_else(|| Fault::internal("a zone without an offset"))?;
                    }
                }
                _ => {}
            }
        }
        if edits.is_empty() {
            Ok(Vec::new())
        } else {
            dialect.alter_table(path, edits, &shown.unwrap_or_default())
        }
    }

    async fn run(&mut self, statements: &[String]) -> Result<(), Fault> {
        if statements.is_empty() {
            return Ok(());
        }
        let sql = statements.join("; ");
        let done = async {
            self.session.execute("BEGIN").await?;
            for statement in statements {
                self.session.execute(statement).await?;
            }
            self.session.execute("COMMIT").await
        };
        done.await.map_err(|fault| match fault.code {
            _ if passes_through(&fault) => fault,
            Code::AccessDenied => {
                fault.hint(format!("let the account alter the table, or run: {sql}"))
            }
            _ => fault
                .hint(format!("remove what is in the way, or do yourself what this would: {sql}")),
        })
    }

    async fn alter(&mut self, work: &Work<'_>, names: &Names, plan: Plan) -> Result<(), Fault> {
        let Plan { mut modifications, mut moves, mut additions, mut conversions, needs_notes } =
            plan;
        let path = work.path;
        if !conversions.is_empty() {
            let sql = self.statements(path, &mut conversions).await?.join("; ");
            let why = format!("that may have changed values which `{path}` still has as they were");
            return Err(work
                .first
                .refusal(why)
                .hint(format!("convert them as the source did, for example with: {sql}")));
        }
        if needs_notes && self.commits.is_none() {
            let why = format!("`{path}` cannot follow without the table of commits");
            return Err(work
                .first
                .refusal(why)
                .hint("let the account create and write it, or name another in `commit_table`"));
        }
        let modify = self.statements(path, &mut modifications).await?;
        let (shift, add) = (
            self.statements(path, &mut moves.0).await?,
            self.statements(path, &mut additions.0).await?,
        );
        let (moved, added) = (moves.1, additions.1);

        let withheld = work.changes.iter().filter(|change| !change.columns.is_empty());
        let mut withheld = withheld.filter_map(|change| Some((change, change.withheld.as_ref()?)));
        if let Some((change, remedy)) =
            withheld.next().filter(|_| modify.len() + shift.len() + add.len() > 0)
        {
            // If the names would end as they began, only a step at a time can be seen to be done.
            let is_stepwise = added.shows_in(work.info) && !add.is_empty();
            let sql =
                [modify, shift, if is_stepwise { Vec::new() } else { add }].concat().join("; ");
            let expected = [moved, added].into_iter().filter(|one| !one.shows_in(work.info));
            self.note(work, names, expected.collect()).await?;
            let hint = format!("{remedy}; to alter the target yourself, run: {sql}");
            return Err(change.refusal(format!("`{path}` has not followed")).hint(hint));
        }

        self.run(&modify).await?;
        for (before, statements, outcome) in [(names, shift, &moved), (&moved.names, add, &added)] {
            if !statements.is_empty() {
                self.note(work, before, vec![outcome.clone()]).await?;
                self.run(&statements).await?;
            }
        }
        self.note(work, &added.names, Vec::new()).await
    }

    async fn empty(&mut self, path: &TablePath, change: &TableChange) -> Result<(), Fault> {
        let table = self.database.dialect.table(path);
        let truncate = format!("TRUNCATE TABLE {table}");
        if let Some(remedy) = &change.withheld {
            let has_rows =
                !self.session.query(&format!("SELECT 1 FROM {table} LIMIT 1")).await?.is_empty();
            let hint = format!("{remedy}; to empty the target yourself, run: {truncate}");
            return if has_rows {
                Err(change.refusal(format!("`{path}` has rows")).hint(hint))
            } else {
                Ok(())
            };
        }
        let emptied = match self.session.execute(&truncate).await {
            // A foreign key forbids it even if no row refers to the table.
            Err(fault) if !passes_through(&fault) => {
                self.session.execute(&format!("DELETE FROM {table}")).await
            }
            emptied => emptied,
        };
        emptied.map_err(|fault| match passes_through(&fault) {
            true => fault,
            false => change
                .refusal(format!("`{path}` cannot be emptied: {}", fault.message))
                .hint(change.how_to_skip()),
        })
    }

    /// One table may have to wait for another whose rows refer to it.
    async fn empty_all(&mut self, works: &[Work<'_>]) -> Result<(), Fault> {
        let mut left: Vec<_> =
            works.iter().filter_map(|work| Some((work.path, work.emptying()?))).collect();
        loop {
            let (count, mut failure) = (left.len(), None);
            for (path, change) in std::mem::take(&mut left) {
                match self.empty(path, change).await {
                    Err(fault) if fault.code == Code::SchemaChanged => {
                        failure = Some(fault);
                        left.push((path, change));
                    }
                    emptied => emptied?,
                }
            }
            if left.is_empty() || left.len() == count {
                return failure.map_or(Ok(()), Err);
            }
        }
    }
}

impl JdbcSink {
    /// What earlier changes have noted of the targets.
    pub(super) async fn notes(&self, context: &SinkContext) -> Result<Notes, Fault> {
        let mut columns = context.tables.iter().flat_map(|table| table.columns());
        if columns.all(|column| column.origin.is_none()) {
            return Ok(Notes::new());
        }
        let text = match async { self.commit_rows(context).await?.notes().await }.await {
            Err(fault) if self.goes_on_unfenced(&fault) => None,
            text => text?,
        };
        text.map_or(Ok(Notes::new()), |text| serde_json::from_str(&text)).map_err(|_| {
            Fault::new(Code::StateLost, "a row of the table of commits is unreadable")
                .hint("run the job again from the start")
        })
    }

    async fn alterer(
        &self,
        context: &SinkContext,
        changes: &[TableChange],
    ) -> Result<Alterer<'_>, Fault> {
        let (database, dialect) = (&*self.database, self.database.dialect);
        let (mut session, is_fenced) = self.destroyer(context).await?;
        let commits = if is_fenced { Some(self.commit_rows(context).await?) } else { None };
        if let Some(commits) = &commits {
            // A successor that was told to skip the change has ended no session.
            commits.check_epoch().await?;
        }
        if let Some(sql) = dialect.limit_lock_waits() {
            session.execute(sql).await?;
        }
        for change in changes {
            // This waits for a statement of a forerunner that was ended too late to be undone.
            let table =
                dialect.table(&database.complete(self.options.path_of(&change.table)).await?);
            if let Err(fault) = session.execute(&format!("SELECT 1 FROM {table} LIMIT 0")).await
                && passes_through(&fault)
            {
                return Err(fault.context(format!("table {table}")));
            }
        }
        Ok(Alterer { database, session, commits, notes: self.notes(context).await? })
    }

    /// Gives a context of the tables whose targets it has looked at.
    async fn alter_targets(
        &self,
        context: &SinkContext,
        changes: &[TableChange],
    ) -> Result<SinkContext, Fault> {
        let mut alterer = self.alterer(context, changes).await?;
        let destinations = self.destinations(context).await?;
        let mut works: Vec<Work> = Vec::new();
        for change in changes {
            let found = destinations.iter().find(|one| one.table.path() == change.table.path());
            // A missing target is created as it should be, or is reported with the mappings.
            let Some(Destination { path, info: Some(info), .. }) = found else { continue };
            match works.iter_mut().find(|work| work.path == path) {
                Some(work) => work.changes.push(change),
                None => {
                    let sharers = destinations.iter().filter(|one| one.path == *path).collect();
                    works.push(Work { path, info, sharers, first: change, changes: vec![change] });
                }
            }
        }
        works.iter().try_for_each(Work::check_emptying)?;
        // With no rows left, any conversion is easy for the user to make.
        alterer.empty_all(&works).await?;
        for work in &works {
            let note = alterer.notes.get(&work.path.to_string());
            let names = note.map(|note| note.names_in(work.info)).unwrap_or_default();
            let is_shared = work.sharers.len() > 1 || note.is_some_and(|note| note.shared);
            let finder = Finder { info: work.info, names: &names, is_shared };
            let tables: Vec<_> = work.sharers.iter().map(|one| &*one.table).collect();
            let plan = Planner::new(
                (self.database.dialect, &self.options),
                finder,
                &tables,
                &work.changes,
            )
            .plan();
            let altered = async { alterer.alter(work, &names, plan?).await };
            altered.await.map_err(|fault| work.blame(fault))?;
        }
        let mut touched = context.clone();
        touched.tables =
            works.iter().flat_map(|work| &work.sharers).map(|one| Arc::clone(&one.table)).collect();
        Ok(touched)
    }

    /// A statement says which columns it takes, so it goes on as long as it fits them.
    fn check_query(&self, query: &Located<TableText>, change: &TableChange) -> Result<(), Fault> {
        if change.emptied {
            return Err(change.refusal("a `query` cannot remove rows").hint(change.how_to_skip()));
        }
        let statement = self
            .statement(query, &change.table)
            .map_err(|error| crate::first_fault(error.into()))?;
        let drops = change.columns.iter().any(|one| matches!(one, ColumnChange::Dropped(_)));
        let adds = change.columns.iter().any(|one| matches!(one, ColumnChange::Added(_)));
        let moves = change.columns.iter().any(|one| matches!(one, ColumnChange::Moved(_)));
        if statement.is_positional && (moves || drops && adds) {
            return Err(change
                .refusal("each `?` of the `query` may now stand for another column")
                .hint("alter the target, and name the columns in the query as `:name`"));
        }
        Ok(())
    }

    pub(super) async fn follow(
        &self,
        context: &SinkContext,
        changes: &[TableChange],
    ) -> Result<(), Fault> {
        let followed = async {
            let mut touched = None;
            if let Some(query) = &self.options.query {
                for change in changes {
                    self.check_query(query, change)
                        .map_err(|fault| unfollowed(Some(change), fault))?;
                    touched = Some(context.clone());
                }
            } else if !changes.is_empty() {
                touched = Some(self.alter_targets(context, changes).await?);
            }
            if let Some(shared) = self.mappings.get() {
                let mappings = self.find_mappings(context).await?;
                *shared.write().unwrap_or_else(PoisonError::into_inner) = mappings;
            } else if let Some(touched) = touched {
                self.find_mappings(&touched).await?;
            }
            Ok(())
        };
        let only = changes.first().filter(|_| changes.len() == 1);
        followed.await.map_err(|fault| unfollowed(only, fault))
    }
}

//! Inserts, upserts and deletes, in bulk.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use seatunnel_api::arrow::array::RecordBatch;
use seatunnel_api::{Fault, TablePath};
use tokio_postgres::Client;

use super::copy::{Load, ORDINAL};
use super::errors::fault;
use super::inline::Inline;
use super::{Postgres, quote, quote_all};
use crate::dialect::{Dialect, Operation, Target};

/// How many upserts go through the staging table after a plain `COPY` has met a known key.
const PATIENCE: u32 = 32;
/// Up to here, parsing the rows costs the server less than staging them does.
const FEW_ROWS: usize = 500;
const FEW_BYTES: usize = 1 << 20;

/// What a session remembers between writes.
#[derive(Default)]
pub(super) struct Writes {
    /// How many more upserts to a table will not try a plain `COPY`.
    wary: HashMap<TablePath, u32>,
}

impl Writes {
    pub(super) async fn apply(
        &mut self,
        client: &Client,
        target: &Target,
        operation: Operation,
        batches: &[RecordBatch],
    ) -> Result<(), Fault> {
        let columns = match operation {
            Operation::Delete => {
                target.key.iter().filter_map(|&at| target.columns.get(at)).collect()
            }
            _ => target.columns.iter().collect(),
        };
        let load = Load::new(target, columns, batches)?;
        let table = Postgres.table(&target.path);
        let may_copy = !load.types.iter().any(|pg| pg.needs_insert);
        let are_few = batches.iter().map(RecordBatch::num_rows).sum::<usize>() <= FEW_ROWS
            && batches.iter().map(RecordBatch::get_array_memory_size).sum::<usize>() <= FEW_BYTES;
        let insert = format!("INSERT INTO {table} ({}) OVERRIDING SYSTEM VALUE", load.names());
        let inline = |head, tail| Inline { target, types: &load.types, head, tail };
        match operation {
            Operation::Delete => {
                return inline(delete(&table, &load), ")".to_owned()).run(client, batches).await;
            }
            // `ON CONFLICT` refuses such a key, and `COPY` may show a duplicate only at the commit.
            Operation::Upsert | Operation::Replace if has_deferrable_key(target) => {
                let stage = stage(client, &load, &table).await?;
                let apply = update_then_insert(target, &table, &insert, &stage, &load.names());
                return client
                    .batch_execute(&format!("{apply}; TRUNCATE {stage}"))
                    .await
                    .map_err(fault);
            }
            Operation::Replace if are_few => {
                let (head, tail) = (format!("{insert} VALUES "), on_conflict(target));
                return inline(head, tail).run(client, batches).await;
            }
            Operation::Insert if may_copy => {
                return load.copy(client, &table, false).await.map_err(|refusal| refusal.fault);
            }
            Operation::Upsert | Operation::Replace
                if may_copy && self.are_new(client, target, &load, &table).await? =>
            {
                return Ok(());
            }
            _ => {}
        }
        let stage = stage(client, &load, &table).await?;
        let apply = format!("{insert} {}", from_stage(target, operation, &stage, &load.names()));
        client.batch_execute(&format!("{apply}; TRUNCATE {stage}")).await.map_err(fault)
    }

    /// Copies the rows, which is several times quicker than an upsert, unless a key is known.
    async fn are_new(
        &mut self,
        client: &Client,
        target: &Target,
        load: &Load<'_>,
        table: &str,
    ) -> Result<bool, Fault> {
        if let Some(left) = self.wary.get_mut(&target.path).filter(|left| **left > 0) {
            *left -= 1;
            return Ok(false);
        }
        client.batch_execute("SAVEPOINT seatunnel").await.map_err(fault)?;
        let (are_new, end) = match load.copy(client, table, false).await {
            Ok(()) => (true, "RELEASE seatunnel"),
            Err(refusal) if refusal.is_duplicate => {
                self.wary.insert(target.path.clone(), PATIENCE);
                (false, "ROLLBACK TO seatunnel; RELEASE seatunnel")
            }
            Err(refusal) => return Err(refusal.fault),
        };
        client.batch_execute(end).await.map_err(fault)?;
        Ok(are_new)
    }
}

/// Copies the rows into a temporary table, which the session keeps for later rows of this shape.
async fn stage(client: &Client, load: &Load<'_>, table: &str) -> Result<String, Fault> {
    let (names, mut shape) = (load.names(), DefaultHasher::new());
    (table, &names).hash(&mut shape);
    load.types.iter().for_each(|pg| pg.declared.hash(&mut shape));
    let stage = format!("pg_temp.seatunnel_{:016x}", shape.finish());
    let create = format!(
        "CREATE TEMPORARY TABLE IF NOT EXISTS {stage} AS \
         SELECT {names}, 0::int8 AS {ORDINAL} FROM {table} WITH NO DATA"
    );
    client.batch_execute(&create).await.map_err(fault)?;
    load.copy(client, &stage, true).await.map_err(|refusal| refusal.fault)?;
    Ok(stage)
}

/// The start of a delete, whose keys the planner can count, as it cannot those of a staging table.
fn delete(table: &str, load: &Load<'_>) -> String {
    // A list of several columns takes its types from its first row, which matches nothing.
    let nulls: Vec<_> = load.types.iter().map(|pg| format!("NULL::{}", pg.declared)).collect();
    let first =
        if nulls.len() > 1 { format!("VALUES ({}),", nulls.join(",")) } else { String::new() };
    format!("DELETE FROM {table} WHERE ({}) IN ({first}", load.names())
}

fn key_names(target: &Target) -> impl Iterator<Item = &str> {
    let columns = target.columns.iter().enumerate();
    let chosen = columns.filter(move |(at, _)| target.key.contains(at));
    chosen.map(|(_, column)| column.info.name())
}

fn has_deferrable_key(target: &Target) -> bool {
    let mut key = target.key.iter().filter_map(|&at| target.columns.get(at));
    key.all(|column| column.info.in_deferrable_key)
}

/// What an update sets from the row named `from`. An identity that is always generated stays.
fn assignments(target: &Target, from: &str) -> Vec<String> {
    let columns = target.columns.iter().enumerate();
    let set =
        columns.filter(|(at, column)| !target.key.contains(at) && !column.info.refuses_updates);
    set.map(|(_, column)| format!("{0} = {from}.{0}", quote(column.info.name()))).collect()
}

fn on_conflict(target: &Target) -> String {
    let set = assignments(target, "excluded");
    let action =
        if set.is_empty() { "NOTHING".into() } else { format!("UPDATE SET {}", set.join(", ")) };
    format!(" ON CONFLICT ({}) DO {action}", quote_all(key_names(target)))
}

/// The last staged row of each key, as a table named `latest`.
fn latest(target: &Target, stage: &str) -> String {
    // The server says which keys are equal. One with a null equals no other.
    let key = quote_all(key_names(target));
    let identity = format!("{key}, CASE WHEN num_nulls({key}) > 0 THEN {ORDINAL} END");
    format!(
        "(SELECT DISTINCT ON ({identity}) * FROM {stage} ORDER BY {identity}, {ORDINAL} DESC) AS latest"
    )
}

/// An upsert in two statements, which fails if another session adds one of its keys meanwhile.
fn update_then_insert(
    target: &Target,
    table: &str,
    insert: &str,
    stage: &str,
    all: &str,
) -> String {
    let (rows, set) = (latest(target, stage), assignments(target, "latest").join(", "));
    let same: Vec<_> =
        key_names(target).map(|name| format!("known.{0} = latest.{0}", quote(name))).collect();
    let same = same.join(" AND ");
    let add = format!(
        "{insert} SELECT {all} FROM {rows} \
         WHERE NOT EXISTS (SELECT FROM {table} AS known WHERE {same}) ORDER BY {ORDINAL}"
    );
    if set.is_empty() {
        return add;
    }
    format!("UPDATE {table} AS known SET {set} FROM {rows} WHERE {same}; {add}")
}

/// What follows the columns of an insert.
fn from_stage(target: &Target, operation: Operation, stage: &str, all: &str) -> String {
    let (rows, conflict) = match operation {
        Operation::Upsert => (latest(target, stage), on_conflict(target)),
        Operation::Replace => (stage.to_owned(), on_conflict(target)),
        Operation::Insert | Operation::Delete => (stage.to_owned(), String::new()),
    };
    format!("SELECT {all} FROM {rows} ORDER BY {ORDINAL}{conflict}")
}

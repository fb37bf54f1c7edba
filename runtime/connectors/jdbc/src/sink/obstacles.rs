//! What would stop a run only after it had emptied a table. Nothing here changes one.

use seatunnel_api::{Code, Fault, TablePath};

use crate::database::Database;
use crate::dialect::Target;

/// The privileges that the writes need and the account lacks.
pub(super) async fn to_writing(database: &Database, target: &Target, deletes: bool) -> Vec<Fault> {
    let dialect = database.dialect;
    let table = dialect.table(&target.path);
    let names: Vec<_> =
        target.columns.iter().map(|column| dialect.quote(column.info.name())).collect();
    let values = vec!["DEFAULT"; names.len()].join(", ");
    let insert = format!("INSERT INTO {table} ({}) VALUES ({values})", names.join(", "));
    let mut probes = vec![("inserting", insert)];
    if let Some(first) = target.key.first() {
        let none = format!("WHERE {} IS NULL AND 1 = 0", names[*first]);
        let others = names.iter().enumerate().filter(|(at, _)| !target.key.contains(at));
        let others = others.filter(|(at, _)| !target.columns[*at].info.refuses_updates);
        let set: Vec<_> = others.map(|(_, name)| format!("{name} = {name}")).collect();
        if !set.is_empty() {
            probes.push(("updating", format!("UPDATE {table} SET {} {none}", set.join(", "))));
        }
        if deletes {
            probes.push(("deleting", format!("DELETE FROM {table} {none}")));
        }
    }
    let mut faults = Vec::new();
    for (action, sql) in probes {
        // Explaining a statement checks its privileges and runs nothing.
        match database.execute(target.path.database.as_deref(), &format!("EXPLAIN {sql}")).await {
            Err(fault) if fault.code == Code::Unavailable => return vec![fault],
            Err(fault) if fault.code.may_pass() => faults.push(fault.context(action)),
            _ => {}
        }
    }
    faults
}

/// Why `DROP_DATA` would fail, as far as the database can say beforehand.
pub(super) async fn to_truncating(database: &Database, path: &TablePath) -> Vec<Fault> {
    let Some(sql) = database.dialect.truncate_obstacles(path) else { return Vec::new() };
    let obstacle = |row: Vec<Option<String>>| {
        let [Some(why), Some(remedy)] = &row[..] else { return None };
        Some(Fault::new(Code::SaveMode, format!("DROP_DATA cannot empty it: {why}")).hint(remedy))
    };
    match database.query(path.database.as_deref(), &sql).await {
        Ok(rows) => rows.into_iter().filter_map(obstacle).collect(),
        Err(fault) => vec![fault],
    }
}

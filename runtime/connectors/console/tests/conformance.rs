//! `Console` in the conformance suite.
#![cfg(test)]

use std::sync::{Arc, Mutex};

use seatunnel_api::{Column, Datum, Fault, Plugin, PluginKind, Registry, Table, async_trait};
use seatunnel_conformance::{Connector, Data, Row, SinkCase, Target, Violation, check_sink};
use serde_json::json;

#[tokio::test(start_paused = true)]
async fn console_conforms() -> Result<(), Violation> {
    check_sink(&Lines).await
}

struct Lines;

struct Printed(Connector, Arc<Mutex<String>>);

#[async_trait]
impl SinkCase for Lines {
    async fn target(&self, _: &Data) -> Result<Box<dyn Target>, Fault> {
        let mut registry = Registry::new();
        let printed = Arc::<Mutex<String>>::default();
        let shared = Arc::clone(&printed);
        seatunnel_connector_console::register_with(&mut registry, move |lines| {
            shared.lock().unwrap().push_str(lines);
            Ok(())
        });
        let connector =
            Connector { registry, kind: PluginKind::Sink, name: "Console", options: json!({}) };
        Ok(Box::new(Printed(connector, printed)))
    }
}

#[async_trait]
impl Target for Printed {
    fn plugin(&self) -> Result<Plugin, Fault> {
        self.0.create()
    }

    async fn shown(&self) -> Result<Option<Vec<Row>>, Fault> {
        let values = |line: &str| vec![Datum::String(line.split_once(" : ").unwrap().1.into())];
        Ok(Some(self.1.lock().unwrap().lines().map(values).collect()))
    }

    fn as_shown(&self, table: &Table, row: &Row) -> Row {
        let text = |(value, column): (&Datum, &Column)| match &column.data_type {
            _ if value.is_null() => String::new(),
            map if matches!(value, Datum::Map(_)) => value.json(map).to_string(),
            _ => value.to_string(),
        };
        let values: Vec<_> = row.iter().zip(table.columns()).map(text).collect();
        vec![Datum::String(values.join(", "))]
    }
}

//! Plugins that do as a test tells them, and write down what is done to them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arrow::array::Int64Array;
use seatunnel_api::options::option;
use seatunnel_api::*;
use tokio::sync::Semaphore;

pub(crate) fn numbers_table() -> Arc<Table> {
    table(&[("id", Type::BigInt)])
}

fn table(columns: &[(&str, Type)]) -> Arc<Table> {
    let columns = columns.iter().map(|(name, data_type)| Column::new(*name, data_type.clone()));
    Table::new(TablePath::default(), Schema::new(columns.collect()), Changelog::INSERTS).unwrap()
}

/// What the plugins of one test share.
pub(super) struct World {
    /// Calls on sinks, as `step sink`.
    pub(super) calls: Mutex<Vec<String>>,
    /// Committed rows, as `sink: values`, in each writer's order.
    pub(super) committed: Mutex<Vec<String>>,
    pub(super) acknowledged: Mutex<Vec<Position>>,
    /// The last that a `transactional` sink was given.
    pub(super) receipt: Mutex<Option<Receipt>>,
    pub(super) splits_opened: AtomicU64,
    /// The numbers of the splits that a `folder` has now.
    pub(super) listed: Mutex<Vec<i64>>,
    /// A sink with `stall` takes a permit for each batch.
    pub(super) permits: Semaphore,
}

#[derive(Clone)]
pub(super) struct Scripted<T>(Arc<World>, Option<T>);

pub(super) fn registry() -> (Registry, Arc<World>) {
    let world = Arc::new(World {
        calls: Mutex::default(),
        committed: Mutex::default(),
        acknowledged: Mutex::default(),
        receipt: Mutex::default(),
        splits_opened: 0.into(),
        listed: Mutex::default(),
        permits: Semaphore::new(0),
    });
    let mut registry = Registry::new();
    registry
        .source(Scripted::<Numbers>(world.clone(), None))
        .transform(Scripted::<Pass>(world.clone(), None))
        .sink(Scripted::<Keep>(world.clone(), None));
    (registry, world)
}

macro_rules! factory {
    ($options:ident) => {
        impl Factory for Scripted<$options> {
            const IDENTIFIER: &'static str = stringify!($options);
            const SUMMARY: &'static str = "";
            type Options = $options;
            type Plugin = Self;

            fn create(
                &self,
                options: $options,
                _: &mut PluginContext,
            ) -> Result<Self, Diagnostics> {
                Ok(Self(self.0.clone(), Some(options)))
            }
        }

        impl std::ops::Deref for Scripted<$options> {
            type Target = $options;

            fn deref(&self) -> &$options {
                self.1.as_ref().unwrap()
            }
        }
    };
}

factory!(Numbers);
factory!(Pass);
factory!(Keep);

options! {
    pub(super) struct Numbers {
        splits: i64 = option("splits").default("1");
        /// Rows in each split, numbered from a million times the split's number.
        rows: i64 = option("rows").default("10");
        /// `endless`, `heartbeat`, `silent`, `missing`, `away`, `folder`, `fail`, `alter`, `first is whole`,
        /// or `narrow` for an int column in another case.
        trick: String = option("trick").default("");
        _password: Option<Secret> = option("password");
    }
}

impl Scripted<Numbers> {
    fn table(&self) -> Arc<Table> {
        if self.trick == "narrow" { table(&[("ID", Type::Int)]) } else { numbers_table() }
    }
}

#[async_trait]
impl Source for Scripted<Numbers> {
    fn tables(&self) -> Option<Vec<Arc<Table>>> {
        None
    }

    fn is_bounded(&self) -> bool {
        !matches!(self.trick.as_str(), "endless" | "heartbeat")
    }

    fn listing_interval(&self) -> Option<Duration> {
        (self.trick == "folder").then_some(Duration::from_secs(1))
    }

    fn may_forget(&self, _: &str) -> bool {
        self.trick == "folder"
    }

    async fn lag(&self, reached: &[(Split, Option<Position>)]) -> Result<Option<Lag>, Fault> {
        let read = |at: &Option<Position>| at.as_ref().map_or(0, |at| at.decode::<i64>().unwrap());
        let left = reached.iter().map(|(_, at)| self.rows - read(at) % 1_000_000);
        Ok(Some(Lag::records(left.sum::<i64>().max(0).unsigned_abs())))
    }

    async fn discover(&self) -> Result<Vec<Arc<Table>>, Diagnostics> {
        match self.trick.as_str() {
            "away" => Err(Fault::new(Code::Unavailable, "refused").at(&Location::default()).into()),
            "missing" => Err(Fault::new(Code::Io, "no such file").at(&Location::default()).into()),
            _ => Ok(vec![self.table()]),
        }
    }

    async fn splits(&self, _: &SplitContext) -> Result<Vec<Split>, Fault> {
        let size = self.is_bounded().then_some(self.rows.unsigned_abs());
        let in_folder = (self.trick == "folder").then(|| self.0.listed.lock().unwrap().clone());
        in_folder
            .unwrap_or_else(|| (0..self.splits).collect())
            .into_iter()
            .map(|number| {
                let split = Split::new(number.to_string(), size, &number)?;
                Ok(if number == 0 && self.trick == "first is whole" {
                    split.whole()
                } else {
                    split
                })
            })
            .collect()
    }

    async fn open(
        &self,
        split: &Split,
        context: &ReadContext,
    ) -> Result<Box<dyn SplitReader>, Fault> {
        self.0.splits_opened.fetch_add(1, Ordering::Relaxed);
        let first = split.detail::<i64>()? * 1_000_000;
        Ok(Box::new(Reader {
            source: self.clone(),
            ids: context.resume.as_ref().map_or(Ok(first), Position::decode)?..first + self.rows,
            batch_rows: context.batch_rows.min(1000),
        }))
    }

    async fn acknowledge(&self, reached: &[(Split, Position)]) -> Result<(), Fault> {
        let positions = reached.iter().map(|(_, position)| position.clone());
        self.0.acknowledged.lock().unwrap().extend(positions);
        Ok(())
    }
}

struct Reader {
    source: Scripted<Numbers>,
    ids: std::ops::Range<i64>,
    batch_rows: usize,
}

#[async_trait]
impl SplitReader for Reader {
    async fn read(&mut self, output: &mut Output) -> Result<ReadStatus, Fault> {
        let ids = Int64Array::from_iter_values(self.ids.by_ref().take(self.batch_rows));
        if !ids.is_empty() {
            let table = self.source.table();
            output.push(Batch::new(
                &table,
                vec![arrow::compute::cast(&ids, &table.columns()[0].data_type.to_arrow())?],
            )?);
            return Ok(ReadStatus::More);
        }
        match self.source.trick.as_str() {
            "endless" | "silent" => std::future::pending().await,
            "heartbeat" => {
                tokio::time::sleep(Duration::from_secs(3)).await;
                self.ids.start += 1;
                return Ok(ReadStatus::More);
            }
            "fail" => return Err(Fault::bad_data("line 7 is bad, said hunter2")),
            "alter" => {
                let altered = table(&[("id", Type::BigInt), ("note", Type::String)]);
                output.change_schema(altered.clone());
                output.push(Batch::from_rows(
                    &altered,
                    &[vec![Datum::Int(-1), Datum::String("new".into())]],
                )?);
            }
            _ => {}
        }
        Ok(ReadStatus::End)
    }

    fn position(&self) -> Position {
        Position(self.ids.start.into())
    }
}

options! {
    pub(super) struct Pass {
        /// `panic`, `reject`, or `small` for batches of three rows.
        trick: String = option("trick").default("");
    }
}

impl Transform for Scripted<Pass> {
    fn bind(&self, input: &Arc<Table>) -> Result<Binding, Diagnostics> {
        let binding = Binding::new(vec![input.clone()], self.clone());
        Ok(if self.trick == "small" { binding.with_max_rows(3) } else { binding })
    }
}

#[async_trait]
impl Processor for Scripted<Pass> {
    async fn process(&self, batch: Batch, output: &mut Output) -> Result<(), Fault> {
        match self.trick.as_str() {
            "panic" => panic!("out of bounds"),
            "reject" => output.reject(batch.len() as u64),
            "small" if batch.len() > 3 => return Err(Fault::bad_data("too many rows")),
            _ => output.push(batch),
        }
        Ok(())
    }
}

options! {
    pub(super) struct Keep {
        name: String = option("name");
        /// The step that fails, `stall`, `timer` or `transactional`.
        trick: String = option("trick").default("");
    }
}

impl Scripted<Keep> {
    fn step(&self, step: &str) -> Result<(), Fault> {
        self.0.calls.lock().unwrap().push(format!("{step} {}", self.name));
        if self.trick == step { Err(Fault::io(step, "disk full")) } else { Ok(()) }
    }
}

#[async_trait]
impl Sink for Scripted<Keep> {
    fn protocol(&self) -> Protocol {
        if self.trick == "transactional" { Protocol::Transactional } else { Protocol::Staged }
    }

    fn bind(&self, _: &[Arc<Table>]) -> Result<(), Diagnostics> {
        Ok(())
    }

    async fn prepare(&self, _: &SinkContext) -> Result<(), Fault> {
        self.step("prepare")
    }

    async fn take_over(&self, _: &SinkContext) -> Result<Takeover, Fault> {
        let mut takeover = Takeover::default();
        takeover.receipts.extend(self.0.receipt.lock().unwrap().clone());
        Ok(takeover)
    }

    async fn writer(&self, _: &WriteContext) -> Result<Box<dyn Writer>, Fault> {
        Ok(Box::new(Stager(self.clone(), Vec::new(), None)))
    }

    async fn verify(&self, _: &SinkContext, rows: &[u64]) -> Result<(), Fault> {
        self.step(&format!("verify{rows:?}"))
    }

    async fn commit(&self, _: &SinkContext, staged: &[Staged]) -> Result<(), Fault> {
        self.step("commit")?;
        for rows in staged {
            self.0.committed.lock().unwrap().extend(rows.detail::<Vec<String>>()?);
        }
        Ok(())
    }

    async fn close(&self, _: &SinkContext) -> Result<(), Fault> {
        self.step("close")
    }
}

/// Its sink, its rows, and when its timer is due.
struct Stager(Scripted<Keep>, Vec<String>, Option<Instant>);

#[async_trait]
impl Writer for Stager {
    async fn write(&mut self, batch: Batch) -> Result<(), Fault> {
        match self.0.trick.as_str() {
            "write" => self.0.step("write")?,
            "timer" => self.2 = Some(Instant::now() + Duration::from_millis(5)),
            "stall" => self.0.0.permits.acquire().await.unwrap().forget(),
            _ => {}
        }
        for row in 0..batch.len() {
            self.1.push(format!("{}: {}", self.0.name, Datum::Row(batch.row(row)?)));
        }
        Ok(())
    }

    fn due(&self) -> Option<Instant> {
        self.2
    }

    async fn tick(&mut self) -> Result<(), Fault> {
        self.2 = None;
        self.0.step("tick")
    }

    async fn flush(&mut self) -> Result<Vec<Staged>, Fault> {
        if self.0.trick == "flush" {
            self.0.step("flush")?;
        }
        let rows = std::mem::take(&mut self.1);
        Ok(if rows.is_empty() { Vec::new() } else { vec![Staged::new(&rows)?] })
    }

    async fn commit(&mut self, receipt: &Receipt) -> Result<(), Fault> {
        *self.0.0.receipt.lock().unwrap() = Some(receipt.clone());
        Ok(())
    }

    async fn change_schema(&mut self, table: &Arc<Table>) -> Result<(), Fault> {
        self.1.push(format!("{}: {} columns", self.0.name, table.columns().len()));
        Ok(())
    }
}

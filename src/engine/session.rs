//! A connection that holds its tables at one version each, for as long as it lives.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::duck::{Fault, Parsed, Stream};
use super::instance::{Binding, Instance};
use super::pool::{Permit, Pool, Watch};
use super::statement::Statement;
use crate::error::{Code, Error, Result};
use crate::progress::Progress;

pub struct Session {
    watch: Arc<Watch>,
    /// What is left of the time limit, and the whole of it.
    time: Option<(std::cell::Cell<Duration>, Duration)>,
    names: Vec<Vec<String>>,
    instance: Arc<Instance>,
    pool: Arc<Pool>,
    _permit: Option<Permit>,
}

/// A running statement. One that ends in an error has not given its whole result.
pub struct Rows<'a> {
    stream: Stream,
    session: &'a Session,
    /// The user's SQL and the length of what was put in front of it, for placing errors.
    origin: (&'a str, usize),
}

impl Drop for Session {
    fn drop(&mut self) {
        self.instance.unbind(&self.names);
    }
}

impl Session {
    /// `bindings` are already held in `instance`.
    pub(super) fn new(
        pool: &Arc<Pool>,
        instance: Arc<Instance>,
        bindings: &[Binding],
        progress: &Arc<Progress>,
        limits: Option<(Permit, Duration)>,
    ) -> Result<Self> {
        let names: Vec<_> = bindings.iter().map(|binding| binding.name.clone()).collect();
        let connection = instance.connect().inspect_err(|_| pool.retire(&instance))?;
        let watch = Arc::new(Watch { connection, progress: progress.clone(), deadline: Default::default() });
        pool.watch(&watch);
        let (permit, timeout) = limits.unzip();
        let time = timeout.map(|timeout| (timeout.into(), timeout));
        Ok(Self { watch, time, names, instance, pool: pool.clone(), _permit: permit })
    }

    pub fn run<'a>(&'a self, statement: &'a Statement) -> Result<Rows<'a>> {
        self.start(&statement.parsed, (&statement.sql, 0))
    }

    /// Runs `before (statement) after`, where Tarn wrote the text around the statement.
    pub fn run_within<'a>(&'a self, before: &str, statement: &'a Statement, after: &str) -> Result<Rows<'a>> {
        // Spaces stand in for leading comments, so that error positions shift by a constant.
        let padding = " ".repeat(statement.span.start);
        let sql = format!("{before} ({padding}{}) {after}", statement.body());
        let origin = (statement.sql.as_str(), before.len() + 2);
        self.start(&self.parse_one(&sql, origin)?, origin)
    }

    /// Runs one query that Tarn wrote.
    pub fn query(&self, sql: &str) -> Result<Rows<'_>> {
        let origin = ("", usize::MAX);
        self.start(&self.parse_one(sql, origin)?, origin)
    }

    /// Runs statements that Tarn wrote and that return nothing.
    pub fn execute(&self, sql: &str) -> Result<()> {
        self.timed(("", usize::MAX), || self.watch.connection.execute(sql))
    }

    /// Binds a value to a variable of this session, which the macro `name()` then gives, in views too.
    pub fn define(&self, name: &str, value: &str, sql_type: &str) -> Result<()> {
        let origin = ("", usize::MAX);
        let set = self.parse_one(&format!("SET VARIABLE {name} = CAST($1 AS {sql_type})"), origin)?;
        self.timed(origin, || self.watch.connection.execute_with(&set, value))?;
        self.execute(&format!("CREATE TEMP MACRO {name}() AS getvariable('{name}')"))
    }

    /// A temporary view of a bound table, with other names for its columns. `view` is SQL.
    pub fn create_view(&self, view: &str, table: &str, names: &[String]) -> Result<()> {
        let name = |name: &String| super::sql::quote(if name.is_empty() { "column" } else { name });
        let list: Vec<_> = (1..).zip(names).map(|(at, label)| format!("#{at} AS {}", name(label))).collect();
        self.execute(&format!(
            "CREATE TEMP VIEW {view} AS SELECT {} FROM {}",
            list.join(", "),
            super::sql::quote(table)
        ))
    }

    /// `relation` is SQL that Tarn wrote.
    pub fn count(&self, relation: &str) -> Result<u64> {
        use arrow::array::AsArray;
        let row = self.query(&format!("SELECT count(*) FROM {relation}"))?.collect()?;
        Ok(row.column(0).as_primitive::<arrow::datatypes::Int64Type>().value(0) as u64)
    }

    /// The only folder that its SQL can write to.
    pub fn folder(&self) -> &std::path::Path {
        self.instance.folder.path()
    }

    fn parse_one(&self, sql: &str, origin: (&str, usize)) -> Result<Parsed> {
        let mut statements = self.timed(origin, || self.watch.connection.parse(sql))?;
        statements
            .pop()
            .filter(|_| statements.is_empty())
            .ok_or_else(|| Error::internal("expected one statement"))
    }

    fn start<'a>(&'a self, parsed: &Parsed, origin: (&'a str, usize)) -> Result<Rows<'a>> {
        let stream = self.timed(origin, || self.watch.connection.start(parsed))?;
        Ok(Rows { stream, session: self, origin })
    }

    /// Only time inside the engine counts against the limit, so a slow reader is not cut off.
    fn timed<T>(&self, origin: (&str, usize), work: impl FnOnce() -> Result<T, Fault>) -> Result<T> {
        self.watch.progress.check()?;
        let started = Instant::now();
        *self.watch.deadline.lock() =
            self.time.as_ref().and_then(|(left, _)| started.checked_add(left.get()));
        let result = work();
        let late = self.watch.is_late();
        *self.watch.deadline.lock() = None;
        if let Some((left, whole)) = &self.time {
            left.set(left.get().saturating_sub(started.elapsed()));
            if late {
                let limit = humantime_serde::re::humantime::format_duration(*whole);
                return Err(Error::new(Code::QueryTimeout, format!("The query was stopped after {limit}."))
                    .with_hint("Make it read less, or have an operator raise `query.timeout`."));
            }
        }
        result.map_err(|fault| {
            let fatal = fault.is_fatal();
            let error = self.instance.explain(fault, origin.0, origin.1);
            if fatal || error.code == Code::DamagedData {
                self.pool.retire(&self.instance);
            }
            error
        })
    }
}

impl Rows<'_> {
    pub fn schema(&self) -> &SchemaRef {
        &self.stream.schema
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        self.session.timed(self.origin, || self.stream.next_batch())
    }

    /// The whole result as one batch, for results that are known to be small.
    pub fn collect(mut self) -> Result<RecordBatch> {
        let batches = std::iter::from_fn(|| self.next_batch().transpose()).collect::<Result<Vec<_>>>()?;
        Ok(arrow::compute::concat_batches(self.schema(), &batches)?)
    }
}

//! Shared metrics: measures, dimensions and filters that are defined once on a table. They compile to plain
//! SQL, which runs with its reader's rights.

mod compile;
mod model;

use std::collections::HashSet;
use std::sync::Arc;

pub use compile::MetricSql;
pub use model::{Grain, MetricQuery, MetricSet, Time};

use self::compile::Compiler;
use crate::access::{Kind, Mandate, Rights};
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::prep::Expression;
use crate::progress::Progress;
use crate::query::Queries;
use crate::saved::{Definition, Saved, Shelf, Visit, plain_name};
use crate::state::State;

const MOST_NAMES: usize = 500;

pub struct Metrics {
    pub queries: Arc<Queries>,
}

impl Definition for MetricSet {
    const KIND: Kind = Kind::Metrics;

    fn name(&mut self) -> &mut String {
        &mut self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn keywords(&self) -> Vec<&str> {
        self.names().chain([self.table.as_str()]).collect()
    }
}

impl MetricSet {
    fn names(&self) -> impl Iterator<Item = &str> {
        let (measures, dimensions) =
            (self.measures.iter().map(|it| &it.name), self.dimensions.iter().map(|it| &it.name));
        measures.chain(dimensions).chain(self.filters.iter().map(|it| &it.name)).map(String::as_str)
    }

    fn check_names(&self) -> Result<()> {
        if self.names().count() > MOST_NAMES {
            return Err(Error::new(
                Code::LimitExceeded,
                format!("A set of metrics has at most {MOST_NAMES} measures, dimensions and filters."),
            ));
        }
        let mut seen = HashSet::new();
        self.names().try_for_each(|name| {
            match seen.insert(plain_name("measure, dimension or filter", name)?) {
                true => Ok(()),
                false => Err(Error::invalid(format!("{name} is defined twice."))),
            }
        })
    }
}

impl Shelf for Metrics {
    type Definition = MetricSet;

    fn state(&self) -> &State {
        &self.queries.state
    }

    fn each_name(&self, set: &mut MetricSet, visit: Visit) {
        visit(Kind::Table, &mut set.table);
    }

    /// There are no drafts, so what is wrong is refused. Its table may not exist yet.
    fn check(&self, rights: &Rights, _: Option<&Saved<MetricSet>>, set: &mut MetricSet) -> Result<()> {
        match self.review(&rights.actor, set) {
            Err(error) if error.code == Code::UnknownTable && !set.table.trim().is_empty() => Ok(()),
            checked => checked,
        }
    }

    fn column_names(&self, set: &MetricSet) -> Option<HashSet<String>> {
        let dimensions = set.dimensions.iter().map(|it| it.expression.as_ref().unwrap_or(&it.name));
        let texts = set
            .measures
            .iter()
            .filter_map(|it| it.of.as_ref())
            .chain(dimensions)
            .chain(set.filters.iter().map(|it| &it.condition));
        let names = |text: &String| {
            Expression::parse(&self.queries.engine, text)
                .map_or_else(|_| [text.trim().to_owned()].into(), |it| it.names)
        };
        Some(texts.flat_map(names).collect())
    }
}

impl Metrics {
    fn compiling<T>(
        &self,
        mandate: &Mandate,
        set: &MetricSet,
        progress: &Arc<Progress>,
        work: impl FnOnce(&Compiler) -> Result<T>,
    ) -> Result<T> {
        set.check_names()?;
        let (table, rights) = self.queries.resolve_name(mandate, &set.table)?;
        let columns = self.state().read(|db| table.reading.columns(db))?;
        let (engine, table) = (&self.queries.engine, &table.path.join("."));
        work(&Compiler {
            engine,
            session: &engine.sandbox(Some(&rights), &[], progress)?,
            set,
            table,
            columns: &columns,
        })
    }

    pub fn review(&self, actor: &Actor, set: &MetricSet) -> Result<()> {
        self.compiling(&Mandate::own(actor), set, &Arc::default(), |compiler| compiler.check())
    }

    pub fn compile(
        &self,
        mandate: &Mandate,
        set: &MetricSet,
        query: &MetricQuery,
        progress: &Arc<Progress>,
    ) -> Result<MetricSql> {
        self.compiling(mandate, set, progress, |compiler| compiler.compile(query))
    }
}

//! Data preparation. A flow is a base table and a list of steps, and its runs keep one prepared table.

mod build;
mod checks;
mod columns;
mod combine;
mod compile;
mod condition;
mod convert;
mod drift;
mod expression;
mod family;
mod preview;
mod recipe;
mod remote;
mod reshape;
mod rows;
mod run;
mod stages;

use std::collections::HashSet;
use std::sync::Arc;

use rusqlite::Connection;

pub use condition::{Condition, Operator};
pub use expression::{Expression, type_of};
pub use family::{Family, moment, number};
pub use preview::{FlowPlan, JoinCounts};
pub use recipe::{Flow, Function, SortKey};
pub use run::Options;
pub use stages::FlowColumn;

use self::compile::Inputs;
use self::recipe::Action;
use crate::access::{Kind, Rights};
use crate::actor::Actor;
use crate::catalog::Resolved;
use crate::datasets::{Dataset, Maker, TableName};
use crate::error::{Code, Error, Result};
use crate::query::Queries;
use crate::saved::{self, Definition, Saved, Shelf, Visit};
use crate::state::{Json, Sql, State};

const MOST_STEPS: usize = 200;

pub struct Flows {
    pub queries: Arc<Queries>,
}

impl Definition for Flow {
    const KIND: Kind = Kind::Flow;

    fn name(&mut self) -> &mut String {
        &mut self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn keywords(&self) -> Vec<&str> {
        self.tables().map(|(_, name)| name).collect()
    }
}

fn check_size(flow: &Flow) -> Result<()> {
    match flow.steps.len().max(flow.checks.len()) > MOST_STEPS {
        true => Err(Error::new(
            Code::LimitExceeded,
            format!("A flow has at most {MOST_STEPS} steps, and as many checks."),
        )),
        false => Ok(()),
    }
}

fn maker(id: i64) -> Maker {
    Maker { object: Kind::Flow.id(id), output: String::new() }
}

fn distinct_tables(inputs: &Inputs) -> Vec<Resolved> {
    let mut seen = HashSet::new();
    inputs
        .values()
        .flatten()
        .map(|input| &input.table)
        .filter(|table| seen.insert(&table.path))
        .cloned()
        .collect()
}

impl Shelf for Flows {
    type Definition = Flow;

    fn state(&self) -> &State {
        &self.queries.state
    }

    fn each_name(&self, flow: &mut Flow, visit: Visit) {
        visit(Kind::Table, &mut flow.base);
        for step in &mut flow.steps {
            if let Action::Join { table, .. } | Action::Append { table, .. } = &mut step.action {
                visit(Kind::Table, table);
            }
        }
    }

    /// A flow whose steps are not complete can be saved. Its tables may not exist yet either.
    fn check(&self, _: &Rights, _: Option<&Saved<Flow>>, flow: &mut Flow) -> Result<()> {
        flow.name = TableName::parse(&flow.name)?.to_string();
        crate::error::bounded("base table's name", &flow.base, 1..=2_000)?;
        check_size(flow)
    }

    fn stored(&self, db: &Connection, rights: &Rights, flow: &Saved<Flow>) -> Result<()> {
        let name = TableName::parse(&flow.name)?;
        match (flow.table_id, Dataset::named(db, rights, &name)?) {
            (Some(id), _) if maker(flow.id).table(db)?.as_ref() != Some(&flow.name) => {
                crate::catalog::rename_table(db, rights, &Dataset::load(db, rights, id)?, &name)?
            }
            (Some(_), _) => {}
            (None, Some(table))
                if table.origin == crate::datasets::Origin::Prepared && table.made_by.is_none() => {}
            (None, _) => name.require_free(db).and_then(|()| name.missing_folders(db, rights).map(drop))?,
        }
        let (mut waiting, mut seen) = (vec![(flow.id, None)], HashSet::new());
        while let Some((next, through)) = waiting.pop() {
            for above in self.flows_above(db, next)? {
                if above == flow.id {
                    let through =
                        through.map(|id| rights.require(db, Kind::Flow.id(id), crate::access::Level::Read));
                    let through = through
                        .map(|it| format!(", through {}", it.map_or("another flow".into(), |it| it.name)));
                    return Err(Error::invalid(format!(
                        "{name} would be made from itself{}.",
                        through.unwrap_or_default()
                    )));
                }
                waiting.extend(seen.insert(above).then_some((above, through.or(Some(above)))));
            }
        }
        db.run("INSERT INTO flows (saved_id) VALUES (?) ON CONFLICT DO UPDATE SET expected = NULL", [flow.id])
            .map(drop)
    }
}

impl Flows {
    /// The flows that make the tables which this one reads, whether or not they have run yet.
    fn flows_above(&self, db: &Connection, id: i64) -> Result<Vec<i64>> {
        let all = Rights::load(db, &Actor::Operator)?;
        let flow = self.load(db, &all, id, None)?;
        let mut above = Vec::new();
        for (_, name) in flow.definition.tables().filter(|(_, name)| !name.contains('@')) {
            let table = saved::named(db, &all, Kind::Table, name)?;
            let sql = "SELECT id FROM saved WHERE kind = 'flow' AND (name = ?1 OR (?2 AND substr(name, -length(?1) - 1) = '.' || lower(?1)))";
            above.extend(db.column::<i64>(
                sql,
                rusqlite::params![
                    table.as_ref().map_or(name, |table| &table.name),
                    table.is_none() && !name.contains('.')
                ],
            )?);
        }
        Ok(above)
    }

    /// Takes note of the sources' columns, so that a run can tell if they change. Returns what is wrong with
    /// the flow, if anything. Its first good run then takes that note.
    pub fn review(&self, actor: &Actor, flow: &Saved<Flow>) -> Option<Error> {
        let reviewed = self.designing(actor, &flow.definition, &Arc::default(), |mut compiler, _| {
            // Someone else may see other columns than its owner does.
            if actor.id() == flow.owner_id {
                self.state().write(|db| self.record_design(db, flow, compiler.inputs, &compiler.done))?;
            }
            compiler
                .done
                .last()
                .and_then(|_| compiler.checks().into_iter().try_for_each(|check| check.map(drop)))
        });
        reviewed.err()
    }

    pub fn save_reviewed(
        &self,
        actor: &Actor,
        id: Option<i64>,
        draft: saved::Draft<Flow>,
    ) -> Result<Saved<Flow>> {
        self.save(actor, id, draft).inspect(|flow| drop(self.review(actor, flow)))
    }

    /// Where the columns of its table came from, as far as the actor can read both ends.
    pub fn columns(&self, actor: &Actor, id: i64) -> Result<Vec<FlowColumn>> {
        self.state().read_as(actor, |db, rights| {
            let visible = |id| {
                Dataset::load(db, rights, id)
                    .map(|table| table.columns.into_iter().map(|column| column.name).collect::<HashSet<_>>())
            };
            let flow = self.load(db, rights, id, None)?;
            let Some(Ok(own)) = flow.table_id.map(visible) else { return Ok(Vec::new()) };
            let Json(columns): Json<Option<Vec<FlowColumn>>> =
                db.value("SELECT columns FROM flows WHERE saved_id = ?", [id])?;
            let sources: std::collections::HashMap<_, _> = flow
                .definition
                .tables()
                .filter_map(|(step, name)| {
                    let table = saved::named(db, rights, Kind::Table, name).ok()??;
                    Some((step, visible(table.id).ok()?))
                })
                .collect();
            let mut columns = columns.unwrap_or_default();
            columns.retain(|it| own.contains(&it.column.name));
            for column in &mut columns {
                column.sources.retain(|source| {
                    sources.get(&source.step).is_some_and(|names| names.contains(&source.column))
                });
            }
            Ok(columns)
        })
    }
}

//! Turns the cells that a run needs into statements, with every name resolved and every right checked.
//! It reads no rows, and is quick enough to decide whether a cached result still holds.

use std::collections::{BTreeMap, HashMap};

use chrono::{NaiveDateTime, Timelike};
use ring::digest::{SHA256, digest};

use super::Workflows;
use super::definition::Workflow;
use super::graph::{Body, Node, Parsed};
use super::parameters::{Arguments, Bound, refuse_unknown};
use super::template::edited;
use crate::access::{Kind, Level, Mandate};
use crate::catalog::Resolved;
use crate::connectors::sql::{Argument, Param, Query};
use crate::engine::{Statement, sql};
use crate::error::{Code, Error, Result};
use crate::query::Meaning;

/// What is wanted of a workflow.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// Every query's columns, with made-up values for parameters that have none.
    Columns,
    Everything,
    /// One query, or one of its cells.
    One(&'a str, Option<usize>),
}

pub enum Work {
    /// With the statement as it would be with its values written out. That one is only analysed.
    Local(Box<Statement>, String),
    Native(i64, Query),
    Procedure(i64, String, Vec<Option<Param>>),
}

pub struct Step {
    pub work: Work,
    pub tables: Vec<Resolved>,
}

pub struct Prepared<'a> {
    pub workflow: &'a Workflow,
    pub mandate: &'a Mandate,
    pub goal: Goal<'a>,
    pub nodes: Vec<Node<'a>>,
    /// By node, for those that the goal needs.
    pub steps: BTreeMap<usize, Result<Step>>,
    /// In the order of the workflow's parameters.
    pub values: Vec<Result<Bound>>,
    /// The key of the reader's rights.
    pub rights: String,
}

/// The temporary macro that gives one value of a parameter.
pub fn macro_name(parameter: usize, value: Option<usize>) -> String {
    format!("tarn_{parameter}_{}", value.unwrap_or(0))
}

impl Workflows {
    /// On the instance's clocks. To the minute, so that a relative default can be cached.
    pub fn now(&self) -> NaiveDateTime {
        let now = chrono::Utc::now().with_timezone(&self.queries.config.time_zone).naive_local();
        now.with_second(0).and_then(|now| now.with_nanosecond(0)).unwrap_or(now)
    }

    pub fn prepare<'a>(
        &self,
        mandate: &'a Mandate,
        workflow: &'a Workflow,
        arguments: &Arguments,
        goal: Goal<'a>,
    ) -> Result<Prepared<'a>> {
        super::check_shape(workflow)?;
        refuse_unknown(&workflow.parameters, arguments)?;
        let (now, mut values) = (self.now(), Vec::new());
        for parameter in &workflow.parameters {
            values.push(match (goal, arguments.get(&parameter.name)) {
                (Goal::Columns, _) => Ok(parameter.example(now)),
                (_, Some(given)) if !given.texts().is_empty() => Ok(parameter.bind(Some(given), now)?),
                (_, given) => parameter.bind(given, now),
            });
        }
        let nodes = self.parse(workflow)?;
        let mut waiting: Vec<_> = match goal {
            Goal::Columns => (0..nodes.len()).collect(),
            Goal::Everything => (0..nodes.len()).filter(|at| nodes[*at].is_result).collect(),
            Goal::One(name, cell) => vec![find(workflow, &nodes, name, cell)?],
        };
        let mut needed = std::collections::BTreeSet::new();
        while let Some(at) = waiting.pop() {
            waiting.extend(nodes[at].reads.iter().map(|(_, read)| *read).filter(|_| !needed.contains(&at)));
            needed.insert(at);
        }
        let mut prepared = Prepared {
            workflow,
            mandate,
            goal,
            nodes,
            steps: BTreeMap::new(),
            values,
            rights: String::new(),
        };
        let mut readings = HashMap::new();
        for at in needed {
            let mut step = self.step(&mut prepared, at);
            // A version that arrives meanwhile must not reach only the later queries.
            for table in step.iter_mut().flat_map(|step| &mut step.tables) {
                let version = table
                    .path
                    .last()
                    .and_then(|leaf| leaf.split_once('@'))
                    .map(|(_, number)| number.to_owned());
                table.reading = readings
                    .entry((table.reading.table_id, version))
                    .or_insert(table.reading.clone())
                    .clone();
            }
            prepared.steps.insert(at, step);
        }
        Ok(prepared)
    }

    fn step(&self, prepared: &mut Prepared, at: usize) -> Result<Step> {
        let (node, parsed) = (&prepared.nodes[at], prepared.parsed(at)?);
        let Some(name) = &prepared.workflow.queries[node.query].connection else {
            let (step, rights) = self.local(prepared, node, parsed)?;
            prepared.rights = rights;
            return Ok(step);
        };
        let connection = self.queries.connections.named(&prepared.mandate.actor, name)?;
        crate::connectors::find(&connection.kind)?.dialect().map_err(|error| {
            error.with_hint("Run the query on DuckDB, over the tables that it has in the catalog.")
        })?;
        self.queries
            .state
            .read(|db| prepared.mandate.require(db, Kind::Connection.id(connection.id), Level::Read))?;
        let Body::Procedure(call) = &parsed.body else { return self.native(prepared, at, connection.id) };
        let value = |argument: &Argument| match argument {
            Argument::Value(value) => Ok(value.clone()),
            Argument::Parameter(name) => match prepared.bound(name)? {
                bound if bound.is_list => {
                    Err(Error::invalid(format!("{name} has several values, so a procedure cannot take it.")))
                }
                bound => Ok(bound.params().next()),
            },
        };
        let name = self.queries.connections.listed_procedure(connection.id, &call.name)?;
        Ok(Step {
            work: Work::Procedure(
                connection.id,
                name,
                call.arguments.iter().map(value).collect::<Result<_>>()?,
            ),
            tables: Vec::new(),
        })
    }

    fn local(&self, prepared: &Prepared, node: &Node, parsed: &Parsed) -> Result<(Step, String)> {
        let relation = |name: &str| {
            node.reads.iter().find(|(read, _)| read == name).map(|(_, read)| &prepared.nodes[*read].relation)
        };
        let text = |placeholder: &dyn Fn(&Bound, Option<usize>) -> String| {
            let edits = parsed.template.edits(|name| prepared.bound(name), placeholder)?;
            let renamings =
                parsed.renamings(None, |name| relation(name).filter(|relation| *relation != name).cloned());
            Ok::<_, Error>(edited(parsed.template.sql, [edits, renamings].concat()))
        };
        let place = |bound: &Bound| {
            prepared
                .workflow
                .parameters
                .iter()
                .position(|parameter| parameter.name == bound.name)
                .unwrap_or(0)
        };
        let mut statement = self
            .queries
            .engine
            .check(&text(&|bound, at| format!("({}())", macro_name(place(bound), at)))?)?;
        let written_out = text(&|bound, at| {
            format!("({})", at.map_or("NULL".into(), |at| super::evaluate::literal(bound, at)))
        })?;
        let is_relation = |path: &[String]| matches!(path, [name] if node.reads.iter().any(|(_, read)| prepared.nodes[*read].relation == name.to_lowercase()));
        statement.tables.retain(|table| !is_relation(&table.path));
        let scope = self.queries.resolve(prepared.mandate, &statement).map_err(|error| match error.code {
            Code::UnknownTable if error.hint.is_none() && node.query > 0 => {
                error.with_hint("It is not an earlier query either.")
            }
            _ => error,
        })?;
        Ok((Step { work: Work::Local(statement.into(), written_out), tables: scope.tables }, scope.rights))
    }
}

fn find(workflow: &Workflow, nodes: &[Node], name: &str, cell: Option<usize>) -> Result<usize> {
    let is_it = |node: &Node| {
        workflow.queries[node.query].name.eq_ignore_ascii_case(name)
            && cell.map_or(node.is_result, |cell| cell == node.cell)
    };
    nodes.iter().position(is_it).ok_or_else(|| {
        let names: Vec<_> = workflow.queries.iter().map(|query| query.name.as_str()).collect();
        let what = if cell.is_some() { "That SQL cell of the query" } else { "The query" };
        Error::not_found(format!("{what} {name:.100}"))
            .with_hint(format!("The queries are {}.", names.join(", ")))
    })
}

impl<'a> Prepared<'a> {
    pub fn parsed(&self, at: usize) -> Result<&Parsed<'a>> {
        let node = &self.nodes[at];
        node.fault.as_ref().map_or(node.parsed.as_ref(), Err).map_err(Error::clone)
    }

    pub fn bound(&self, name: &str) -> Result<&Bound> {
        let at = self.workflow.parameters.iter().position(|parameter| parameter.name == name);
        self.values[at.ok_or_else(|| Error::invalid(format!("There is no parameter {name}.")))?]
            .as_ref()
            .map_err(Error::clone)
    }

    /// Those that its cells use, each with its place.
    pub fn used_values(&self) -> impl Iterator<Item = (usize, &Bound)> {
        let is_used = |bound: &Bound| {
            self.steps
                .keys()
                .flat_map(|at| &self.nodes[*at].parsed)
                .any(|parsed| parsed.template.marks.iter().any(|mark| mark.name == bound.name))
        };
        self.values
            .iter()
            .enumerate()
            .filter_map(move |(at, bound)| Some((at, bound.as_ref().ok().filter(|bound| is_used(bound))?)))
    }

    /// Each once for each way that it is spelled.
    pub fn tables(&self) -> Vec<Resolved> {
        let mut seen = std::collections::HashSet::new();
        self.steps
            .values()
            .flatten()
            .flat_map(|step| &step.tables)
            .filter(|table| seen.insert(&table.path))
            .cloned()
            .collect()
    }

    /// Says which query or cell an error is in.
    pub fn blame(&self, at: usize, error: Error) -> Error {
        let (node, query) = (&self.nodes[at], &self.workflow.queries[self.nodes[at].query]);
        match query.cells.len() {
            _ if query.name == super::definition::SOLE_QUERY => error,
            0 => error.context(&query.name),
            _ => error.context(format!("{}, cell {}", query.name, node.cell + 1)),
        }
    }

    /// The first fault among the cells that it needs.
    pub fn require_sound(&self) -> Result<()> {
        self.steps.iter().try_for_each(|(at, step)| {
            step.as_ref().map(drop).map_err(|error| self.blame(*at, error.clone()))
        })
    }

    /// The last node that it needs, which for one query is that query.
    pub fn target(&self) -> usize {
        self.steps.keys().next_back().copied().unwrap_or(0)
    }

    /// Whether its rows can change while its key stays the same.
    pub fn is_live(&self) -> bool {
        self.steps.values().flatten().any(|step| match &step.work {
            Work::Local(statement, _) => {
                statement.is_volatile() || step.tables.iter().any(|table| table.reading.link.is_some())
            }
            _ => true,
        })
    }

    /// Covers the statements, their values, and exactly which rows of which versions the reader may see.
    pub fn key(&self, today: chrono::NaiveDate) -> Result<String> {
        let steps =
            self.steps.iter().filter_map(|(at, step)| Some((at, step.as_ref().ok()?))).map(|(at, step)| {
                let work = match &step.work {
                    Work::Local(_, written_out) => serde_json::json!(written_out),
                    Work::Native(connection, query) => {
                        serde_json::json!((connection, &query.sql, &query.params))
                    }
                    Work::Procedure(connection, name, arguments) => {
                        serde_json::json!((connection, name, arguments))
                    }
                };
                (
                    &self.nodes[*at].relation,
                    work,
                    step.tables.iter().map(|table| (&table.path, &table.reading.key)).collect::<Vec<_>>(),
                )
            });
        let kinds: Vec<_> = self.used_values().map(|(_, bound)| bound.kind).collect();
        Ok(hex::encode(digest(&SHA256, &serde_json::to_vec(&(steps.collect::<Vec<_>>(), kinds, today))?)))
    }

    /// What the columns of a node mean, followed from its tables through the nodes above it.
    pub fn meanings(&self, db: &rusqlite::Connection, of: usize) -> Result<BTreeMap<String, Meaning>> {
        let mut found = HashMap::<usize, BTreeMap<String, Meaning>>::new();
        for (at, step) in self.steps.range(..=of) {
            let Ok(Step { work: Work::Local(statement, _), tables }) = step else { continue };
            let columns =
                tables.iter().map(|table| table.reading.columns(db)).collect::<Result<Vec<_>>>()?.concat();
            let own = columns.iter().map(|column| (column.name.clone(), Meaning::of(column)));
            let inherited =
                self.nodes[*at].reads.iter().filter_map(|(_, read)| found.get(read)).flat_map(Clone::clone);
            let meanings = Meaning::of_result(statement, own.chain(inherited).collect::<Vec<_>>());
            found.insert(*at, meanings);
        }
        Ok(found.remove(&of).unwrap_or_default())
    }

    pub fn relation(&self, at: usize) -> String {
        sql::quote(&self.nodes[at].relation)
    }
}

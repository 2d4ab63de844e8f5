//! Workflows: named queries in order, where a later one reads an earlier one as a table.

mod definition;
mod evaluate;
mod graph;
mod native;
mod parameters;
mod prepare;
mod published;
mod run;
mod template;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use definition::{SOLE_QUERY, Workflow};
pub use evaluate::{Report, Status, columns_of};
pub use parameters::{Arguments, Bound, Given, OptionsFrom, Parameter, check_parameters, refuse_unknown};
pub use prepare::{Goal, Prepared};
pub use published::{Publication, Published, publications};
pub use run::Options;

use self::definition::Cell;
use self::graph::{Body, Node};
use crate::access::{Kind, Mandate, Rights};
use crate::actor::Actor;
use crate::connectors::sql::Dialect;
use crate::datasets::TableName;
use crate::error::{Code, Error, Result, bounded};
use crate::lineage;
use crate::progress::Progress;
use crate::query::Queries;
use crate::query::output::{Extent, Format, Output};
use crate::saved::{self, Definition, Saved, Shelf, Visit, plain_name};
use crate::state::{Sql, State};

const MOST_CELLS: usize = 500;

pub struct Workflows {
    pub queries: Arc<Queries>,
}

impl Definition for Workflow {
    const KIND: Kind = Kind::Workflow;

    fn name(&mut self) -> &mut String {
        &mut self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn folder(&self) -> &str {
        &self.folder
    }

    fn keywords(&self) -> Vec<&str> {
        self.queries.iter().map(|query| query.name.as_str()).collect()
    }
}

/// What must hold before any SQL is looked at.
fn check_shape(workflow: &Workflow) -> Result<()> {
    check_parameters(&workflow.parameters)?;
    if let Some(fixed) = workflow.parameters.iter().find(|parameter| parameter.fixed) {
        return Err(Error::invalid(format!("Only a dashboard can fix a parameter such as {}.", fixed.name)));
    }
    if workflow.queries.iter().map(|query| query.cells.len().max(1)).sum::<usize>() > MOST_CELLS {
        return Err(Error::new(Code::LimitExceeded, format!("A workflow has at most {MOST_CELLS} cells.")));
    }
    let (mut names, mut outputs) = (HashSet::new(), HashSet::new());
    for query in &workflow.queries {
        let name = plain_name("query", &query.name)?;
        bounded("query's folder", &query.folder, 0..=200)?;
        let cells: Vec<_> =
            query.sql_cells().map(|(_, name, _)| name).filter(|name| !name.is_empty()).collect();
        cells.iter().try_for_each(|cell| plain_name("cell", cell).map(drop))?;
        let is_taken = |(at, cell): &(usize, &&str)| {
            cells[..*at].contains(cell) || workflow.queries.iter().any(|other| other.name == **cell)
        };
        let problem = match query.save_as.as_deref().map(TableName::parse).transpose()? {
            _ if !names.insert(name) => "has the name of another".into(),
            _ if crate::engine::is_catalog_table(name) => "has a name that the SQL engine uses".into(),
            _ if query.sql.is_some() && !query.cells.is_empty() => "has both `sql` and `cells`".into(),
            _ if query.cells.iter().any(|cell| cell.sql.is_some() == cell.markdown.is_some()) => {
                "has a cell without exactly one of `sql` and `markdown`".into()
            }
            _ if query.sql_cells().next().is_none() => "has no SQL".into(),
            Some(table) if !outputs.insert(table.to_string()) => {
                format!("is saved as {table}, as another is")
            }
            _ => match cells.iter().enumerate().find(is_taken) {
                Some((_, cell)) => format!("has a cell called {cell}, as another cell or a query is"),
                None => continue,
            },
        };
        return Err(Error::invalid(format!("The query {name} {problem}.")));
    }
    Ok(())
}

impl Shelf for Workflows {
    type Definition = Workflow;

    fn state(&self) -> &State {
        &self.queries.state
    }

    fn each_name(&self, workflow: &mut Workflow, visit: Visit) {
        let connections = workflow.queries.iter_mut().filter_map(|query| query.connection.as_mut());
        workflow.sources.iter_mut().chain(connections).for_each(|name| visit(Kind::Connection, name));
        workflow
            .parameters
            .iter_mut()
            .filter_map(|parameter| parameter.options_from.as_mut())
            .for_each(|from| visit(Kind::Table, &mut from.table));
        let mut new_names = HashMap::new();
        let nodes = self.parse(workflow).unwrap_or_default();
        for node in &nodes {
            let connection = workflow.queries[node.query].connection.as_deref();
            for (name, _) in node.parsed.iter().flat_map(graph::Parsed::names) {
                let is_own = workflow
                    .queries
                    .iter()
                    .any(|query| query.name == name || query.sql_cells().any(|(_, cell, _)| cell == name));
                if !is_own
                    && !connection
                        .is_some_and(|connection| self.is_elsewhere(&name, connection).unwrap_or(true))
                {
                    let mut new = name.clone();
                    visit(Kind::Table, &mut new);
                    new_names.extend((new != name).then_some(((node.query, name), new)));
                }
            }
        }
        let texts = renamed(&nodes, |query, name| new_names.get(&(query, name.to_owned())).cloned());
        drop(nodes);
        rewrite(workflow, texts);
    }

    /// A draft can be saved whatever is wrong with its SQL.
    fn check(
        &self,
        rights: &Rights,
        before: Option<&Saved<Workflow>>,
        workflow: &mut Workflow,
    ) -> Result<()> {
        let before = before.map_or(&[][..], |before| &before.definition.queries);
        for at in 0..workflow.queries.len() {
            let query = &mut workflow.queries[at];
            if let [Cell { name, sql: Some(sql), markdown: None }] = &query.cells[..]
                && name.is_empty()
                && query.sql.is_none()
            {
                (query.sql, query.cells) = (Some(sql.clone()), Vec::new());
            }
            query.save_as = query
                .save_as
                .take()
                .filter(|name| !name.trim().is_empty())
                .map(|name| name.trim().to_ascii_lowercase());
            query.connection.take_if(|name| name.is_empty());
            let (name, former) = (query.name.clone(), query.renamed_from.take());
            let former = former.filter(|former| workflow.queries.iter().all(|other| other.name != *former));
            let known =
                former.iter().chain([&name]).find_map(|name| before.iter().find(|old| old.name == *name)?.id);
            let is_free = |id: &u32| {
                workflow.queries.iter().enumerate().all(|(other, query)| other == at || query.id != Some(*id))
            };
            workflow.queries[at].id = workflow.queries[at]
                .id
                .filter(is_free)
                .or(known.filter(is_free))
                .or_else(|| Some(fastrand::u32(..)));
            if let Some(former) = former {
                workflow.queries[at].name.clone_from(&former);
                self.rename_query(&rights.actor, workflow, &former, &name)?;
            }
        }
        check_shape(workflow)
    }

    fn column_names(&self, workflow: &Workflow) -> Option<HashSet<String>> {
        let names = |node: Node| match node.parsed.ok()?.body {
            Body::Local(statement) => statement.column_names(),
            _ => None,
        };
        let offered = workflow
            .parameters
            .iter()
            .filter_map(|parameter| Some(parameter.options_from.as_ref()?.column.clone()));
        Some(
            self.parse(workflow)
                .ok()?
                .into_iter()
                .map(names)
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten()
                .chain(offered)
                .collect(),
        )
    }
}

/// The text of each SQL cell that parses, with other names for tables.
fn renamed(nodes: &[Node], new_name: impl Fn(usize, &str) -> Option<String>) -> Vec<Option<String>> {
    nodes
        .iter()
        .map(|node| Some(node.parsed.as_ref().ok()?.renamed(node.dialect, |name| new_name(node.query, name))))
        .collect()
}

fn rewrite(workflow: &mut Workflow, texts: Vec<Option<String>>) {
    let cells = workflow.queries.iter_mut().flat_map(|query| query.sql_mut());
    cells.zip(texts).for_each(|(sql, text)| text.into_iter().for_each(|text| *sql = text));
}

impl Workflows {
    fn parse<'a>(&self, workflow: &'a Workflow) -> Result<Vec<Node<'a>>> {
        let dialect = |name: &String| {
            let kind = self
                .state()
                .read(|db| db.column::<String>("SELECT kind FROM connections WHERE name = lower(?)", [name]))?
                .pop();
            Ok(kind
                .and_then(|kind| crate::connectors::find(&kind).ok()?.dialect().ok())
                .unwrap_or(&Dialect::STANDARD))
        };
        let dialects = workflow
            .queries
            .iter()
            .map(|query| query.connection.as_ref().map(dialect).transpose())
            .collect::<Result<Vec<_>>>()?;
        Ok(graph::parse(&self.queries.engine, workflow, &dialects))
    }

    /// Whether a name in a database's own SQL is that of a catalog table which is not linked to that database.
    fn is_elsewhere(&self, name: &str, connection: &str) -> Result<bool> {
        self.state().read_as(&Actor::Operator, |db, all| {
            let (Some(table), Some(connection)) = (
                saved::named(db, all, Kind::Table, name)?,
                saved::named(db, all, Kind::Connection, connection)?,
            ) else {
                return Ok(false);
            };
            let is_linked =
                db.exists("SELECT 1 FROM tables WHERE id = ? AND origin = 'linked'", [table.id])?;
            Ok(!is_linked || !lineage::reads(db, table.reference(), connection.reference())?)
        })
    }

    /// Also in the queries that read it.
    pub fn rename_query(&self, actor: &Actor, workflow: &mut Workflow, from: &str, to: &str) -> Result<()> {
        plain_name("query", to)?;
        let at = workflow
            .queries
            .iter()
            .position(|query| query.name == from)
            .ok_or_else(|| Error::not_found(format!("The query {from:.100}")))?;
        let nodes = self.parse(workflow)?;
        let is_used =
            |node: &Node| node.parsed.iter().flat_map(graph::Parsed::names).any(|(name, _)| name == to);
        if from != to && workflow.queries.iter().any(|query| query.name == to) {
            return Err(Error::new(Code::Conflict, format!("There is already a query {to}.")));
        }
        // Those would become references to this query, unless they were written as that.
        if from != to
            && nodes.iter().any(is_used)
            && self.state().read_as(actor, |db, rights| saved::named(db, rights, Kind::Table, to))?.is_some()
        {
            return Err(Error::new(
                Code::BadReference,
                format!("The workflow already reads a table called {to}."),
            )
            .with_hint("Choose another name."));
        }
        let texts = renamed(&nodes, |query, name| (query > at && name == from).then(|| to.to_owned()));
        drop(nodes);
        rewrite(workflow, texts);
        workflow.queries[at].name = to.into();
        Ok(())
    }

    /// By node: a query or cell whose name is a table's too, so that a reader could take it for either.
    fn clashes(&self, prepared: &Prepared) -> Result<Vec<(usize, Error)>> {
        self.state().read_as(&prepared.mandate.actor, |db, rights| {
            let mut clashes = Vec::new();
            for (at, node) in prepared.nodes.iter().enumerate() {
                let query = &prepared.workflow.queries[node.query];
                let name = if node.is_result { &query.name } else { &query.cells[node.cell].name };
                let is_read =
                    prepared.nodes.iter().any(|reader| reader.reads.iter().any(|(_, read)| *read == at));
                let table = saved::named(db, rights, Kind::Table, name)?
                    .filter(|table| is_read || table.name == *name);
                if let Some(table) = table.filter(|table| query.save_as.as_ref() != Some(&table.name)) {
                    let what = if node.is_result { "query" } else { "cell" };
                    let error = Error::new(
                        Code::BadReference,
                        format!("{name} is also the name of the table {}.", table.name),
                    );
                    clashes.push((
                        at,
                        error.with_hint(format!("Rename the {what}, so that SQL can tell them apart.")),
                    ));
                }
            }
            Ok(clashes)
        })
    }

    /// The first reference that can never work, found without asking any database.
    pub fn require_references(&self, actor: &Actor, workflow: &Workflow) -> Result<()> {
        let mandate = Mandate::own(actor);
        let prepared = self.prepare(&mandate, workflow, &Arguments::new(), Goal::Columns)?;
        let faults = (0..prepared.nodes.len()).filter_map(|at| Some((at, prepared.parsed(at).err()?)));
        faults
            .chain(self.clashes(&prepared)?)
            .next()
            .map_or(Ok(()), |(at, error)| Err(prepared.blame(at, error)))
    }

    /// With the actor's own rights. Without `arguments` it only checks each query and finds its columns.
    pub fn try_out(
        &self,
        actor: &Actor,
        workflow: &Workflow,
        arguments: Option<&Arguments>,
        progress: &Arc<Progress>,
    ) -> Result<Vec<Report>> {
        let (mandate, goal) =
            (Mandate::own(actor), if arguments.is_some() { Goal::Everything } else { Goal::Columns });
        let mut prepared = self.prepare(&mandate, workflow, arguments.unwrap_or(&Arguments::new()), goal)?;
        for (at, error) in self.clashes(&prepared)? {
            prepared.steps.entry(at).and_modify(|step| *step = Err(error));
        }
        let evaluation = self
            .queries
            .despite_damaged_copies(&prepared.tables(), || self.evaluate(&prepared, false, progress))?;
        Ok(prepared.reports(&evaluation.nodes))
    }

    /// One query's rows. Without a limit, all of them.
    pub fn write_result(
        &self,
        prepared: &Prepared,
        format: Format,
        limit: Option<u64>,
        progress: &Arc<Progress>,
        out: Output,
    ) -> Result<Extent> {
        let mut out = Some(out);
        self.with_result(prepared, progress, |session, relation| {
            self.queries.write(session, &format!("FROM {relation}"), format, limit, progress, &mut out)
        })
    }
}

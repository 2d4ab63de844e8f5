//! Parses a workflow's SQL cells, and finds which earlier cells and queries each one reads.

use super::definition::Workflow;
use super::template::{Edit, Template, edited};
use crate::connectors::sql::{Call, Dialect, Mention};
use crate::engine::{Engine, Statement, sql};
use crate::error::{Code, Error, Result};

/// A SQL cell.
pub struct Node<'a> {
    pub query: usize,
    /// Its place among its query's cells.
    pub cell: usize,
    /// Whether it is its query's last.
    pub is_result: bool,
    /// What it is called while the workflow runs.
    pub relation: String,
    pub dialect: Option<&'static Dialect>,
    pub parsed: Result<Parsed<'a>>,
    /// The earlier nodes that it reads, once for each mention, with the name that it uses.
    pub reads: Vec<(String, usize)>,
    /// A reference that can never work.
    pub fault: Option<Error>,
}

pub struct Parsed<'a> {
    pub template: Template<'a>,
    pub body: Body,
}

pub enum Body {
    Local(Box<Statement>),
    Native(Vec<Mention>),
    Procedure(Call),
}

impl<'a> Parsed<'a> {
    pub fn new(engine: &Engine, dialect: Option<&Dialect>, text: &'a str, earlier: &[&str]) -> Result<Self> {
        engine.check_size(text)?;
        let template = Template::new(
            text,
            dialect.map_or_else(|| engine.tokens(text), |dialect| dialect.token_ranges(text))?,
        );
        let neutral = template.neutral();
        let body = match dialect {
            None => Body::Local(engine.check(&neutral)?.into()),
            Some(_) if Call::starts(template.words().next().unwrap_or_default()) => {
                Body::Procedure(Call::parse(&template.words().collect::<Vec<_>>())?)
            }
            Some(dialect) => {
                Body::Native(dialect.mentions(dialect.read_only(&neutral)?).or_else(|error| {
                    // The database may know syntax that the parser does not. Then it can still read its own tables.
                    let names_earlier = template
                        .words()
                        .any(|word| earlier.iter().any(|name| name.eq_ignore_ascii_case(word)));
                    if names_earlier { Err(error) } else { Ok(Vec::new()) }
                })?)
            }
        };
        Ok(Self { template, body })
    }

    /// Each table that it names, in lower case, and where.
    pub fn names(&self) -> Vec<(String, Option<usize>)> {
        let dotted = |path: &[String]| path.join(".").to_lowercase();
        match &self.body {
            Body::Local(statement) => {
                statement.tables.iter().map(|table| (dotted(&table.path), table.offset)).collect()
            }
            Body::Native(mentions) => {
                mentions.iter().map(|mention| (dotted(&mention.path), Some(mention.range.start))).collect()
            }
            Body::Procedure(_) => Vec::new(),
        }
    }

    /// `new_name` gets a dotted name in lower case.
    pub fn renamings(
        &self,
        dialect: Option<&Dialect>,
        new_name: impl Fn(&str) -> Option<String>,
    ) -> Vec<Edit> {
        let new_name = |path: &[String]| new_name(&path.join(".").to_lowercase());
        match (&self.body, dialect) {
            (Body::Local(statement), _) => statement.table_renamings(new_name),
            (Body::Native(mentions), Some(dialect)) => {
                let words: Vec<_> = self.template.words().collect();
                let edit = |mention: &Mention| {
                    let spell = |part: &str| {
                        if sql::quote_if_needed(part) == part {
                            part.to_owned()
                        } else {
                            (dialect.quote)(part)
                        }
                    };
                    let name = new_name(&mention.path)?.split('.').map(spell).collect::<Vec<_>>().join(".");
                    let qualifies = words
                        .windows(2)
                        .any(|pair| pair[0].eq_ignore_ascii_case(&mention.leaf) && pair[1] == ".");
                    Some((mention.range.clone(), if qualifies { mention.replaced_by(&name) } else { name }))
                };
                mentions.iter().filter_map(edit).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn renamed(&self, dialect: Option<&Dialect>, new_name: impl Fn(&str) -> Option<String>) -> String {
        edited(self.template.sql, self.renamings(dialect, new_name))
    }
}

/// `dialects` has one entry for each query.
pub fn parse<'a>(
    engine: &Engine,
    workflow: &'a Workflow,
    dialects: &[Option<&'static Dialect>],
) -> Vec<Node<'a>> {
    let declared: Vec<_> = workflow.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    let (mut nodes, mut visible) = (Vec::<Node>::new(), Vec::<(&str, usize)>::new());
    for ((number, query), &dialect) in workflow.queries.iter().enumerate().zip(dialects) {
        let (queries, cells) = (visible.len(), query.sql_cells().collect::<Vec<_>>());
        for (place, &(cell, name, text)) in (1..).zip(&cells) {
            let earlier: Vec<_> = visible.iter().map(|(name, _)| *name).collect();
            let parsed = Parsed::new(engine, dialect, text, &earlier);
            let (mut reads, mut fault) =
                (Vec::new(), parsed.as_ref().ok().and_then(|parsed| parsed.template.check(&declared).err()));
            for (name, offset) in parsed.iter().flat_map(Parsed::names) {
                let found = visible.iter().find(|(known, _)| *known == name).map(|(_, node)| *node);
                let problem = match found {
                    Some(node) => unreadable(workflow, number, &nodes[node]),
                    None => misplaced(workflow, number, &name),
                };
                fault = fault.or(problem.map(|error| error.within(text, offset.unwrap_or(usize::MAX))));
                reads.extend(found.map(|node| (name, node)));
            }
            let is_result = place == cells.len();
            let relation =
                if is_result { query.name.clone() } else { format!("{}/{}", query.name, cell + 1) };
            if is_result {
                visible.truncate(queries);
            }
            visible.extend(
                Some(if is_result { query.name.as_str() } else { name })
                    .filter(|name| !name.is_empty())
                    .map(|name| (name, nodes.len())),
            );
            nodes.push(Node { query: number, cell, is_result, relation, dialect, parsed, reads, fault });
        }
    }
    nodes
}

fn refusal(message: String, hint: String) -> Option<Error> {
    Some(Error::new(Code::BadReference, message).with_hint(hint))
}

fn unreadable(workflow: &Workflow, reader: usize, node: &Node) -> Option<Error> {
    let (reader, read) = (&workflow.queries[reader], &workflow.queries[node.query]);
    if node.parsed.as_ref().is_ok_and(|parsed| matches!(parsed.body, Body::Procedure(_))) {
        return refusal(
            format!("{} calls a stored procedure, so no other query can read it.", read.name),
            "Bind a widget to it, or save its result as a table and read that in another workflow.".into(),
        );
    }
    let here = reader
        .connection
        .as_ref()
        .filter(|here| !read.connection.as_ref().is_some_and(|there| there.eq_ignore_ascii_case(here)))?;
    let there = read.connection.as_deref().unwrap_or("DuckDB");
    refusal(
        format!("{} runs on {there}, so a query on {here} cannot read it.", read.name),
        format!("Run {} on DuckDB, which can read from anywhere.", reader.name),
    )
}

/// For a name that is not one of those before it.
fn misplaced(workflow: &Workflow, reader: usize, name: &str) -> Option<Error> {
    let own = &workflow.queries[reader];
    if own.name == name {
        return refusal(
            format!("{name} reads itself."),
            "If a table of that name is meant, rename the query.".into(),
        );
    }
    if workflow.queries.iter().any(|query| query.name == name) {
        return refusal(
            format!("{name} runs after {}, which reads it.", own.name),
            format!("Move {name} above {}.", own.name),
        );
    }
    let has_cell = |query: &&super::definition::Query| query.sql_cells().any(|(_, cell, _)| cell == name);
    if has_cell(&own) {
        return refusal(
            format!("The cell {name} is not above the one that reads it."),
            "Move it up, or rename it if a table is meant.".into(),
        );
    }
    let other = workflow.queries.iter().find(has_cell)?;
    refusal(
        format!("{name} is a cell of {}, and only that query's own cells can read it.", other.name),
        format!("Read {}, or make {name} a query of its own.", other.name),
    )
}

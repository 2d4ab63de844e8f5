//! What reads what. Features record the tables that the name resolver found for them; anyone sees only
//! the part of the graph that they may read.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::{Level, NamedObject, ObjectRef, Rights};
use crate::error::{Code, Error, Result};
use crate::state::{Json, Sql, json};

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = LineageEdge)]
pub struct Edge {
    pub from: ObjectRef,
    pub to: ObjectRef,
    /// The columns that are read. Null means all of them.
    #[schema(required)]
    pub columns: Option<Vec<String>>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
#[schema(as = LineageGraph)]
pub struct Graph {
    pub nodes: Vec<NamedObject>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Dependents {
    pub objects: Vec<NamedObject>,
    /// How many more there are that the caller may not see.
    pub hidden: u64,
}

/// Replaces what `consumer` is known to read.
pub fn record(
    db: &Connection,
    consumer: ObjectRef,
    inputs: &HashMap<ObjectRef, Option<Vec<String>>>,
) -> Result<()> {
    db.run("DELETE FROM lineage WHERE to_kind = ? AND to_id = ?", params![consumer.kind, consumer.id])?;
    for (input, columns) in inputs {
        let params = params![input.kind, input.id, consumer.kind, consumer.id, columns.as_ref().map(Json)];
        db.run("INSERT INTO lineage VALUES (?, ?, ?, ?, ?)", params)?;
    }
    Ok(())
}

fn edges(db: &Connection, object: ObjectRef, downstream: bool) -> Result<Vec<Edge>> {
    let end = if downstream { "from" } else { "to" };
    let sql = format!("SELECT * FROM lineage WHERE {end}_kind = ? AND {end}_id = ? ORDER BY 1, 2, 3, 4");
    db.all(&sql, params![object.kind, object.id], |row| {
        let [from, to] =
            [0, 2].map(|at| Ok::<_, rusqlite::Error>(ObjectRef { kind: row.get(at)?, id: row.get(at + 1)? }));
        Ok(Edge { from: from?, to: to?, columns: json(row, 4)? })
    })
}

/// Everything upstream and downstream of an object. The graph ends at anything that may not be read.
pub fn graph(db: &Connection, rights: &Rights, start: ObjectRef) -> Result<Graph> {
    let mut graph = Graph { nodes: vec![rights.require(db, start, Level::Read)?], edges: Vec::new() };
    let mut seen = HashSet::from([start]);
    let mut waiting = vec![(start, true), (start, false)];
    while let Some((object, downstream)) = waiting.pop() {
        for edge in edges(db, object, downstream)? {
            let next = if downstream { edge.to } else { edge.from };
            let Some(node) = next.find(db)?.filter(|node| rights.on(node).is_some()) else { continue };
            graph.edges.push(edge);
            if seen.insert(next) {
                graph.nodes.push(node);
                waiting.push((next, downstream));
            }
        }
    }
    Ok(graph)
}

pub fn reads(db: &Connection, consumer: ObjectRef, input: ObjectRef) -> Result<bool> {
    Ok(edges(db, consumer, false)?.iter().any(|edge| edge.from == input))
}

/// All that an object is made from, or is scheduled to follow, whoever may see it.
pub fn upstream(db: &Connection, start: ObjectRef) -> Result<HashSet<ObjectRef>> {
    let followed =
        "SELECT after_table FROM schedules WHERE kind = ? AND object_id = ? AND after_table NOT NULL";
    let (mut found, mut waiting) = (HashSet::new(), vec![start]);
    while let Some(object) = waiting.pop() {
        let followed = db
            .column(followed, params![object.kind, object.id])?
            .into_iter()
            .map(|id| crate::access::Kind::Table.id(id));
        let above = edges(db, object, false)?.into_iter().map(|edge| edge.from).chain(followed);
        waiting.extend(above.filter(|above| found.insert(*above)));
    }
    Ok(found)
}

/// What reads an object directly, or with `columns`, what reads one of those.
pub fn dependents(
    db: &Connection,
    rights: &Rights,
    object: ObjectRef,
    columns: Option<&[String]>,
) -> Result<Dependents> {
    let affected = |edge: &Edge| match (columns, &edge.columns) {
        (Some(columns), Some(read)) => columns.iter().any(|column| read.contains(column)),
        (columns, _) => columns.is_none_or(|columns| !columns.is_empty()),
    };
    let mut dependents = Dependents::default();
    for edge in edges(db, object, true)?.into_iter().filter(affected) {
        match edge.to.find(db)? {
            Some(object) if rights.on(&object).is_some() => dependents.objects.push(object),
            other => dependents.hidden += u64::from(other.is_some()),
        }
    }
    Ok(dependents)
}

impl Dependents {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.hidden == 0
    }

    /// An error that lists them, unless there are none.
    pub fn refuse(&self, subject: &str, hint: &str) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let hidden = (self.hidden > 0).then(|| format!("{} not shared with you", self.hidden));
        let names: Vec<_> = self
            .objects
            .iter()
            .map(|object| format!("the {} \"{}\"", object.kind, object.name))
            .chain(hidden)
            .collect();
        Err(Error::new(Code::HasDependents, format!("Saved work reads {subject}: {}.", names.join(", ")))
            .with_hint(hint))
    }
}

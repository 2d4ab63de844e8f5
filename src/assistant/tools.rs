//! The tools of agents and of MCP. Names resolve as if only the allowed tables existed, and each query gets
//! a sandbox of its own that holds just the tables it names.

use std::collections::HashSet;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::agents::AgentTool;
use super::protocol::ToolSpec;
use super::{Assistant, calculator, explained, shortened};
use crate::access::{Kind, Mandate};
use crate::actor::Actor;
use crate::audit::Entry;
use crate::catalog::Scope;
use crate::datasets::Dataset;
use crate::engine::Statement;
use crate::error::{Code, Error, Result};
use crate::metrics::{MetricQuery, MetricSet};
use crate::progress::Progress;
use crate::query::output::Format;
use crate::saved::{SavedSummary, Shelf};

const TABLES_LISTED: usize = 200;

pub struct Toolbox<'a> {
    pub(super) assistant: &'a Assistant,
    pub(super) actor: &'a Actor,
    pub(super) agent: Option<String>,
    /// None means all that the actor may read.
    pub(super) only: Option<HashSet<i64>>,
    pub(super) tools: Vec<AgentTool>,
    pub(super) has_samples: bool,
}

/// A query that really ran.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = AnswerSource)]
pub struct Source {
    pub sql: String,
    pub tables: Vec<SourceTable>,
    #[schema(required)]
    pub total_rows: Option<u64>,
    /// Whether the model saw fewer rows than that.
    pub truncated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = AnswerTable)]
pub struct SourceTable {
    pub id: i64,
    pub name: String,
    /// Null for a linked or mounted table, which is read live.
    #[schema(required)]
    pub version: Option<u32>,
}

pub struct Outcome {
    pub output: String,
    pub failed: bool,
    pub source: Option<Source>,
}

/// Rows stay as they were encoded, so that no number is parsed and printed again.
#[derive(Serialize, Deserialize)]
struct Rows {
    columns: Box<RawValue>,
    rows: Vec<Box<RawValue>>,
    total_rows: Option<u64>,
    truncated: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

impl Rows {
    fn cap(&mut self, bytes: usize) -> Result<()> {
        let mut room = bytes.checked_sub(self.columns.get().len()).ok_or_else(|| {
            Error::new(Code::LimitExceeded, "The result has too many columns.").with_hint("Select fewer.")
        })?;
        let fits = |size: &usize| room.checked_sub(size + 1).map(|left| room = left).is_some();
        let kept = self.rows.iter().map(|row| row.get().len()).take_while(fits).count();
        self.truncated |= kept < self.rows.len();
        self.rows.truncate(kept);
        if self.truncated {
            let total = self.total_rows.map_or("more".into(), |total| total.to_string());
            self.notes.push(format!(
                "Only the first {kept} of {total} rows are shown. Do not count or add them up: aggregate in SQL."
            ));
        }
        Ok(())
    }
}

fn argument<T: DeserializeOwned>(arguments: &Value, name: &str) -> Result<T> {
    T::deserialize(&arguments[name]).map_err(|cause| match arguments[name] {
        Value::Null => Error::invalid(format!("The argument `{name}` is required.")),
        _ => Error::invalid(format!("The argument `{name}` is not valid: {cause}.")),
    })
}

fn specs_of(tool: AgentTool) -> Vec<ToolSpec> {
    let spec = |name, description, properties: Value, required: &[&str]| ToolSpec {
        name,
        description,
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    let text = |description: &str| json!({"type": "string", "description": description});
    let names = json!({"type": "array", "items": {"type": "string"}});
    let objects = |properties: Value, required: &[&str]| json!({"type": "array", "items": {"type": "object", "properties": properties, "required": required}});
    match tool {
        AgentTool::SqlQuery => vec![
            spec(
                "list_tables",
                "Lists the tables that you can query.",
                json!({"search": text("Only those whose name, description or columns have all of these words.")}),
                &[],
            ),
            spec(
                "describe_table",
                "Gives a table's columns, types and descriptions.",
                json!({"table": text("Its name.")}),
                &["table"],
            ),
            spec(
                "sql_query",
                "Runs one SELECT in DuckDB's dialect. Long results are cut, so count and add up in SQL.",
                json!({"sql": text("One SELECT statement.")}),
                &["sql"],
            ),
        ],
        AgentTool::Calculator => vec![spec(
            "calculator",
            "Exact decimal arithmetic with + - * / ^, brackets, abs(x) and round(x, places).",
            json!({"expression": text("As in (1250.50 - 980) / 980 * 100.")}),
            &["expression"],
        )],
        AgentTool::Metrics => vec![spec(
            "metrics",
            "Without arguments, lists the agreed business metrics. With `name` and `measures`, computes them. \
             Prefer them to SQL of your own.",
            json!({
                "name": text("The set of metrics."),
                "measures": names,
                "dimensions": names,
                "filters": names,
                "time": {"type": "object", "required": ["dimension", "grain"], "properties": {
                    "dimension": {"type": "string"},
                    "grain": {"type": "string", "enum": ["hour", "day", "week", "month", "quarter", "year"]},
                }},
                "conditions": objects(json!({
                    "column": text("A dimension."),
                    "operator": {"type": "string", "enum": ["equals", "not_equals", "less_than", "at_most",
                        "greater_than", "at_least", "in", "not_in", "between", "contains", "is_null", "is_not_null"]},
                    "value": {"type": "string"},
                    "values": names,
                }), &["column", "operator"]),
                "order": objects(json!({"column": {"type": "string"}, "descending": {"type": "boolean"}}), &["column"]),
                "top": {"type": "integer"},
            }),
            &[],
        )],
    }
}

impl Toolbox<'_> {
    pub fn specs(&self) -> Vec<ToolSpec> {
        self.tools.iter().flat_map(|tool| specs_of(*tool)).collect()
    }

    /// A refusal is an outcome too, which the model can act on.
    pub fn call(&self, name: &str, arguments: Result<Value>, progress: &Arc<Progress>) -> Outcome {
        match arguments.and_then(|arguments| self.dispatch(name, arguments, progress)) {
            Ok((output, source)) => Outcome { output, failed: false, source },
            Err(error) => {
                Outcome { output: explained(&super::shown(error).into()), failed: true, source: None }
            }
        }
    }

    fn dispatch(
        &self,
        name: &str,
        arguments: Value,
        progress: &Arc<Progress>,
    ) -> Result<(String, Option<Source>)> {
        let offered: Vec<_> = self.specs().iter().map(|spec| spec.name).collect();
        let text = |name| argument::<String>(&arguments, name);
        let output = match Some(name).filter(|name| offered.contains(name)) {
            Some("sql_query") => return self.query(&text("sql")?, progress),
            Some("metrics") if !arguments["name"].is_null() && !arguments["measures"].is_null() => {
                return self.query_metrics(&text("name")?, &arguments, progress);
            }
            Some("metrics") => self.capped(serde_json::to_string(&self.metric_sets()?)?),
            Some("list_tables") => {
                self.list(&argument::<Option<String>>(&arguments, "search")?.unwrap_or_default())?
            }
            Some("describe_table") => self.capped(self.describe(&self.table(&text("table")?)?, progress)?),
            Some("calculator") => calculator::evaluate(&text("expression")?)?.to_string(),
            _ => {
                return Err(Error::invalid(format!("There is no tool {name:.100}."))
                    .with_hint(format!("The tools are: {}.", offered.join(", "))));
            }
        };
        Ok((output, None))
    }

    fn max_bytes(&self) -> usize {
        self.assistant.queries.config.assistant.max_result_size.as_u64() as usize
    }

    fn capped(&self, mut text: String) -> String {
        if text.len() > self.max_bytes() {
            text.truncate(text.floor_char_boundary(self.max_bytes()));
            text += "\n(The rest was cut off.)";
        }
        text
    }

    fn allows(&self, table: i64) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&table))
    }

    pub(super) fn tables(&self) -> Result<Vec<Dataset>> {
        let mut tables = self.assistant.state().read_as(self.actor, Dataset::all)?;
        tables.retain(|table| self.allows(table.id));
        Ok(tables)
    }

    fn resolve(&self, statement: &Statement) -> Result<Scope> {
        if statement.reads_catalog || statement.is_explain() {
            return Err(Error::new(
                Code::SqlNotAllowed,
                "Only a SELECT over the tables that you were given can run.",
            )
            .with_hint("Use list_tables and describe_table to learn about them."));
        }
        self.assistant.queries.catalog.resolve_among(self.actor, statement, self.only.as_ref())
    }

    fn table(&self, name: &str) -> Result<Dataset> {
        let queries = &self.assistant.queries;
        let unknown = || Error::new(Code::UnknownTable, format!("There is no table {name:.200}."));
        let spelled = crate::engine::sql::table_name(&name.trim().replace('"', ""));
        let statement = queries.engine.check(&format!("FROM {spelled}")).map_err(|_| unknown())?;
        let id = self.resolve(&statement)?.tables.pop().ok_or_else(unknown)?.reading.table_id;
        queries.state.read_as(self.actor, |db, rights| Dataset::load(db, rights, id))
    }

    fn list(&self, search: &str) -> Result<String> {
        let (mut tables, search) = (self.tables()?, search.to_lowercase());
        tables.retain(|table| {
            let columns: Vec<_> = table.columns.iter().map(|column| column.name.as_str()).collect();
            let text = format!("{} {} {}", table.name, table.description, columns.join(" ")).to_lowercase();
            search.split_whitespace().take(12).all(|word| text.contains(word))
        });
        let entry = |table: &Dataset| json!({"name": table.sql_name, "description": shortened(&table.description, 120), "rows": table.rows});
        let listed: Value = tables.iter().take(TABLES_LISTED).map(entry).collect();
        Ok(json!({"tables": listed, "total": tables.len(), "truncated": tables.len() > TABLES_LISTED})
            .to_string())
    }

    fn query(&self, sql: &str, progress: &Arc<Progress>) -> Result<(String, Option<Source>)> {
        let queries = &self.assistant.queries;
        let prepared =
            queries.engine.check(sql).and_then(|statement| Ok((self.resolve(&statement)?, statement)));
        let (action, detail) = match &self.agent {
            Some(agent) => ("agent.query", format!("-- {}\n{sql}", agent.replace(['\r', '\n'], " "))),
            None => ("mcp.query", sql.to_owned()),
        };
        let (Scope { tables, .. }, statement) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => {
                queries.audit.note(Entry { failed: true, ..Entry::new(self.actor, action, "", detail) })?;
                return Err(error);
            }
        };
        queries.note_reading(self.actor, action, &tables, &detail)?;
        let _listed = queries.running.add(self.actor, sql, None, progress);
        let encoded = queries.despite_damaged_copies(&tables, || {
            let inputs = queries.inputs(self.actor, &tables, &statement, progress)?;
            let session = queries.engine.sandbox(None, &inputs.bindings, progress)?;
            let (limit, mut encoded) = (Some(queries.config.assistant.max_rows), Vec::new());
            queries.write(&session, sql, Format::Json, limit, progress, &mut Some(&mut encoded))?;
            Ok(encoded)
        })?;
        let mut rows: Rows = serde_json::from_slice(&encoded)?;
        rows.cap(self.max_bytes())?;
        let mut seen = HashSet::new();
        let tables = tables.into_iter().filter(|it| seen.insert((it.reading.table_id, it.reading.number)));
        let tables = tables.map(|table| SourceTable {
            id: table.reading.table_id,
            version: table.reading.link.is_none().then_some(table.reading.number),
            name: table.name,
        });
        let source = Source {
            sql: sql.into(),
            tables: tables.collect(),
            total_rows: rows.total_rows,
            truncated: rows.truncated,
        };
        Ok((serde_json::to_string(&rows)?, Some(source)))
    }

    /// Those that are shared with the actor and defined on an allowed table.
    pub(super) fn metric_sets(&self) -> Result<Vec<MetricSet>> {
        let Assistant { metrics, queries, .. } = self.assistant;
        let mut sets = queries.state.read_as(self.actor, |db, rights| {
            let all = SavedSummary::all(db, rights, Some(Kind::Metrics))?.into_iter();
            all.map(|summary| Ok(metrics.read_for(db, rights, summary, None)?.definition))
                .collect::<Result<Vec<_>>>()
        })?;
        sets.retain(|set| queries.catalog.id_of(self.actor, &set.table).is_ok_and(|id| self.allows(id)));
        Ok(sets)
    }

    fn query_metrics(
        &self,
        name: &str,
        arguments: &Value,
        progress: &Arc<Progress>,
    ) -> Result<(String, Option<Source>)> {
        let set = self.metric_sets()?.into_iter().find(|set| set.name.eq_ignore_ascii_case(name.trim()));
        let set = set.ok_or_else(|| {
            Error::not_found(format!("The set of metrics {name:.200}"))
                .with_hint("Call this tool without arguments.")
        })?;
        let given = arguments
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| *key != "name" && !value.is_null());
        let query = MetricQuery::deserialize(
            given.map(|(key, value)| (key.clone(), value.clone())).collect::<Value>(),
        )
        .map_err(|cause| Error::invalid(format!("The arguments are not valid: {cause}.")))?;
        self.query(
            &self.assistant.metrics.compile(&Mandate::own(self.actor), &set, &query, progress)?.sql,
            progress,
        )
    }
}

//! Expressions that users type: calculated columns, checks and metrics.

use std::collections::HashSet;

use crate::engine::{Engine, Session, Statement, sql};
use crate::error::{Code, Error, ErrorDetail, Result, bounded};
use crate::ingest::Column;
use crate::query::output::sql_type;

/// On a line of its own, so that an error's place is easy to move.
const SELECT: &str = "SELECT\n";

pub struct Expression {
    pub statement: Statement,
    /// Every name in it that could be a column's.
    pub names: HashSet<String>,
}

fn placed(error: Error) -> Error {
    let detail = error.into_detail();
    ErrorDetail { line: detail.line.map(|line| line.saturating_sub(1).max(1)), ..detail }.into()
}

impl Expression {
    pub fn parse(engine: &Engine, text: &str) -> Result<Self> {
        bounded("expression", text, 1..=100_000)?;
        let statement = engine.check(&format!("{SELECT}{text}")).map_err(placed)?;
        let multiplies = statement.functions.iter().any(|name| {
            ["unnest", "unlist", "generate_subscripts", "regexp_split_to_table"].contains(&name.as_str())
        });
        let names = statement.column_names().filter(|_| statement.is_one_expression() && !multiplies).ok_or_else(|| {
            Error::new(Code::InvalidSql, "It must be one expression that gives one value for each row, without a subquery, * or AS.")
        })?;
        Ok(Self { statement, names })
    }

    /// In brackets, with the line breaks that a comment inside it needs.
    pub fn sql(&self) -> String {
        let text = self.statement.body().get(SELECT.len()..).unwrap_or_default().trim_start();
        format!("({text})")
    }
}

/// An aggregate without OVER is refused, since it is selected beside a plain column.
pub fn type_of<'a>(
    session: &Session,
    expression: &str,
    columns: impl Iterator<Item = &'a Column>,
) -> Result<String> {
    let columns: String = columns
        .map(|column| format!(", NULL::{} AS {}", column.sql_type, sql::quote(&column.name)))
        .collect();
    let rows = session.query(&format!(
        "SELECT {expression}, \"#row\" FROM (SELECT 1 AS \"#row\"{columns}) \"#rows\" LIMIT 0"
    ));
    let rows = rows.map_err(|error| match error.message.contains("\"#row\" must appear") {
        true => Error::new(Code::InvalidSql, "It adds up rows, and must give one value for each row.")
            .with_hint("Use a window, as in sum(amount) OVER (), or aggregate."),
        false => {
            Error::new(error.code, error.message.split("\nCandidate bindings").next().unwrap_or_default())
        }
    })?;
    Ok(sql_type(rows.schema().field(0)).to_owned())
}

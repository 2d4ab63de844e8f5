//! Checks on a flow's result. Each is a query for the rows that offend it.

use super::compile::Compiler;
use super::expression::Expression;
use super::recipe::Check;
use super::stages::Ref;
use super::{Condition, Operator};
use crate::datasets::count;
use crate::engine::Session;
use crate::error::{Code, Error, Result};
use crate::jobs::Context;
use crate::query::output::{Format, write_batches};

/// What the checks' SQL calls the flow's result.
pub const RESULT: &str = "\"flow result\"";
const ROWS_SHOWN: usize = 20;

impl Check {
    fn title(&self, number: usize) -> String {
        let rule = match self {
            Self::Unique { columns } => format!("unique {}", columns.join(", ")),
            Self::NotNull { columns } => format!("no NULL in {}", columns.join(", ")),
            Self::AcceptedValues { column, .. } => format!("accepted values of {column}"),
            Self::RowCount { min, max } => {
                let bounds =
                    [min.map(|min| format!("at least {min}")), max.map(|max| format!("at most {max}"))];
                format!("{} rows", bounds.into_iter().flatten().collect::<Vec<_>>().join(" and "))
            }
            Self::Condition { expression } => format!("{:.80}", expression.trim()),
        };
        format!("Check {number} ({rule})")
    }
}

impl Compiler<'_> {
    /// For a flow whose steps have all compiled.
    pub fn checks(&mut self) -> Vec<Result<String>> {
        let uses = self.done.uses.len();
        let checks = (1..)
            .zip(&self.flow.checks)
            .map(|(number, check)| self.check(check).map_err(|error| error.context(check.title(number))))
            .collect();
        self.done.uses.truncate(uses);
        checks
    }

    fn some(&mut self, names: &[String]) -> Result<Vec<Ref>> {
        if names.is_empty() { Err(Error::invalid("Choose a column.")) } else { self.operands(names) }
    }

    fn check(&mut self, check: &Check) -> Result<String> {
        let rest = match check {
            Check::Unique { columns } => {
                let keys = self.some(columns).map(|keys| self.ids(&keys))?;
                let equal: Vec<_> = self
                    .some(columns)?
                    .into_iter()
                    .map(|key| format!("l.{0} IS NOT DISTINCT FROM r.{0}", self.at(key).id))
                    .collect();
                format!(
                    "l SEMI JOIN (SELECT {keys} FROM {RESULT} GROUP BY ALL HAVING count(*) > 1) r ON {} ORDER BY {keys}",
                    equal.join(" AND ")
                )
            }
            Check::NotNull { columns } => {
                let tests: Vec<_> = self
                    .some(columns)?
                    .into_iter()
                    .map(|column| format!("{} IS NULL", self.at(column).id))
                    .collect();
                format!("WHERE {}", tests.join(" OR "))
            }
            Check::AcceptedValues { column, values } => {
                let out = self.operand(self.current, column).map(|column| self.at(column))?;
                format!(
                    "WHERE NOT ({})",
                    Condition::new(column, Operator::In, values.clone()).sql(&out.id, out.family(), false)?
                )
            }
            Check::RowCount { min: None, max: None } => {
                return Err(Error::invalid("Give the least or the most rows."));
            }
            Check::RowCount { min, max } => {
                return Ok(format!(
                    "SELECT count(*) AS rows FROM {RESULT} HAVING count(*) NOT BETWEEN {} AND {}",
                    min.unwrap_or(0),
                    max.unwrap_or(u64::MAX)
                ));
            }
            Check::Condition { expression } => {
                let expression = Expression::parse(self.engine, expression)?;
                if self.bind(&expression)?.1 != "BOOLEAN" {
                    return Err(Error::new(Code::InvalidSql, "The condition must be true or false."));
                }
                format!(
                    "{} {} IS NOT TRUE",
                    if expression.statement.has_window() { "QUALIFY" } else { "WHERE" },
                    expression.sql()
                )
            }
        };
        Ok(format!("FROM {RESULT} {rest}"))
    }
}

/// The offending rows go to the run's log, which only whoever ran it can read.
pub fn enforce(run: &Context, session: &Session, checks: &[Check], queries: &[String]) -> Result<()> {
    let mut failures = Vec::new();
    for ((number, check), sql) in (1..).zip(checks).zip(queries) {
        let title = check.title(number);
        let ask = |sql: String| {
            session.query(&sql).and_then(|rows| rows.collect()).map_err(|error| error.context(&title))
        };
        let offenders = session.count(&format!("({sql})")).map_err(|error| error.context(&title))?;
        if offenders == 0 {
            continue;
        }
        failures.push(match check {
            Check::RowCount { .. } => {
                format!("{title} fails: the result has {}.", count(session.count(RESULT)?, "row"))
            }
            _ => format!("{title} fails for {}.", count(offenders, "row")),
        });
        let mut table = Vec::new();
        write_batches(
            Format::Table,
            [ask(format!("FROM ({sql}) LIMIT {ROWS_SHOWN}"))],
            session.folder(),
            &mut table,
        )?;
        run.log([format!("{title}:\n{}", String::from_utf8_lossy(&table).trim_end())])?;
    }
    match failures.is_empty() {
        true => Ok(()),
        false => Err(Error::new(Code::CheckFailed, failures.join(" "))
            .with_hint("The table was left as it was. The run's log shows the first offending rows.")),
    }
}

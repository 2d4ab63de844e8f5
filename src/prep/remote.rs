//! Decides whether a flow runs on its database, and translates its expressions for that. Only what is known
//! to give DuckDB's answer is translated, which takes each operand's type and so rules out a general transpiler.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::compile::{Compiler, Target, unfaithful};
use super::expression::Expression;
use super::family::{Family, number};
use crate::connectors::sql::{Kind, RemoteColumn};
use crate::engine::sql::quote;
use crate::error::{Error, Result};
use crate::ingest::Column;

const MAX_TRANSLATION: usize = 100_000;
/// Newer Trinos round a product that has more decimals than this.
const TRINO_SCALE: u8 = 6;

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = FlowRoute)]
pub struct Route {
    /// Null where it runs in Tarn.
    #[schema(required)]
    pub connection: Option<String>,
    pub reason: String,
    /// The one statement that the database gets.
    #[schema(required)]
    pub sql: Option<String>,
}

impl Route {
    pub fn local(reason: impl std::fmt::Display) -> Self {
        Self { connection: None, reason: reason.to_string(), sql: None }
    }
}

/// SQL and its type. NULL has none.
type Typed = (String, Option<Family>);

fn list(node: &Value) -> impl Iterator<Item = &Value> {
    node.as_array().into_iter().flatten()
}

fn scale(family: Option<Family>) -> u8 {
    if let Some(Family::Decimal(scale)) = family { scale } else { 0 }
}

/// The type that operands have together, if they are of one class.
fn joint(operands: &[Typed]) -> Result<Option<Family>> {
    operands.iter().filter_map(|(_, family)| *family).try_fold(None, |so_far: Option<Family>, next| {
        match (so_far.unwrap_or(next), next) {
            (a, b) if a == b => Ok(Some(a)),
            (a, b) if !a.is_number() || !b.is_number() => Err(unfaithful("Mixing types")),
            (Family::Float, _) | (_, Family::Float) => Ok(Some(Family::Float)),
            (a, b) => Ok(Some(Family::Decimal(scale(Some(a)).max(scale(Some(b)))))),
        }
    })
}

impl Compiler<'_> {
    /// For a flow that has compiled for DuckDB.
    pub fn route(&self) -> Route {
        let inputs: Vec<_> = self.inputs.values().flatten().collect();
        let Some(first) = inputs.iter().find_map(|input| input.shape.database.as_ref()) else {
            return Route::local("None of its tables is in a database.");
        };
        let is_elsewhere = |input: &&&super::compile::Input| {
            input.shape.database.as_ref().is_none_or(|it| it.link.connection_id != first.link.connection_id)
        };
        if let Some(other) = inputs.iter().find(is_elsewhere) {
            return Route::local(format!("{} is not on {}.", other.table.name, first.connection));
        }
        let target = match first.kind {
            "postgres" => Target::Postgres,
            "trino" => Target::Trino,
            _ => {
                return Route::local(
                    "Only PostgreSQL and Trino are known to give the same rows as Tarn does.",
                );
            }
        };
        let mut remote = Compiler {
            target,
            has_rows: false,
            ..Compiler::new(self.engine, self.session, self.flow, self.inputs, self.known)
        };
        remote.done.types = self.done.types.clone();
        let done = remote.compile().done;
        match done.last() {
            Ok(last) => Route {
                connection: Some(first.connection.clone()),
                reason: format!(
                    "Every table is on {}, and every step means the same there. Only the result travels.",
                    first.connection
                ),
                sql: Some(done.stages.sql(last, false)),
            },
            Err(error) => Route::local(error),
        }
    }

    /// A source's column in the type that Tarn would give it, or as it is, with its type's name.
    pub fn remote_column(&self, column: &Column, remote: &RemoteColumn) -> (String, Option<String>) {
        let (name, base) = (quote(&remote.name), remote.remote_type.split('(').next().unwrap_or_default());
        match (&remote.kind, base) {
            (Kind::Integer, "int2" | "int4" | "int8" | "tinyint" | "smallint" | "integer" | "bigint")
            | (Kind::Text, "text" | "varchar") => (self.cast(&name, &column.sql_type), None),
            (Kind::Decimal(..) | Kind::Number, "numeric" | "decimal")
            | (Kind::Boolean | Kind::Date | Kind::Timestamp, _)
            | (Kind::Double, "float8") => (name, None),
            _ => (name, Some(remote.remote_type.clone())),
        }
    }

    /// `sql_type` is what DuckDB makes of it.
    pub fn translate(&self, expression: &Expression, sql_type: &str) -> Result<String> {
        match self.node(expression.statement.expression())? {
            (sql, Some(family)) if family == Family::of(sql_type) => Ok(sql),
            _ => Err(unfaithful("The expression")),
        }
    }

    fn nodes<'v>(&self, nodes: impl IntoIterator<Item = &'v Value>) -> Result<Vec<Typed>> {
        nodes.into_iter().map(|node| self.node(node)).collect()
    }

    fn node(&self, node: &Value) -> Result<Typed> {
        let kind = node["type"].as_str().unwrap_or_default();
        let texts = |operands: &[Typed], glue: &str| {
            operands.iter().map(|(sql, _)| sql.as_str()).collect::<Vec<_>>().join(glue)
        };
        let compared = |operands: Vec<Typed>| match joint(&operands)? {
            Some(Family::Float) if self.target == Target::Trino => {
                Err(unfaithful("Comparing floating-point numbers"))
            }
            _ => Ok(operands),
        };
        let truth = |sql: String| (format!("({sql})"), Some(Family::Boolean));
        let logical = |operands: Vec<Typed>| {
            if joint(&operands)? == Some(Family::Boolean) {
                Ok(operands)
            } else {
                Err(unfaithful("Taking a value as true"))
            }
        };
        let comparisons = [
            ("EQUAL", "="),
            ("NOTEQUAL", "<>"),
            ("LESSTHAN", "<"),
            ("GREATERTHAN", ">"),
            ("LESSTHANOREQUALTO", "<="),
            ("GREATERTHANOREQUALTO", ">="),
        ];
        let comparison = comparisons.iter().find(|(name, _)| kind.strip_prefix("COMPARE_") == Some(name));
        let children = || self.nodes(list(&node["children"]));
        let typed = match (kind, comparison) {
            (_, Some((_, sign))) => {
                truth(texts(&compared(self.nodes([&node["left"], &node["right"]])?)?, &format!(" {sign} ")))
            }
            ("COLUMN_REF", _) => {
                let name = list(&node["column_names"])
                    .filter_map(Value::as_str)
                    .collect::<Vec<_>>()
                    .join(".")
                    .to_lowercase();
                let (_, out) = self
                    .stage(self.current)
                    .shown()
                    .find(|(_, out)| out.column.name == name)
                    .ok_or_else(|| unfaithful(&name))?;
                (out.id.clone(), Some(out.family()))
            }
            ("VALUE_CONSTANT", _) => self.constant(node)?,
            ("OPERATOR_CAST", _)
                if node["type_expr"]["type_name"]
                    .as_str()
                    .is_some_and(|name| name.eq_ignore_ascii_case("date")) =>
            {
                let day = node["child"]["literal"]["text"]
                    .as_str()
                    .filter(|text| text.len() == 10)
                    .and_then(|text| Family::Date.literal(text).ok());
                (day.ok_or_else(|| unfaithful("A cast"))?, Some(Family::Date))
            }
            ("CONJUNCTION_AND" | "CONJUNCTION_OR", _) => {
                truth(texts(&logical(children()?)?, &format!(" {} ", &kind["CONJUNCTION_".len()..])))
            }
            ("OPERATOR_NOT", _) => truth(format!("NOT {}", texts(&logical(children()?)?, ""))),
            ("OPERATOR_IS_NULL", _) => truth(format!("{} IS NULL", texts(&children()?, ""))),
            ("OPERATOR_IS_NOT_NULL", _) => truth(format!("{} IS NOT NULL", texts(&children()?, ""))),
            ("COMPARE_IN", _) => match compared(children()?)?.split_first() {
                Some(((subject, _), values)) => truth(format!("{subject} IN ({})", texts(values, ", "))),
                None => return Err(unfaithful("An empty list")),
            },
            ("COMPARE_BETWEEN", _) => {
                let operands = compared(self.nodes([&node["input"], &node["lower"], &node["upper"]])?)?;
                truth(format!("{} BETWEEN {}", operands[0].0, texts(&operands[1..], " AND ")))
            }
            ("OPERATOR_COALESCE", _) => children().and_then(|operands| {
                Ok((format!("coalesce({})", texts(&operands, ", ")), joint(&operands)?))
            })?,
            ("CASE_EXPR", _) => {
                let tests =
                    logical(self.nodes(list(&node["case_checks"]).map(|check| &check["when_expr"]))?)?;
                let results = self.nodes(
                    list(&node["case_checks"]).map(|check| &check["then_expr"]).chain([&node["else_expr"]]),
                )?;
                let branches: String = tests
                    .iter()
                    .zip(&results)
                    .map(|((test, _), (result, _))| format!(" WHEN {test} THEN {result}"))
                    .collect();
                (format!("(CASE{branches} ELSE {} END)", results[tests.len()].0), joint(&results)?)
            }
            ("FUNCTION", _) if list(&node["qualified_name"]["path"]).count() == 1 => {
                let operands =
                    self.nodes(list(&node["arguments"]).map(|argument| &argument["expression"]))?;
                self.call(&node["function_name"].as_str().unwrap_or_default().to_lowercase(), &operands)?
            }
            _ => {
                return Err(unfaithful(if node["class"] == "WINDOW" {
                    "A window"
                } else {
                    "The expression"
                }));
            }
        };
        if typed.0.len() > MAX_TRANSLATION { Err(unfaithful("So long an expression")) } else { Ok(typed) }
    }

    fn constant(&self, node: &Value) -> Result<Typed> {
        let text = node["literal"]["text"].as_str().unwrap_or_default();
        Ok(match (node["literal"]["kind"].as_str().unwrap_or_default(), number(text)) {
            ("NULL_LITERAL", _) => ("NULL".into(), None),
            ("STRING", _) => (self.cast(&Family::Text.literal(text)?, "VARCHAR"), Some(Family::Text)),
            ("BOOLEAN", _) => (Family::Boolean.literal(text)?, Some(Family::Boolean)),
            ("INTEGER", _) if text.parse::<i64>().is_ok() => {
                (self.cast(text, "BIGINT"), Some(Family::Integer))
            }
            ("NUMERIC", Some(digits)) if digits.contains('.') => (
                format!("({digits})"),
                Some(Family::Decimal(digits.rsplit('.').next().unwrap_or_default().len() as u8)),
            ),
            _ => return Err(unfaithful(format!("The value {text:.40}"))),
        })
    }

    fn call(&self, name: &str, operands: &[Typed]) -> Result<Typed> {
        use Family::*;
        let refuse = || -> Error {
            unfaithful(if name.starts_with(char::is_alphabetic) {
                format!("{name}()")
            } else {
                format!("This use of {name}")
            })
        };
        let family = joint(operands)
            .ok()
            .flatten()
            .filter(|_| operands.iter().all(|(_, family)| family.is_some()))
            .ok_or_else(refuse)?;
        let (sql, family) = match (name, operands, family) {
            ("+" | "-", [(a, _), (b, _)], _) if family.is_number() => (format!("({a} {name} {b})"), family),
            ("-", [(a, _)], _) if family.is_number() => (format!("(- {a})"), family),
            ("abs", [(a, _)], _) if family.is_number() => (format!("abs({a})"), family),
            ("*", [(a, x), (b, y)], Decimal(_))
                if self.target == Target::Postgres || scale(*x) + scale(*y) <= TRINO_SCALE =>
            {
                (format!("({a} * {b})"), Decimal(scale(*x) + scale(*y)))
            }
            ("*" | "%", [(a, _), (b, _)], Integer) | ("*", [(a, _), (b, _)], Float) => {
                (format!("({a} {name} {b})"), family)
            }
            ("//", [(a, _), (b, _)], Integer) => (format!("({a} / {b})"), Integer),
            // DuckDB divides in floating point, where dividing by zero gives an infinity.
            ("/", [(a, _), (b, _)], _) if family.is_number() => {
                match (self.cast(a, "DOUBLE"), self.cast(b, "DOUBLE"), self.target) {
                    (a, b, Target::Postgres) => (
                        format!("(CASE WHEN {b} = 0 THEN {a} * 'Infinity'::float8 ELSE {a} / {b} END)"),
                        Float,
                    ),
                    (a, b, _) => (format!("({a} / {b})"), Float),
                }
            }
            ("||", [(a, _), (b, _)], Text) => (format!("({a} || {b})"), Text),
            ("length", [(a, _)], Text) => (self.cast(&format!("length({a})"), "BIGINT"), Integer),
            ("year" | "quarter" | "month" | "day", [(a, _)], Date | Timestamp) => {
                (self.cast(&format!("extract({name} FROM {a})"), "BIGINT"), Integer)
            }
            _ => return Err(refuse()),
        };
        Ok((sql, Some(family)))
    }
}

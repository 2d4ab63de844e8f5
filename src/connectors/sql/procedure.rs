//! A call of a stored procedure. What a user typed is only read: the statement that runs is rebuilt from a
//! listed name and bound arguments.

use super::{Dialect, Param, ParamKind, Query, RemoteColumn, RemoteTable, Rows, Source};
use crate::connectors::Wait;
use crate::error::{Code, Error, Result};

pub struct Call {
    pub name: String,
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    /// A workflow's.
    Parameter(String),
    Value(Option<Param>),
}

/// A source whose one query is this call.
pub struct Calling<'a> {
    pub source: &'a dyn Source,
    pub name: &'a str,
    pub arguments: &'a [Option<Param>],
}

impl Call {
    pub fn starts(word: &str) -> bool {
        ["CALL", "EXEC", "EXECUTE"].iter().any(|verb| verb.eq_ignore_ascii_case(word))
    }

    /// From a statement's tokens.
    pub fn parse(words: &[&str]) -> Result<Self> {
        let malformed = || {
            Error::new(
                Code::SqlNotAllowed,
                "A procedure is called with plain arguments: parameters, numbers, text, true, false or NULL.",
            )
            .with_hint("As in CALL report({{since}}, 10, 'web').")
        };
        let words = words.strip_suffix(&[";"]).unwrap_or(words).get(1..).unwrap_or_default();
        let end = 1 + 2 * words.iter().skip(1).step_by(2).take_while(|word| **word == ".").count();
        let (name, list) = words.split_at_checked(end).ok_or_else(malformed)?;
        let list = list.strip_prefix(&["("]).and_then(|list| list.strip_suffix(&[")"])).unwrap_or(list);
        let argument = |words: &[&str]| {
            let value =
                |kind, value: String| Some(Param { kind, value }).filter(|param| param.check().is_ok());
            let text = words.concat();
            Some(Argument::Value(Some(match words {
                ["{", "{", name, "}", "}"] => return Some(Argument::Parameter(name.to_lowercase())),
                [word] if word.eq_ignore_ascii_case("NULL") => return Some(Argument::Value(None)),
                [word] if word.starts_with('\'') && !word.contains('\\') => {
                    value(ParamKind::Text, word.get(1..word.len() - 1)?.replace("''", "'"))?
                }
                [_] | ["-", _] => [ParamKind::Integer, ParamKind::Decimal, ParamKind::Boolean]
                    .into_iter()
                    .find_map(|kind| value(kind, text.to_lowercase()))?,
                _ => return None,
            })))
        };
        let arguments =
            list.split(|word| *word == ",").filter(|_| !list.is_empty()).map(argument).collect::<Option<_>>();
        Ok(Self { name: name.concat(), arguments: arguments.ok_or_else(malformed)? })
    }
}

impl Dialect {
    /// Only the list of arguments, as a query.
    pub fn arguments(&self, arguments: &[Option<Param>]) -> Query {
        let mut query = Query::new("");
        let list: Vec<_> = arguments
            .iter()
            .map(|value| value.clone().map_or("NULL".into(), |value| self.bind(&mut query, value)))
            .collect();
        Query { sql: list.join(", "), ..query }
    }
}

impl Source for Calling<'_> {
    fn describe(&self, _: &Query, _: Wait) -> Result<Vec<RemoteColumn>> {
        Err(Error::invalid("A procedure tells its columns only when it is called."))
    }

    fn read(&self, _: &Query, rows: &mut Rows) -> Result<()> {
        self.source.call(self.name, self.arguments, rows)
    }

    fn tables(&self, _: Wait) -> Result<Vec<RemoteTable>> {
        Ok(Vec::new())
    }
}

//! Steps that add, change, choose or rename columns, and leave the rows as they are.

use super::compile::Compiler;
use super::convert::Reading;
use super::expression::Expression;
use super::family::{Family, common_type, number};
use super::recipe::{Match, Renaming};
use super::stages::{Out, Ref, Role, Stage};
use crate::engine::sql::literal;
use crate::error::{Code, Error, Result};
use crate::ingest::{Column, ColumnType};
use crate::query::{Meaning, stored_type};
use crate::saved::Scalar;

const MOST_PIECES: usize = 500;

impl Compiler<'_> {
    /// The columns that an expression reads, and its type.
    pub fn bind(&mut self, expression: &Expression) -> Result<(Vec<Ref>, String)> {
        let shown = self.stage(self.current).shown().map(|(_, out)| out.column.name.clone());
        let reads =
            self.operands(&shown.filter(|name| expression.names.contains(name)).collect::<Vec<_>>())?;
        let error = match self.type_of(&expression.sql(), &reads) {
            Ok(sql_type) => return Ok((reads, sql_type)),
            Err(error) => error,
        };
        let is_missing =
            |name: &&String| error.message.to_lowercase().contains(&format!("column \"{name}\""));
        match expression.names.iter().find(is_missing).map(|name| self.pick(self.current, name)) {
            Some(Err(missing)) => Err(missing),
            Some(Ok(column)) => Err(error.with_hint(format!("Write {}.", self.at(column).id))),
            None => Err(error),
        }
    }

    /// The current columns, with this one in place of its namesake or after them. Returns its place too.
    pub fn with_column(&self, new: Out) -> (Vec<Out>, usize) {
        let mut outs = self.carry_all();
        let at = outs.iter().position(|out| out.column.name == new.column.name).unwrap_or(outs.len());
        outs.splice(at..outs.len().min(at + 1), [new]);
        (outs, at)
    }

    pub fn calc(&mut self, name: &str, text: &str, kind: Option<ColumnType>) -> Result<()> {
        let expression = Expression::parse(self.engine, text)?;
        let (reads, found) = self.bind(&expression)?;
        let sql = if self.is_remote() { self.translate(&expression, &found)? } else { expression.sql() };
        let (sql, sql_type) = match stored_type(&found) {
            Some(to) if self.is_remote() && to != "BIGINT" => {
                return Err(super::compile::unfaithful(format!("The type {found}")));
            }
            Some(to) => (self.cast(&sql, to), to),
            None => (sql, found.as_str()),
        };
        let mut out = self.named(name, sql_type, sql, reads.clone())?;
        let known = || reads.iter().map(|read| &self.at(*read).column);
        if let Some(meaning) = Meaning::of_expression(&expression.statement, known()) {
            meaning.apply(&mut out.column);
        }
        if kind == Some(ColumnType::Currency) {
            let mut signs = known().filter_map(|column| column.currency.clone());
            out.column.currency = signs.next().filter(|sign| signs.all(|other| other == *sign));
        }

        // A window without an order of its own follows the sort above it.
        let (from, (places, keys)) = (&self.stage(self.current).name, self.stage(self.current).order());
        let (tail, reads) = match expression.statement.has_window() && !keys.is_empty() {
            true => (
                format!("FROM (FROM {from} ORDER BY {})", keys.join(", ")),
                places.into_iter().map(|at| (self.current, at)).collect(),
            ),
            false => (format!("FROM {from}"), Vec::new()),
        };
        let (outs, at) = self.with_column(out);
        self.push(Stage { outs, tails: vec![tail], reads, ..Stage::default() });
        kind.map_or(Ok(()), |kind| self.convert((self.current, at), kind, Reading::default()))
    }

    fn require_text(&self, column: Ref) -> Result<()> {
        let out = self.at(column);
        match out.family() {
            Family::Text => Ok(()),
            other => Err(Error::new(
                Code::ColumnsDiffer,
                format!("{} holds {}, and this takes text.", out.column.name, other.class()),
            )
            .with_hint("Change its type first.")),
        }
    }

    pub fn split(&mut self, column: &str, delimiter: &str, into: &[String]) -> Result<()> {
        self.require_local("Splitting")?;
        let column = self.operand(self.current, column)?;
        self.require_text(column)?;
        if delimiter.is_empty() || !(2..=MOST_PIECES).contains(&into.len()) {
            return Err(Error::invalid(format!(
                "Give a delimiter, and 2 to {MOST_PIECES} names for the pieces."
            )));
        }
        let delimiter = Family::Text.literal(delimiter)?;
        let pieces = format!("string_split({}, {delimiter})", self.at(column).id);
        let mut new = Vec::new();
        for (place, name) in (1..).zip(into) {
            let sql = match place == into.len() {
                true => format!(
                    "CASE WHEN len({pieces}) >= {place} THEN array_to_string({pieces}[{place}:], {delimiter}) END"
                ),
                false => format!("{pieces}[{place}]"),
            };
            new.push(self.named(name, "VARCHAR", sql, vec![column])?);
        }
        let mut outs = self.carry_all();
        let at = outs.iter().position(|out| out.reads == [column]).unwrap_or(0);
        let is_replaced = new.iter().any(|out| out.id == outs[at].id);
        outs.splice(at + usize::from(!is_replaced)..at + 1, new);
        self.then(outs, "", Vec::new());
        Ok(())
    }

    pub fn replace(
        &mut self,
        column: &str,
        mode: Match,
        find: Option<&Scalar>,
        with: Option<&Scalar>,
    ) -> Result<()> {
        let column = self.operand(self.current, column)?;
        let mut out = self.carried(column);
        let (id, family) = (out.id.clone(), out.family());
        let spell = |value: Option<&Scalar>| {
            value
                .map(|value| family.literal(&value.0))
                .transpose()
                .map_err(|error| error.context(&out.column.name))
        };
        let (found, put) = (spell(find)?, spell(with)?);
        let sql = match (mode, found) {
            (Match::Whole, found) => {
                let test = found.map_or(format!("{id} IS NULL"), |found| format!("{id} = {found}"));
                // The new value may need more room than the old ones.
                let needed = match (with, family) {
                    (Some(Scalar(text)), _) if family.is_number() => number(text.trim())
                        .and_then(|digits| digits.split_once('.').map(|(_, fraction)| fraction.len()))
                        .filter(|scale| !matches!(family, Family::Decimal(own) if usize::from(own) >= *scale))
                        .map(|scale| format!("DECIMAL(38,{scale})")),
                    (Some(_), Family::Date) => {
                        put.as_ref().filter(|sql| sql.starts_with("TIMESTAMP")).map(|_| "TIMESTAMP".into())
                    }
                    _ => None,
                };
                let sql_type = needed
                    .and_then(|needed| common_type(&out.column.sql_type, &needed))
                    .unwrap_or(out.column.sql_type.clone());
                let kept =
                    if sql_type == out.column.sql_type { id.clone() } else { self.cast(&id, &sql_type) };
                let is_widened =
                    out.column.kind == ColumnType::Integer && Family::of(&sql_type) != Family::Integer;
                out.column = Column {
                    kind: if is_widened { ColumnType::Decimal } else { out.column.kind },
                    sql_type,
                    ..out.column
                };
                format!(
                    "CASE WHEN {test} THEN {} ELSE {kept} END",
                    self.cast(put.as_deref().unwrap_or("NULL"), &out.column.sql_type)
                )
            }
            (_, None) => return Err(Error::invalid("Give the text to find.")),
            (_, Some(found)) if found == "''" => return Err(Error::invalid("Give the text to find.")),
            (mode, Some(found)) => {
                self.require_text(column)?;
                let put = put.unwrap_or(literal(""));
                if mode == Match::Substring {
                    format!("replace({id}, {found}, {put})")
                } else {
                    self.require_local("A regular expression")?;
                    // Only a value that is there gets the expression checked.
                    self.session
                        .query(&format!(
                            "SELECT regexp_matches('', {found}), regexp_replace('', {found}, {put})"
                        ))?
                        .collect()?;
                    format!("regexp_replace({id}, {found}, {put}, 'g')")
                }
            }
        };
        let (outs, _) = self.with_column(Out { sql: vec![sql], ..out });
        self.then(outs, "", Vec::new());
        Ok(())
    }

    fn picked(&mut self, names: &[String]) -> Result<Vec<Ref>> {
        names.iter().map(|name| self.pick(self.current, name)).collect()
    }

    pub fn select(&mut self, names: &[String]) -> Result<()> {
        let chosen = self.picked(names)?.into_iter().map(|column| self.carried(column));
        let outs = chosen.chain(self.carry_all().into_iter().filter(|out| out.role != Role::Shown)).collect();
        self.then(outs, "", Vec::new());
        Ok(())
    }

    pub fn drop_columns(&mut self, names: &[String]) -> Result<()> {
        let (dropped, mut outs) = (self.picked(names)?, self.carry_all());
        outs.retain(|out| !dropped.contains(&out.reads[0]));
        self.then(outs, "", Vec::new());
        Ok(())
    }

    pub fn rename(&mut self, renamings: &[Renaming]) -> Result<()> {
        let mut outs = self.carry_all();
        for Renaming { from, to } in renamings {
            let column = self.pick(self.current, from)?;
            let Out { id, column: Column { name, label, .. }, .. } =
                self.named(to, "", String::new(), Vec::new())?;
            if let Some(out) = outs.iter_mut().find(|out| out.reads == [column]) {
                (out.id, out.column.name, out.column.label) = (id, name, label);
            }
        }
        self.then(outs, "", Vec::new());
        Ok(())
    }
}

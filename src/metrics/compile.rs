//! Turns a question about metrics into one aggregation over the table's rows. Nothing is computed from
//! totals, so ratios and distinct counts are right at every grain.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::model::{Grain, Measure, MetricQuery, MetricSet};
use crate::engine::{Engine, Session, sql};
use crate::error::{Code, Error, Result};
use crate::ingest::{Column, ColumnType};
use crate::prep::{Expression, Family, Function, type_of};
use crate::query::Meaning;

#[derive(Debug, Serialize, ToSchema)]
pub struct MetricSql {
    pub sql: String,
    /// What the result's columns mean, by name.
    pub meanings: BTreeMap<String, Meaning>,
    /// The measures whose values must never be added up.
    pub non_additive: Vec<String>,
}

pub struct Compiler<'a> {
    pub engine: &'a Engine,
    pub session: &'a Session,
    pub set: &'a MetricSet,
    pub table: &'a str,
    /// Those that the reader may see.
    pub columns: &'a [Column],
}

struct Value {
    sql: String,
    family: Family,
    meaning: Option<Meaning>,
}

fn find<'a, T>(what: &str, name: &str, items: &'a [T], name_of: fn(&T) -> &String) -> Result<&'a T> {
    items.iter().find(|item| name_of(item) == name).ok_or_else(|| {
        let names: Vec<_> = items.iter().map(|item| name_of(item).as_str()).collect();
        let hint = if names.is_empty() {
            "None is defined.".into()
        } else {
            format!("They are {}.", names.join(", "))
        };
        Error::invalid(format!("There is no {what} {name:.100}.")).with_hint(hint)
    })
}

impl Compiler<'_> {
    fn value(&self, text: &str) -> Result<Value> {
        if let Some(column) = self.columns.iter().find(|column| column.name == text.trim()) {
            return Ok(Value {
                sql: sql::quote_if_needed(&column.name),
                family: Family::of(&column.sql_type),
                meaning: Some(Meaning::of(column)),
            });
        }
        let expression = Expression::parse(self.engine, text)?;
        if expression.statement.has_window() {
            return Err(Error::new(
                Code::InvalidSql,
                "It must depend on one row alone, so it cannot have a window.",
            ));
        }
        let columns = || self.columns.iter().filter(|column| expression.names.contains(&column.name));
        let family = Family::of(&type_of(self.session, &expression.sql(), columns())?);
        Ok(Value {
            sql: expression.sql(),
            family,
            meaning: Meaning::of_expression(&expression.statement, columns()),
        })
    }

    fn dimension(&self, name: &str) -> Result<Value> {
        let dimension = find("dimension", name, &self.set.dimensions, |it| &it.name)?;
        let text = dimension
            .expression
            .clone()
            .filter(|text| !text.trim().is_empty())
            .unwrap_or_else(|| name.into());
        self.value(&text).map_err(|error| error.context(format!("The dimension {name}")))
    }

    fn filter(&self, name: &str) -> Result<String> {
        let value = self.value(&find("filter", name, &self.set.filters, |it| &it.name)?.condition);
        let condition = value.and_then(|value| match value.family {
            Family::Boolean => Ok(value.sql),
            _ => Err(Error::new(Code::InvalidSql, "It must be true or false.")),
        });
        condition.map_err(|error| error.context(format!("The filter {name}")))
    }

    /// `more` are the filters of the ratio that it is part of.
    fn aggregate(&self, measure: &Measure, more: &[String]) -> Result<(String, Option<Meaning>)> {
        let function = measure.function.ok_or_else(|| {
            Error::invalid(format!("{} is a ratio, so it cannot be part of one.", measure.name))
        })?;
        let filters =
            measure.filters.iter().chain(more).map(|name| self.filter(name)).collect::<Result<Vec<_>>>()?;
        let filter = if filters.is_empty() {
            String::new()
        } else {
            format!(" FILTER (WHERE {})", filters.join(" AND "))
        };
        let value = match (function, measure.of.as_deref().filter(|text| !text.trim().is_empty())) {
            (Function::CountRows, None) => return Ok((format!("count(*){filter}"), None)),
            (Function::CountRows, Some(_)) => return Err(Error::invalid("Counting rows takes no `of`.")),
            (_, of) => self.value(
                of.ok_or_else(|| Error::invalid("Give the column or the expression that it is `of`."))?,
            )?,
        };
        let name = match function {
            Function::CountRows | Function::CountDistinct => {
                return Ok((format!("count(DISTINCT {}){filter}", value.sql), None));
            }
            // Numbers that have become text would rank 9 above 10.
            Function::Minimum | Function::Maximum if value.family == Family::Text => {
                return Err(Error::invalid("It is of text, which has no least or greatest amount."));
            }
            Function::Minimum => "min",
            Function::Maximum => "max",
            _ if !value.family.is_number() => {
                return Err(Error::invalid(format!(
                    "It is of {}, which cannot be added up.",
                    value.family.class()
                )));
            }
            Function::Sum => "sum",
            Function::Average => "avg",
        };
        Ok((
            format!("{name}({}){filter}", value.sql),
            value.meaning.filter(|meaning| meaning.is_kept_by(name)),
        ))
    }

    fn measure(&self, measure: &Measure) -> Result<(String, Option<Meaning>)> {
        let (sql, meaning) = match (measure.function, &measure.numerator, &measure.denominator) {
            (Some(_), None, None) => self.aggregate(measure, &[])?,
            (None, Some(above), Some(below)) => {
                let part = |name| find("measure", name, &self.set.measures, |it| &it.name);
                let ((top, meaning), (bottom, unit)) = (
                    self.aggregate(part(above)?, &measure.filters)?,
                    self.aggregate(part(below)?, &measure.filters)?,
                );
                let top = if part(above)?.function == Some(Function::Sum) {
                    format!("coalesce({top}, 0)")
                } else {
                    top
                };
                (format!("{top} / nullif({bottom}, 0)"), meaning.filter(|_| unit.is_none()))
            }
            _ => {
                return Err(Error::invalid(
                    "Give either a `function`, or a `numerator` and a `denominator`.",
                ));
            }
        };
        let chosen = |kind: ColumnType| {
            meaning.clone().filter(|meaning| meaning.kind == kind).unwrap_or(Meaning {
                kind,
                currency: None,
                location: None,
            })
        };
        Ok((sql, measure.column_type.map(chosen).or(meaning.clone())))
    }

    /// Everything in the set, whether or not anyone asks for it.
    pub fn check(&self) -> Result<()> {
        self.set.dimensions.iter().try_for_each(|it| self.dimension(&it.name).map(drop))?;
        self.set.filters.iter().try_for_each(|it| self.filter(&it.name).map(drop))?;
        self.set.measures.iter().try_for_each(|it| {
            self.measure(it).map(drop).map_err(|error| error.context(format!("The measure {}", it.name)))
        })
    }

    pub fn compile(&self, query: &MetricQuery) -> Result<MetricSql> {
        let (mut columns, mut non_additive) = (Vec::new(), Vec::new());
        if let Some(time) = &query.time {
            let value = self.dimension(&time.dimension)?;
            if !value.family.is_dated() {
                return Err(Error::invalid(format!(
                    "{} holds {}, so it has no time grain.",
                    time.dimension,
                    value.family.class()
                )));
            }
            let day = if time.grain == Grain::Hour { "" } else { "::DATE" };
            columns.push((
                &time.dimension,
                format!("date_trunc('{}', {}){day}", time.grain, value.sql),
                None,
            ));
        }
        for name in &query.dimensions {
            columns.push(self.dimension(name).map(|value| (name, value.sql, value.meaning))?);
        }
        let groups: Vec<_> = (1..=columns.len()).map(|place| place.to_string()).collect();
        for name in &query.measures {
            let measure = find("measure", name, &self.set.measures, |it| &it.name)?;
            let (sql, meaning) =
                self.measure(measure).map_err(|error| error.context(format!("The measure {name}")))?;
            columns.push((name, sql, meaning));
            non_additive.extend(
                (!matches!(measure.function, Some(Function::Sum | Function::CountRows)))
                    .then(|| name.clone()),
            );
        }
        let place_of = |name: &String| columns.iter().position(|(known, ..)| *known == name);
        if columns.is_empty() || columns.iter().enumerate().any(|(at, (name, ..))| place_of(name) != Some(at))
        {
            return Err(Error::invalid("Ask for at least one measure or dimension, and for each only once."));
        }

        let mut conditions =
            query.filters.iter().map(|name| self.filter(name)).collect::<Result<Vec<_>>>()?;
        for condition in &query.conditions {
            conditions.push(
                self.dimension(&condition.column)
                    .and_then(|value| condition.sql(&value.sql, value.family, false))?,
            );
        }
        let mut order = Vec::new();
        for key in &query.order {
            let at = place_of(&key.column).ok_or_else(|| {
                Error::invalid(format!("The result has no {:.100} to be ordered by.", key.column))
            })?;
            order.push(format!("{}{}", at + 1, if key.descending { " DESC" } else { "" }));
        }
        order.extend(groups.iter().cloned());
        let list: Vec<_> = columns
            .iter()
            .map(|(name, sql, _)| (sql, sql::quote_if_needed(name)))
            .map(|(sql, name)| if *sql == name { name } else { format!("{sql} AS {name}") })
            .collect();
        let clauses = [
            ("SELECT\n ", list.join(",\n  ")),
            ("FROM", sql::table_name(self.table)),
            ("WHERE", conditions.join("\n  AND ")),
            ("GROUP BY", groups.join(", ")),
            ("ORDER BY", order.join(", ")),
            ("LIMIT", query.top.map(|top| top.to_string()).unwrap_or_default()),
        ];
        let sql: Vec<_> = clauses
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(keyword, text)| format!("{keyword} {text}"))
            .collect();
        let meanings =
            columns.into_iter().filter_map(|(name, _, meaning)| Some((name.clone(), meaning?))).collect();
        Ok(MetricSql { sql: sql.join("\n"), meanings, non_additive })
    }
}

//! Fetches what a statement needs of its linked tables, whole, before it runs. The source gets the columns
//! that are named, and a filter that lets through at least the rows that count.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use arrow::datatypes::DataType;
use chrono::{Datelike, NaiveDate, TimeDelta};
use rayon::prelude::*;

use super::Queries;
use crate::actor::Actor;
use crate::catalog::{Resolved, Scope};
use crate::connections::Remote;
use crate::connectors::Wait;
use crate::connectors::sql::{Dialect, Kind, Param, ParamKind, Query, RemoteColumn};
use crate::datasets::{Spool, Upstream};
use crate::engine::{Binding, Comparison, Condition, Literal, Statement};
use crate::error::{Code, Error, ErrorDetail, Result};
use crate::ingest::unique_names;
use crate::progress::Progress;
use crate::state::Staging;

const MOST_VALUES: usize = 500;
/// More than any two time zones differ by.
const SLACK: TimeDelta = TimeDelta::days(2);

pub(super) struct Fetched {
    pub bindings: Vec<Binding>,
    _files: Staging,
}

/// What a statement needs of one linked table.
struct Needs<'a> {
    table: &'a Resolved,
    link: &'a Upstream,
    /// None for all columns.
    named: Option<HashSet<String>>,
    conditions: Vec<Condition>,
    rows: bool,
}

/// Its reader knows neither the connection nor the SQL that was sent to it.
pub(super) fn about_link(error: Error) -> Error {
    match error.into_detail() {
        detail if detail.code == Code::NotFound => {
            Error::new(Code::NotFound, "Its connection is gone, or its owner can no longer use it.")
        }
        detail => ErrorDetail { line: None, column: None, ..detail }.into(),
    }
}

fn day_of(text: &str) -> Option<NaiveDate> {
    let (day, rest) = NaiveDate::parse_and_remainder(text, "%F").ok()?;
    let is_plain =
        text.len() - rest.len() == 10 && rest.bytes().all(|c| c.is_ascii_digit() || b" T:.+-Z".contains(&c));
    // Within what every database's dates can hold.
    (is_plain && (1971..2100).contains(&day.year())).then_some(day)
}

/// The same value for the source, where what is equal here is equal there under any collation or padding.
fn exact(column: &RemoteColumn, value: &Literal, comparison: Comparison) -> Option<Param> {
    let is_called =
        |words: &[&str]| words.iter().any(|word| column.remote_type.to_lowercase().contains(word));
    let (kind, value) = match (&column.kind, value) {
        (Kind::Integer | Kind::Unsigned | Kind::Decimal(..) | Kind::Number, Literal::Number(number))
            if is_called(&["int", "num", "dec", "fixed", "long"]) && number.len() <= 18 =>
        {
            (if number.contains('.') { ParamKind::Decimal } else { ParamKind::Integer }, number)
        }
        (Kind::Text, Literal::Text(text))
            if comparison == Comparison::OneOf
                && is_called(&["char", "text", "string"])
                && !is_called(&["[", "array", "map", "struct", "row", "tuple", "enum", "set", "fixed"])
                && text.bytes().all(|c| (b' '..=b'~').contains(&c))
                && !text.ends_with(' ') =>
        {
            (ParamKind::Text, text)
        }
        _ => return None,
    };
    Some(Param { kind, value: value.clone() }).filter(|param| param.check().is_ok())
}

/// None where the source might read the condition more narrowly than DuckDB does.
fn spell(
    dialect: &Dialect,
    query: &mut Query,
    column: &RemoteColumn,
    condition: &Condition,
) -> Option<String> {
    let (name, comparison) = ((dialect.quote)(&column.name), condition.comparison);
    let (kind, time) = match column.kind.expected_type() {
        DataType::Date32 => (ParamKind::Date, ""),
        DataType::Timestamp(_, None) => (ParamKind::Timestamp, " 00:00:00"),
        DataType::Timestamp(_, Some(_)) => (ParamKind::Instant, " 00:00:00"),
        _ => {
            let values = condition
                .values
                .iter()
                .map(|value| exact(column, value, comparison))
                .collect::<Option<Vec<_>>>();
            let values = values.filter(|values| values.len() + query.params.len() <= MOST_VALUES)?;
            let is_whole = values.iter().all(|value| value.kind != ParamKind::Decimal)
                && !matches!(column.kind, Kind::Decimal(..));
            let marks: Vec<_> = values.into_iter().map(|value| dialect.bind(query, value)).collect();
            return Some(match comparison {
                Comparison::OneOf if is_whole => format!("{name} IN ({})", marks.join(", ")),
                // A list is converted to one type, which can round.
                Comparison::OneOf => format!("({name} = {})", marks.join(&format!(" OR {name} = "))),
                Comparison::AtLeast => format!("{name} >= {}", marks.concat()),
                Comparison::AtMost => format!("{name} <= {}", marks.concat()),
            });
        }
    };
    let days = condition.values.iter().map(|value| match value {
        Literal::Text(text) | Literal::Moment(text) => day_of(text),
        Literal::Number(_) => None,
    });
    let days = days.collect::<Option<Vec<_>>>()?;
    let (first, last) = (*days.iter().min()? - SLACK, *days.iter().max()? + SLACK + TimeDelta::days(1));
    let bounds = [(">=", first, Comparison::AtMost), ("<=", last, Comparison::AtLeast)];
    let bounds = bounds.into_iter().filter(|(.., unless)| comparison != *unless).map(|(operator, day, _)| {
        format!("{name} {operator} {}", dialect.bind(query, Param { kind, value: format!("{day}{time}") }))
    });
    Some(bounds.collect::<Vec<_>>().join(" AND "))
}

impl Queries {
    /// None if it reads no linked table.
    pub(super) fn fetch_links<'a>(
        &self,
        actor: &Actor,
        scope: &'a Scope,
        statement: &Statement,
        progress: &Arc<Progress>,
    ) -> Result<Option<Fetched>> {
        let needs = |table: &'a Resolved| {
            let link = table.reading.link.as_ref()?;
            let conditions =
                if let [only] = &table.mentions[..] { statement.conditions(only) } else { Vec::new() };
            Some(Needs {
                table,
                link,
                named: statement.column_names(),
                conditions,
                rows: statement.reads_rows(),
            })
        };
        let links: Vec<_> = scope.tables.iter().filter_map(needs).collect();
        if links.is_empty() {
            return Ok(None);
        }
        let (files, wait) = (self.state.dir.staging()?, Wait::new(progress, Some(self.config.query.timeout)));
        // Under two names, a table still has one set of files.
        let opened: HashMap<_, _> =
            links.iter().map(|needs| (needs.table.reading.table_id, OnceLock::new())).collect();
        let fetch = |needs: Needs| {
            let Needs { table, link, .. } = needs;
            let owner = self.datasets.owner_of(table.reading.table_id)?;
            if self.buckets.is_crawled(link.connection_id)? {
                let open = || {
                    self.buckets.source(&owner, actor, link.connection_id, &link.table.join("."), progress)
                };
                let source = opened[&table.reading.table_id].get_or_init(open).clone();
                let source = source.map_err(|error| about_link(error).context(&table.name))?;
                return Ok(Binding { name: table.path.clone(), source });
            }
            let read = |remote: &Remote| self.fetch_link(remote, needs, &files, wait);
            self.connections
                .with(&owner, actor, link.connection_id, progress, read)
                .map_err(|error| about_link(error).context(&table.name))
        };
        // Threads of their own, since each mostly waits.
        let threads = links.len().min(self.config.connections.max_per_user);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::internal)?;
        let bindings = pool.install(|| links.into_par_iter().map(fetch).collect::<Result<_>>())?;
        Ok(Some(Fetched { bindings, _files: files }))
    }

    fn fetch_link(&self, remote: &Remote, needs: Needs, files: &Staging, wait: Wait) -> Result<Binding> {
        let Needs { table, link, named, conditions, rows } = needs;
        let (dialect, from) = (remote.dialect, remote.dialect.table(&link.table));
        // As they are now, whatever the catalog last saw.
        let described = remote.source.describe(&Query::new(format!("SELECT * FROM {from}")), wait)?;
        let columns: Vec<_> = unique_names(described.iter().map(|column| column.name.as_str()))
            .into_iter()
            .zip(&described)
            .collect();
        let mut wanted: Vec<_> = columns
            .iter()
            .filter(|(name, _)| named.as_ref().is_none_or(|named| named.contains(name)))
            .collect();
        if wanted.is_empty() {
            wanted.extend(columns.first());
        }
        let list: Vec<_> = wanted.iter().map(|(_, column)| (dialect.quote)(&column.name)).collect();
        let whole = Query::new(format!("SELECT {} FROM {from}", list.join(", ")));

        let mut filtered = whole.clone();
        let mut spelled: Vec<_> = conditions
            .iter()
            .filter_map(|condition| {
                spell(
                    dialect,
                    &mut filtered,
                    columns.iter().find(|(name, _)| *name == condition.column)?.1,
                    condition,
                )
            })
            .collect();
        spelled.extend((!rows).then(|| "1 = 0".to_owned()));
        filtered.sql += &format!(" WHERE {}", spelled.join(" AND "));

        let most = self.config.connections.max_link_size;
        let too_much = Error::new(
            Code::LimitExceeded,
            format!("The query needs more than {most} of this linked table (`connections.max_link_size`)."),
        )
        .with_hint("Name fewer columns, filter it by a number, a date or a text, or import it.");
        let names: Vec<_> = wanted.iter().map(|(name, _)| name.clone()).collect();
        let read = |query| {
            Spool {
                limit: Some((most.as_u64(), too_much.clone())),
                names: &names,
                ..Spool::new(files.path(), wait)
            }
            .read(remote.source, query)
        };
        let spooled = match spelled.is_empty() {
            true => read(&whole),
            // A database may lack an operator for one of its types.
            false => read(&filtered)
                .or_else(|error| if error.code == Code::QueryFailed { read(&whole) } else { Err(error) }),
        };
        spooled.and_then(|spooled| {
            spooled
                .settled
                .require_numbers()
                .map(|()| Binding { name: table.path.clone(), source: spooled.source() })
        })
    }
}

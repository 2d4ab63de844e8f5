//! Makes one statement for a database of a cell and the earlier ones that it reads, with the names of
//! linked tables turned into the database's own.

use std::collections::BTreeSet;

use super::Workflows;
use super::graph::Body;
use super::prepare::{Prepared, Step, Work};
use super::template::edited;
use crate::access::Kind;
use crate::catalog::Resolved;
use crate::connectors::sql::{Dialect, Mention, Query};
use crate::error::{Code, Error, Result};
use crate::lineage;

impl Workflows {
    pub(super) fn native(&self, prepared: &Prepared, target: usize, connection: i64) -> Result<Step> {
        let dialect =
            prepared.nodes[target].dialect.ok_or_else(|| Error::internal("a native cell has no dialect"))?;
        let mut chain = BTreeSet::from([target]);
        for at in (0..=target).rev() {
            if chain.contains(&at) {
                chain.extend(prepared.nodes[at].reads.iter().map(|(_, read)| *read));
            }
        }
        // In the order of the final text, which is what `?` placeholders go by.
        let (mut query, mut texts, mut tables) = (Query::new(""), Vec::new(), Vec::new());
        for &at in &chain {
            let parsed = prepared.parsed(at)?;
            let Body::Native(mentions) = &parsed.body else {
                return Err(Error::internal("a chain has a cell of another kind"));
            };
            let mut edits = parsed.template.edits(
                |name| prepared.bound(name),
                |bound, at| {
                    at.and_then(|at| bound.params().nth(at))
                        .map_or("NULL".into(), |param| dialect.bind(&mut query, param))
                },
            )?;
            for mention in mentions {
                let name = mention.path.join(".").to_lowercase();
                let spelled = match prepared.nodes[at].reads.iter().find(|(read, _)| *read == name) {
                    Some((_, read)) => Some(format!("tarn_{read}")),
                    None => self
                        .linked(prepared, mention, connection)
                        .and_then(|table| {
                            table
                                .map(|table| self.at_home(dialect, &table).inspect(|_| tables.push(table)))
                                .transpose()
                        })
                        .map_err(|error| error.within(parsed.template.sql, mention.range.start))?,
                };
                edits.extend(spelled.map(|sql| (mention.range.clone(), mention.replaced_by(&sql))));
            }
            texts.push(dialect.read_only(&edited(parsed.template.sql, edits))?.to_owned());
        }
        query.time_zone = Some(self.queries.config.time_zone);
        let own = texts.pop().unwrap_or_default();
        let earlier: Vec<_> =
            chain.iter().zip(&texts).map(|(at, text)| format!("tarn_{at} AS (\n{text}\n)")).collect();
        let words = dialect.token_ranges(&own)?;
        let opening = words
            .iter()
            .zip(["WITH", "RECURSIVE"])
            .take_while(|(word, keyword)| own[(*word).clone()].eq_ignore_ascii_case(keyword));
        query.sql = match opening.last() {
            _ if earlier.is_empty() => own,
            Some((word, _)) => format!("{} {},{}", &own[..word.end], earlier.join(", "), &own[word.end..]),
            None => format!("WITH {}\n{own}", earlier.join(", ")),
        };
        Ok(Step { work: Work::Native(connection, query), tables })
    }

    /// None for a name that is left to the database.
    fn linked(&self, prepared: &Prepared, mention: &Mention, connection: i64) -> Result<Option<Resolved>> {
        let name = mention.path.join(".").to_lowercase();
        let found = self.queries.state.read_as(&prepared.mandate.actor, |db, rights| {
            let Some(table) = crate::saved::named(db, rights, Kind::Table, &name)? else { return Ok(None) };
            Ok(Some((lineage::reads(db, table.reference(), Kind::Connection.id(connection))?, table)))
        })?;
        match found {
            Some((true, _)) => Ok(Some(self.queries.resolve_name(prepared.mandate, &name)?.0).filter(|table| table.reading.link.is_some())),
            Some((false, table)) if table.name == name => Err(Error::new(Code::BadReference, format!("{name} is a table of Tarn's that is not on this connection."))
                .with_hint("Run the query on DuckDB. For the database's own table of that name, put its schema or catalog in front.")),
            _ => Ok(None),
        }
    }

    /// A linked table under the column names that it has in the catalog.
    fn at_home(&self, dialect: &Dialect, table: &Resolved) -> Result<String> {
        let path = table.reading.link.as_ref().map_or_else(String::new, |link| dialect.table(&link.table));
        let columns = self.queries.state.read(|db| table.reading.columns(db))?;
        // A database that folds names to upper case finds those in any case.
        if columns.iter().all(|column| column.label == column.name)
            || columns.iter().all(|column| column.label == column.name.to_uppercase())
        {
            return Ok(path);
        }
        let list: Vec<_> = columns
            .iter()
            .map(|column| format!("{} AS {}", (dialect.quote)(&column.label), (dialect.quote)(&column.name)))
            .collect();
        Ok(format!("(SELECT {} FROM {path})", list.join(", ")))
    }
}

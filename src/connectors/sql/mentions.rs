//! Finds the tables that a database's own SQL names, by parsing it.

use std::ops::{ControlFlow, Range};

use sqlparser::ast::{Query, TableFactor, Visit, Visitor};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Location;

use super::Dialect;
use crate::error::{Code, Error, Result};

/// A syntax tree is as deep as its longest chain of operators, and walking it recurses.
const MOST_TOKENS: usize = 30_000;

pub struct Mention {
    pub path: Vec<String>,
    pub range: Range<usize>,
    /// Its last part as it was typed, quotes included.
    pub leaf: String,
    has_alias: bool,
}

impl Mention {
    /// Keeps the name that its columns are qualified with.
    pub fn replaced_by(&self, sql: &str) -> String {
        if self.has_alias { sql.into() } else { format!("{sql} {}", self.leaf) }
    }
}

/// The byte offset of each character and of the end, by line.
struct Offsets(Vec<Vec<usize>>);

impl Offsets {
    fn of(sql: &str) -> Self {
        let mut lines = vec![Vec::new()];
        for (offset, character) in sql.char_indices().chain([(sql.len(), ' ')]) {
            lines.last_mut().into_iter().for_each(|line| line.push(offset));
            lines.extend((character == '\n').then(Vec::new));
        }
        Self(lines)
    }

    fn at(&self, place: Location) -> Option<usize> {
        self.0
            .get((place.line as usize).checked_sub(1)?)?
            .get((place.column as usize).checked_sub(1)?)
            .copied()
    }
}

struct Walk<'a> {
    sql: &'a str,
    offsets: Offsets,
    /// For each enclosing query, its common table expressions and the offset from which each is in scope.
    scopes: Vec<Vec<(String, usize)>>,
    found: Vec<Mention>,
}

impl Walk<'_> {
    fn mention(&self, table: &TableFactor) -> Option<Mention> {
        let TableFactor::Table { name, alias, args: None, .. } = table else { return None };
        let parts = name.0.iter().map(|part| part.as_ident()).collect::<Option<Vec<_>>>()?;
        let (first, last) = (parts.first()?, parts.last()?);
        let (start, end) = (self.offsets.at(first.span.start)?, self.offsets.at(last.span.end)?);
        let is_cte = parts.len() == 1
            && self
                .scopes
                .iter()
                .flatten()
                .any(|(name, from)| name.eq_ignore_ascii_case(&first.value) && start >= *from);
        let leaf = self.sql.get(self.offsets.at(last.span.start)?..end)?.to_owned();
        (!is_cte).then(|| Mention {
            path: parts.iter().map(|part| part.value.clone()).collect(),
            range: start..end,
            leaf,
            has_alias: alias.is_some(),
        })
    }
}

impl Visitor for Walk<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let ctes = query.with.iter().flat_map(|with| with.cte_tables.iter().map(|cte| (cte, with.recursive)));
        let scope = ctes.map(|(cte, is_recursive)| {
            (
                cte.alias.name.value.clone(),
                self.offsets.at(cte.closing_paren_token.0.span.start).filter(|_| !is_recursive).unwrap_or(0),
            )
        });
        self.scopes.push(scope.collect());
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.scopes.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
        self.found.extend(self.mention(table));
        ControlFlow::Continue(())
    }
}

impl Dialect {
    /// Without spaces and comments.
    pub fn token_ranges(&self, sql: &str) -> Result<Vec<Range<usize>>> {
        let offsets = Offsets::of(sql);
        Ok(self
            .tokens(sql)?
            .iter()
            .filter_map(|token| Some(offsets.at(token.span.start)?..offsets.at(token.span.end)?))
            .collect())
    }

    /// Its own common table expressions do not count.
    pub fn mentions(&self, sql: &str) -> Result<Vec<Mention>> {
        if self.tokens(sql)?.len() > MOST_TOKENS {
            return Err(Error::new(
                Code::LimitExceeded,
                "A query of more than 30,000 words and signs cannot read other queries.",
            ));
        }
        let statements = Parser::parse_sql(&*(self.tokenizer)(), sql)
            .or_else(|error| Parser::parse_sql(&GenericDialect {}, sql).map_err(|_| error));
        let statements = statements.map_err(|error| {
            Error::new(Code::InvalidSql, format!("Tarn cannot find the queries that this reads: {error}."))
        })?;
        let mut walk = Walk { sql, offsets: Offsets::of(sql), scopes: Vec::new(), found: Vec::new() };
        let _ = statements.visit(&mut walk);
        Ok(walk.found)
    }
}

#[test]
fn strings_comments_and_own_expressions_are_not_tables() {
    let sql = "WITH a AS (SELECT 'FROM s' FROM a), \"é\" AS (SELECT * FROM a) -- FROM c\nSELECT * FROM \"é\", x.\"Y\" y, unnest(z) WHERE 1 IN (SELECT 1 FROM b)";
    let found: Vec<_> =
        Dialect::STANDARD.mentions(sql).unwrap().into_iter().map(|mention| &sql[mention.range]).collect();
    assert_eq!(found, ["a", "x.\"Y\"", "b"]);
}

//! Accepts one statement that reads. This is the first of two fences: each connector also has the
//! database refuse writes, where it can.

use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use super::{Dialect, Param, Query};
use crate::error::{Code, Error, Result};

const QUERIES: &[&str] = &["SELECT", "WITH", "VALUES", "TABLE", "FROM"];
const REPORTS: &[&str] = &["EXPLAIN", "DESCRIBE", "DESC"];
/// Before a bracket these are functions in some databases, as in MySQL's `INSERT(…)`.
const WRITES: &[&str] = &[
    "INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "CREATE", "DROP", "ALTER", "TRUNCATE", "GRANT", "REVOKE",
];
/// `EXPLAIN ANALYZE` runs what it explains.
const EXPLAINED_WRITES: &[&str] = &["CALL", "EXECUTE", "REFRESH", "REPLACE", "COPY", "UNLOAD", "OPTIMIZE"];

fn refuse(message: String, at: Location) -> Error {
    Error::new(Code::SqlNotAllowed, message).at(at.line, Some(at.column))
}

fn keyword(token: &TokenWithSpan) -> Option<String> {
    match &token.token {
        // Some tokenizers take `1.DELETE` for one name.
        Token::Word(word) if word.quote_style.is_none() => {
            word.value.rsplit('.').next().map(str::to_ascii_uppercase)
        }
        _ => None,
    }
}

/// Lines and columns count characters, from 1.
fn offset(sql: &str, at: Location) -> usize {
    let start: usize = sql.split_inclusive('\n').take(at.line as usize - 1).map(str::len).sum();
    sql[start..].char_indices().nth(at.column as usize - 1).map_or(sql.len(), |(within, _)| start + within)
}

impl Dialect {
    /// Without spaces and comments.
    pub fn tokens(&self, sql: &str) -> Result<Vec<TokenWithSpan>> {
        let tokens = Tokenizer::new(&*(self.tokenizer)(), sql).tokenize_with_location();
        let mut tokens = tokens.map_err(|error| {
            Error::new(Code::InvalidSql, error.message).at(error.location.line, Some(error.location.column))
        })?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_) | Token::EOF));
        Ok(tokens)
    }

    /// Puts a literal in place of each `$1`, `$2` and so on, for a database that cannot bind.
    pub fn inline(&self, query: &Query, literal: fn(&Param) -> String) -> Result<String> {
        let (mut sql, mut copied) = (String::new(), 0);
        for token in if query.params.is_empty() { Vec::new() } else { self.tokens(&query.sql)? } {
            let Token::Placeholder(name) = &token.token else { continue };
            let Some(number) = name.strip_prefix('$').and_then(|number| number.parse::<usize>().ok()) else {
                continue;
            };
            let param = query
                .params
                .get(number.wrapping_sub(1))
                .ok_or_else(|| Error::invalid(format!("There is no value for {name}.")))?;
            let start = offset(&query.sql, token.span.start);
            sql += &format!("{} {} ", &query.sql[copied..start], literal(param));
            copied = start + name.len();
        }
        Ok(sql + &query.sql[copied..])
    }

    /// The statement without the semicolons after it.
    pub fn read_only<'a>(&self, sql: &'a str) -> Result<&'a str> {
        if ["/*!", "/*M!"].iter().any(|opening| sql.contains(opening)) {
            return Err(Error::new(
                Code::SqlNotAllowed,
                "A comment that MySQL would run, /*! … */, is not allowed.",
            ));
        }
        let mut tokens = self.tokens(sql)?;
        let mut end = sql.len();
        while let Some(last) = tokens.pop_if(|token| token.token == Token::SemiColon) {
            end = offset(sql, last.span.start);
        }
        let first = tokens.iter().find(|token| token.token != Token::LParen);
        let first = first.ok_or_else(|| Error::new(Code::InvalidSql, "There is no SQL to run."))?;
        if let Some(extra) = tokens.iter().find(|token| token.token == Token::SemiColon) {
            return Err(refuse("Only one statement can run at a time.".into(), extra.span.start));
        }
        let verb = keyword(first).unwrap_or_default();
        let (is_report, is_listing) = (REPORTS.contains(&verb.as_str()), verb == "SHOW");
        if !(is_report || is_listing || QUERIES.contains(&verb.as_str())) {
            return Err(refuse("Only statements that read are allowed.".into(), first.span.start)
                .with_hint("Use SELECT, WITH, SHOW, DESCRIBE or EXPLAIN."));
        }

        for (at, (token, word)) in
            tokens.iter().map(|token| (token, keyword(token).unwrap_or_default())).enumerate()
        {
            let is_member = at > 1
                && tokens[at - 1].token == Token::Period
                && matches!(tokens[at - 2].token, Token::Word(_));
            let is_call = tokens.get(at + 1).is_some_and(|next| next.token == Token::LParen);
            let is_shown = is_listing && at == 1;
            let writes =
                WRITES.contains(&word.as_str()) || (is_report && EXPLAINED_WRITES.contains(&word.as_str()));
            if !is_member
                && (self.writing_words.contains(&word.as_str()) || (writes && !is_call && !is_shown))
            {
                let error = refuse(
                    format!("{word} is not allowed, since a connection only reads."),
                    token.span.start,
                );
                return Err(error.with_hint("If it is a column's name, put it in quotes."));
            }
        }
        Ok(&sql[..end])
    }

    /// Whether a statement that only reads can stand in brackets, as `SHOW` and `EXPLAIN` cannot.
    pub fn is_query(&self, sql: &str) -> bool {
        self.tokens(sql)
            .unwrap_or_default()
            .iter()
            .find_map(keyword)
            .is_some_and(|verb| QUERIES.contains(&verb.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use crate::connectors::ALL;

    #[test]
    fn every_dialect_accepts_reads_and_refuses_the_rest() {
        let reads = [
            ("SELECT 'é; DROP TABLE t' -- ; DELETE\n;; -- end", "SELECT 'é; DROP TABLE t' -- ; DELETE\n"),
            ("(SELECT t.updated FROM t) UNION (SELECT 2)", "(SELECT t.updated FROM t) UNION (SELECT 2)"),
            (
                "/* x */ with a as (select 1) select replace('a', 'b', 'c') from a",
                "/* x */ with a as (select 1) select replace('a', 'b', 'c') from a",
            ),
        ];
        let writes = [
            "",
            "DROP TABLE t",
            "SELECT 1; COMMIT; INSERT INTO t VALUES (1)",
            "SELECT 1 DELETE FROM t",
            "SELECT 1.DELETE FROM t",
            "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d",
            "SELECT * INTO copy FROM t",
            "SELECT 1 INTO OUTFILE 'f'",
            "SELECT * FROM t FOR UPDATE",
            "SELECT 1 /*! INTO OUTFILE 'f' */",
            "EXPLAIN ANALYZE UPDATE t SET a = 1",
            "EXPLAIN ANALYZE EXECUTE p",
            "SET TRANSACTION READ WRITE",
            "CALL p()",
            "SELECT 'open",
        ];
        for connector in ALL {
            let Ok(dialect) = connector.dialect() else { continue };
            for (sql, body) in reads {
                assert_eq!(dialect.read_only(sql).ok(), Some(body), "{}", connector.kind);
            }
            for sql in writes {
                assert!(dialect.read_only(sql).is_err(), "{}: {sql}", connector.kind);
            }
        }
    }
}

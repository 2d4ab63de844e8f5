//! SQL from a question. It is dry-run and repaired, but never run: that is left to whoever asked.

use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sqlparser::dialect::DuckDbDialect;
use utoipa::ToSchema;

use super::briefing::{BUDGET, MOST_TABLES, keywords};
use super::outline::{Outline, outline};
use super::protocol::{Message, Prompt, without_thoughts};
use super::{Assistant, Emit, Event, MAX_QUESTION, Toolbox, explained, shortened};
use crate::actor::Actor;
use crate::audit::Entry;
use crate::connectors::sql::{Dialect, RemoteTable};
use crate::engine::sql;
use crate::error::{Code, Error, ErrorDetail, Result, bounded};
use crate::progress::Progress;
use crate::query::Direct;

const EXCHANGES_SENT: usize = 6;
/// What other SQL could mend.
const REPAIRABLE: [Code; 4] = [Code::InvalidSql, Code::SqlNotAllowed, Code::UnknownTable, Code::QueryFailed];

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = AskRequest)]
pub struct Question {
    pub question: String,
    /// The name of the connection whose SQL to write. Without one, it is DuckDB's, on Tarn's tables.
    pub connection: Option<String>,
    /// A model's name. The default one without it.
    pub model: Option<String>,
    /// The SQL that the question is about, and the error that it gave.
    pub sql: Option<String>,
    pub error: Option<String>,
    /// For a follow-up, oldest first.
    #[serde(default)]
    pub earlier: Vec<Exchange>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = AskExchange)]
pub struct Exchange {
    pub question: String,
    pub message: String,
    pub sql: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Proposal {
    /// Null where the model asked back, or found no way.
    #[schema(required)]
    pub sql: Option<String>,
    /// What the model wrote beside it.
    pub message: String,
    pub outline: Outline,
    /// Why its last attempt still failed the dry run.
    #[schema(required)]
    pub error: Option<ErrorDetail>,
    pub repairs: u32,
    pub model: String,
}

/// The SQL of a reply, and the rest of it.
fn split(reply: &str) -> (Option<String>, String) {
    let reply = without_thoughts(reply);
    let is_query = |text: &str| {
        let first =
            text.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
        ["SELECT", "WITH", "FROM", "PIVOT", "select"].contains(&first)
    };
    let pieces: Vec<_> = reply.split("```").collect();
    let code = |at: usize| {
        let piece: &str = pieces[at];
        match piece.split_once(char::is_whitespace) {
            Some((tag, code)) if tag.is_empty() || tag.to_lowercase().contains("sql") || tag == "duckdb" => {
                Some(code)
            }
            _ => is_query(piece).then_some(piece),
        }
    };
    let clean = |sql: &str| Some(sql.trim().trim_end_matches(';').trim_end().to_owned());
    match (1..pieces.len()).step_by(2).rev().find_map(|at| Some((at, code(at)?))) {
        Some((_, sql)) => {
            let prose: Vec<_> = pieces.iter().step_by(2).map(|text| text.trim()).collect();
            (clean(sql), prose.join("\n\n").trim().into())
        }
        None if is_query(reply) => (clean(reply), String::new()),
        None => (None, reply.into()),
    }
}

fn remote_briefing(mut tables: Vec<RemoteTable>, dialect: Option<&Dialect>, text: &str) -> String {
    let (words, quote) = (keywords(text), dialect.map_or(sql::quote as fn(&str) -> String, |it| it.quote));
    tables.sort_by_cached_key(|table| {
        let name = table.path.join(".").to_lowercase();
        let in_columns =
            |word: &str| table.columns.iter().any(|column| column.name.to_lowercase().contains(word));
        let score = |word: &String| 3 * usize::from(name.contains(word)) + usize::from(in_columns(word));
        std::cmp::Reverse(words.iter().map(score).sum::<usize>())
    });
    let mut out = String::new();
    for table in tables.iter().take(2 * MOST_TABLES) {
        let name: Vec<_> = table.path.iter().map(|part| quote(part)).collect();
        let columns: Vec<_> =
            table.columns.iter().map(|it| format!("{} {}", quote(&it.name), it.r#type)).collect();
        if out.len() < BUDGET {
            let _ = writeln!(out, "Table {}: {}", name.join("."), shortened(&columns.join(", "), BUDGET / 3));
        }
    }
    out
}

impl Question {
    fn messages(&self) -> Result<Vec<Message>> {
        let mut messages = Vec::new();
        for earlier in &self.earlier[self.earlier.len().saturating_sub(EXCHANGES_SENT)..] {
            let sql = earlier.sql.as_ref().map(|sql| format!("```sql\n{sql}\n```\n")).unwrap_or_default();
            messages.push(Message::User(
                bounded("earlier question", &earlier.question, 1..=MAX_QUESTION)?.into(),
            ));
            messages.push(Message::said(shortened(&(sql + &earlier.message), MAX_QUESTION)));
        }
        let mut text = String::new();
        if let Some(sql) = self.sql.as_ref().filter(|sql| !sql.trim().is_empty()) {
            let _ = writeln!(text, "My SQL is:\n```sql\n{}\n```", bounded("SQL", sql, 1..=5 * MAX_QUESTION)?);
        }
        if let Some(error) = &self.error {
            let _ = writeln!(text, "It fails with: {}", shortened(error, 2_000));
        }
        text += bounded("question", &self.question, 1..=MAX_QUESTION)?;
        // After a long list of tables, a small model has forgotten the task.
        messages.push(Message::User(text + "\n\nWrite the SQL query for this, in a ```sql block."));
        Ok(messages)
    }

    /// The latest first, for finding tables.
    fn topic(&self) -> String {
        let earlier = self.earlier.iter().rev().take(EXCHANGES_SENT).map(|it| it.question.as_str());
        [self.question.as_str()]
            .into_iter()
            .chain(earlier)
            .chain(self.sql.as_deref())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Assistant {
    pub fn ask(
        &self,
        actor: &Actor,
        question: &Question,
        progress: &Arc<Progress>,
        emit: Emit,
    ) -> Result<Proposal> {
        let messages = question.messages()?;
        let endpoint = self.endpoint(question.model.as_deref().unwrap_or_default())?;
        let connections = &self.queries.connections;
        let connection =
            question.connection.as_ref().map(|name| connections.named(actor, name)).transpose()?;
        let connector = connection
            .as_ref()
            .filter(|it| !it.family.is_crawled())
            .map(|it| crate::connectors::find(&it.kind));
        let connector = connector.transpose()?;
        let dialect = connector.map(|connector| connector.dialect()).transpose()?;
        self.queries.audit.note(Entry::new(actor, "assistant.ask", &endpoint.name, &question.question))?;
        emit(Event::Started { conversation: None });

        self.in_time(progress, || {
            let tables = match &connection {
                Some(connection) => {
                    let listed = self.queries.buckets.schema(actor, connection.id, false, progress)?.tables;
                    remote_briefing(listed, dialect, &question.topic())
                }
                None => Toolbox { has_samples: false, ..self.toolbox(actor, None)? }.briefing(
                    &question.topic(),
                    &self.tables_in_use(actor, question),
                    progress,
                )?,
            };
            let system = format!(
                "You write SQL for {}. Reply with one read-only SELECT in a ```sql block, then one short sentence on \
                 anything you assumed. Use only the tables and columns below, with their names as written. Follow the \
                 agreed metrics and the glossary where they apply. If these tables cannot answer the question, say so \
                 and write no SQL. {}\n\n{tables}",
                connector.map_or("DuckDB", |connector| connector.title),
                self.today(),
            );
            let (mut prompt, mut repairs) = (Prompt { system, messages, tools: Vec::new() }, 0);
            loop {
                let reply = endpoint.complete(&prompt, progress, &mut |text| emit(Event::Text { text: text.into() }))?;
                let (sql, message) = split(&reply.text);
                let checked = sql.as_ref().map(|sql| self.dry_run(actor, question.connection.as_deref(), dialect, sql, progress));
                progress.check()?;
                let (outline, error) = match checked.transpose() {
                    Ok(outline) => (outline.unwrap_or_default(), None),
                    Err(error) if REPAIRABLE.contains(&error.code) && repairs < self.queries.config.assistant.repairs => {
                        let again = format!("That fails with: {}\nWrite the corrected SQL.", explained(&error));
                        prompt.messages.extend([Message::said(reply.text), Message::User(again)]);
                        emit(Event::Repair { error: error.into_detail() });
                        repairs += 1;
                        continue;
                    }
                    Err(error) => (Outline::default(), Some(super::shown(error))),
                };
                return Ok(Proposal { sql, message, outline, error, repairs, model: endpoint.name.clone() });
            }
        })
    }

    pub(super) fn today(&self) -> String {
        let zone = self.queries.config.time_zone;
        format!("Today is {} in the time zone {zone}.", chrono::Utc::now().with_timezone(&zone).date_naive())
    }

    fn tables_in_use(&self, actor: &Actor, question: &Question) -> Vec<i64> {
        let latest = question.earlier.iter().rev().find_map(|it| it.sql.as_ref());
        let statements =
            question.sql.iter().chain(latest).filter_map(|sql| self.queries.engine.check(sql).ok());
        let names = statements.flat_map(|statement| statement.tables).take(100);
        names.filter_map(|table| self.queries.catalog.id_of(actor, &table.path.join(".")).ok()).collect()
    }

    /// Binds its names and types, and returns no row.
    fn dry_run(
        &self,
        actor: &Actor,
        connection: Option<&str>,
        dialect: Option<&Dialect>,
        sql: &str,
        progress: &Arc<Progress>,
    ) -> Result<Outline> {
        let queries = &self.queries;
        if let Some(connection) = connection {
            queries.describe(actor, &Direct { connection, sql, params: &[] }, progress)?;
            return Ok(match dialect {
                Some(dialect) => outline(&*(dialect.tokenizer)(), sql),
                None => outline(&DuckDbDialect {}, sql),
            });
        }
        let statement = queries.engine.check(sql)?;
        let mut tables: Vec<_> =
            queries.catalog.resolve(actor, &statement)?.tables.into_iter().map(|it| it.name).collect();
        tables.sort();
        tables.dedup();
        let described = format!("DESCRIBE SELECT * FROM ({}\n)", statement.body());
        queries
            .in_sandbox(actor, "assistant.check", &described, progress, |session, described| {
                session.run(described)?.collect()
            })
            .map_err(Error::unplaced)?;
        Ok(Outline { tables, ..outline(&DuckDbDialect {}, sql) })
    }
}

#[test]
fn sql_is_found_however_a_model_wraps_it() {
    for reply in [
        "SELECT 1;",
        "```sql\nSELECT 1\n```",
        "```\nSELECT 1;\n```\nDone.",
        "```SELECT 1```",
        "<think>```sql\nSELECT 2```</think>Here:\n```SQL\r\nSELECT 1\r\n```\n```text\n1\n```",
    ] {
        assert_eq!(split(reply).0.as_deref(), Some("SELECT 1"), "{reply}");
    }
    assert_eq!(split("With which year?"), (None, "With which year?".into()));
}

//! What a model is told about tables, and which ones. All of it is read with the caller's rights.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use serde_json::Value;

use super::{Toolbox, shortened};
use crate::catalog::Search;
use crate::datasets::{Dataset, Status};
use crate::engine::sql;
use crate::error::Result;
use crate::progress::Progress;
use crate::query::output::Format;

/// About 6,000 tokens, which leaves room in a small model's context.
pub const BUDGET: usize = 24_000;
pub const MOST_TABLES: usize = 12;
const MOST_COLUMNS: usize = 250;
const SAMPLE_ROWS: u64 = 3;
const MOST_WORDS: usize = 16;
#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &[
    "all", "and", "are", "can", "did", "does", "each", "for", "from", "give", "has", "have", "how", "list", "many",
    "most", "much", "not", "only", "our", "per", "show", "than", "that", "the", "there", "this", "top", "was", "were",
    "what", "when", "where", "which", "who", "with", "select", "group",
];

/// The words worth searching for, without plural endings, since a search matches the starts of words.
pub fn keywords(text: &str) -> Vec<String> {
    let (text, mut words) = (text.to_lowercase(), Vec::new());
    let all = text.split(|c: char| !c.is_alphanumeric());
    for word in all.filter(|word| word.len() > 2 && !COMMON_WORDS.contains(word)) {
        let stem =
            ["ies", "es", "s", "y"].iter().find_map(|end| word.strip_suffix(end).filter(|it| it.len() > 3));
        let stem = stem.unwrap_or(word).to_owned();
        if words.len() < MOST_WORDS && !words.contains(&stem) {
            words.push(stem);
        }
    }
    words
}

fn one_line(text: &str) -> String {
    shortened(&text.split_whitespace().collect::<Vec<_>>().join(" "), 500)
}

impl Toolbox<'_> {
    /// The best first. A word counts for more the fewer tables have it, and double in a table's name.
    fn ranked(&self, mut tables: Vec<Dataset>, words: &[String], in_use: &[i64]) -> Result<Vec<Dataset>> {
        let mut scores: HashMap<i64, f64> = in_use.iter().map(|id| (*id, 1e6)).collect();
        for word in words {
            let search = Search { q: Some(word.clone()), limit: Some(200), ..Search::default() };
            let found = self.assistant.queries.catalog.search(self.actor, &search)?;
            let rarity = (1.0 + tables.len() as f64 / found.total.max(1) as f64).ln();
            for (place, hit) in found.hits.iter().enumerate() {
                let named = if hit.table.name.contains(word) { 2.0 } else { 1.0 };
                let standing = match hit.table.status {
                    Status::Certified => 1.2,
                    Status::Draft => 1.0,
                    Status::Deprecated => 0.3,
                };
                *scores.entry(hit.table.id).or_default() +=
                    rarity * named * standing / (1.0 + place as f64 / 200.0);
            }
        }
        let score = |table: &Dataset| scores.get(&table.id).copied().unwrap_or(0.0);
        tables.sort_by(|a, b| score(b).total_cmp(&score(a)));
        Ok(tables)
    }

    /// The tables that bear most on `text`, with their glossary terms and metrics.
    pub(super) fn briefing(&self, text: &str, in_use: &[i64], progress: &Arc<Progress>) -> Result<String> {
        let tables = self.ranked(self.tables()?, &keywords(text), in_use)?;
        let (mut out, mut shown) = (String::new(), Vec::new());
        for table in tables.iter().take(MOST_TABLES) {
            let described = self.describe(table, progress)?;
            if shown.is_empty() || out.len() + described.len() <= BUDGET {
                out += &described;
                out.push('\n');
                shown.push(table.id);
            }
        }
        if tables.is_empty() {
            out += "There are no tables to query.\n";
        } else if shown.len() < tables.len() {
            let _ = writeln!(out, "{} more tables are not shown.", tables.len() - shown.len());
        }
        let (catalog, text) = (&self.assistant.queries.catalog, text.to_lowercase());
        let terms = catalog.terms(self.actor)?.into_iter().filter(|term| {
            text.contains(&term.name.to_lowercase())
                || term.columns.iter().any(|it| shown.contains(&it.dataset_id))
        });
        for term in terms.take(40) {
            let _ = writeln!(out, "Glossary: {} means: {}", term.name, one_line(&term.definition));
        }
        let sets = self.metric_sets()?.into_iter();
        for set in sets
            .filter(|set| catalog.id_of(self.actor, &set.table).is_ok_and(|id| shown.contains(&id)))
            .take(8)
        {
            let _ = writeln!(out, "Agreed metrics: {}", shortened(&serde_json::to_string(&set)?, 4_000));
        }
        Ok(out)
    }

    pub(super) fn describe(&self, table: &Dataset, progress: &Arc<Progress>) -> Result<String> {
        let notes = self.assistant.queries.catalog.notes(self.actor, table.id)?;
        let mut out = format!("Table {}", table.sql_name);
        if table.status != Status::Draft {
            let _ = write!(out, " ({})", table.status);
        }
        let _ = writeln!(out, ": {}", one_line(&table.description));
        for column in table.columns.iter().take(MOST_COLUMNS) {
            let note = notes.iter().find(|note| note.column == column.name);
            let terms = note.iter().flat_map(|note| &note.terms).map(|term| format!("[{}]", term.name));
            let said =
                column.currency.iter().cloned().chain(note.map(|it| one_line(&it.description))).chain(terms);
            let said = said.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ");
            let (name, dash) =
                (sql::quote_if_needed(&column.name), if said.is_empty() { "" } else { " -- " });
            let _ = writeln!(out, "  {name} {}{dash}{said}", column.sql_type);
        }
        if table.columns.len() > MOST_COLUMNS {
            let _ = writeln!(out, "  and {} more columns", table.columns.len() - MOST_COLUMNS);
        }
        // A table whose source is down can still be described.
        if self.has_samples
            && let Ok(rows) = self.samples(table, progress)
        {
            let _ = writeln!(out, "Sample rows, which are not all of it:\n{rows}");
        }
        progress.check().map(|()| out)
    }

    fn samples(&self, table: &Dataset, progress: &Arc<Progress>) -> Result<String> {
        let queries = &self.assistant.queries;
        let cut = |column: &crate::ingest::Column| {
            format!("left(CAST({} AS VARCHAR), 80)", sql::quote(&column.name))
        };
        let columns: Vec<_> = table.columns.iter().take(MOST_COLUMNS).map(cut).collect();
        let sql = format!("SELECT {} FROM {} LIMIT {SAMPLE_ROWS}", columns.join(", "), table.sql_name);
        let mut encoded = Vec::new();
        queries.in_sandbox_with(
            self.actor,
            "assistant.sample",
            &sql,
            table.origin.is_live(),
            progress,
            |session, _| {
                encoded.clear();
                queries.write(
                    session,
                    &sql,
                    Format::Json,
                    Some(SAMPLE_ROWS),
                    progress,
                    &mut Some(&mut encoded),
                )
            },
        )?;
        let result: Value = serde_json::from_slice(&encoded)?;
        let rows = result["rows"].as_array().into_iter().flatten().map(|row| format!("  {row}"));
        Ok(rows.collect::<Vec<_>>().join("\n"))
    }
}

#[test]
fn keywords_match_singular_and_plural() {
    assert_eq!(
        keywords("How many orders per country, and which categories?"),
        ["order", "countr", "categor"]
    );
}

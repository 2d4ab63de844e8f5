//! Writes other table names into a statement, and leaves its strings, comments and layout alone.

use std::ops::Range;

use super::sql::{quote_if_needed, table_name};
use super::statement::Statement;

/// Names joined by dots, each with the place where it ends.
struct Chain {
    start: usize,
    parts: Vec<(String, usize)>,
}

impl Chain {
    fn starts_with(&self, path: &[String]) -> bool {
        self.parts.len() >= path.len()
            && self.parts.iter().zip(path).all(|((part, _), name)| part.eq_ignore_ascii_case(name))
    }

    fn first(&self, parts: usize) -> Range<usize> {
        self.start..self.parts[parts - 1].1
    }
}

impl Statement {
    fn chains(&self) -> Vec<Chain> {
        let (mut chains, mut after_dot) = (Vec::<Chain>::new(), false);
        for token in &self.tokens {
            let text = &self.sql[token.clone()];
            let name = text
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'))
                .map_or(text.into(), |name| name.replace("\"\"", "\""));
            match chains.last_mut() {
                _ if text == "." => {}
                Some(chain) if after_dot => chain.parts.push((name, token.end)),
                _ => chains.push(Chain { start: token.start, parts: vec![(name, token.end)] }),
            }
            after_dot = text == ".";
        }
        chains
    }

    /// `new_name` gives the dotted name for each path that is to change.
    pub fn with_table_names(&self, new_name: impl Fn(&[String]) -> Option<String>) -> String {
        let mut sql = self.sql.clone();
        self.table_renamings(new_name).into_iter().for_each(|(range, text)| sql.replace_range(range, &text));
        sql
    }

    /// The same as replacements, from the last to the first.
    pub fn table_renamings(
        &self,
        new_name: impl Fn(&[String]) -> Option<String>,
    ) -> Vec<(Range<usize>, String)> {
        let chains = self.chains();
        let is_table = |chain: &Chain| self.tables.iter().any(|table| table.offset == Some(chain.start));
        let mut edits = Vec::new();
        for (table, name) in self.tables.iter().filter_map(|table| Some((table, new_name(&table.path)?))) {
            let (path, leaf) = (&table.path, &table.path[table.path.len() - 1..]);
            // DESCRIBE gives its table no place.
            let is_it = |chain: &&Chain| {
                chain.starts_with(path)
                    && table.offset.map_or(chain.parts.len() == path.len(), |at| at == chain.start)
            };
            let Some(own) = chains.iter().find(is_it) else { continue };
            let others = || chains.iter().filter(|chain| !is_table(chain) && chain.start != own.start);

            let mut spelled = table_name(&name);
            if !name.contains('.') && others().any(|chain| chain.starts_with(std::slice::from_ref(&name))) {
                // A common table expression of that name would capture it.
                spelled = format!("main.{spelled}");
            }
            let keeps_leaf = name.rsplit('.').next().is_some_and(|new| new.eq_ignore_ascii_case(&leaf[0]));
            let aliased = !table.has_alias && !keeps_leaf && others().any(|chain| chain.starts_with(leaf));
            let alias = quote_if_needed(&leaf[0]);
            for column in others()
                .filter(|chain| path.len() > 1 && chain.parts.len() > path.len() && chain.starts_with(path))
            {
                edits.push((column.first(path.len()), if aliased { alias.clone() } else { spelled.clone() }));
            }
            edits.push((
                own.first(path.len()),
                if aliased { format!("{spelled} AS {alias}") } else { spelled },
            ));
        }
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        edits.dedup_by_key(|(range, _)| range.start);
        edits
    }
}

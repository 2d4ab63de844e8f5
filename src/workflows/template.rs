//! Finds each `{{name}}` in a cell's SQL, outside its strings and comments, and puts a placeholder there.
//! A value never becomes part of the text.

use std::ops::Range;

use super::parameters::Bound;
use crate::error::{Code, Error, Result};

/// What cannot be part of the left side of an `IN`.
const BEFORE_OPERAND: &[&str] = &[
    "(", "[", ",", "AND", "OR", "NOT", "WHERE", "ON", "WHEN", "THEN", "ELSE", "HAVING", "QUALIFY", "SELECT",
    "DISTINCT", "BY", "CASE",
];

/// Replaces a range of the SQL.
pub type Edit = (Range<usize>, String);

pub struct Template<'a> {
    pub sql: &'a str,
    tokens: Vec<Range<usize>>,
    pub marks: Vec<Mark>,
}

pub struct Mark {
    pub name: String,
    pub range: Range<usize>,
    /// Its first token, and the one after its last.
    tokens: Range<usize>,
}

/// An edit inside an earlier one is dropped.
pub fn edited(sql: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let (mut text, mut copied) = (String::new(), 0);
    for (range, new) in edits {
        if range.start >= copied {
            text += &sql[copied..range.start];
            text += &new;
            // Errors below it keep their line.
            text.extend(sql[range.clone()].matches('\n'));
            copied = range.end;
        }
    }
    text + &sql[copied..]
}

impl<'a> Template<'a> {
    pub fn new(sql: &'a str, tokens: Vec<Range<usize>>) -> Self {
        let mut marks = Vec::new();
        for (at, five) in tokens.windows(5).enumerate() {
            if let ["{", "{", name, "}", "}"] = std::array::from_fn(|at| &sql[five[at].clone()]) {
                marks.push(Mark {
                    name: name.to_lowercase(),
                    range: five[0].start..five[4].end,
                    tokens: at..at + 5,
                });
            }
        }
        Self { sql, tokens, marks }
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        self.tokens.iter().map(|token| &self.sql[token.clone()])
    }

    fn is(&self, at: usize, word: &str) -> bool {
        self.tokens.get(at).is_some_and(|token| self.sql[token.clone()].eq_ignore_ascii_case(word))
    }

    /// For a parser: every byte outside the marks stays where it is.
    pub fn neutral(&self) -> String {
        let mut sql = self.sql.to_owned();
        self.marks.iter().for_each(|mark| {
            sql.replace_range(mark.range.clone(), &format!("(0){}", " ".repeat(mark.range.len() - 3)))
        });
        sql
    }

    pub fn check(&self, declared: &[&str]) -> Result<()> {
        if let Some(mark) = self.marks.iter().find(|mark| !declared.contains(&mark.name.as_str())) {
            let error = Error::new(Code::InvalidSql, format!("There is no parameter {:.60}.", mark.name));
            return Err(error
                .with_hint("Add it to the workflow's parameters.")
                .within(self.sql, mark.range.start));
        }
        for token in self.tokens.iter().filter(|token| self.sql[(*token).clone()].ends_with('\'')) {
            let text = self.sql[token.clone()].replace(' ', "");
            if let Some(name) = declared.iter().find(|name| text.contains(&format!("{{{{{name}}}}}"))) {
                let error = Error::new(
                    Code::InvalidSql,
                    format!("{{{{{name}}}}} is inside quotes, where it is only text."),
                );
                return Err(error
                    .with_hint(format!(
                        "Leave the quotes out. To join it to other text, write '%' || {{{{{name}}}}}."
                    ))
                    .within(self.sql, token.start));
            }
        }
        Ok(())
    }

    /// All of `operand [NOT] IN ({{name}})`, and whether the brackets are there.
    fn membership(&self, mark: &Mark) -> Option<(Range<usize>, bool)> {
        let is_bracketed = self.is(mark.tokens.start.wrapping_sub(1), "(") && self.is(mark.tokens.end, ")");
        let keyword =
            mark.tokens.start.checked_sub(1 + usize::from(is_bracketed)).filter(|at| self.is(*at, "IN"))?;
        let operand_end = keyword - usize::from(self.is(keyword.wrapping_sub(1), "NOT"));
        let (mut start, mut depth) = (operand_end, 0);
        while let Some(at) = start
            .checked_sub(1)
            .filter(|at| depth > 0 || !BEFORE_OPERAND.iter().any(|word| self.is(*at, word)))
        {
            let is_any = |words: [&str; 3]| i32::from(words.iter().any(|word| self.is(at, word)));
            depth += is_any([")", "]", "END"]) - is_any(["(", "[", "CASE"]);
            start = at;
        }
        let has_operand = start < operand_end;
        let (mut first, mut last) = (start, mark.tokens.end - usize::from(!is_bracketed));
        // `NOT (a IN …)` is the same condition as `a NOT IN …`.
        while self.is(start.wrapping_sub(1), "(") && self.is(last + 1 + (first - start), ")") {
            start -= 1;
        }
        if self.is(start.wrapping_sub(1), "NOT") {
            (first, last) = (start - 1, last + (first - start));
        }
        has_operand.then(|| (self.tokens[first].start..self.tokens[last].end, is_bracketed))
    }

    /// `placeholder` gets a parameter and the place of one of its values, in the order of the text.
    pub fn edits<'b>(
        &self,
        bound: impl Fn(&str) -> Result<&'b Bound>,
        mut placeholder: impl FnMut(&Bound, Option<usize>) -> String,
    ) -> Result<Vec<Edit>> {
        let (mut edits, mut open) = (Vec::<Edit>::new(), Vec::new());
        for mark in &self.marks {
            let (parameter, next) = (bound(&mark.name)?, mark.tokens.end);
            let last = next + 1 + usize::from(self.is(next + 1, "NOT"));
            let starts_operand =
                BEFORE_OPERAND.iter().any(|word| self.is(mark.tokens.start.wrapping_sub(1), word));
            if starts_operand && self.is(next, "IS") && self.is(last, "NULL") {
                // A database cannot tell the type of a placeholder that is only tested for NULL.
                let holds = parameter.values.is_empty() == (last == next + 1);
                edits.push((mark.range.start..self.tokens[last].end, format!(" 1 = {} ", u8::from(holds))));
            } else if !parameter.is_list {
                open.push((mark, parameter, true));
            } else {
                let (whole, is_bracketed) = self.membership(mark).ok_or_else(|| {
                    let message = format!(
                        "{0} has several values, so it belongs in a condition like: column IN ({{{{{0}}}}})",
                        mark.name
                    );
                    Error::new(Code::InvalidSql, message).within(self.sql, mark.range.start)
                })?;
                match parameter.values.is_empty() {
                    true => edits.push((whole, " 1 = 1 ".into())),
                    false => open.push((mark, parameter, is_bracketed)),
                }
            }
        }
        open.retain(|(mark, ..)| !edits.iter().any(|(range, _)| range.contains(&mark.range.start)));
        for (mark, parameter, stands_alone) in open {
            let places: Vec<_> =
                (0..parameter.values.len()).map(|at| placeholder(parameter, Some(at))).collect();
            let list = if places.is_empty() { placeholder(parameter, None) } else { places.join(", ") };
            edits.push((
                mark.range.clone(),
                if stands_alone { format!(" {list} ") } else { format!("({list})") },
            ));
        }
        Ok(edits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connectors::sql::{Dialect, ParamKind};

    fn filled(sql: &str, is_list: bool, values: &[&str]) -> Result<String> {
        let bound = Bound {
            name: "x".into(),
            values: values.iter().map(|value| value.to_string()).collect(),
            kind: ParamKind::Text,
            is_list,
        };
        let template = Template::new(sql, Dialect::STANDARD.token_ranges(sql)?);
        template.check(&["x"])?;
        let edits = template.edits(|_| Ok(&bound), |_, at| at.map_or("NULL".into(), |_| "?".into()))?;
        Ok(edited(sql, edits).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn puts_placeholders_only_where_values_stand() {
        let cases: [(&str, bool, &[&str], &str); 10] = [
            ("WHERE NOT a IN ({{x}}) AND NOT ((b IN {{x}}))", true, &[], "WHERE 1 = 1 AND 1 = 1"),
            ("WHERE NOT (a IN ({{x}}))", true, &["1"], "WHERE NOT (a IN ( ? ))"),
            (
                "a = {{x}} /* {{x}} */ AND \"{{x}}\" > {{ X }}",
                false,
                &["1"],
                "a = ? /* {{x}} */ AND \"{{x}}\" > ?",
            ),
            ("({{x}} IS NULL OR a = {{x}})", false, &[], "( 1 = 1 OR a = NULL )"),
            ("WHERE {{x}} IS NOT NULL", true, &[], "WHERE 1 = 0"),
            ("WHERE é IN ({{x}})", true, &["1", "2"], "WHERE é IN ( ?, ? )"),
            ("WHERE a IN {{x}}", true, &["1", "2"], "WHERE a IN (?, ?)"),
            ("WHERE b AND lower(t.a, 1) || c NOT IN ({{x}}) OR d", true, &[], "WHERE b AND 1 = 1 OR d"),
            ("ON (CASE WHEN a OR b THEN c END IN {{x}})", true, &[], "ON ( 1 = 1 )"),
            ("WHERE (a IN ({{x}})) IN ({{x}})", true, &[], "WHERE 1 = 1"),
        ];
        for (sql, is_list, values, expected) in cases {
            assert_eq!(filled(sql, is_list, values).unwrap(), expected);
        }
        for (sql, is_list) in [
            ("a = '{{x}}'", false),
            ("a LIKE '%{{ x }}%'", false),
            ("a = {{y}}", false),
            ("a = {{x}}", true),
            ("IN {{x}}", true),
        ] {
            assert_eq!(filled(sql, is_list, &["1"]).unwrap_err().code, Code::InvalidSql, "{sql}");
        }
    }
}

//! Words the outcome of reading: the report, and the refusals for open questions and lost values.

use super::cells::{Place, shorten};
use super::design::Design;
use super::infer::{self, Losses, Reading};
use super::pass::Totals;
use super::readers::Source;
use super::{ColumnReport, Loss, LostValue, QuestionKind, Report, Request, sql_type};
use crate::error::{Code, Error, Result};

const MOST_NOTES: usize = 30;

fn locate(request: &Request, place: Place) -> String {
    match request.files {
        [_] => format!("line {}", place.line),
        files => format!("{}, line {}", files[place.file].name, place.line),
    }
}

pub fn refuse_questions(request: &Request, design: &Design) -> Result<()> {
    let (mut sentences, mut hints, mut first_line) = (Vec::new(), Vec::new(), None);
    for (slot, plan) in design.slots.iter().zip(&design.plans).filter(|(slot, _)| !slot.options.skip) {
        let Some((question, place)) = infer::question(plan) else { continue };
        let (what, flag, first, second) = match question.about {
            QuestionKind::DateOrder => {
                ("the order of day and month", "--date-order", "day-first", "month-first")
            }
            QuestionKind::DecimalMark => ("the decimal mark", "--decimal-mark", "point", "comma"),
        };
        sentences.push(format!(
            "Column `{}` does not show {what}: “{}” ({}) could be {} or {}.",
            slot.key,
            question.example,
            locate(request, place),
            question.first_reading,
            question.second_reading,
        ));
        if !hints.iter().any(|hint: &String| hint.contains(flag)) {
            hints.push(format!(
                "Give {flag} {first} or {flag} {second} ({flag} {}={first} for one column).",
                slot.key
            ));
        }
        first_line.get_or_insert(place.line);
    }
    let Some(line) = first_line else { return Ok(()) };
    Err(Error::new(Code::AmbiguousValues, sentences.join(" ")).with_hint(hints.join(" ")).at(line, None))
}

pub fn refuse_losses(request: &Request, design: &Design, totals: &Totals) -> Result<()> {
    let (mut sentences, mut first) = (Vec::new(), None);
    for ((slot, plan), losses) in design.slots.iter().zip(&design.plans).zip(&totals.losses) {
        let Some(earliest) =
            losses.examples.first().filter(|_| !slot.options.skip && !slot.options.accept_loss)
        else {
            continue;
        };
        let examples = losses.examples.iter().take(3);
        let examples: Vec<_> =
            examples.map(|lost| format!("“{}” ({})", lost.value, locate(request, lost.place))).collect();
        let count = if losses.count == 1 { "1 value".into() } else { format!("{} values", losses.count) };
        let mut stored = sql_type(&plan.reading.data_type());
        if let Reading::Number(number) = &plan.reading {
            stored.extend(number.currency.as_ref().map(|currency| format!(" in {currency}")));
        }
        let (name, examples) = (&slot.name, examples.join(", "));
        let more = if losses.count > 3 { " and more" } else { "" };
        sentences
            .push(format!("Column `{name}` would lose {count} that {stored} cannot hold: {examples}{more}."));
        first.get_or_insert((&slot.key, earliest.place.line));
    }
    let Some((key, line)) = first else { return Ok(()) };
    let hint = format!(
        "Choose another type with --type {key}=TYPE, or let them become NULL with --accept-loss {key}."
    );
    Err(Error::new(Code::ValuesWouldBeLost, sentences.join(" ")).with_hint(hint).at(line, None))
}

pub struct Summary<'a> {
    pub request: &'a Request<'a>,
    pub sources: &'a [Box<dyn Source + 'a>],
    pub design: &'a Design<'a>,
    pub totals: &'a Totals,
}

impl Summary<'_> {
    /// `footer_notes` has each file's notes about its last rows.
    pub fn report(&self, footer_notes: Vec<Vec<String>>, footer_left_out: bool) -> Result<Report> {
        let facts = self.sources[0].facts();
        Ok(Report {
            format: self.sources[0].format(),
            delimiter: facts.delimiter,
            encoding: facts.encoding,
            sheets: facts.sheets,
            sheet: facts.sheet,
            header_row: facts.header_row,
            top_rows: facts.top_rows,
            columns: (0..self.design.slots.len()).map(|index| self.column(index)).collect::<Result<_>>()?,
            sample: self.totals.sample.clone(),
            rows: self.totals.rows,
            bad_row_count: self.totals.rejects.count,
            bad_rows: self.totals.rejects.first.clone(),
            footer_left_out,
            notes: self.notes(footer_notes),
        })
    }

    fn column(&self, index: usize) -> Result<ColumnReport> {
        let (slot, plan, nulls) =
            (&self.design.slots[index], &self.design.plans[index], self.totals.nulls[index]);
        let (filled, surroundings) = (self.totals.rows - nulls, &self.design.surroundings);
        let (column, inferred) =
            infer::describe(slot.subject(), &slot.label, &plan.reading, filled, surroundings)?;
        let question = infer::question(plan).map(|(question, _)| question);
        let (date_order, decimal_mark) = match &plan.reading {
            _ if plan.fork.is_none() || question.is_some() => (None, None),
            Reading::Moment(moment) => (Some(moment.order), None),
            Reading::Number(number) => (None, Some(number.mark)),
            _ => (None, None),
        };
        let Losses { count, examples } = &self.totals.losses[index];
        let examples =
            examples.iter().map(|lost| LostValue { line: lost.place.line, value: lost.value.clone() });
        let skipped = slot.options.skip;
        Ok(ColumnReport {
            key: slot.key.clone(),
            column,
            inferred,
            skipped,
            nulls,
            is_empty: slot.subject().evidence.values() == 0,
            date_order,
            decimal_mark,
            question: question.filter(|_| !skipped),
            loss: (*count > 0 && !skipped).then(|| Loss { count: *count, examples: examples.collect() }),
        })
    }

    fn notes(&self, footer_notes: Vec<Vec<String>>) -> Vec<String> {
        let mut notes = Vec::new();
        for ((source, footer), file) in self.sources.iter().zip(footer_notes).zip(self.request.files) {
            let prefix = if self.sources.len() > 1 { format!("{}: ", file.name) } else { String::new() };
            notes.extend(source.facts().notes.iter().chain(&footer).map(|note| format!("{prefix}{note}")));
        }
        let mut trimmed = Vec::new();
        for (slot, plan) in
            self.design.slots.iter().zip(&self.design.plans).filter(|(slot, _)| !slot.options.skip)
        {
            notes.extend(infer::notes(slot.subject(), plan, &|place| locate(self.request, place)));
            if slot.subject().evidence.trimmed && plan.reading == (Reading::Text { trim: true }) {
                trimmed.push(format!("`{}`", slot.name));
            }
        }
        if !trimmed.is_empty() {
            let columns = shorten(&trimmed.join(", "), 200);
            notes.push(format!(
                "Spaces around values were removed in {columns}. Choosing the text type keeps them."
            ));
        }
        if notes.len() > MOST_NOTES {
            let more = notes.split_off(MOST_NOTES - 1).len();
            notes.push(format!("There are {more} more notes like these."));
        }
        notes
    }
}

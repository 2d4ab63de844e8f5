//! What is known of one version of a file: from its footer or its first rows, or from reading all of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::grouping::Names;
use super::layout::FileFormat;
use crate::connectors::stores::Type;
use crate::error::{Code, Error, ErrorDetail, Result};
use crate::ingest::{self, Column, DateOrder, DecimalMark, QuestionKind, Report};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Field {
    pub column: Column,
    pub kind: Type,
    /// It holds only blanks and words like NA, so it is text for want of anything else.
    pub is_empty: bool,
    /// How its values were read, where that made a difference.
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    /// What it would take to make more than text of it.
    pub open: Option<QuestionKind>,
}

/// A file's columns. Files with the same share one.
#[derive(Debug, Default)]
pub(super) struct Shape {
    pub fields: Vec<Field>,
    pub names: Names,
}

/// A column that stays text until someone says how to read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OpenColumn {
    pub column: String,
    pub about: QuestionKind,
    /// Why, as a sentence.
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Facts {
    /// As its bytes have it.
    pub format: FileFormat,
    #[serde(skip)]
    pub shape: Arc<Shape>,
    pub rows: Option<u64>,
    /// Its types could still change when every row is read.
    pub is_provisional: bool,
    /// DuckDB reads it as it is.
    pub is_direct: bool,
    /// Of delimited text: the row that was taken for its header, or 0 for none.
    pub header_row: Option<u64>,
    /// How it was read.
    pub notes: Vec<String>,
    /// What every result from it has to say.
    pub warnings: Vec<String>,
    pub open: Vec<OpenColumn>,
    pub problem: Option<ErrorDetail>,
}

impl Shape {
    pub fn new(fields: Vec<Field>) -> Arc<Self> {
        Arc::new(Self { names: fields.iter().map(|field| field.column.name.clone()).collect(), fields })
    }
}

impl Field {
    pub fn new(name: String, label: String, kind: Type) -> Self {
        let sql_type = kind.to_string();
        let meaning = ingest::column_type_of(&name, &sql_type);
        let column = Column { name, label, kind: meaning, sql_type, currency: None, location: None };
        Self { column, is_empty: kind == Type::Null, kind, date_order: None, decimal_mark: None, open: None }
    }

    /// Named as the columns of an upload would be.
    pub fn all(columns: Vec<(String, Type)>) -> Vec<Self> {
        let names = ingest::unique_names(columns.iter().map(|(label, _)| label.as_str()));
        names.into_iter().zip(columns).map(|(name, (label, kind))| Self::new(name, label, kind)).collect()
    }
}

impl Facts {
    pub fn new(format: FileFormat, fields: Vec<Field>, rows: Option<u64>) -> Self {
        let (header_row, notes, warnings, open, problem) = Default::default();
        Self {
            format,
            shape: Shape::new(fields),
            rows,
            is_provisional: false,
            is_direct: false,
            header_row,
            notes,
            warnings,
            open,
            problem,
        }
    }

    pub fn failed(format: FileFormat, error: Error) -> Self {
        // Its line would be taken for one of the SQL.
        let problem = ErrorDetail { line: None, column: None, ..error.into_detail() };
        Self { problem: Some(problem), ..Self::new(format, Vec::new(), None) }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.format, FileFormat::Csv | FileFormat::Json)
    }

    /// None if it is unreadable or has no columns.
    pub fn names(&self) -> Option<&Names> {
        Some(&self.shape.names).filter(|names| !names.is_empty())
    }

    /// Of a text file, from what reading it as an upload gave.
    pub fn of_text(key: &str, report: Result<Report>) -> Result<Self> {
        let report = match report {
            // Writers leave such files for partitions without rows.
            Err(error)
                if error.code == Code::BadFile && error.message.starts_with(&format!("{key} is empty")) =>
            {
                return Ok(Self::new(FileFormat::Csv, Vec::new(), Some(0)));
            }
            Err(error)
                if error.hint.as_ref().is_some_and(|hint| hint.contains("--") || hint.contains("import")) =>
            {
                return Err(error
                    .with_hint("Mend the file, or have the source's owner change how the table is read."));
            }
            report => report?,
        };
        let (mut fields, mut open) = (Vec::new(), Vec::<OpenColumn>::new());
        for found in report.columns.into_iter().filter(|column| !column.skipped) {
            let (column, question) = (found.column, found.question);
            open.extend(question.as_ref().map(|question| OpenColumn {
                column: column.name.clone(),
                about: question.about,
                message: format!(
                    "Column `{}` is text until someone chooses how to read it: “{}” ({key}, line {}) could be {} or {}.",
                    column.name, question.example, question.line, question.first_reading, question.second_reading
                ),
            }));
            fields.push(Field {
                kind: ingest::arrow_type(&column.sql_type).map_or_else(Type::text, |kind| Type::of(&kind)),
                is_empty: found.is_empty && column.sql_type == "VARCHAR",
                date_order: found.date_order,
                decimal_mark: found.decimal_mark,
                open: question.map(|question| question.about),
                column,
            });
        }
        // The reader knows no reason for the text that it was told to leave.
        let is_about_open = |note: &&String| {
            open.iter().any(|open| note.starts_with(&format!("Column `{}` is text", open.column)))
        };
        let notes =
            report.notes.iter().filter(|note| !is_about_open(note)).map(|note| format!("{key}: {note}"));
        let (footer, notes): (Vec<_>, Vec<_>) =
            notes.partition(|note| report.footer_left_out && note.ends_with(" left out."));
        let bad_rows = report.bad_rows.first().map(|first| {
            let rows = crate::datasets::count(report.bad_row_count, "bad row");
            format!("{key}: {rows} left out, the first on line {}: {}.", first.line, first.reason)
        });
        let format = if report.format == ingest::Format::Json { FileFormat::Json } else { FileFormat::Csv };
        let warnings = footer.into_iter().chain(bad_rows).collect();
        Ok(Self {
            header_row: report.header_row,
            notes,
            warnings,
            open,
            ..Self::new(format, fields, Some(report.rows))
        })
    }
}

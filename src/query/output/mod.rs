//! Encodes a result, batch by batch, in each format that Tarn hands out.

mod cells;
mod columnar;
mod csv;
mod json;
mod table;
mod time;
mod xlsx;

use std::io::Write;
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, SchemaRef};
use chrono_tz::Tz;
use serde::Deserialize;
use utoipa::ToSchema;

pub use json::JsonResult;
pub use table::printable;

use crate::engine::SQL_TYPE_KEY;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ExportFormat)]
pub enum Format {
    Csv,
    Xlsx,
    Parquet,
    Json,
    /// CSV in which text that starts like a formula is left as it is. Not for spreadsheets.
    RawCsv,
    #[serde(skip)]
    Arrow,
    #[serde(skip)]
    Table,
}

impl Format {
    pub fn from_extension(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?.to_lowercase();
        [Self::Csv, Self::Xlsx, Self::Parquet, Self::Json]
            .into_iter()
            .find(|format| format.extension() == extension)
    }

    pub fn extension(self) -> &'static str {
        self.names().0
    }

    pub fn media_type(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Csv | Self::RawCsv => ("csv", "text/csv; charset=utf-8"),
            Self::Xlsx => ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
            Self::Parquet => ("parquet", "application/vnd.apache.parquet"),
            Self::Json => ("json", "application/json"),
            Self::Arrow => ("arrows", "application/vnd.apache.arrow.stream"),
            Self::Table => ("txt", "text/plain; charset=utf-8"),
        }
    }
}

/// How much of a result there is, and whether all of it was written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// None where the rows past the cap were not counted.
    pub total_rows: Option<u64>,
    pub truncated: bool,
}

pub(super) trait Encoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;
    fn finish(self: Box<Self>, extent: Extent) -> Result<()>;
}

pub type Output<'a> = &'a mut (dyn Write + Send);

/// `scratch` is a folder for temporary files.
pub(super) fn encoder<'a>(
    format: Format,
    schema: &SchemaRef,
    zone: Tz,
    scratch: &Path,
    out: Output<'a>,
) -> Result<Box<dyn Encoder + 'a>> {
    Ok(match format {
        Format::Csv | Format::RawCsv => Box::new(csv::Csv::new(schema, zone, format == Format::Csv, out)?),
        Format::Xlsx => Box::new(xlsx::Xlsx::new(schema, zone, scratch, out)?),
        Format::Parquet => Box::new(columnar::Parquet::new(schema, out)?),
        Format::Json => Box::new(json::Json::new(schema, zone, out)?),
        Format::Arrow => Box::new(arrow::ipc::writer::StreamWriter::try_new(out, schema)?),
        Format::Table if schema.fields().last().is_some_and(|field| field.name() == "explain_value") => {
            Box::new(table::Plan(out))
        }
        Format::Table => Box::new(table::Table::new(schema, zone, out)),
    })
}

/// The key of a result's metadata that holds its notes, as a JSON list.
const NOTES_KEY: &str = "tarn:notes";

pub(super) fn with_notes(schema: &SchemaRef, progress: &crate::progress::Progress) -> SchemaRef {
    match progress.notes() {
        notes if notes.is_empty() => schema.clone(),
        notes => schema
            .as_ref()
            .clone()
            .with_metadata([(NOTES_KEY.to_owned(), serde_json::json!(notes).to_string())])
            .into(),
    }
}

pub fn sql_type(field: &Field) -> &str {
    field.metadata().get(SQL_TYPE_KEY).map_or("", |name| name.as_str())
}

/// Encodes rows that come from Tarn's own state. The first batch gives the columns.
pub fn write_batches(
    format: Format,
    batches: impl IntoIterator<Item = Result<RecordBatch>>,
    scratch: &Path,
    out: Output,
) -> Result<()> {
    let mut batches = batches.into_iter();
    let Some(first) = batches.next().transpose()? else { return Ok(()) };
    let (mut encoder, mut total_rows) = (encoder(format, first.schema_ref(), Tz::UTC, scratch, out)?, 0);
    for batch in std::iter::once(Ok(first)).chain(batches) {
        let batch = batch?;
        total_rows += batch.num_rows() as u64;
        encoder.write(&batch)?;
    }
    encoder.finish(Extent { total_rows: Some(total_rows), truncated: false })
}

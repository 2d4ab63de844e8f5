//! Turns files into typed Arrow batches. Every row has a say in its column's type, and what a file
//! cannot settle is asked, never guessed.

mod cells;
mod column;
mod design;
mod dictionary;
mod footer;
mod import;
mod infer;
mod locale;
mod naming;
mod options;
mod pass;
mod readers;
mod rejects;
mod report;
mod sql_types;
mod summary;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

pub use column::{Column, ColumnType, LocationKind};
pub use dictionary::dictionary;
pub use infer::column_type_of;
pub use locale::check_locale;
pub use naming::{snake_case, unique_names};
pub use options::{ColumnOptions, DateOrder, DecimalMark, Format, ReadOptions};
pub use report::{BadRow, ColumnReport, Loss, LostValue, Question, QuestionKind, Report, TopRow};
pub use sql_types::{arrow_type, sql_type, storable};

use self::import::Import;
use crate::config::Config;
use crate::error::Result;
use crate::progress::Progress;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct SourceFile {
    pub path: PathBuf,
    /// The name that the user knows the file by.
    pub name: String,
}

pub struct Request<'a> {
    /// One table, in one or more files with the same columns.
    pub files: &'a [SourceFile],
    pub options: &'a ReadOptions,
    /// Columns that these rows will join. One of the same name keeps its type or widens it without
    /// loss; values that fit neither are a `Loss`.
    pub existing: &'a [Column],
    pub config: &'a Config,
    /// A folder for temporary files.
    pub scratch: &'a Path,
    pub progress: &'a Progress,
}

/// Receives a table from any number of threads.
pub trait Sink: Sync {
    /// Starts the table, dropping whatever was written before: a late value can widen a column.
    fn begin(&self, schema: SchemaRef) -> Result<()>;
    /// Takes a run of rows. The table's order is that of `position`, which may have gaps.
    fn write(&self, position: u64, batches: &[RecordBatch]) -> Result<()>;
}

/// Reads every row and stores none. Questions, losses and bad rows are reported, not errors.
pub fn preview(request: &Request) -> Result<Report> {
    Import { request, output: None, chunk_size: None }.run()
}

/// Reads every row into `sink`. Skipped rows are written to `rejects` as CSV, if there are any.
pub fn read(request: &Request, sink: &dyn Sink, rejects: &Path) -> Result<Report> {
    Import { request, output: Some((sink, rejects)), chunk_size: None }.run()
}

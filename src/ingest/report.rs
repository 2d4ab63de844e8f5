//! What reading a file found, from all of its rows.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Column, ColumnType, DateOrder, DecimalMark, Format};

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = FileReport)]
pub struct Report {
    pub format: Format,
    pub delimiter: Option<String>,
    pub encoding: Option<String>,
    pub sheets: Vec<String>,
    pub sheet: Option<String>,
    /// The row taken as the header, from 1; 0 for none; null for formats that name their own columns.
    pub header_row: Option<u64>,
    /// The file's first rows as they stand, for picking another header.
    pub top_rows: Vec<TopRow>,
    /// Every column of the file, skipped ones too.
    pub columns: Vec<ColumnReport>,
    /// The first rows as they will be stored, one text for each of `columns`. Empty after an import.
    pub sample: Vec<Vec<Option<String>>>,
    pub rows: u64,
    pub bad_row_count: u64,
    /// The first of the bad rows.
    pub bad_rows: Vec<BadRow>,
    /// Whether last rows were left out as a total or a remark. `keep_footer` keeps them.
    pub footer_left_out: bool,
    /// What the user should know about how the file was read, in sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TopRow {
    /// The value of `header_row` that picks this row.
    pub number: u64,
    pub cells: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ColumnReport {
    /// This column's key in `ReadOptions.columns`.
    pub key: String,
    pub column: Column,
    /// The type that the values alone suggest.
    pub inferred: ColumnType,
    pub skipped: bool,
    pub nulls: u64,
    /// It holds only blanks and words like NA.
    #[serde(skip)]
    pub is_empty: bool,
    /// The order that day and month were read in, where the column has such dates.
    pub date_order: Option<DateOrder>,
    /// The mark that numbers were read with, where any of them has a separator.
    pub decimal_mark: Option<DecimalMark>,
    /// Blocks the import until it is answered.
    pub question: Option<Question>,
    /// Blocks the import until it is accepted.
    pub loss: Option<Loss>,
}

/// Something that the file cannot settle.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Question {
    pub about: QuestionKind,
    /// A value from the file.
    pub example: String,
    pub line: u64,
    /// What the example means day first, or with a decimal point.
    pub first_reading: String,
    /// What it means month first, or with a decimal comma.
    pub second_reading: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    DateOrder,
    DecimalMark,
}

/// Values that do not fit a column's chosen type.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Loss {
    pub count: u64,
    pub examples: Vec<LostValue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct LostValue {
    pub line: u64,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BadRow {
    pub file: String,
    pub line: u64,
    pub reason: String,
    pub text: String,
}

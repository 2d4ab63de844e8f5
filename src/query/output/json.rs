//! The JSON form of a result, which the API and `--format json` share.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use chrono_tz::Tz;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Encoder, Extent, Output, cells, sql_type};
use crate::error::Result;

/// Describes what `Json` streams.
#[derive(ToSchema)]
#[schema(as = QueryResult)]
pub struct JsonResult {
    pub columns: Vec<ResultColumn>,
    /// Decimals, and integers beyond 2^53, are strings.
    pub rows: Vec<Vec<serde_json::Value>>,
    /// Null for a truncated result from a connection. `/query/count` gives it.
    #[schema(required)]
    pub total_rows: Option<u64>,
    pub truncated: bool,
    /// How files were read, where that bears on the result. Arrow has them in its metadata, as `tarn:notes`.
    #[schema(nullable = false)]
    pub notes: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
pub struct ResultColumn {
    name: String,
    /// As DuckDB spells it.
    r#type: String,
}

pub struct Json<'a> {
    out: Output<'a>,
    zone: Tz,
    buffer: Vec<u8>,
    has_rows: bool,
}

impl<'a> Json<'a> {
    pub fn new(schema: &Schema, zone: Tz, out: Output<'a>) -> Result<Self> {
        let columns = schema
            .fields()
            .iter()
            .map(|f| ResultColumn { name: f.name().clone(), r#type: sql_type(f).into() });
        let notes = schema
            .metadata()
            .get(super::NOTES_KEY)
            .map(|notes| format!(r#""notes":{notes},"#))
            .unwrap_or_default();
        write!(
            out,
            r#"{{{notes}"columns":{},"rows":["#,
            serde_json::to_string(&columns.collect::<Vec<_>>())?
        )?;
        Ok(Self { out, zone, buffer: Vec::new(), has_rows: false })
    }
}

impl Encoder for Json<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let writers: Vec<_> =
            columns.map(|(field, array)| cells::json(array, sql_type(field), self.zone)).collect();
        self.buffer.clear();
        for row in 0..batch.num_rows() {
            if std::mem::replace(&mut self.has_rows, true) {
                self.buffer.push(b',');
            }
            cells::joined(b"[]", 0..writers.len(), &mut self.buffer, |column, out| writers[column](row, out));
        }
        Ok(self.out.write_all(&self.buffer)?)
    }

    fn finish(self: Box<Self>, Extent { total_rows, truncated }: Extent) -> Result<()> {
        let total_rows = serde_json::json!(total_rows);
        Ok(writeln!(self.out, r#"],"total_rows":{total_rows},"truncated":{truncated}}}"#)?)
    }
}

//! Gives a result in types that Arrow carries faithfully. It would drop the offset of a TIMETZ, overflow
//! a UHUGEINT or a long INTERVAL, and leave others opaque, so DuckDB spells those as text.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};

use super::output::sql_type;
use crate::engine::{Rows, Session, Statement};
use crate::error::Result;

const AS_TEXT: &[&str] =
    &["UHUGEINT", "BIGNUM", "BIT", "INTERVAL", "ENUM", "UNION", "VARIANT", "GEOMETRY", "TYPE"];

pub struct Portable<'a> {
    rows: Rows<'a>,
    /// The statement's own column names and SQL types.
    pub schema: SchemaRef,
}

pub(super) fn needs_text(name: &str) -> bool {
    // The even pieces are outside the quotes around member names.
    let mut words =
        name.split('"').step_by(2).flat_map(|piece| piece.split(|c: char| !c.is_alphanumeric() && c != '_'));
    name.contains("TIME WITH TIME ZONE") || words.any(|word| AS_TEXT.contains(&word))
}

impl<'a> Portable<'a> {
    pub fn start(session: &'a Session, statement: &'a Statement) -> Result<Self> {
        let rows = session.run(statement)?;
        let schema = rows.schema().clone();
        if !schema.fields().iter().any(|field| needs_text(sql_type(field))) {
            return Ok(Self { rows, schema });
        }
        drop(rows);
        let columns = schema.fields().iter().zip(1..).map(|(field, at)| match needs_text(sql_type(field)) {
            true => format!("CAST(#{at} AS VARCHAR)"),
            false => format!("#{at}"),
        });
        let rows = session.run_within(
            &format!("SELECT {} FROM", columns.collect::<Vec<_>>().join(", ")),
            statement,
            "",
        )?;
        let fields = schema.fields().iter().zip(rows.schema().fields());
        let fields =
            fields.map(|(field, cast)| field.as_ref().clone().with_data_type(cast.data_type().clone()));
        Ok(Self { schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())), rows })
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let batch = self.rows.next_batch()?;
        Ok(batch
            .map(|batch| RecordBatch::try_new(self.schema.clone(), batch.columns().to_vec()))
            .transpose()?)
    }
}

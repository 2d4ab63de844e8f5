//! Turns DuckDB's errors into Tarn's, with the line and column where it names one.

use serde_json::Value;

use super::duck::{Fault, FaultKind};
use super::files;
use crate::error::{Code, Error};

impl Fault {
    /// Whether the instance that raised it can no longer be trusted.
    pub fn is_fatal(&self) -> bool {
        use FaultKind::*;
        matches!(self.kind, DUCKDB_V2_ERROR_RUNTIME_INTERNAL | DUCKDB_V2_ERROR_RUNTIME_FATAL)
    }

    /// `sql` is the user's text, and `shift` the number of bytes that Tarn put in front of it.
    pub fn explain(self, sql: &str, shift: usize) -> Error {
        use FaultKind::*;
        let details: Value = serde_json::from_str(&self.text).unwrap_or_default();
        let message = details["exception_message"].as_str().unwrap_or(&self.text);
        let message = message.split("\n\nStack Trace").next().unwrap_or_default().trim();
        let error = match self.kind {
            DUCKDB_V2_ERROR_RUNTIME_INTERRUPT => return Error::cancelled(),
            DUCKDB_V2_ERROR_RESOURCE_OUT_OF_MEMORY => {
                return Error::new(Code::OutOfMemory, "The query needs more memory than it may use.").with_hint(
                    "Select fewer rows or columns, or have an operator raise `query.memory` or `query.max_spill`.",
                );
            }
            _ if message.contains("No space left on device") && details["exception_type"] == "IO" => {
                return std::io::Error::from(std::io::ErrorKind::StorageFull).into();
            }
            DUCKDB_V2_ERROR_QUERY_PARSER
            | DUCKDB_V2_ERROR_QUERY_SYNTAX
            | DUCKDB_V2_ERROR_QUERY_BINDER
            | DUCKDB_V2_ERROR_DATABASE_CATALOG => Error::new(Code::InvalidSql, message),
            DUCKDB_V2_ERROR_CONFIGURATION_PERMISSION => Error::new(Code::SqlNotAllowed, message),
            DUCKDB_V2_ERROR_IO_GENERAL | DUCKDB_V2_ERROR_DATABASE_SERIALIZATION => damaged(message),
            _ if details["exception_type"] == "Data Corruption" => damaged(message),
            _ if message.contains(files::PREFIX) && !sql.contains(files::PREFIX) => damaged(message),
            _ => Error::new(Code::QueryFailed, message),
        };
        let position = details["position"].as_str().and_then(|text| text.parse::<usize>().ok());
        match position.and_then(|position| position.checked_sub(shift)) {
            Some(offset) => error.within(sql, offset),
            None => error,
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.explain("", usize::MAX)
    }
}

fn damaged(message: &str) -> Error {
    Error::new(
        Code::DamagedData,
        format!("A stored file cannot be read: {}", message.replace(files::PREFIX, "")),
    )
    .with_hint("`tarn doctor` says what is wrong with it. Restore an earlier version of the table, or import it again.")
}

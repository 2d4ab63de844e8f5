//! Oracle, through the REST-enabled SQL service of ORDS. That has no read-only mode and no cancel, and runs
//! the query again for each page. So a result of several pages carries a count and a checksum of the whole,
//! and the rows that arrive must add up to them.

mod script;

use std::collections::HashMap;

use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::api::{Api, malformed, refusal};
use super::builder::scaled;
use super::statement::{escaped, once, parse, raw_text, text_or_hex};
use super::{Dialect, Kind, Query, RemoteColumn, RemoteTable, Rows, Source, tables_from};
use crate::connectors::{Connector, Driver, Field, Settings, Wait};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "oracle",
    title: "Oracle (ORDS)",
    fields: &[
        Field::required("base_url", "ORDS URL")
            .address()
            .help("Such as https://host:8443/ords, with REST-enabled SQL turned on."),
        Field::required("schema_alias", "Schema alias")
            .address()
            .help("The name under which the schema is REST-enabled."),
        Field::USERNAME,
        Field::required("password", "Password").secret(),
        Field::SSL,
        Field::CA,
    ],
    presets: &[],
    tested_on_real_server: false,
    driver: Driver::Database(&DIALECT, open),
};

static DIALECT: Dialect = Dialect {
    tokenizer: || Box::new(sqlparser::dialect::OracleDialect {}),
    // WITH can declare PL/SQL.
    writing_words: &["FUNCTION", "PROCEDURE"],
    ping: "SELECT 1 FROM dual",
    ..Dialect::STANDARD
};

const TABLES: &str =
    "SELECT c.owner, c.table_name, NVL2(v.view_name, 'view', 'table') AS kind, c.column_name, c.data_type
    FROM all_tab_columns c JOIN all_users u ON u.username = c.owner
        LEFT JOIN all_views v ON v.owner = c.owner AND v.view_name = c.table_name
    WHERE u.oracle_maintained = 'N' AND c.table_name NOT LIKE 'BIN$%' ORDER BY 1, 2, c.column_id";
/// The server may allow fewer.
const PAGE_ROWS: u64 = 50_000;

struct Oracle {
    api: Api,
    address: String,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let api = Api::new(settings, settings.text("base_url"))?
        .basic_auth(settings.text("username"), settings.text("password"))?;
    Ok(Box::new(Oracle { api, address: format!("{}/_/sql", escaped(settings.text("schema_alias"))) }))
}

#[derive(Deserialize)]
struct Answer {
    items: Vec<Outcome>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    result_set: Option<Page>,
    error_code: Option<i64>,
    error_details: Option<String>,
    error_message: Option<String>,
}

/// NULL may have no key.
type Row = HashMap<String, Option<Box<RawValue>>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    metadata: Vec<Column>,
    items: Vec<Row>,
    has_more: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Column {
    column_name: String,
    json_column_name: String,
    column_type_name: String,
    #[serde(default)]
    precision: i64,
    #[serde(default)]
    scale: i64,
}

impl Page {
    fn cell(&self, row: &Row, at: usize) -> Result<Option<String>> {
        let column = self.metadata.get(at).ok_or_else(|| malformed("a page lacks a column"))?;
        row.get(&column.json_column_name).and_then(Option::as_deref).map(raw_text).transpose()
    }

    fn append(&self, row: &Row, rows: &mut Rows) -> Result<()> {
        for at in 0..rows.columns().len() {
            let is_time = matches!(rows.columns()[at].kind, Kind::Timestamp | Kind::FineTimestamp(_));
            // A year's sign is a space, unless it is before the common era.
            text_or_hex(
                rows,
                at,
                self.cell(row, at)?.as_deref().map(|text| if is_time { text.trim_start() } else { text }),
            )?;
        }
        rows.end_row()
    }
}

fn column(column: Column) -> RemoteColumn {
    let kind = match (column.column_type_name.as_str(), column.precision, column.scale) {
        ("NUMBER", 1..=18, 0) => Kind::Integer,
        ("NUMBER", precision, scale) => Kind::decimal(precision, scale),
        ("FLOAT", ..) => Kind::Number,
        ("BINARY_FLOAT", ..) => Kind::Float,
        ("BINARY_DOUBLE", ..) => Kind::Double,
        ("BOOLEAN", ..) => Kind::Boolean,
        ("RAW", ..) => Kind::Binary,
        ("DATE", ..) => Kind::Timestamp,
        (name, ..) if name.starts_with("TIMESTAMP") => Kind::FineTimestamp(name.contains("ZONE")),
        _ => Kind::Text,
    };
    RemoteColumn { name: column.column_name, remote_type: column.column_type_name, kind }
}

/// Times are spelled by the database, since ORDS would shift them by its own zone.
fn selected((column, number): (&RemoteColumn, usize)) -> String {
    let name = (DIALECT.quote)(&column.name);
    let value = match column.kind {
        Kind::Timestamp => format!("TO_CHAR({name}, 'SYYYY-MM-DD HH24:MI:SS')"),
        Kind::FineTimestamp(false) => format!("TO_CHAR({name}, 'SYYYY-MM-DD HH24:MI:SS.FF9')"),
        Kind::FineTimestamp(true) => {
            format!("TO_CHAR(SYS_EXTRACT_UTC({name}), 'SYYYY-MM-DD HH24:MI:SS.FF9\"Z\"')")
        }
        Kind::Binary => format!("RAWTOHEX({name})"),
        _ => name,
    };
    format!("{value} AS c{number}")
}

/// A column's part in its row's checksum. Oracle hashes neither objects nor whole LOBs.
fn hashed((column, number): (&RemoteColumn, usize)) -> Option<String> {
    let name = column.remote_type.as_str();
    if name.ends_with("LOB") {
        return Some(format!(
            " || ',' || ORA_HASH(DBMS_LOB.SUBSTR(c{number}, 1000, 1)) || DBMS_LOB.GETLENGTH(c{number})"
        ));
    }
    let is_scalar = !matches!(column.kind, Kind::Text)
        || ["CHAR", "INTERVAL", "ROWID"].iter().any(|word| name.contains(word) && !name.contains('.'));
    is_scalar.then(|| format!(" || ',' || ORA_HASH(c{number})"))
}

fn explain(status: StatusCode, body: &str) -> Error {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let error = refusal(status, body["message"].as_str().unwrap_or_default());
    if status == 404 {
        error.with_hint("Check the URL and the schema's alias, and that REST-enabled SQL is turned on.")
    } else {
        error
    }
}

fn unsteady() -> Error {
    Error::new(
        Code::QueryFailed,
        "ORDS runs a query again for each page, and this one's rows or their order changed in between.",
    )
    .with_hint(
        "Order it by a unique key and read it AS OF a fixed time, or raise misc.pagination.maxRows in ORDS.",
    )
}

impl Oracle {
    fn page(&self, sql: &str, query: &Query, offset: u64, limit: u64, wait: Wait) -> Result<Page> {
        let (line, binds) = script::flatten(sql, &query.params)?;
        let input = json!({"statementText": line, "offset": offset, "limit": limit, "binds": binds});
        let request = self.api.post(&self.address, "application/json", input.to_string())?;
        let answer: Answer = parse(&wait.until(once(&self.api, request, explain))?)?;
        let [outcome] =
            <[_; 1]>::try_from(answer.items).map_err(|_| malformed("it is not that of one statement"))?;
        let code = match (outcome.error_code.unwrap_or(0), outcome.error_details.or(outcome.error_message)) {
            (0, None) => return outcome.result_set.ok_or_else(|| malformed("it has no result")),
            (number, message) => (number, message.unwrap_or_else(|| format!("ORA-{number:05}"))),
        };
        Err(match code {
            (1017 | 28000 | 28001, message) => Error::remote(Code::LoginFailed, message),
            (1031 | 41900, message) => Error::remote(Code::RemoteDenied, message),
            (_, message) => Error::remote(Code::QueryFailed, message),
        })
    }

    fn read_pages(&self, select: &str, query: &Query, rows: &mut Rows) -> Result<()> {
        let hashes: String = rows.columns().iter().zip(1..).filter_map(hashed).collect();
        let sql = format!(
            "SELECT h.*, COUNT(*) OVER () AS tarn_count, SUM(tarn_hash) OVER () AS tarn_sum \
             FROM (SELECT s.*, ORA_HASH('r'{hashes}) AS tarn_hash FROM ({select}) s) h"
        );
        let (width, mut declared, mut sum) = (rows.columns().len(), None, 0i128);
        loop {
            let page = self.page(&sql, query, rows.count(), PAGE_ROWS, rows.wait)?;
            for row in &page.items {
                let number = |at| {
                    page.cell(row, width + at)?
                        .and_then(|text| scaled(&text, 0))
                        .ok_or_else(|| malformed("a row has no checksum"))
                };
                let whole = (number(1)?, number(2)?);
                if *declared.get_or_insert(whole) != whole {
                    return Err(unsteady());
                }
                sum = sum.wrapping_add(number(0)?);
                page.append(row, rows)?;
            }
            if !page.has_more || page.items.is_empty() {
                let is_whole = !page.has_more && declared.unwrap_or_default() == (rows.count().into(), sum);
                return if is_whole { Ok(()) } else { Err(unsteady()) };
            }
        }
    }
}

impl Source for Oracle {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        if !DIALECT.is_query(&query.sql) {
            return Err(Error::new(Code::SqlNotAllowed, "Only SELECT and WITH can run over ORDS."));
        }
        let sql = format!("SELECT * FROM {} WHERE 1 = 0", DIALECT.subquery(&query.sql));
        Ok(self.page(&sql, query, 0, 1, wait)?.metadata.into_iter().map(column).collect())
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        let columns = self.describe(query, rows.wait)?;
        let list: Vec<_> = columns.iter().zip(1..).map(selected).collect();
        let select = format!("SELECT {} FROM {}", list.join(", "), DIALECT.subquery(&query.sql));
        rows.begin(columns);
        // One page is one run of the query, and needs no checksum.
        let wanted = rows.limit.map_or(u64::MAX, |limit| limit.saturating_add(1));
        let page = self.page(&select, query, 0, wanted.min(PAGE_ROWS), rows.wait)?;
        if page.has_more && (page.items.len() as u64) < wanted {
            drop(page);
            return self.read_pages(&select, query, rows);
        }
        page.items.iter().try_for_each(|row| page.append(row, rows))
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        tables_from(self, TABLES, wait)
    }
}

//! Snowflake, through its SQL API with a programmatic access token. That has no read-only mode, so the
//! role's rights are the second fence.

use std::io::Read;

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use reqwest::header::CONTENT_ENCODING;
use reqwest::{Method, Response, StatusCode};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::api::{Api, malformed, pause, refusal};
use super::builder::scaled;
use super::statement::{
    self, BASE_URL, Service, check_total, escaped, host_part, parse, request_id, text_or_hex,
};
use super::{
    Dialect, Kind, Misfit, Param, ParamKind, Query, RemoteColumn, RemoteTable, Rows, Source, tables_from,
};
use crate::connectors::{Connector, Driver, Field, Settings, Wait};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "snowflake",
    title: "Snowflake",
    fields: &[
        Field::required("account", "Account").address().help("Such as myorg-myaccount."),
        Field::required("token", "Access token").secret().help("A programmatic access token."),
        Field::optional("warehouse", "Warehouse")
            .help("Names are case-sensitive here, and usually in capitals."),
        Field::required("database", "Database"),
        Field::optional("schema", "Schema"),
        Field::optional("role", "Role").help("Choose one that can only read."),
        BASE_URL,
        Field::CA,
    ],
    presets: &[],
    tested_on_real_server: false,
    driver: Driver::Database(&DIALECT, open),
};

static DIALECT: Dialect = Dialect {
    tokenizer: || Box::new(sqlparser::dialect::SnowflakeDialect {}),
    // WITH can define a procedure and call it.
    writing_words: &["PROCEDURE"],
    ..Dialect::STANDARD
};

const TABLES: &str = "SELECT c.table_schema, c.table_name, t.table_type, c.column_name, c.data_type
    FROM information_schema.columns c JOIN information_schema.tables t
        ON t.table_schema = c.table_schema AND t.table_name = c.table_name
    WHERE c.table_schema <> 'INFORMATION_SCHEMA' ORDER BY 1, 2, c.ordinal_position";
const MAX_PARTITION: u64 = 1 << 30;
const BILLION: i128 = 1_000_000_000;

struct Snowflake {
    api: Api,
    context: Value,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let account = settings.text("account").trim_start_matches("https://").trim_end_matches('/');
    let account = host_part("account", account.trim_end_matches(".snowflakecomputing.com"))?;
    let usual = format!("{}.snowflakecomputing.com", account.replace('_', "-"));
    let api = Api::new(settings, settings.optional(BASE_URL.name).unwrap_or(&usual))?
        .header("authorization", &format!("Bearer {}", settings.text("token").trim()))?
        .header("x-snowflake-authorization-token-type", "PROGRAMMATIC_ACCESS_TOKEN")?
        .header("accept", "application/json")?;
    let names = ["warehouse", "database", "schema", "role"].into_iter();
    Ok(Box::new(Snowflake {
        api,
        context: names.filter_map(|name| Some((name, settings.optional(name)?))).collect(),
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Partition {
    result_set_meta_data: Option<Metadata>,
    data: Vec<Vec<Option<String>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    num_rows: u64,
    row_type: Vec<Column>,
    #[serde(default)]
    partition_info: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    r#type: String,
    precision: Option<i64>,
    scale: Option<i64>,
}

fn column(column: &Column) -> RemoteColumn {
    let (remote_type, is_fine) = (column.r#type.to_lowercase(), column.scale.is_none_or(|scale| scale > 6));
    let kind = match (
        remote_type.as_str(),
        column.precision.unwrap_or_default(),
        column.scale.unwrap_or_default(),
    ) {
        ("fixed", 1..=18, 0) => Kind::Integer,
        ("fixed", precision, scale) => Kind::decimal(precision, scale),
        ("decfloat", ..) => Kind::Number,
        ("real", ..) => Kind::Double,
        ("boolean", ..) => Kind::Boolean,
        ("binary", ..) => Kind::Binary,
        ("date", ..) => Kind::Date,
        ("time", ..) if !is_fine => Kind::Time,
        ("timestamp_ntz", ..) => {
            if is_fine {
                Kind::FineTimestamp(false)
            } else {
                Kind::Timestamp
            }
        }
        ("timestamp_ltz" | "timestamp_tz", ..) => {
            if is_fine {
                Kind::FineTimestamp(true)
            } else {
                Kind::Instant
            }
        }
        _ => Kind::Text,
    };
    RemoteColumn { name: column.name.clone(), remote_type, kind }
}

/// How to spell a type that comes as a count since 1970, and the seconds in its unit.
fn clock(remote_type: &str) -> Option<(&'static str, i128)> {
    match remote_type {
        "date" => Some(("%F", 86_400)),
        "time" => Some(("%T%.f", 1)),
        "timestamp_ntz" => Some(("%F %T%.f", 1)),
        "timestamp_ltz" | "timestamp_tz" => Some(("%F %T%.f+00:00", 1)),
        _ => None,
    }
}

/// The count is in UTC, whatever offset follows it.
fn moment(cell: &str, (format, unit): (&str, i128)) -> Option<String> {
    let nanos = scaled(cell.split(' ').next()?, 9)?.checked_mul(unit)?;
    let time = DateTime::from_timestamp(
        nanos.div_euclid(BILLION).try_into().ok()?,
        nanos.rem_euclid(BILLION) as u32,
    )?;
    Some(time.format(format).to_string())
}

fn binding(Param { kind, value }: &Param) -> Result<Value> {
    let nanos = || {
        let time = NaiveDateTime::parse_from_str(value, "%F %T%.f").map_err(Error::internal)?.and_utc();
        Ok::<_, Error>(
            (i128::from(time.timestamp()) * BILLION + i128::from(time.timestamp_subsec_nanos())).to_string(),
        )
    };
    let (name, value) = match kind {
        ParamKind::Text => ("TEXT", value.clone()),
        ParamKind::Integer | ParamKind::Decimal => ("FIXED", value.clone()),
        ParamKind::Boolean => ("BOOLEAN", value.clone()),
        ParamKind::Date => {
            let day = NaiveDateTime::from(NaiveDate::parse_from_str(value, "%F").map_err(Error::internal)?);
            ("DATE", day.and_utc().timestamp_millis().to_string())
        }
        ParamKind::Timestamp => ("TIMESTAMP_NTZ", nanos()?),
        ParamKind::Instant => ("TIMESTAMP_LTZ", nanos()?),
    };
    Ok(json!({"type": name, "value": value}))
}

fn explain(status: StatusCode, body: &str) -> Error {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let message = body["message"].as_str().unwrap_or_default();
    match body["sqlState"].as_str() {
        Some("42501") => Error::remote(Code::RemoteDenied, message),
        _ if status == 408 => {
            Error::remote(Code::QueryTimeout, "The statement passed Snowflake's own time limit.")
        }
        _ => refusal(status, message),
    }
}

impl Snowflake {
    async fn partition(&self, response: Response) -> Result<Partition> {
        let (status, is_packed) =
            (response.status(), response.headers().get(CONTENT_ENCODING).is_some_and(|name| name == "gzip"));
        let mut body = self.api.body(response).await?;
        if is_packed {
            let packed = std::mem::take(&mut body);
            flate2::read::MultiGzDecoder::new(&packed[..])
                .take(MAX_PARTITION)
                .read_to_end(&mut body)
                .map_err(malformed)?;
        }
        if status.is_success() { parse(&body) } else { Err(explain(status, &String::from_utf8_lossy(&body))) }
    }
}

impl Service for Snowflake {
    /// The statement's address.
    type Handle = String;

    async fn submit(&self, query: &Query, _: Option<u64>) -> Result<String> {
        if Tokenizer::new(&*(DIALECT.tokenizer)(), &query.sql)
            .tokenize()
            .unwrap_or_default()
            .contains(&Token::LongArrow)
        {
            return Err(Error::new(
                Code::SqlNotAllowed,
                "Only one statement can run at a time, and ->> starts another.",
            ));
        }
        let mut input = self.context.clone();
        (input["statement"], input["parameters"]) =
            (json!(query.sql), json!({"query_tag": "Tarn", "multi_statement_count": "1"}));
        if !query.params.is_empty() {
            let bindings = query
                .params
                .iter()
                .zip(1..)
                .map(|(param, number)| Ok((format!("{number}"), binding(param)?)));
            input["bindings"] = bindings.collect::<Result<Map<_, _>>>()?.into();
        }
        // Only with `retry` does a repeated request id keep the statement from running twice.
        let address = format!("api/v2/statements?async=true&retry=true&requestId={}", request_id());
        let started: Value =
            self.api.json(self.api.post(&address, "application/json", input.to_string())?, explain).await?;
        let handle = started["statementHandle"].as_str().ok_or_else(|| malformed("it names no statement"))?;
        Ok(format!("api/v2/statements/{}", escaped(handle)))
    }

    async fn fetch(&self, address: &String, rows: &mut Rows<'_>) -> Result<()> {
        let get =
            async |address: &str| self.api.http.send_retrying(self.api.request(Method::GET, address)?).await;
        let mut attempt = 0;
        let mut partition = loop {
            let response = get(address).await?;
            if ![202, 429].contains(&response.status().as_u16()) {
                break self.partition(response).await?;
            }
            pause(attempt).await;
            attempt += 1;
        };
        let metadata = partition.result_set_meta_data.take().ok_or_else(|| malformed("it has no columns"))?;
        rows.begin(metadata.row_type.iter().map(column).collect());
        let clocks: Vec<_> = rows.columns().iter().map(|column| clock(&column.remote_type)).collect();
        for number in 0..metadata.partition_info.len().max(1) {
            if number > 0 {
                partition = self.partition(get(&format!("{address}?partition={number}")).await?).await?;
            }
            for row in &partition.data {
                for (at, cell) in row.iter().enumerate() {
                    match (cell, clocks.get(at).copied().flatten()) {
                        (Some(cell), Some(clock)) => {
                            rows.cell(at, |builder| builder.parse(&moment(cell, clock).ok_or(Misfit)?))?
                        }
                        _ => text_or_hex(rows, at, cell.as_deref())?,
                    }
                }
                rows.end_row()?;
            }
        }
        check_total(rows, metadata.num_rows)
    }

    async fn cancel(&self, address: &String) -> Result<()> {
        self.api
            .send(self.api.post(&format!("{address}/cancel"), "application/json", "{}".into())?, explain)
            .await
            .map(drop)
    }
}

impl Source for Snowflake {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        statement::describe(self, &DIALECT, query, wait)
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        statement::read(self, query, rows)
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        tables_from(self, TABLES, wait)
    }
}

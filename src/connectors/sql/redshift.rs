//! Amazon Redshift, through its Data API. That has no read-only mode, so the login's rights are the
//! second fence.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::api::{malformed, pause};
use super::aws::{self, Aws};
use super::statement::{self, BASE_URL, Service, check_total, raw_text, request_id};
use super::{
    Dialect, Kind, Param, ParamKind, Placeholder, Query, RemoteColumn, RemoteTable, Rows, Source, tables_from,
};
use crate::connectors::{Connector, Driver, Field, Settings, Wait};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "redshift",
    title: "Amazon Redshift",
    fields: &[
        aws::REGION,
        aws::KEY_ID,
        aws::SECRET_KEY,
        Field::required("database", "Database"),
        Field::optional("workgroup_name", "Workgroup").help("For Redshift Serverless."),
        Field::optional("cluster_identifier", "Cluster")
            .help("For a provisioned cluster, in place of a workgroup."),
        Field::optional("db_user", "Database user").help("Goes with a cluster."),
        Field::optional("secret_arn", "Secret ARN")
            .advanced()
            .help("A login in Secrets Manager, in place of a database user."),
        aws::SESSION_TOKEN,
        BASE_URL,
        Field::CA,
    ],
    presets: &[],
    tested_on_real_server: false,
    driver: Driver::Database(&DIALECT, open),
};

static DIALECT: Dialect = Dialect {
    tokenizer: || Box::new(sqlparser::dialect::RedshiftSqlDialect {}),
    placeholder: Placeholder::Typed(placeholder),
    ..Dialect::STANDARD
};

/// These views include external tables.
const TABLES: &str = "SELECT c.schema_name, c.table_name, t.table_type, c.column_name, c.data_type
    FROM svv_all_columns c JOIN svv_all_tables t
        ON t.database_name = c.database_name AND t.schema_name = c.schema_name AND t.table_name = c.table_name
    WHERE c.database_name = current_database() AND c.schema_name <> 'information_schema' AND LEFT(c.schema_name, 3) <> 'pg_'
    ORDER BY 1, 2, c.ordinal_position";

/// Parameters travel as untyped text, and an empty one cannot travel at all.
fn placeholder(number: usize, param: &Param) -> String {
    let decimals = param.value.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let name = match param.kind {
        ParamKind::Text if param.value.is_empty() => return "''".into(),
        ParamKind::Text | ParamKind::Boolean => return format!(":p{number}"),
        ParamKind::Integer => "BIGINT",
        ParamKind::Decimal => &format!("DECIMAL({},{decimals})", param.value.len().min(38)),
        ParamKind::Date => "DATE",
        ParamKind::Timestamp => "TIMESTAMP",
        ParamKind::Instant => "TIMESTAMPTZ",
    };
    format!("CAST(:p{number} AS {name})")
}

struct Redshift {
    aws: Aws,
    /// Which database, and as whom.
    place: Value,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let [workgroup, cluster, user, secret] =
        ["workgroup_name", "cluster_identifier", "db_user", "secret_arn"].map(|name| settings.optional(name));
    let problem = match (workgroup, cluster) {
        (Some(_), Some(_)) | (None, None) => "Give either workgroup_name or cluster_identifier, never both.",
        (Some(_), None) if user.is_some() => "db_user goes with cluster_identifier, not with workgroup_name.",
        (None, Some(_)) if user.is_some() == secret.is_some() => {
            "cluster_identifier needs either db_user or secret_arn."
        }
        _ => {
            let place = json!({
                "Database": settings.text("database"), "WorkgroupName": workgroup, "ClusterIdentifier": cluster,
                "DbUser": user, "SecretArn": secret,
            });
            return Ok(Box::new(Redshift {
                aws: Aws::new(settings, "redshift-data", "RedshiftData")?,
                place,
            }));
        }
    };
    Err(Error::invalid(problem))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    column_metadata: Vec<Column>,
    /// The one key of a cell names its type.
    records: Vec<Vec<BTreeMap<String, Box<RawValue>>>>,
    total_num_rows: Option<u64>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Column {
    name: String,
    label: Option<String>,
    type_name: String,
    #[serde(default)]
    precision: i64,
    #[serde(default)]
    scale: i64,
}

fn column(column: Column) -> RemoteColumn {
    let kind = match column.type_name.as_str() {
        "bool" | "boolean" => Kind::Boolean,
        "int2" | "int4" | "int8" | "serial" | "bigserial" => Kind::Integer,
        "float4" => Kind::Float,
        "float8" => Kind::Double,
        "numeric" => Kind::decimal(column.precision, column.scale),
        "date" => Kind::Date,
        "time" => Kind::Time,
        "timestamp" => Kind::Timestamp,
        "timestamptz" => Kind::Instant,
        _ => Kind::Text,
    };
    RemoteColumn { name: column.label.unwrap_or(column.name), remote_type: column.type_name, kind }
}

fn failure(message: &str) -> Error {
    let code = match message {
        _ if message.starts_with("FATAL") => Code::LoginFailed,
        _ if message.contains("permission denied") => Code::RemoteDenied,
        _ => Code::QueryFailed,
    };
    Error::remote(code, message)
}

impl Service for Redshift {
    type Handle = String;

    async fn submit(&self, query: &Query, _: Option<u64>) -> Result<String> {
        let mut parameters = Vec::new();
        for (param, number) in query.params.iter().zip(1..) {
            let zone = if param.kind == ParamKind::Instant { "+00" } else { "" };
            if !param.value.is_empty() {
                parameters
                    .push(json!({"name": format!("p{number}"), "value": format!("{}{zone}", param.value)}));
            } else if query
                .sql
                .split(&format!(":p{number}"))
                .skip(1)
                .any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
            {
                return Err(Error::invalid(format!("Redshift cannot bind the empty text to :p{number}."))
                    .with_hint("Write '' in the query."));
            }
        }
        let mut input = self.place.clone();
        (input["Sql"], input["ClientToken"]) = (json!(query.sql), json!(request_id()));
        input["Parameters"] = json!(Some(parameters).filter(|parameters| !parameters.is_empty()));
        let started: Value = self.aws.call("ExecuteStatement", input).await?;
        Ok(started["Id"].as_str().ok_or_else(|| malformed("it names no statement"))?.into())
    }

    async fn fetch(&self, id: &String, rows: &mut Rows<'_>) -> Result<()> {
        let mut attempt = 0;
        let state = loop {
            let state: Value = self.aws.call("DescribeStatement", json!({"Id": id})).await?;
            match state["Status"].as_str().unwrap_or_default() {
                "SUBMITTED" | "PICKED" | "STARTED" => pause(attempt).await,
                "FINISHED" => break state,
                _ => {
                    return Err(failure(
                        state["Error"].as_str().unwrap_or("The statement was aborted in Redshift."),
                    ));
                }
            }
            attempt += 1;
        };
        if state["HasResultSet"] != true {
            return Ok(());
        }
        let (mut token, mut total) = (None, None);
        loop {
            let page: Page =
                self.aws.call("GetStatementResult", json!({"Id": id, "NextToken": token})).await?;
            if token.is_none() {
                rows.begin(page.column_metadata.into_iter().map(column).collect());
                total = page.total_num_rows.or(state["ResultRows"].as_u64());
            }
            for record in page.records {
                for (at, cell) in record.iter().enumerate() {
                    let value = cell.iter().find(|(key, _)| *key != "isNull");
                    rows.text(at, value.map(|(_, value)| raw_text(value)).transpose()?.as_deref())?;
                }
                rows.end_row()?;
            }
            token = page.next_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return check_total(rows, total.ok_or_else(|| malformed("it has no count of rows"))?);
            }
        }
    }

    async fn cancel(&self, id: &String) -> Result<()> {
        self.aws.call::<Value>("CancelStatement", json!({"Id": id})).await.map(drop)
    }
}

impl Source for Redshift {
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

//! Amazon Athena. It has no read-only mode, so the key's policy is the second fence. It declares no count
//! of rows either: a result ends only where a page has no token.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{malformed, pause};
use super::aws::{self, Aws};
use super::statement::{self, BASE_URL, Service, request_id, text_or_hex};
use super::{Dialect, Kind, ListedColumn, Param, ParamKind, Query, RemoteColumn, RemoteTable, Rows, Source};
use crate::connectors::{Connector, Driver, Field, Settings, Wait};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "athena",
    title: "Amazon Athena",
    fields: &[
        aws::REGION,
        aws::KEY_ID,
        aws::SECRET_KEY,
        Field::optional("workgroup", "Workgroup").default("primary"),
        Field::optional("database", "Database").help("Without it, every database of the catalog is listed."),
        Field::optional("output_location", "Output location")
            .address()
            .help("Such as s3://bucket/results/, unless the workgroup sets one."),
        Field::optional("catalog", "Catalog").default("AwsDataCatalog").advanced(),
        aws::SESSION_TOKEN,
        BASE_URL,
        Field::CA,
    ],
    presets: &[],
    tested_on_real_server: false,
    driver: Driver::Database(&DIALECT, open),
};

static DIALECT: Dialect = Dialect::STANDARD;

struct Athena {
    aws: Aws,
    workgroup: String,
    catalog: String,
    database: Option<String>,
    output: Option<String>,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    Ok(Box::new(Athena {
        aws: Aws::new(settings, "athena", "AmazonAthena")?,
        workgroup: settings.text("workgroup").into(),
        catalog: settings.text("catalog").into(),
        database: settings.optional("database").map(Into::into),
        output: settings.optional("output_location").map(Into::into),
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    result_set: ResultSet,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ResultSet {
    #[serde(default)]
    result_set_metadata: Value,
    rows: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Row {
    data: Vec<Cell>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Cell {
    var_char_value: Option<String>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// Nested values come unquoted, and so ambiguous: they stay text.
fn column(info: &Value) -> RemoteColumn {
    let (remote_type, number) = (text(&info["Type"]), |key: &str| info[key].as_i64().unwrap_or_default());
    let kind = match remote_type.as_str() {
        "boolean" => Kind::Boolean,
        "tinyint" | "smallint" | "integer" | "int" | "bigint" => Kind::Integer,
        "float" | "real" => Kind::Float,
        "double" => Kind::Double,
        "decimal" => Kind::decimal(number("Precision"), number("Scale")),
        "date" => Kind::Date,
        "time" => Kind::Time,
        "timestamp" => Kind::FineTimestamp(false),
        "timestamp with time zone" => Kind::FineTimestamp(true),
        "varbinary" => Kind::Binary,
        _ => Kind::Text,
    };
    RemoteColumn { name: text(&info["Name"]), remote_type, kind }
}

/// Athena reads each parameter as SQL.
fn literal(Param { kind, value }: &Param) -> String {
    match kind {
        ParamKind::Text => format!("'{}'", value.replace('\'', "''")),
        ParamKind::Integer | ParamKind::Boolean => value.clone(),
        ParamKind::Decimal => format!("DECIMAL '{value}'"),
        ParamKind::Date => format!("DATE '{value}'"),
        ParamKind::Timestamp => format!("TIMESTAMP '{value}'"),
        ParamKind::Instant => format!("TIMESTAMP '{value} UTC'"),
    }
}

fn failure(status: &Value) -> Error {
    let message = status["StateChangeReason"].as_str().or(status["AthenaError"]["ErrorMessage"].as_str());
    let message = message.unwrap_or("The query was stopped in Athena.");
    let denials = [
        "permission_denied",
        "access denied",
        "not authorized",
        "insufficient lake formation",
        "insufficient permissions",
    ];
    let is_denied = denials.iter().any(|words| message.to_lowercase().contains(words));
    Error::remote(if is_denied { Code::RemoteDenied } else { Code::QueryFailed }, message)
}

impl Service for Athena {
    type Handle = String;

    async fn submit(&self, query: &Query, _: Option<u64>) -> Result<String> {
        let parameters: Vec<_> = query.params.iter().map(literal).collect();
        let mut input = json!({
            "QueryString": query.sql, "ClientRequestToken": request_id(), "WorkGroup": self.workgroup,
            "QueryExecutionContext": {"Catalog": self.catalog},
            "ResultConfiguration": self.output.as_ref().map(|output| json!({"OutputLocation": output})),
            "ExecutionParameters": (!parameters.is_empty()).then_some(&parameters),
        });
        if let Some(database) = &self.database {
            input["QueryExecutionContext"]["Database"] = json!(database);
        }
        let started: Value = self.aws.call("StartQueryExecution", input).await?;
        Ok(started["QueryExecutionId"].as_str().ok_or_else(|| malformed("it names no query"))?.into())
    }

    async fn fetch(&self, id: &String, rows: &mut Rows<'_>) -> Result<()> {
        let mut attempt = 0;
        let is_select = loop {
            let state: Value = self.aws.call("GetQueryExecution", json!({"QueryExecutionId": id})).await?;
            let execution = &state["QueryExecution"];
            match execution["Status"]["State"].as_str().unwrap_or_default() {
                "QUEUED" | "RUNNING" => pause(attempt).await,
                "SUCCEEDED" => break execution["StatementType"] == "DML",
                _ => return Err(failure(&execution["Status"])),
            }
            attempt += 1;
        };
        let mut token = None;
        loop {
            let input = json!({"QueryExecutionId": id, "MaxResults": 1000, "NextToken": token});
            let Page { result_set: page, next_token } = self.aws.call("GetQueryResults", input).await?;
            let mut has_header = false;
            if token.is_none() {
                rows.begin(items(&page.result_set_metadata["ColumnInfo"]).map(column).collect());
                let names = rows.columns().iter().map(|column| Some(&column.name));
                has_header = is_select
                    && page.rows.first().is_some_and(|row| {
                        row.data.iter().map(|cell| cell.var_char_value.as_ref()).eq(names)
                    });
            }
            for row in page.rows.iter().skip(has_header.into()) {
                // DESCRIBE declares several columns, and puts all of a line into the first.
                let width = if is_select { row.data.len() } else { rows.columns().len().max(row.data.len()) };
                for at in 0..width {
                    text_or_hex(rows, at, row.data.get(at).and_then(|cell| cell.var_char_value.as_deref()))?;
                }
                rows.end_row()?;
            }
            token = next_token;
            if token.is_none() {
                return Ok(());
            }
        }
    }

    async fn cancel(&self, id: &String) -> Result<()> {
        self.aws.call::<Value>("StopQueryExecution", json!({"QueryExecutionId": id})).await.map(drop)
    }
}

impl Athena {
    async fn list(&self, operation: &str, database: Option<&str>, key: &str) -> Result<Vec<Value>> {
        let (mut all, mut token) = (Vec::new(), Value::Null);
        loop {
            let input = json!({"CatalogName": self.catalog, "DatabaseName": database, "MaxResults": 50, "NextToken": token});
            let page: Value = self.aws.call(operation, input).await?;
            all.extend(items(&page[key]).cloned());
            token = page["NextToken"].clone();
            if token.is_null() {
                return Ok(all);
            }
        }
    }
}

impl Source for Athena {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        statement::describe(self, &DIALECT, query, wait)
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        statement::read(self, query, rows)
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        wait.until(async {
            let databases = match &self.database {
                Some(database) => vec![database.clone()],
                None => self
                    .list("ListDatabases", None, "DatabaseList")
                    .await?
                    .iter()
                    .map(|one| text(&one["Name"]))
                    .collect(),
            };
            let mut tables = Vec::new();
            for database in databases {
                for table in self.list("ListTableMetadata", Some(&database), "TableMetadataList").await? {
                    let columns = items(&table["Columns"]).chain(items(&table["PartitionKeys"]));
                    tables.push(RemoteTable {
                        path: vec![database.clone(), text(&table["Name"])],
                        is_view: text(&table["TableType"]).contains("VIEW"),
                        columns: columns
                            .map(|one| ListedColumn { name: text(&one["Name"]), r#type: text(&one["Type"]) })
                            .collect(),
                    });
                }
            }
            Ok(tables)
        })
    }
}

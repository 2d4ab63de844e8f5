//! Google BigQuery, as a service account. A statement runs only after a dry run has called it a SELECT.

pub mod login;
mod values;

use futures_util::future::join_all;
use reqwest::header::AUTHORIZATION;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::login::Login;
use self::values::{Column, Schema, parameter};
use super::api::{Api, malformed, pause, refusal};
use super::statement::{self, BASE_URL, Service, check_total, escaped, patiently, request_id};
use super::{Dialect, ListedColumn, Placeholder, Query, RemoteColumn, RemoteTable, Rows, Source};
use crate::connectors::{Connector, Driver, Field, FieldKind, Settings, Wait};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "bigquery",
    title: "Google BigQuery",
    fields: &[
        Field::required("service_account", "Service account key")
            .kind(FieldKind::LongText)
            .secret()
            .help("The whole JSON key file."),
        Field::optional("project", "Project").help("Without it, the key's own."),
        Field::optional("dataset", "Dataset").help("Without it, every dataset is listed."),
        Field::optional("location", "Location").advanced().help("Such as EU or us-east1."),
        Field::optional("maximum_bytes_billed", "Most bytes billed")
            .kind(FieldKind::Number)
            .advanced()
            .help("A query that would cost more fails without charge."),
        BASE_URL,
        Field::CA,
    ],
    presets: &[],
    tested_on_real_server: false,
    driver: Driver::Database(&DIALECT, open),
};

static DIALECT: Dialect = Dialect {
    tokenizer: || Box::new(sqlparser::dialect::BigQueryDialect {}),
    quote: |name| format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`")),
    placeholder: Placeholder::Numbered("@p"),
    ..Dialect::STANDARD
};

/// How many tables are asked for their columns at once.
const AT_ONCE: usize = 8;

struct BigQuery {
    api: Api,
    login: Login,
    project: String,
    dataset: Option<String>,
    location: Option<String>,
    most_bytes: Option<String>,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let (login, optional) = (Login::new(settings, "https://www.googleapis.com/auth/bigquery")?, |name| {
        settings.optional(name).map(String::from)
    });
    Ok(Box::new(BigQuery {
        api: Api::new(settings, settings.optional(BASE_URL.name).unwrap_or("bigquery.googleapis.com"))?,
        project: optional("project")
            .or(login.project.clone())
            .ok_or_else(|| Error::invalid("project must be given."))?,
        login,
        dataset: optional("dataset"),
        location: optional("location"),
        most_bytes: optional("maximum_bytes_billed"),
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Job {
    job_id: String,
    #[serde(default)]
    location: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    job_complete: bool,
    schema: Option<Schema>,
    #[serde(default)]
    rows: Vec<Row>,
    total_rows: Option<String>,
    page_token: Option<String>,
    /// Mere warnings, where there is a result.
    #[serde(default)]
    errors: Vec<Value>,
}

#[derive(Deserialize)]
struct Row {
    f: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(default)]
    v: Value,
}

/// The reason of an error, and its message.
fn fault(body: &str) -> (String, String) {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    [&body["error"]["errors"][0]["reason"], &body["error"]["message"]]
        .map(|text| text.as_str().unwrap_or_default().to_owned())
        .into()
}

fn is_passing(body: &str) -> bool {
    ["rateLimitExceeded", "backendError", "internalError", "badGateway"].contains(&fault(body).0.as_str())
}

fn explain(status: StatusCode, body: &str) -> Error {
    let (reason, message) = fault(body);
    match reason.as_str() {
        "notFound" | "responseTooLarge" | "bytesBilledLimitExceeded" | "stopped" => {
            Error::remote(Code::QueryFailed, message)
        }
        "rateLimitExceeded" | "quotaExceeded" => Error::remote(Code::RemoteFailed, message),
        _ => refusal(status, &message),
    }
}

impl BigQuery {
    /// `address` is below the project. With `input` it is a POST.
    async fn call<T: DeserializeOwned>(&self, address: &str, input: Option<Value>) -> Result<T> {
        let address = format!("bigquery/v2/projects/{}/{address}", escaped(&self.project));
        let authorization = self.login.authorization().await?;
        let request = || {
            let mut request = match &input {
                Some(input) => self.api.post(&address, "application/json", input.to_string())?,
                None => self.api.request(Method::GET, &address)?,
            };
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
            Ok(request)
        };
        patiently(&self.api, request, is_passing, explain).await
    }

    /// What the dry run and the run have in common.
    fn configuration(&self, query: &Query) -> Value {
        let mut input = json!({"query": query.sql, "useLegacySql": false});
        if !query.params.is_empty() {
            input["parameterMode"] = json!("NAMED");
            input["queryParameters"] = query.params.iter().zip(1..).map(parameter).collect();
        }
        if let Some(dataset) = &self.dataset {
            input["defaultDataset"] = json!({"projectId": self.project, "datasetId": dataset});
        }
        input
    }

    /// Each item's name, which is at `pointer` within it.
    async fn list(&self, address: &str, key: &str, pointer: &str) -> Result<Vec<String>> {
        let (mut names, mut from) = (Vec::new(), String::new());
        loop {
            let page: Value = self.call(&format!("{address}?maxResults=1000{from}"), None).await?;
            let items = page[key].as_array().into_iter().flatten();
            names.extend(items.filter_map(|item| item.pointer(pointer)?.as_str().map(String::from)));
            let Some(token) = page["nextPageToken"].as_str().filter(|token| !token.is_empty()) else {
                return Ok(names);
            };
            from = format!("&pageToken={}", escaped(token));
        }
    }

    async fn table(&self, dataset: &str, name: &str) -> Result<RemoteTable> {
        #[derive(Deserialize)]
        struct Table {
            r#type: String,
            #[serde(default)]
            schema: Schema,
        }
        let table: Table =
            self.call(&format!("datasets/{}/tables/{}", escaped(dataset), escaped(name)), None).await?;
        let columns = table.schema.fields.iter().map(Column::described);
        Ok(RemoteTable {
            path: vec![dataset.into(), name.into()],
            is_view: table.r#type.contains("VIEW"),
            columns: columns
                .map(|column| ListedColumn { name: column.name, r#type: column.remote_type })
                .collect(),
        })
    }
}

/// None for what the login may not see.
fn visible<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| if error.code == Code::RemoteDenied { Ok(None) } else { Err(error) })
}

impl Service for BigQuery {
    type Handle = Job;

    async fn submit(&self, query: &Query, _: Option<u64>) -> Result<Job> {
        let mut input = self.configuration(query);
        (input["requestId"], input["timeoutMs"], input["maxResults"]) =
            (json!(request_id()), json!(500), json!(0));
        for (key, value) in [("location", &self.location), ("maximumBytesBilled", &self.most_bytes)] {
            if let Some(value) = value {
                input[key] = json!(value);
            }
        }
        let started: Value = self.call("queries", Some(input)).await?;
        Job::deserialize(&started["jobReference"]).map_err(malformed)
    }

    async fn fetch(&self, job: &Job, rows: &mut Rows<'_>) -> Result<()> {
        let most =
            rows.limit.map_or(String::new(), |limit| format!("&maxResults={}", limit.min(1 << 20) + 1));
        let (id, location) = (escaped(&job.job_id), escaped(&job.location));
        let address = format!(
            "queries/{id}?location={location}&timeoutMs=10000&formatOptions.useInt64Timestamp=true{most}"
        );
        let mut attempt = 0;
        let mut page = loop {
            let page: Page = self.call(&address, None).await?;
            if page.job_complete {
                break page;
            }
            pause(attempt).await;
            attempt += 1;
        };
        let total = page.total_rows.as_deref().and_then(|total| total.parse().ok());
        let Some((schema, total)) = page.schema.take().zip(total) else {
            let message = page.errors.first().and_then(|error| error["message"].as_str());
            return Err(message.map_or_else(
                || malformed("it has no result"),
                |message| Error::remote(Code::QueryFailed, message),
            ));
        };
        rows.begin(schema.fields.iter().map(Column::described).collect());
        loop {
            for row in &page.rows {
                if row.f.len() != schema.fields.len() {
                    return Err(malformed("a row has other columns than the result"));
                }
                for (at, (column, cell)) in schema.fields.iter().zip(&row.f).enumerate() {
                    rows.cell(at, |builder| column.append(builder, &cell.v))?;
                }
                rows.end_row()?;
            }
            let Some(token) = page.page_token.filter(|token| !token.is_empty()) else {
                return check_total(rows, total);
            };
            page = self.call(&format!("{address}&pageToken={}", escaped(&token)), None).await?;
        }
    }

    async fn cancel(&self, job: &Job) -> Result<()> {
        let address = format!("jobs/{}/cancel?location={}", escaped(&job.job_id), escaped(&job.location));
        self.call::<Value>(&address, Some(json!({}))).await.map(drop)
    }
}

impl Source for BigQuery {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        let mut input = json!({"configuration": {"dryRun": true, "query": self.configuration(query)}});
        if let Some(location) = &self.location {
            input["jobReference"] = json!({"projectId": self.project, "location": location});
        }
        let job: Value = wait.until(self.call("jobs", Some(input)))?;
        if let Some(message) = job["status"]["errorResult"]["message"].as_str() {
            return Err(Error::remote(Code::QueryFailed, message));
        }
        let plan = &job["statistics"]["query"];
        if plan["statementType"] != "SELECT" {
            let kind = plan["statementType"].as_str().unwrap_or("unknown");
            return Err(Error::new(
                Code::SqlNotAllowed,
                format!("A connection only reads, and BigQuery says that this statement is {kind}."),
            ));
        }
        Ok(Schema::deserialize(&plan["schema"])
            .map_err(malformed)?
            .fields
            .iter()
            .map(Column::described)
            .collect())
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        self.describe(query, rows.wait)?;
        statement::read(self, query, rows)
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        wait.until(async {
            let datasets = match &self.dataset {
                Some(dataset) => vec![dataset.clone()],
                None => self.list("datasets", "datasets", "/datasetReference/datasetId").await?,
            };
            let mut tables = Vec::new();
            for dataset in &datasets {
                let names = self
                    .list(
                        &format!("datasets/{}/tables", escaped(dataset)),
                        "tables",
                        "/tableReference/tableId",
                    )
                    .await;
                let names = if self.dataset.is_some() { names? } else { visible(names)?.unwrap_or_default() };
                for some in names.chunks(AT_ONCE) {
                    for table in join_all(some.iter().map(|name| self.table(dataset, name))).await {
                        tables.extend(visible(table)?);
                    }
                }
            }
            Ok(tables)
        })
    }
}

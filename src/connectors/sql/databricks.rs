//! Databricks SQL, through its Statement Execution API. Results come as Arrow, since its JSON cuts times
//! to milliseconds, from links that never get the token. There is no read-only mode, so the token's rights
//! are the second fence.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::*;
use arrow::ipc::reader::StreamReader;
use arrow::util::display::array_value_to_string;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::api::{Api, malformed, pause, refusal};
use super::statement::{self, BASE_URL, Service, check_total, escaped, host_part, once, parse};
use super::{
    Builder, Dialect, Kind, Misfit, Param, ParamKind, Placeholder, Query, RemoteColumn, RemoteTable, Rows,
    Source, tables_from,
};
use crate::connectors::{Connector, Driver, Field, Settings, Wait};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "databricks",
    title: "Databricks SQL",
    fields: &[
        Field::HOST.help("The workspace's, such as dbc-1234.cloud.databricks.com."),
        Field::required("token", "Access token").secret(),
        Field::required("warehouse_id", "Warehouse ID").help("The end of the warehouse's HTTP path."),
        Field::optional("catalog", "Catalog").help("Without it, every catalog is listed."),
        Field::optional("schema", "Schema"),
        BASE_URL,
        Field::CA,
    ],
    presets: &[],
    tested_on_real_server: false,
    driver: Driver::Database(&DIALECT, open),
};

static DIALECT: Dialect = Dialect {
    tokenizer: || Box::new(Spark),
    quote: |name| format!("`{}`", name.replace('`', "``")),
    placeholder: Placeholder::Numbered(":p"),
    ..Dialect::STANDARD
};

/// Where Spark's strings, names and comments end.
#[derive(Debug)]
struct Spark;

impl sqlparser::dialect::Dialect for Spark {
    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }
}

/// Whether Spark could end a raw string, or a comment, at another place than the tokenizer does.
fn is_ambiguous(sql: &str) -> bool {
    let tokens = Tokenizer::new(&Spark, sql).with_unescape(false).tokenize().unwrap_or_default();
    let has_raw_escape = tokens.windows(2).any(|pair| match pair {
        [Token::Word(word), Token::SingleQuotedString(text) | Token::DoubleQuotedString(text)] => {
            word.value.eq_ignore_ascii_case("r") && (text.contains("\\'") || text.contains("\\\""))
        }
        _ => false,
    });
    has_raw_escape
        || tokens.iter().any(|token| {
            matches!(token, Token::Whitespace(_)) && {
                let text = token.to_string();
                text.starts_with("--")
                    && (text.trim_end_matches('\n').ends_with('\\') || text.trim_end().contains('\r'))
            }
        })
}

const STATEMENTS: &str = "api/2.0/sql/statements";

struct Databricks {
    api: Api,
    context: Value,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let host = host_part("host", settings.text("host").trim_start_matches("https://").trim_end_matches('/'))?;
    let api = Api::new(settings, settings.optional(BASE_URL.name).unwrap_or(host))?
        .header("authorization", &format!("Bearer {}", settings.text("token").trim()))?;
    let mut context: Value =
        ["catalog", "schema"].into_iter().filter_map(|name| Some((name, settings.optional(name)?))).collect();
    context["warehouse_id"] = json!(settings.text("warehouse_id").rsplit('/').next());
    Ok(Box::new(Databricks { api, context }))
}

/// From a type's text in capitals. Maps and structs become JSON text.
fn kind(name: &str) -> Kind {
    if let Some(item) = name.strip_prefix("ARRAY<").and_then(|rest| rest.strip_suffix('>')) {
        return Kind::List(Box::new(kind(item)));
    }
    if let Some((precision, scale)) =
        name.strip_prefix("DECIMAL(").and_then(|rest| rest.strip_suffix(')')?.split_once(','))
    {
        return Kind::decimal(precision.trim().parse().unwrap_or(0), scale.trim().parse().unwrap_or(-1));
    }
    match name {
        "BOOLEAN" => Kind::Boolean,
        "TINYINT" | "SMALLINT" | "INT" | "BIGINT" | "BYTE" | "SHORT" | "LONG" => Kind::Integer,
        "FLOAT" => Kind::Float,
        "DOUBLE" => Kind::Double,
        "DATE" => Kind::Date,
        "TIMESTAMP" => Kind::Instant,
        "TIMESTAMP_NTZ" => Kind::Timestamp,
        "BINARY" => Kind::Binary,
        _ => Kind::Text,
    }
}

fn column(column: &Value) -> RemoteColumn {
    let remote_type = column["type_text"].as_str().or(column["type_name"].as_str()).unwrap_or_default();
    RemoteColumn {
        name: column["name"].as_str().unwrap_or_default().into(),
        kind: kind(&remote_type.to_uppercase()),
        remote_type: remote_type.into(),
    }
}

fn json_text(array: &dyn Array, row: usize) -> Result<String, Misfit> {
    let shown = |array: &dyn Array, row| array_value_to_string(array, row).map_err(|_| Misfit);
    let member =
        |name: &str, array: &dyn Array, row| Ok(format!("{}:{}", json!(name), json_text(array, row)?));
    let joined = |parts: Result<Vec<String>, Misfit>| parts.map(|parts| parts.join(","));
    Ok(match array.data_type() {
        kind if kind.is_null() || array.is_null(row) => "null".into(),
        DataType::List(_) => {
            let items = array.as_list::<i32>().value(row);
            format!("[{}]", joined((0..items.len()).map(|at| json_text(&items, at)).collect())?)
        }
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            format!(
                "{{{}}}",
                joined(members.map(|(field, values)| member(field.name(), values, row)).collect())?
            )
        }
        DataType::Map(..) => {
            let pairs = array.as_map().value(row);
            let members =
                (0..pairs.len()).map(|at| member(&shown(pairs.column(0), at)?, pairs.column(1), at));
            format!("{{{}}}", joined(members.collect())?)
        }
        kind => match shown(array, row)? {
            text if *kind == DataType::Boolean
                || (kind.is_numeric() && text.ends_with(|c: char| c.is_ascii_digit())) =>
            {
                text
            }
            text => json!(text).to_string(),
        },
    })
}

/// The array in the type that `append` expects for a kind. Each such cast only widens.
fn widened(array: &ArrayRef, kind: &Kind) -> Result<ArrayRef> {
    match kind {
        Kind::Text | Kind::Number | Kind::List(_) => Ok(array.clone()),
        _ => cast_with_options(array, &kind.data_type(), &CastOptions { safe: false, ..Default::default() })
            .map_err(malformed),
    }
}

fn append(builder: &mut Builder, kind: &Kind, array: &dyn Array, row: usize) -> Result<(), Misfit> {
    match (builder, kind) {
        (builder, _) if array.data_type().is_null() || array.is_null(row) => builder.null(),
        (Builder::Boolean(to), _) => to.append_value(array.as_boolean().value(row)),
        (Builder::Integer(to), _) => to.append_value(array.as_primitive::<Int64Type>().value(row)),
        (Builder::Float(to), _) => to.append_value(array.as_primitive::<Float32Type>().value(row)),
        (Builder::Double(to), _) => to.append_value(array.as_primitive::<Float64Type>().value(row)),
        (Builder::Decimal(to, _), _) => to.append_value(array.as_primitive::<Decimal128Type>().value(row)),
        (Builder::Date(to), _) => to.append_value(array.as_primitive::<Date32Type>().value(row)),
        (Builder::Timestamp(to), _) => {
            to.append_value(array.as_primitive::<TimestampMicrosecondType>().value(row))
        }
        (Builder::Binary(to), _) => to.append_value(array.as_binary::<i32>().value(row)),
        (Builder::Text(to), _) => match array.as_string_opt::<i32>() {
            Some(texts) => to.append_value(texts.value(row)),
            None if array.data_type().is_nested() => to.append_value(json_text(array, row)?),
            None => to.append_value(array_value_to_string(array, row).map_err(|_| Misfit)?),
        },
        (Builder::List(list), Kind::List(item)) => {
            let items =
                widened(&array.as_list_opt::<i32>().ok_or(Misfit)?.value(row), item).map_err(|_| Misfit)?;
            (0..items.len()).try_for_each(|at| append(&mut list.items, item, &items, at))?;
            list.close(items.len());
        }
        _ => return Err(Misfit),
    }
    Ok(())
}

fn read_chunk(stream: &[u8], rows: &mut Rows) -> Result<()> {
    let kinds: Vec<_> = rows.columns().iter().map(|column| column.kind.clone()).collect();
    for batch in StreamReader::try_new(stream, None).map_err(malformed)? {
        let batch = batch.map_err(malformed)?;
        if batch.num_columns() != kinds.len() {
            return Err(malformed("a chunk has other columns than the result"));
        }
        let arrays = batch
            .columns()
            .iter()
            .zip(&kinds)
            .map(|(array, kind)| widened(array, kind))
            .collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            for (at, (array, kind)) in arrays.iter().zip(&kinds).enumerate() {
                rows.cell(at, |builder| append(builder, kind, array, row))?;
            }
            rows.end_row()?;
        }
    }
    Ok(())
}

fn parameter((Param { kind, value }, number): (&Param, usize)) -> Value {
    let decimals = value.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let name = match kind {
        ParamKind::Text => "STRING",
        ParamKind::Integer => "BIGINT",
        ParamKind::Decimal => &format!("DECIMAL({},{decimals})", value.len().min(38)),
        ParamKind::Boolean => "BOOLEAN",
        ParamKind::Date => "DATE",
        ParamKind::Timestamp => "TIMESTAMP_NTZ",
        ParamKind::Instant => "TIMESTAMP",
    };
    let zone = if *kind == ParamKind::Instant { "Z" } else { "" };
    json!({"name": format!("p{number}"), "type": name, "value": format!("{value}{zone}")})
}

fn explain(status: StatusCode, body: &str) -> Error {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let message = body["message"].as_str().unwrap_or_default();
    let is_about_token = status == 403 && message.to_lowercase().contains("access token");
    refusal(if is_about_token { StatusCode::UNAUTHORIZED } else { status }, message)
}

fn failure(status: &Value) -> Error {
    let is_denied = status["sql_state"] == "42501" || status["error"]["error_code"] == "PERMISSION_DENIED";
    let message = status["error"]["message"].as_str().unwrap_or("The statement was stopped in Databricks.");
    Error::remote(if is_denied { Code::RemoteDenied } else { Code::QueryFailed }, message)
}

impl Databricks {
    async fn get(&self, address: &str) -> Result<Value> {
        self.api.json(self.api.request(Method::GET, address)?, explain).await
    }

    async fn download(&self, link: &Value) -> Result<Vec<u8>> {
        let address = link["external_link"].as_str().ok_or_else(|| malformed("a chunk has no link"))?;
        let mut request = self.api.request(Method::GET, address)?;
        request.headers_mut().remove(AUTHORIZATION);
        for (name, value) in link["http_headers"].as_object().into_iter().flatten() {
            let value = HeaderValue::from_str(value.as_str().unwrap_or_default()).map_err(malformed)?;
            request.headers_mut().insert(HeaderName::try_from(name).map_err(malformed)?, value);
        }
        // The store's own words may quote the link, which is a credential.
        let explain = |status, _: &str| {
            Error::remote(Code::RemoteFailed, format!("The store that holds the result answered {status}"))
        };
        self.api.body(self.api.send(request, explain).await?).await
    }
}

impl Service for Databricks {
    /// The statement's address.
    type Handle = String;

    async fn submit(&self, query: &Query, limit: Option<u64>) -> Result<String> {
        if is_ambiguous(&query.sql) {
            return Err(Error::new(
                Code::SqlNotAllowed,
                "A raw string or a -- comment may not end in a backslash, nor a comment hold a carriage return.",
            ));
        }
        let mut input = self.context.clone();
        (input["statement"], input["wait_timeout"]) = (json!(query.sql), json!("0s"));
        (input["disposition"], input["format"]) = (json!("EXTERNAL_LINKS"), json!("ARROW_STREAM"));
        input["parameters"] = query.params.iter().zip(1..).map(parameter).collect();
        if let Some(limit) = limit {
            input["row_limit"] = json!(limit.min(i64::MAX as u64 - 1) + 1);
        }
        let request = self.api.post(STATEMENTS, "application/json", input.to_string())?;
        let started: Value = parse(&once(&self.api, request, explain).await?)?;
        let id = started["statement_id"].as_str().ok_or_else(|| malformed("it names no statement"))?;
        Ok(format!("{STATEMENTS}/{}", escaped(id)))
    }

    async fn fetch(&self, address: &String, rows: &mut Rows<'_>) -> Result<()> {
        let mut attempt = 0;
        let state = loop {
            let state = self.get(address).await?;
            match state["status"]["state"].as_str().unwrap_or_default() {
                "PENDING" | "RUNNING" => pause(attempt).await,
                "SUCCEEDED" => break state,
                _ => return Err(failure(&state["status"])),
            }
            attempt += 1;
        };
        let manifest = &state["manifest"];
        let is_whole = || match manifest["truncated"] == true {
            true => Err(Error::new(Code::LimitExceeded, "The result is larger than Databricks will send.")
                .with_hint("Ask for fewer rows or columns.")),
            false => Ok(()),
        };
        // With a limit, the cut that Tarn asked for lies past the rows that it reads.
        if rows.limit.is_none() {
            is_whole()?;
        }
        rows.begin(manifest["schema"]["columns"].as_array().into_iter().flatten().map(column).collect());
        let link_in = |chunk: &Value, index: u64| {
            let mut links = chunk["external_links"].as_array().into_iter().flatten();
            links.find(|link| link["chunk_index"].as_u64().unwrap_or(0) == index).cloned()
        };
        let fresh_link = async |index: u64| {
            let chunk = self.get(&format!("{address}/result/chunks/{index}")).await?;
            link_in(&chunk, index).ok_or_else(|| malformed("a chunk has no link"))
        };
        let total = manifest["total_row_count"].as_u64();
        let mut next = (total.unwrap_or(0) > 0 || link_in(&state["result"], 0).is_some()).then_some(0);
        while let Some(index) = next {
            let link = match link_in(&state["result"], index) {
                Some(link) => link,
                None => fresh_link(index).await?,
            };
            let stream = match self.download(&link).await {
                // Links expire within minutes.
                Err(error) if error.code == Code::RemoteFailed => {
                    self.download(&fresh_link(index).await?).await?
                }
                stream => stream?,
            };
            read_chunk(&stream, rows)?;
            next = link["next_chunk_index"].as_u64().filter(|next| *next > index);
        }
        is_whole()?;
        check_total(rows, total.ok_or_else(|| malformed("it has no count of rows"))?)
    }

    async fn cancel(&self, address: &String) -> Result<()> {
        self.api
            .send(self.api.post(&format!("{address}/cancel"), "application/json", "{}".into())?, explain)
            .await
            .map(drop)
    }
}

impl Source for Databricks {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        statement::describe(self, &DIALECT, query, wait)
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        statement::read(self, query, rows)
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        let catalogs = if self.context["catalog"].is_null() { "<> 'system'" } else { "= current_catalog()" };
        let sql = format!(
            "SELECT table_catalog, table_schema, table_name, table_type, column_name, full_data_type
            FROM system.information_schema.columns JOIN system.information_schema.tables USING (table_catalog, table_schema, table_name)
            WHERE table_schema <> 'information_schema' AND table_catalog {catalogs} ORDER BY 1, 2, 3, ordinal_position"
        );
        tables_from(self, &sql, wait)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int32Builder, MapBuilder, StringArray, StringBuilder, StructArray};

    use super::*;

    #[test]
    fn nested_values_become_json() {
        let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
        map.keys().append_value("k");
        map.values().append_value(7);
        map.append(true).unwrap();
        let members: Vec<(_, ArrayRef)> =
            vec![("a", Arc::new(StringArray::from(vec!["x\""]))), ("b", Arc::new(map.finish()))];
        assert_eq!(
            json_text(&StructArray::try_from(members).unwrap(), 0).unwrap(),
            r#"{"a":"x\"","b":{"k":7}}"#
        );
    }

    #[test]
    fn no_string_hides_a_write() {
        assert!(DIALECT.read_only(r"WITH a AS (SELECT '\'') INSERT INTO t SELECT '\''").is_err());
        assert!(is_ambiguous(r"WITH a AS (SELECT r'\') INSERT INTO t SELECT 1 -- '"));
        assert!(!is_ambiguous("SELECT r'\\d+', 'it\\'s' -- note\r\n"));
    }
}

//! Trino, Starburst and Presto. A result ends only with a page that names no next one.

use base64::Engine;
use chrono::{NaiveDateTime, TimeZone};
use reqwest::Method;
use reqwest::header::HeaderValue;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::api::{Api, malformed, refusal};
use super::{
    Builder, Collected, Dialect, Kind, Misfit, Param, ParamKind, Query, RemoteColumn, RemoteTable, Rows,
    Source, tables_from,
};
use crate::connectors::{Connector, Driver, Field, FieldKind, Preset, Settings, Wait};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "trino",
    title: "Trino",
    fields: &[
        Field::HOST,
        Field::port("").help("443 with TLS and 8080 without, by default."),
        Field::required("catalog", "Catalog"),
        Field::optional("schema", "Schema"),
        Field::USERNAME,
        Field::PASSWORD,
        Field::optional("token", "Access token").secret().advanced().help("In place of a password."),
        Field::SSL,
        Field::CA,
        Field::optional("presto", "It is PrestoDB").kind(FieldKind::Boolean).default("false").advanced(),
    ],
    presets: &[
        Preset { title: "Starburst", values: &[] },
        Preset { title: "Presto", values: &[["presto", "true"]] },
    ],
    tested_on_real_server: true,
    driver: Driver::Database(&DIALECT, open),
};

static DIALECT: Dialect = Dialect::STANDARD;

const TABLES: &str = "SELECT table_schema, table_name, table_type, column_name, data_type
    FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_schema <> 'information_schema' ORDER BY 1, 2, ordinal_position";

struct Trino {
    api: Api,
    prepared_header: &'static str,
    zone_header: &'static str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    next_uri: Option<String>,
    columns: Option<Vec<Column>>,
    #[serde(borrow)]
    data: Option<Vec<Vec<&'a RawValue>>>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Failure {
    message: Option<String>,
    error_name: String,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let [user, catalog, schema, zone, source, prepared_header] = match settings.flag("presto") {
        true => [
            "x-presto-user",
            "x-presto-catalog",
            "x-presto-schema",
            "x-presto-time-zone",
            "x-presto-source",
            "x-presto-prepared-statement",
        ],
        false => [
            "x-trino-user",
            "x-trino-catalog",
            "x-trino-schema",
            "x-trino-time-zone",
            "x-trino-source",
            "x-trino-prepared-statement",
        ],
    };
    // Without this, times come back cut to milliseconds.
    let mut api =
        Api::at_host(settings, [8080, 443])?.header("x-trino-client-capabilities", "PARAMETRIC_DATETIME")?;
    for (header, value) in [
        (user, settings.text("username")),
        (catalog, settings.text("catalog")),
        (schema, settings.text("schema")),
        (zone, "UTC"),
        (source, "Tarn"),
    ] {
        api = if value.is_empty() { api } else { api.header(header, value)? };
    }
    let api = match (settings.optional("password"), settings.optional("token")) {
        (Some(_), Some(_)) => return Err(Error::invalid("Give a password or a token, not both.")),
        (Some(password), _) => api.basic_auth(settings.text("username"), password)?,
        (_, Some(token)) => api.header("authorization", &format!("Bearer {}", token.trim()))?,
        _ => api,
    };
    Ok(Box::new(Trino { api, prepared_header, zone_header: zone }))
}

/// Its `EXECUTE … USING` takes values as literals.
fn literal(Param { kind, value }: &Param) -> String {
    match kind {
        ParamKind::Text => format!("'{}'", value.replace('\'', "''")),
        ParamKind::Integer => format!("BIGINT '{value}'"),
        ParamKind::Decimal => format!("DECIMAL '{value}'"),
        ParamKind::Boolean => value.clone(),
        ParamKind::Date => format!("DATE '{value}'"),
        ParamKind::Timestamp => format!("TIMESTAMP '{value}'"),
        ParamKind::Instant => format!("TIMESTAMP '{value} UTC'"),
    }
}

fn kind_of(name: &str) -> Kind {
    let (base, arguments) = name.split_once(['(', ' ']).unwrap_or((name, ""));
    let numbers: Vec<i64> =
        arguments.split([',', ')']).filter_map(|number| number.trim().parse().ok()).collect();
    let (zoned, fine) = (name.ends_with("with time zone"), numbers.first().is_some_and(|digits| *digits > 6));
    match (base, &numbers[..]) {
        ("array", _) => match kind_of(arguments.strip_suffix(')').unwrap_or_default()) {
            Kind::Number | Kind::FineTimestamp(_) => Kind::Text,
            item => Kind::List(Box::new(item)),
        },
        ("boolean", _) => Kind::Boolean,
        ("tinyint" | "smallint" | "integer" | "bigint", _) => Kind::Integer,
        ("real", _) => Kind::Float,
        ("double", _) => Kind::Double,
        ("decimal", &[precision, scale]) => Kind::decimal(precision, scale),
        ("varbinary", _) => Kind::Binary,
        ("date", _) => Kind::Date,
        ("time", _) if !zoned && !fine => Kind::Time,
        ("timestamp", _) if fine => Kind::FineTimestamp(zoned),
        ("timestamp", _) if zoned => Kind::Instant,
        ("timestamp", _) => Kind::Timestamp,
        _ => Kind::Text,
    }
}

/// With an offset in place of a zone's name. The hour that a zone repeats cannot be told apart.
fn with_offset(text: &str) -> Result<String, Misfit> {
    let (local, zone) = text.rsplit_once(' ').ok_or(Misfit)?;
    if zone.starts_with(['+', '-']) {
        return Ok(format!("{local}{zone}"));
    }
    let (time, zone) = NaiveDateTime::parse_from_str(local, "%F %T%.f")
        .ok()
        .zip(zone.parse::<chrono_tz::Tz>().ok())
        .ok_or(Misfit)?;
    let utc = zone.from_local_datetime(&time).single().ok_or(Misfit)?.to_utc();
    Ok(format!("{}{}+00:00", utc.format("%F %T"), local.find('.').map_or("", |at| &local[at..])))
}

fn append(builder: &mut Builder, kind: &Kind, json: &str) -> Result<(), Misfit> {
    let decoded: String;
    let text = match json.strip_prefix('"') {
        None if json == "null" => {
            builder.null();
            return Ok(());
        }
        None => json,
        Some(rest) if !rest.contains('\\') => &rest[..rest.len() - 1],
        Some(_) => {
            decoded = serde_json::from_str(json).map_err(|_| Misfit)?;
            &decoded
        }
    };
    match (builder, kind) {
        // Presto sends an array as text that holds JSON.
        (Builder::List(list), Kind::List(item)) => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(|_| Misfit)?;
            items.iter().try_for_each(|value| append(&mut list.items, item, value.get()))?;
            list.close(items.len());
        }
        (Builder::Binary(bytes), _) => {
            bytes.append_value(base64::engine::general_purpose::STANDARD.decode(text).map_err(|_| Misfit)?)
        }
        (builder, Kind::Instant | Kind::FineTimestamp(true)) => builder.parse(&with_offset(text)?)?,
        (builder, _) => builder.parse(text)?,
    }
    Ok(())
}

impl Trino {
    /// `next` is kept current, since that address also cancels the query.
    async fn run(&self, query: &Query, rows: &mut Rows<'_>, next: &mut Option<String>) -> Result<()> {
        let values: Vec<_> = query.params.iter().map(literal).collect();
        let sql = if values.is_empty() {
            query.sql.clone()
        } else {
            format!("EXECUTE tarn USING {}", values.join(", "))
        };
        let mut request = self.api.post("v1/statement", "text/plain; charset=utf-8", sql)?;
        if !values.is_empty() {
            let prepared =
                url::form_urlencoded::Serializer::new(String::new()).append_pair("tarn", &query.sql).finish();
            request
                .headers_mut()
                .insert(self.prepared_header, HeaderValue::try_from(prepared).map_err(Error::internal)?);
        }
        if let Some(zone) = query.time_zone {
            request.headers_mut().insert(self.zone_header, HeaderValue::from_static(zone.name()));
        }
        let mut kinds = None::<Vec<Kind>>;
        loop {
            let body = self.api.body(self.api.send(request, refusal).await?).await?;
            let page: Page = serde_json::from_slice(&body).map_err(malformed)?;
            *next = page.next_uri;
            if let Some(Failure { message, error_name }) = page.error {
                let code =
                    if error_name == "PERMISSION_DENIED" { Code::RemoteDenied } else { Code::QueryFailed };
                return Err(Error::remote(code, message.unwrap_or(error_name)));
            }
            if let Some(columns) = page.columns.filter(|_| kinds.is_none()) {
                let column = |Column { name, r#type }| RemoteColumn {
                    name,
                    kind: kind_of(&r#type),
                    remote_type: r#type,
                };
                rows.begin(columns.into_iter().map(column).collect());
                kinds = Some(rows.columns().iter().map(|column| column.kind.clone()).collect());
            }
            for row in page.data.into_iter().flatten() {
                let kinds = kinds
                    .as_ref()
                    .filter(|kinds| kinds.len() == row.len())
                    .ok_or_else(|| malformed("a row does not match its columns"))?;
                for (at, (value, kind)) in row.into_iter().zip(kinds).enumerate() {
                    rows.cell(at, |builder| append(builder, kind, value.get()))?;
                }
                rows.end_row()?;
            }
            let Some(address) = next else { return Ok(()) };
            request = self.api.request(Method::GET, address)?;
        }
    }
}

impl Source for Trino {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        // Its planner turns this into an empty result without reading anything.
        let sql = format!("SELECT * FROM {} LIMIT 0", DIALECT.subquery(&query.sql));
        Ok(Collected::all(self, &Query { sql, ..query.clone() }, wait)?.settled.columns)
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        let (wait, mut next) = (rows.wait, None);
        let result = wait.until(self.run(query, rows, &mut next));
        if let Some(Ok(cancel)) = next.map(|address| self.api.request(Method::DELETE, &address)) {
            wait.farewell(self.api.send(cancel, refusal));
        }
        result
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        tables_from(self, TABLES, wait)
    }
}

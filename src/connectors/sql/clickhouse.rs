//! ClickHouse over HTTP, as tab-separated text, which every version can write. An error can follow rows
//! under a 200, so each row of a query ends in a marker that no error text has.

use std::borrow::Cow;

use reqwest::{Response, StatusCode};

use super::api::{Api, malformed, refusal};
use super::{
    Builder, Dialect, Kind, Misfit, Param, ParamKind, Placeholder, Query, RemoteColumn, RemoteTable, Rows,
    Source, tables_from,
};
use crate::connectors::{Connector, Driver, Field, Settings, Wait};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "clickhouse",
    title: "ClickHouse",
    fields: &[
        Field::HOST,
        Field::port("").help("That of its HTTP interface: 8443 with TLS and 8123 without, by default."),
        Field::optional("database", "Database").default("default"),
        Field::USERNAME.default("default"),
        Field::PASSWORD,
        Field::SSL,
        Field::CA,
    ],
    presets: &[],
    tested_on_real_server: true,
    driver: Driver::Database(&DIALECT, open),
};

static DIALECT: Dialect = Dialect {
    tokenizer: || Box::new(sqlparser::dialect::ClickHouseDialect {}),
    quote: |name| quoted(name, '`'),
    placeholder: Placeholder::Numbered("$"),
    ..Dialect::STANDARD
};

/// Any overflow mode but `throw` cuts a result short without saying so.
const PROFILE: &str = "SELECT name FROM system.settings
    WHERE (name = 'readonly' AND value != '0') OR (name LIKE '%overflow_mode%' AND value NOT IN ('throw', '0')) FORMAT TabSeparated";
const TABLES: &str = "SELECT database, table, if((database, table) IN (SELECT database, name FROM system.tables WHERE engine LIKE '%View'), 'view', 'table') AS class,
    name, type FROM system.columns WHERE lower(database) NOT IN ('system', 'information_schema')";
const MARKER: &str = "tarn";
const MAX_TRAILER: usize = 1 << 20;

struct ClickHouse {
    api: Api,
    database: String,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let api = Api::at_host(settings, [8123, 8443])?
        .basic_auth(settings.text("username"), settings.text("password"))?;
    Ok(Box::new(ClickHouse { api, database: settings.text("database").into() }))
}

fn quoted(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", text.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")))
}

/// Values go into the SQL, since servers before version 19 cannot bind.
fn literal(Param { kind, value }: &Param) -> String {
    let decimals = value.split_once('.').map_or("", |(_, fraction)| fraction);
    match kind {
        ParamKind::Text => quoted(value, '\''),
        ParamKind::Integer => format!("({value})"),
        ParamKind::Decimal => format!("toDecimal128('{value}', {})", decimals.len()),
        ParamKind::Boolean => u8::from(value == "true").to_string(),
        ParamKind::Date => format!("toDate('{value}')"),
        _ if decimals.is_empty() => format!("toDateTime('{value}', 'UTC')"),
        _ => format!("toDateTime64('{value}', 6, 'UTC')"),
    }
}

fn failure(status: StatusCode, text: &str) -> Error {
    let Some((_, report)) = text.split_once("Code: ") else { return refusal(status, text) };
    let code = match report[..report.bytes().take_while(u8::is_ascii_digit).count()].parse().unwrap_or(0) {
        192..=195 | 516 => Code::LoginFailed,
        291 | 497 => Code::RemoteDenied,
        164 => Code::SqlNotAllowed,
        _ => Code::QueryFailed,
    };
    let message = report.split_once("Exception: ").map_or(report, |(_, message)| message);
    Error::remote(
        code,
        [", e.what()", " (version "].iter().fold(message, |text, end| text.split(end).next().unwrap_or(text)),
    )
}

fn inside<'a>(name: &'a str, wrapper: &str) -> Option<&'a str> {
    name.strip_prefix(wrapper)?.strip_prefix('(')?.strip_suffix(')')
}

fn bare(name: &str) -> &str {
    inside(name, "Nullable").or(inside(name, "LowCardinality")).map_or(name, bare)
}

fn kind_of(name: &str) -> Kind {
    let (base, arguments) = bare(name).split_once('(').unwrap_or((bare(name), ""));
    let numbers: Vec<i64> =
        arguments.split([',', ')']).filter_map(|number| number.trim().parse().ok()).collect();
    match (base, &numbers[..]) {
        ("Array", _) => match inside(bare(name), "Array").map(|item| (bare(item), kind_of(item))) {
            Some(("String", _)) => Kind::List(Box::new(Kind::Text)),
            Some((
                _,
                item @ (Kind::Integer
                | Kind::Unsigned
                | Kind::Float
                | Kind::Double
                | Kind::Decimal(..)
                | Kind::Date),
            )) => Kind::List(Box::new(item)),
            _ => Kind::Text,
        },
        ("Bool", _) => Kind::Boolean,
        ("UInt64", _) => Kind::Unsigned,
        ("Int128" | "Int256" | "UInt128" | "UInt256", _) => Kind::Number,
        ("Int8" | "Int16" | "Int32" | "Int64" | "UInt8" | "UInt16" | "UInt32", _) => Kind::Integer,
        ("Float32", _) => Kind::Float,
        ("Float64", _) => Kind::Double,
        ("Decimal", &[precision, scale]) => Kind::decimal(precision, scale),
        ("Date" | "Date32", _) => Kind::Date,
        ("DateTime64", [7..=9, ..]) => Kind::FineTimestamp(true),
        ("DateTime" | "DateTime64", _) => Kind::Instant,
        _ => Kind::Text,
    }
}

fn unescaped(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let (mut plain, mut letters) = (String::new(), text.chars());
    while let Some(letter) = letters.next() {
        plain.push(match (letter == '\\').then(|| letters.next()).flatten() {
            Some(escape) => "bfrnt0".find(escape).map_or(escape, |at| b"\x08\x0c\r\n\t\0"[at].into()),
            None => letter,
        });
    }
    plain.into()
}

/// `text` has been unescaped.
fn append(builder: &mut Builder, text: &str) -> Result<(), Misfit> {
    match builder {
        // Old servers spell the start of 1970 with zeros.
        Builder::Date(_) | Builder::Timestamp(_) if text.starts_with("0000-00-00") => {
            builder.parse(&text.replacen("0000-00-00", "1970-01-01", 1))
        }
        _ => builder.parse(text),
    }
}

fn append_array(builder: &mut Builder, text: &str) -> Result<(), Misfit> {
    let (Builder::List(list), Some(mut rest)) =
        (builder, text.strip_prefix('[').and_then(|text| text.strip_suffix(']')))
    else {
        return Err(Misfit);
    };
    let mut length = 0;
    while !rest.is_empty() {
        let (mut in_quotes, mut escaped) = (false, false);
        let end = rest.bytes().position(|byte| {
            (in_quotes, escaped) = (in_quotes != (byte == b'\'' && !escaped), byte == b'\\' && !escaped);
            byte == b',' && !in_quotes
        });
        let item = &rest[..end.unwrap_or(rest.len())];
        match item.strip_prefix('\'').and_then(|item| item.strip_suffix('\'')) {
            None if item == "NULL" => list.items.null(),
            text => append(&mut list.items, &unescaped(text.unwrap_or(item)))?,
        }
        (rest, length) = (rest.get(item.len() + 1..).unwrap_or_default(), length + 1);
    }
    list.close(length);
    Ok(())
}

fn append_cell(builder: &mut Builder, cell: &[u8], is_nested: bool) -> Result<(), Misfit> {
    match std::str::from_utf8(cell).map_err(|_| Misfit)? {
        "\\N" => builder.null(),
        text if matches!(builder, Builder::List(_)) => append_array(builder, text)?,
        text if is_nested => builder.parse(text)?,
        text => append(builder, &unescaped(text))?,
    }
    Ok(())
}

impl ClickHouse {
    async fn send(&self, sql: String, settings: &[(String, String)]) -> Result<Response> {
        let mut request = self.api.post("", "text/plain; charset=utf-8", sql)?;
        request.url_mut().query_pairs_mut().append_pair("database", &self.database).extend_pairs(settings);
        self.api.send(request, failure).await
    }

    /// For a short answer from the server itself.
    async fn table(&self, sql: String, settings: &[(String, String)]) -> Result<Vec<Vec<String>>> {
        let body = self.api.body(self.send(sql, settings).await?).await?;
        let text = String::from_utf8_lossy(&body);
        Ok(text
            .lines()
            .map(|line| line.split('\t').map(|cell| unescaped(cell).into_owned()).collect())
            .collect())
    }

    /// Those that make a request read-only and complete. A login that is read-only already cannot set any.
    async fn settings(&self) -> Result<Vec<(String, String)>> {
        let mut modes = self.table(PROFILE.into(), &[]).await?.concat();
        let is_fixed = modes.extract_if(.., |name| name == "readonly").count() > 0;
        match modes.first() {
            Some(mode) if is_fixed => {
                Err(Error::new(Code::RemoteDenied, format!("This login's {mode} would cut results short."))
                    .with_hint("Set it to throw."))
            }
            _ if is_fixed => Ok(Vec::new()),
            _ => Ok(modes
                .into_iter()
                .map(|mode| (mode, "throw".into()))
                .chain([("readonly".into(), "1".into())])
                .collect()),
        }
    }

    async fn columns(&self, sql: &str, settings: &[(String, String)]) -> Result<Vec<RemoteColumn>> {
        let described = self.table(format!("DESCRIBE (\n{sql}\n) FORMAT TabSeparated"), settings).await?;
        let column = |row: Vec<String>| match &row[..] {
            [name, remote_type, ..] => Ok(RemoteColumn {
                name: name.clone(),
                kind: kind_of(remote_type),
                remote_type: remote_type.clone(),
            }),
            _ => Err(failure(StatusCode::OK, &row.concat())),
        };
        described.into_iter().map(column).collect()
    }

    async fn select(&self, sql: &str, settings: &[(String, String)], rows: &mut Rows<'_>) -> Result<()> {
        let columns = self.columns(sql, settings).await?;
        // A local time would be ambiguous when clocks go back, so each comes again in UTC.
        let (mut again, mut width, mut places) =
            (String::new(), columns.len(), Vec::from_iter(0..columns.len()));
        for (place, column) in places.iter_mut().zip(&columns) {
            if matches!(column.kind, Kind::Instant | Kind::FineTimestamp(_)) {
                again += &format!("concat(toString({}, 'UTC'), '+00:00'), ", quoted(&column.name, '`'));
                (*place, width) = (width, width + 1);
            }
        }
        let sql = format!("SELECT *, {again}'{MARKER}' FROM (\n{sql}\n) FORMAT TabSeparated");
        let is_nested = |column: &RemoteColumn| {
            ["Array", "Tuple", "Map", "Nested"]
                .iter()
                .any(|name| inside(bare(&column.remote_type), name).is_some())
        };
        let nested: Vec<_> = columns.iter().map(is_nested).collect();
        rows.begin(columns);

        let (mut response, mut buffer, mut rows_ended) = (self.send(sql, settings).await?, Vec::new(), false);
        let ended = loop {
            let known = buffer.len();
            match self.api.http.chunk(&mut response).await {
                Ok(Some(chunk)) if !rows_ended || known < MAX_TRAILER => buffer.extend_from_slice(&chunk),
                other => break other,
            }
            let whole =
                buffer[known..].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| known + at + 1);
            let mut used = 0;
            for line in buffer[..whole].split_inclusive(|byte| *byte == b'\n') {
                let cells = line[..line.len() - 1]
                    .strip_suffix(MARKER.as_bytes())
                    .and_then(|line| line.strip_suffix(b"\t"));
                rows_ended |= cells.is_none();
                let Some(cells) = cells.filter(|_| !rows_ended) else { break };
                let cells: Vec<_> = cells.split(|byte| *byte == b'\t').collect();
                if cells.len() != width {
                    return Err(malformed("a row does not match its columns"));
                }
                for (at, place) in places.iter().enumerate() {
                    rows.cell(at, |builder| append_cell(builder, cells[*place], nested[at]))?;
                }
                rows.end_row()?;
                used += line.len();
            }
            buffer.drain(..used);
        };
        match String::from_utf8_lossy(&buffer) {
            trailer if trailer.contains("Code: ") && trailer.contains("Exception") => {
                Err(failure(StatusCode::OK, &trailer))
            }
            trailer if trailer.starts_with('\n') => {
                ended.map(|_| rows.note("The row of totals or extremes was left out.".into()))
            }
            trailer if trailer.is_empty() => ended.map(drop),
            _ => ended.and(Err(malformed("it ends within a row"))),
        }
    }

    /// For SHOW and the like, whose few values stay text.
    async fn report(&self, sql: &str, settings: &[(String, String)], rows: &mut Rows<'_>) -> Result<()> {
        let mut lines =
            self.table(format!("{sql}\nFORMAT TabSeparatedWithNames"), settings).await?.into_iter();
        let column = |name| RemoteColumn { name, remote_type: "String".into(), kind: Kind::Text };
        rows.begin(lines.next().into_iter().flatten().map(column).collect());
        lines.try_for_each(|line| {
            line.iter()
                .enumerate()
                .try_for_each(|(at, cell)| rows.text(at, Some(cell)))
                .and_then(|()| rows.end_row())
        })
    }
}

impl Source for ClickHouse {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        wait.until(async { self.columns(&DIALECT.inline(query, literal)?, &self.settings().await?).await })
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        let (wait, sql, id) = (rows.wait, DIALECT.inline(query, literal)?, crate::state::random_id());
        let mut settings = wait.until(self.settings())?;
        settings.push(("query_id".into(), id.clone()));
        let result = match DIALECT.is_query(&sql) {
            true => wait.until(self.select(&sql, &settings, rows)),
            false => wait.until(self.report(&sql, &settings, rows)),
        };
        result.inspect_err(|_| wait.farewell(self.send(format!("KILL QUERY WHERE query_id = '{id}'"), &[])))
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        tables_from(self, TABLES, wait)
    }
}

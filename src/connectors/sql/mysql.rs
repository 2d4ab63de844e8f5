//! MySQL, MariaDB, and products that speak their protocol. Each query is one prepared statement in a
//! read-only session, which is reset before it is used again.

use chrono::NaiveDate;
use mysql_async::consts::{ColumnFlags, ColumnType};
use mysql_async::prelude::{Protocol, Queryable};
use mysql_async::{Column, Conn, OptsBuilder, QueryResult, SslOpts, Value};

use super::builder::{plainly_scaled, scaled};
use super::{
    Builder, Dialect, Kind, Misfit, Param, ParamKind, Pool, Query, RemoteColumn, RemoteTable, Rows, Source,
    tables_from,
};
use crate::connectors::{Connector, Driver, Field, Preset, Settings, Wait};
use crate::error::{Code, Error, Result};
use crate::outbound::{self, Access, Security};

pub static CONNECTOR: Connector = Connector {
    kind: "mysql",
    title: "MySQL or MariaDB",
    fields: &[
        Field::HOST,
        Field::port("3306"),
        Field::optional("database", "Database"),
        Field::USERNAME,
        Field::PASSWORD,
        Field::SSL,
        Field::CA,
        Field::PROCEDURES,
    ],
    presets: &[
        Preset { title: "SingleStore", values: &[] },
        Preset { title: "StarRocks", values: &[["port", "9030"]] },
        Preset { title: "Apache Doris", values: &[["port", "9030"]] },
        Preset { title: "PlanetScale", values: &[["host", "aws.connect.psdb.cloud"], ["ssl", "verify"]] },
    ],
    tested_on_real_server: true,
    driver: Driver::Database(
        &Dialect {
            tokenizer: || Box::new(sqlparser::dialect::MySqlDialect {}),
            quote: |name| format!("`{}`", name.replace('`', "``")),
            writing_words: &["OUTFILE", "DUMPFILE"],
            ..Dialect::STANDARD
        },
        open,
    ),
};

/// Compatible products lack some of these. A read-only session also refuses DROP, which a read-only
/// transaction does not; a server's own row limit would cut results short without a word.
const WHERE_KNOWN: [&str; 3] = [
    "SET SESSION TRANSACTION READ ONLY",
    "SET sql_select_limit = 18446744073709551615",
    "SET net_write_timeout = 600",
];
const NOT_PREPARABLE: u16 = 1295;
const BINARY_CHARSET: u16 = 63;

const TABLES: &str = "SELECT c.table_schema, c.table_name, t.table_type, c.column_name, c.column_type
    FROM information_schema.columns c JOIN information_schema.tables t
        ON BINARY t.table_schema = BINARY c.table_schema AND BINARY t.table_name = BINARY c.table_name
    WHERE c.table_schema = coalesce(database(), c.table_schema)
        AND c.table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')
    ORDER BY BINARY c.table_schema, BINARY c.table_name, c.ordinal_position";

struct MySql {
    access: Access,
    host: String,
    options: OptsBuilder,
    pool: Pool<Conn>,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let host = settings.text("host");
    let tls = match settings.security(host) {
        Security::Plain => None,
        Security::Unverified => Some(SslOpts::default().with_danger_accept_invalid_certs(true)),
        Security::Verified => {
            let authorities = settings.access.authorities().map(|certificate| certificate.to_vec().into());
            Some(SslOpts::default().with_root_certs(authorities.collect()).with_disable_built_in_roots(true))
        }
    };
    let options = OptsBuilder::default()
        .ip_or_hostname(host.trim_matches(['[', ']']))
        .tcp_port(settings.port()?)
        .user(settings.optional("username"))
        .pass(settings.optional("password"))
        .db_name(settings.optional("database"))
        .ssl_opts(tls)
        .tcp_keepalive(Some(outbound::KEEPALIVE))
        .stmt_cache_size(0)
        // Otherwise it reconnects to a local socket path that the server names.
        .prefer_socket(false);
    Ok(Box::new(MySql { access: settings.access.clone(), host: host.into(), options, pool: Pool::default() }))
}

fn failure(error: mysql_async::Error) -> Error {
    let mysql_async::Error::Server(refusal) = error else {
        return outbound::diagnose("the database", &error);
    };
    let code = match refusal.code {
        1045 | 1049 | 1130 | 1698 => Code::LoginFailed,
        1044 | 1142 | 1143 | 1227 | 1370 => Code::RemoteDenied,
        1792 => Code::SqlNotAllowed,
        1040 | 1203 => Code::ConnectFailed,
        1053 | 1927 => Code::RemoteFailed,
        3159 => Code::TlsFailed,
        _ => Code::QueryFailed,
    };
    Error::remote(code, refusal.message)
}

async fn set_up(mut connection: Conn) -> Result<Conn> {
    connection.query_drop("SET time_zone = '+00:00'").await.map_err(failure)?;
    for statement in WHERE_KNOWN {
        match connection.query_drop(statement).await {
            Err(mysql_async::Error::Server(_)) => {}
            other => other.map_err(failure)?,
        }
    }
    Ok(connection)
}

impl MySql {
    async fn connect(&self) -> Result<Conn> {
        let options = self.options.clone().resolved_ips(Some(self.access.addresses(&self.host).await?));
        self.access.in_time(&self.host, Conn::new(options)).await?.map_err(failure)
    }

    async fn begin(&self) -> Result<Conn> {
        while let Some(connection) = self.pool.take() {
            if let Ok(Ok(connection)) = self.access.in_time(&self.host, set_up(connection)).await {
                return Ok(connection);
            }
        }
        set_up(self.access.retrying(|| self.connect()).await?).await
    }

    fn session<T>(&self, wait: Wait, work: impl AsyncFnOnce(&mut Conn) -> Result<T>) -> Result<T> {
        let mut connection = wait.until(self.begin())?;
        let (id, result) = (connection.id(), wait.until(work(&mut connection)));
        if result.is_err() {
            // The whole connection, since dropping it would first read the rest of its result.
            wait.farewell(async move {
                let mut other = self.connect().await.ok()?;
                other.query_drop(format!("KILL {id}")).await.ok()?;
                drop(connection);
                other.disconnect().await.ok()
            });
        } else if wait
            .until(async { connection.reset().await.map_err(failure) })
            .is_ok_and(|was_reset| was_reset)
        {
            self.pool.put(connection);
        }
        result
    }
}

fn column_of(column: &Column) -> RemoteColumn {
    use ColumnType::*;
    let (unsigned, scale) =
        (column.flags().contains(ColumnFlags::UNSIGNED_FLAG), i64::from(column.decimals()));
    let is_named = column.flags().intersects(ColumnFlags::ENUM_FLAG | ColumnFlags::SET_FLAG);
    let (kind, name) = match column.column_type() {
        MYSQL_TYPE_LONGLONG if unsigned => (Kind::Unsigned, "bigint unsigned"),
        // tinyint(1) too, since it can hold 7.
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG => {
            (Kind::Integer, "integer")
        }
        MYSQL_TYPE_YEAR => (Kind::Integer, "year"),
        MYSQL_TYPE_BIT => (Kind::Unsigned, "bit"),
        MYSQL_TYPE_FLOAT => (Kind::Float, "float"),
        MYSQL_TYPE_DOUBLE => (Kind::Double, "double"),
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            let marks = i64::from(scale > 0) + i64::from(!unsigned);
            (Kind::decimal(i64::from(column.column_length()) - marks, scale), "decimal")
        }
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => (Kind::Date, "date"),
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_DATETIME2 => (Kind::Timestamp, "datetime"),
        MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_TIMESTAMP2 => (Kind::Instant, "timestamp"),
        // A duration of up to 838 hours.
        MYSQL_TYPE_TIME | MYSQL_TYPE_TIME2 => (Kind::Text, "time"),
        MYSQL_TYPE_JSON => (Kind::Text, "json"),
        MYSQL_TYPE_NULL => (Kind::Text, "null"),
        _ if column.character_set() == BINARY_CHARSET => (Kind::Binary, "binary"),
        _ if is_named => (Kind::Text, "enum"),
        MYSQL_TYPE_VAR_STRING | MYSQL_TYPE_VARCHAR | MYSQL_TYPE_BLOB => (Kind::Text, "varchar"),
        _ => (Kind::Text, "char"),
    };
    RemoteColumn { name: column.name_str().into(), remote_type: name.into(), kind }
}

/// Dates such as 0000-00-00 and 2024-02-30 can be stored, and are no day.
fn day_of(value: &Value) -> Option<Option<NaiveDate>> {
    match *value {
        Value::Date(year, month, day, ..) => {
            Some(NaiveDate::from_ymd_opt(year.into(), month.into(), day.into()))
        }
        _ => None,
    }
}

#[inline]
fn append(
    builder: &mut Builder,
    value: &Value,
    day: Option<Option<NaiveDate>>,
    is_bits: bool,
) -> Result<(), Misfit> {
    match (builder, value, day) {
        (builder, Value::NULL, _) | (builder, _, Some(None)) => builder.null(),
        (Builder::Integer(builder), Value::Int(value), _) => builder.append_value(*value),
        (Builder::Integer(builder), Value::UInt(value), _) => {
            builder.append_value((*value).try_into().map_err(|_| Misfit)?)
        }
        (Builder::Unsigned(builder), Value::Int(value), _) => {
            builder.append_value((*value).try_into().map_err(|_| Misfit)?)
        }
        (Builder::Unsigned(builder), Value::UInt(value), _) => builder.append_value(*value),
        (Builder::Unsigned(builder), Value::Bytes(bits), _) if is_bits && bits.len() <= 8 => {
            builder.append_value(bits.iter().fold(0, |value, byte| value << 8 | u64::from(*byte)));
        }
        (Builder::Float(builder), Value::Float(value), _) => builder.append_value(*value),
        (Builder::Double(builder), Value::Double(value), _) => builder.append_value(*value),
        (Builder::Binary(builder), Value::Bytes(bytes), _) => builder.append_value(bytes),
        (Builder::Date(builder), _, Some(Some(day))) => builder.append_value(day.to_epoch_days()),
        (Builder::Timestamp(builder), &Value::Date(.., hour, minute, second, micros), Some(Some(day))) => {
            let time =
                day.and_hms_micro_opt(hour.into(), minute.into(), second.into(), micros).ok_or(Misfit)?;
            builder.append_value(time.and_utc().timestamp_micros());
        }
        (Builder::Text(builder), &Value::Time(negative, days, hour, minute, second, micros), _) => {
            let fraction = if micros > 0 { format!(".{micros:06}") } else { String::new() };
            let (sign, hours) = (if negative { "-" } else { "" }, u64::from(days) * 24 + u64::from(hour));
            builder.append_value(format!("{sign}{hours:02}:{minute:02}:{second:02}{fraction}"));
        }
        (Builder::Decimal(builder, scale), Value::Bytes(text), _) => {
            let value =
                plainly_scaled(text, *scale).or_else(|| scaled(std::str::from_utf8(text).ok()?, *scale));
            builder.append_value(value.ok_or(Misfit)?);
        }
        (Builder::Text(builder), Value::Bytes(text), _) => {
            builder.append_value(simdutf8::basic::from_utf8(text).map_err(|_| Misfit)?)
        }
        (builder, Value::Bytes(text), _) => {
            builder.parse(simdutf8::basic::from_utf8(text).map_err(|_| Misfit)?)?
        }
        _ => return Err(Misfit),
    }
    Ok(())
}

async fn fetch(mut result: QueryResult<'_, '_, impl Protocol>, rows: &mut Rows<'_>) -> Result<()> {
    rows.begin(result.columns_ref().iter().map(column_of).collect());
    let is_bits = |column: &Column| column.column_type() == ColumnType::MYSQL_TYPE_BIT;
    // MariaDB sends these as bits or as digits, and does not say which.
    if let Some(column) =
        result.columns_ref().iter().find(|column| is_bits(column) && column.org_table_ref().is_empty())
    {
        let error = Error::new(
            Code::QueryFailed,
            format!("{} is a BIT value that comes from an expression.", column.name_str()),
        );
        return Err(error.with_hint("Make it a number, by adding 0."));
    }
    let bits: Vec<_> = result.columns_ref().iter().map(is_bits).collect();
    while let Some(row) = result.next().await.map_err(failure)? {
        for (at, is_bits) in bits.iter().enumerate() {
            let value = row.as_ref(at).unwrap_or(&Value::NULL);
            let day = day_of(value);
            if day == Some(None) {
                rows.note(format!(
                    "{} has dates that do not exist, such as 0000-00-00. They were read as NULL.",
                    rows.columns()[at].name
                ));
            }
            rows.cell(at, |builder| append(builder, value, day, *is_bits))?;
        }
        rows.end_row()?;
    }
    // An error after the last row shows only now.
    result.drop_result().await.map_err(failure)
}

fn value_of(param: &Param) -> Value {
    match (param.kind, param.value.parse()) {
        (ParamKind::Integer, Ok(number)) => Value::Int(number),
        (ParamKind::Boolean, _) => Value::Int((param.value == "true").into()),
        _ => Value::Bytes(param.value.clone().into()),
    }
}

impl Source for MySql {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        self.session(wait, async |connection| {
            Ok(connection.prep(&query.sql).await.map_err(failure)?.columns().iter().map(column_of).collect())
        })
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        self.session(rows.wait, async |connection| match connection.prep(&query.sql).await {
            // As text, the server would run a second statement, so there must be none that it could find.
            Err(mysql_async::Error::Server(refusal))
                if refusal.code == NOT_PREPARABLE && query.params.is_empty() && !query.sql.contains(';') =>
            {
                fetch(connection.query_iter(&query.sql).await.map_err(failure)?, rows).await
            }
            statement => {
                let (statement, params) =
                    (statement.map_err(failure)?, query.params.iter().map(value_of).collect::<Vec<_>>());
                if params.len() != usize::from(statement.num_params()) {
                    return Err(Error::invalid(format!(
                        "The statement takes {} parameters.",
                        statement.num_params()
                    )));
                }
                fetch(connection.exec_iter(&statement, params).await.map_err(failure)?, rows).await
            }
        })
    }

    fn call(&self, name: &str, arguments: &[Option<Param>], rows: &mut Rows) -> Result<()> {
        let Query { sql, params, .. } = Dialect::STANDARD.arguments(arguments);
        self.session(rows.wait, async |connection| {
            // Procedures that report commonly fill temporary tables.
            connection.query_drop("SET SESSION TRANSACTION READ WRITE").await.map_err(failure)?;
            let params: Vec<_> = params.iter().map(value_of).collect();
            let statement = connection.prep(format!("CALL {name}({sql})")).await.map_err(failure)?;
            fetch(connection.exec_iter(&statement, params).await.map_err(failure)?, rows).await
        })
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        tables_from(self, TABLES, wait)
    }
}

//! PostgreSQL, and products that speak its protocol. Each query is one prepared statement inside a
//! read-only transaction that is always rolled back.

mod decode;

use std::pin::pin;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::{ErrorPosition, SqlState};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::decode::{Form, append, mapping, take, take_value};
use super::{
    Dialect, Kind, Misfit, Param, ParamKind, Placeholder, Pool, Query, RemoteColumn, RemoteTable, Rows,
    Source, tables_from,
};
use crate::connectors::{Connector, Driver, Field, FieldKind, Preset, Settings, Wait};
use crate::error::{Code, Error, Result};
use crate::outbound::{self, Access, Security};

pub static CONNECTOR: Connector = Connector {
    kind: "postgres",
    title: "PostgreSQL",
    fields: &[
        Field::HOST,
        Field::port("5432"),
        Field::required("database", "Database"),
        Field::USERNAME,
        Field::PASSWORD,
        Field::SSL,
        Field::CA,
        Field::PROCEDURES,
        Field::optional("use_copy", "Import with binary COPY")
            .kind(FieldKind::Boolean)
            .default("true")
            .advanced()
            .help("The fastest way to read. A server that refuses it is read row by row."),
    ],
    presets: &[
        Preset { title: "CockroachDB", values: &[["port", "26257"], ["use_copy", "false"]] },
        Preset { title: "TimescaleDB", values: &[] },
        Preset { title: "AlloyDB", values: &[] },
        Preset { title: "Greenplum", values: &[["use_copy", "false"]] },
        Preset { title: "YugabyteDB", values: &[["port", "5433"], ["use_copy", "false"]] },
    ],
    tested_on_real_server: true,
    driver: Driver::Database(&DIALECT, open),
};

static DIALECT: Dialect = Dialect {
    tokenizer: || Box::new(sqlparser::dialect::PostgreSqlDialect {}),
    placeholder: Placeholder::Numbered("$"),
    ..Dialect::STANDARD
};

/// The first query fixes the transaction as read-only, which a statement could otherwise still undo.
const BEGIN: &str = "BEGIN READ ONLY; SET LOCAL standard_conforming_strings = on; SELECT 1";

/// Materialized views are missing from `information_schema`.
const TABLES: &str = "SELECT nspname::text, relname::text, CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
        attname::text, format_type(atttypid, atttypmod)
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND attnum > 0 AND NOT attisdropped AND nspname !~ '^pg_'
        AND nspname NOT IN ('information_schema', 'crdb_internal') AND has_schema_privilege(pg_namespace.oid, 'USAGE')
        AND has_column_privilege(pg_class.oid, attnum, 'SELECT')
    ORDER BY 1, 2, attnum";

struct Postgres {
    access: Access,
    host: String,
    port: u16,
    config: Config,
    tls: MakeRustlsConnect,
    use_copy: bool,
    pool: Pool<Client>,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let (host, mut config) = (settings.text("host"), Config::new());
    let security = settings.security(host);
    config
        .user(settings.text("username"))
        .password(settings.text("password"))
        .dbname(settings.text("database"));
    config.application_name("Tarn").ssl_mode(if security == Security::Plain {
        SslMode::Disable
    } else {
        SslMode::Require
    });
    Ok(Box::new(Postgres {
        access: settings.access.clone(),
        host: host.into(),
        port: settings.port()?,
        config,
        tls: MakeRustlsConnect::new(settings.access.tls(security)),
        use_copy: settings.flag("use_copy"),
        pool: Pool::default(),
    }))
}

/// `sql` is the user's own text, where the error is about that.
fn failure(error: tokio_postgres::Error, sql: &str) -> Error {
    let Some(refusal) = error.as_db_error() else { return outbound::diagnose("the database", &error) };
    let code = match refusal.code().code() {
        state if state.starts_with("28") || state == "3D000" => Code::LoginFailed,
        "42501" => Code::RemoteDenied,
        "25006" => Code::SqlNotAllowed,
        "53300" | "57P03" => Code::ConnectFailed,
        state if state.starts_with("57P") || state.starts_with("08") => Code::RemoteFailed,
        _ => Code::QueryFailed,
    };
    let error = Error::remote(code, refusal.message());
    let error = refusal.hint().into_iter().fold(error, Error::with_hint);
    match refusal.position() {
        Some(ErrorPosition::Original(place)) => {
            match sql.char_indices().nth(place.saturating_sub(1) as usize) {
                Some((offset, _)) => error.within(sql, offset),
                None => error,
            }
        }
        _ => error,
    }
}

impl Postgres {
    async fn connect(&self) -> Result<Client> {
        let Ok(tls) = MakeTlsConnect::<tokio::net::TcpStream>::make_tls_connect(
            &mut self.tls.clone(),
            self.host.trim_matches(['[', ']']),
        );
        let connecting = self.config.connect_raw(self.access.dial(&self.host, self.port).await?, tls);
        let (client, connection) =
            self.access.in_time(&self.host, connecting).await?.map_err(|error| failure(error, ""))?;
        tokio::spawn(connection);
        client.batch_execute(BEGIN).await.map_err(|error| failure(error, ""))?;
        Ok(client)
    }

    async fn begin(&self) -> Result<Client> {
        while let Some(client) = self.pool.take() {
            if self
                .access
                .in_time(&self.host, client.batch_execute(BEGIN))
                .await
                .is_ok_and(|begun| begun.is_ok())
            {
                return Ok(client);
            }
        }
        self.access.retrying(|| self.connect()).await
    }

    fn transaction<T>(&self, wait: Wait, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
        let client = wait.until(self.begin())?;
        let result = wait.until(work(&client));
        if result.is_ok() {
            // Advisory locks outlive a rollback.
            if wait
                .until(async {
                    Ok(client.batch_execute("ROLLBACK; SELECT pg_advisory_unlock_all()").await.is_ok())
                })
                .is_ok_and(|clean| clean)
            {
                self.pool.put(client);
            }
        } else {
            wait.farewell(async {
                let Ok(tls) = MakeTlsConnect::<tokio::net::TcpStream>::make_tls_connect(
                    &mut self.tls.clone(),
                    self.host.trim_matches(['[', ']']),
                );
                client
                    .cancel_token()
                    .cancel_query_raw(self.access.dial(&self.host, self.port).await.ok()?, tls)
                    .await
                    .ok()
            });
        }
        result
    }
}

/// A query whose every column has a binary form that `decode` reads.
struct Prepared {
    sql: String,
    statement: Statement,
    columns: Vec<RemoteColumn>,
    forms: Vec<Form>,
}

async fn prepare(client: &Client, query: &Query) -> Result<Prepared> {
    let types: Vec<_> = query.params.iter().map(type_of).collect();
    let mut statement =
        client.prepare_typed(&query.sql, &types).await.map_err(|error| failure(error, &query.sql))?;
    let (mut columns, mut forms, mut select, mut sql) =
        (Vec::new(), Vec::new(), Vec::new(), query.sql.clone());
    for (at, column) in statement.columns().iter().enumerate() {
        let ((kind, form), cast) = match mapping(column.type_(), column.type_modifier()) {
            Some(known) => (known, ""),
            // Its unit depends on the server's locale.
            None if *column.type_() == Type::MONEY => ((Kind::Number, Form::Numeric), "::numeric"),
            None => ((Kind::Text, Form::Plain), "::text"),
        };
        columns.push(RemoteColumn {
            name: column.name().into(),
            remote_type: column.type_().name().into(),
            kind,
        });
        forms.push(form);
        select.push(format!("c{at}{cast}"));
    }
    if select.iter().any(|column| column.contains("::")) {
        let names: Vec<_> = (0..select.len()).map(|at| format!("c{at}")).collect();
        sql = format!("SELECT {} FROM {} ({})", select.join(", "), DIALECT.subquery(&sql), names.join(", "));
        statement = client.prepare_typed(&sql, &types).await.map_err(|error| failure(error, ""))?;
    }
    Ok(Prepared { sql, statement, columns, forms })
}

fn cut_off() -> Error {
    Error::new(Code::RemoteFailed, "The database's answer ended early or was malformed.")
}

/// False if the server has no binary COPY. PostgreSQL sends each row as one message.
async fn copy(client: &Client, prepared: &Prepared, rows: &mut Rows<'_>) -> Result<bool> {
    let stream =
        match client.copy_out(&format!("COPY (\n{}\n) TO STDOUT (FORMAT binary)", prepared.sql)).await {
            Err(error)
                if [Some(&SqlState::FEATURE_NOT_SUPPORTED), Some(&SqlState::SYNTAX_ERROR)]
                    .contains(&error.code()) =>
            {
                return Ok(false);
            }
            stream => stream.map_err(|error| failure(error, ""))?,
        };
    let (mut stream, mut started, mut ended) = (pin!(stream), false, false);
    while let Some(message) = stream.try_next().await.map_err(|error| failure(error, ""))? {
        let mut bytes = &message[..];
        if !std::mem::replace(&mut started, true) {
            take::<15>(&mut bytes)
                .and_then(|_signature_and_flags| take_value(&mut bytes))
                .map_err(|Misfit| cut_off())?;
        }
        while !bytes.is_empty() {
            match i16::from_be_bytes(take(&mut bytes).map_err(|Misfit| cut_off())?) {
                -1 => ended = true,
                count if count as usize != prepared.forms.len() => return Err(cut_off()),
                _ => {
                    for (at, form) in prepared.forms.iter().enumerate() {
                        let value = take_value(&mut bytes).map_err(|Misfit| cut_off())?;
                        rows.cell(at, |builder| append(builder, *form, value))?;
                    }
                    rows.end_row()?;
                }
            }
        }
    }
    if ended { Ok(true) } else { Err(cut_off()) }
}

async fn fetch(client: &Client, prepared: &Prepared, params: &[Param], rows: &mut Rows<'_>) -> Result<()> {
    if params.len() != prepared.statement.params().len() {
        return Err(Error::invalid(format!(
            "The statement takes {} parameters.",
            prepared.statement.params().len()
        )));
    }
    let stream = client.query_raw(&prepared.statement, params.iter().map(AsText)).await;
    let mut stream = pin!(stream.map_err(|error| failure(error, ""))?);
    while let Some(row) = stream.try_next().await.map_err(|error| failure(error, ""))? {
        for (at, form) in prepared.forms.iter().enumerate() {
            let value = row.try_get::<_, Option<Raw>>(at).map_err(|_| cut_off())?;
            rows.cell(at, |builder| append(builder, *form, value.map(|raw| raw.0)))?;
        }
        rows.end_row()?;
    }
    Ok(())
}

impl Source for Postgres {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        self.transaction(wait, async |client| Ok(prepare(client, query).await?.columns))
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        let may_copy =
            self.use_copy && rows.limit.is_none() && query.params.is_empty() && DIALECT.is_query(&query.sql);
        let zone = query.time_zone.map(|zone| format!("SET LOCAL TimeZone = '{zone}'")).unwrap_or_default();
        self.transaction(rows.wait, async |client| {
            if !zone.is_empty() {
                client.batch_execute(&zone).await.map_err(|error| failure(error, ""))?;
            }
            let prepared = prepare(client, query).await?;
            rows.begin(prepared.columns.clone());
            if may_copy && prepared.statement.params().is_empty() {
                if copy(client, &prepared, rows).await? {
                    return Ok(());
                }
                client
                    .batch_execute(&format!("ROLLBACK; {BEGIN}; {zone}"))
                    .await
                    .map_err(|error| failure(error, ""))?;
            }
            fetch(client, &prepared, &query.params, rows).await
        })
    }

    /// Its result is the one row of its OUT parameters.
    fn call(&self, name: &str, arguments: &[Option<Param>], rows: &mut Rows) -> Result<()> {
        let Query { sql, params, .. } = DIALECT.arguments(arguments);
        // Untyped, so that the procedure's own signature decides.
        let params = params.into_iter().map(|param| Param { kind: ParamKind::Text, ..param }).collect();
        let query = Query { params, ..Query::new(format!("CALL {name}({sql})")) };
        self.transaction(rows.wait, async |client| {
            client.batch_execute("ROLLBACK").await.map_err(|error| failure(error, ""))?;
            let prepared = prepare(client, &query).await?;
            rows.begin(prepared.columns.clone());
            fetch(client, &prepared, &query.params, rows).await?;
            client.batch_execute("DISCARD TEMP; RESET ALL; BEGIN").await.map_err(|error| failure(error, ""))
        })
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        tables_from(self, TABLES, wait)
    }
}

fn type_of(param: &Param) -> Type {
    match param.kind {
        // Left to the server, so that it also compares with enums and UUIDs.
        ParamKind::Text => Type::UNKNOWN,
        ParamKind::Integer => Type::INT8,
        ParamKind::Decimal => Type::NUMERIC,
        ParamKind::Boolean => Type::BOOL,
        ParamKind::Date => Type::DATE,
        ParamKind::Timestamp => Type::TIMESTAMP,
        ParamKind::Instant => Type::TIMESTAMPTZ,
    }
}

type Failure = Box<dyn std::error::Error + Sync + Send>;

#[derive(Debug)]
struct AsText<'a>(&'a Param);

impl ToSql for AsText<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        out.extend_from_slice(self.0.value.as_bytes());
        out.extend_from_slice(if self.0.kind == ParamKind::Instant { b"+00" } else { b"" });
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Failure> {
        Ok(Self(bytes))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

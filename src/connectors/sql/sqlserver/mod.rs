//! SQL Server, Azure SQL and Azure Synapse. They have no read-only transaction and need no semicolon between
//! statements, so every word that could start another is refused, and each query is rolled back.

mod values;

use futures_util::TryStreamExt;
use sqlparser::tokenizer::Token;
use tiberius::error::Error as Failure;
use tiberius::{AuthMethod, Config, EncryptionLevel, QueryItem, SqlBrowser, ToSql};
use tokio::net::TcpStream;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};

use self::values::{Bound, append, bind, kind_of};
use super::api::malformed;
use super::{Dialect, Placeholder, Pool, Query, RemoteColumn, RemoteTable, Rows, Source, tables_from};
use crate::connectors::{Connector, Driver, Field, FieldKind, Preset, Settings, Wait};
use crate::error::{Code, Error, Result};
use crate::outbound::{Access, Security};

pub static CONNECTOR: Connector = Connector {
    kind: "sqlserver",
    title: "SQL Server",
    fields: &[
        Field::HOST,
        Field::port("").help("1433 by default. Leave it empty for a named instance."),
        Field::optional("instance", "Named instance").address(),
        Field::required("database", "Database"),
        Field::USERNAME,
        Field::PASSWORD,
        Field::SSL,
        Field::optional("trust_server_certificate", "Trust the server's certificate")
            .kind(FieldKind::Boolean)
            .default("false")
            .address()
            .help("Encrypts without checking who answers, as a self-signed certificate needs."),
        Field::CA,
        Field::PROCEDURES,
        Field::optional("browser_port", "SQL Browser port")
            .kind(FieldKind::Number)
            .default("1434")
            .address()
            .advanced(),
    ],
    presets: &[Preset { title: "Azure SQL", values: &[] }, Preset { title: "Azure Synapse", values: &[] }],
    tested_on_real_server: false,
    driver: Driver::Database(&DIALECT, open),
};

#[rustfmt::skip]
static DIALECT: Dialect = Dialect {
    tokenizer: || Box::new(sqlparser::dialect::MsSqlDialect {}),
    quote: |name| format!("[{}]", name.replace(']', "]]")),
    placeholder: Placeholder::Numbered("@P"),
    writing_words: &[
        "ADD", "ALTER", "BACKUP", "BEGIN", "BULK", "CHECKPOINT", "COMMIT", "CREATE", "DBCC", "DECLARE", "DELETE", "DENY",
        "DISABLE", "DROP", "DUMP", "ENABLE", "EXEC", "EXECUTE", "INSERT", "KILL", "OPENDATASOURCE", "OPENQUERY",
        "OPENROWSET", "RAISERROR", "RECEIVE", "RECONFIGURE", "RENAME", "RESTORE", "REVERT", "ROLLBACK", "SAVE", "SEND", "SET",
        "SETUSER", "SHUTDOWN", "UPDATE", "UPDATETEXT", "USE", "WAITFOR", "WHILE", "WRITETEXT",
    ],
    count: "COUNT_BIG(*)",
    ..Dialect::STANDARD
};

const DESCRIBE: &str = "EXEC sp_describe_first_result_set @P1, @P2, 0";
const TABLES: &str = "SELECT c.TABLE_SCHEMA, c.TABLE_NAME, t.TABLE_TYPE, c.COLUMN_NAME, c.DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS c
    JOIN INFORMATION_SCHEMA.TABLES t ON t.TABLE_SCHEMA = c.TABLE_SCHEMA AND t.TABLE_NAME = c.TABLE_NAME ORDER BY 1, 2, c.ORDINAL_POSITION";

type Client = tiberius::Client<Compat<TcpStream>>;

struct SqlServer {
    access: Access,
    host: String,
    /// With an instance, that of the service which knows its port.
    port: u16,
    instance: Option<String>,
    config: Config,
    pool: Pool<Client>,
}

fn open(settings: &Settings) -> Result<Box<dyn Source>> {
    let written = settings.text("host").split_once('\\');
    let (host, instance) = written
        .map_or((settings.text("host"), settings.optional("instance")), |(host, name)| (host, Some(name)));
    let port = match (instance, settings.optional("port")) {
        (Some(_), Some(_)) => return Err(Error::invalid("Give a named instance or a port, not both.")),
        (Some(_), None) => settings
            .text("browser_port")
            .parse()
            .map_err(|_| Error::invalid("browser_port must be from 1 to 65535."))?,
        (None, Some(_)) => settings.port()?,
        (None, None) => 1433,
    };
    let mut config = Config::new();
    config.database(settings.text("database"));
    config.application_name("Tarn");
    config.authentication(AuthMethod::sql_server(settings.text("username"), settings.text("password")));
    config.command_timeout(None);
    config.encryption(EncryptionLevel::Required);
    match (
        settings.security(host),
        settings.flag("trust_server_certificate") && settings.text("ssl") != "off",
    ) {
        (Security::Unverified, _) | (_, true) => config.trust_cert(),
        (Security::Plain, _) => config.encryption(EncryptionLevel::NotSupported),
        _ => settings
            .access
            .authorities()
            .for_each(|authority| config.trust_cert_ca_bundle(authority.to_vec())),
    }
    let instance = instance.map(str::to_owned);
    Ok(Box::new(SqlServer {
        access: settings.access.clone(),
        host: host.into(),
        port,
        instance,
        config,
        pool: Pool::default(),
    }))
}

fn failure(error: Failure) -> Error {
    let Failure::Server(refusal) = &error else {
        let is_tls = matches!(error, Failure::Tls(_))
            || ["certificate", "encryption"].iter().any(|word| error.to_string().contains(word));
        return Error::remote(if is_tls { Code::TlsFailed } else { Code::RemoteFailed }, error);
    };
    let code = match refusal.code() {
        4060 | 18452 | 18456 | 18486..=18488 | 40615 => Code::LoginFailed,
        229 | 230 | 262 | 297 | 300 | 916 => Code::RemoteDenied,
        // Azure is moving, waking or throttling the database.
        10928 | 10929 | 40197 | 40501 | 40613 | 49918..=49920 => Code::ConnectFailed,
        _ => Code::QueryFailed,
    };
    Error::remote(code, refusal.message())
}

/// The server ends a number where the tokenizer may not: it reads `1eDROP` and `$DROP` as a value and a word.
fn refuse_disguises(sql: &str) -> Result<()> {
    let tokens = DIALECT.tokens(sql)?;
    let is_word = |token: &Token, text: &str| matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(text));
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1);
        let touches_word = next.is_some_and(|next| {
            next.span.start == token.span.end
                && matches!(&next.token, Token::Word(word) if word.quote_style.is_none())
        });
        let problem = match &token.token {
            Token::Number(..) | Token::HexStringLiteral(_) if touches_word => {
                "Put a space between a number and the word after it."
            }
            Token::Placeholder(text) if text.contains(char::is_alphabetic) => {
                "Put a space between an amount and the word after it."
            }
            word if is_word(word, "NEXT") && next.is_some_and(|next| is_word(&next.token, "VALUE")) => {
                "NEXT VALUE would advance a sequence."
            }
            _ => continue,
        };
        return Err(
            Error::new(Code::SqlNotAllowed, problem).at(token.span.start.line, Some(token.span.start.column))
        );
    }
    Ok(())
}

async fn execute(client: &mut Client, sql: &str) -> Result<()> {
    client.simple_query(sql).await.map_err(failure)?.into_results().await.map(drop).map_err(failure)
}

/// A result's own description lacks precision and scale.
async fn describe(client: &mut Client, query: &Query, params: &[Bound]) -> Result<Vec<RemoteColumn>> {
    let declared: Vec<_> =
        params.iter().zip(1..).map(|(param, number)| format!("@P{number} {}", param.declared)).collect();
    let (sql, declared) = (query.sql.as_str(), declared.join(", "));
    let rows = client
        .query(DESCRIBE, &[&sql, &declared])
        .await
        .map_err(failure)?
        .into_first_result()
        .await
        .map_err(failure)?;
    let column = |row: &tiberius::Row| {
        let text = |name| {
            row.try_get::<&str, _>(name).map(|text| text.unwrap_or_default().to_owned()).map_err(failure)
        };
        let remote_type = text("system_type_name")?;
        Ok(RemoteColumn { name: text("name")?, kind: kind_of(&remote_type), remote_type })
    };
    rows.iter().map(column).collect()
}

impl SqlServer {
    async fn find_instance(&self, instance: &str) -> Result<TcpStream> {
        let mut failure = Error::remote(Code::DnsFailed, format!("The name {} has no address", self.host));
        for address in self.access.addresses(&self.host).await? {
            let mut browser = Config::new();
            browser.host(if address.is_ipv6() { format!("[{address}]") } else { address.to_string() });
            browser.port(self.port);
            browser.instance_name(instance);
            match self.access.in_time(&self.host, TcpStream::connect_named(&browser)).await? {
                Ok(stream) => return Ok(stream),
                Err(cause) => {
                    failure = Error::remote(
                        Code::ConnectFailed,
                        format!("The instance {instance} cannot be reached: {cause}"),
                    )
                }
            }
        }
        Err(failure)
    }

    async fn connect(&self) -> Result<Client> {
        let log_in = async |host: &str, stream: TcpStream| {
            let mut config = self.config.clone();
            config.host(host);
            self.access.in_time(host, Client::connect(config, stream.compat_write())).await
        };
        let stream = match &self.instance {
            Some(instance) => self.find_instance(instance).await?,
            None => self.access.dial(&self.host, self.port).await?,
        };
        let client = match log_in(&self.host, stream).await? {
            Err(Failure::Routing { host, port }) => {
                let host = host.split('\\').next().unwrap_or_default();
                log_in(host, self.access.dial_for(&self.host, host, port).await?).await?
            }
            other => other,
        };
        let mut client = client.map_err(failure)?;
        execute(&mut client, "BEGIN TRANSACTION").await.map(|()| client)
    }

    async fn begin(&self) -> Result<Client> {
        while let Some(mut client) = self.pool.take() {
            if self
                .access
                .in_time(&self.host, execute(&mut client, "BEGIN TRANSACTION"))
                .await
                .is_ok_and(|begun| begun.is_ok())
            {
                return Ok(client);
            }
        }
        self.access.retrying(|| self.connect()).await
    }

    /// A connection that is dropped is rolled back too.
    fn transaction<T>(
        &self,
        query: &Query,
        wait: Wait,
        work: impl AsyncFnOnce(&mut Client, &[Bound]) -> Result<T>,
    ) -> Result<T> {
        refuse_disguises(&query.sql)?;
        let params = query.params.iter().map(bind).collect::<Result<Vec<_>>>()?;
        let mut client = wait.until(self.begin())?;
        let result = wait.until(work(&mut client, &params));
        if result.is_err() {
            wait.farewell(client.cancel_query());
        } else if wait.until(execute(&mut client, "ROLLBACK")).is_ok() {
            self.pool.put(client);
        }
        result
    }
}

impl Source for SqlServer {
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>> {
        self.transaction(query, wait, async |client, params| describe(client, query, params).await)
    }

    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()> {
        self.transaction(query, rows.wait, async |client, params| {
            rows.begin(describe(client, query, params).await?);
            let params: Vec<_> = params.iter().map(|param| param as &dyn ToSql).collect();
            let mut stream = client.query(query.sql.as_str(), &params).await.map_err(failure)?;
            while let Some(item) = stream.try_next().await.map_err(failure)? {
                match item {
                    QueryItem::Metadata(result) if result.result_index() > 0 => {
                        return Err(Error::new(Code::SqlNotAllowed, "Only one statement can run at a time."));
                    }
                    QueryItem::Metadata(result) if result.columns().len() != rows.columns().len() => {
                        return Err(malformed("its columns have changed"));
                    }
                    QueryItem::Metadata(_) => {}
                    QueryItem::Row(row) => {
                        for (at, (_, value)) in row.cells().enumerate() {
                            rows.cell(at, |builder| append(builder, value))?;
                        }
                        rows.end_row()?;
                    }
                }
            }
            Ok(())
        })
    }

    /// Whatever it changes is rolled back.
    fn call(&self, name: &str, arguments: &[Option<super::Param>], rows: &mut Rows) -> Result<()> {
        let list = DIALECT.arguments(arguments);
        self.read(&Query { sql: format!("EXEC {name} {}", list.sql), ..list }, rows)
    }

    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>> {
        tables_from(self, TABLES, wait)
    }
}

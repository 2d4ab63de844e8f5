//! Other systems that Tarn reads from. A connector is one file or folder and one line in `ALL`; its
//! description drives the form, validation, the handling of secrets and the manual.

pub mod apps;
mod fields;
pub mod sql;
pub mod stores;
mod wait;

use serde::Serialize;
use utoipa::ToSchema;

pub use fields::{Field, FieldKind, Preset, Settings, Values};
pub use wait::Wait;

use self::sql::{Collected, Dialect, Query, Source};
use crate::error::{Error, Result};

pub static ALL: &[&Connector] = &[
    &sql::postgres::CONNECTOR,
    &sql::mysql::CONNECTOR,
    &sql::sqlserver::CONNECTOR,
    &sql::clickhouse::CONNECTOR,
    &sql::trino::CONNECTOR,
    &sql::snowflake::CONNECTOR,
    &sql::databricks::CONNECTOR,
    &sql::bigquery::CONNECTOR,
    &sql::redshift::CONNECTOR,
    &sql::athena::CONNECTOR,
    &sql::oracle::CONNECTOR,
    &stores::s3::CONNECTOR,
    &stores::azure::CONNECTOR,
    &stores::folder::CONNECTOR,
    &stores::iceberg::CONNECTOR,
    &stores::unity::CONNECTOR,
    &apps::salesforce::CONNECTOR,
    &apps::shopify::CONNECTOR,
    &apps::hubspot::CONNECTOR,
    &apps::jira::CONNECTOR,
    &apps::servicenow::CONNECTOR,
    &apps::github::CONNECTOR,
    &apps::linear::CONNECTOR,
    &apps::asana::CONNECTOR,
    &apps::stripe::CONNECTOR,
    &apps::zendesk::CONNECTOR,
    &apps::intercom::CONNECTOR,
    &apps::freshdesk::CONNECTOR,
    &apps::klaviyo::CONNECTOR,
    &apps::notion::CONNECTOR,
    &apps::ga4::CONNECTOR,
    &apps::google_sheets::CONNECTOR,
    &apps::airtable::CONNECTOR,
    &apps::rest::CONNECTOR,
];

/// Checks what single fields cannot. It connects to nothing yet.
type Open<T> = fn(&Settings) -> Result<Box<T>>;

/// The family of a connector, and how it opens.
#[derive(Clone, Copy)]
pub enum Driver {
    Database(&'static Dialect, Open<dyn Source>),
    Store(Open<dyn stores::Store>),
    Catalog(Open<dyn stores::Catalog>),
    App(Open<dyn apps::App>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ConnectorFamily)]
pub enum Family {
    Database,
    Store,
    /// It describes tables, and gives none of their rows.
    Catalog,
    App,
}

impl Family {
    /// Whether it is Tarn's crawl that finds its tables.
    pub fn is_crawled(self) -> bool {
        matches!(self, Self::Store | Self::Catalog)
    }
}

/// A connection with its pool and its tokens.
pub enum Opened {
    Database(&'static Dialect, Box<dyn Source>),
    Store(Box<dyn stores::Store>),
    Catalog(Box<dyn stores::Catalog>),
    App(Box<dyn apps::App>),
}

impl Driver {
    pub fn family(self) -> Family {
        match self {
            Self::Database(..) => Family::Database,
            Self::Store(_) => Family::Store,
            Self::Catalog(_) => Family::Catalog,
            Self::App(_) => Family::App,
        }
    }

    pub fn open(self, settings: &Settings) -> Result<Opened> {
        Ok(match self {
            Self::Database(dialect, open) => Opened::Database(dialect, open(settings)?),
            Self::Store(open) => Opened::Store(open(settings)?),
            Self::Catalog(open) => Opened::Catalog(open(settings)?),
            Self::App(open) => Opened::App(open(settings)?),
        })
    }
}

impl Serialize for Driver {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.family().serialize(serializer)
    }
}

impl Opened {
    /// The cheapest call that proves the address and the credentials.
    pub fn ping(&self, wait: Wait) -> Result<()> {
        match self {
            Self::Database(dialect, source) => {
                Collected::all(&**source, &Query::new(dialect.ping), wait).map(drop)
            }
            Self::Store(store) => store.ping(wait),
            Self::Catalog(catalog) => catalog.ping(wait),
            Self::App(app) => app.ping(wait),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Connector {
    pub kind: &'static str,
    pub title: &'static str,
    #[schema(value_type = Vec<Field>)]
    pub fields: &'static [Field],
    /// Products that speak the same protocol.
    #[schema(value_type = Vec<Preset>)]
    pub presets: &'static [Preset],
    /// False where it has met only a fake of the service.
    pub tested_on_real_server: bool,
    #[serde(rename = "family")]
    #[schema(value_type = Family)]
    pub driver: Driver,
}

impl Connector {
    pub fn dialect(&self) -> Result<&'static Dialect> {
        match self.driver {
            Driver::Database(dialect, _) => Ok(dialect),
            _ => Err(self.is_no_database()),
        }
    }

    pub fn is_no_database(&self) -> Error {
        Error::invalid(format!("That takes a database, and this connection is to {}.", self.title))
    }
}

pub fn find(kind: &str) -> Result<&'static Connector> {
    ALL.iter().copied().find(|connector| connector.kind == kind).ok_or_else(|| {
        let kinds: Vec<_> = ALL.iter().map(|connector| connector.kind).collect();
        Error::invalid(format!("There is no kind of connection called {kind}."))
            .with_hint(format!("The kinds are {}.", kinds.join(", ")))
    })
}

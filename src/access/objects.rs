//! Things that have an owner and can be shared. A new kind is a variant here, and either saved work or a
//! line in the `objects` view.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::state::{Sql, stored_by_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schema(as = ObjectKind)]
pub enum Kind {
    Table,
    Folder,
    Query,
    Connection,
    Flow,
    Workflow,
    Metrics,
    Dashboard,
    Agent,
}
stored_by_name!(Kind);

impl Kind {
    /// The tables of the state database that have owners.
    pub const TABLES: [&str; 5] = ["tables", "folders", "saved_queries", "connections", "saved"];

    /// The table of the state database that has its `owner_id`.
    pub fn table(self) -> &'static str {
        match self {
            Self::Table => "tables",
            Self::Folder => "folders",
            Self::Query => "saved_queries",
            Self::Connection => "connections",
            _ => "saved",
        }
    }

    /// Whether its dotted name puts it in folders.
    pub fn is_filed(self) -> bool {
        matches!(self, Self::Table | Self::Folder)
    }

    pub fn id(self, id: i64) -> ObjectRef {
        ObjectRef { kind: self, id }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ObjectRef {
    pub kind: Kind,
    pub id: i64,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct NamedObject {
    pub kind: Kind,
    pub id: i64,
    pub name: String,
    #[serde(skip)]
    pub owner_id: Option<i64>,
}

impl ObjectRef {
    /// Whether or not anyone may see it.
    pub fn find(self, db: &Connection) -> Result<Option<NamedObject>> {
        let sql = "SELECT kind, id, name, owner_id FROM objects WHERE kind = ? AND id = ?";
        db.find(sql, params![self.kind, self.id], NamedObject::from_row)
    }

    /// Also the answer for one that the caller may not see.
    pub fn missing(self) -> Error {
        Error::not_found(format!("The {} with id {}", self.kind, self.id))
    }
}

impl NamedObject {
    /// From kind, id, name and owner, as the first four columns.
    pub fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self { kind: row.get(0)?, id: row.get(1)?, name: row.get(2)?, owner_id: row.get(3)? })
    }

    pub fn folder_named(db: &Connection, name: &str) -> Result<Option<Self>> {
        db.find("SELECT 'folder', id, name, owner_id FROM folders WHERE name = ?", [name], Self::from_row)
    }

    /// For work that runs with its owner's rights as they are now.
    pub fn owner(&self, db: &Connection) -> Result<Actor> {
        let Some(id) = self.owner_id else { return Ok(Actor::Operator) };
        let sql = "SELECT id, name, role FROM users WHERE id = ? AND disabled_at IS NULL";
        db.find(sql, [id], super::users::user_from)?.map(Actor::User).ok_or_else(|| {
            Error::new(Code::Forbidden, format!("The owner of {} is disabled.", self.name))
                .with_hint("An admin can give it another owner.")
        })
    }

    pub fn reference(&self) -> ObjectRef {
        self.kind.id(self.id)
    }

    /// The names of the folders around it, outermost first.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.name.match_indices('.').filter(|_| self.kind.is_filed()).map(|(at, _)| &self.name[..at])
    }
}

impl std::fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.id)
    }
}

impl std::fmt::Display for NamedObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

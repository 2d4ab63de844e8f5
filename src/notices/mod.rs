//! Tells an object's owner what has happened to it. A notice is stored with its cause, lands in the inbox,
//! and is then sent on by webhook and mail where those are set up.

mod deliver;

use std::sync::Arc;

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::{NamedObject, ObjectRef};
use crate::actor::Actor;
use crate::config::Config;
use crate::error::Result;
use crate::outbound::Gate;
use crate::state::{Sql, State, Timestamp};

const INBOX: u32 = 200;

#[derive(Debug, Serialize, ToSchema)]
pub struct Notice {
    pub id: i64,
    pub at: Timestamp,
    /// Null for the install as a whole.
    #[schema(required)]
    pub about: Option<ObjectRef>,
    /// False for good news and for plain changes.
    pub is_problem: bool,
    pub title: String,
    pub body: String,
    pub read: bool,
    /// The version of the table that would undo what the notice reports.
    #[schema(required)]
    pub restore_version: Option<u32>,
}

/// It goes to the admins where the object has no owner who can sign in.
pub fn post(db: &Connection, about: &NamedObject, is_problem: bool, title: &str, body: &str) -> Result<()> {
    post_restorable(db, about, is_problem, title, body, None)
}

/// The same, offering a version of the table to go back to.
pub fn post_restorable(
    db: &Connection,
    about: &NamedObject,
    is_problem: bool,
    title: &str,
    body: &str,
    version: Option<u32>,
) -> Result<()> {
    insert(db, Some(about), is_problem, title, body, version)
}

pub fn tell_admins(db: &Connection, is_problem: bool, title: &str, body: &str) -> Result<()> {
    insert(db, None, is_problem, title, body, None)
}

fn insert(
    db: &Connection,
    about: Option<&NamedObject>,
    is_problem: bool,
    title: &str,
    body: &str,
    version: Option<u32>,
) -> Result<()> {
    let (kind, object) = about.map_or((String::new(), 0), |about| (about.kind.to_string(), about.id));
    let sql = "INSERT INTO notices (at, kind, object_id, is_problem, title, body, restore_version)
               VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
    let id: i64 = db.value(sql, params![Timestamp::now(), kind, object, is_problem, title, body, version])?;
    let sql = "INSERT INTO inbox (notice_id, user_id) SELECT ?1, id FROM users WHERE disabled_at IS NULL
               AND iif(EXISTS (SELECT 1 FROM users WHERE id = ?2 AND disabled_at IS NULL), id = ?2, role = 'admin')";
    db.run(sql, params![id, about.and_then(|about| about.owner_id)]).map(drop)
}

const COLUMNS: &str = "id, at, nullif(kind, ''), object_id, is_problem, title, body, restore_version";

fn notice_from(row: &rusqlite::Row) -> rusqlite::Result<Notice> {
    let (id, at, kind, object, is_problem, title, body, restore_version, read) = row.try_into()?;
    Ok(Notice {
        id,
        at,
        about: Option::map(kind, |kind| ObjectRef { kind, id: object }),
        is_problem,
        title,
        body,
        read,
        restore_version,
    })
}

pub struct Notices {
    pub config: Arc<Config>,
    pub state: State,
    pub gate: Arc<Gate>,
}

impl Notices {
    /// The latest, newest first. The operator gets everyone's.
    pub fn inbox(&self, actor: &Actor) -> Result<Vec<Notice>> {
        let sql = format!(
            "SELECT {COLUMNS}, coalesce(read, false) FROM notices LEFT JOIN inbox ON notice_id = id AND user_id = ?1
             WHERE user_id IS ?1 ORDER BY id DESC LIMIT {INBOX}"
        );
        self.state.read(|db| db.all(&sql, [actor.id()], notice_from))
    }

    /// That one, and all before it.
    pub fn mark_read(&self, actor: &Actor, up_to: i64) -> Result<()> {
        self.state.write(|db| {
            db.run(
                "UPDATE inbox SET read = true WHERE user_id = ? AND notice_id <= ?",
                params![actor.id(), up_to],
            )
            .map(drop)
        })
    }

    pub fn forget_old(&self) -> Result<usize> {
        self.state.write(|db| {
            db.run("DELETE FROM notices WHERE at < ?", [Timestamp::ago(self.config.notices.keep_for)])
        })
    }
}

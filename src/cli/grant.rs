//! `tarn grant`

use std::sync::Arc;

use clap::{Args, Subcommand};
use serde_json::json;

use super::ActAs;
use super::terminal::{Listing, list, say, say_json};
use crate::access::{Kind, Level, ObjectRef, Reason};
use crate::actor::Actor;
use crate::app::App;
use crate::error::{Error, Result};
use crate::sharing::NewGrant;

#[derive(Args)]
pub struct Grants {
    #[command(subcommand)]
    command: Command,
    /// The name is a folder's, where a table has it too
    #[arg(long, global = true)]
    folder: bool,
    /// The name is a connection's
    #[arg(long, global = true, conflicts_with = "folder")]
    connection: bool,
    /// The name is that of a flow, a workflow, a dashboard or another kind
    #[arg(long, global = true, conflicts_with_all = ["folder", "connection"])]
    kind: Option<Kind>,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Listing,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
struct Share {
    /// A table or a folder
    name: String,
    #[arg(long, value_name = "USER_OR_GROUP")]
    to: String,
}

#[derive(Subcommand)]
enum Command {
    /// Let someone read a table, or all that a folder holds
    Read {
        #[command(flatten)]
        share: Share,
        /// Only the rows that meet this condition
        #[arg(long = "where", value_name = "SQL")]
        filter: Option<String>,
        /// Keep this column from them
        #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
        hide: Vec<String>,
    },
    /// Let someone read and change a table, or all that a folder holds
    Edit(Share),
    /// Take a grant back
    Revoke {
        name: String,
        #[arg(long, value_name = "USER_OR_GROUP")]
        from: String,
    },
    /// Hand a table or a folder to another owner
    Owner(Share),
    /// List the grants on a table or a folder, or all of them
    List { name: Option<String> },
    /// Show who can read a table or a folder, and why
    Who { name: String },
}

/// A table's full name wins over a folder's, and that over a table's bare name.
fn find(app: &App, actor: &Actor, name: &str, folder_only: bool) -> Result<ObjectRef> {
    let folder = app.catalog.folder_id(actor, name).map(|id| Kind::Folder.id(id));
    match app.catalog.id_of(actor, name) {
        _ if folder_only => folder,
        Ok(id) if folder.is_err() || app.datasets.get(actor, id)?.name.eq_ignore_ascii_case(name) => {
            Ok(Kind::Table.id(id))
        }
        table => folder.or(table.map(|id| Kind::Table.id(id))),
    }
}

fn explain(reason: &Reason) -> String {
    let source = match (reason.grant_id, &reason.group) {
        (None, _) => if reason.admin { "admin" } else { "owner" }.to_owned(),
        (_, Some(group)) => format!("{} grant to {group}", reason.level),
        (_, None) => format!("{} grant", reason.level),
    };
    reason.folder.iter().fold(source, |source, folder| format!("{source} (folder {folder})"))
}

impl Grants {
    pub fn run(self, app: &App) -> Result<()> {
        let (actor, sharing) = (&self.act_as.actor(app)?, &app.sharing);
        let find = |name: &str| match (self.kind, self.connection) {
            (Some(kind), _) => app.library.named(actor, &[kind], name),
            (_, true) => {
                app.connections.named(actor, name).map(|connection| Kind::Connection.id(connection.id))
            }
            _ => find(app, actor, name, self.folder).or_else(|error| {
                app.library
                    .named(
                        actor,
                        &[Kind::Dashboard, Kind::Workflow, Kind::Flow, Kind::Metrics, Kind::Agent],
                        name,
                    )
                    .map_err(|_| error)
            }),
        };
        let grant = |Share { name, to }, level, filter, hidden| {
            let ObjectRef { kind, id } = find(&name)?;
            let grant =
                sharing.grant(actor, &NewGrant { kind, id, to, level, filter, hidden }, &Arc::default());
            grant.map(|grant| say(&format!("Granted on {}: {grant}.", grant.object)))
        };
        match self.command {
            Command::Read { share, filter, hide } => grant(share, Level::Read, filter, hide),
            Command::Edit(share) => grant(share, Level::Edit, None, Vec::new()),
            Command::Revoke { name, from } => {
                let grant = sharing
                    .grants(actor, Some(find(&name)?))?
                    .into_iter()
                    .find(|grant| grant.to.name.eq_ignore_ascii_case(&from));
                let missing = || {
                    Error::not_found(format!("A grant on {name} for {from}"))
                        .with_hint("`tarn grant who` shows where a right comes from.")
                };
                sharing.revoke(actor, grant.ok_or_else(missing)?.id)
            }
            Command::Owner(Share { name, to }) => sharing.set_owner(actor, find(&name)?, &to),
            Command::List { name } => {
                match (sharing.grants(actor, name.as_deref().map(find).transpose()?)?, self.format) {
                    (grants, Listing::Json) => say_json(&grants),
                    (grants, table) => {
                        let rows: Vec<_> = grants.iter().map(|grant| json!({"object": grant.object.to_string(), "grant": grant.to_string()})).collect();
                        list(&rows, &["object", "grant"], table)
                    }
                }
            }
            Command::Who { name } => match (sharing.audience(actor, find(&name)?)?, self.format) {
                (audience, Listing::Json) => say_json(&audience),
                (audience, table) => {
                    let rows = audience.iter().map(|reader| {
                        let why: Vec<_> = reader.reasons.iter().map(explain).collect();
                        json!({"user": reader.user.name, "level": reader.level, "restricted": reader.restricted, "why": why})
                    });
                    list(&rows.collect::<Vec<_>>(), &["user", "level", "restricted", "why"], table)
                }
            },
        }
    }
}

//! `tarn import --connection`, `tarn link` and `tarn refresh`

use clap::Args;

use super::ActAs;
use super::terminal::run_job;
use crate::actor::Actor;
use crate::app::App;
use crate::datasets::{Fetch, TableName, Upstream};
use crate::error::{Error, Result};
use crate::ingest::snake_case;

#[derive(Args)]
#[command(next_help_heading = "From a connection")]
pub struct FromConnection {
    /// Read from this connection, and not from files
    #[arg(long, value_name = "NAME", conflicts_with_all = ["files", "mode", "note", "dry_run", "allow_added", "allow_missing", "Reading"])]
    connection: Option<String>,
    /// The table there, as in public.orders
    #[arg(long, requires = "connection", conflicts_with = "sql")]
    table: Option<String>,
    /// A query in the database's own dialect
    #[arg(long, requires = "connection")]
    sql: Option<String>,
    /// Have each refresh read only the rows where this column has reached its highest value so far
    #[arg(long, value_name = "COLUMN", requires = "connection")]
    cursor: Option<String>,
    /// Replace a table although saved work reads a column that would go
    #[arg(long, requires = "connection")]
    force: bool,
}

#[derive(Args)]
pub struct Link {
    /// The connection
    #[arg(long, value_name = "NAME")]
    connection: String,
    /// The table there, as in public.orders
    #[arg(long)]
    table: String,
    /// Its name in Tarn [default: that of the table]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
pub struct Refresh {
    name: String,
    /// Read every row, although the table has a cursor
    #[arg(long)]
    full: bool,
    /// Go ahead although saved work reads a column that has gone
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    act_as: ActAs,
}

impl FromConnection {
    pub fn import(self, app: &App, actor: &Actor, name: Option<String>, key: Vec<String>) -> Result<()> {
        self.fetch(app, actor, name, key, false)
    }

    fn fetch(
        self,
        app: &App,
        actor: &Actor,
        name: Option<String>,
        key: Vec<String>,
        link: bool,
    ) -> Result<()> {
        let connection_id = app.connections.named(actor, &self.connection.unwrap_or_default())?.id;
        let table =
            self.table.map(|typed| app.buckets.find_table(actor, connection_id, &typed, &Default::default()));
        let table = table.transpose()?.unwrap_or_default();
        let name = name
            .or(table.last().map(|leaf| snake_case(leaf)))
            .ok_or_else(|| Error::invalid("Give --table, or --sql and --name."))?;
        let upstream = Upstream {
            connection_id,
            table,
            sql: self.sql,
            cursor: self.cursor,
            mark: None,
            digest: None,
            link,
        };
        run_job(
            app,
            actor,
            Fetch { key, force: self.force, ..Fetch::new(TableName::parse(&name)?, upstream) },
        )
        .map(drop)
    }
}

impl Link {
    pub fn run(self, app: &App) -> Result<()> {
        let from = FromConnection {
            connection: Some(self.connection),
            table: Some(self.table),
            sql: None,
            cursor: None,
            force: false,
        };
        from.fetch(app, &self.act_as.actor(app)?, self.name, Vec::new(), true)
    }
}

impl Refresh {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = self.act_as.actor(app)?;
        let job = app.datasets.refresh_job(&actor, app.catalog.id_of(&actor, &self.name)?)?;
        run_job(app, &actor, Fetch { full: self.full, force: self.force, ..job }).map(drop)
    }
}

//! `tarn schedule`

use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

use super::ActAs;
use super::terminal::{Listing, list, say};
use crate::access::Kind;
use crate::app::App;
use crate::error::{Error, Result};
use crate::jobs::{NewSchedule, Timing};

#[derive(Args)]
pub struct Schedules {
    #[command(subcommand)]
    command: Command,
    /// The name is that of a connection, which is crawled
    #[arg(long, global = true)]
    connection: bool,
    /// The kind of thing that has the name, where several do
    #[arg(long, global = true, conflicts_with = "connection")]
    kind: Option<Kind>,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Listing,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Subcommand)]
enum Command {
    /// List the schedules
    List,
    /// Say when a table or a dashboard is refreshed, or a flow or a workflow runs. The server then does it
    #[command(group = ArgGroup::new("when").required(true))]
    Set {
        name: String,
        /// hour, day, a weekday, or a day of the month: 1 to 28, or last
        #[arg(long, group = "when")]
        every: Option<String>,
        /// The time of day. Hourly runs take its minute
        #[arg(long, value_name = "HH:MM", default_value = "00:00", requires = "every")]
        at: String,
        /// As in "*/15 6-18 * * 1-5"
        #[arg(long, group = "when", value_name = "EXPRESSION")]
        cron: Option<String>,
        /// Whenever this table gets a new version
        #[arg(long, group = "when", value_name = "TABLE")]
        after: Option<String>,
        /// Whenever any table that a flow or a workflow reads gets a new version
        #[arg(long, group = "when")]
        on_change: bool,
        /// As in Europe/Berlin [default: the instance's]
        #[arg(long)]
        time_zone: Option<String>,
        /// Keep it, but run nothing
        #[arg(long)]
        paused: bool,
    },
    /// Have it run only on demand
    Remove { name: String },
    /// Start again all that restoring a backup paused
    Resume,
}

fn timing(every: &str, at: String) -> Result<Timing> {
    let unknown =
        || Error::invalid("--every is hour, day, a weekday, a day of the month from 1 to 28, or last.");
    Ok(match (every, every.parse::<chrono::Weekday>()) {
        ("hour", _) => {
            let minute = at.rsplit(':').next().and_then(|minute| minute.parse().ok());
            Timing::Hour {
                minute: minute.ok_or_else(|| Error::invalid(format!("\"{at}\" names no minute.")))?,
            }
        }
        ("day", _) => Timing::Day { at },
        ("last", _) => Timing::Month { day: 31, at },
        (_, Ok(weekday)) => Timing::Week { weekday: weekday.number_from_monday() as u8, at },
        _ => Timing::Month { day: every.parse().map_err(|_| unknown())?, at },
    })
}

impl Schedules {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = &self.act_as.actor(app)?;
        let find = |name: &str| match (self.kind, self.connection) {
            (Some(kind), _) => app.library.named(actor, &[kind], name),
            (_, true) => {
                app.connections.named(actor, name).map(|connection| Kind::Connection.id(connection.id))
            }
            // A flow has the name of its table.
            _ => app
                .library
                .named(actor, &[Kind::Flow], name)
                .or_else(|_| app.catalog.id_of(actor, name).map(|id| Kind::Table.id(id)))
                .or_else(|error| {
                    app.library.named(actor, &[Kind::Workflow, Kind::Dashboard], name).map_err(|_| error)
                }),
        };
        match self.command {
            Command::List => {
                let rows = app.schedules.list(actor)?.into_iter().map(|schedule| {
                    let mut row = json!(schedule);
                    row["name"] = json!(schedule.object.name);
                    row
                });
                list(
                    &rows.collect::<Vec<_>>(),
                    &["name", "timing", "paused", "next_at", "last_status"],
                    self.format,
                )
            }
            Command::Set { name, every, at, cron, after, on_change, time_zone, paused } => {
                let timing = match (every, after) {
                    (Some(every), _) => timing(&every, at)?,
                    (_, Some(table)) => Timing::Change { table_id: app.catalog.id_of(actor, &table)? },
                    _ if on_change => Timing::Source,
                    _ => Timing::Cron { expression: cron.unwrap_or_default() },
                };
                let object = find(&name)?;
                let set = app.schedules.set(
                    actor,
                    &NewSchedule { kind: object.kind, id: object.id, timing, time_zone, paused },
                )?;
                say(&set
                    .next_at
                    .filter(|_| !paused)
                    .map_or("Saved.".into(), |next| format!("Saved. The next run is at {next}.")));
                Ok(())
            }
            Command::Resume => app.schedules.resume(actor).map(|resumed| {
                say(&format!("Resumed {}.", crate::datasets::count(resumed as u64, "schedule")))
            }),
            Command::Remove { name } => app.schedules.remove(actor, find(&name)?),
        }
    }
}

//! Fills the catalog from a connection, and reports what has changed since the last crawl. A database's
//! tables are linked under `CONNECTION_SCHEMA.TABLE`, and a store's are mounted.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::access::{Kind, Level, NamedObject};
use crate::actor::Actor;
use crate::buckets::{Buckets, Grouping};
use crate::connections::Connections;
use crate::connectors::Family;
use crate::datasets::{Dataset, Datasets, Fetch, Origin, TableName, Upstream, count, schema_changes};
use crate::error::{Code, Error, Result};
use crate::ingest::snake_case;
use crate::jobs::{Context, Job, Outcome};
use crate::notices;
use crate::state::{Json, Sql, State, json};

const LINES_IN_NOTICE: usize = 30;
const LINES_IN_LOG: usize = 1_000;

pub struct Crawl {
    id: i64,
    name: String,
    regroup: Option<(String, Grouping)>,
}

impl Job for Crawl {
    const KIND: &str = "crawl";

    fn target(&self) -> String {
        format!("connection {}", self.id)
    }

    fn title(&self) -> String {
        format!("Crawl {}", self.name)
    }
}

pub struct Crawler {
    pub state: State,
    pub connections: Arc<Connections>,
    pub datasets: Arc<Datasets>,
    pub buckets: Arc<Buckets>,
}

fn name_for(connection: &str, path: &[String]) -> Result<TableName> {
    let (table, schema) = path.split_last().map_or(("", path), |(table, schema)| (table, schema));
    TableName::parse(&format!(
        "{}.{}",
        snake_case(&format!("{connection} {}", schema.join(" "))),
        snake_case(table)
    ))
}

fn announce(db: &rusqlite::Connection, id: i64, changes: &[String]) -> Result<()> {
    let Some(connection) = Kind::Connection.id(id).find(db)? else { return Ok(()) };
    let title = format!("{} on {}", count(changes.len() as u64, "change"), connection.name);
    notices::post(db, &connection, false, &title, &changes[..changes.len().min(LINES_IN_NOTICE)].join("\n"))
}

impl Crawler {
    pub fn job(&self, actor: &Actor, id: i64) -> Result<Crawl> {
        let connection = self
            .state
            .read_as(actor, |db, rights| rights.require(db, Kind::Connection.id(id), Level::Own))?;
        Ok(Crawl { id, name: connection.name, regroup: None })
    }

    /// A crawl that first changes how the files below a folder make tables.
    pub fn regrouping(&self, actor: &Actor, id: i64, folder: &str, grouping: Grouping) -> Result<Crawl> {
        let job = self.job(actor, id)?;
        match self.connections.get(actor, id)?.family {
            Family::Store => Ok(Crawl { regroup: Some((folder.to_owned(), grouping)), ..job }),
            _ => Err(Error::invalid(format!("{} holds no files to group.", job.name))),
        }
    }

    fn crawl_store(&self, run: &Context, Crawl { id, name, regroup }: Crawl) -> Result<Outcome> {
        let regroup = regroup.as_ref().map(|(folder, grouping)| (folder.as_str(), *grouping));
        let found = self.buckets.crawl(&run.actor, id, regroup, &run.progress)?;
        if !found.is_first && found.is_notable {
            self.state.write(|db| announce(db, id, &found.changes))?;
        }
        let files =
            if found.files > 0 { format!(" in {}", count(found.files, "file")) } else { String::new() };
        let tables = count(found.tables, "table");
        let changes = if found.is_first {
            String::new()
        } else {
            format!(": {}", count(found.changes.len() as u64, "change"))
        };
        let unreadable = match found.problems.len() as u64 {
            0 => String::new(),
            problems => format!(
                " {} cannot be read, as the log says.",
                count(problems, if found.files > 0 { "file" } else { "table" })
            ),
        };
        for mut lines in [found.changes, found.remarks, found.problems] {
            let more = lines.drain(lines.len().min(LINES_IN_LOG)..).count();
            run.log(
                lines.into_iter().chain((more > 0).then(|| format!("There are {more} more like these."))),
            )?;
        }
        Ok(Outcome::new(format!("{name} has {tables}{files}{changes}.{unreadable}")))
    }

    /// A listing that fails changes nothing. A table that cannot be described is reported and passed over.
    pub fn crawl(&self, run: &Context, job: Crawl) -> Result<Outcome> {
        if self.buckets.is_crawled(job.id)? {
            return self.crawl_store(run, job);
        }
        let Crawl { id, name, .. } = job;
        run.progress.stage("Listing tables", 0);
        let tables = self.connections.schema(&run.actor, id, true, &run.progress)?.tables;
        let sql = "SELECT crawled FROM connections WHERE id = ?";
        let before: Option<Vec<crate::connectors::sql::RemoteTable>> =
            self.state.read(|db| db.find(sql, [id], |row| json(row, 0)))?.flatten();
        let known: HashMap<_, _> = before.iter().flatten().map(|table| (&table.path, table)).collect();
        let mut links: HashMap<Vec<String>, Vec<Dataset>> = HashMap::new();
        for dataset in self
            .state
            .read_as(&run.actor, Dataset::all)?
            .into_iter()
            .filter(|dataset| dataset.origin == Origin::Linked)
        {
            if let Some(upstream) = dataset.upstream.as_ref().filter(|upstream| upstream.connection_id == id)
            {
                links.entry(upstream.table.clone()).or_default().push(dataset);
            }
        }

        run.progress.stage("Linking", tables.len() as u64);
        let (mut report, mut crawled) = (Vec::new(), Vec::new());
        for table in &tables {
            run.progress.advance(1)?;
            let shown = table.path.join(".");
            // One that is known and has no link was deleted by someone, and stays so.
            let visited = match (links.get(&table.path), known.get(&table.path)) {
                (_, Some(known)) if *known == table => Ok(Vec::new()),
                (Some(links), _) => links
                    .iter()
                    .map(|link| self.relink(run, link))
                    .collect::<Result<Vec<_>>>()
                    .map(|lines| lines.concat()),
                (None, Some(_)) => Ok(Vec::new()),
                (None, None) => self
                    .link(run, id, &name, &table.path)
                    .map(|name| vec![format!("{shown} is new, as {name}.")]),
            };
            match visited {
                Ok(lines) => {
                    report.extend(lines);
                    crawled.push(table);
                }
                Err(error)
                    if matches!(error.code, Code::Cancelled | Code::ConnectFailed | Code::DiskFull) =>
                {
                    return Err(error);
                }
                Err(error) => run.log([format!("{shown} was passed over: {error}")])?,
            }
        }
        let present: HashSet<_> = tables.iter().map(|table| &table.path).collect();
        report.extend(
            before
                .iter()
                .flatten()
                .filter(|table| !present.contains(&table.path))
                .map(|table| format!("{} is gone.", table.path.join("."))),
        );

        self.state.write(|db| {
            db.run("UPDATE connections SET crawled = ? WHERE id = ?", rusqlite::params![Json(&crawled), id])?;
            if before.is_some() && !report.is_empty() { announce(db, id, &report) } else { Ok(()) }
        })?;
        let summary = format!(
            "{name} has {}: {}.",
            count(tables.len() as u64, "table"),
            count(report.len() as u64, "change")
        );
        let summary = match tables.len() - crawled.len() {
            0 => summary,
            passed => format!("{summary} {} passed over, as the log says.", count(passed as u64, "table")),
        };
        run.log(report.into_iter().filter(|line| !line.contains(": column "))).map(|()| Outcome::new(summary))
    }

    fn link(&self, run: &Context, id: i64, connection: &str, path: &[String]) -> Result<TableName> {
        let name = name_for(connection, path)?;
        self.state.read(|db| {
            // A folder's owner can read all that is in it.
            let folder = NamedObject::folder_named(db, name.as_str().split('.').next().unwrap_or_default())?;
            let owner = Kind::Connection.id(id).find(db)?.and_then(|connection| connection.owner_id);
            match folder.filter(|folder| ![owner, run.actor.id()].contains(&folder.owner_id)) {
                Some(folder) => {
                    Err(Error::new(Code::Forbidden, format!("The folder {} is someone else's.", folder.name)))
                }
                None => name.require_free(db),
            }
        })?;
        let job = Fetch::new(name.clone(), Upstream::link_to(id, path.to_vec()));
        self.datasets.fetch(run, job, false).map(|_| name)
    }

    fn relink(&self, run: &Context, link: &Dataset) -> Result<Vec<String>> {
        self.datasets.fetch(run, self.datasets.refresh_job(&run.actor, link.id)?, false)?;
        let changes = schema_changes(&link.columns, &self.datasets.get(&run.actor, link.id)?.columns);
        Ok(changes.iter().map(|change| format!("{}: column {change}.", link.name)).collect())
    }
}

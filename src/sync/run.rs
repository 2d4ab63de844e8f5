//! A run over a connection's streams. Each commits by itself, so one's failure leaves the others whole.

use rusqlite::params;

use super::Syncs;
use super::pass::{Turn, not_offered};
use super::streams::{Record, Status, StreamResult, is_undecided, may_see, meant, record_offer, records};
use crate::access::{Level, NamedObject};
use crate::actor::Actor;
use crate::connectors::Wait;
use crate::connectors::apps::Stream;
use crate::datasets::count;
use crate::error::{Code, Error, Result};
use crate::jobs::{Context, Job, Outcome};
use crate::notices;
use crate::state::{Json, Sql, Timestamp};

pub struct SyncJob {
    id: i64,
    name: String,
    /// Empty for those that are chosen.
    streams: Vec<String>,
    is_scheduled: bool,
}

impl Job for SyncJob {
    const KIND: &str = "sync";

    fn target(&self) -> String {
        format!("connection {}", self.id)
    }

    fn title(&self) -> String {
        format!("Sync {}", self.name)
    }
}

fn has_failed(record: &Record) -> bool {
    record.result.as_ref().is_some_and(|result| result.status != Status::Synced)
}

/// Where a shorter message has to do, because the whole one can quote rows.
fn veiled(error: Error, is_open: bool) -> Error {
    if is_open { error } else { Error::new(error.code, "It failed, and the connection's owner can see why.") }
}

impl Syncs {
    /// For anyone whom the connection is shared with, unless they are a viewer.
    pub fn job(&self, actor: &Actor, id: i64, streams: Vec<String>) -> Result<SyncJob> {
        let source = self.source(actor, id, Level::Read)?;
        actor.require_writer()?;
        Ok(SyncJob { id, name: source.name, streams, is_scheduled: false })
    }

    pub fn scheduled(&self, actor: &Actor, id: i64) -> Result<SyncJob> {
        Ok(SyncJob { is_scheduled: true, ..self.job(actor, id, Vec::new())? })
    }

    pub(super) fn sync(&self, run: &Context, job: SyncJob) -> Result<Outcome> {
        let source = self.source(&run.actor, job.id, Level::Read)?;
        run.progress.stage("Listing streams", 0);
        let listed = self.state.read(|db| source.owner(db)).and_then(|owner| {
            let probe = job.streams.is_empty() && self.state.read(|db| is_undecided(db, job.id))?;
            let offered = self.with_app(&owner, job.id, &run.progress, |app| {
                app.streams(Wait::new(&run.progress, None), probe)
            })?;
            self.state.write(|db| record_offer(db, job.id, &offered)).map(|()| (owner, offered))
        });
        let all = self.state.read(|db| records(db, job.id, None))?;
        let (owner, offered) = match listed {
            Err(error) if error.code != Code::Cancelled => {
                let wanted = self.wanted(run, &job, &all).unwrap_or_default();
                wanted.iter().try_for_each(|record| self.record_failure(job.id, record, &error))?;
                let is_news = wanted.is_empty() || !wanted.iter().all(|record| has_failed(record));
                self.tell(&job, &source, is_news.then_some("failed"), &error.message)?;
                return Err(veiled(error, self.source(&run.actor, job.id, Level::Own).is_ok()));
            }
            listed => listed?,
        };

        let wanted = self.wanted(run, &job, &all)?;
        let (mut failures, mut lines, mut last_summary) = (Vec::new(), Vec::new(), String::new());
        for (at, record) in wanted.iter().enumerate() {
            // Afresh for each stream, since a long run can outlast a right or a choice.
            self.source(&run.actor, job.id, Level::Read)?;
            let is_open =
                self.state.read_as(&run.actor, |db, rights| may_see(db, rights, job.id, record.table_id))?;
            let name = &record.description.name;
            let place = if wanted.len() > 1 {
                format!("{name} ({} of {})", at + 1, wanted.len())
            } else {
                name.clone()
            };
            let failure = match self.take_turn(run, &source, &owner, &record.id, &offered, (place, is_open)) {
                Ok((result, notes)) => {
                    last_summary = if is_open { result.summary } else { "done".into() };
                    let details = result.warnings.into_iter().chain(notes).filter(|_| is_open);
                    // The outcome of a run over one stream says it already.
                    let summary =
                        (wanted.len() > 1 || result.error.is_some()).then(|| format!("{last_summary}."));
                    run.log(summary.into_iter().chain(details).map(|line| format!("{name}: {line}")))?;
                    result.error.map(Error::from)
                }
                Err(error) if error.code == Code::Cancelled => return Err(error),
                Err(error) => self.record_failure(job.id, record, &error).map(|()| Some(error))?,
            };
            if let Some(error) = failure {
                lines.push(format!("{name}: {error}"));
                failures.push((*record, veiled(error, is_open)));
            }
        }

        let streams = count(wanted.len() as u64, "stream");
        let Some((_, first)) = failures.first() else {
            if wanted.iter().any(|record| has_failed(record)) && !job.is_scheduled {
                self.state.write(|db| {
                    notices::post(db, &source, false, &format!("The sync of {} works again", source.name), "")
                })?;
            }
            return Ok(Outcome::new(match wanted[..] {
                [only] => format!("Synced {} of {}: {last_summary}.", only.description.name, source.name),
                _ => format!("Synced {streams} of {}.", source.name),
            }));
        };
        let is_partial = failures.len() < wanted.len()
            || failures.iter().any(|(_, error)| error.code == Code::PartialSync);
        let is_news = !failures.iter().all(|(record, _)| has_failed(record));
        self.tell(
            &job,
            &source,
            is_news.then_some(if is_partial { "was partial" } else { "failed" }),
            &lines.join("\n"),
        )?;
        let shown =
            failures.iter().take(20).map(|(record, error)| format!("{}: {error}", record.description.name));
        let causes = shown.collect::<Vec<_>>().join("\n");
        let error = match (is_partial, wanted.len()) {
            (true, _) => Error::new(
                Code::PartialSync,
                format!("The sync was partial: {} of {streams} failed.\n{causes}", failures.len()),
            ),
            (false, 1) => Error::new(first.code, causes),
            (false, _) => Error::new(first.code, format!("All {streams} failed.\n{causes}")),
        };
        Err(first.hint.iter().fold(error, Error::with_hint))
    }

    fn wanted<'a>(&self, run: &Context, job: &SyncJob, all: &'a [Record]) -> Result<Vec<&'a Record>> {
        let named = job.streams.iter().map(|typed| meant(all, typed)).collect::<Result<Vec<_>>>()?.concat();
        let is_wanted = |record: &&Record| {
            if named.is_empty() { record.chosen } else { named.iter().any(|other| other.id == record.id) }
        };
        let wanted: Vec<_> = all.iter().filter(is_wanted).collect();
        if wanted.iter().any(|record| !record.chosen) && self.source(&run.actor, job.id, Level::Own).is_err()
        {
            return Err(Error::new(
                Code::Forbidden,
                "Only the connection's owner can sync a stream that has not been chosen.",
            ));
        }
        match (wanted.is_empty(), all.is_empty()) {
            (false, _) => Ok(wanted),
            (true, true) => {
                Err(Error::new(Code::RemoteDenied, "The app offers these credentials no stream.")
                    .with_hint("Check their scopes, and what has been shared with them."))
            }
            (true, false) => Err(Error::invalid("No stream is chosen.")),
        }
    }

    fn take_turn(
        &self,
        run: &Context,
        source: &NamedObject,
        owner: &Actor,
        id: &str,
        offered: &[Stream],
        (place, is_open): (String, bool),
    ) -> Result<(StreamResult, Vec<String>)> {
        let stream = offered.iter().find(|stream| stream.id == id).ok_or_else(not_offered)?;
        let record =
            &self.state.read(|db| records(db, source.id, Some(id)))?.pop().ok_or_else(not_offered)?;
        let turn = Turn { run, source, owner, record, stream, place, is_open };
        self.with_app(owner, source.id, &run.progress, |app| self.sync_stream(&turn, app))
    }

    fn record_failure(&self, id: i64, record: &Record, error: &Error) -> Result<()> {
        let warnings = record.result.as_ref().map(|result| result.warnings.clone()).unwrap_or_default();
        let error = Some(error.clone().into_detail());
        let result = StreamResult {
            at: Timestamp::now(),
            status: Status::Failed,
            summary: String::new(),
            warnings,
            error,
        };
        let sql = "UPDATE streams SET result = ? WHERE connection_id = ? AND id = ?";
        self.state.write(|db| db.run(sql, params![Json(result), id, record.id]).map(drop))
    }

    /// `how` is None where the owner has heard of these failures already. A schedule tells of its own first one.
    fn tell(&self, job: &SyncJob, source: &NamedObject, how: Option<&str>, body: &str) -> Result<()> {
        self.state.write(|db| {
            let sql =
                "SELECT 1 FROM schedules WHERE kind = 'connection' AND object_id = ? AND failure IS NULL";
            match how.filter(|_| !(job.is_scheduled && db.exists(sql, [job.id]).unwrap_or(false))) {
                Some(how) => {
                    notices::post(db, source, true, &format!("The sync of {} {how}", source.name), body)
                }
                None => Ok(()),
            }
        })
    }
}

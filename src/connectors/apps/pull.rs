//! One pass over a stream: where it starts, how it pages, and the mark that it earns.

use std::collections::HashSet;
use std::time::Duration;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};

use super::client::{Ahead, Call, Client};
use super::reply::{Fault, Reply, unexpected};
use super::{App, Json, Mark, Mode, Seen, Sink, Stream};
use crate::connectors::Wait;
use crate::error::{Error, Result};

const MOST_RESTARTS: u32 = 3;

/// What a pass has found, beside its records.
#[derive(Default)]
pub struct Pass {
    pub mark: Option<Mark>,
    /// What the rows lack, or may lack.
    pub warnings: Vec<String>,
    /// Records that the app has dropped before they were read. The rest is kept, and the sync is partial.
    pub gap: Option<String>,
    /// The records are all that there is from this day on.
    pub from_day: Option<NaiveDate>,
}

pub struct Pull<'a> {
    pub(super) wait: Wait<'a>,
    pub(super) sink: &'a mut dyn Sink,
    /// None when everything is wanted.
    pub(super) mark: Option<&'a Mark>,
    /// The mark less the lookback.
    pub(super) since: Option<DateTime<Utc>>,
    /// The records join stored rows, so deletions matter.
    pub(super) merges: bool,
    /// The app's bookmark, to be kept with the new mark.
    pub(super) token: Option<String>,
    /// Records may have slipped past, so the mark stays where it is.
    pub(super) holds_mark: bool,
    pub(super) pass: Pass,
    client: &'a Client,
    ahead: Option<Ahead>,
    began: Option<DateTime<Utc>>,
    /// The latest cursor so far.
    pub(super) highest: Option<i64>,
    has_records: bool,
    halvings: u32,
}

impl Pass {
    /// Reads what has changed since `mark`, or without one everything.
    pub fn read(
        app: &dyn App,
        stream: &Stream,
        mark: Option<&Mark>,
        merges: bool,
        sink: &mut dyn Sink,
        wait: Wait,
    ) -> Result<Self> {
        let time = mark
            .and_then(|mark| mark.value)
            .filter(|_| !stream.counts)
            .and_then(DateTime::from_timestamp_millis);
        let mut restarts = 0;
        loop {
            let mut pull = Pull {
                wait,
                sink,
                mark,
                since: time
                    .and_then(|time| time.checked_sub_signed(TimeDelta::from_std(stream.lookback).ok()?)),
                merges,
                token: mark.and_then(|mark| mark.token.clone()),
                holds_mark: false,
                pass: Self::default(),
                client: app.client(),
                ahead: None,
                began: None,
                highest: None,
                has_records: false,
                halvings: 0,
            };
            match app.read(stream, &mut pull) {
                Ok(()) | Err(Fault::Enough) => return Ok(pull.finish(stream)),
                Err(Fault::Restart(_)) if restarts < MOST_RESTARTS => restarts += 1,
                Err(fault) => return Err(fault.into()),
            }
            sink.restart()?;
        }
    }
}

impl Pull<'_> {
    fn finish(mut self, stream: &Stream) -> Pass {
        if stream.mode == Mode::Incremental {
            if self.has_records && self.highest.is_none() && self.token.is_none() {
                self.warn(format!("No record has a usable {}, so the mark cannot move.", stream.cursor));
            }
            let began = self.began().timestamp_millis();
            let value = self.mark.and_then(|mark| mark.value).max(self.highest.filter(|_| !self.holds_mark));
            // A record that was edited after its page had been read must still be ahead of the mark.
            let value = value.map(|value| if stream.counts { value } else { value.min(began) });
            self.pass.mark =
                (value.is_some() || self.token.is_some()).then_some(Mark { value, token: self.token, began });
        }
        self.pass
    }

    /// By the app's clock, once it has answered.
    pub(super) fn began(&self) -> DateTime<Utc> {
        self.began.unwrap_or_else(Utc::now)
    }

    pub(super) fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.pass.warnings.contains(&warning) {
            self.pass.warnings.push(warning);
        }
    }

    pub(super) fn send(&mut self, call: &Call) -> Result<Reply, Fault> {
        if self.sink.has_enough() {
            return Err(Fault::Enough);
        }
        let reply = self.client.send(call, self.ahead.take(), self.wait)?;
        self.began.get_or_insert_with(|| reply.date());
        Ok(reply)
    }

    /// Starts on the call that comes next. Whatever is wrong with it shows when it is sent.
    pub(super) fn send_ahead(&mut self, call: Call) {
        self.ahead = self.client.start(call, self.wait).ok();
    }

    /// Asks for `most` records, and for half as many from then on whenever that is too much.
    pub(super) fn sized(&mut self, most: u32, call: impl Fn(u32) -> Call) -> Result<(Reply, u32), Fault> {
        loop {
            let size = (most >> self.halvings).max(1);
            match self.send(&call(size)) {
                Err(Fault::Shrink(_)) if size > 1 => self.halvings += 1,
                reply => return Ok((reply?, size)),
            }
        }
    }

    pub(super) fn keep(&mut self, record: Json) -> Result<Seen> {
        let seen = self.sink.record(record)?;
        (self.highest, self.has_records) = (self.highest.max(seen.cursor), true);
        Ok(seen)
    }

    pub(super) fn keep_all(&mut self, reply: &Reply, path: &str) -> Result<()> {
        reply.records(path)?.into_iter().try_for_each(|record| self.keep(record).map(drop))
    }

    pub(super) fn delete(&mut self, key: Json) -> Result<()> {
        self.sink.deleted(&key.text().ok_or_else(|| unexpected("a deleted record has no key"))?);
        Ok(())
    }

    /// Calls `page` with each token that it returns, until it returns none.
    pub(super) fn pages(
        &mut self,
        mut page: impl FnMut(&mut Self, Option<&str>) -> Result<Option<String>, Fault>,
    ) -> Result<(), Fault> {
        follow(|token| page(self, token))
    }

    /// Follows the address of each next page, which `page` finds.
    pub(super) fn links(
        &mut self,
        first: Call,
        mut page: impl FnMut(&mut Self, &Reply) -> Result<Option<String>, Fault>,
    ) -> Result<(), Fault> {
        self.pages(|pull, next| {
            let reply = pull.send(&next.map_or_else(|| first.clone(), Call::get))?;
            page(pull, &reply)
        })
    }

    /// Walks a list that is in ascending order of `cursor` and has only page numbers. An edit moves a record
    /// to the end and the others up, so each request starts afresh just before the last time that was seen.
    /// Only records of one second need page numbers, and those are walked until a walk finds no new one.
    pub(super) fn climb(
        &mut self,
        mut from: DateTime<Utc>,
        cursor: &str,
        call: impl Fn(DateTime<Utc>, u32) -> Call,
        mut each: impl FnMut(&mut Self, Json) -> Result<()>,
    ) -> Result<(), Fault> {
        let (mut page, mut seen, mut has_news) = (1, HashSet::new(), false);
        loop {
            let reply = self.send(&call(from, page))?;
            let (records, mut last) = (reply.records("")?, None);
            for record in records {
                let time = super::stream::instant(record.get(cursor));
                if time.is_none() || time < last {
                    return Err(unexpected(format!("its records are not in the order of {cursor}")).into());
                }
                let is_tied = time <= Some(from + Duration::from_secs(1));
                has_news |= seen.insert(record.get("id").string()) && is_tied;
                last = time;
                each(self, record)?;
            }
            let next = last
                .map(|last| last - Duration::from_secs(1))
                .filter(|next| next.timestamp() > from.timestamp());
            match (reply.next_link(), next) {
                (Some(_), None) if page as usize > seen.len() + 1 => {
                    return Err(unexpected("its pages repeat").into());
                }
                (Some(_), None) => page += 1,
                _ if page > 1 && has_news => (page, has_news) = (1, false),
                (None, _) => return Ok(()),
                (Some(_), Some(next)) => (from, page, seen, has_news) = (next, 1, HashSet::new(), false),
            }
        }
    }
}

/// Calls `page` with each token that it returns. One that comes twice would never end.
pub(super) fn follow<E: From<Error>>(
    mut page: impl FnMut(Option<&str>) -> Result<Option<String>, E>,
) -> Result<(), E> {
    let (mut token, mut seen) = (None, HashSet::new());
    while let Some(next) = page(token.as_deref())? {
        if !seen.insert(next.clone()) {
            return Err(unexpected("it names a page that has been read already").into());
        }
        token = Some(next);
    }
    Ok(())
}

//! What a stream is, how far it has been read, and where its records go.

use std::time::Duration;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Json, Members};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SyncMode)]
pub enum Mode {
    Incremental,
    FullRefresh,
}

#[derive(Clone)]
pub struct Stream {
    /// It outlasts a change of name at the source.
    pub id: String,
    /// What commands call it, and what its table is named after.
    pub name: String,
    /// What the app shows, where that is not the name.
    pub title: String,
    pub mode: Mode,
    /// Why it has that mode, and what that misses.
    pub why: String,
    /// Paths, joined by dots. Of two records with one key, the later wins.
    pub key: Vec<String>,
    /// The path of the field that the mark follows.
    pub cursor: String,
    /// The cursor counts up, and is no time.
    pub counts: bool,
    pub lookback: Duration,
    pub shape: Shape,
    /// Any settings that decide which records it has. A mark does not outlast a change of them.
    pub scope: String,
}

/// How records become rows. Paths are joined by dots.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// An object whose members get no prefix.
    pub lift: &'static str,
    /// Fields that say nothing, or only part of the truth. `*.name` means that name at any depth.
    pub omit: &'static [&'static str],
    /// Objects with keys of any sort, which stay JSON text.
    pub whole: &'static [&'static str],
    /// Fields that are text, whatever their values look like.
    pub text: &'static [&'static str],
    /// The app writes an absent value as an empty string.
    pub blank_is_null: bool,
    /// The app names the columns, so one that it no longer names goes.
    pub declared: bool,
    /// Tells by its key a field whose whole numbers are seconds since 1970.
    pub seconds: Option<fn(&str) -> bool>,
    /// The text of an object that is a document.
    pub document: Option<fn(&Members) -> Option<String>>,
}

/// How far a stream has been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// Milliseconds since 1970, or the count.
    pub value: Option<i64>,
    /// The app's own bookmark.
    pub token: Option<String>,
    /// When that pass began, by the app's clock.
    pub began: i64,
}

#[derive(Clone, Copy)]
pub struct Seen {
    /// Equal for equal keys, within one pass.
    pub key: u64,
    pub cursor: Option<i64>,
}

pub trait Sink {
    fn record(&mut self, record: Json) -> Result<Seen>;
    fn deleted(&mut self, key: &str);
    /// Names the column of a field that has not been met yet.
    fn label(&mut self, path: &str, label: &str);
    /// Gives a field at the top a column, even if no record has it.
    fn declare(&mut self, field: &str) -> Result<()>;
    /// Frees the names of all fields at the top but these, for a new field to take the place of one that has gone.
    fn keep_names_of(&mut self, fields: &[String]);
    /// Takes the cursor from another field at the top than the one that the stream names.
    fn follow(&mut self, field: &str);
    /// Forgets every record so far.
    fn restart(&mut self) -> Result<()>;
    /// Whether a sample is all that is wanted, and there is one.
    fn has_enough(&self) -> bool;
}

impl Stream {
    pub fn full(name: &str, why: &str) -> Self {
        Self {
            id: name.into(),
            name: name.into(),
            title: String::new(),
            mode: Mode::FullRefresh,
            why: why.into(),
            key: vec!["id".into()],
            cursor: String::new(),
            counts: false,
            lookback: Duration::from_secs(600),
            shape: Shape::default(),
            scope: String::new(),
        }
    }

    /// `misses` says what following the cursor does and does not catch.
    pub fn incremental(name: &str, cursor: &str, misses: &str) -> Self {
        let why = format!("Follows the field {}. {misses}", cursor.rsplit('.').next().unwrap_or(cursor));
        Self { mode: Mode::Incremental, cursor: cursor.into(), ..Self::full(name, &why) }
    }

    pub fn keyed(self, key: &[&str]) -> Self {
        Self { key: key.iter().map(|path| (*path).into()).collect(), ..self }
    }

    /// A cursor's value as a mark has it.
    pub fn position(&self, cursor: Json) -> Option<i64> {
        if self.counts { cursor.number() } else { instant(cursor).map(|time| time.timestamp_millis()) }
    }
}

/// ISO text, which is in UTC unless it says otherwise, or seconds or milliseconds since 1970.
pub fn instant(value: Json) -> Option<DateTime<Utc>> {
    let text = value.text()?;
    if let Ok(time) = DateTime::parse_from_rfc3339(&text) {
        return Some(time.to_utc());
    }
    if let Ok(number) = text.parse::<f64>() {
        return DateTime::from_timestamp_millis(if number < 1e11 { number * 1e3 } else { number } as i64);
    }
    let naive = |text: &str| text.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok();
    let day = || Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN));
    text.parse().ok().or_else(|| naive(&text).or_else(day).map(|time| time.and_utc()))
}

/// Rounded down to the second.
pub fn iso(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

#[test]
fn every_app_s_spelling_of_a_time_is_the_same_instant() {
    let spellings = [
        r#""2027-01-02T10:00:00Z""#,
        r#""2027-01-02T10:00:00.000+0000""#,
        r#""2027-01-02T02:00:00.000-0800""#,
        r#""2027-01-02 10:00:00""#,
        "1798884000",
        r#""1798884000000""#,
    ];
    for text in spellings {
        assert_eq!(instant(Json(text)).map(iso).as_deref(), Some("2027-01-02T10:00:00Z"), "{text}");
    }
    assert!(instant(Json(r#""soon""#)).is_none());
}

//! The import settings that a dataset remembers for its next file or refresh.

use serde::{Deserialize, Serialize};

use super::{Origin, Synced, Upstream};
use crate::ingest::{ColumnOptions, ReadOptions};

const FILES_KEPT: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub key: Vec<String>,
    pub options: ReadOptions,
    /// The latest of the files that the rows came from.
    pub files: Vec<String>,
    pub upstream: Option<Upstream>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub synced: Option<Synced>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_by: Option<super::Maker>,
}

impl Settings {
    /// Permission to lose rows or values is given for one file, and the next may be in another format.
    pub fn remember(key: Vec<String>, mut options: ReadOptions, mut files: Vec<String>) -> Self {
        files.drain(..files.len().saturating_sub(FILES_KEPT));
        (options.format, options.skip_bad_rows) = (None, false);
        options.columns.values_mut().for_each(|column| column.accept_loss = false);
        options.columns.retain(|_, column| *column != ColumnOptions::default());
        Self { key, options, files, ..Self::default() }
    }

    pub fn origin(&self) -> Origin {
        match &self.upstream {
            None if self.synced.is_some() => Origin::Synced,
            None if self.made_by.is_some() => Origin::Prepared,
            None => Origin::Uploaded,
            Some(upstream) if upstream.link => Origin::Linked,
            Some(_) => Origin::Imported,
        }
    }
}

/// What the user chose now, and what they chose before for everything else.
pub fn over_saved(chosen: &ReadOptions, saved: &ReadOptions) -> ReadOptions {
    let mut options = chosen.clone();
    options.delimiter = options.delimiter.or(saved.delimiter.clone());
    options.encoding = options.encoding.or(saved.encoding.clone());
    options.sheet = options.sheet.or(saved.sheet.clone());
    options.header_row = options.header_row.or(saved.header_row);
    options.keep_footer |= saved.keep_footer;
    options.date_order = options.date_order.or(saved.date_order);
    options.decimal_mark = options.decimal_mark.or(saved.decimal_mark);
    for (key, before) in &saved.columns {
        let column = options
            .columns
            .entry(key.clone())
            .or_insert(ColumnOptions { skip: before.skip, ..Default::default() });
        column.rename = column.rename.take().or(before.rename.clone());
        column.kind = column.kind.or(before.kind);
        // An answer for this whole file outranks an old one for a single column.
        column.date_order = column.date_order.or(before.date_order.filter(|_| chosen.date_order.is_none()));
        column.decimal_mark =
            column.decimal_mark.or(before.decimal_mark.filter(|_| chosen.decimal_mark.is_none()));
    }
    options
}

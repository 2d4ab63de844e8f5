//! Decides which files of one folder and format make a table. A group that a crawl has made keeps its files
//! and takes in those that fit it; a table of one file never comes to mean more.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::layout::{FileFormat, Grouping, Place, split_key, split_name};

/// The share of their columns that files need in common, with and without a likeness in their names.
const RELATED: f64 = 0.5;
const ALIKE: f64 = 0.75;

pub(super) type Names = BTreeSet<String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Selector {
    File(String),
    /// A series of names in a folder. With `whole`, also any other file there that has its columns.
    Group {
        folder: String,
        format: FileFormat,
        stem: Option<String>,
        whole: bool,
    },
    /// The folder of a Delta or Iceberg table, or the like.
    Managed(String),
    /// In a table catalog.
    Described(Vec<String>),
}

/// What a table was found to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Definition {
    pub selector: Selector,
    /// The files that belong by their columns, which then stay whatever the columns become.
    pub members: Names,
    pub columns: Names,
}

/// A file and its columns' names. None if it is unreadable or empty.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub place: &'a Place,
    pub columns: Option<&'a Names>,
}

pub(super) fn likeness(a: &Names, b: &Names) -> f64 {
    let shared = a.intersection(b).count();
    shared as f64 / (a.len() + b.len() - shared).max(1) as f64
}

impl Selector {
    /// What the name comes from: a folder, and within it a name, or none for the folder's own.
    pub fn origin(&self) -> (&str, Option<&str>) {
        match self {
            Self::File(key) => (split_key(key).0, Some(split_name(split_key(key).1).1)),
            Self::Group { folder, stem, whole, .. } => {
                (folder, stem.as_deref().filter(|stem| !whole && !stem.is_empty()))
            }
            Self::Managed(folder) => (folder, None),
            Self::Described(path) => ("", path.last().map(String::as_str)),
        }
    }
}

impl Definition {
    pub fn of(selector: Selector, files: &[Candidate]) -> Self {
        let mut definition = Self { selector, members: Names::new(), columns: Names::new() };
        if matches!(definition.selector, Selector::Group { .. }) {
            let by_columns =
                files.iter().filter(|file| file.columns.is_some() && !definition.holds(file.place));
            definition.members = by_columns.map(|file| file.place.object.key.clone()).collect();
            definition.columns = names(files);
        }
        definition
    }

    fn is_beside(&self, place: &Place) -> bool {
        matches!(&self.selector, Selector::Group { folder, format, .. } if (folder, *format) == (&place.folder, place.format))
    }

    /// Whether a file is this table's, whatever its columns.
    pub fn holds(&self, place: &Place) -> bool {
        match &self.selector {
            Selector::File(key) => *key == place.object.key,
            Selector::Group { stem, whole, .. } if self.is_beside(place) => match place.grouping {
                Grouping::Together => *whole,
                Grouping::Separate => false,
                Grouping::Auto => {
                    (place.is_piece() && place.stem == *stem) || self.members.contains(&place.object.key)
                }
            },
            _ => false,
        }
    }

    /// The likeness that a file needs to join. None if no columns would do.
    pub fn admits(&self, place: &Place) -> Option<f64> {
        let Selector::Group { stem, whole, .. } = &self.selector else { return None };
        match () {
            _ if !self.is_beside(place) || place.grouping != Grouping::Auto => None,
            _ if stem.is_some() && place.stem == *stem => Some(RELATED),
            _ if *whole => Some(if place.is_piece() { RELATED } else { ALIKE }),
            _ => None,
        }
    }

    /// A file that cannot be read might belong, so the table takes it and fails.
    pub fn takes(&self, file: Candidate) -> bool {
        let fits = |least| {
            file.columns
                .is_none_or(|columns| self.columns.is_empty() || likeness(columns, &self.columns) >= least)
        };
        self.holds(file.place) || self.admits(file.place).is_some_and(fits)
    }
}

fn names(files: &[Candidate]) -> Names {
    let distinct: BTreeSet<_> = files.iter().filter_map(|file| file.columns).collect();
    distinct.into_iter().flatten().cloned().collect()
}

type Table<'a> = (Selector, Vec<Candidate<'a>>);

fn alone(file: Candidate) -> Table {
    (Selector::File(file.place.object.key.clone()), vec![file])
}

fn is_pieces(files: &[Candidate]) -> bool {
    files.iter().any(|file| file.place.is_piece())
}

/// Each series of names, without the files whose columns set them apart, and every other file alone.
fn clusters(files: Vec<Candidate>) -> Vec<Vec<Candidate>> {
    let (mut series, mut clusters) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for file in files {
        match &file.place.stem {
            Some(stem) => series.entry(stem).or_default().push(file),
            None => clusters.push(vec![file]),
        }
    }
    for files in series.into_values() {
        let (mut counts, has_pieces) = (BTreeMap::<_, usize>::new(), is_pieces(&files));
        let leaders = files.iter().filter(|file| file.place.is_piece() == has_pieces);
        leaders.filter_map(|file| file.columns).for_each(|columns| *counts.entry(columns).or_default() += 1);
        let usual = counts.into_iter().max_by_key(|(_, count)| *count).map(|(columns, _)| columns);
        let (like, unlike): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| {
            file.place.is_piece()
                || file.columns.zip(usual).is_none_or(|(own, usual)| likeness(own, usual) >= RELATED)
        });
        clusters.extend(unlike.into_iter().map(|file| vec![file]));
        clusters.push(like);
    }
    clusters
}

/// Groups files that no table has. `may_be_whole` is false where the folder has groups already.
fn afresh<'a>(files: Vec<Candidate<'a>>, may_be_whole: bool, is_named: bool) -> Vec<Table<'a>> {
    let mut spellings = HashMap::<_, usize>::new();
    files.iter().for_each(|file| *spellings.entry(file.place.path()).or_default() += 1);
    // `a.csv` beside `a.csv.gz` is likely the same rows twice.
    let (files, twins): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.place.is_piece() || spellings[&file.place.path()] == 1);
    let mut tables: Vec<_> = twins.into_iter().map(alone).collect();
    let (total, mut clusters) = (files.len(), clusters(files));
    let group = |files: Vec<Candidate<'a>>, whole| {
        let Place { folder, format, stem, .. } = files[0].place.clone();
        (Selector::Group { folder, format, stem, whole }, files)
    };

    let mut support = HashMap::<_, usize>::new();
    clusters
        .iter()
        .flatten()
        .for_each(|file| *support.entry(file.columns).or_default() += usize::from(file.columns.is_some()));
    clusters.sort_by_key(|files| {
        let has_parts = files.iter().any(|file| file.place.is_part);
        std::cmp::Reverse((has_parts, is_pieces(files), files.len(), support[&files[0].columns]))
    });
    if let Some(main) = clusters.first().filter(|_| may_be_whole) {
        let (columns, has_parts, has_pieces) =
            (names(main), main.iter().any(|file| file.place.is_part), is_pieces(main));
        let joins = |(at, files): (usize, &Vec<Candidate>)| {
            let (own, least) = (names(files), if is_pieces(files) { RELATED } else { ALIKE });
            at == 0 || ((is_named || has_pieces) && (own.is_empty() || likeness(&own, &columns) >= least))
        };
        let joins: Vec<_> = clusters.iter().enumerate().map(joins).collect();
        let joined: Vec<_> = clusters
            .iter()
            .zip(&joins)
            .filter(|(_, joins)| **joins)
            .flat_map(|(files, _)| files)
            .copied()
            .collect();
        let readable = joined.iter().filter(|file| file.columns.is_some()).count();
        let is_all = joined.len() == total && (has_pieces || (readable > 1 && is_named));
        let is_most = readable > 2 && readable * 2 > total && joined.len() > main.len();
        if has_parts || is_all || is_most {
            tables.push(group(joined, true));
            let mut joins = joins.into_iter();
            clusters.retain(|_| joins.next() == Some(false));
        }
    }
    for files in clusters {
        match is_pieces(&files) || files.iter().filter(|file| file.columns.is_some()).count() > 1 {
            true => tables.push(group(files, false)),
            false => tables.extend(files.into_iter().map(alone)),
        }
    }
    tables
}

/// `files` share a folder, a format and a grouping. `known` are the tables that the last crawl found there,
/// and `is_named` is false for the top of a bucket, where files have nothing in common by being there.
pub(super) fn group<'a>(files: Vec<Candidate<'a>>, known: &[&Definition], is_named: bool) -> Vec<Table<'a>> {
    let Some(Place { folder, format, grouping, .. }) = files.first().map(|file| file.place) else {
        return Vec::new();
    };
    let mut groups: Vec<_> = known.iter().filter(|table| table.is_beside(files[0].place)).collect();
    groups.sort_by_key(|table| matches!(table.selector, Selector::Group { whole: true, .. }));
    match grouping {
        Grouping::Separate => return files.into_iter().map(alone).collect(),
        Grouping::Together => {
            return vec![(
                Selector::Group { folder: folder.clone(), format: *format, stem: None, whole: true },
                files,
            )];
        }
        Grouping::Auto => {}
    }
    let lone: BTreeSet<_> = known.iter().map(|table| &table.selector).collect();
    let (mut kept, mut left) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for file in files {
        let is_new = !lone.contains(&Selector::File(file.place.object.key.clone()));
        let holder = groups.iter().find(|table| table.holds(file.place));
        match holder.or_else(|| groups.iter().find(|table| is_new && table.takes(file))) {
            Some(table) => kept.entry(table.selector.clone()).or_default().push(file),
            None => left.push(file),
        }
    }
    let mut tables = Vec::new();
    for (selector, files) in afresh(left, kept.is_empty(), is_named) {
        // What a series has turned down does not come back in as that same series.
        match kept.contains_key(&selector) {
            true => tables.extend(files.into_iter().map(alone)),
            false => tables.push((selector, files)),
        }
    }
    tables.extend(kept);
    tables
}

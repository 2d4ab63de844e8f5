//! What a file's key alone tells: its format, its partitions, the folder of its table, and whether it is a
//! marker or belongs to a table format that Tarn must not read as plain files.

use std::collections::{BTreeMap, HashSet};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::connectors::stores::Object;
use crate::ingest::snake_case;
use crate::state::stored_by_name;

const CODECS: [&str; 12] =
    ["gz", "gzip", "snappy", "zst", "zstd", "bz2", "xz", "lz4", "lzo", "zlib", "deflate", "zip"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const PART_WORDS: [&str; 7] = ["part", "data", "chunk", "shard", "split", "bucket", "c"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FileFormat {
    Parquet,
    Orc,
    Avro,
    Csv,
    Json,
    /// Without an extension, as Hive and Athena write them. Each one's first bytes tell.
    Files,
}

/// How the files below a folder make tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schema(as = FileGrouping)]
pub enum Grouping {
    /// By their folders, names and columns
    Auto,
    /// One table for each format, from any depth
    Together,
    /// One table for each file
    Separate,
}
stored_by_name!(FileFormat, Grouping);

/// By folder, which is empty or ends in a slash.
pub(super) type Groupings = BTreeMap<String, Grouping>;

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub object: Object,
    pub format: FileFormat,
    /// Above its partitions. Empty, or ending in a slash.
    pub folder: String,
    pub partitions: Vec<(String, Option<String>)>,
    /// Its name without extensions.
    pub base: String,
    /// What its name shares with others of its series. None if the name is all its own.
    pub stem: Option<String>,
    /// Its name is one that a writer gives to a piece of a table.
    pub is_part: bool,
    pub grouping: Grouping,
}

#[derive(Default)]
pub(super) struct Layout {
    pub files: Vec<Place>,
    /// The folders of Delta and Iceberg tables and the like, each with its format, files and bytes.
    pub managed: BTreeMap<String, (&'static str, u64, u64)>,
    /// Neither markers nor in a format that Tarn reads.
    pub others: Vec<String>,
}

impl Place {
    /// It is a piece of a table, whatever its columns.
    pub fn is_piece(&self) -> bool {
        self.is_part || !self.partitions.is_empty()
    }

    /// Equal for `a.csv` and `a.csv.gz`.
    pub fn path(&self) -> (&str, &str) {
        (split_key(&self.object.key).0, &self.base)
    }
}

/// The folder with its slash, and the name.
pub(super) fn split_key(key: &str) -> (&str, &str) {
    key.split_at(key.rfind('/').map_or(0, |slash| slash + 1))
}

/// The folders around a key, outermost first.
pub(super) fn folders(key: &str) -> impl DoubleEndedIterator<Item = &str> {
    std::iter::once("").chain(key.match_indices('/').map(|(at, _)| &key[..=at]))
}

/// The format, and the name without it and any codec.
pub(super) fn split_name(name: &str) -> (Option<FileFormat>, &str) {
    fn unpacked(name: &str) -> &str {
        name.rsplit_once('.')
            .filter(|(_, end)| CODECS.contains(&&*end.to_lowercase()))
            .map_or(name, |(rest, _)| rest)
    }
    let Some((base, extension)) = unpacked(name).rsplit_once('.') else {
        return (Some(FileFormat::Files), unpacked(name));
    };
    let format = match extension.to_lowercase().as_str() {
        "parquet" | "parq" | "pq" => FileFormat::Parquet,
        "orc" => FileFormat::Orc,
        "avro" => FileFormat::Avro,
        "csv" | "tsv" | "tab" | "psv" => FileFormat::Csv,
        "json" | "jsonl" | "ndjson" | "jsn" => FileFormat::Json,
        "txt" => FileFormat::Files,
        other if other.trim_start_matches('c').bytes().all(|c| c.is_ascii_digit()) => FileFormat::Files,
        _ => return (None, name),
    };
    (Some(format), unpacked(base))
}

struct Series {
    stem: String,
    is_serial: bool,
    is_random: bool,
    is_part: bool,
}

fn series(base: &str) -> Series {
    let lower = base.to_lowercase();
    let mut words: Vec<_> =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_hex = |word: &str| word.bytes().all(|c| c.is_ascii_hexdigit());
    let is_digits = |word: &str| word.bytes().all(|c| c.is_ascii_digit());
    let all = words.len();
    if let Some(at) = words.windows(5).position(|five| {
        five.iter().map(|word| word.len()).eq([8, 4, 4, 4, 12]) && five.iter().all(|word| is_hex(word))
    }) {
        words.drain(at..at + 5);
    }
    words.retain(|word| !(word.len() >= 12 && is_hex(word) && !is_digits(word)));
    let is_random = words.len() < all;
    let is_month =
        |word: &&str| MONTHS.iter().any(|month| month == word || month[..3] == **word) || *word == "sept";
    let letters = words
        .iter()
        .flat_map(|word| word.split(|c: char| c.is_ascii_digit()))
        .filter(|word| !word.is_empty());
    let is_numbered = is_random || lower.contains(|c: char| c.is_ascii_digit());
    let is_serial = is_numbered || letters.clone().any(|word| is_month(&word));
    let letters: Vec<_> = letters.filter(|word| !is_month(word)).collect();
    let is_plain = letters.iter().all(|word| PART_WORDS.contains(word));
    // Spark, Hadoop and Trino add words of their own. A year after `data` is no part's number.
    let is_part = ["part-0", "part-r-", "part-m-", "part-tid-"].iter().any(|start| lower.starts_with(start))
        || (is_random && (is_plain || lower.starts_with(|c: char| c.is_ascii_digit())))
        || (is_numbered && is_plain && (letters.iter().any(|word| *word != "c") || lower.starts_with("000")));
    Series { stem: if is_part { String::new() } else { letters.join("_") }, is_serial, is_random, is_part }
}

fn partition(segment: &str) -> Option<(String, Option<String>)> {
    let (name, value) = segment.split_once('=')?;
    let decode =
        |text: &str| percent_decode_str(text).decode_utf8().map_or(text.to_owned(), |text| text.into_owned());
    let name = Some(snake_case(&decode(name))).filter(|name| !name.is_empty())?;
    Some((name, (value != "__HIVE_DEFAULT_PARTITION__").then(|| decode(value))))
}

/// The folder of the managed table that a key gives away, and its format.
fn managed(key: &str) -> Option<(&str, &'static str)> {
    let is_acid = |name: &str| {
        let numbers = name.strip_prefix("delete_").unwrap_or(name).strip_prefix("delta_0");
        numbers.or(name.strip_prefix("base_0")).is_some_and(|rest| {
            rest.len() >= 6 && rest.bytes().all(|c| c.is_ascii_digit() || b"_v".contains(&c))
        })
    };
    folders(key).find_map(|folder| {
        let (name, rest) = key[folder.len()..].split_once('/')?;
        let format = match name {
            "_delta_log" => "delta",
            ".hoodie" => "hudi",
            "metadata" if rest.trim_end_matches(".gz").ends_with(".metadata.json") => "iceberg",
            _ if is_acid(name) => "hive_acid",
            _ => return None,
        };
        let above = folders(folder)
            .rev()
            .find(|above| split_key(above.trim_end_matches('/')).1.split_once('=').is_none());
        Some((if format == "hive_acid" { above.unwrap_or_default() } else { folder }, format))
    })
}

fn is_marker(key: &str) -> bool {
    let (folder, name) = split_key(key);
    let is_hidden = |segment: &str| segment.starts_with(['_', '.']) || segment.starts_with("~$");
    folder.split('/').any(|segment| is_hidden(segment) && !segment.contains('='))
        || is_hidden(name)
        || name.ends_with("$folder$")
        || [".crc", ".metadata", "manifest", "-manifest.csv"].iter().any(|end| name.ends_with(end))
}

fn place(object: Object, groupings: &Groupings) -> Result<Place, String> {
    let key = &object.key;
    let (Some(format), base) = split_name(split_key(key).1) else { return Err(object.key) };
    let Series { stem, is_serial, is_random, is_part } = series(base);
    let chosen = folders(key).rev().find_map(|folder| Some((folder, *groupings.get(folder)?)));
    let (mut folder, mut partitions) = (split_key(key).0, Vec::new());
    let grouping = chosen.map_or(Grouping::Auto, |(_, grouping)| grouping);
    while let Some((above, segment)) = folder.strip_suffix('/').map(split_key) {
        let is_date = !segment.is_empty() && segment.bytes().all(|c| c.is_ascii_digit() || c == b'-');
        match (partition(segment), chosen) {
            (_, Some((top, Grouping::Together))) if top == folder => break,
            (Some(partition), _) => partitions.push(partition),
            _ if segment.is_empty() => {}
            (None, Some((_, Grouping::Together))) => {
                partitions.push((String::new(), Some(segment.to_owned())))
            }
            (None, _) if is_date && (is_part || is_random) => {
                partitions.push((String::new(), Some(segment.to_owned())))
            }
            _ => break,
        }
        folder = above;
    }
    partitions.reverse();
    let mut names = HashSet::new();
    for (depth, (name, _)) in (1..).zip(&mut partitions) {
        if name.is_empty() || !names.insert(name.clone()) {
            *name = format!("partition_{depth}");
        }
    }
    if format == FileFormat::Files
        && !is_part
        && !is_random
        && partitions.is_empty()
        && grouping != Grouping::Together
    {
        return Err(object.key);
    }
    let stem = (is_serial || !partitions.is_empty()).then_some(stem);
    Ok(Place {
        format,
        folder: folder.to_owned(),
        partitions,
        base: base.to_owned(),
        stem,
        is_part,
        grouping,
        object,
    })
}

impl Layout {
    pub fn of(objects: Vec<Object>, groupings: &Groupings) -> Self {
        let mut layout = Self::default();
        for (folder, format) in objects.iter().filter_map(|object| managed(&object.key)) {
            layout.managed.entry(folder.to_owned()).or_insert((format, 0, 0));
        }
        let parents: HashSet<String> = objects
            .iter()
            .flat_map(|object| folders(&object.key))
            .collect::<HashSet<_>>()
            .into_iter()
            .map(str::to_owned)
            .collect();
        for object in objects {
            let table = folders(&object.key).find(|folder| layout.managed.contains_key(*folder));
            if let Some((_, files, bytes)) = table.and_then(|folder| layout.managed.get_mut(folder)) {
                (*files, *bytes) = (*files + 1, *bytes + object.size);
            } else if !(is_marker(&object.key)
                || object.size == 0 && parents.contains(&format!("{}/", object.key)))
            {
                match place(object, groupings) {
                    Ok(place) => layout.files.push(place),
                    Err(other) => layout.others.push(other),
                }
            }
        }
        layout.managed.retain(|_, (_, files, _)| *files > 0);
        layout
    }
}

//! One definition as a TOML file: its `kind`, its own fields, and a `schedule` if it has one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};
use utoipa::ToSchema;

use crate::access::Kind;
use crate::error::{Code, Error, Result};
use crate::saved::is_default;

const MAX_FILE: usize = 4 << 20;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DefinitionFile)]
pub struct File {
    /// Its path, for errors.
    pub name: String,
    pub text: String,
}

/// A timing's own fields, but with the name of the `table` for `every = "change"`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schedule {
    #[serde(flatten)]
    pub timing: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub time_zone: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
}

/// What a file has beside the definition.
#[derive(Deserialize)]
pub struct Heading {
    pub kind: Kind,
    /// Leaves a workflow unpublished.
    #[serde(default)]
    pub draft: bool,
    pub schedule: Option<Schedule>,
}

/// Dates and decimals are taken as they were typed, so that none is rounded.
fn keep_spelling(value: &mut DeValue) {
    match value {
        DeValue::Float(number) => *value = DeValue::String(number.as_str().to_owned().into()),
        DeValue::Datetime(time) => *value = DeValue::String(time.to_string().into()),
        DeValue::Array(items) => items.iter_mut().for_each(|item| keep_spelling(item.get_mut())),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, member)| keep_spelling(member.get_mut())),
        _ => {}
    }
}

impl File {
    fn read<T: DeserializeOwned>(&self, without: &[&str]) -> Result<T> {
        if self.text.len() > MAX_FILE {
            return Err(Error::new(Code::LimitExceeded, "A definition's file has at most 4 MiB."));
        }
        let parsed = DeTable::parse(&self.text).and_then(|mut table: Spanned<DeTable>| {
            without.iter().for_each(|key| drop(table.get_mut().remove(*key)));
            table.get_mut().iter_mut().for_each(|(_, member)| keep_spelling(member.get_mut()));
            T::deserialize(Deserializer::from(table))
        });
        parsed.map_err(|cause| {
            let error =
                Error::new(Code::BadFile, format!("{}.", cause.message().trim().trim_end_matches('.')));
            cause
                .span()
                .filter(|span| span.start > 0)
                .into_iter()
                .fold(error, |error, span| error.within(&self.text, span.start))
        })
    }

    pub fn heading(&self) -> Result<Heading> {
        self.read(&[])
    }

    pub fn definition<D: DeserializeOwned>(&self) -> Result<D> {
        self.read(&["kind", "draft", "schedule"])
    }
}

pub fn to_toml(
    kind: Kind,
    draft: bool,
    definition: &serde_json::Value,
    schedule: Option<Schedule>,
) -> Result<String> {
    #[derive(Serialize)]
    struct Written<'a> {
        kind: Kind,
        #[serde(skip_serializing_if = "is_default")]
        draft: bool,
        #[serde(flatten)]
        definition: &'a serde_json::Value,
        schedule: Option<Schedule>,
    }
    toml::to_string(&Written { kind, draft, definition, schedule }).map_err(Error::internal)
}

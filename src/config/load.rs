//! Reads settings: defaults, then the config file, then `TARN_*` variables, then flags.

use std::path::Path;

use toml::{Table, Value};

use super::Config;
use crate::error::{Code, Error, Result};

/// Where settings come from, apart from the defaults.
#[derive(Default)]
pub struct Sources<'a> {
    pub file: Option<&'a Path>,
    pub variables: Vec<(String, String)>,
    /// Dotted keys and their values, as typed.
    pub flags: Vec<(String, String)>,
}

impl Config {
    /// Returns the settings, and the names of `TARN_*` variables that resemble no setting.
    pub fn load(sources: Sources) -> Result<(Self, Vec<String>)> {
        let known = Self::default().settings();
        let mut table = Table::new();
        if let Some(path) = sources.file {
            for (key, value) in read_file(path)? {
                set(&mut table, &known, &key, value).map_err(|error| error.context(path.display()))?;
            }
        }
        let mut foreign = Vec::new();
        for (name, text) in sources.variables {
            if !name.starts_with("TARN_") || name == "TARN_CONFIG" {
                continue;
            }
            match known.iter().find(|(key, _)| variable_name(key) == name) {
                Some((key, default)) => {
                    set(&mut table, &known, key, typed_like(default, text)).map_err(|e| e.context(&name))?;
                }
                None => foreign.push(unless_misspelt(name, &known)?),
            }
        }
        for (key, text) in sources.flags {
            let value = match known.iter().find(|(name, _)| *name == key) {
                Some((_, default)) => typed_like(default, text),
                None => Value::String(text),
            };
            set(&mut table, &known, &key, value)?;
        }
        let config: Self = table.try_into().map_err(Error::internal)?;
        config.validate()?;
        Ok((config, foreign))
    }

    /// Every setting under its dotted key.
    pub fn settings(&self) -> Vec<(String, Value)> {
        flatten(Table::try_from(self).unwrap_or_default())
    }

    fn validate(&self) -> Result<()> {
        let counts = [
            ("auth.max_failures", u64::from(self.auth.max_failures)),
            ("query.max_concurrent", self.query.max_concurrent as u64),
            ("query.max_instances", self.query.max_instances as u64),
            ("query.default_rows", self.query.default_rows),
            ("query.max_rows", self.query.max_rows),
            ("query.timeout", self.query.timeout.as_millis() as u64),
            ("storage.keep_versions", u64::from(self.storage.keep_versions)),
            ("storage.cleanup_interval", self.storage.cleanup_interval.as_millis() as u64),
            ("jobs.max_concurrent", self.jobs.max_concurrent as u64),
        ];
        if let Some((key, _)) = counts.iter().find(|(_, count)| *count == 0) {
            return Err(invalid(format!("`{key}` must be above zero.")));
        }
        if !self.oidc.issuer.is_empty() && self.oidc.client_id.is_empty() {
            return Err(invalid("`oidc.issuer` needs `oidc.client_id` too."));
        }
        let url = &self.public_url;
        if !(url.is_empty() || url.starts_with("http://") || url.starts_with("https://")) {
            return Err(invalid("`public_url` must start with http:// or https://."));
        }
        self.serving_fault().map_or(Ok(()), |fault| Err(invalid(fault)))
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(Code::InvalidConfig, message)
}

fn read_file(path: &Path) -> Result<Vec<(String, Value)>> {
    let failed = |cause: &dyn std::fmt::Display| invalid(format!("{}: {cause}", path.display()));
    let text = std::fs::read_to_string(path).map_err(|error| failed(&error))?;
    // Only the place, since toml's own text quotes the line, and that may hold a secret.
    let located = |error: toml::de::Error| {
        let line = text.get(..error.span().unwrap_or_default().start).unwrap_or_default().split('\n').count();
        failed(&format!("line {line}: {}", error.message()))
    };
    Ok(flatten(text.parse().map_err(located)?))
}

fn flatten(table: Table) -> Vec<(String, Value)> {
    let entries = |(key, value): (String, Value)| match value {
        Value::Table(section) => {
            flatten(section).into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)).collect()
        }
        value => vec![(key, value)],
    };
    table.into_iter().flat_map(entries).collect()
}

fn variable_name(key: &str) -> String {
    format!("TARN_{}", key.replace('.', "_").to_uppercase())
}

/// Kubernetes and users' own scripts set variables like `TARN_PORT`, so only near misses are errors.
fn unless_misspelt(name: String, known: &[(String, Value)]) -> Result<String> {
    let names = known.iter().map(|(key, _)| variable_name(key));
    let nearest = names.min_by_key(|candidate| strsim::levenshtein(candidate, &name)).unwrap_or_default();
    let mut sections = known.iter().filter_map(|(key, _)| key.split_once('.'));
    let in_section = sections.any(|(section, _)| name.starts_with(&format!("{}_", variable_name(section))));
    if in_section || nearest.starts_with(&name) || strsim::levenshtein(&nearest, &name) <= 2 {
        return Err(
            invalid(format!("{name} is not a setting.")).with_hint(format!("Did you mean {nearest}?"))
        );
    }
    Ok(name)
}

fn typed_like(default: &Value, text: String) -> Value {
    match default {
        Value::String(_) => Value::String(text),
        Value::Array(_) if !text.starts_with('[') => {
            text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect::<Vec<_>>().into()
        }
        _ => text.parse().unwrap_or(Value::String(text)),
    }
}

/// Checks each value as it is set, so that an error names the source that it came from.
fn set(table: &mut Table, known: &[(String, Value)], key: &str, value: Value) -> Result<()> {
    if !known.iter().any(|(name, _)| name == key) {
        let nearest = known.iter().map(|(name, _)| name).min_by_key(|name| strsim::levenshtein(name, key));
        let hint = format!("Did you mean `{}`?", nearest.map_or("", String::as_str));
        return Err(invalid(format!("`{key}` is not a setting.")).with_hint(hint));
    }
    match key.split_once('.') {
        Some((section, name)) => {
            if let Value::Table(section) = table.entry(section).or_insert(Table::new().into()) {
                section.insert(name.into(), value);
            }
        }
        None => drop(table.insert(key.into(), value)),
    }
    match table.clone().try_into::<Config>() {
        Ok(_) => Ok(()),
        Err(error) => Err(invalid(format!("`{key}` has a bad value: {}", error.message()))),
    }
}

//! Parameters, and the checked values that they take in one run.

use std::collections::BTreeMap;

use chrono::{Datelike, Days, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::connectors::sql::{Param, ParamKind};
use crate::error::{Error, Result};
use crate::prep::{moment, number};
use crate::saved::{Scalar, is_default, plain_name};

const MOST_PARAMETERS: usize = 100;
const MOST_CHOICES: usize = 2_000;
const MAX_TEXT: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ParameterType)]
pub enum Type {
    #[default]
    Text,
    Integer,
    Decimal,
    Boolean,
    Date,
    Datetime,
    Dropdown,
    /// Stands in `IN ({{name}})`. With nothing chosen, that condition holds for every row.
    #[serde(alias = "multi-select", alias = "multiselect")]
    MultiSelect,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Type,
    #[serde(default, skip_serializing_if = "is_default")]
    pub label: String,
    /// A date may be relative: `today`, `now`, `start_of_week`, `start_of_month`, `start_of_quarter` or
    /// `start_of_year`, then steps such as `-30d`, `+1w`, `-1m`, `-1y` or `-6h`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub default: Option<Given>,
    /// One that is not required and has no value is NULL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
    /// For numbers and dates. For text, its length.
    #[serde(default, skip_serializing_if = "is_default")]
    pub min: Option<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max: Option<Scalar>,
    /// The only values that a dropdown or a multi-select takes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Vec<Scalar>,
    /// In place of `options`, offers the values of a column.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options_from: Option<OptionsFrom>,
    /// What the options are: text, integer, decimal or date.
    #[serde(default, skip_serializing_if = "is_default")]
    pub option_type: Type,
    /// For a dashboard's filter: it always has its default, and the server refuses any other value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fixed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OptionsFrom {
    pub table: String,
    pub column: String,
}

/// One value, or a multi-select's several. The empty text and the empty list are no value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
#[schema(as = ParameterValue)]
pub enum Given {
    One(Scalar),
    Several(Vec<Scalar>),
}

pub type Arguments = BTreeMap<String, Given>;

/// A parameter with its checked values, of which only a multi-select has more than one.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = BoundParameter)]
pub struct Bound {
    pub name: String,
    pub values: Vec<String>,
    #[serde(skip)]
    pub kind: ParamKind,
    #[serde(skip)]
    pub is_list: bool,
}

impl Given {
    pub fn texts(&self) -> Vec<&str> {
        match self {
            Self::One(Scalar(text)) if text.is_empty() => Vec::new(),
            Self::One(Scalar(text)) => vec![text],
            Self::Several(values) => values.iter().map(|value| value.0.as_str()).collect(),
        }
    }
}

impl Bound {
    pub fn params(&self) -> impl Iterator<Item = Param> {
        self.values.iter().map(|value| Param { kind: self.kind, value: value.clone() })
    }

    pub fn given(&self) -> Given {
        Given::Several(self.values.iter().cloned().map(Scalar).collect())
    }
}

fn relative(text: &str, now: NaiveDateTime) -> Option<NaiveDateTime> {
    let text = text.to_lowercase().replace(' ', "");
    let (anchor, mut steps) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let today = now.date();
    let first_of = |month0: u32| NaiveDate::from_ymd_opt(today.year(), month0 + 1, 1);
    let day = match anchor {
        "today" | "now" => Some(today),
        "yesterday" => today.pred_opt(),
        "start_of_week" => today.checked_sub_days(Days::new(today.weekday().num_days_from_monday().into())),
        "start_of_month" => first_of(today.month0()),
        "start_of_quarter" => first_of(today.month0() / 3 * 3),
        "start_of_year" => first_of(0),
        _ => None,
    };
    let mut time = if anchor == "now" { now } else { day?.and_time(NaiveTime::MIN) };
    while !steps.is_empty() {
        let end = steps.find(|c: char| c.is_ascii_alphabetic())?;
        let count: i32 = steps[..end].parse().ok().filter(|_| steps.starts_with(['+', '-']))?;
        let months = |each: u32| match Months::new(count.unsigned_abs().checked_mul(each)?) {
            months if count < 0 => time.checked_sub_months(months),
            months => time.checked_add_months(months),
        };
        let hours = |each: i64| time.checked_add_signed(TimeDelta::try_hours(i64::from(count) * each)?);
        time = match &steps[end..=end] {
            "h" => hours(1),
            "d" => hours(24),
            "w" => hours(7 * 24),
            "m" => months(1),
            "y" => months(12),
            _ => None,
        }?;
        steps = &steps[end + 1..];
    }
    Some(time).filter(|time| (1..=9999).contains(&time.year()))
}

impl Parameter {
    fn has_options(&self) -> bool {
        matches!(self.kind, Type::Dropdown | Type::MultiSelect)
    }

    fn kind_of_values(&self) -> ParamKind {
        match if self.has_options() { self.option_type } else { self.kind } {
            Type::Integer => ParamKind::Integer,
            Type::Decimal => ParamKind::Decimal,
            Type::Boolean => ParamKind::Boolean,
            Type::Date => ParamKind::Date,
            Type::Datetime => ParamKind::Timestamp,
            Type::Text | Type::Dropdown | Type::MultiSelect => ParamKind::Text,
        }
    }

    /// In its one spelling.
    fn read(&self, text: &str, now: NaiveDateTime) -> Result<String> {
        let (kind, trimmed) = (self.kind_of_values(), text.trim());
        let time = || moment(trimmed).or_else(|| Some((relative(trimmed, now)?, false)));
        let (value, wanted) = match kind {
            ParamKind::Text => (
                Some(text.to_owned()).filter(|text| text.len() <= MAX_TEXT && !text.contains('\0')),
                "text of at most 10,000 bytes",
            ),
            ParamKind::Integer => {
                (trimmed.parse::<i64>().ok().map(|number| number.to_string()), "a whole number")
            }
            ParamKind::Decimal => (number(trimmed), "a number like 1234.50"),
            ParamKind::Boolean => {
                (trimmed.to_lowercase().parse::<bool>().ok().map(|flag| flag.to_string()), "true or false")
            }
            ParamKind::Date => (
                time().filter(|(_, has_time)| !has_time).map(|(time, _)| time.format("%F").to_string()),
                "a date like 2026-01-31, or today-30d",
            ),
            _ => (
                time().map(|(time, _)| time.format("%F %T%.f").to_string()),
                "a time like 2026-01-31 13:05, or now-6h",
            ),
        };
        value.ok_or_else(|| Error::invalid(format!("\"{text:.60}\" is not {wanted}.")))
    }

    fn require_within(&self, value: &str, now: NaiveDateTime) -> Result<()> {
        let decimal = |text: &str| text.parse::<bigdecimal::BigDecimal>().ok();
        for (bound, beyond, word) in
            [(&self.min, std::cmp::Ordering::Less, "least"), (&self.max, std::cmp::Ordering::Greater, "most")]
        {
            let Some(Scalar(bound)) = bound else { continue };
            let (order, unit) = match self.kind_of_values() {
                ParamKind::Text => {
                    let length = bound
                        .parse()
                        .map_err(|_| Error::invalid("`min` and `max` of a text are lengths."))?;
                    (value.chars().count().cmp(&length), " characters long")
                }
                ParamKind::Integer | ParamKind::Decimal => {
                    (decimal(value).cmp(&decimal(&self.read(bound, now)?)), "")
                }
                _ => (value.cmp(&self.read(bound, now)?), ""),
            };
            if order == beyond {
                return Err(Error::invalid(format!("It must be at {word} {bound}{unit}.")));
            }
        }
        Ok(())
    }

    /// Without a value it takes its default. Only a multi-select can be emptied.
    pub fn bind(&self, given: Option<&Given>, now: NaiveDateTime) -> Result<Bound> {
        let is_list = self.kind == Type::MultiSelect;
        let given = given.filter(|given| is_list || !given.texts().is_empty()).or(self.default.as_ref());
        let texts = given.map(Given::texts).unwrap_or_default();
        let values = || {
            match texts.len() {
                0 if self.required => return Err(Error::invalid("It needs a value.")),
                2.. if !is_list => return Err(Error::invalid("It takes one value.")),
                count if count > MOST_CHOICES => {
                    return Err(Error::invalid("It takes at most 2,000 values."));
                }
                _ => {}
            }
            let options =
                self.options.iter().map(|option| self.read(&option.0, now)).collect::<Result<Vec<_>>>()?;
            let value = |text: &&str| {
                let value = self.read(text, now)?;
                if !options.is_empty() && !options.contains(&value) {
                    let shown = options[..options.len().min(20)].join(", ");
                    return Err(Error::invalid(format!(
                        "\"{text:.60}\" is not one of its options: {shown}."
                    )));
                }
                self.require_within(&value, now).map(|()| value)
            };
            texts.iter().map(value).collect()
        };
        let values = values().map_err(|error| error.context(format!("The parameter {}", self.name)))?;
        Ok(Bound { name: self.name.clone(), values, kind: self.kind_of_values(), is_list })
    }

    /// A value of the right type, for learning a query's columns.
    pub fn example(&self, now: NaiveDateTime) -> Bound {
        let kind = self.kind_of_values();
        let value = match kind {
            ParamKind::Text => "day",
            ParamKind::Integer | ParamKind::Decimal => "1",
            ParamKind::Boolean => "true",
            ParamKind::Date => "2000-01-01",
            _ => "2000-01-01 00:00:00",
        };
        let value =
            self.options.first().and_then(|option| self.read(&option.0, now).ok()).unwrap_or(value.into());
        let made_up = Bound {
            name: self.name.clone(),
            values: vec![value],
            kind,
            is_list: self.kind == Type::MultiSelect,
        };
        self.bind(None, now).ok().filter(|bound| !bound.values.is_empty()).unwrap_or(made_up)
    }
}

pub fn check_parameters(parameters: &[Parameter]) -> Result<()> {
    if parameters.len() > MOST_PARAMETERS {
        return Err(Error::invalid(format!("There can be at most {MOST_PARAMETERS} parameters.")));
    }
    for (at, parameter) in parameters.iter().enumerate() {
        let name = plain_name("parameter", &parameter.name)?;
        let problem = match parameter {
            _ if parameters[..at].iter().any(|other| other.name == name) => "is declared twice",
            Parameter { options, .. } if options.len() > MOST_CHOICES => "has more than 2,000 options",
            Parameter { options, options_from, .. }
                if parameter.has_options() && options.is_empty() == options_from.is_none() =>
            {
                "needs either `options` or `options_from`"
            }
            Parameter { fixed: true, default: None, .. } => "is fixed, so it needs a default",
            _ => {
                Parameter { required: parameter.fixed, ..parameter.clone() }
                    .bind(None, chrono::Utc::now().naive_utc())?;
                continue;
            }
        };
        return Err(Error::invalid(format!("The parameter {name} {problem}.")));
    }
    Ok(())
}

/// A misspelled name must not leave its parameter at the default.
pub fn refuse_unknown(parameters: &[Parameter], given: &Arguments) -> Result<()> {
    let Some(unknown) = given.keys().find(|name| parameters.iter().all(|known| known.name != **name)) else {
        return Ok(());
    };
    let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    let hint =
        if names.is_empty() { "It takes none.".into() } else { format!("They are {}.", names.join(", ")) };
    Err(Error::invalid(format!("There is no parameter {unknown:.60}.")).with_hint(hint))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn now() -> NaiveDateTime {
        "2024-05-31T13:05:00".parse().unwrap()
    }

    #[test]
    fn reads_relative_dates() {
        let cases = [
            ("today - 30d", "2024-05-01 00:00:00"),
            ("now-6h", "2024-05-31 07:05:00"),
            ("today-3m", "2024-02-29 00:00:00"),
            ("start_of_month-1d", "2024-04-30 00:00:00"),
            ("start_of_quarter-1y+1w", "2023-04-08 00:00:00"),
            ("start_of_week", "2024-05-27 00:00:00"),
        ];
        for (text, time) in cases {
            assert_eq!(relative(text, now()).unwrap().to_string(), time, "{text}");
        }
        for text in ["today-", "today-3", "today-3x", "tomorrow", "-3d", "today-99999999y", "today-1d2d"] {
            assert_eq!(relative(text, now()), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn whatever_is_bound_is_a_valid_value(text in "(today|now|-?[0-9]{1,4})?[-+.: 0-9dmhé]{0,12}", kind in 0..6usize) {
            let kind = [Type::Text, Type::Integer, Type::Decimal, Type::Boolean, Type::Date, Type::Datetime][kind];
            if let Ok(bound) = (Parameter { kind, ..Parameter::default() }).bind(Some(&Given::One(Scalar(text))), now()) {
                prop_assert!(bound.params().all(|param| param.check().is_ok()));
            }
        }
    }
}

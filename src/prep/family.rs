//! What a flow needs to know of SQL types, and values spelled for them.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

use crate::engine::sql::literal;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Text,
    Integer,
    /// With its scale.
    Decimal(u8),
    Float,
    Boolean,
    Date,
    Timestamp,
    Instant,
    Other,
}

impl Family {
    pub fn of(sql_type: &str) -> Self {
        let scale = sql_type
            .strip_prefix("DECIMAL(")
            .and_then(|sizes| sizes.strip_suffix(')')?.split_once(',')?.1.trim().parse().ok());
        match sql_type {
            "VARCHAR" => Self::Text,
            "BOOLEAN" => Self::Boolean,
            "FLOAT" | "DOUBLE" => Self::Float,
            "DATE" => Self::Date,
            "TIMESTAMP" | "TIMESTAMP_NS" => Self::Timestamp,
            "TIMESTAMP WITH TIME ZONE" | "TIMESTAMPTZ_NS" => Self::Instant,
            _ if sql_type.ends_with("INT") || sql_type.ends_with("INTEGER") => Self::Integer,
            _ => scale.map_or(Self::Other, Self::Decimal),
        }
    }

    /// Types of one class compare with each other, and a column may move between them.
    pub fn class(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Integer | Self::Decimal(_) | Self::Float => "numbers",
            Self::Boolean => "true or false",
            Self::Date | Self::Timestamp | Self::Instant => "dates",
            Self::Other => "other values",
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal(_) | Self::Float)
    }

    pub fn is_dated(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::Instant)
    }

    /// A typed value as SQL that DuckDB, PostgreSQL and Trino read alike.
    pub fn literal(self, text: &str) -> Result<String> {
        let (spelled, wanted) = match self {
            _ if text.contains('\0') => (None, "text"),
            Self::Text | Self::Other => (Some(literal(text)), "text"),
            Self::Integer | Self::Decimal(_) | Self::Float => (
                number(text.trim())
                    .map(|number| if number.starts_with('-') { format!("({number})") } else { number }),
                "a number like 1234.50",
            ),
            Self::Boolean => (
                text.trim().to_lowercase().parse::<bool>().ok().map(|flag| flag.to_string()),
                "true or false",
            ),
            Self::Date | Self::Timestamp | Self::Instant => {
                let spell = |(time, has_time): (NaiveDateTime, _)| {
                    time.format(if has_time { "TIMESTAMP '%F %T%.f'" } else { "DATE '%F'" }).to_string()
                };
                (moment(text.trim()).map(spell), "a date like 2026-01-31 or 2026-01-31 13:05")
            }
        };
        spelled.ok_or_else(|| Error::invalid(format!("\"{text:.60}\" is not {wanted}.")))
    }
}

/// Plain digits that a DECIMAL holds, in one spelling.
pub fn number(text: &str) -> Option<String> {
    let (sign, digits) =
        text.strip_prefix('-').map_or(("", text.strip_prefix('+').unwrap_or(text)), |rest| ("-", rest));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_plain = (1..=37).contains(&(whole.len() + fraction.len()))
        && whole.bytes().chain(fraction.bytes()).all(|c| c.is_ascii_digit());
    is_plain.then(|| format!("{sign}{whole:0>1}{}{fraction}", if fraction.is_empty() { "" } else { "." }))
}

/// In ISO 8601 without an offset, and whether it has a time of day.
pub fn moment(text: &str) -> Option<(NaiveDateTime, bool)> {
    let (day, rest) =
        NaiveDate::parse_and_remainder(text, "%F").ok().filter(|_| text.find('-') == Some(4))?;
    let Some(clock) = rest.strip_prefix([' ', 'T']) else {
        return rest.is_empty().then(|| (day.and_time(NaiveTime::MIN), false));
    };
    ["%T%.f", "%R"]
        .iter()
        .find_map(|format| NaiveTime::parse_from_str(clock, format).ok())
        .map(|time| (day.and_time(time), true))
}

/// One that holds the values of both, or None where only text does. DuckDB's own choice can round decimals.
pub fn common_type(a: &str, b: &str) -> Option<String> {
    use Family::*;
    let name = match (Family::of(a), Family::of(b)) {
        _ if a == b => a,
        (Decimal(x), Decimal(y)) => return Some(format!("DECIMAL(38,{})", x.max(y))),
        (Decimal(scale), Integer) | (Integer, Decimal(scale)) => return Some(format!("DECIMAL(38,{scale})")),
        (Integer, Integer) if a == "UBIGINT" || b == "UBIGINT" => "DECIMAL(38,0)",
        (Integer, Integer) => "BIGINT",
        (x, y) if x.is_number() && y.is_number() => "DOUBLE",
        (Instant, Date | Timestamp) => a,
        (Date | Timestamp, Instant) | (Date, Timestamp) => b,
        (Timestamp, Date) => a,
        (Timestamp, Timestamp) => "TIMESTAMP_NS",
        _ => return None,
    };
    Some(name.into())
}

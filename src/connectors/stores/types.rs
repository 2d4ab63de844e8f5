//! The types of columns in files and catalogs. Each prints as DuckDB spells it, whatever its source said.

use std::fmt;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::sql::quote_if_needed;
use crate::ingest::sql_type;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// It holds no value, so any other type suits it.
    Null,
    /// One of DuckDB's names.
    Plain(String),
    Decimal(u8, u8),
    List(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Struct(Vec<(String, Type)>),
}

impl Type {
    pub fn plain(name: &str) -> Self {
        Self::Plain(name.to_owned())
    }

    pub fn text() -> Self {
        Self::plain("VARCHAR")
    }

    /// What DuckDB reads from a Parquet column of this type.
    pub fn of(arrow: &DataType) -> Self {
        use DataType::*;
        match arrow {
            Null => Self::Null,
            Interval(_) => Self::plain("INTERVAL"),
            Decimal32(digits, scale)
            | Decimal64(digits, scale)
            | Decimal128(digits, scale)
            | Decimal256(digits @ ..=38, scale) => Self::Decimal(*digits, scale.unsigned_abs()),
            List(item) | LargeList(item) | FixedSizeList(item, _) => {
                Self::List(Self::of(item.data_type()).into())
            }
            Struct(members) => Self::Struct(
                members.iter().map(|member| (member.name().clone(), Self::of(member.data_type()))).collect(),
            ),
            Map(entries, _) => match entries.data_type() {
                Struct(pair) if pair.len() == 2 => {
                    Self::Map(Self::of(pair[0].data_type()).into(), Self::of(pair[1].data_type()).into())
                }
                other => Self::List(Self::of(other).into()),
            },
            other => Self::Plain(sql_type(other)),
        }
    }

    /// From the JSON of Iceberg or of Spark. In Spark's, `timestamp` is an instant. What is unknown is text.
    pub fn from_json(json: &Value, is_spark: bool) -> Self {
        let inner =
            |names: [&str; 2]| Box::new(Self::from_json(&json[names[usize::from(is_spark)]], is_spark));
        match json["type"].as_str() {
            Some("list" | "array") => return Self::List(inner(["element", "elementType"])),
            Some("map") => return Self::Map(inner(["key", "keyType"]), inner(["value", "valueType"])),
            Some("struct") => {
                let member = |field: &Value| {
                    let name =
                        field["name"].as_str().filter(|name| !name.is_empty() && !name.contains('\0'))?;
                    Some((name.to_owned(), Self::from_json(&field["type"], is_spark)))
                };
                let mut names = std::collections::HashSet::new();
                let members = json["fields"].as_array().into_iter().flatten().filter_map(member);
                let members: Vec<_> = members.filter(|(name, _)| names.insert(name.to_lowercase())).collect();
                return if members.is_empty() { Self::text() } else { Self::Struct(members) };
            }
            _ => {}
        }
        let name = json.as_str().unwrap_or_default().to_lowercase();
        let sizes = name.strip_prefix("decimal(").and_then(|rest| rest.strip_suffix(')')?.split_once(','));
        if let Some((Ok(digits @ 1..=38), Ok(scale))) =
            sizes.map(|(a, b)| (a.trim().parse(), b.trim().parse()))
            && scale <= digits
        {
            return Self::Decimal(digits, scale);
        }
        Self::plain(match name.as_str() {
            "boolean" => "BOOLEAN",
            "byte" | "tinyint" => "TINYINT",
            "short" | "smallint" => "SMALLINT",
            "int" | "integer" => "INTEGER",
            "long" | "bigint" => "BIGINT",
            "float" => "FLOAT",
            "double" => "DOUBLE",
            "date" => "DATE",
            "time" => "TIME",
            "timestamp" if is_spark => "TIMESTAMP WITH TIME ZONE",
            "timestamp" | "timestamp_ntz" => "TIMESTAMP",
            "timestamptz" => "TIMESTAMP WITH TIME ZONE",
            "timestamp_ns" => "TIMESTAMP_NS",
            "timestamptz_ns" => "TIMESTAMPTZ_NS",
            "uuid" => "UUID",
            _ if name == "binary" || name.starts_with("fixed[") => "BLOB",
            _ => "VARCHAR",
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("VARCHAR"),
            Self::Plain(name) => f.write_str(name),
            Self::Decimal(digits, scale) => write!(f, "DECIMAL({digits},{scale})"),
            Self::List(item) => write!(f, "{item}[]"),
            Self::Map(key, value) => write!(f, "MAP({key}, {value})"),
            Self::Struct(members) => {
                let members: Vec<_> =
                    members.iter().map(|(name, kind)| format!("{} {kind}", quote_if_needed(name))).collect();
                write!(f, "STRUCT({})", members.join(", "))
            }
        }
    }
}

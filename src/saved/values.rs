//! Small things that definitions have in common.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::error::{Code, Error, Result};
use crate::ingest::snake_case;

/// A value as text. A JSON number or boolean is taken too.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let refuse = |why| Err(serde::de::Error::custom(why));
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Bool(flag) => Ok(Self(flag.to_string())),
            Value::Number(number) => {
                match number.as_f64().filter(|_| number.is_f64()).map(|float| float.to_string()) {
                    // The parser has already rounded it.
                    Some(text)
                        if text
                            .trim_start_matches(['-', '0', '.'])
                            .bytes()
                            .filter(u8::is_ascii_digit)
                            .count()
                            > 15 =>
                    {
                        refuse("a number of more than 15 digits needs quotes")
                    }
                    text => Ok(Self(text.unwrap_or_else(|| number.to_string()))),
                }
            }
            _ => refuse("expected text, a number, true or false"),
        }
    }
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// For names that SQL and URLs spell without quotes.
pub fn plain_name<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let is_plain = |c: char| c == '_' || (c.is_alphanumeric() && !c.is_uppercase());
    if name.starts_with(char::is_alphabetic) && name.chars().all(is_plain) && name.len() <= 100 {
        return Ok(name);
    }
    let message = format!(
        "\"{name:.100}\" cannot name a {what}. Start with a letter, and use up to 100 lower-case letters, digits and underscores."
    );
    let (error, better) = (Error::new(Code::InvalidName, message), snake_case(name));
    Err(if better.starts_with(char::is_alphabetic) && better != name {
        error.with_hint(format!("Try {better:.100}."))
    } else {
        error
    })
}

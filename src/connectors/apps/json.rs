//! JSON that is read where it lies and written as it came, so that no number is rounded on the way.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The text of one valid value. What is absent reads as null.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Json<'a>(pub(super) &'a str);

/// An object's members, in order.
#[derive(Default)]
pub struct Members<'a>(pub Vec<(Cow<'a, str>, Json<'a>)>);

/// Read as bytes, because apps cut text between the halves of a surrogate pair.
struct Text<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for Text<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl<'de> Visitor<'de> for Lossy {
            type Value = Text<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned().into()))
            }
        }
        deserializer.deserialize_bytes(Lossy)
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
        struct Collect;
        impl<'de> Visitor<'de> for Collect {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::with_capacity(16);
                while let Some((Key(key), value)) = map.next_entry::<_, &RawValue>()? {
                    members.push((key, Json(value.get())));
                }
                Ok(Members(members))
            }
        }
        deserializer.deserialize_map(Collect)
    }
}

impl<'a> Members<'a> {
    pub fn get(&self, key: &str) -> Json<'a> {
        self.0.iter().find(|(name, _)| name == key).map_or(Json::NULL, |(_, value)| *value)
    }
}

impl<'a> Json<'a> {
    pub const NULL: Self = Self("null");

    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str::<&RawValue>(text).ok().map(|value| Self(value.get()))
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub fn is(self, text: &str) -> bool {
        self.text().is_some_and(|own| own == text)
    }

    pub fn members(self) -> Option<Members<'a>> {
        self.0.starts_with('{').then(|| serde_json::from_str(self.0).ok())?
    }

    pub fn list(self) -> Option<Vec<Self>> {
        let items: Vec<&RawValue> = self.0.starts_with('[').then(|| serde_json::from_str(self.0).ok())??;
        Some(items.into_iter().map(|item| Self(item.get())).collect())
    }

    /// Empty for anything but a list.
    pub fn items(self) -> Vec<Self> {
        self.list().unwrap_or_default()
    }

    pub fn member(self, key: &str) -> Self {
        self.members().map_or(Self::NULL, |members| members.get(key))
    }

    /// Along keys and positions that are joined by dots.
    pub fn get(self, path: &str) -> Self {
        path.split('.').filter(|step| !step.is_empty()).fold(self, |value, step| {
            match step.parse::<usize>() {
                Ok(at) if value.0.starts_with('[') => value.items().get(at).copied().unwrap_or(Self::NULL),
                _ => value.member(step),
            }
        })
    }

    /// A string's characters, or a number's digits.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.0.as_bytes().first()? {
            b'"' if !self.0.contains('\\') => Some(self.0[1..self.0.len() - 1].into()),
            b'"' => serde_json::from_str::<Text>(self.0).ok().map(|text| text.0),
            b'-' | b'0'..=b'9' => Some(self.0.into()),
            _ => None,
        }
    }

    /// Empty where it is neither a string nor a number.
    pub fn string(self) -> String {
        self.text().unwrap_or_default().into_owned()
    }

    pub fn filled(self) -> Option<String> {
        Some(self.string()).filter(|text| !text.is_empty())
    }

    pub fn number<T: std::str::FromStr>(self) -> Option<T> {
        self.text()?.parse().ok()
    }
}

/// A record that an app's description puts together.
pub struct Object(String);

impl Object {
    pub fn new() -> Self {
        Self("{}".into())
    }

    /// `value` prints as valid JSON.
    pub fn set(&mut self, key: &str, value: impl fmt::Display) -> &mut Self {
        use fmt::Write;
        self.0.pop();
        let comma = if self.0.len() > 1 { "," } else { "" };
        let _ = write!(self.0, "{comma}{}:{value}}}", serde_json::Value::from(key));
        self
    }

    /// Adds the members of `other`, apart from those named.
    pub fn extend(&mut self, other: Json, except: &[&str]) -> &mut Self {
        for (key, value) in other.members().unwrap_or_default().0 {
            if !except.contains(&&*key) {
                self.set(&key, value);
            }
        }
        self
    }

    pub fn json(&self) -> Json<'_> {
        Json(&self.0)
    }

    pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
        format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

#[test]
fn values_come_back_as_they_were_written() {
    let value =
        Json::parse(r#" {"a": [{"n": 12345678901234567890.10}], "cut": "x\ud83d", "q\"": "\u00e9"} "#)
            .unwrap();
    assert_eq!(value.get("a.0.n").string(), "12345678901234567890.10");
    assert!(value.get("cut").string().starts_with("x\u{fffd}") && value.get("a.1.n").is_null());
    let mut copy = Object::new();
    assert_eq!(copy.extend(value, &["a", "cut"]).set("b", 1).json().raw(), r#"{"q\"":"\u00e9","b":1}"#);
}

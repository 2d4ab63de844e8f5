//! Turns a record into one line of flat JSON, whose keys are the names of columns. A field keeps the name
//! that it first got, so that no later field with a similar name can take over its column.

use std::collections::BTreeMap;

use chrono::DateTime;
use foldhash::{HashMap, HashSet};

use crate::connectors::apps::{Json, Members, Stream};
use crate::datasets::{Delivered, Named};
use crate::error::{Code, Error, Result};
use crate::ingest::snake_case;

/// Objects below this stay JSON text.
const DEEPEST: usize = 6;
const ROOT: usize = 0;

#[derive(Default)]
struct Node {
    key: String,
    path: String,
    label: String,
    /// Empty for the record itself, and for an object whose members get no prefix.
    name: String,
    children: HashMap<String, usize>,
    /// The first member in the record before, and the member after this one, which the next mostly repeats.
    first: usize,
    next: usize,
    is_omitted: bool,
    is_left_out: bool,
    is_whole: bool,
    is_seconds: bool,
    key_part: Option<usize>,
    is_cursor: bool,
    is_parent: bool,
    /// It is in some line, or is to have a column all the same.
    is_written: bool,
    is_declared: bool,
    has_values: bool,
}

pub struct Flattener<'a> {
    stream: &'a Stream,
    left_out: &'a [String],
    most_columns: usize,
    nodes: Vec<Node>,
    pub names: BTreeMap<String, Named>,
    taken: HashSet<String>,
    labels: HashMap<String, String>,
    cursor_path: String,
    /// Of the last record.
    pub line: Vec<u8>,
    pub key: Vec<String>,
    pub cursor: Option<i64>,
}

/// Adds JSON without the spaces and line breaks between its tokens.
fn compact(json: &str, line: &mut Vec<u8>) {
    let (mut in_string, mut escaping) = (false, false);
    line.extend(json.bytes().filter(|&byte| {
        in_string ^= byte == b'"' && !escaping;
        escaping = byte == b'\\' && !escaping;
        in_string || !byte.is_ascii_whitespace()
    }));
}

impl<'a> Flattener<'a> {
    pub fn new(
        stream: &'a Stream,
        names: BTreeMap<String, Named>,
        left_out: &'a [String],
        most_columns: usize,
    ) -> Result<Self> {
        let mut flattener = Self {
            stream,
            left_out,
            most_columns,
            nodes: vec![Node::default()],
            taken: names.values().map(|named| named.name.clone()).collect(),
            names,
            labels: HashMap::default(),
            cursor_path: stream.cursor.clone(),
            line: Vec::new(),
            key: vec![String::new(); stream.key.len()],
            cursor: None,
        };
        // First, so that the key gets its own name.
        for (part, path) in stream.key.iter().enumerate() {
            let at = path.split('.').try_fold(ROOT, |parent, key| flattener.child(parent, key))?;
            let node = &mut flattener.nodes[at];
            (node.key_part, node.is_declared, node.is_left_out) = (Some(part), true, false);
        }
        Ok(flattener)
    }

    pub fn label(&mut self, path: &str, label: &str) {
        if !self.labels.contains_key(path) {
            self.labels.insert(path.into(), label.into());
        }
    }

    pub fn declare(&mut self, field: &str) -> Result<()> {
        self.child(ROOT, field).map(|at| self.nodes[at].is_declared = true)
    }

    pub fn keep_names_of(&mut self, fields: &[String]) {
        let kept: HashSet<_> =
            fields.iter().chain(self.nodes[ROOT].children.keys()).map(String::as_str).collect();
        self.names.retain(|path, _| kept.contains(path.split('.').next().unwrap_or_default()));
        self.taken = self.names.values().map(|named| named.name.clone()).collect();
    }

    pub fn follow(&mut self, field: &str) {
        self.cursor_path = field.into();
        self.nodes.iter_mut().for_each(|node| node.is_cursor = node.path == field);
    }

    /// Forgets which fields the records had, and keeps their names.
    pub fn restart(&mut self) {
        self.nodes.iter_mut().for_each(|node| (node.is_written, node.has_values) = (false, false));
    }

    fn child(&mut self, parent: usize, key: &str) -> Result<usize> {
        if let Some(&known) = self.nodes[parent].children.get(key) {
            return Ok(known);
        }
        if self.nodes.len() > 2 * self.most_columns {
            let message = format!(
                "The records have too many different fields: `import.max_columns` is {}.",
                self.most_columns
            );
            let hint =
                format!("Leave out the object that has them, which may be {}.", self.nodes[parent].name);
            return Err(Error::new(Code::LimitExceeded, message).with_hint(hint));
        }
        let (above, shape) = (&self.nodes[parent], &self.stream.shape);
        let join = |before: &str, joint, own: &str| {
            if before.is_empty() { own.to_owned() } else { format!("{before}{joint}{own}") }
        };
        // A key with a dot in it must not pass for a nested one.
        let path = join(&above.path, ".", &key.replace('\\', "\\\\").replace('.', "\\."));
        let mut node = Node {
            key: key.into(),
            is_omitted: shape.omit.iter().any(|omit| *omit == path || omit.strip_prefix("*.") == Some(key)),
            is_whole: shape.whole.contains(&path.as_str()),
            is_seconds: shape.seconds.is_some_and(|is_time| is_time(key)),
            is_cursor: path == self.cursor_path,
            is_left_out: above.is_left_out,
            ..Node::default()
        };
        if !node.is_omitted && (shape.lift.is_empty() || path != shape.lift) {
            let given = self.labels.get(&path).filter(|label| !snake_case(label).is_empty());
            node.label = given.cloned().unwrap_or_else(|| join(&above.label, ".", key));
            let own = Some(snake_case(key)).filter(|own| !own.is_empty()).unwrap_or("field".into());
            let plain = given.map_or_else(|| join(&above.name, "_", &own), |label| snake_case(label));
            let named = self.names.entry(path.clone()).or_insert_with(|| {
                let mut names =
                    (1..).map(|number| if number == 1 { plain.clone() } else { format!("{plain}_{number}") });
                Named {
                    name: names.find(|name| self.taken.insert(name.clone())).unwrap_or_default(),
                    is_parent: false,
                }
            });
            (node.name, node.is_parent) = (named.name.clone(), named.is_parent);
            node.is_left_out |= self.left_out.contains(&node.name);
        }
        self.nodes.push(Node { path, ..node });
        let at = self.nodes.len() - 1;
        self.nodes[parent].children.insert(key.into(), at);
        Ok(at)
    }

    pub fn record(&mut self, record: Json) -> Result<()> {
        self.line.clear();
        self.key.iter_mut().for_each(String::clear);
        self.cursor = None;
        let not_a_record =
            || Error::new(Code::RemoteFailed, "The app's list holds something that is not a record.");
        self.object(&record.members().ok_or_else(not_a_record)?, ROOT, 0)?;
        match self.line.first_mut() {
            Some(comma) => *comma = b'{',
            None => self.line.push(b'{'),
        }
        self.line.extend(b"}\n");
        Ok(())
    }

    fn object(&mut self, members: &Members, parent: usize, depth: usize) -> Result<()> {
        let mut before = None;
        for (key, value) in &members.0 {
            let mut at = before.map_or(self.nodes[parent].first, |before: usize| self.nodes[before].next);
            if at == ROOT || self.nodes[at].key != *key {
                at = self.child(parent, key)?;
                match before {
                    Some(before) => self.nodes[before].next = at,
                    None => self.nodes[parent].first = at,
                }
            }
            before = Some(at);
            if !self.nodes[at].is_omitted {
                self.value(*value, at, depth)?;
            }
        }
        Ok(())
    }

    fn value(&mut self, value: Json, at: usize, depth: usize) -> Result<()> {
        let (node, raw) = (&mut self.nodes[at], value.raw());
        let mut text = None;
        if let Some(members) = value.members().filter(|_| !node.is_whole && depth < DEEPEST) {
            text = self.stream.shape.document.and_then(|document| document(&members));
            if text.is_none() {
                node.is_parent = true;
                // Its members are not even named, since there may be no end of them.
                let inside =
                    |path: &String| path.strip_prefix(&node.path).is_some_and(|rest| rest.starts_with('.'));
                let is_needed =
                    !node.is_left_out || self.stream.key.iter().chain([&self.cursor_path]).any(inside);
                return if is_needed { self.object(&members, at, depth + 1) } else { Ok(()) };
            }
        }
        if node.is_seconds {
            text =
                text.or_else(|| DateTime::from_timestamp(raw.parse().ok()?, 0).map(|time| time.to_rfc3339()));
        }
        if let Some(part) = node.key_part {
            self.key[part].push_str(&value.text().unwrap_or(raw.into()));
            // It tells an empty key from a missing one.
            if value.is_null() { self.key[part].clear() } else { self.key[part].push('\n') }
        }
        if node.is_cursor {
            self.cursor = self.stream.position(value);
        }
        if node.is_left_out || node.name.is_empty() {
            return Ok(());
        }
        let raw = if self.stream.shape.blank_is_null && raw == "\"\"" { "null" } else { raw };
        (node.is_written, node.has_values) = (true, node.has_values || raw != "null");
        let line = &mut self.line;
        line.extend_from_slice(b",\"");
        line.extend_from_slice(node.name.as_bytes());
        line.extend_from_slice(b"\":");
        match (text, raw.as_bytes()[0]) {
            (Some(text), _) => serde_json::to_writer(line, &text)?,
            (_, b'[') => compact(raw, line),
            (_, b'{') => {
                let mut whole = Vec::new();
                compact(raw, &mut whole);
                serde_json::to_writer(line, &String::from_utf8_lossy(&whole))?;
            }
            // Half of a surrogate pair would be refused further on.
            (_, b'"') if raw.contains("\\u") => serde_json::to_writer(line, &value.string())?,
            _ => line.extend_from_slice(raw.as_bytes()),
        }
        Ok(())
    }

    fn present(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| {
            (node.is_written || node.is_declared) && !node.is_left_out && !node.name.is_empty()
        })
    }

    pub fn columns(&self) -> Vec<Delivered> {
        let column = |node: &Node| Delivered {
            name: node.name.clone(),
            label: node.label.clone(),
            has_values: node.has_values,
            is_text: self.stream.shape.text.contains(&node.path.as_str()),
        };
        self.present().filter(|node| node.has_values || !node.is_parent).map(column).collect()
    }

    /// The names that stood for objects, and never for a value.
    pub fn hollow(&self) -> Vec<String> {
        self.nodes
            .iter()
            .filter(|node| node.is_parent && !node.has_values)
            .map(|node| node.name.clone())
            .collect()
    }

    pub fn is_written(&self) -> HashSet<&str> {
        self.nodes.iter().filter(|node| node.is_written).map(|node| node.name.as_str()).collect()
    }

    pub fn key_columns(&self) -> Vec<String> {
        self.stream.key.iter().filter_map(|path| Some(self.names.get(path)?.name.clone())).collect()
    }

    /// Every column that is left out, by its own name or by that of an object around it.
    pub fn left_out_columns(&self) -> Vec<String> {
        let key = self.key_columns();
        let is_out =
            |path: &str| self.names.get(path).is_some_and(|named| self.left_out.contains(&named.name));
        let within =
            |path: &String| is_out(path) || path.match_indices('.').any(|(end, _)| is_out(&path[..end]));
        self.names
            .iter()
            .filter(|(path, named)| within(path) && !key.contains(&named.name))
            .map(|(_, named)| named.name.clone())
            .collect()
    }

    pub fn into_names(mut self) -> BTreeMap<String, Named> {
        for node in &self.nodes {
            self.names.entry(node.path.clone()).and_modify(|named| named.is_parent = node.is_parent);
        }
        self.names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(
        names: BTreeMap<String, Named>,
        left_out: &[&str],
        records: &[&str],
    ) -> (Vec<String>, BTreeMap<String, Named>) {
        let (stream, left_out) =
            (Stream::full("s", ""), left_out.iter().map(|name| (*name).into()).collect::<Vec<_>>());
        let mut flattener = Flattener::new(&stream, names, &left_out, 100).unwrap();
        let line = |record: &&str| {
            flattener.record(Json::parse(record).unwrap()).unwrap();
            String::from_utf8(flattener.line.clone()).unwrap().trim_end().to_owned()
        };
        (records.iter().map(line).collect(), flattener.into_names())
    }

    #[test]
    fn fields_with_similar_names_keep_their_columns_in_any_order() {
        let (first, names) = lines(BTreeMap::new(), &[], &[r#"{"id":1,"a":{"b":1},"a_b":2,"a.b":3,"ID":4}"#]);
        assert_eq!(first, [r#"{"id":1,"a_b":1,"a_b_2":2,"a_b_3":3,"id_2":4}"#]);
        assert_eq!(lines(names, &[], &[r#"{"ID":4,"a.b":3,"id":1}"#]).0, [r#"{"id_2":4,"a_b_3":3,"id":1}"#]);
    }

    #[test]
    fn values_pass_unchanged_on_one_line_and_left_out_ones_not_at_all() {
        let record = "{\"id\": 1.10, \"l\": [\n {\"a\": \"x \\\" y\"}\n], \"user\": {\"email\": \"e\"}, \"t\": \"\\ud83d\\ude00\"}";
        assert_eq!(
            lines(BTreeMap::new(), &["user", "id"], &[record]).0,
            [r#"{"id":1.10,"l":[{"a":"x \" y"}],"t":"😀"}"#]
        );
    }
}

//! The two chat protocols, as pure translations: messages to a request's body, and events to a reply.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::shortened;
use crate::error::{Code, Error, Result};

/// Anthropic's API needs a limit.
const DEFAULT_MAX_TOKENS: u32 = 8_192;
const MOST_CALLS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schema(as = ModelProtocol)]
pub enum Protocol {
    Openai,
    Anthropic,
}
crate::state::stored_by_name!(Protocol);

pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so perhaps not JSON.
    pub arguments: String,
}

impl Call {
    pub fn parsed(&self) -> Result<Value> {
        let text = if self.arguments.trim().is_empty() { "{}" } else { &self.arguments };
        let object = serde_json::from_str(text).ok().filter(Value::is_object);
        object.ok_or_else(|| Error::invalid("The arguments are not a JSON object."))
    }

    /// Servers refuse a history that holds broken arguments.
    fn echoed(&self) -> Value {
        self.parsed().unwrap_or_else(|_| json!({}))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
}

pub struct Returned {
    pub id: String,
    pub output: String,
    pub failed: bool,
}

pub enum Message {
    User(String),
    Model(Reply),
    Results(Vec<Returned>),
}

impl Message {
    pub fn said(text: String) -> Self {
        Self::Model(Reply { text, calls: Vec::new() })
    }

    fn openai(&self) -> Vec<Value> {
        match self {
            Self::User(text) => vec![json!({"role": "user", "content": text})],
            Self::Model(Reply { text, calls }) => {
                let mut message = json!({"role": "assistant", "content": text});
                if !calls.is_empty() {
                    let call = |call: &Call| {
                        let function = json!({"name": call.name, "arguments": call.echoed().to_string()});
                        json!({"id": call.id, "type": "function", "function": function})
                    };
                    message["tool_calls"] = calls.iter().map(call).collect();
                }
                vec![message]
            }
            Self::Results(results) => results
                .iter()
                .map(|it| json!({"role": "tool", "tool_call_id": it.id, "content": it.output}))
                .collect(),
        }
    }

    fn anthropic(&self) -> Value {
        match self {
            Self::User(text) => json!({"role": "user", "content": text}),
            Self::Model(Reply { text, calls }) => {
                let text = (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
                let calls = calls.iter().map(
                    |it| json!({"type": "tool_use", "id": it.id, "name": it.name, "input": it.echoed()}),
                );
                json!({"role": "assistant", "content": text.into_iter().chain(calls).collect::<Value>()})
            }
            Self::Results(results) => {
                let block = |it: &Returned| json!({"type": "tool_result", "tool_use_id": it.id, "content": it.output, "is_error": it.failed});
                json!({"role": "user", "content": results.iter().map(block).collect::<Value>()})
            }
        }
    }
}

pub struct Prompt {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
}

impl Prompt {
    pub fn plain(system: &str, question: String) -> Self {
        Self { system: system.into(), messages: vec![Message::User(question)], tools: Vec::new() }
    }
}

impl Protocol {
    /// People give the server's root, its `/v1`, or the whole address.
    pub fn path(self, given: &str) -> String {
        let given = given.trim_end_matches('/');
        match self {
            Self::Openai if given.ends_with("/chat/completions") => given.into(),
            Self::Openai if given.is_empty() => "/v1/chat/completions".into(),
            Self::Openai => format!("{given}/chat/completions"),
            Self::Anthropic => {
                format!("{}/v1/messages", given.trim_end_matches("/messages").trim_end_matches("/v1"))
            }
        }
    }

    pub fn body(self, model: &str, max_tokens: Option<u32>, prompt: &Prompt) -> Value {
        let mut body = json!({"model": model, "stream": true});
        if let Some(limit) = max_tokens.or((self == Self::Anthropic).then_some(DEFAULT_MAX_TOKENS)) {
            body["max_tokens"] = limit.into();
        }
        let tool = |tool: &ToolSpec| match self {
            Self::Openai => json!({"type": "function", "function":
                {"name": tool.name, "description": tool.description, "parameters": tool.parameters}}),
            Self::Anthropic => {
                json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
            }
        };
        if !prompt.tools.is_empty() {
            body["tools"] = prompt.tools.iter().map(tool).collect();
        }
        let messages = prompt.messages.iter();
        if self == Self::Openai {
            let system = json!({"role": "system", "content": prompt.system});
            body["messages"] = [system].into_iter().chain(messages.flat_map(Message::openai)).collect();
        } else {
            body["system"] = prompt.system.as_str().into();
            body["messages"] = messages.map(Message::anthropic).collect();
        }
        body
    }
}

pub fn malformed(what: &str) -> Error {
    Error::new(Code::RemoteFailed, format!("The model's reply {what}."))
}

/// The message of a server's error, in any of the shapes that servers give it.
pub fn complaint(body: &Value) -> Option<String> {
    let found = [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]];
    found.into_iter().find_map(Value::as_str).map(|text| shortened(text, 1_000))
}

/// A reply while its events arrive.
#[derive(Default)]
pub struct Assembly {
    text: String,
    calls: BTreeMap<u64, Call>,
    reason: Option<String>,
    pub has_ended: bool,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Assembly {
    /// Takes one event's data, and returns the text that it adds.
    pub fn take(&mut self, protocol: Protocol, data: &str) -> Result<&str> {
        let before = self.text.len();
        if data.trim() == "[DONE]" {
            self.has_ended = true;
        } else if !data.trim().is_empty() {
            let event: Value = serde_json::from_str(data).map_err(|_| malformed("is not valid JSON"))?;
            if !event["error"].is_null() {
                let cause = complaint(&event).unwrap_or_default();
                return Err(Error::new(Code::RemoteFailed, format!("The model's server failed: {cause}")));
            }
            match protocol {
                Protocol::Openai => self.openai(&event["choices"][0]),
                Protocol::Anthropic => self.anthropic(&event),
            }
        }
        if self.calls.len() > MOST_CALLS {
            return Err(malformed(&format!("calls more than {MOST_CALLS} tools at once")));
        }
        Ok(&self.text[before..])
    }

    fn openai(&mut self, choice: &Value) {
        self.text += text(&choice["delta"]["content"]);
        for piece in choice["delta"]["tool_calls"].as_array().into_iter().flatten() {
            // Some servers send each call whole, without a number.
            let index = piece["index"].as_u64().unwrap_or(self.calls.len() as u64);
            let call = self.calls.entry(index).or_default();
            for (field, value) in [(&mut call.id, &piece["id"]), (&mut call.name, &piece["function"]["name"])]
            {
                if field.is_empty() {
                    *field = text(value).into();
                }
            }
            call.arguments += text(&piece["function"]["arguments"]);
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.reason = Some(reason.into());
        }
    }

    fn anthropic(&mut self, event: &Value) {
        let (index, block, delta) =
            (event["index"].as_u64().unwrap_or(0), &event["content_block"], &event["delta"]);
        match text(&event["type"]) {
            "content_block_start" if block["type"] == "tool_use" => {
                let (id, name) = (text(&block["id"]).into(), text(&block["name"]).into());
                self.calls.insert(index, Call { id, name, arguments: String::new() });
            }
            "content_block_delta" => {
                self.text += text(&delta["text"]);
                if let Some(call) = self.calls.get_mut(&index) {
                    call.arguments += text(&delta["partial_json"]);
                }
            }
            "message_delta" => self.reason = delta["stop_reason"].as_str().map(str::to_owned),
            "message_stop" => self.has_ended = true,
            _ => {}
        }
    }

    /// Half a query can be valid and wrong, so a reply that was cut off is no reply.
    pub fn finish(self) -> Result<Reply> {
        match self.reason.as_deref() {
            None if !self.has_ended => return Err(malformed("broke off before its end")),
            Some("length" | "max_tokens" | "model_context_window_exceeded") => {
                return Err(malformed("was cut off at its limit of tokens")
                    .with_hint("An admin can raise the model's limit, or its server's context size."));
            }
            Some("content_filter" | "refusal") => return Err(malformed("was withheld by its provider")),
            _ if self.text.trim().is_empty() && self.calls.is_empty() => return Err(malformed("is empty")),
            _ => {}
        }
        let mut calls: Vec<_> = self.calls.into_values().collect();
        for call in calls.iter_mut().filter(|call| call.id.is_empty()) {
            call.id = crate::state::random_id()[..9].into();
        }
        Ok(Reply { text: self.text, calls })
    }
}

/// Without the reasoning that some local models write first.
pub fn without_thoughts(text: &str) -> &str {
    text.rsplit("</think>").next().unwrap_or(text).trim()
}

#[test]
fn an_address_may_be_given_in_any_usual_form() {
    for given in ["/", "/v1", "/v1/", "/v1/chat/completions"] {
        assert_eq!(Protocol::Openai.path(given), "/v1/chat/completions");
    }
    for given in ["/", "/v1/", "/v1/messages"] {
        assert_eq!(Protocol::Anthropic.path(given), "/v1/messages");
    }
}

//! A model server that plays a script in either protocol, and refuses a request that a real one would.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub const KEY: &str = "sk-test-0123456789";
pub const PROTOCOLS: [&str; 2] = ["openai", "anthropic"];

#[derive(Clone)]
pub enum Act {
    Say(String),
    /// Tools with their arguments, as text.
    Call(Vec<(&'static str, String)>),
    /// Ends at the limit of tokens.
    RunOut(&'static str),
    /// Closes the connection in mid-reply.
    BreakOff(&'static str),
    Raw(&'static str, &'static str),
    Status(u16),
    /// Sends one piece, and waits until Tarn hangs up.
    Hang,
}

pub fn say(text: &str) -> Act {
    Act::Say(text.into())
}

pub fn call(tool: &'static str, arguments: Value) -> Act {
    Act::Call(vec![(tool, arguments.to_string())])
}

#[derive(Default)]
pub struct Log {
    script: VecDeque<Act>,
    pub requests: Vec<Value>,
    pub hang_ups: usize,
}

pub struct Model {
    pub url: String,
    pub log: Arc<Mutex<Log>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let log = model.log.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let log = log.clone();
                std::thread::spawn(move || serve(stream, &log));
            }
        });
        model
    }

    pub fn play(&self, script: impl IntoIterator<Item = Act>) {
        *self.log.lock().unwrap() = Log { script: script.into_iter().collect(), ..Log::default() };
    }

    /// Each request since `play`, as text.
    pub fn heard(&self) -> Vec<String> {
        self.log.lock().unwrap().requests.iter().map(Value::to_string).collect()
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn is_valid(head: &str, body: &Value, anthropic: bool) -> bool {
    let messages: Vec<_> = items(&body["messages"]).collect();
    let blocks = || messages.iter().flat_map(|message| items(&message["content"]));
    let (calls, results): (Vec<_>, Vec<_>) = if anthropic {
        let of = |kind: &'static str, id: &'static str| {
            blocks().filter(|it| it["type"] == kind).map(|it| &it[id]).collect()
        };
        (of("tool_use", "id"), of("tool_result", "tool_use_id"))
    } else {
        let calls = messages.iter().flat_map(|message| items(&message["tool_calls"])).map(|it| &it["id"]);
        (
            calls.collect(),
            messages.iter().filter(|it| it["role"] == "tool").map(|it| &it["tool_call_id"]).collect(),
        )
    };
    let own = if anthropic {
        head.contains(&format!("x-api-key: {KEY}\r"))
            && head.contains("anthropic-version: ")
            && body["max_tokens"].is_u64()
            && messages.iter().zip(["user", "assistant"].iter().cycle()).all(|(it, role)| it["role"] == *role)
            && blocks().all(|it| it["text"] != "" && (it["type"] != "tool_use" || it["input"].is_object()))
            && items(&body["tools"]).all(|tool| tool["input_schema"]["type"] == "object")
    } else {
        head.starts_with("POST /v1/chat/completions ")
            && head.contains(&format!("authorization: Bearer {KEY}\r"))
            && items(&body["tools"]).all(|tool| tool["function"]["parameters"]["type"] == "object")
    };
    own && calls == results && body["stream"] == true && body["model"] == "toy" && body["tools"] != json!([])
}

fn events(
    anthropic: bool,
    text: &str,
    calls: &[(&str, String)],
    reason: Option<[&str; 2]>,
    round: usize,
) -> String {
    let halves = |text: &str| {
        let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
        [first.to_owned(), second.to_owned()]
    };
    let delta = |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
    let block =
        |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let mut all = vec![if anthropic {
        json!({"type": "message_start"})
    } else {
        delta(json!({"role": "assistant", "content": null}))
    }];
    for piece in halves(text) {
        all.push(if anthropic {
            block(0, json!({"type": "text_delta", "text": piece}))
        } else {
            delta(json!({"content": piece}))
        });
    }
    for (at, (name, arguments)) in calls.iter().enumerate() {
        let id = format!("call_{round}_{at}");
        all.push(match anthropic {
            true => json!({"type": "content_block_start", "index": at + 1, "content_block": {"type": "tool_use", "id": id, "name": name, "input": {}}}),
            false => delta(json!({"tool_calls": [{"index": at, "id": id, "function": {"name": name, "arguments": ""}}]})),
        });
        all.extend(halves(arguments).map(|piece| match anthropic {
            true => block(at + 1, json!({"type": "input_json_delta", "partial_json": piece})),
            false => delta(json!({"tool_calls": [{"index": at, "function": {"arguments": piece}}]})),
        }));
    }
    let mut all: Vec<_> = all.iter().map(Value::to_string).collect();
    all.extend(reason.into_iter().flat_map(|[openai, theirs]| match anthropic {
        true => [
            json!({"type": "message_delta", "delta": {"stop_reason": theirs}}).to_string(),
            json!({"type": "message_stop"}).to_string(),
        ],
        false => [json!({"choices": [{"delta": {}, "finish_reason": openai}]}).to_string(), "[DONE]".into()],
    }));
    all.iter().map(|data| format!(": alive\n\ndata: {data}\n\n")).collect()
}

fn serve(mut stream: TcpStream, log: &Mutex<Log>) {
    let (mut reader, mut head) = (BufReader::new(stream.try_clone().unwrap()), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    let (body, anthropic): (Value, _) =
        (serde_json::from_slice(&body).unwrap(), head.starts_with("POST /v1/messages "));
    let (act, round) = {
        let mut log = log.lock().unwrap();
        let act = log.script.pop_front().filter(|_| is_valid(&head, &body, anthropic));
        log.requests.push(body);
        (act.unwrap_or(Act::Status(400)), log.requests.len())
    };
    let streamed = |text: &str, calls: &[(&str, String)], reason| {
        (200, "text/event-stream", events(anthropic, text, calls, reason, round))
    };
    let (status, kind, content) = match &act {
        Act::Say(text) => streamed(text, &[], Some(["stop", "end_turn"])),
        Act::Call(calls) => streamed("", calls, Some(["tool_calls", "tool_use"])),
        Act::RunOut(text) => streamed(text, &[], Some(["length", "max_tokens"])),
        Act::BreakOff(text) => streamed(text, &[], None),
        Act::Hang => streamed("Thinking", &[], None),
        Act::Raw(kind, content) => (200, *kind, content.to_string()),
        Act::Status(status) => {
            (*status, "application/json", json!({"error": {"message": format!("No, {KEY}.")}}).to_string())
        }
    };
    let _ = write!(
        stream,
        "HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\nretry-after: 0\r\nconnection: close\r\n\r\n{content}"
    );
    if matches!(act, Act::Hang) {
        let _ = reader.read(&mut [0]);
        log.lock().unwrap().hang_ups += 1;
    }
}

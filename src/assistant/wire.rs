//! One streamed call to a model, through the outbound gate. No error that leaves here holds the key.

use std::pin::pin;

use futures_util::{StreamExt, stream};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request, Response, Url};
use sse_stream::SseByteStream;

use super::models::ModelSettings;
use super::protocol::{Assembly, Prompt, Protocol, Reply, complaint, malformed};
use crate::connectors::Wait;
use crate::error::{Code, Error, Result};
use crate::outbound::Http;
use crate::progress::Progress;

/// Each token comes in an event of a few hundred bytes.
const MAX_STREAM: usize = 32 << 20;
const MAX_TEXT: usize = 256 << 10;

pub struct Endpoint {
    pub name: String,
    pub settings: ModelSettings,
    pub url: Url,
    pub key: String,
    pub http: Http,
}

impl Endpoint {
    pub fn complete(
        &self,
        prompt: &Prompt,
        progress: &Progress,
        written: &mut dyn FnMut(&str),
    ) -> Result<Reply> {
        Wait::new(progress, None).until(self.exchange(prompt, written)).map_err(|error| {
            let mut detail = error.into_detail();
            if !self.key.is_empty() {
                detail.message = detail.message.replace(&self.key, "[key]");
            }
            detail.into()
        })
    }

    fn request(&self, prompt: &Prompt) -> Result<Request> {
        let ModelSettings { protocol, model, max_tokens, .. } = &self.settings;
        let mut request = Request::new(Method::POST, self.url.clone());
        let headers = request.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let (name, value) = match protocol {
            Protocol::Openai => ("authorization", format!("Bearer {}", self.key)),
            Protocol::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
                ("x-api-key", self.key.clone())
            }
        };
        if !self.key.is_empty() {
            let mut value = HeaderValue::from_str(&value)
                .map_err(|_| Error::invalid("The key has a character that a header cannot hold."))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        *request.body_mut() = Some(protocol.body(model, *max_tokens, prompt).to_string().into());
        Ok(request)
    }

    async fn refusal(&self, mut response: Response) -> Error {
        let status = response.status().as_u16();
        let body = self.http.read(&mut response, 64 << 10).await.unwrap_or_default();
        let cause = serde_json::from_slice(&body).ok().and_then(|body| complaint(&body));
        let cause = cause.map_or(".".into(), |cause| format!(": {cause}"));
        let (code, hint) = match status {
            401 | 403 => (Code::LoginFailed, "An admin can check the model's key."),
            404 => (Code::RemoteFailed, "An admin can check the address and the model's id."),
            429 | 529 => {
                (Code::TooManyAttempts, "The model is busy, or its quota is used up. Try again later.")
            }
            _ => (Code::RemoteFailed, "An admin can test the model, and see its server's log."),
        };
        Error::new(code, format!("The model {} answered with status {status}{cause}", self.name))
            .with_hint(hint)
    }

    async fn exchange(&self, prompt: &Prompt, written: &mut dyn FnMut(&str)) -> Result<Reply> {
        let response = self.http.send_retrying(self.request(prompt)?).await?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        if !response
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
        {
            return Err(malformed("is not a stream of events")
                .with_hint("An admin can check that the address and the protocol are those of a chat API."));
        }
        let chunks = stream::try_unfold((response, 0), |(mut response, size)| async move {
            match self.http.chunk(&mut response).await? {
                Some(chunk) if size + chunk.len() > MAX_STREAM => Err(malformed("is too long")),
                Some(chunk) => {
                    let size = size + chunk.len();
                    Ok(Some((chunk, (response, size))))
                }
                None => Ok::<_, Error>(None),
            }
        });
        let (mut events, mut assembly, mut length) =
            (pin!(SseByteStream::new(chunks)), Assembly::default(), 0);
        while !assembly.has_ended
            && let Some(event) = events.next().await
        {
            let event = event.map_err(|cause| malformed(&format!("cannot be read ({cause})")))?;
            let text = assembly.take(self.settings.protocol, &event.data.unwrap_or_default())?;
            length += text.len();
            if length > MAX_TEXT {
                return Err(malformed("is too long"));
            }
            if !text.is_empty() {
                written(text);
            }
        }
        assembly.finish()
    }
}

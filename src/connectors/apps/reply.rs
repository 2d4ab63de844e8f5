//! An app's answer, and the one classifier that says what to do with it.

use std::ops::Range;
use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::HeaderMap;

use super::Json;
use crate::error::{Code, Error, Result};
use crate::outbound::retry_after;

/// Where apps put the words of an error.
const MESSAGES: &str = "error.message error.title error_description errors.0.message errors.0.detail errors.0.title \
                        errorMessages.0 0.message message description detail error.type error errors";

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    text: String,
    /// The members of an object, found once. None if the text is no JSON.
    top: Option<Vec<(String, Range<usize>)>>,
}

pub enum Verdict {
    Accept,
    /// A rate limit, and how long it lasts if the app has said so.
    Wait(Option<Duration>),
    /// A rate limit that the app's manual gives a length.
    Rest(Duration),
    /// A failure that may pass.
    Retry,
    /// The token has run out.
    Renew,
    /// The request asked for too much.
    Shrink,
    /// The place in the result has been lost.
    Restart,
    Fail(Code),
}

/// Why a pass has stopped short.
pub enum Fault {
    Shrink(Error),
    Restart(Error),
    Failed(Error),
    /// A sample is complete.
    Enough,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Shrink(error) | Fault::Restart(error) | Fault::Failed(error) => error,
            Fault::Enough => Self::cancelled(),
        }
    }
}

pub fn unexpected(what: impl std::fmt::Display) -> Error {
    Error::remote(Code::RemoteFailed, format!("The app's answer cannot be used: {what}"))
}

impl Reply {
    pub fn new(status: u16, headers: HeaderMap, body: Vec<u8>) -> Self {
        let mut text = String::from_utf8(body).unwrap_or_default();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let place = |value: Json| {
            let start = value.0.as_ptr().addr() - text.as_ptr().addr();
            start..start + value.0.len()
        };
        let top = match Json(text.trim_start()).members() {
            Some(members) => {
                Some(members.0.into_iter().map(|(key, value)| (key.into_owned(), place(value))).collect())
            }
            None => Json::parse(&text).map(|_| Vec::new()),
        };
        Self { status, headers, text, top }
    }

    pub fn is_json(&self) -> bool {
        self.top.is_some()
    }

    pub fn is_html(&self) -> bool {
        self.text.trim_start().starts_with('<')
    }

    /// The empty path is the whole body.
    pub fn get(&self, path: &str) -> Json<'_> {
        let (first, rest) = path.split_once('.').unwrap_or((path, ""));
        match &self.top {
            None => Json::NULL,
            Some(top) if top.is_empty() || path.is_empty() => Json(self.text.trim()).get(path),
            Some(top) => match top
                .iter()
                .find(|(key, _)| key == path)
                .map(|found| (found, ""))
                .or_else(|| top.iter().find(|(key, _)| key == first).map(|found| (found, rest)))
            {
                Some(((_, place), rest)) => Json(&self.text[place.clone()]).get(rest),
                None => Json::NULL,
            },
        }
    }

    /// An answer without the list is a failure, and never an empty page.
    pub fn records(&self, path: &str) -> Result<Vec<Json<'_>>> {
        self.get(path).list().ok_or_else(|| match self.message() {
            Some(message) => unexpected(message),
            None if path.is_empty() => unexpected("it is not a list of records"),
            None => unexpected(format!("it has no list at {path}")),
        })
    }

    /// The flag that says whether pages follow, which has to be there.
    pub fn flag(&self, path: &str) -> Result<bool> {
        self.get(path).raw().parse().map_err(|_| unexpected(format!("it lacks {path}")))
    }

    /// The token at `path`, which has to be there if `more` is true.
    pub fn token_if(&self, more: bool, path: &str) -> Result<Option<String>> {
        let token = || {
            self.get(path)
                .filled()
                .ok_or_else(|| unexpected(format!("more pages follow, but it lacks {path}")))
        };
        more.then(token).transpose()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn date(&self) -> DateTime<Utc> {
        DateTime::parse_from_rfc2822(self.header("date")).map_or_else(|_| Utc::now(), |date| date.to_utc())
    }

    /// From the `Link` header.
    pub fn next_link(&self) -> Option<String> {
        let headers = self.headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
        let is_next = |rest: &str| {
            let relations = rest.split(';').filter_map(|parameter| parameter.trim().strip_prefix("rel="));
            relations
                .flat_map(|names| names.split(['"', ' ', ',']))
                .any(|name| name.eq_ignore_ascii_case("next"))
        };
        let mut links = headers.flat_map(|header| header.split('<')).filter_map(|link| link.split_once('>'));
        links.find(|(_, rest)| is_next(rest)).map(|(address, _)| address.to_owned())
    }

    /// How long until the instant in a header, by the app's own clock.
    pub fn until(&self, header: &str) -> Option<Duration> {
        let reset = super::stream::instant(Json(&serde_json::json!(self.header(header)).to_string()))?;
        Some((reset - self.date()).to_std().unwrap_or_default())
    }

    pub fn message(&self) -> Option<String> {
        MESSAGES.split_whitespace().find_map(|path| self.get(path).filled())
    }

    /// What the status alone says.
    pub fn verdict(&self) -> Verdict {
        match self.status {
            200..300 if self.is_json() => Verdict::Accept,
            200..300 if self.is_html() => Verdict::Fail(Code::RemoteFailed),
            401 => Verdict::Renew,
            402 | 403 => Verdict::Fail(Code::RemoteDenied),
            429 => Verdict::Wait(retry_after(&self.headers).or_else(|| self.until("x-ratelimit-reset"))),
            200..300 | 408 | 500.. => Verdict::Retry,
            _ => Verdict::Fail(Code::RemoteFailed),
        }
    }
}

#[test]
fn the_next_link_is_found_among_others() {
    let link = |text: &str| {
        Reply::new(200, [(reqwest::header::LINK, text.parse().unwrap())].into_iter().collect(), Vec::new())
            .next_link()
    };
    assert_eq!(link(r#"</a?x=1,2>; rel="prev", </b?x=1,2>; rel="next""#).as_deref(), Some("/b?x=1,2"));
    assert_eq!(link("</b>;rel=next, </c>; rel=last").as_deref(), Some("/b"));
    assert_eq!(link(r#"</next>; rel="prev""#), None);
}

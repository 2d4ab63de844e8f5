//! What S3 and Azure share: paged listings, and ranged reads that are pinned to an ETag. object_store signs
//! the requests and the gate sends them. Its client is not used, since one key with `//` fails a whole
//! listing there, and it falls back on the machine's own identity.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::client::{HttpRequest, HttpRequestBody};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{CONTENT_RANGE, ETAG, HeaderValue, IF_MATCH, RANGE};
use reqwest::{Method, Request, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Object, Store, changed, next_page};
use crate::connectors::sql::api::Api;
use crate::connectors::{Field, Settings, Wait};
use crate::error::{Code, Error, Result};

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const AT_ONCE: usize = 8;
const REQUEST_BYTES: usize = 4 << 20;
const MAX_PAGE: usize = 64 << 20;
/// How long a server may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);

pub const PREFIX: Field = Field::optional("prefix", "Folder").help("Tarn sees nothing outside it.");

pub struct Page {
    /// With their whole keys.
    pub objects: Vec<Object>,
    pub next: Option<String>,
}

pub trait Protocol: Send + Sync {
    fn list_query(&self, prefix: &str, token: Option<&str>, most: Option<u32>) -> String;
    fn page(&self, xml: &[u8]) -> Result<Page>;
    fn sign(&self, request: &mut HttpRequest) -> object_store::Result<()>;
}

pub struct Bucket<P> {
    protocol: P,
    /// Its base is the bucket.
    api: Api,
    /// Empty, or ending in a slash.
    prefix: String,
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, UNRESERVED).to_string()
}

pub fn parse_xml<T: DeserializeOwned>(xml: &[u8]) -> Result<T> {
    quick_xml::de::from_reader(xml).map_err(|cause| {
        Error::remote(Code::RemoteFailed, format!("The server's answer is not a listing of files ({cause})"))
            .with_hint("Check the endpoint. It is that of the storage API, and not of a web console.")
    })
}

/// Has object_store add its headers, or its token, to a request without a body.
pub fn signed(
    mut request: Request,
    sign: impl FnOnce(&mut HttpRequest) -> object_store::Result<()>,
) -> Result<Request> {
    let unsignable =
        || Error::invalid("The request cannot be signed. Check the credentials for stray characters.");
    let mut copy = HttpRequest::new(HttpRequestBody::empty());
    *copy.uri_mut() = request.url().as_str().parse().map_err(|_| unsignable())?;
    *copy.headers_mut() = request.headers().clone();
    sign(&mut copy).map_err(|_| unsignable())?;
    *request.url_mut() = copy.uri().to_string().parse().map_err(|_| unsignable())?;
    *request.headers_mut() = std::mem::take(copy.headers_mut());
    Ok(request)
}

/// An address would take these for steps, which could lead out of the prefix.
fn has_steps(key: &str) -> bool {
    key.split('/').any(|segment| segment == "." || segment == "..")
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Refusal {
    code: String,
    message: String,
    region: String,
}

/// From the code and the message alone. The rest of the body repeats what was signed.
fn refusal(status: StatusCode, body: &[u8]) -> Error {
    let Refusal { code, message, region } = quick_xml::de::from_reader(body).unwrap_or_default();
    let message = match message.lines().next() {
        Some(line) => format!("{} ({code})", line.trim_end_matches('.')),
        None => format!("The server answered {status}"),
    };
    let (code, hint) = match (code.as_str(), status.as_u16()) {
        ("PermanentRedirect" | "AuthorizationHeaderMalformed" | "InvalidRegion", _) | (_, 301) => {
            (Code::RemoteFailed, format!("Check the region and the endpoint. {region}"))
        }
        ("RequestTimeTooSkewed", _) => {
            (Code::LoginFailed, "Check the clock of the server that runs Tarn.".into())
        }
        ("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken", _)
        | ("AuthenticationFailed" | "InvalidAuthenticationInfo", _)
        | (_, 401) => (Code::LoginFailed, "Check the credentials, and that they have not expired.".into()),
        (_, 403) => {
            (Code::RemoteDenied, "The credentials must be valid, and allow listing and reading.".into())
        }
        (_, 404) => {
            (Code::RemoteFailed, "Check the name of the bucket or container, and the endpoint.".into())
        }
        _ => return Error::remote(Code::RemoteFailed, message),
    };
    Error::remote(code, message).with_hint(hint.trim())
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = |_| Error::remote(Code::RemoteFailed, "The server has stopped answering");
    tokio::time::timeout(PATIENCE, work).await.map_err(silent)?
}

impl<P: Protocol + 'static> Bucket<P> {
    pub fn open(settings: &Settings, base: &str, protocol: P) -> Result<Box<dyn Store>> {
        let prefix = settings.text(PREFIX.name).trim_matches('/');
        if has_steps(prefix) || prefix.contains("://") {
            return Err(Error::invalid("prefix must be a folder in the bucket, as in exports/daily."));
        }
        let prefix = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
        Ok(Box::new(Self { protocol, api: Api::new(settings, base)?, prefix }))
    }

    async fn send(&self, request: Request) -> Result<Response> {
        let request = signed(request, |request| self.protocol.sign(request))?;
        // Stores close idle connections, and answer 500 now and then by design.
        let attempts = async {
            let mut attempt = 0;
            loop {
                let copy = request.try_clone().ok_or_else(|| Error::internal("a request has a body"))?;
                let result = self.api.http.send_retrying(copy).await;
                let is_passing = result.as_ref().map_or_else(
                    |error| error.code == Code::RemoteFailed,
                    |response| response.status() == 500,
                );
                match self.api.http.access.pause(attempt, None).filter(|_| is_passing) {
                    Some(pause) => tokio::time::sleep(pause).await,
                    None => return result,
                }
                attempt += 1;
            }
        };
        let silent = |_| Error::remote(Code::RemoteFailed, "The server has not answered");
        tokio::time::timeout(2 * PATIENCE, attempts).await.map_err(silent)?
    }

    async fn refused(&self, mut response: Response) -> Error {
        let body = in_time(self.api.http.read(&mut response, 1 << 20)).await.unwrap_or_default();
        refusal(response.status(), &body)
    }

    async fn page(&self, start: &str, token: Option<&str>, most: Option<u32>) -> Result<Page> {
        let mut url = self.api.base.clone();
        url.set_path(self.api.base.path().trim_end_matches('/'));
        url.set_query(Some(&self.protocol.list_query(&format!("{}{start}", self.prefix), token, most)));
        let mut response = self.send(Request::new(Method::GET, url)).await?;
        if !response.status().is_success() {
            return Err(self.refused(response).await);
        }
        self.protocol.page(&in_time(self.api.http.read(&mut response, MAX_PAGE)).await?)
    }

    async fn range(&self, object: &Object, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let unusable =
            |why: &str| Error::new(Code::BadFile, format!("{} cannot be read: {why}.", object.key));
        let version = HeaderValue::from_str(&format!("\"{}\"", object.version)).ok();
        let version =
            version.filter(|_| !object.version.is_empty()).ok_or_else(|| unusable("it has no ETag"))?;
        if has_steps(&object.key) {
            return Err(unusable("its key holds a step like `..`"));
        }
        let path: Vec<_> = format!("{}{}", self.prefix, object.key).split('/').map(encode).collect();
        let url = format!("{}{}", self.api.base, path.join("/")).parse().map_err(Error::internal)?;
        let (mut filled, mut attempt) = (0, 0);
        loop {
            let range = format!("{}-{}", offset + filled as u64, offset + buffer.len() as u64 - 1);
            let mut request = Request::new(Method::GET, reqwest::Url::clone(&url));
            request.headers_mut().insert(RANGE, format!("bytes={range}").parse().map_err(Error::internal)?);
            request.headers_mut().insert(IF_MATCH, version.clone());
            let mut response = self.send(request).await.map_err(|error| error.context(&object.key))?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let is_same = header(ETAG).is_some_and(|tag| tag.trim_matches('"') == object.version);
            let is_whole = (offset, filled, buffer.len() as u64) == (0, 0, object.size);
            let is_range = header(CONTENT_RANGE) == Some(&format!("bytes {range}/{}", object.size));
            let failure = match response.status().as_u16() {
                404 | 412 | 416 => return Err(changed(object)),
                200 | 206 if !is_same => return Err(changed(object)),
                200 | 206 if is_range || is_whole => {
                    match self.receive(&mut response, buffer, &mut filled).await {
                        Ok(()) => return Ok(()),
                        Err(failure) => failure,
                    }
                }
                200 | 206 => return Err(unusable("the server does not send the part that is asked for")),
                _ => return Err(self.refused(response).await.context(&object.key)),
            };
            let pause = self.api.http.access.pause(attempt, None).filter(|_| filled < buffer.len());
            tokio::time::sleep(pause.ok_or_else(|| failure.context(&object.key))?).await;
            attempt += 1;
        }
    }

    /// `filled` says where to go on after a body that broke off.
    async fn receive(&self, response: &mut Response, buffer: &mut [u8], filled: &mut usize) -> Result<()> {
        let wrong = || Error::remote(Code::RemoteFailed, "The server sent another length than it listed");
        while let Some(chunk) = in_time(self.api.http.chunk(response)).await? {
            buffer.get_mut(*filled..*filled + chunk.len()).ok_or_else(wrong)?.copy_from_slice(&chunk);
            *filled += chunk.len();
        }
        if *filled == buffer.len() { Ok(()) } else { Err(wrong()) }
    }
}

impl<P: Protocol + 'static> Store for Bucket<P> {
    fn ping(&self, wait: Wait) -> Result<()> {
        wait.until(self.page("", None, Some(1))).map(drop)
    }

    fn folder_name(&self) -> Option<&str> {
        self.prefix.rsplit('/').nth(1)
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn list(&self, start: &str, wait: Wait) -> Result<Vec<Object>> {
        let (mut objects, mut token, mut seen) = (Vec::new(), None, HashSet::new());
        loop {
            let page = wait.until(self.page(start, token.as_deref(), None))?;
            objects.extend(page.objects.into_iter().filter_map(|object| {
                let key = object.key.strip_prefix(&self.prefix)?;
                let is_file = key.starts_with(start) && !key.is_empty() && !key.ends_with('/');
                let version = object.version.trim_matches('"').to_owned();
                is_file.then(|| Object { key: key.to_owned(), size: object.size, version })
            }));
            token = next_page(&mut seen, page.next)?;
            if token.is_none() {
                return Ok(objects);
            }
        }
    }

    fn read(&self, object: &Object, pieces: Vec<(u64, &mut [u8])>, wait: Wait) -> Result<()> {
        let requests = pieces.into_iter().flat_map(|(offset, buffer)| {
            (offset..).step_by(REQUEST_BYTES).zip(buffer.chunks_mut(REQUEST_BYTES))
        });
        let requests = stream::iter(requests).map(|(offset, buffer)| self.range(object, offset, buffer));
        wait.until(requests.buffer_unordered(AT_ONCE).try_collect())
    }
}

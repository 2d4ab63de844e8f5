//! Sends an app's requests, only ever to its own origin, and acts on the verdict on each answer: waits out
//! rate limits, renews tokens, and tries again after failures that may pass.

use std::io::Read;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Method, Request, Url};
use ring::digest::{SHA256, digest};
use tokio::task::JoinHandle;

use super::auth::{Auth, Proof};
use super::reply::{Fault, Reply, Verdict, unexpected};
use crate::connectors::sql::api::Api;
use crate::connectors::{Settings, Wait};
use crate::error::{Code, Error, Result};
use crate::outbound::{Http, retry_after};

const MAX_PAGE: usize = 256 << 20;
/// A longer wait is left to the next sync. GitHub's limit starts afresh each hour.
const LONGEST_WAIT: Duration = Duration::from_secs(65 * 60);
const MOST_WAITS: u32 = 10;
/// The default of `outbound.retry_delay`. Waits that an app's manual prescribes keep their ratio to it.
const USUAL_DELAY: Duration = Duration::from_millis(250);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Text as one segment of a path, or one value of a query.
pub fn segment(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A request. All of them only read, so any can be repeated.
#[derive(Clone, PartialEq)]
pub struct Call {
    /// Below the API's prefix; or with a slash or a scheme first, an address that the app gave.
    address: String,
    body: Option<(&'static str, String)>,
}

impl Call {
    pub fn get(address: impl Into<String>) -> Self {
        Self { address: address.into(), body: None }
    }

    pub fn post(address: impl Into<String>, body: serde_json::Value) -> Self {
        Self { address: address.into(), body: Some(("application/json", body.to_string())) }
    }

    pub fn form<'a>(address: &str, pairs: impl Iterator<Item = &'a (&'a str, &'a str)>) -> Self {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        Self { address: address.into(), body: Some(("application/x-www-form-urlencoded", body)) }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        let joint = if self.address.contains('?') { '&' } else { '?' };
        self.address += &format!("{joint}{}={}", segment(name), segment(&value.to_string()));
        self
    }

    /// The same path, with a query that the app gave.
    pub fn with_query(&self, query: &str) -> Self {
        Self::get(format!("{}{query}", self.address.split('?').next().unwrap_or_default()))
    }

    pub fn maybe(self, name: &str, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self, |call, value| call.with(name, value))
    }
}

/// A request that is under way while the page before it is worked on.
pub struct Ahead {
    call: Call,
    task: JoinHandle<Result<Reply>>,
}

impl Drop for Ahead {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Where an app usually is.
pub enum Site<'a> {
    At(&'a str),
    /// A field that holds the customer's own name under this domain, or the whole address.
    Named(&'static str, &'static str),
}

pub struct Client {
    title: &'static str,
    http: Http,
    root: Url,
    prefix: &'static str,
    headers: Vec<(&'static str, &'static str)>,
    auth: Auth,
    /// The app's own reading of an answer, where the status does not say it.
    judge: fn(&Reply) -> Option<Verdict>,
    spacing: Duration,
    follows_instance: bool,
    free_at: Mutex<Instant>,
    login: String,
}

impl Client {
    /// The field `base_url` outranks `site`, and may end in `prefix` or not.
    pub(super) fn new(
        title: &'static str,
        settings: &Settings,
        site: Site,
        prefix: &'static str,
    ) -> Result<Self> {
        let root = match (settings.optional("base_url"), site) {
            (Some(base), _) => {
                let base = base.trim_end_matches('/');
                base.strip_suffix(&format!("/{}", prefix.trim_end_matches('/')))
                    .filter(|root| !root.ends_with('/'))
                    .unwrap_or(base)
                    .to_owned()
            }
            (None, Site::At(address)) => address.to_owned(),
            (None, Site::Named(field, domain)) => {
                let typed = settings
                    .optional(field)
                    .ok_or_else(|| Error::invalid(format!("{field} must be given.")))?;
                // People paste the address of the page that they are on.
                let (scheme, rest) = typed.split_once("://").unwrap_or(("https", typed));
                let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
                let domain = if host.contains(['.', ':']) { "" } else { domain };
                format!("{scheme}://{host}{domain}")
            }
        };
        Self::at(title, settings, &root, prefix)
    }

    pub(super) fn at(
        title: &'static str,
        settings: &Settings,
        root: &str,
        prefix: &'static str,
    ) -> Result<Self> {
        let Api { http, base, .. } = Api::new(settings, root)?;
        let secrets = ["api_key", "email", "username", "client_id", "service_account"]
            .map(|name| settings.text(name).trim());
        Ok(Self {
            title,
            http,
            root: base,
            prefix,
            headers: vec![("accept", "application/json"), ("accept-encoding", "gzip")],
            auth: Auth::None,
            judge: |_| None,
            spacing: Duration::ZERO,
            follows_instance: false,
            free_at: Instant::now().into(),
            // Too short to confirm a guess at a secret.
            login: hex::encode(&digest(&SHA256, secrets.join("\n").as_bytes()).as_ref()[..2]),
        })
    }

    pub(super) fn auth(self, auth: Auth) -> Self {
        Self { auth, ..self }
    }

    pub(super) fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }

    pub(super) fn judged(self, judge: fn(&Reply) -> Option<Verdict>) -> Self {
        Self { judge, ..self }
    }

    /// For an app whose grant says where its API is.
    pub(super) fn at_instance(self) -> Self {
        Self { follows_instance: true, ..self }
    }

    /// For an app that punishes haste, and gives no warning of it.
    pub(super) fn per_second(self, requests: u32) -> Self {
        Self { spacing: self.scaled(Duration::from_millis(1050) / requests), ..self }
    }

    pub fn root(&self) -> &str {
        self.root.as_str()
    }

    /// Changes with whoever is asking.
    pub fn login(&self) -> &str {
        &self.login
    }

    fn scaled(&self, usual: Duration) -> Duration {
        usual.mul_f64(self.http.access.config().retry_delay.div_duration_f64(USUAL_DELAY))
    }

    pub(super) fn ask(&self, call: &Call, wait: Wait) -> Result<Reply> {
        self.send(call, None, wait).map_err(|fault| match Error::from(fault) {
            error if error.code == Code::QueryTimeout => {
                Error::new(error.code, format!("{} took too long, or its rate limit is used up.", self.title))
            }
            error => error,
        })
    }

    /// False if the credentials may not read it. Any other failure is left for the stream itself to report.
    pub(super) fn allows(&self, call: &Call, wait: Wait) -> Result<bool> {
        match self.ask(call, wait) {
            Err(error) if error.code == Code::RemoteDenied => Ok(false),
            Err(error) if error.code != Code::RemoteFailed => Err(error),
            _ => Ok(true),
        }
    }

    /// For a key that may be limited to some of the streams: it works if it can read any.
    pub(super) fn ping_any(&self, calls: impl IntoIterator<Item = Call>, wait: Wait) -> Result<()> {
        let mut denied = Ok(());
        for call in calls {
            match self.ask(&call, wait) {
                Err(error) if error.code == Code::RemoteDenied => denied = denied.and(Err(error)),
                answer => return answer.map(drop),
            }
        }
        denied
    }

    pub(super) fn start(&self, call: Call, wait: Wait) -> Result<Ahead> {
        let exchange = self.exchange(self.request(&call, &self.auth.proof(wait)?)?);
        wait.until(async { Ok(Ahead { call, task: tokio::spawn(exchange) }) })
    }

    /// `ahead` serves as the first attempt, if it is for the same call.
    pub(super) fn send(&self, call: &Call, ahead: Option<Ahead>, wait: Wait) -> Result<Reply, Fault> {
        let mut ahead = ahead.filter(|ahead| ahead.call == *call);
        let (mut failures, mut waits, mut renewed) = (0, 0, false);
        let sleep = |pause: Duration| {
            wait.until(async {
                tokio::time::sleep(pause).await;
                Ok(())
            })
        };
        loop {
            if !self.spacing.is_zero() {
                let start = {
                    let mut free_at = self.free_at.lock();
                    let start = Instant::now().max(*free_at);
                    *free_at = start + self.spacing;
                    start
                };
                sleep(start.saturating_duration_since(Instant::now()))?;
            }
            let proof = self.auth.proof(wait)?;
            let reply = match ahead.take() {
                Some(mut ahead) => wait.until(async { (&mut ahead.task).await.map_err(Error::internal)? }),
                None => wait.until(self.exchange(self.request(call, &proof)?)),
            };
            let reply = match reply {
                Err(error) if matches!(error.code, Code::ConnectFailed | Code::RemoteFailed) => {
                    sleep(self.http.access.pause(failures, None).ok_or(error)?)?;
                    failures += 1;
                    continue;
                }
                reply => reply?,
            };
            let refusal = |code| self.refusal(code, &reply, &proof);
            let asked = match (self.judge)(&reply).unwrap_or_else(|| reply.verdict()) {
                Verdict::Accept => return Ok(reply),
                Verdict::Fail(code) => return Err(refusal(code).into()),
                Verdict::Shrink => return Err(Fault::Shrink(refusal(Code::RemoteFailed))),
                Verdict::Restart => return Err(Fault::Restart(refusal(Code::RemoteFailed))),
                Verdict::Renew if !renewed && self.auth.renew() => {
                    renewed = true;
                    continue;
                }
                Verdict::Renew => return Err(refusal(Code::LoginFailed).into()),
                Verdict::Retry => {
                    let pause = self.http.access.pause(failures, retry_after(&reply.headers));
                    sleep(pause.ok_or_else(|| refusal(Code::RemoteFailed))?)?;
                    failures += 1;
                    continue;
                }
                Verdict::Wait(asked) => asked.unwrap_or_default(),
                Verdict::Rest(usual) => self.scaled(usual),
            };
            if asked > LONGEST_WAIT || waits == MOST_WAITS {
                let hint = "Its rate limit is used up. The next sync picks up from the same mark.";
                return Err(refusal(Code::RemoteFailed).with_hint(hint).into());
            }
            let pause = if asked.is_zero() { self.scaled(USUAL_DELAY * (1 << waits.min(8))) } else { asked };
            let (stage, _) = wait.progress.snapshot();
            wait.progress.stage(
                format!("{stage}; waiting {} s for {}'s rate limit", pause.as_secs().max(1), self.title),
                0,
            );
            sleep(pause)?;
            wait.progress.stage(stage, 0);
            (waits, renewed) = (waits + 1, false);
        }
    }

    fn request(&self, call: &Call, proof: &Proof) -> Result<Request> {
        let instance = proof.instance.as_deref().and_then(|address| Url::parse(address).ok());
        let instance = instance.filter(|url| {
            self.follows_instance && url.scheme() == "https" && url.origin() != self.root.origin()
        });
        let root = instance.as_ref().unwrap_or(&self.root);
        let is_given = ["/", "http://", "https://"].iter().any(|start| call.address.starts_with(start));
        let address =
            if is_given { call.address.clone() } else { format!("./{}{}", self.prefix, call.address) };
        let mut url = root.join(&address).map_err(|_| unexpected("it names an invalid address"))?;
        if url.origin() != root.origin() {
            let message =
                format!("{} named an address on another server, which was not followed.", self.title);
            return Err(Error::new(Code::AddressRefused, message));
        }
        if let Auth::Query(name, value) = &self.auth
            && url.query_pairs().all(|(other, _)| other != *name)
        {
            // Spelt as `refusal` will look for it.
            let before = url.query().map(|query| format!("{query}&")).unwrap_or_default();
            url.set_query(Some(&format!("{before}{}={}", segment(name), segment(value))));
        }
        let mut request = Request::new(if call.body.is_some() { Method::POST } else { Method::GET }, url);
        let content = call.body.iter().map(|(kind, _)| ("content-type", *kind));
        for (name, value) in self.headers.iter().copied().chain(content) {
            request.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        if let Some((name, value)) = &proof.header {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, mut value) = header.ok_or_else(|| {
                Error::invalid("The key or its header holds a character that HTTP does not allow.")
            })?;
            value.set_sensitive(true);
            request.headers_mut().insert(name, value);
        }
        *request.body_mut() = call.body.as_ref().map(|(_, body)| body.clone().into());
        Ok(request)
    }

    fn exchange(&self, request: Request) -> impl Future<Output = Result<Reply>> + use<> {
        let (http, title) = (self.http.clone(), self.title);
        // Some apps work on a page for two minutes before they give up on it themselves.
        let patience = http.access.config().read_timeout.saturating_mul(3);
        let late = move |_| Error::remote(Code::RemoteFailed, format!("{title} did not answer in time"));
        async move { tokio::time::timeout(patience, fetch(http, request)).await.map_err(late)? }
    }

    fn refusal(&self, code: Code, reply: &Reply, proof: &Proof) -> Error {
        let mut cause = match reply.message() {
            Some(message) => format!(": {message}"),
            None if reply.status >= 300 || reply.is_json() => String::new(),
            None if reply.is_html() => " with a web page, and not with data".into(),
            None => " with something that is not whole JSON".into(),
        };
        // Apps repeat what they were sent, and only the stored secrets are known further up.
        let sent = proof.header.iter().filter_map(|(_, value)| value.rsplit(' ').next().map(str::to_owned));
        for secret in sent.chain(if let Auth::Query(_, key) = &self.auth { Some(segment(key)) } else { None })
        {
            cause = if secret.len() < 3 { cause } else { cause.replace(&secret, "(secret)") };
        }
        let verb = if code == Code::LoginFailed { "refused the credentials with" } else { "answered" };
        let error = Error::remote(code, format!("{} {verb} {}{cause}", self.title, reply.status));
        match code {
            Code::LoginFailed => error.with_hint("Check the credentials, and that they have not expired."),
            Code::RemoteDenied => {
                error.with_hint("The credentials work, but lack a scope or a right to this.")
            }
            _ => error,
        }
    }
}

async fn fetch(http: Http, request: Request) -> Result<Reply> {
    let mut response = http.send(request).await?;
    let mut body = http.read(&mut response, MAX_PAGE).await?;
    if response.headers().get("content-encoding").is_some_and(|coding| coding == "gzip") && !body.is_empty() {
        let packed = std::mem::take(&mut body);
        // One that is cut off here is no JSON, and is refused as such.
        flate2::read::GzDecoder::new(&packed[..])
            .take(MAX_PAGE as u64)
            .read_to_end(&mut body)
            .map_err(unexpected)?;
    }
    Ok(Reply::new(response.status().as_u16(), std::mem::take(response.headers_mut()), body))
}

//! What machines ask: `/healthz`, `/readyz`, and `/metrics` for Prometheus. Labels hold only Tarn's own
//! words, so they name nobody's data and their number is bounded.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::time::{Duration, Instant};

use actix_web::http::StatusCode;
use actix_web::web::{self, Data};
use actix_web::{HttpRequest, HttpResponse};
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

use super::auth::Credential;
use super::call::blocking;
use crate::actor::Actor;
use crate::app::App;
use crate::error::{Code, Error, Result};
use crate::system::{self, SystemStatus};

/// In seconds.
const BUCKETS: [f64; 10] = [0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, f64::INFINITY];
/// Anyone can ask, so an answer is reused for this long.
const READY_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Traffic(Mutex<BTreeMap<String, Route>>);

#[derive(Clone, Default)]
struct Route {
    by_status: BTreeMap<u16, u64>,
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

#[derive(Default)]
pub struct Readiness(tokio::sync::Mutex<Option<(Instant, bool)>>);

pub fn register(config: &mut web::ServiceConfig) {
    config
        .route("/healthz", web::get().to(|| async { web::Json(serde_json::json!({"status": "ok"})) }))
        .route("/readyz", web::get().to(ready))
        .route("/metrics", web::get().to(metrics));
}

impl Traffic {
    pub fn count(&self, request: &HttpRequest, status: StatusCode, elapsed: Duration) {
        let pattern = request.match_pattern().unwrap_or_else(|| "other".into());
        let (mut routes, seconds) = (self.0.lock(), elapsed.as_secs_f64());
        let route = routes.entry(pattern).or_default();
        *route.by_status.entry(status.as_u16()).or_default() += 1;
        route.seconds += seconds;
        for (count, limit) in route.within.iter_mut().zip(BUCKETS) {
            *count += u64::from(seconds <= limit);
        }
    }
}

async fn ready(app: Data<App>, readiness: Data<Readiness>) -> HttpResponse {
    let mut last = readiness.0.lock().await;
    if last.is_none_or(|(at, _)| at.elapsed() > READY_FOR) {
        let probed = blocking(move || system::probe(&app)).await;
        let is_ready = probed.inspect_err(|error| tracing::error!("Not ready: {error}")).is_ok();
        *last = Some((Instant::now(), is_ready));
    }
    match *last {
        Some((_, true)) => HttpResponse::Ok().json(serde_json::json!({"status": "ready"})),
        _ => HttpResponse::ServiceUnavailable().json(serde_json::json!({"status": "not_ready"})),
    }
}

async fn metrics(app: Data<App>, traffic: Data<Traffic>, request: HttpRequest) -> Result<HttpResponse> {
    let expected = &app.config.monitoring.token;
    if expected.is_empty() {
        return Err(Error::new(Code::NotFound, "Metrics are off.").with_hint("Set `monitoring.token`."));
    }
    // Hashed, so that the time taken says nothing about the token.
    let hash = |token: &str| digest(&SHA256, token.as_bytes()).as_ref().to_vec();
    if !matches!(Credential::of(&request), Some(Credential::Token(given)) if hash(&given) == hash(expected)) {
        return Err(Error::new(Code::Unauthenticated, "Send `monitoring.token` as a bearer token."));
    }
    let page = blocking(move || {
        let mut page = Page::default();
        page.traffic(&traffic.0.lock().clone());
        page.system(&system::status(&app, &Actor::Operator)?);
        let load = system::load(&app)?;
        page.gauge("queries_running", "Queries that run or wait for a turn.", load.queries);
        page.family("runs", "gauge", "Runs that are unfinished, or that ended in the last 24 hours.");
        for (kind, status, count) in load.runs {
            page.sample("runs", &format!("kind={kind:?},status={status:?}"), count);
        }
        page.process();
        Ok(page.0)
    });
    Ok(HttpResponse::Ok().content_type("text/plain; version=0.0.4; charset=utf-8").body(page.await?))
}

/// Prometheus's text format.
#[derive(Default)]
struct Page(String);

impl Page {
    fn family(&mut self, name: &str, kind: &str, help: &str) {
        let _ = writeln!(self.0, "# HELP tarn_{name} {help}\n# TYPE tarn_{name} {kind}");
    }

    fn sample(&mut self, name: &str, labels: &str, value: impl Display) {
        let _ = match labels {
            "" => writeln!(self.0, "tarn_{name} {value}"),
            _ => writeln!(self.0, "tarn_{name}{{{labels}}} {value}"),
        };
    }

    fn gauge(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, "gauge", help);
        self.sample(name, "", value);
    }

    fn traffic(&mut self, routes: &BTreeMap<String, Route>) {
        self.family("http_requests_total", "counter", "Requests that were answered.");
        for (pattern, route) in routes {
            for (status, count) in &route.by_status {
                self.sample("http_requests_total", &format!("route={pattern:?},status=\"{status}\""), count);
            }
        }
        self.family("http_request_duration_seconds", "histogram", "Time until the answer began.");
        for (pattern, route) in routes {
            let labels = format!("route={pattern:?}");
            for (count, limit) in route.within.iter().zip(BUCKETS) {
                let limit = if limit.is_finite() { limit.to_string() } else { "+Inf".into() };
                self.sample("http_request_duration_seconds_bucket", &format!("{labels},le={limit:?}"), count);
            }
            self.sample("http_request_duration_seconds_sum", &labels, route.seconds);
            self.sample("http_request_duration_seconds_count", &labels, route.within[BUCKETS.len() - 1]);
        }
    }

    fn system(&mut self, status: &SystemStatus) {
        self.family("build_info", "gauge", "The version that is running.");
        self.sample("build_info", &format!("version={:?}", status.version), 1);
        self.gauge("disk_free_bytes", "Free space for the data directory.", status.disk_free_bytes);
        self.gauge("disk_size_bytes", "The size of its file system.", status.disk_bytes);
        self.family("used_bytes", "gauge", "What each store and cache holds.");
        for area in status.stores.iter().chain(&status.caches) {
            self.sample("used_bytes", &format!("area={}", serde_json::json!(area.name)), area.bytes);
        }
    }

    /// Left out where `/proc` is not mounted.
    fn process(&mut self) {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let number = |key: &str| {
            let rest = status.lines().find_map(|line| line.strip_prefix(key))?;
            rest.split_whitespace().next()?.parse::<u64>().ok()
        };
        let files = std::fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as u64);
        for (name, help, value) in [
            ("resident_memory_bytes", "The server's memory.", number("VmRSS:").map(|kib| kib << 10)),
            ("threads", "The server's threads.", number("Threads:")),
            ("open_files", "The server's open files and sockets.", files),
        ] {
            if let Some(value) = value {
                self.gauge(name, help, value);
            }
        }
    }
}

//! The HTTP server. Handlers parse, call a service off the async workers, and reply.

mod assets;
mod assistant;
mod audit;
mod auth;
mod backups;
mod call;
mod catalog;
mod connections;
mod dashboards;
mod datasets;
mod download;
mod flows;
mod imports;
mod mcp;
mod monitoring;
mod openapi;
mod people;
mod proxy;
mod query;
mod reply;
mod routes;
mod runs;
mod saved;
mod schedules;
mod secrets;
mod session;
mod sharing;
mod sso;
mod stores;
mod sync;
mod system;
mod tls;
mod trace;
mod workbench;
mod workflows;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix_web::middleware::{DefaultHeaders, from_fn};
use actix_web::{HttpResponse, HttpServer, web};

pub use openapi::document;
pub use tls::tls_config;

use crate::app::App;
use crate::error::{Error, Result};

const API: &str = "/api/v1";
const DRAIN_SECONDS: u64 = 3;

/// Serves until the process is told to stop.
pub fn serve(app: Arc<App>, listener: TcpListener, tls: Option<rustls::ServerConfig>) -> Result<()> {
    let app = web::Data::from(app);
    let traffic = web::Data::new(monitoring::Traffic::default());
    let readiness = web::Data::new(monitoring::Readiness::default());
    let server = HttpServer::new(move || {
        // JSON can spell each byte of the SQL with several.
        let body_limit = (app.config.query.max_sql_size.as_u64() as usize).saturating_mul(2).max(4 << 20);
        let api =
            web::scope(API).wrap(from_fn(auth::require_user)).configure(routes::register).default_service(
                web::to(|| async { Err::<HttpResponse, _>(Error::not_found("That API route")) }),
            );
        actix_web::App::new()
            .app_data(app.clone())
            .app_data(traffic.clone())
            .app_data(readiness.clone())
            .app_data(
                web::JsonConfig::default()
                    .limit(body_limit)
                    .error_handler(|error, _| reply::bad_body(error).into()),
            )
            .app_data(
                web::QueryConfig::default()
                    .error_handler(|error, _| Error::invalid(error.to_string()).into()),
            )
            .app_data(
                web::PathConfig::default()
                    .error_handler(|_, request| Error::not_found(request.path()).into()),
            )
            .wrap(common_headers())
            .wrap(from_fn(trace::trace))
            .configure(monitoring::register)
            .service(api)
            .service(mcp::service())
            .default_service(web::to(assets::serve))
    })
    // A closed connection then drops its handler, which cancels the query.
    .h1_allow_half_closed(false)
    .tcp_nodelay(true)
    .keep_alive(Duration::from_secs(75))
    .shutdown_timeout(DRAIN_SECONDS);
    Ok(actix_web::rt::System::new().block_on(async {
        let server = match tls {
            Some(tls) => server.listen_rustls_0_23(listener, tls)?,
            None => server.listen(listener)?,
        };
        server.run().await
    })?)
}

/// A response that sets one of these itself keeps its own.
fn common_headers() -> DefaultHeaders {
    DefaultHeaders::new()
        .add(("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"))
        .add(("X-Tarn-Build", assets::BUILD.as_str()))
        .add(("Cache-Control", "no-store"))
        .add(("X-Content-Type-Options", "nosniff"))
        .add(("X-Frame-Options", "DENY"))
        .add(("Referrer-Policy", "no-referrer"))
        .add(("Cross-Origin-Opener-Policy", "same-origin"))
        .add(("Cross-Origin-Resource-Policy", "same-origin"))
}

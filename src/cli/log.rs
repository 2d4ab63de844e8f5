//! The log, on standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::{LogConfig, LogFormat, LogLevel};

/// Commands log only warnings. So do libraries, whose details can hold what they send.
pub fn start(config: &LogConfig, is_server: bool) {
    let level = match config.level {
        LogLevel::Info if is_server => Level::INFO,
        LogLevel::Debug if is_server => Level::DEBUG,
        _ => Level::WARN,
    };
    let filter = Targets::new().with_default(Level::WARN).with_target("tarn", level);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    // Its own complaint about a closed standard error would panic.
    let (log, lines) = (tracing_subscriber::registry().with(filter), lines.log_internal_errors(false));
    match config.format {
        LogFormat::Text => log.with(lines).init(),
        LogFormat::Json => log.with(lines.json().flatten_event(true).with_span_list(false)).init(),
    }
}

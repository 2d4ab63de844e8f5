//! Apps that are read through their HTTP APIs. Each is a description of its streams and its quirks, over
//! shared blocks: `auth`, the `client` with its one classifier of answers, and the paging in `pull`.
//! A pass either reaches the vendor's own sign of the end, or fails.

pub mod airtable;
pub mod asana;
mod auth;
mod client;
pub mod freshdesk;
pub mod ga4;
pub mod github;
pub mod google_sheets;
pub mod hubspot;
pub mod intercom;
pub mod jira;
mod json;
pub mod klaviyo;
pub mod linear;
pub mod notion;
mod pull;
mod reply;
pub mod rest;
pub mod salesforce;
pub mod servicenow;
pub mod shopify;
mod stream;
pub mod stripe;
pub mod zendesk;

pub use client::Client;
pub use json::{Json, Members};
pub use pull::{Pass, Pull};
pub use reply::Fault;
pub use stream::{Mark, Mode, Seen, Shape, Sink, Stream};

use super::{Connector, Driver, Field, Open, Wait};
use crate::error::Result;

pub trait App: Send + Sync {
    fn client(&self) -> &Client;
    /// The cheapest call that proves the address and the credentials.
    fn ping(&self, wait: Wait) -> Result<()>;
    /// With `probe`, it spends requests on leaving out those that the credentials cannot read.
    fn streams(&self, wait: Wait, probe: bool) -> Result<Vec<Stream>>;
    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault>;
}

const BASE_URL: Field = Field::optional("base_url", "API address")
    .address()
    .advanced()
    .help("Only to reach the app at another address than its usual one, such as a gateway's.");

/// The one pasted credential. `help` says where to get it, and which scopes it needs.
const fn api_key(label: &'static str, help: &'static str) -> Field {
    Field::required("api_key", label).secret().help(help)
}

const fn connector(
    kind: &'static str,
    title: &'static str,
    fields: &'static [Field],
    open: Open<dyn App>,
) -> Connector {
    Connector { kind, title, fields, presets: &[], tested_on_real_server: false, driver: Driver::App(open) }
}

/// A field's entries, as people type them.
fn entries(text: &str) -> Vec<String> {
    let mut entries = Vec::new();
    for entry in text.split([',', ';', ' ', '\n', '\r']).filter(|entry| !entry.is_empty()).map(str::to_owned)
    {
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    entries
}

/// What the description of an app is made of.
mod blocks {
    pub use std::time::Duration;

    pub use serde_json::json;

    pub(super) use super::auth::Auth;
    pub(super) use super::client::{Call, Client, Site, segment};
    pub(super) use super::json::Object;
    pub(super) use super::pull::follow;
    pub(super) use super::reply::{Reply, Verdict, unexpected};
    pub(super) use super::stream::{instant, iso};
    pub(super) use super::{App, BASE_URL, Fault, Json, Pull, Shape, Stream, api_key, connector, entries};
    pub use crate::connectors::{Connector, Field, FieldKind, Settings, Wait};
    pub use crate::error::{Code, Error, Result};

    pub const DAY: Duration = Duration::from_secs(86_400);
    pub const UNREPORTED: &str = "Deletions are not reported, so deleted records stay until you start over.";
}

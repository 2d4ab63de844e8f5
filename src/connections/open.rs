//! Opens a connection for one piece of work: its secrets resolved, within the limits on how many run at
//! once, and with no secret in any error.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use ring::digest::{SHA256, digest};

use super::Connections;
use super::records::Recipe;
use crate::access::{Kind, Level};
use crate::actor::Actor;
use crate::connectors::sql::{Dialect, Source};
use crate::connectors::{Connector, Opened, Settings, Values};
use crate::error::{Code, Error, Result};
use crate::outbound::Author;
use crate::progress::Progress;

const UNUSED_FOR: Duration = Duration::from_secs(60);

/// A connection that is ready for queries.
pub struct Remote<'a> {
    pub name: &'a str,
    pub source: &'a dyn Source,
    pub dialect: &'static Dialect,
}

/// A connection of any family, ready for work.
pub struct Ready<'a> {
    pub name: &'a str,
    pub connector: &'static Connector,
    pub opened: &'a Arc<Opened>,
    /// For work that goes on after the call.
    pub scrubber: &'a Scrubber,
}

/// A source keeps its pool and its tokens between uses.
struct Kept {
    fingerprint: Vec<u8>,
    source: Arc<Opened>,
    used_at: Instant,
}

#[derive(Default)]
pub(super) struct Open {
    sources: Mutex<HashMap<i64, Kept>>,
    /// A connection and a user for each piece of work under way.
    busy: Mutex<Vec<(Option<i64>, Option<i64>)>>,
    freed: Condvar,
}

struct Turn<'a>(&'a Open, (Option<i64>, Option<i64>));

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut busy = self.0.busy.lock();
        if let Some(at) = busy.iter().position(|holder| *holder == self.1) {
            busy.swap_remove(at);
        }
        self.0.freed.notify_all();
    }
}

/// A recipe with its references filled in.
struct Resolved {
    values: Values,
    /// The names of the secrets that it refers to.
    referred: Vec<String>,
    hidden: Scrubber,
}

/// Every text that must not get out.
#[derive(Clone, Default)]
pub struct Scrubber(Vec<String>);

impl Scrubber {
    /// Servers and libraries repeat what they were sent, and hosts in lower case.
    pub fn scrub(&self, error: Error) -> Error {
        let mut detail = error.into_detail();
        // A password is not sent with a query, so hiding it there would only confirm someone's guess.
        let shortest = if detail.code == Code::QueryFailed { 32 } else { 3 };
        for secret in self
            .0
            .iter()
            .flat_map(|secret| [secret.trim().to_owned(), secret.trim().to_lowercase()])
            .filter(|secret| secret.len() >= shortest)
        {
            detail.message = detail.message.replace(&secret, "(secret)");
            detail.hint = detail.hint.map(|hint| hint.replace(&secret, "(secret)"));
        }
        detail.into()
    }
}

impl Connections {
    /// Works on a connection that `holder` may read. `actor` is who the work counts against: the same,
    /// or someone who reads a table that the holder has linked.
    pub fn with_any<T>(
        &self,
        holder: &Actor,
        actor: &Actor,
        id: i64,
        progress: &Progress,
        work: impl FnOnce(&Ready) -> Result<T>,
    ) -> Result<T> {
        let (connection, recipe) = self.state.read_as(holder, |db, rights| {
            Ok((rights.require(db, Kind::Connection.id(id), Level::Read)?, self.recipe(db, id)?))
        })?;
        self.with_recipe(actor, Some(id), &connection.name, &recipe, progress, work)
    }

    /// The same, for work that takes a database.
    pub fn with<T>(
        &self,
        holder: &Actor,
        actor: &Actor,
        id: i64,
        progress: &Progress,
        work: impl FnOnce(&Remote) -> Result<T>,
    ) -> Result<T> {
        self.with_any(holder, actor, id, progress, |ready| match &**ready.opened {
            Opened::Database(dialect, source) => {
                work(&Remote { name: ready.name, source: &**source, dialect })
            }
            _ => Err(ready.connector.is_no_database()),
        })
    }

    pub(super) fn with_recipe<T>(
        &self,
        actor: &Actor,
        id: Option<i64>,
        name: &str,
        recipe: &Recipe,
        progress: &Progress,
        work: impl FnOnce(&Ready) -> Result<T>,
    ) -> Result<T> {
        let resolved = self.resolve(recipe)?;
        let _turn = self.take_turn((id, actor.id()), progress)?;
        let source = self.source(id, recipe, &resolved);
        source
            .and_then(|opened| {
                work(&Ready {
                    name,
                    connector: recipe.connector,
                    opened: &opened,
                    scrubber: &resolved.hidden,
                })
            })
            .map_err(|error| resolved.hidden.scrub(error))
    }

    /// Refuses values that could never work, and returns the names of the secrets that they refer to.
    pub(super) fn check(&self, recipe: &Recipe) -> Result<Vec<String>> {
        let resolved = self.resolve(recipe)?;
        self.source(None, recipe, &resolved)
            .map_err(|error| resolved.hidden.scrub(error))
            .map(|_| resolved.referred)
    }

    /// Closes the pools that nobody has used for a while.
    pub fn close_unused(&self) {
        self.open
            .sources
            .lock()
            .retain(|_, kept| kept.used_at.elapsed() < UNUSED_FOR || Arc::strong_count(&kept.source) > 1);
    }

    fn resolve(&self, recipe: &Recipe) -> Result<Resolved> {
        // Whoever handed it over could otherwise have it send the new owner's secrets to their own server.
        if recipe.secrets_of != recipe.owner && recipe.has_references() {
            return Err(Error::new(
                Code::Forbidden,
                "This connection refers to the secrets of an earlier owner.",
            )
            .with_hint("Its owner has to save it again."));
        }
        let mut resolved =
            Resolved { values: Values::new(), referred: Vec::new(), hidden: Scrubber::default() };
        for (name, text) in &recipe.values {
            let value = self.vault.resolve(recipe.owner, text, |name, value| {
                resolved.referred.push(name.to_owned());
                resolved.hidden.0.push(value.to_owned());
            })?;
            resolved.hidden.0.extend(recipe.connector.field(name)?.secret.then(|| value.clone()));
            resolved.values.insert(name.clone(), value);
        }
        Ok(resolved)
    }

    fn source(&self, id: Option<i64>, recipe: &Recipe, resolved: &Resolved) -> Result<Arc<Opened>> {
        let open = || {
            let access =
                self.gate.access(if recipe.by_admin { Author::Admin } else { Author::User }).patient();
            let mut settings = Settings::new(recipe.connector, &resolved.values, access)?;
            settings.config = self.config.clone();
            recipe.connector.driver.open(&settings).map(Arc::new)
        };
        let Some(id) = id else { return open() };
        let fingerprint =
            digest(&SHA256, &serde_json::to_vec(&(&resolved.values, recipe.by_admin))?).as_ref().to_vec();
        let mut sources = self.open.sources.lock();
        let source = sources
            .get(&id)
            .filter(|kept| kept.fingerprint == fingerprint)
            .map_or_else(open, |kept| Ok(kept.source.clone()))?;
        sources.insert(id, Kept { fingerprint, source: source.clone(), used_at: Instant::now() });
        Ok(source)
    }

    fn take_turn(&self, holder: (Option<i64>, Option<i64>), progress: &Progress) -> Result<Turn<'_>> {
        let (limits, give_up) = (&self.config.connections, Instant::now() + self.config.query.queue_timeout);
        let mut busy = self.open.busy.lock();
        loop {
            let on_connection = busy.iter().filter(|other| other.0.is_some() && other.0 == holder.0).count();
            let by_user = busy.iter().filter(|other| other.1 == holder.1).count();
            let full = match (on_connection >= limits.max_per_connection, by_user >= limits.max_per_user) {
                (false, false) => break,
                (true, _) => {
                    "Too many queries are running on this connection (`connections.max_per_connection`)."
                }
                _ => "Too many of your queries are running on connections (`connections.max_per_user`).",
            };
            progress.check()?;
            if Instant::now() >= give_up {
                return Err(Error::new(Code::Busy, full).with_hint("Try again in a moment."));
            }
            self.open.freed.wait_for(&mut busy, Duration::from_millis(40));
        }
        busy.push(holder);
        Ok(Turn(&self.open, holder))
    }
}

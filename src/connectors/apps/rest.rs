//! Any JSON API, described by its form from the blocks that the apps use. Nothing is guessed: an answer that
//! does not fit the description fails the pass.

use std::collections::HashSet;
use std::fmt::Write;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::blocks::*;

const fn choice(name: &'static str, label: &'static str, choices: &'static [&'static str]) -> Field {
    Field { choices, ..Field::optional(name, label) }.kind(FieldKind::Choice).default(choices[0])
}

/// A list that ends at one of these may be only its first page.
const USUAL_SIZES: [u64; 10] = [10, 20, 25, 30, 50, 100, 200, 250, 500, 1000];

const FIELDS: &[Field] = &[
    Field::required("base_url", "API address").address().help("As in https://erp.example.org/api."),
    Field::required("paths", "Paths").help("One for each stream, as in orders, customers?active=1. name=path gives one another name."),
    Field::optional("records", "Records at").help("Where an answer has its list, as in data or result.items. Empty if the answer is the list."),
    Field::optional("key", "Key").help("The fields that tell records apart, as in id. A cursor needs one."),
    choice("auth", "Sign-in", &["bearer", "header", "query", "basic", "client-credentials"]).address().help("With bearer and no key, none is sent."),
    Field::optional("api_key", "Key or token").secret().help("For bearer, header and query. Ask the API's owner for one that can only read."),
    Field::optional("key_name", "Header or parameter").help("Where the key goes, as in X-API-Key."),
    choice("paging", "Paging", &["link", "token", "page", "offset", "last-key"]).help("link follows the Link header or the address at Next at, and also suits an API without pages."),
    Field::optional("next", "Next at").help("Where an answer has the next page's address or token, as in meta.next."),
    Field::optional("page_param", "Paging parameter").help("It carries the token, page number, offset or last key."),
    Field::optional("size_param", "Page size parameter").help("As in limit."),
    Field::optional("page_size", "Page size").kind(FieldKind::Number).default("100"),
    Field::optional("cursor", "Cursor").help("The field that says when a record changed, as in updated_at. Without one, each sync replaces the table."),
    Field::optional("cursor_param", "Cursor parameter").help("It asks for records changed at or after a value, as in updated_since."),
    Field::optional("cursor_format", "Cursor format").default("iso").advanced().help("iso, seconds, milliseconds, number (a counter), or a pattern in UTC such as %Y-%m-%d %H:%M:%S."),
    Field::optional("lookback", "Look back").default("10m").advanced().help("How far before the mark to ask, for records that appear late."),
    Field::optional("deleted", "Deleted flag").advanced().help("A field that is set on deleted records, as in deleted_at."),
    Field::optional("more", "More flag at").advanced().help("Where an answer says with true or false whether pages follow."),
    Field::optional("total", "Total at").advanced().help("Where an answer counts all records. A pass that gets fewer fails."),
    Field::optional("first_page", "First page").kind(FieldKind::Number).default("1").advanced(),
    Field::optional("username", "User name").advanced().help("For basic."),
    Field::PASSWORD.advanced(),
    Field::optional("token_url", "Token address").address().advanced().help("For client-credentials."),
    Auth::CLIENT_ID.advanced(),
    Auth::CLIENT_SECRET.advanced(),
    Field::optional("scope", "Scope").advanced(),
    Field::SSL.advanced().help("Plain http:// to another machine needs off. unverified encrypts without checking who answers."),
    Field::CA,
];

pub const CONNECTOR: Connector =
    connector("rest", "REST API", FIELDS, |settings| Ok(Box::new(Rest::new(settings)?)));

#[derive(Clone, Copy, PartialEq)]
enum Paging {
    Link,
    Token,
    Page,
    Offset,
    LastKey,
}

struct Rest {
    client: Client,
    streams: Vec<Stream>,
    paths: Vec<String>,
    paging: Paging,
    first_page: u64,
    /// The fields that hold no secret, by name.
    form: crate::connectors::Values,
}

fn auth(settings: &Settings) -> Result<Auth> {
    let needed = |name| {
        settings.optional(name).ok_or_else(|| {
            Error::invalid(format!("{name} must be given where auth is {}.", settings.text("auth")))
        })
    };
    Ok(match settings.text("auth") {
        "header" => Auth::header(&needed("key_name")?.to_lowercase(), "", needed("api_key")?),
        "query" => Auth::Query(needed("key_name")?.into(), needed("api_key")?.trim().into()),
        "basic" => Auth::basic(needed("username")?, settings.text("password")),
        "client-credentials" => {
            let issuer = Client::at("The token service", settings, needed("token_url")?, "")?.issuing();
            let root = issuer.root().trim_end_matches('/').to_owned();
            let address = if settings.text("token_url").ends_with('/') { root + "/" } else { root };
            Auth::granted(settings, issuer, &address, settings.text("scope"), "authorization")?
        }
        _ if settings.optional("api_key").is_some() => Auth::bearer(settings),
        _ => Auth::None,
    })
}

impl Rest {
    fn new(settings: &Settings) -> Result<Self> {
        let (paging, needs): (_, &[&str]) = match settings.text("paging") {
            "token" => (Paging::Token, &["next", "page_param"]),
            "page" => (Paging::Page, &["page_param"]),
            "offset" => (Paging::Offset, &["page_param"]),
            "last-key" => (Paging::LastKey, &["page_param", "key"]),
            _ => (Paging::Link, &[]),
        };
        let needs = needs.iter().map(|name| (*name, "paging")).chain([
            ("key", "cursor"),
            ("cursor", "cursor_param"),
            ("key", "deleted"),
        ]);
        for (name, by) in needs {
            if settings.optional(by).is_some() && settings.optional(name).is_none() {
                return Err(Error::invalid(format!("{name} must be given with that {by}.")));
            }
        }
        let (key, format) = (entries(settings.text("key")), settings.text("cursor_format"));
        if key.len() > 1 && (paging == Paging::LastKey || settings.optional("deleted").is_some()) {
            return Err(Error::invalid("last-key paging and a deleted flag each need a key of one field."));
        }
        let is_pattern =
            format.contains('%') && write!(String::new(), "{}", chrono::Utc::now().format(format)).is_ok();
        if !is_pattern && !["iso", "seconds", "milliseconds", "number"].contains(&format) {
            return Err(Error::invalid(
                "cursor_format must be iso, seconds, milliseconds, number, or a pattern such as %Y-%m-%d.",
            ));
        }
        let lookback = humantime_serde::re::humantime::parse_duration(settings.text("lookback"))
            .ok()
            .filter(|time| *time <= 3650 * DAY);
        let lookback = lookback
            .ok_or_else(|| Error::invalid("lookback must be a length of time such as 10m or 2days."))?;
        let (mut streams, mut paths) = (Vec::<Stream>::new(), Vec::new());
        // A comma inside a query belongs to it.
        let typed = settings.text("paths").split_whitespace().map(|entry| entry.trim_end_matches(','));
        for entry in typed
            .flat_map(|entry| entry.splitn(if entry.contains('?') { 1 } else { usize::MAX }, ','))
            .filter(|entry| !entry.is_empty())
        {
            let own = entry
                .split('?')
                .next()
                .unwrap_or_default()
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default();
            let (name, path) = entry
                .split_once('=')
                .filter(|(name, _)| !name.contains(['?', '/']))
                .unwrap_or((own.trim_end_matches(".json"), entry));
            if name.is_empty() || streams.iter().any(|other| other.id == name) {
                return Err(Error::invalid(
                    "paths must each end in another name, or be written as name=path.",
                ));
            }
            let deletions = if settings.optional("deleted").is_some() {
                "Records that are flagged as deleted are removed."
            } else {
                UNREPORTED
            };
            let stream = match settings.optional("cursor") {
                Some(cursor) => Stream::incremental(name, cursor, deletions),
                None => Stream::full(name, "The connection names no cursor."),
            };
            let scope = [
                "records",
                "key",
                "cursor",
                "cursor_param",
                "cursor_format",
                "deleted",
                "paging",
                "next",
                "page_param",
            ]
            .map(|name| settings.text(name));
            streams.push(Stream {
                key: key.clone(),
                counts: format == "number",
                lookback,
                scope: format!("{path} {scope:?}"),
                ..stream
            });
            paths.push(path.trim_start_matches('/').to_owned());
        }
        let open = FIELDS
            .iter()
            .filter(|field| !field.secret)
            .map(|field| (field.name.into(), settings.text(field.name).into()));
        let client = Client::at("The API", settings, settings.text("base_url"), "")?
            .auth(auth(settings)?)
            .judged(judge);
        Ok(Self {
            client,
            streams,
            paths,
            paging,
            first_page: settings.text("first_page").parse().unwrap_or(1),
            form: open.collect(),
        })
    }

    fn field(&self, name: &str) -> Option<&str> {
        self.form.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn list(&self, path: &str) -> Call {
        let size = self.field("size_param").zip(self.field("page_size"));
        size.into_iter().fold(Call::get(path), |call, (name, size)| call.with(name, size))
    }

    fn records<'a>(&self, reply: &'a Reply) -> Result<Vec<Json<'a>>> {
        reply.records(self.field("records").unwrap_or_default()).map_err(|error| {
            let members = reply.get("").members().unwrap_or_default().0;
            match members.iter().find(|(_, value)| value.raw().starts_with('[')) {
                Some((name, _)) => error.with_hint(format!(
                    "It has a list at {name}. If those are the records, set records to that."
                )),
                None => error,
            }
        })
    }

    fn since(&self, pull: &Pull) -> Option<String> {
        Some(match self.field("cursor_format")? {
            "number" => pull.mark?.value?.saturating_sub(1).to_string(),
            "iso" => iso(pull.since?),
            "seconds" => pull.since?.timestamp().to_string(),
            "milliseconds" => pull.since?.timestamp_millis().to_string(),
            pattern => pull.since?.format(pattern).to_string(),
        })
    }

    /// An answer that points to a next page is not the last, whatever the form says of paging.
    fn refuse_stray_paging(&self, reply: &Reply) -> Result<()> {
        const SIGNS: &str = "next next_page nextPage next_url next_cursor nextCursor next_page_token nextPageToken has_more hasMore \
                             @odata.nextLink links.next _links.next meta.next meta.next_cursor paging.next pagination.next";
        match SIGNS
            .split_whitespace()
            .find(|path| !["null", "false", "\"\"", "0"].contains(&reply.get(path).raw()))
        {
            Some(path) => Err(unexpected(format!("{path} says that more pages follow"))
                .with_hint("Set paging and next to read them.")),
            None => Ok(()),
        }
    }

    /// An API that counts from 0 would lose its first page without a sign. One that does not may refuse page 0.
    fn refuse_page_zero(&self, list: &Call, pull: &mut Pull) -> Result<(), Fault> {
        let mut page =
            |number| pull.send(&list.clone().with(self.field("page_param").unwrap_or_default(), number));
        let Ok(zero) = page(0) else { return Ok(()) };
        let Some(first) = self.records(&zero).ok().and_then(|records| records.first().copied()) else {
            return Ok(());
        };
        if self.records(&page(1)?)?.contains(&first) {
            return Ok(());
        }
        Err(unexpected("page 0 has records that page 1 lacks")
            .with_hint("If the API counts its pages from 0, set first_page to 0.")
            .into())
    }

    /// Returns whether the list moved under the page numbers or offsets, so that a record may have been missed.
    fn walk(&self, stream: &Stream, list: &Call, pull: &mut Pull) -> Result<bool, Fault> {
        let param = self.field("page_param").unwrap_or_default();
        let is_placed = matches!(self.paging, Paging::Page | Paging::Offset);
        let (mut count, mut page, mut pages, mut total, mut first_total) =
            (0u64, self.first_page, HashSet::new(), None, None);
        let (mut keys, mut repeats, mut descends, mut cursor) = (HashSet::new(), false, true, None);
        let (mut ascends, mut first_highest) = (true, None);
        let call = |token: Option<&str>, page: u64, offset: u64| match (self.paging, token) {
            (Paging::Link, Some(address)) if address.starts_with('?') => list.with_query(address),
            (Paging::Link, Some(address)) => Call::get(address),
            (Paging::Page, _) => list.clone().with(param, page),
            (Paging::Offset, _) => list.clone().with(param, offset),
            _ => list.clone().maybe(param, token),
        };
        pull.pages(|pull, token| {
            let reply = pull.send(&call(token, page, count))?;
            let more = self.field("more").map(|path| reply.flag(path)).transpose()?;
            let named = match (self.paging, self.field("next")) {
                (Paging::Link, None) => reply.next_link(),
                (Paging::Link | Paging::Token, path) => reply.get(path.unwrap_or_default()).filled(),
                _ => None,
            };
            if named.is_some() && more != Some(false) {
                pull.send_ahead(call(named.as_deref(), page, count));
            }
            let (records, mut on_page) = (self.records(&reply)?, foldhash::HashMap::default());
            for &record in &records {
                if self.field("deleted").is_some_and(|flag| {
                    !["null", "false", "0", "\"\"", "\"false\"", "\"0\""].contains(&record.get(flag).raw())
                }) {
                    pull.delete(record.get(&stream.key[0]))?;
                    continue;
                }
                let seen = pull.keep(record)?;
                if !stream.key.is_empty()
                    && on_page.insert(seen.key, record).is_some_and(|other| other != record)
                {
                    let message = format!(
                        "Two different records on one page have the same {}.",
                        stream.key.join(" and ")
                    );
                    return Err(Error::new(Code::BadKey, message)
                        .with_hint("Choose a key that tells every record apart.")
                        .into());
                }
                if is_placed && !stream.cursor.is_empty() {
                    repeats |= !keys.insert(seen.key);
                }
                descends &= cursor.is_none() || seen.cursor <= cursor;
                ascends &= seen.cursor >= cursor;
                cursor = seen.cursor;
            }
            first_highest = first_highest.or(pull.highest);
            (count, page) = (count + records.len() as u64, page + 1);
            if let Some(path) = self.field("total") {
                total = Some(
                    reply
                        .get(path)
                        .number::<u64>()
                        .ok_or_else(|| unexpected(format!("it has no number at {path}")))?,
                );
                first_total = first_total.or(total);
            }
            let next = match (self.paging, records.last()) {
                _ if more == Some(false) => return Ok(None),
                (Paging::Link | Paging::Token, _) => named,
                (_, None) => None,
                (Paging::LastKey, Some(last)) => last.get(&stream.key[0]).filled(),
                _ if more.is_none() && total.is_some_and(|total| count >= total) => None,
                // An API that ignores the parameter would give its first page for ever.
                _ if !pages.insert(FixedState::default().hash_one(&records)) =>
                {
                    return Err(unexpected("two pages are the same")
                        .with_hint("Check page_param and first_page.")
                        .into());
                }
                _ => Some(page.to_string()),
            };
            match &next {
                None if more == Some(true) => {
                    Err(unexpected("more pages follow, but it does not say where").into())
                }
                None if matches!(self.paging, Paging::Link | Paging::Token)
                    && page == self.first_page + 1
                    && !records.is_empty() =>
                {
                    if total.is_none() && more.is_none() && USUAL_SIZES.contains(&count) {
                        pull.warn(format!("The API gave exactly {count} records and named no next page. If it has more, check paging and next."));
                    }
                    Ok(self.refuse_stray_paging(&reply).map(|()| None)?)
                }
                _ => Ok(next),
            }
        })?;
        // No clock bounds a counter. Unless the list is in its order, only the first page is from before every edit.
        if stream.counts && !ascends {
            pull.highest = first_highest;
        }
        if let Some(total) =
            total.min(first_total).filter(|total| count < *total && self.paging != Paging::LastKey)
        {
            return Err(unexpected(format!("it counts {total} records, and gave {count}")).into());
        }
        Ok(is_placed && ((repeats && !descends) || total < first_total))
    }
}

/// An error inside a 200.
fn judge(reply: &Reply) -> Option<Verdict> {
    let is_set = |path| !["null", "false", "0", "\"\"", "[]", "{}"].contains(&reply.get(path).raw());
    let failed = ["ok", "success"].iter().any(|path| reply.get(path).raw() == "false");
    match reply.status {
        200 if reply.get("").raw().starts_with('{') && (is_set("error") || is_set("errors") || failed) => {
            Some(Verdict::Fail(Code::RemoteFailed))
        }
        _ => None,
    }
}

impl App for Rest {
    fn client(&self) -> &Client {
        &self.client
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.paths
            .iter()
            .take(1)
            .try_for_each(|path| self.records(&self.client.ask(&self.list(path), wait)?).map(drop))
    }

    fn streams(&self, _: Wait, _: bool) -> Result<Vec<Stream>> {
        Ok(self.streams.clone())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let path: String = self
            .streams
            .iter()
            .zip(&self.paths)
            .filter(|(other, _)| other.id == stream.id)
            .map(|(_, path)| path.as_str())
            .collect();
        let since = self.field("cursor_param").zip(self.since(pull));
        let list = since.into_iter().fold(self.list(&path), |call, (name, since)| call.with(name, since));
        if self.paging == Paging::Page && self.first_page == 1 && pull.mark.is_none() {
            self.refuse_page_zero(&list, pull)?;
        }
        if self.walk(stream, &list, pull)? && !stream.key.is_empty() {
            pull.holds_mark = self.walk(stream, &list, pull)?;
        }
        Ok(())
    }
}

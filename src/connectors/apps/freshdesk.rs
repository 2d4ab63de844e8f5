//! Freshdesk. Its lists have only page numbers, tickets stop at page 300, and without a time filter they
//! cover only 30 days.

use chrono::{DateTime, Utc};

use super::blocks::*;

const YEAR_2000: DateTime<Utc> = DateTime::from_timestamp_nanos(946_684_800_000_000_000);

const FIELDS: &[Field] = &[
    Field::optional("subdomain", "Subdomain").address().help("The acme of acme.freshdesk.com."),
    api_key(
        "API key",
        "Your picture → Profile settings → View API key. It reads what that agent can see, so use an admin's.",
    ),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("freshdesk", "Freshdesk", FIELDS, |settings| {
    let client = Client::new("Freshdesk", settings, Site::Named("subdomain", ".freshdesk.com"), "api/v2/")?;
    Ok(Box::new(Freshdesk(client.auth(Auth::basic(settings.text("api_key").trim(), "X")))))
});

struct Freshdesk(Client);

fn list(
    pull: &mut Pull,
    call: Call,
    mut each: impl FnMut(&mut Pull, Json) -> Result<()>,
) -> Result<u32, Fault> {
    let mut pages = 0;
    pull.links(call.with("per_page", 100), |pull, reply| {
        pages += 1;
        reply.records("")?.into_iter().try_for_each(|record| each(pull, record))?;
        Ok(reply.next_link())
    })?;
    Ok(pages)
}

fn keep(pull: &mut Pull, record: Json) -> Result<()> {
    pull.keep(record).map(drop)
}

fn tickets(pull: &mut Pull) -> Result<(), Fault> {
    let call = |from, page| {
        Call::get("tickets?order_by=updated_at&order_type=asc&per_page=100")
            .with("updated_since", iso(from))
            .with("page", page)
    };
    pull.climb(
        pull.since.unwrap_or(YEAR_2000),
        "updated_at",
        |from, page| call(from, page).with("include", "description"),
        keep,
    )?;
    // These two are emptied after 30 days, so they are short.
    for filter in if pull.merges { &["deleted", "spam"][..] } else { &[] } {
        let delete = |pull: &mut Pull, ticket: Json| pull.delete(ticket.get("id"));
        pull.climb(YEAR_2000, "updated_at", |from, page| call(from, page).with("filter", filter), delete)?;
    }
    Ok(())
}

fn contacts(pull: &mut Pull) -> Result<(), Fault> {
    let pages = list(pull, Call::get("contacts").maybe("_updated_since", pull.since.map(iso)), keep)?;
    for state in ["deleted", "blocked"] {
        list(pull, Call::get("contacts").with("state", state), |pull, contact| {
            // One that left the list meanwhile has moved another onto a page that had been read.
            pull.holds_mark |= pages > 1 && instant(contact.get("updated_at")) >= Some(pull.began());
            pull.delete(contact.get("id"))
        })?;
    }
    Ok(())
}

impl App for Freshdesk {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0.ask(&Call::get("agents?per_page=1"), wait).map(drop)
    }

    fn streams(&self, _: Wait, _: bool) -> Result<Vec<Stream>> {
        let followed = [
            Stream::incremental(
                "tickets",
                "updated_at",
                "Deleted tickets and spam are removed. Freshdesk does not list archived tickets.",
            ),
            Stream::incremental("contacts", "updated_at", "Deleted and blocked contacts are removed."),
        ];
        let refreshed = ["companies", "agents"]
            .map(|name| Stream::full(name, "Freshdesk's list of them has no time filter."));
        Ok(followed.into_iter().chain(refreshed).collect())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        match stream.id.as_str() {
            "tickets" => tickets(pull),
            "contacts" => contacts(pull),
            name => list(pull, Call::get(name), keep).map(drop),
        }
    }
}

//! Stripe. No list filters on modification, so only the objects that hardly change are followed.

use super::blocks::*;

/// With what still changes, which the lookback of 30 days catches.
const FOLLOWED: [(&str, &str); 6] = [
    ("events", ""),
    ("balance_transactions", "status"),
    ("refunds", "status"),
    ("payouts", "status"),
    ("transfers", "reversed amount"),
    ("application_fees", "refunded amount"),
];
const REFRESHED: [&str; 8] = [
    "charges",
    "payment_intents",
    "invoices",
    "customers",
    "products",
    "disputes",
    "subscriptions",
    "prices",
];
const EVENTS_KEPT_DAYS: i64 = 30;

const FIELDS: &[Field] = &[
    api_key(
        "API key",
        "Developers → API keys → Create restricted key, with Read on each resource that you want.",
    ),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("stripe", "Stripe", FIELDS, |settings| {
    let client = Client::new("Stripe", settings, Site::At("https://api.stripe.com"), "v1/")?
        .header("stripe-version", "2026-07-29.dahlia");
    Ok(Box::new(Stripe(client.auth(Auth::bearer(settings)).judged(judge))))
});

struct Stripe(Client);

fn judge(reply: &Reply) -> Option<Verdict> {
    match (reply.status, reply.header("stripe-should-retry")) {
        (400..429, "true") => Some(Verdict::Retry),
        (500.., "false") => Some(Verdict::Fail(Code::RemoteFailed)),
        _ => None,
    }
}

fn is_time(key: &str) -> bool {
    ["created", "available_on", "billing_cycle_anchor", "next_payment_attempt", "due_by"].contains(&key)
        || ["_at", "_date", "period_start", "period_end", "trial_start", "trial_end"]
            .iter()
            .any(|end| key.ends_with(end))
}

fn first_of(name: &str) -> Call {
    Call::get(name).with("limit", 1)
}

fn list(
    pull: &mut Pull,
    call: Call,
    after: Option<&str>,
    mut each: impl FnMut(&mut Pull, Json) -> Result<(), Fault>,
) -> Result<(), Fault> {
    pull.pages(|pull, last| {
        let reply = pull.send(&call.clone().with("limit", 100).maybe("starting_after", last.or(after)))?;
        let records = reply.records("data")?;
        records.iter().try_for_each(|record| each(pull, *record))?;
        let last = || {
            records
                .last()
                .and_then(|last| last.get("id").filled())
                .ok_or_else(|| unexpected("more pages follow an empty one"))
        };
        Ok(reply.flag("has_more")?.then(last).transpose()?)
    })
}

/// The lines of an invoice and the items of a subscription come with only their first page.
fn keep_whole(pull: &mut Pull, record: Json, field: &str) -> Result<(), Fault> {
    let Some(inner) = record.get(field).members() else { return Ok(pull.keep(record).map(drop)?) };
    let mut items: Vec<_> = inner.get("data").items().iter().map(Json::to_string).collect();
    if inner.get("has_more").is_true() {
        let last = items.last().map(|item| Json(item).get("id").string());
        list(pull, Call::get(inner.get("url").string()), last.as_deref(), |_, item| {
            items.push(item.to_string());
            Ok(())
        })?;
    }
    Ok(pull.keep(Object::new().extend(record, &[field]).set(field, Object::list(items)).json()).map(drop)?)
}

impl App for Stripe {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0.ping_any(REFRESHED.into_iter().chain(FOLLOWED.map(|(name, _)| name)).map(first_of), wait)
    }

    fn streams(&self, wait: Wait, probe: bool) -> Result<Vec<Stream>> {
        let followed = FOLLOWED.map(|(name, changes)| match changes {
            "" => Stream {
                shape: Shape { whole: &["data.object", "data.previous_attributes"], ..Shape::default() },
                ..Stream::incremental(name, "created", "Stripe keeps events for 30 days, so starting over discards older ones.")
            },
            _ => Stream {
                lookback: 30 * DAY,
                ..Stream::incremental(name, "created", &format!("The last 30 days are read again. An older record's {changes} stays as it was until you start over."))
            },
        });
        let refreshed = REFRESHED.map(|name| {
            Stream::full(name, "These are edited for months, and Stripe cannot list what has changed.")
        });
        let mut streams = Vec::new();
        for stream in followed.into_iter().chain(refreshed) {
            if !probe || self.0.allows(&first_of(&stream.id), wait)? {
                streams.push(Stream { shape: Shape { seconds: Some(is_time), ..stream.shape }, ..stream });
            }
        }
        Ok(streams)
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let call = Call::get(&stream.id).maybe("created[gte]", pull.since.map(|since| since.timestamp()));
        let keep = |pull: &mut Pull, record: Json| Ok(pull.keep(record).map(drop)?);
        match stream.id.as_str() {
            "invoices" => list(pull, call, None, |pull, invoice| keep_whole(pull, invoice, "lines"))?,
            "subscriptions" => list(pull, call.with("status", "all"), None, |pull, record| {
                keep_whole(pull, record, "items")
            })?,
            "prices" => [true, false]
                .into_iter()
                .try_for_each(|active| list(pull, call.clone().with("active", active), None, keep))?,
            _ => list(pull, call, None, keep)?,
        }
        let silence = pull.mark.map_or(0, |mark| pull.began().timestamp_millis() - mark.began);
        if stream.id == "events" && silence > EVENTS_KEPT_DAYS * 86_400_000 {
            pull.pass.gap = Some(format!(
                "The sync before was {} days ago and Stripe keeps events for {EVENTS_KEPT_DAYS}, so any from the days between are missing.",
                silence / 86_400_000
            ));
        }
        Ok(())
    }
}

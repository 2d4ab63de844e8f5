//! Klaviyo. Some lists show only part of their records unless each part is asked for.

use super::blocks::*;

/// A stream, its cursor, the comparison that its filter has, and its page size.
const STREAMS: [(&str, &str, &str, u32); 7] = [
    ("profiles", "updated", "greater-than", 100),
    ("events", "datetime", "greater-or-equal", 200),
    ("lists", "updated", "greater-than", 10),
    ("segments", "updated", "greater-than", 10),
    ("campaigns", "updated_at", "greater-or-equal", 100),
    ("flows", "updated", "greater-or-equal", 50),
    ("metrics", "updated", "", 0),
];

const FIELDS: &[Field] = &[
    api_key(
        "Private API key",
        "Settings → API keys → Create private API key, read-only. It needs accounts:read, and the read scope of each stream.",
    ),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("klaviyo", "Klaviyo", FIELDS, |settings| {
    let client = Client::new("Klaviyo", settings, Site::At("https://a.klaviyo.com"), "api/")?
        .header("accept", "application/vnd.api+json")
        .header("revision", "2026-07-15");
    Ok(Box::new(Klaviyo(client.auth(Auth::header(
        "authorization",
        "Klaviyo-API-Key ",
        settings.text("api_key"),
    )))))
});

struct Klaviyo(Client);

/// The conditions that between them cover a list.
fn parts(name: &str) -> Vec<String> {
    let archived = [false, true].map(|archived| format!("equals(archived,{archived})"));
    let of_channel =
        |channel| archived.clone().map(|archived| format!("equals(messages.channel,'{channel}'),{archived}"));
    match name {
        "segments" => vec!["any(is_active,[true,false])".into()],
        "flows" => archived.into(),
        "campaigns" => ["email", "sms", "mobile_push"].into_iter().flat_map(of_channel).collect(),
        _ => vec![String::new()],
    }
}

impl App for Klaviyo {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0.ping_any(["accounts", "lists", "profiles", "metrics"].map(Call::get), wait)
    }

    fn streams(&self, _: Wait, _: bool) -> Result<Vec<Stream>> {
        let shape = Shape {
            lift: "attributes",
            omit: &["type", "*.links"],
            whole: &["attributes.event_properties"],
            ..Shape::default()
        };
        let stream = |(name, cursor, ..): (&str, &str, &str, u32)| {
            let cursor = &format!("attributes.{cursor}");
            let late =
                "An event that reaches Klaviyo more than 3 days late arrives only when you start over.";
            match name {
                "events" => Stream {
                    shape,
                    lookback: 3 * DAY,
                    ..Stream::incremental(name, cursor, &format!("{late} {UNREPORTED}"))
                },
                _ => Stream { shape, ..Stream::incremental(name, cursor, UNREPORTED) },
            }
        };
        Ok(STREAMS.map(stream).into())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let (name, cursor, comparison, size) =
            STREAMS.into_iter().find(|(name, ..)| *name == stream.id).unwrap_or_default();
        let changed = pull
            .since
            .filter(|_| !comparison.is_empty())
            .map(|since| format!("{comparison}({cursor},{})", iso(since)));
        for related in ["metric", "profile"] {
            pull.sink.label(&format!("relationships.{related}.data.id"), &format!("{related}_id"));
        }
        for part in parts(name) {
            let filter = [part]
                .into_iter()
                .chain(changed.clone())
                .filter(|term| !term.is_empty())
                .reduce(|a, b| format!("{a},{b}"));
            let call = Call::get(name)
                .maybe("filter", filter)
                .maybe("page[size]", Some(size).filter(|size| *size > 0));
            pull.links(
                call.maybe("additional-fields[profile]", (name == "profiles").then_some("subscriptions")),
                |pull, reply| {
                    pull.keep_all(reply, "data")?;
                    Ok(reply.get("links.next").filled())
                },
            )?;
        }
        Ok(())
    }
}

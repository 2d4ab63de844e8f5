//! Shopify, through its GraphQL Admin API, which reports errors inside a 200.

use super::blocks::*;

const VERSION: &str = "2026-10";
/// Paging ends at 25,000 objects, so a new query takes over before that.
const RESTART_AFTER: usize = 24_000;
const TOKEN: &str = "x-shopify-access-token";
const AMOUNTS: [&str; 4] = ["totalPrice", "subtotalPrice", "totalTax", "totalRefunded"];
const STREAMS: [(&str, &str); 3] = [
    (
        "orders",
        "name processedAt cancelledAt test currencyCode displayFinancialStatus displayFulfillmentStatus customer{id}",
    ),
    ("products", "title handle status vendor productType totalInventory"),
    (
        "customers",
        "firstName lastName state numberOfOrders amountSpent{amount} defaultEmailAddress{emailAddress}",
    ),
];

const FIELDS: &[Field] = &[
    Field::optional("shop", "Shop").address().help("The acme of acme.myshopify.com."),
    Auth::CLIENT_ID.help(
        "From the Dev Dashboard: an app that is installed on the shop, with read_orders, read_all_orders, read_products and read_customers.",
    ),
    Auth::CLIENT_SECRET,
    Field::optional("api_key", "Admin API token").secret().help("In place of the client ID and secret, if you have one from before 2026."),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("shopify", "Shopify", FIELDS, |settings| {
    let client = || Client::new("Shopify", settings, Site::Named("shop", ".myshopify.com"), "admin/");
    let auth = match settings.optional("api_key") {
        Some(key) => Auth::header(TOKEN, "", key),
        None => Auth::granted(settings, client()?.issuing(), "oauth/access_token", "", TOKEN)?,
    };
    Ok(Box::new(Shopify(client()?.auth(auth).judged(judge))))
});

struct Shopify(Client);

fn judge(reply: &Reply) -> Option<Verdict> {
    let errors = reply.get("errors");
    if reply.status != 200 || errors.is_null() || errors.list().is_some_and(|errors| errors.is_empty()) {
        return None;
    }
    let refill = || {
        let cost = |path| reply.get("extensions.cost").get(path).number::<f64>();
        let lacking = cost("requestedQueryCost")? - cost("throttleStatus.currentlyAvailable")?;
        Duration::try_from_secs_f64(lacking / cost("throttleStatus.restoreRate")?).ok()
    };
    Some(match errors.get("0.extensions.code").string().as_str() {
        "THROTTLED" => Verdict::Wait(refill()),
        "MAX_COST_EXCEEDED" => Verdict::Shrink,
        "INTERNAL_SERVER_ERROR" => Verdict::Retry,
        "ACCESS_DENIED" => Verdict::Fail(Code::RemoteDenied),
        _ => Verdict::Fail(Code::RemoteFailed),
    })
}

fn graphql(query: &str, cursor: Option<&str>) -> Call {
    Call::post(format!("api/{VERSION}/graphql.json"), json!({"query": query, "variables": {"c": cursor}}))
}

impl App for Shopify {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0.ask(&graphql("{shop{name}}", None), wait).map(drop)
    }

    fn streams(&self, _: Wait, _: bool) -> Result<Vec<Stream>> {
        Ok(STREAMS.iter().map(|(name, _)| Stream::incremental(name, "updatedAt", UNREPORTED)).collect())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let name = &stream.id;
        let mut fields: String =
            STREAMS.iter().filter(|(other, _)| other == name).map(|(_, fields)| *fields).collect();
        if name == "orders" {
            for amount in AMOUNTS {
                fields += &format!(" {amount}Set{{shopMoney{{amount}}}}");
                pull.sink.label(&format!("{amount}Set.shopMoney.amount"), amount);
            }
            let scopes = match pull.send(&graphql("{currentAppInstallation{accessScopes{handle}}}", None)) {
                Err(Fault::Failed(error))
                    if matches!(error.code, Code::RemoteFailed | Code::RemoteDenied) =>
                {
                    None
                }
                reply => Some(reply?),
            };
            let mut scopes =
                scopes.iter().flat_map(|reply| reply.get("data.currentAppInstallation.accessScopes").items());
            if !scopes.any(|scope| scope.get("handle").is("read_all_orders")) {
                pull.warn(
                    "Without the scope read_all_orders, Shopify gives only the orders of the last 60 days.",
                );
            }
        }
        pull.sink.label("amountSpent.amount", "amountSpent");
        pull.sink.label("defaultEmailAddress.emailAddress", "email");
        let mut from = pull.since.map(|since| since.timestamp());
        loop {
            let time = from.and_then(|seconds| chrono::DateTime::from_timestamp(seconds, 0));
            // Unquoted, a timestamp would lose its time.
            let filter =
                time.map(|time| format!(", query:\"updated_at:>='{}'\"", iso(time))).unwrap_or_default();
            let (mut count, mut restart_at) = (0, None);
            pull.pages(|pull, cursor| {
                let (reply, _) = pull.sized(100, |size| {
                    let selection = format!("nodes{{id createdAt updatedAt tags {fields}}} pageInfo{{hasNextPage endCursor}}");
                    graphql(&format!("query($c:String){{{name}(first:{size}, after:$c, sortKey:UPDATED_AT{filter}){{{selection}}}}}"), cursor)
                })?;
                if !["", VERSION].contains(&reply.header("x-shopify-api-version")) {
                    pull.warn(format!("Shopify has retired version {VERSION} of its API, and answers with another."));
                }
                let mut last = None;
                for record in reply.records(&format!("data.{name}.nodes"))? {
                    (last, count) = (pull.keep(record)?.cursor.map(|milliseconds| milliseconds / 1000), count + 1);
                }
                let more = reply.flag(&format!("data.{name}.pageInfo.hasNextPage"))?;
                restart_at = last.filter(|_| more && count >= RESTART_AFTER && last > from);
                if more && restart_at.is_none() && count >= 25_000 {
                    return Err(unexpected("25,000 records share one second, and Shopify pages no further").into());
                }
                Ok(reply.token_if(more && restart_at.is_none(), &format!("data.{name}.pageInfo.endCursor"))?)
            })?;
            if restart_at.is_none() {
                return Ok(());
            }
            from = restart_at;
        }
    }
}

//! Amazon S3, and whatever else speaks its API.

use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::HttpRequest;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::bucket::{Bucket, PREFIX, Page, Protocol, encode, parse_xml};
use super::{Object, Store};
use crate::connectors::{Connector, Driver, Field, FieldKind, Preset, Settings};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "s3",
    title: "Amazon S3",
    fields: &[
        Field::optional("endpoint", "Endpoint").address().help("Empty for Amazon's own."),
        Field::optional("region", "Region").default("us-east-1"),
        Field::required("bucket", "Bucket"),
        PREFIX,
        Field::optional("access_key_id", "Access key ID"),
        Field::optional("secret_access_key", "Secret access key").secret(),
        Field::optional("anonymous", "It is public: use no keys").kind(FieldKind::Boolean),
        Field::optional("session_token", "Session token").secret().advanced().help("For temporary keys."),
        Field::optional("virtual_hosted", "Put the bucket in the host's name, and not in the path")
            .kind(FieldKind::Boolean)
            .advanced(),
        Field::SSL.advanced(),
        Field::CA,
    ],
    presets: &[
        Preset {
            title: "Cloudflare R2",
            values: &[["endpoint", "https://<account>.r2.cloudflarestorage.com"], ["region", "auto"]],
        },
        Preset { title: "MinIO", values: &[["endpoint", "https://<host>:9000"]] },
        Preset {
            title: "DigitalOcean Spaces",
            values: &[["endpoint", "https://<region>.digitaloceanspaces.com"]],
        },
        Preset {
            title: "Backblaze B2",
            values: &[["endpoint", "https://s3.<region>.backblazeb2.com"], ["region", "<region>"]],
        },
        Preset {
            title: "Google Cloud Storage",
            values: &[["endpoint", "https://storage.googleapis.com"], ["region", "auto"]],
        },
        Preset { title: "Any S3 endpoint", values: &[["endpoint", "https://<host>"]] },
    ],
    tested_on_real_server: true,
    driver: Driver::Store(open),
};

struct S3 {
    /// None for a public bucket.
    keys: Option<AwsCredential>,
    region: String,
}

/// The fields `access_key_id`, `secret_access_key` and `session_token`, unless both keys are blank.
pub(super) fn keys(settings: &Settings) -> Result<Option<AwsCredential>> {
    let [key_id, secret_key, token] = ["access_key_id", "secret_access_key", "session_token"]
        .map(|name| settings.text(name).trim().to_owned());
    match (key_id.is_empty(), secret_key.is_empty()) {
        (true, true) => Ok(None),
        (false, false) => Ok(Some(AwsCredential {
            key_id,
            secret_key,
            token: Some(token).filter(|token| !token.is_empty()),
        })),
        _ => Err(Error::invalid("access_key_id and secret_access_key go together.")),
    }
}

fn base(endpoint: &str, region: &str, bucket: &str, virtual_hosted: bool) -> Result<String> {
    let is_name = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-._".contains(&c))
    };
    if endpoint.contains('<') || region.contains('<') {
        return Err(Error::invalid("Replace the part in <angle brackets> with your own."));
    }
    if !is_name(region) {
        return Err(Error::invalid("region must be like eu-west-1."));
    }
    if !is_name(bucket) {
        return Err(Error::invalid("bucket must be only the bucket's name, without s3:// or a folder.")
            .with_hint("A folder goes in prefix."));
    }
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let amazon = format!("s3.{region}.{domain}");
    let (scheme, host) = endpoint.split_once("://").unwrap_or(("https", endpoint));
    let host = if host.is_empty() { &amazon } else { host.trim_end_matches('/') };
    // Consoles show addresses that have the bucket in them.
    let has_bucket = host.ends_with(&format!("/{bucket}"))
        || host.strip_prefix(&format!("{bucket}.")).is_some_and(|rest| {
            rest.matches('.').count() > 1 && rest.ends_with(".digitaloceanspaces.com")
                || rest.starts_with("s3.")
                || virtual_hosted
        });
    // Amazon's certificates cover no bucket with a dot.
    let is_label = bucket.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-');
    Ok(match () {
        _ if has_bucket => format!("{scheme}://{host}"),
        _ if virtual_hosted || (endpoint.is_empty() && is_label) => format!("{scheme}://{bucket}.{host}"),
        _ => format!("{scheme}://{host}/{bucket}"),
    })
}

fn open(settings: &Settings) -> Result<Box<dyn Store>> {
    let keys = match (keys(settings)?, settings.flag("anonymous")) {
        (None, false) => {
            return Err(Error::invalid("access_key_id and secret_access_key must be given.").with_hint(
                "For a public bucket, turn on anonymous. Tarn never uses its machine's own identity.",
            ));
        }
        (Some(_), true) => return Err(Error::invalid("Give either keys or anonymous, and not both.")),
        (keys, _) => keys,
    };
    let [endpoint, region, bucket] = ["endpoint", "region", "bucket"].map(|name| settings.text(name));
    let base = base(endpoint, region, bucket, settings.flag("virtual_hosted"))?;
    Bucket::open(settings, &base, S3 { keys, region: region.to_owned() })
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    #[serde(default)]
    contents: Vec<Entry>,
    is_truncated: bool,
    next_continuation_token: Option<String>,
    encoding_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
    size: u64,
    #[serde(default)]
    e_tag: String,
}

impl Protocol for S3 {
    fn list_query(&self, prefix: &str, token: Option<&str>, most: Option<u32>) -> String {
        let token = token.map(|token| format!("&continuation-token={}", encode(token))).unwrap_or_default();
        format!(
            "list-type=2&encoding-type=url&max-keys={}&prefix={}{token}",
            most.unwrap_or(1000),
            encode(prefix)
        )
    }

    fn page(&self, xml: &[u8]) -> Result<Page> {
        let Listing { contents, is_truncated, next_continuation_token, encoding_type } = parse_xml(xml)?;
        let next = next_continuation_token.filter(|token| is_truncated && !token.is_empty());
        if is_truncated && next.is_none() {
            return Err(Error::remote(
                Code::RemoteFailed,
                "The server cut its listing short, and named no next page",
            ));
        }
        let object = |Entry { key, size, e_tag }| {
            let key = match encoding_type.as_deref() {
                Some("url") => percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned(),
                _ => key,
            };
            Object { key, size, version: e_tag }
        };
        Ok(Page { objects: contents.into_iter().map(object).collect(), next })
    }

    fn sign(&self, request: &mut HttpRequest) -> object_store::Result<()> {
        let sign = |keys| AwsAuthorizer::new(keys, "s3", &self.region).try_authorize(request, None);
        self.keys.as_ref().map_or(Ok(()), sign)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bucket_is_in_the_address_once() {
        for (endpoint, bucket, expected) in [
            ("", "lake", "https://lake.s3.eu-west-1.amazonaws.com"),
            ("", "my.lake", "https://s3.eu-west-1.amazonaws.com/my.lake"),
            ("http://minio:9000/", "lake", "http://minio:9000/lake"),
            ("lake.example.org", "lake", "https://lake.example.org/lake"),
            ("https://lake.ams3.digitaloceanspaces.com", "lake", "https://lake.ams3.digitaloceanspaces.com"),
            ("https://a.r2.cloudflarestorage.com/lake", "lake", "https://a.r2.cloudflarestorage.com/lake"),
        ] {
            assert_eq!(base(endpoint, "eu-west-1", bucket, false).unwrap(), expected);
        }
        assert!(base("", "x.example/", "lake", false).is_err());
        assert!(base("", "eu-west-1", "s3://lake", false).is_err());
    }

    #[test]
    fn a_listing_is_whole_or_an_error() {
        let page = |xml: &str| S3 { keys: None, region: String::new() }.page(xml.as_bytes());
        assert!(page("<html><body>Sign in</body></html>").is_err());
        assert!(page("<R><IsTruncated>true</IsTruncated></R>").is_err());
        let entry = "<Contents><Key>a+b%2B//c</Key><Size>1</Size><ETag>&quot;x&quot;</ETag></Contents>";
        let key = |more| {
            page(&format!("<R><IsTruncated>false</IsTruncated>{entry}{more}</R>"))
                .unwrap()
                .objects
                .remove(0)
                .key
        };
        assert_eq!([key("<EncodingType>url</EncodingType>"), key("")], ["a b+//c", "a+b%2B//c"]);
    }
}

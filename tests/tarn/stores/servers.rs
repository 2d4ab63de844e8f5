//! New buckets on the real MinIO and Azurite, and a relay in front of them that counts and breaks answers.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::azure::{AzureAccessKey, AzureAuthorizer, AzureCredential};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub const PASSWORD: &str = "test-password";
const PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn port(server: &str) -> Option<u16> {
    let port = std::env::var(format!("TEST_{server}")).ok();
    if port.is_none() {
        assert!(std::env::var_os("CI").is_none(), "TEST_{server} is not set");
        eprintln!("skipped: TEST_{server} is not set");
    }
    port.map(|port| port.parse().unwrap())
}

#[derive(Default)]
pub struct Traffic {
    /// Requests for a part of an object.
    pub reads: AtomicU64,
    pub bytes: AtomicU64,
    /// Breaks off the next answer that is under way after 100 kB.
    pub cut: AtomicBool,
    /// Drops every request for a later page of a listing.
    pub one_page: AtomicBool,
    /// Runs before the next read is passed on.
    pub before_read: std::sync::Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

fn relay(to: u16, traffic: &Arc<Traffic>) -> u16 {
    let (listener, traffic) = (TcpListener::bind("127.0.0.1:0").unwrap(), traffic.clone());
    let port = listener.local_addr().unwrap().port();
    let pipe = move |mut from: TcpStream, mut to: TcpStream, is_request: bool| {
        let (traffic, mut buffer, mut passed) = (traffic.clone(), vec![0; 1 << 16], 0);
        to.set_nodelay(true).unwrap();
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let text = if is_request { String::from_utf8_lossy(&buffer[..length]) } else { "".into() };
                if text.contains("range: bytes=") {
                    traffic.reads.fetch_add(1, SeqCst);
                    traffic.before_read.lock().unwrap().take().into_iter().for_each(|work| work());
                }
                passed += if is_request { 0 } else { length };
                traffic.bytes.fetch_add(if is_request { 0 } else { length as u64 }, SeqCst);
                let is_dropped = text.contains("continuation-token") && traffic.one_page.load(SeqCst);
                if is_dropped
                    || (passed > 100_000 && traffic.cut.swap(false, SeqCst))
                    || to.write_all(&buffer[..length]).is_err()
                {
                    break;
                }
            }
            let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
        });
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", to)).unwrap();
            pipe(client.try_clone().unwrap(), server.try_clone().unwrap(), true);
            pipe(server, client, false);
        }
    });
    port
}

#[derive(Clone)]
pub struct Bucket {
    pub kind: &'static str,
    name: String,
    port: u16,
    relay: u16,
    pub traffic: Arc<Traffic>,
}

impl Bucket {
    /// `s3` or `azure`. None if its server is not running.
    pub fn new(kind: &'static str) -> Option<Self> {
        let (port, traffic) = (port(if kind == "s3" { "MINIO" } else { "AZURITE" })?, Arc::default());
        let bucket = Self {
            kind,
            name: format!("b{:x}", fastrand::u64(..)),
            port,
            relay: relay(port, &traffic),
            traffic,
        };
        bucket.send("PUT", if kind == "s3" { "" } else { "?restype=container" }, &[], b"");
        Some(bucket)
    }

    pub fn send(&self, method: &str, rest: &str, headers: &[(&str, &str)], body: &[u8]) {
        let account = if self.kind == "s3" { "" } else { "tarn/" };
        let request = http::Request::builder()
            .method(method)
            .uri(format!("http://127.0.0.1:{}/{account}{}{rest}", self.port, self.name));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut request = request.header("content-length", body.len()).body(body.to_vec().into()).unwrap();
        if self.kind == "s3" {
            let keys = AwsCredential { key_id: "tarn".into(), secret_key: PASSWORD.into(), token: None };
            AwsAuthorizer::new(&keys, "s3", "us-east-1").try_authorize(&mut request, None).unwrap();
        } else {
            let key =
                AzureCredential::AccessKey(AzureAccessKey::try_new(&STANDARD.encode(PASSWORD)).unwrap());
            AzureAuthorizer::new(&key, "tarn").try_authorize(&mut request).unwrap();
        }
        ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build())
            .run(request.map(|_| body))
            .unwrap();
    }

    pub fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        self.send(
            "PUT",
            &format!("/{}", utf8_percent_encode(key, PATH)),
            &[("x-ms-blob-type", "BlockBlob")],
            content.as_ref(),
        );
    }

    /// All that is below a folder, in one request, which only MinIO can take.
    pub fn put_folder(&self, folder: &std::path::Path, names: &[&str]) {
        let archive = std::process::Command::new("tar").arg("-cC").arg(folder).args(names).output().unwrap();
        self.send("PUT", "/all.tar", &[("x-amz-meta-snowball-auto-extract", "true")], &archive.stdout);
    }

    /// Without credentials.
    pub fn address(&self) -> Vec<String> {
        let (name, endpoint) = (&self.name, format!("endpoint=http://127.0.0.1:{}", self.relay));
        match self.kind {
            "s3" => vec![endpoint, format!("bucket={name}")],
            _ => vec![format!("{endpoint}/tarn"), "account=tarn".into(), format!("container={name}")],
        }
    }

    pub fn fields(&self, password: &str) -> Vec<String> {
        let keys = match self.kind {
            "s3" => vec!["access_key_id=tarn".into(), format!("secret_access_key={password}")],
            _ => vec![format!("account_key={}", STANDARD.encode(password))],
        };
        [self.address(), keys].concat()
    }

    /// A token to read and list this container.
    pub fn sas(&self) -> String {
        let text = format!(
            "rl\n\n2099-01-01T00:00:00Z\n/blob/tarn/{}\n\n\n\n2020-12-06\nc\n\n\n\n\n\n\n",
            self.name
        );
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, PASSWORD.as_bytes());
        let signature = STANDARD.encode(ring::hmac::sign(&key, text.as_bytes()));
        format!(
            "?sv=2020-12-06&sr=c&sp=rl&se=2099-01-01T00%3A00%3A00Z&sig={}",
            utf8_percent_encode(&signature, NON_ALPHANUMERIC)
        )
    }

    pub fn make_public(&self) {
        let resources = [format!("arn:aws:s3:::{}", self.name), format!("arn:aws:s3:::{}/*", self.name)];
        let statement = serde_json::json!({"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": resources});
        let policy = serde_json::json!({"Version": "2012-10-17", "Statement": [statement]});
        self.send("PUT", "?policy=", &[], policy.to_string().as_bytes());
    }

    /// The reads and bytes since the last call.
    pub fn fetched(&self) -> (u64, u64) {
        (self.traffic.reads.swap(0, SeqCst), self.traffic.bytes.swap(0, SeqCst))
    }
}

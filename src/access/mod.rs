//! Users, groups and sign-ins, and the rights that ownership and grants give them.
//! Only hashes of passwords and tokens are stored.

mod groups;
mod identities;
mod links;
mod mandate;
mod objects;
mod passwords;
mod policy;
mod rights;
mod sessions;
mod throttle;
mod tokens;
mod users;

use std::sync::Arc;

use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

pub use groups::{Group, Principal, PrincipalKind};
pub use identities::Identity;
pub use mandate::Mandate;
pub use objects::{Kind, NamedObject, ObjectRef};
pub use policy::{Policy, Reader};
pub use rights::{Level, Reason, Rights, Standing};
pub use sessions::{SignedIn, csrf_token, is_csrf_token};
pub use tokens::ApiToken;
pub use users::{Account, AccountChange};

use self::throttle::Throttle;
use crate::audit::Audit;
use crate::config::Config;
use crate::state::{State, random_id};

pub struct Access {
    config: Arc<Config>,
    state: State,
    audit: Arc<Audit>,
    throttle: Throttle,
    /// Argon2 takes 19 MiB for each hash, so a burst of sign-ins takes turns.
    hashing: Mutex<()>,
}

impl Access {
    pub fn new(config: Arc<Config>, state: State, audit: Arc<Audit>) -> Self {
        Self { throttle: Throttle::new(&config.auth), config, state, audit, hashing: Mutex::default() }
    }
}

/// 256 random bits, which is why a fast hash is enough to store one.
fn new_secret() -> String {
    random_id() + &random_id()
}

fn hash_secret(secret: &str) -> Vec<u8> {
    digest(&SHA256, secret.as_bytes()).as_ref().to_vec()
}

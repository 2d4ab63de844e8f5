//! `tarn user`, `tarn group` and `tarn token`

use std::time::Duration;

use clap::{Args, Subcommand};
use humantime_serde::re::humantime::parse_duration;

use super::pair;
use super::terminal::{Listing, list, note, say};
use crate::access::{AccountChange, Identity, Kind};
use crate::actor::{Actor, Role, User};
use crate::app::App;
use crate::datasets::count;
use crate::error::{Error, Result};

const OPERATOR: &Actor = &Actor::Operator;

#[derive(Args)]
pub struct Listed {
    #[arg(long, value_enum, default_value_t)]
    pub format: Listing,
}

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a user, and print a one-time link for setting their password
    Add {
        name: String,
        #[arg(long)]
        role: Role,
    },
    /// Print a one-time link for setting a new password
    Reset { name: String },
    /// Change a user's role or attributes
    Set {
        name: String,
        #[arg(long)]
        role: Option<Role>,
        /// For row filters. An empty value removes it
        #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
        attribute: Vec<(String, String)>,
        /// Let them sign in through the identity provider, which knows them by this subject
        #[arg(long, value_name = "SUBJECT")]
        identity: Option<String>,
    },
    /// End a user's sign-ins and tokens, and allow no more
    Disable { name: String },
    /// Let a disabled user sign in again
    Enable { name: String },
    /// Hand everything that a user owns to another
    Transfer {
        name: String,
        #[arg(long, value_name = "USER")]
        to: String,
    },
    /// List the users
    List(Listed),
}

#[derive(Subcommand)]
pub enum GroupCommand {
    /// Create a group if it does not exist, and add users to it
    Add { group: String, users: Vec<String> },
    /// Take users out of a group
    Remove {
        group: String,
        #[arg(required = true)]
        users: Vec<String>,
    },
    /// Delete a group and its grants
    Delete { group: String },
    /// List the groups
    List(Listed),
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new API token for a user
    Create {
        user: String,
        /// What the token is for
        #[arg(long, default_value = "Command line")]
        name: String,
        /// How long it lasts, as in 30d [default: the setting auth.token_lifetime]
        #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
        expires: Option<Duration>,
        /// Let it work only at /mcp, with this agent's tools and allowed tables
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
    },
    /// List a user's tokens
    List {
        user: String,
        #[command(flatten)]
        listed: Listed,
    },
    /// Revoke a token, by the id that `list` shows
    Revoke { id: i64 },
}

fn print_link(app: &App, user: &User) -> Result<()> {
    let path = app.access.password_link(OPERATOR, user.id)?;
    note(&format!("{} ({}) can set a password at this one-time link:", user.name, user.role));
    say(&(app.config.base_url() + &path));
    Ok(())
}

impl UserCommand {
    pub fn run(self, app: &App) -> Result<()> {
        let access = &app.access;
        let change =
            |name: &str, change| access.change_account(OPERATOR, access.user(name)?.id, &change).map(drop);
        match self {
            Self::Add { name, role } => print_link(app, &access.add_user(OPERATOR, &name, role)?),
            Self::Reset { name } => print_link(app, &access.user(&name)?),
            Self::Set { name, role, attribute, identity } => {
                if let Some(subject) = identity {
                    if app.sso.label().is_none() {
                        return Err(Error::invalid("--identity needs the setting `oidc.issuer`."));
                    }
                    access.link_identity(
                        OPERATOR,
                        access.user(&name)?.id,
                        &Identity::key(&app.config.oidc.issuer, &subject),
                    )?;
                }
                let mut attributes = access.account(OPERATOR, access.user(&name)?.id)?.attributes;
                attributes.extend(attribute);
                attributes.retain(|_, value| !value.is_empty());
                change(&name, AccountChange { role, attributes: Some(attributes), disabled: None })
            }
            Self::Disable { name } => {
                change(&name, AccountChange { disabled: Some(true), ..Default::default() })
            }
            Self::Enable { name } => {
                change(&name, AccountChange { disabled: Some(false), ..Default::default() })
            }
            Self::Transfer { name, to } => {
                let moved = access.transfer(OPERATOR, access.user(&name)?.id, access.user(&to)?.id);
                moved.map(|moved| {
                    say(&format!("{to} now owns {} from {name}.", count(moved as u64, "object")))
                })
            }
            Self::List(Listed { format }) => list(
                &access.accounts(OPERATOR)?,
                &["name", "role", "disabled", "groups", "attributes"],
                format,
            ),
        }
    }
}

impl GroupCommand {
    pub fn run(self, app: &App) -> Result<()> {
        let (access, groups) = (&app.access, app.access.groups(OPERATOR)?);
        let id = |name: &str| {
            let found = groups.iter().find(|group| group.name.eq_ignore_ascii_case(name));
            found.map(|group| group.id).ok_or_else(|| Error::not_found(format!("The group {name}")))
        };
        match self {
            Self::Add { group, users } => {
                let id = id(&group).or_else(|_| access.add_group(OPERATOR, &group).map(|group| group.id))?;
                access.change_members(OPERATOR, id, &users, &[]).map(drop)
            }
            Self::Remove { group, users } => {
                access.change_members(OPERATOR, id(&group)?, &[], &users).map(drop)
            }
            Self::Delete { group } => access.delete_group(OPERATOR, id(&group)?),
            Self::List(Listed { format }) => list(&groups, &["name", "members"], format),
        }
    }
}

impl TokenCommand {
    pub fn run(self, app: &App) -> Result<()> {
        let access = &app.access;
        match self {
            Self::Create { user, name, expires, agent } => {
                let holder = access.user(&user)?;
                let find =
                    |name: String| app.library.named(&Actor::User(holder.clone()), &[Kind::Agent], &name);
                let agent = agent.map(find).transpose()?.map(|agent| agent.id);
                access.create_token(OPERATOR, holder.id, &name, expires, agent).map(|token| say(&token))
            }
            Self::List { user, listed } => list(
                &access.tokens(OPERATOR, access.user(&user)?.id)?,
                &["id", "name", "agent", "expires_at", "last_used_at"],
                listed.format,
            ),
            Self::Revoke { id } => access.revoke_token(OPERATOR, id),
        }
    }
}

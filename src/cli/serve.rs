//! `tarn serve`

use std::net::TcpListener;
use std::sync::Arc;

use clap::Args;

use super::terminal::{run_job, say};
use crate::actor::Actor;
use crate::app::App;
use crate::config::Config;
use crate::demo::Demo;
use crate::error::{Code, Error, Result};

#[derive(Args, Default)]
pub struct Serve {
    /// The address to listen on [default: 127.0.0.1:7878]
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Option<String>,
    /// Load the demo tables that are not there yet
    #[arg(long)]
    demo: bool,
}

impl Serve {
    pub fn run(self, app: &Arc<App>) -> Result<()> {
        let dir = &app.state.dir;
        let _only_server = dir.try_lock("server")?.ok_or_else(|| {
            Error::new(Code::Conflict, format!("Another Tarn server is using {}.", dir.root().display()))
                .with_hint("Stop it, or give this one its own --data.")
        })?;
        let tls = crate::http::tls_config(&app.config.tls)?;
        let listener = TcpListener::bind(&app.config.listen).map_err(|cause| {
            Error::new(Code::InvalidConfig, format!("Cannot listen on {}: {cause}.", app.config.listen))
                .with_hint("Choose another address, as in `tarn serve --listen 127.0.0.1:7879`.")
        })?;
        app.jobs.recover()?;
        if self.demo {
            run_job(app, &Actor::Operator, Demo)?;
        }

        let address = listener.local_addr()?.to_string();
        let url = Config { listen: address.clone(), ..Config::clone(&app.config) }.base_url();
        let mut greeting = format!(
            "Tarn is listening on {}://{address}\nData is in {}",
            app.config.scheme(),
            dir.root().display()
        );
        if let Some(path) = app.access.setup_link()? {
            greeting += &format!("\n\nOpen this one-time link to create the admin:\n\n  {url}{path}");
        }
        say(&greeting);
        let vault = app.vault.clone();
        // Aside, since deriving the key is slow on purpose.
        std::thread::spawn(move || {
            vault
                .check()
                .inspect_err(|error| tracing::warn!("{error} {}", error.hint.as_deref().unwrap_or_default()))
        });
        let _upkeep = crate::upkeep::start(app.clone())?;
        crate::clock::start(app)?;
        crate::http::serve(app.clone(), listener, tls)
    }
}

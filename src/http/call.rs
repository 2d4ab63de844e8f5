//! Runs a handler's blocking work on another thread, as the signed-in user.

use std::future::{Ready, ready};
use std::sync::{Arc, LazyLock};

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpMessage, HttpRequest, HttpResponse, web};
use serde::Serialize;
use tokio::runtime::{Builder, Runtime};

use crate::actor::{Actor, User};
use crate::app::App;
use crate::engine::STACK_SIZE;
use crate::error::{Error, Result};
use crate::jobs::Job;
use crate::progress::Progress;

/// Not actix's own pool, whose stacks are too small for deeply nested SQL.
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_current_thread();
    builder
        .thread_name("request")
        .thread_stack_size(STACK_SIZE)
        .build()
        .expect("a runtime without drivers builds")
});

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let span = tracing::Span::current();
    THREADS.spawn_blocking(move || span.in_scope(work)).await.map_err(Error::internal)?
}

/// What a signed-in request works with. Dropping it, as a closed connection does, cancels that work.
pub struct Call(Arc<Caller>);

pub struct Caller {
    pub app: Arc<App>,
    pub user: User,
    pub actor: Actor,
    pub progress: Arc<Progress>,
}

impl FromRequest for Call {
    type Error = Error;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let caller = || {
            let (app, actor) =
                (request.app_data::<web::Data<App>>()?, request.extensions().get::<Actor>()?.clone());
            Some(Caller {
                app: Arc::clone(app),
                user: actor.user()?.clone(),
                actor,
                progress: Arc::default(),
            })
        };
        ready(caller().map(|caller| Self(Arc::new(caller))).ok_or_else(super::auth::not_signed_in))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.0.progress.cancel();
    }
}

impl std::ops::Deref for Call {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

impl Call {
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Caller) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let caller = self.0.clone();
        blocking(move || work(&caller)).await
    }

    /// For work that reports through a channel of its own.
    pub fn start(&self, work: impl FnOnce(&Caller) + Send + 'static) {
        let caller = self.0.clone();
        THREADS.spawn_blocking(move || work(&caller));
    }

    pub async fn json<T: Serialize>(
        &self,
        work: impl FnOnce(&Caller) -> Result<T> + Send + 'static,
    ) -> Result<HttpResponse> {
        let body = self.run(|caller| Ok(serde_json::to_vec(&work(caller)?)?)).await?;
        Ok(HttpResponse::Ok().content_type("application/json").body(body))
    }

    pub async fn done(
        &self,
        work: impl FnOnce(&Caller) -> Result<()> + Send + 'static,
    ) -> Result<HttpResponse> {
        self.run(work).await.map(|()| HttpResponse::NoContent().finish())
    }

    /// Answers with the new run, which goes on after the request.
    pub async fn submit<J: Job>(
        &self,
        job: impl FnOnce(&Caller) -> Result<J> + Send + 'static,
    ) -> Result<HttpResponse> {
        let run = self.run(|c| c.app.jobs.run(&c.actor, c.app.jobs.submit(&c.actor, job(c)?)?.id)).await?;
        Ok(HttpResponse::Accepted().json(run))
    }
}

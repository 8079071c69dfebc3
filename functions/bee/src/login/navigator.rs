//! Makes a login's requests, one at a time, and each in its host's turn and within its limits.

use std::time::Duration;

use bytes::Bytes;
use honeybee_core::{Batch, Entry, Error, Failure, Hop, Host, Result, Step, Timestamp, media_type};
use honeybee_extract::{Document, FormPage};
use honeybee_net::browsing::Login;
use url::{Position, Url};

use crate::download::{Downloader, End};
use crate::host_leases::{Answer, HostLeases, Return};
use crate::memory::Memory;
use crate::policy::login_page::Landing;
use crate::policy::robots;
use crate::policy::throttle::{Health, Throttle};

/// A login that would have to wait longer than this for its first request is put off.
const MAX_FIRST_WAIT: Duration = Duration::from_secs(60);

/// Why a login did not end with a session.
#[derive(derive_more::From)]
pub enum Stop {
    #[from]
    Failed(Failure),
    /// It was put off, through no fault of the site.
    Later(Timestamp),
    #[from]
    Hive(Error),
}

pub struct Navigator<'a> {
    step: &'a Step,
    downloader: &'a Downloader,
    memory: &'a Memory,
    /// Its start URL says which of the user's headers a request carries.
    entry: Entry,
    leases: HostLeases<'a>,
    /// It holds one host at a time, so it waits for no one who waits for it.
    turn: Option<(Host, Throttle)>,
    has_begun: bool,
}

impl<'a> Navigator<'a> {
    pub fn new(
        step: &'a Step,
        downloader: &'a Downloader,
        login: &Url,
        batch: &Batch,
        memory: &'a Memory,
    ) -> Result<Self> {
        let layout = step.layout()?;
        let origin = layout.origin(login);
        let entry = batch.entries.iter().min_by_key(|entry| entry.home.origin != origin);
        Ok(Self {
            step,
            downloader,
            memory,
            entry: entry.ok_or_else(|| step.damaged("a batch is empty"))?.clone(),
            leases: HostLeases::new(step, &downloader.spec, layout, batch).staying_awake(),
            turn: None,
            has_begun: false,
        })
    }

    /// Follows the redirects from `hop`. `from` is the page that led to it, and `body` its form's.
    pub async fn go(
        &mut self,
        mut hop: Hop,
        from: Option<&Url>,
        body: Option<Bytes>,
    ) -> Result<Landing, Stop> {
        let (hive, downloader) = (&self.step.hive, self.downloader);
        loop {
            downloader.credentials.pass(&mut self.entry, hop.url());
            let request = downloader.login_request(&self.entry, &hop, from, body.as_ref());
            let throttle = self.await_turn(hop.url()).await?;
            let started = hive.now();
            throttle.start(started);
            let fetched = downloader.login_response(request, &hop).await?;
            throttle.end(fetched.signal, started, hive.now());
            self.has_begun = true;
            let shown = match fetched.end {
                End::Done(shown) => shown,
                End::Redirected(next) => {
                    hop = next;
                    continue;
                }
                End::Failed(failure) => return Err(failure.into()),
                End::Stopped | End::Deferred | End::Lacking(_) => {
                    return Err(Stop::Later(hive.now()));
                }
            };
            let content_type = shown.content_type.as_deref();
            let is_text =
                content_type.and_then(media_type::essence).as_deref() == Some("text/plain");
            return Ok(Landing {
                page: FormPage::read(&Document::new(hop.url(), content_type, &shown.body)),
                text: is_text.then(|| String::from_utf8_lossy(&shown.body).into_owned()),
                status: shown.status,
                is_redirected: hop.request.is_plain_get() && hop.redirects > 0,
                private: hop.may_be_private && fetched.private,
                url: hop.request.url,
            });
        }
    }

    /// Has a browser fill in the form at `hop`.
    pub async fn log_in_by_browser(
        &mut self,
        hop: &Hop,
        values: &[(String, String)],
    ) -> Result<Login, Stop> {
        let (hive, downloader, entry) = (&self.step.hive, self.downloader, self.entry.clone());
        let throttle = self.await_turn(hop.url()).await?;
        let started = hive.now();
        throttle.start(started);
        let fetched = downloader.browser_login(&entry, hop, values).await?;
        throttle.end(fetched.signal, started, hive.now());
        match fetched.end {
            End::Done(login) => Ok(login),
            End::Failed(failure) => Err(failure.into()),
            _ => Err(Stop::Later(hive.now())),
        }
    }

    /// Returns when a request for `url` may start.
    pub async fn await_turn(&mut self, url: &Url) -> Result<&mut Throttle, Stop> {
        let (hive, host) = (&self.step.hive, Host::of(url));
        if self.turn.as_ref().is_some_and(|(held, _)| *held != host) {
            self.leave().await?;
        }
        let turn = match self.turn.take() {
            Some(turn) => turn,
            None => self.lease(host).await?,
        };
        let (_, throttle) = self.turn.insert(turn);
        let robots = self.memory.robots(&url[..Position::AfterPort]);
        if let Some(delay) = robots::crawl_delay(robots, self.downloader.spec.robots) {
            throttle.slow_to(delay * u32::from(self.step.layout()?.split), Timestamp::EPOCH);
        }
        if let Some(failure) = throttle.dead(hive.now()) {
            return Err(Failure { is_transient: true, ..failure }.into());
        }
        let wait = throttle.state.ready_at.since(hive.now());
        if wait > MAX_FIRST_WAIT && !self.has_begun {
            return Err(Stop::Later(throttle.state.ready_at));
        }
        tokio::time::sleep(wait).await;
        Ok(throttle)
    }

    async fn lease(&self, host: Host) -> Result<(Host, Throttle)> {
        loop {
            if let Some((host, Answer::Granted { limits, state })) =
                self.leases.ask(vec![host.clone()]).await?.pop()
            {
                return Ok((host, Throttle::new(limits, state, Health::default())));
            }
            tokio::time::sleep(self.step.slice() / 10).await;
        }
    }

    /// Ends the turn at the host that it holds.
    pub async fn leave(&mut self) -> Result<()> {
        let Some((host, throttle)) = self.turn.take() else { return Ok(()) };
        let returned = Return { host, state: throttle.state, wants_more: false };
        self.leases.give_back(vec![returned]).await.map(drop)
    }
}

//! One page in its tab: decides when it has settled, acts on it, and takes its DOM.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::{BoxFuture, OptionFuture};
use futures::{FutureExt, StreamExt};
use honeybee_core::{Failure, Reason};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};
use url::Url;

use super::acts::{Acted, Acts};
use super::cdp::Error;
use super::frames;
use super::progress::{Leaving, Progress, failed};
use super::relay::Relay;
use super::resource::{self, Resource};
use super::tab::{self, Session, Tab, WORLD};
use crate::browsing::{Login, Rendered};
use crate::transport::Render;

/// With no request under way, a page has settled once its DOM has not changed for this long,
const QUIET: Duration = Duration::from_millis(500);
/// or has not stopped changing for this long, as a clock does not.
const RESTLESS: Duration = Duration::from_secs(3);
/// The shares of the caller's time after which a page is taken as it is, and then given up.
const SHARE_TO_WAIT: f64 = 0.8;
const SHARE_TO_ANSWER: f64 = 0.95;
/// Chromium paints no more than this in one picture.
const MAX_SCREENSHOT_PIXELS: f64 = 16_384.0;
/// How soon to ask again after a document was replaced under one of our scripts.
const RETRY: Duration = Duration::from_millis(50);

pub(super) struct Visit<'a> {
    pub url: &'a Url,
    pub page: &'a Resource,
    pub relay: &'a Relay<'a>,
    pub render: &'a Render,
    /// When the caller began to wait.
    pub started: Instant,
    pub max_bytes: u64,
}

pub(super) enum Ending {
    Dom {
        text: String,
        media_type: &'static str,
    },
    /// The page sent the browser elsewhere.
    Left(Url),
}

/// What our scripts return.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Report {
    Ready,
    BadSelector,
    Html(String),
    Xhtml(String),
    Unparsed,
    Unmatched,
    TooLarge,
    Gone,
    #[serde(untagged)]
    Acted(Acted),
}

type Script<'a> = Option<BoxFuture<'a, Result<Report, Failure>>>;

impl Visit<'_> {
    pub async fn run(&self, tab: &mut Tab) -> Result<(Ending, Rendered), Failure> {
        let seeding = self
            .prepare(&tab.session)
            .await
            .map_err(|error| tab::failure(&tab.session.browser, error))?;
        let mut acts = Acts::new(&self.render.browsing);
        let ending = self.watch(tab, &mut acts, &seeding).await?;
        // Under `--wait-for`, the user has said what the page must have.
        acts.rendered.requests_failed =
            self.render.wait_for.is_none() && self.relay.has_unanswered();
        if let (Some(Login::Accepted(_)), Some(status)) =
            (&acts.rendered.login, self.relay.login_refusal())
        {
            acts.rendered.login = Some(Login::Rejected(format!("HTTP {status}")));
        }
        if self.render.browsing.actions.screenshot && matches!(ending, Ending::Dom { .. }) {
            let picture = screenshot(&tab.session)
                .await
                .map_err(|error| tab::failure(&tab.session.browser, error))?;
            acts.rendered.screenshot = Some(picture);
        }
        Ok((ending, acts.rendered))
    }

    /// Returns the script that gives the first document its storage.
    async fn prepare(&self, session: &Session) -> Result<Value, Error> {
        let browsing = &self.render.browsing;
        if let Some(agent) = self.relay.user_agent() {
            session.tell("Emulation.setUserAgentOverride", json!({"userAgent": agent}));
        }
        // What the tab has in its memory, it would not ask for.
        session.tell("Network.setCacheDisabled", json!({"cacheDisabled": browsing.keeps_requests}));
        let source =
            format!("{{ {}\nmain({}); }}", include_str!("seed.js"), json!(browsing.storage));
        session
            .call(
                "Page.addScriptToEvaluateOnNewDocument",
                json!({"source": source, "worldName": WORLD}),
            )
            .await
    }

    async fn watch(
        &self,
        Tab { session, events, .. }: &mut Tab,
        acts: &mut Acts<'_>,
        seeding: &Value,
    ) -> Result<Ending, Failure> {
        let session = &*session;
        let is_login = !self.render.browsing.login.is_empty();
        let leaving = if is_login { Leaving::Followed } else { Leaving::Ends };
        let mut progress = Progress::new(session, self.relay, self.page, leaving);
        let mut navigation = self.navigate(session).boxed().fuse();
        // `wait.js` runs only while no other script does.
        let (mut waiting, mut working): (Script, Script) = (None, None);
        let (mut selector, mut seeding, mut is_late) =
            (self.render.wait_for.as_deref(), Some(seeding), false);
        let [wait_until, answer_by] = [SHARE_TO_WAIT, SHARE_TO_ANSWER]
            .map(|share| self.started + self.render.timeout.mul_f64(share));
        loop {
            if let Some(script) = seeding.take_if(|_| progress.is_shown) {
                session.tell("Page.removeScriptToEvaluateOnNewDocument", script.clone());
            }
            // A request sends the quiet time back to zero.
            if working.is_some()
                || !progress.is_shown
                || !(progress.is_idle() || selector.is_some())
            {
                waiting = None;
            } else if waiting.is_none() {
                let options = json!({"selector": selector, "quietMs": QUIET.as_millis(), "restlessMs": RESTLESS.as_millis()});
                waiting = Some(ask(session, self.relay, include_str!("wait.js"), options).boxed());
            }
            let report = tokio::select! {
                // The clocks come first, so that no flood of events can stop them; and events
                // before reports, because one that was sent earlier may overrule a report.
                biased;
                () = sleep_until(answer_by) => return Err(self.unanswered(progress.is_shown)),
                () = sleep_until(wait_until), if progress.is_shown && !is_late => {
                    is_late = true;
                    acts.give_up();
                    Report::Ready
                }
                event = events.recv() => {
                    match progress.handle(&event.ok_or_else(|| session.browser.failure())?)? {
                        Some(url) => return Ok(Ending::Left(url)),
                        None => continue,
                    }
                }
                Some(()) = progress.relayed.next() => continue,
                Err(failure) = &mut navigation => return Err(failure),
                Some(report) = OptionFuture::from(waiting.as_mut()) => report?,
                Some(report) = OptionFuture::from(working.as_mut()) => report?,
            };
            (waiting, working) = (None, None);
            match report {
                // The page may have changed since it was ready.
                Report::Unparsed | Report::Unmatched if !is_late => continue,
                Report::Acted(acted) => {
                    acts.note(acted);
                    selector = None;
                    if acts.next().is_some() || self.render.browsing.actions.screenshot {
                        continue;
                    }
                }
                report => {
                    if let Some(ending) = self.conclude(report)? {
                        return Ok(ending);
                    }
                }
            }
            let (script, options) = match acts.next() {
                Some(act) => {
                    progress.leaving = if is_login { Leaving::Followed } else { Leaving::Refused };
                    act
                }
                None => (
                    include_str!("snapshot.js"),
                    json!({"selector": selector, "url": progress.address, "maxBytes": self.max_bytes}),
                ),
            };
            working = Some(ask(session, self.relay, script, options).boxed());
        }
    }

    async fn navigate(&self, session: &Session) -> Result<(), Failure> {
        let navigated = session.call::<Value>("Page.navigate", json!({"url": self.url})).await;
        match navigated.map_err(|error| tab::failure(&session.browser, error))?["errorText"]
            .as_str()
        {
            Some(why) => Err(failed(format!("the browser would not show it: {why}"))),
            None => Ok(()),
        }
    }

    /// `None` if the DOM is now to be taken.
    fn conclude(&self, report: Report) -> Result<Option<Ending>, Failure> {
        let selector = self.render.wait_for.as_deref().unwrap_or_default();
        let dom = |text, media_type| Ok(Some(Ending::Dom { text, media_type }));
        let timeout = self.render.timeout;
        match report {
            Report::Ready | Report::Acted(_) => Ok(None),
            Report::Html(text) => dom(text, resource::HTML),
            Report::Xhtml(text) => dom(text, resource::XHTML),
            Report::BadSelector => Err(failed(format!(
                "Chromium does not take --wait-for {selector:?} as a CSS selector"
            ))),
            Report::Unmatched => Err(failed(format!(
                "nothing matched --wait-for {selector:?} within --timeout {timeout:?}"
            ))),
            Report::Unparsed => Err(Failure::new(
                Reason::Timeout,
                format!("its scripts did not load within --timeout {timeout:?}; see also --rate"),
            )),
            Report::TooLarge => Err(resource::too_large(self.max_bytes)),
            Report::Gone => Err(failed("a script left the page for one that has no http URL")),
        }
    }

    fn unanswered(&self, is_shown: bool) -> Failure {
        let timeout = self.render.timeout;
        if is_shown {
            return failed(format!("its scripts still kept the tab busy at --timeout {timeout:?}"));
        }
        // The fault is this machine's, and a `Timeout` would count against the host.
        let failure = failed(format!("the browser did not show it within --timeout {timeout:?}"));
        Failure { is_transient: true, ..failure }
    }
}

/// Runs one of our scripts, on whichever document stays long enough for it to end.
async fn ask(
    session: &Session,
    relay: &Relay<'_>,
    script: &str,
    options: Value,
) -> Result<Report, Failure> {
    loop {
        if relay.has_foreign_frames()
            && let Err(Error::Refused(why)) = frames::copy_all(session).await
        {
            tracing::debug!(why, "a frame went while it was copied");
        }
        match session.run(script, options.clone()).await {
            Ok(report) => return Ok(report),
            Err(Error::Closed) => return Err(session.browser.failure()),
            Err(Error::Refused(why)) => tracing::debug!(why, "a script of ours did not end"),
        }
        sleep(RETRY).await;
    }
}

/// A PNG of the whole page.
async fn screenshot(session: &Session) -> Result<Vec<u8>, Error> {
    let metrics: Value = session.call("Page.getLayoutMetrics", json!({})).await?;
    let [width, height] = ["width", "height"].map(|side| {
        metrics["cssContentSize"][side]
            .as_f64()
            .unwrap_or_default()
            .clamp(1.0, MAX_SCREENSHOT_PIXELS)
    });
    let clip = json!({"x": 0, "y": 0, "width": width.min(MAX_SCREENSHOT_PIXELS / 4.0), "height": height, "scale": 1});
    let picture: Value = session
        .call("Page.captureScreenshot", json!({"clip": clip, "captureBeyondViewport": true}))
        .await?;
    BASE64_STANDARD
        .decode(picture["data"].as_str().unwrap_or_default())
        .map_err(|cause| Error::Refused(cause.to_string()))
}

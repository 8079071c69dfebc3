//! `--login`: gives a lane its job's session before each batch, and logs in if that is due.
//!
//! A login happens only between batches. A lane that waits for another's therefore holds no host,
//! and the requests of one step all belong to one session.

mod navigator;

use honeybee_core::login::Login;
use honeybee_core::{
    Batch, Error, Failure, Hop, Payload, Reason, Request, Result, Section, Segment, Spec, Step,
    Timestamp, keys,
};
use http::Method;
use serde::{Deserialize, Serialize};
use url::Url;

use self::navigator::{Navigator, Stop};
use crate::download::{Downloader, Resources};
use crate::memory::Memory;
use crate::policy::login::{self as policy, Next};
use crate::policy::login_page::LoginPage;

/// What a login leaves for all lanes, under `secrets/`.
#[derive(Serialize, Deserialize)]
struct Session {
    page: LoginPage,
    cookies: Vec<cookie_store::Cookie<'static>>,
}

/// What becomes of a lane's batch.
pub enum Access {
    /// It is fetched. The lane's memory has the newest session, if the job has a login.
    Open,
    Wait(Timestamp),
    Denied(Failure),
}

pub async fn ensure(
    resources: &Resources,
    step: &Step,
    spec: &Spec,
    batch: &Batch,
    memory: &mut Memory,
) -> Result<Access> {
    let Some(url) = &spec.login else { return Ok(Access::Open) };
    let (hive, mut login) = (&step.hive, step.job.login.clone());
    let mut next =
        policy::next(&login, memory.refused_session(), step.job.has_no_page(), hive.now());
    loop {
        match next {
            Next::Use(section) => {
                if memory.session_number() != Some(login.sessions) {
                    let Session { page, cookies } = section.read(hive).await?;
                    memory.begin_session(login.sessions, page, cookies);
                }
                memory.login = login;
                return Ok(Access::Open);
            }
            Next::Wait(until) => return Ok(Access::Wait(until)),
            Next::Fail(failure) if login.failure.is_some() => return Ok(Access::Denied(failure)),
            Next::LogIn if is_ours(step, &login) => {
                let attempt = attempt(resources, step, spec, url, batch, memory).await;
                if let Some(until) = settle(step, spec, attempt).await? {
                    return Ok(Access::Wait(until));
                }
            }
            Next::LogIn | Next::Fail(_) => {}
        }
        (next, login) = claim(step, memory.refused_session()).await?;
    }
}

fn is_ours(step: &Step, login: &Login) -> bool {
    login.holder == Some((step.lane_id, step.token))
}

/// Decides by the job as it is now. Of all the lanes that would log in, one write wins.
async fn claim(step: &Step, refused: Option<u32>) -> Result<(Next, Login)> {
    let hive = &step.hive;
    hive.transact(|| async {
        let mut job = step.current_job().await?;
        let (before, now) = (job.login.clone(), hive.now());
        if let Some((lane, token)) = before.holder.filter(|_| !is_ours(step, &before)) {
            let lease = hive.lane(&job.id, lane).await?.step_state.lease;
            if lease.is_some_and(|lease| lease.token == token && lease.until > now) {
                return Ok((vec![], (Next::Wait(now + hive.settings.patience / 4), before)));
            }
        }
        let next = policy::next(&before, refused, job.has_no_page(), now);
        match &next {
            Next::LogIn => {
                (job.login.session, job.login.holder) = (None, Some((step.lane_id, step.token)));
            }
            Next::Fail(failure) => job.login.failure = Some(failure.clone()),
            Next::Use(_) | Next::Wait(_) => {}
        }
        let writes = Vec::from_iter((job.login != before).then(|| job.put(hive)));
        Ok((writes, (next, job.value.login)))
    })
    .await
}

/// Logs in from a jar that has only the user's own cookies. Returns where the session is.
async fn attempt(
    resources: &Resources,
    step: &Step,
    spec: &Spec,
    url: &Url,
    batch: &Batch,
    memory: &Memory,
) -> Result<Section, Stop> {
    let hive = &step.hive;
    let secrets = spec.read_secrets(hive).await?;
    let values = secrets.login.clone();
    let downloader =
        Downloader::new(resources, step, spec.clone(), secrets, batch, &Memory::default()).await?;
    let mut navigator = Navigator::new(step, &downloader, url, batch, memory)?;
    let out_of_time = async {
        let Some(deadline) = step.deadline else { return std::future::pending().await };
        tokio::time::sleep(deadline.since(hive.now()) / 2).await;
    };
    let page = tokio::select! {
        biased;
        () = step.wind_down.cancelled() => Err(Stop::Later(hive.now())),
        () = out_of_time => Err(Failure::new(Reason::Timeout, "it took too long").into()),
        page = submit_form(step, &downloader, &mut navigator, url, &values) => page,
    };
    navigator.leave().await?;
    let session = Session { page: page?, cookies: downloader.cookies.all() };
    let key = format!("{}{}-session", keys::secrets(&step.job.id), step.name());
    Ok(Segment::single(hive, &step.job.id, key, &session).await?)
}

async fn submit_form(
    step: &Step,
    downloader: &Downloader,
    navigator: &mut Navigator<'_>,
    url: &Url,
    values: &[(String, String)],
) -> Result<LoginPage, Stop> {
    let before = navigator.go(Hop::first(Request::get(url.clone()), true), None, None).await?;
    let (page, action, form) = match LoginPage::fill_in(url, &before, values) {
        Err(_) if downloader.spec.render && LoginPage::may_be_scripted(url, &before, values) => {
            count_sending(step).await?;
            let hop = Hop::first(Request::get(before.url.clone()), before.private);
            let login = navigator.log_in_by_browser(&hop, values).await?;
            return Ok(LoginPage::after_browser(before.url, login, values)?);
        }
        filled => filled?,
    };
    let cookies_before = downloader.cookies.pairs();

    navigator.await_turn(&action).await?;
    count_sending(step).await?;
    // The values stay out of the hop, which is made to be stored and logged.
    let post = Payload {
        method: Method::POST,
        content_type: Some(form.content_type),
        body: String::new(),
    };
    let hop = Hop::first(Request::new(action.clone(), post), before.private);
    let after = navigator.go(hop, Some(&before.url), Some(form.body.into())).await?;

    page.judge([&before, &after], [&cookies_before, &downloader.cookies.pairs()], values)?;
    Ok(page)
}

/// It comes first, so that workers who die waiting for the answer cannot send a password without end.
async fn count_sending(step: &Step) -> Result<()> {
    let sent = step.current_job().await?.login.sent + 1;
    if update(step, |login| login.sent = sent).await? { Ok(()) } else { Err(Error::LeaseLost) }
}

/// Records how an attempt ended, and ends this step's turn. Returns until when its batch must wait.
async fn settle(
    step: &Step,
    spec: &Spec,
    attempt: Result<Section, Stop>,
) -> Result<Option<Timestamp>> {
    let (attempt, now) = match attempt {
        Err(Stop::Hive(error)) => return Err(error),
        attempt => (attempt, step.hive.now()),
    };
    update(step, |login| {
        login.holder = None;
        match &attempt {
            Ok(session) => policy::accept(login, session.clone(), now),
            Err(Stop::Failed(failure)) => policy::fail(login, failure.clone(), spec.retries, now),
            Err(Stop::Later(until)) => login.not_before = *until,
            Err(Stop::Hive(_)) => {}
        }
    })
    .await?;
    Ok(if let Err(Stop::Later(until)) = attempt { Some(until) } else { None })
}

/// Changes the login if it is this step's turn at it. Returns whether it was.
async fn update(step: &Step, change: impl Fn(&mut Login)) -> Result<bool> {
    let decide = || async {
        let mut job = step.current_job().await?;
        if !is_ours(step, &job.login) {
            return Ok((vec![], false));
        }
        change(&mut job.login);
        Ok((vec![job.put(&step.hive)], true))
    };
    step.hive.transact(decide).await
}

/// Tells the other lanes at once that the step's session has opened a URL which had been sent back.
/// `seen` is the login as the step found it.
pub async fn note_proof(step: &Step, seen: &mut Login) -> Result<()> {
    let session = seen.sessions;
    if seen.proven >= session {
        return Ok(());
    }
    policy::prove(seen, session);
    let decide = || async {
        let mut job = step.current_job().await?;
        let is_news = job.login.proven < session;
        policy::prove(&mut job.login, session);
        Ok((Vec::from_iter(is_news.then(|| job.put(&step.hive))), ()))
    };
    step.hive.coordinate(decide).await
}

//! A tab in a browser context of its own. It may show several pages of one job, one after another.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use honeybee_core::{Failure, Reason};
use http::header::CONTENT_DISPOSITION;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::timeout;

use super::browser::Browser;
use super::cdp::{Error, Event};
use super::resource::Resource;
use crate::browsing::BrowserCookie;
use crate::headers::text;

/// A browser that takes longer to open or close a tab has hung, and is killed.
const PATIENCE: Duration = Duration::from_secs(60);
/// Our scripts see the page's DOM, but none of what its scripts have redefined.
pub(super) const WORLD: &str = "honeybee";
/// The functions that our scripts share.
const TREES: &str = include_str!("trees.js");

pub(super) struct Tab {
    pub session: Session,
    pub events: mpsc::UnboundedReceiver<Event>,
    /// How many pages it has shown.
    pub pages: u32,
    context: Context,
}

/// The means of speaking to a tab.
pub(super) struct Session {
    pub browser: Arc<Browser>,
    /// The id of the main frame, which is also the tab's.
    pub frame: String,
    id: String,
}

/// Dropping it ends its tab and all that the tab started, hung or not.
struct Context {
    browser: Arc<Browser>,
    id: Value,
    place: Option<OwnedSemaphorePermit>,
}

impl Tab {
    /// `place` is kept until the tab has closed.
    pub async fn open(browser: Arc<Browser>, place: OwnedSemaphorePermit) -> Result<Self, Failure> {
        // In a task, because a caller that gave up half way would leave a context with no owner.
        let opening = tokio::spawn(async move {
            let created = in_time(&browser, Self::create(browser.clone(), place)).await;
            created.map_err(|error| failure(&browser, error))
        });
        opening.await.map_err(|cause| Failure::new(Reason::Render, cause.to_string()))?
    }

    async fn create(browser: Arc<Browser>, place: OwnedSemaphorePermit) -> Result<Self, Error> {
        let call = |method, params| browser.cdp.call::<Value>(None, method, params);
        let id = call("Target.createBrowserContext", json!({})).await?["browserContextId"].take();
        let context = Context { browser: browser.clone(), id, place: Some(place) };
        let downloads = json!({"behavior": "deny", "browserContextId": context.id});
        call("Browser.setDownloadBehavior", downloads).await?;
        let blank = json!({"url": "about:blank", "browserContextId": context.id});
        let target = call("Target.createTarget", blank).await?["targetId"].take();
        let attach = json!({"targetId": target, "flatten": true});
        let session = call("Target.attachToTarget", attach).await?["sessionId"].take();

        let text = |id: Value| id.as_str().unwrap_or_default().to_owned();
        let session = Session { browser: browser.clone(), frame: text(target), id: text(session) };
        let events = browser.cdp.listen(&session.id);
        let stay = json!({"source": include_str!("stay.js"), "worldName": WORLD});
        let setup = [
            ("Inspector.enable", json!({})),
            ("Page.enable", json!({})),
            ("Page.addScriptToEvaluateOnNewDocument", stay),
            ("Fetch.enable", json!({})),
            // Only its events are wanted, and not copies of the bodies.
            ("Network.enable", json!({"maxTotalBufferSize": 1, "maxPostDataSize": 1})),
        ];
        let calls = setup.map(|(method, params)| session.call::<IgnoredAny>(method, params));
        futures::future::try_join_all(calls).await?;
        Ok(Self { session, events, pages: 0, context })
    }

    /// Swaps the place that it has among the open tabs.
    pub fn set_place(&mut self, place: Option<OwnedSemaphorePermit>) {
        self.context.place = place;
    }

    /// Gives it these cookies and no others.
    pub async fn set_cookies(&self, cookies: &[BrowserCookie]) -> Result<(), Error> {
        self.session.call::<IgnoredAny>("Network.clearBrowserCookies", json!({})).await?;
        // One by one, since the browser refuses some, and would then take none.
        let set = cookies
            .iter()
            .map(|it| self.session.call::<IgnoredAny>("Network.setCookie", json!(it)));
        futures::future::join_all(set).await;
        Ok(())
    }

    pub async fn cookies(&self) -> Result<Vec<BrowserCookie>, Error> {
        #[derive(Deserialize)]
        struct Jar {
            cookies: Vec<BrowserCookie>,
        }
        let context = json!({"browserContextId": self.context.id});
        Ok(self.session.browser.cdp.call::<Jar>(None, "Storage.getCookies", context).await?.cookies)
    }

    /// Leaves its page, and forgets what that stored at `origin`.
    pub async fn clear(&mut self, origin: &str) -> Result<(), Error> {
        let Self { session, events, .. } = self;
        let cleared = async {
            session.call::<IgnoredAny>("Page.navigate", json!({"url": "about:blank"})).await?;
            let stored =
                json!({"origin": origin, "storageTypes": "local_storage,indexeddb,cache_storage"});
            session.call::<IgnoredAny>("Storage.clearDataForOrigin", stored).await
        };
        let left = async {
            loop {
                let event = events.recv().await.ok_or(Error::Closed)?;
                let params = event.params::<Value>().unwrap_or_default();
                match event.method.as_str() {
                    "Page.frameNavigated"
                        if params["frame"]["url"] == "about:blank"
                            && params["frame"]["id"] == session.frame =>
                    {
                        return Ok(());
                    }
                    "Fetch.requestPaused" => {
                        session.abort(params["requestId"].as_str().unwrap_or_default())
                    }
                    "Page.javascriptDialogOpening" => {
                        session.tell("Page.handleJavaScriptDialog", json!({"accept": true}))
                    }
                    "Inspector.targetCrashed" => {
                        return Err(Error::Refused("its tab crashed".into()));
                    }
                    _ => {}
                }
            }
        };
        futures::try_join!(cleared, left).map(drop)
    }
}

impl Session {
    pub async fn call<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, Error> {
        self.browser.cdp.call(Some(&self.id), method, params).await
    }

    pub fn tell(&self, method: &str, params: Value) {
        self.browser.cdp.tell(&self.id, method, params);
    }

    /// Calls the `main` of one of our scripts. That is refused if the document is replaced first.
    pub async fn run<T: DeserializeOwned>(
        &self,
        script: &str,
        argument: Value,
    ) -> Result<T, Error> {
        self.run_in(&json!(self.frame), script, argument).await
    }

    /// The context in which our scripts see a frame.
    pub async fn world(&self, frame: &Value) -> Result<Value, Error> {
        let world = json!({"frameId": frame, "worldName": WORLD});
        Ok(self.call::<Value>("Page.createIsolatedWorld", world).await?["executionContextId"]
            .take())
    }

    pub async fn run_in<T: DeserializeOwned>(
        &self,
        frame: &Value,
        script: &str,
        argument: Value,
    ) -> Result<T, Error> {
        #[derive(Deserialize)]
        struct Returned<T> {
            result: Object<T>,
        }
        #[derive(Deserialize)]
        struct Object<T> {
            value: T,
        }
        let call = json!({
            "executionContextId": self.world(frame).await?,
            "functionDeclaration": format!("argument => {{ {TREES}\n{script}\nreturn main(argument); }}"),
            "arguments": [{"value": argument}],
            "awaitPromise": true,
            "returnByValue": true,
        });
        Ok(self.call::<Returned<T>>("Runtime.callFunctionOn", call).await?.result.value)
    }

    /// Answers a paused request.
    pub fn fulfil(&self, request: &str, resource: &Resource) {
        // A page that is marked for saving is still to be shown.
        let headers = resource.headers.iter().filter(|(name, _)| *name != CONTENT_DISPOSITION);
        let mut headers: Vec<Value> = headers
            .map(|(name, value)| json!({"name": name.as_str(), "value": text(value.as_bytes())}))
            .collect();
        // A frame of `mailto:` would start a program.
        headers.push(json!({"name": "content-security-policy", "value": "frame-src http: https:"}));
        let mut answer = json!({
            "requestId": request,
            "responseCode": resource.status.as_u16(),
            "responsePhrase": resource.status.canonical_reason().unwrap_or("Unknown"),
            "responseHeaders": headers,
        });
        answer["body"] = BASE64_STANDARD.encode(&resource.body).into();
        self.tell("Fetch.fulfillRequest", answer);
    }

    /// Fails a paused request. A navigation that fails this way leaves the page as it is.
    pub fn abort(&self, request: &str) {
        self.tell("Fetch.failRequest", json!({"requestId": request, "errorReason": "Aborted"}));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let (browser, place) = (self.browser.clone(), self.place.take());
        let context = json!({"browserContextId": self.id});
        let Ok(runtime) = Handle::try_current() else { return };
        runtime.spawn(async move {
            let disposed =
                browser.cdp.call::<IgnoredAny>(None, "Target.disposeBrowserContext", context);
            if let Err(error) = in_time(&browser, disposed).await {
                tracing::debug!(%error, "could not close a tab");
            }
            browser.forget_complaints();
            drop(place);
        });
    }
}

async fn in_time<T>(
    browser: &Browser,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    timeout(PATIENCE, work).await.unwrap_or_else(|_| {
        browser.kill();
        Err(Error::Closed)
    })
}

pub(super) fn failure(browser: &Browser, error: Error) -> Failure {
    match error {
        Error::Closed => browser.failure(),
        Error::Refused(why) => Failure::new(Reason::Render, format!("the browser failed: {why}")),
    }
}

//! The wiring of the private-address guard. Its decision is tested beside it, as a pure function.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use honeybee_bee::Bee;
use honeybee_core::failure::Failure;
use honeybee_core::message::Event;
use honeybee_core::outcome::Reason;
use honeybee_core::settings::{PrivateAddresses, Settings};
use honeybee_core::step::{Invocation, Stage, handle};
use honeybee_local::LocalHive;
use honeybee_net::{HttpClient, Request, Response, Route, Transport};
use honeybee_register::service::{Attachments, submit};
use honeybee_register::{JobRequest, Register};
use serde_json::json;

use crate::support::{Reply, Sandbox, Site};

async fn send(
    web: &HttpClient,
    url: &str,
    allow_private: bool,
    proxy: Option<&str>,
) -> Result<bool, Reason> {
    let route =
        Arc::new(Route { proxy: proxy.map(|url| url.parse().unwrap()), ..Route::default() });
    let request = Request::get(url.parse().unwrap(), Default::default(), allow_private, route);
    web.send(request).await.map(|response| response.private).map_err(|failure| failure.reason)
}

#[tokio::test]
async fn a_guarded_request_never_reaches_loopback_however_it_is_spelt() {
    let (site, web) = (Site::new(|_| Reply::text("inner")), HttpClient::new(&Settings::local()));
    let spelt = |host| site.url("/").replace("127.0.0.1", host);
    for host in
        ["127.0.0.1", "localhost", "a.localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]
    {
        // The connection that this leaves open must not serve the guarded request.
        assert_eq!(send(&web, &spelt("localhost"), true, None).await, Ok(true));
        assert_eq!(
            send(&web, &spelt(host), false, None).await,
            Err(Reason::PrivateAddress),
            "{host}"
        );
        let through_proxy = send(&web, &spelt(host), false, Some(&site.url(""))).await;
        assert_eq!(through_proxy, Err(Reason::PrivateAddress), "{host}");
    }
    assert_eq!(site.hits().len(), 6);
}

#[tokio::test]
async fn a_stack_refuses_a_private_proxy() {
    let (proxy, web) = (Site::bare(|_| Reply::text("inner")), HttpClient::new(&Settings::stack()));
    for address in [
        proxy.url(""),
        proxy.url("").replace("127.0.0.1", "localhost"),
        format!("socks5h://{}", proxy.host()),
    ] {
        assert_eq!(
            send(&web, &proxy.url("/"), true, Some(&address)).await,
            Err(Reason::PrivateAddress)
        );
    }
    assert!(proxy.hits().is_empty());
}

/// Makes no connection. `public.test` and `private.test` each link and redirect to `inner.test`,
/// and this remembers the paths there that were allowed to be private.
#[derive(Default)]
struct Pages(Mutex<Vec<String>>);

#[async_trait]
impl Transport for Pages {
    async fn send(&self, Request { url, allow_private, .. }: Request) -> Result<Response, Failure> {
        let (host, mut headers) = (url.host_str().unwrap(), http::HeaderMap::new());
        if host == "inner.test" && allow_private {
            self.0.lock().unwrap().push(url.path().to_owned());
        }
        headers.insert("content-type", "text/html".parse().unwrap());
        headers.insert("location", format!("http://inner.test/hop-{host}").parse().unwrap());
        let page = format!("<a href=/go>.</a><a href=http://inner.test/link-{host}>.</a>");
        let page = if host == "inner.test" { String::new() } else { page };
        let status = if url.path() == "/go" { 302 } else { 200 }.try_into().unwrap();
        let body = futures::stream::iter([Ok(page.into())]).boxed();
        Ok(Response { rendered: None, status, headers, private: host != "public.test", body })
    }
}

async fn allowed_to_be_private(private_addresses: PrivateAddresses) -> String {
    let (sandbox, pages) = (Sandbox::new(), Arc::new(Pages::default()));
    let local = LocalHive::open(&sandbox.path("hive")).unwrap();
    let settings = Settings { private_addresses, ..Settings::local() };
    let bee = Bee::with_transport(&settings, pages.clone());
    let hive = local.hive(settings);
    let urls = ["http://public.test/", "http://private.test/", "http://inner.test/typed"];
    let job = json!({"kind": "crawl", "urls": urls, "scope": "any", "robots": "ignore", "store": "none", "rate": 0, "lanes": 1});
    let id = submit(&hive, JobRequest::from_json(job).unwrap(), Attachments::default())
        .await
        .unwrap()
        .id;

    let stages: [&dyn Stage; 3] = [&Register, &bee, &honeybee_post_process::PostProcess];
    while !hive.job(&id).await.unwrap().unwrap().has_ended() {
        for message in hive
            .lanes(&id)
            .await
            .unwrap()
            .iter()
            .filter_map(|(number, lane)| lane.message(&id, *number))
        {
            let stage =
                stages[Event::ALL.iter().position(|&event| event == message.event).unwrap()];
            let delivery =
                hive.queue.receive(message.event, Duration::from_secs(60)).await.unwrap();
            if let Some(delivery) = delivery {
                handle(&hive, stage, &delivery, &Invocation::default()).await.unwrap();
            }
        }
    }
    let mut paths = pages.0.lock().unwrap().clone();
    paths.sort();
    paths.join(" ")
}

#[tokio::test]
async fn a_public_page_cannot_lead_to_a_private_address() {
    assert_eq!(allowed_to_be_private(PrivateAddresses::Never).await, "");
    let given = "/hop-private.test /link-private.test /typed";
    assert_eq!(allowed_to_be_private(PrivateAddresses::WhenGiven).await, given);
    let all = "/hop-private.test /hop-public.test /link-private.test /link-public.test /typed";
    assert_eq!(allowed_to_be_private(PrivateAddresses::Always).await, all);
}

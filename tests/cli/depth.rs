//! `--depth` counts the shortest way to a page, whichever way is found first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::support::{Hit, Reply, Sandbox, Site, eventually};

/// `/c` is three links away by `/a`, and two by any `/short`, so `/d` is within three and `/e` is not.
fn page(hit: &Hit) -> Reply {
    match hit.path.as_str() {
        "/" => Reply::links((0..6).map(|n| format!("/short{n}")).chain(["/a".to_owned()])),
        "/a" => Reply::links(["/b"]),
        "/b" => Reply::links(["/c"]),
        "/c" => Reply::links(["/d"]),
        "/d" => Reply::links(["/e"]),
        _ => Reply::links(["/c", &hit.path]),
    }
}

#[track_caller]
fn assert_reached_d_only(site: &Site) {
    let last: Vec<_> =
        site.paths().into_iter().filter(|path| ["/c", "/d", "/e"].contains(&&**path)).collect();
    assert_eq!(last, ["/c", "/d"]);
}

#[test]
fn a_shorter_way_that_retry_finds_counts() {
    let site = Site::new(|hit| match hit.path.starts_with("/short") && hit.nth == 1 {
        true => Reply::status(500),
        false => page(hit),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0 --retries 0 --depth 3", site.url("/")), 0);
    assert!(!site.paths().contains(&"/d".to_owned()));
    sandbox.run("retry", 0);
    assert_reached_d_only(&site);
}

#[test]
fn a_shorter_way_through_a_slow_page_of_another_lane_counts() {
    let c_is_fetched = Arc::new(AtomicBool::new(false));
    let seen = c_is_fetched.clone();
    let site = Site::new(move |hit| {
        seen.fetch_or(hit.path == "/c", SeqCst);
        if hit.path.starts_with("/short") { Reply::status(404) } else { page(hit) }
    });
    let c = site.url("/c");
    let shortcut = move |_: &Hit| {
        eventually("the long way is done", || c_is_fetched.load(SeqCst));
        Reply::links([&c])
    };
    let slow = in_another_lane(&site, shortcut);
    let sandbox = Sandbox::new();
    let starts = format!("{} {}", site.url("/"), slow.url("/"));
    sandbox.run(&format!("crawl {starts} --rate 0 --scope any --depth 3 --timeout 600"), 0);
    assert!(sandbox.records().contains_key(&site.url("/e")));
    assert_eq!(site.paths().iter().filter(|path| *path == "/c").count(), 1);
}

fn in_another_lane(
    site: &Site,
    route: impl Fn(&Hit) -> Reply + Clone + Send + Sync + 'static,
) -> Site {
    let layout = honeybee_core::urls::Layout { lanes: 16, split: 1, salt: 0 };
    let lane = |site: &Site| layout.lane(&site.url("/").parse().unwrap());
    std::iter::repeat_with(|| Site::new(route.clone()))
        .find(|other| lane(other) != lane(site))
        .unwrap()
}

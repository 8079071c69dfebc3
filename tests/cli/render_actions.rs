//! `--scroll`, `--click` and `--screenshot`, and what is read of a page's inner trees.

use serde_json::{Value, json};

use crate::render::{Desk, PATIENT, script};
use crate::support::{Reply, Site};

/// `more()` adds an item a window high, of which the server has `count`.
fn feed(count: usize, trigger: &'static str) -> Site {
    Site::new(move |hit| {
        match hit.path.as_str() {
        "/" => Reply::html(format!(
            "<!doctype html><ul></ul><button>More</button><script>
            let next = 0;
            const button = document.querySelector('button');
            async function more() {{
                const text = await (await fetch(`/item/${{next++}}`)).text();
                if (text) document.querySelector('ul').innerHTML += `<li style=height:100vh>${{text}}`;
                else button.remove();
            }}
            more();
            {trigger}</script>"
        )),
        _ => Reply::text(if hit.number() < count { "An item of the feed" } else { "" }),
    }
    })
}

fn get(desk: &Desk, site: &Site, flags: &str) -> Value {
    desk.spawn(&format!("get {} --store warc --rate 0 {flags} {PATIENT}", site.url("/"))).exits(0);
    desk.0.records().pop_first().unwrap().1
}

const ON_SCROLL: &str =
    "new IntersectionObserver(([it]) => it.isIntersecting && more()).observe(button)";

const ON_CLICK: &str = "button.onclick = () => {
    button.disabled = true;
    setTimeout(() => more().then(() => button.disabled = false), 700);
}";

fn acts_on_pages(desk: &Desk) {
    for (site, flags) in [(feed(4, ON_SCROLL), "--scroll"), (feed(4, ON_CLICK), "--click button")] {
        let record = get(desk, &site, &format!("--field items[]=li {flags} --screenshot"));
        assert_eq!(record["fields"]["items"].as_array().unwrap().len(), 4, "{flags}");
        assert!(record.get("more_to_load").is_none() && record["screenshot"].is_string());
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_feed_is_scrolled_or_clicked_to_its_end() {
    acts_on_pages(&Desk::new());
}

#[test]
#[ignore = "needs Chromium"]
fn a_portable_bee_acts_on_pages_too() {
    let desk = Desk::new();
    let _bee = desk.bee();
    acts_on_pages(&desk);
}

#[test]
#[ignore = "needs Chromium"]
fn an_endless_feed_and_a_dead_button_both_end() {
    let desk = Desk::new();
    let endless = feed(usize::MAX, ON_SCROLL);
    let output = desk.spawn(&format!("get {} --scroll 2 {PATIENT}", endless.url("/"))).exits(0);
    output.says("still loading more");
    assert_eq!(desk.0.records().pop_first().unwrap().1["more_to_load"], true);
    let record = get(&desk, &feed(4, ""), "--click button --field items[]=li");
    assert_eq!(record["fields"]["items"].as_array().unwrap().len(), 1);
    assert!(record.get("more_to_load").is_none());
}

#[test]
#[ignore = "needs Chromium"]
fn a_screenshot_has_the_whole_page_with_its_lazy_images() {
    let red =
        "<svg xmlns='http://www.w3.org/2000/svg'><rect width='99' height='99' fill='red'/></svg>";
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/" => Reply::html(
            "<!doctype html><body style=margin:0><div style=height:9000px></div>\
             <img loading=lazy src=/red width=99 height=99>",
        ),
        _ => Reply::ok("image/svg+xml", red),
    });
    let desk = Desk::new();
    get(&desk, &site, "--screenshot");
    let png = desk.0.command(&format!("cat {} --screenshot", site.url("/"))).output().unwrap();
    let picture = image::load_from_memory(&png.stdout).unwrap().into_rgb8();
    assert_eq!(picture.get_pixel(50, 9050).0, [255, 0, 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn fields_and_markdown_see_into_shadow_roots_and_frames() {
    let other_port = Site::new(|_| Reply::html("<p>Beside it"));
    let frames = format!("<iframe src={}></iframe><iframe src=/in/frame>", other_port.url("/"));
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/" => script(&format!(
            r#"document.body.innerHTML = "<x-by>Ann</x-by>{frames}";
            document.querySelector("x-by").attachShadow({{ mode: "open" }}).innerHTML =
                "<p class=by>Written by <slot></slot> in May.</p>";"#,
        )),
        _ => script("setTimeout(() => document.body.innerHTML = '<a href=on>Framed</a>', 900)"),
    });
    let flags = "--wait-for a --field by=.by --field on=a@href --content body";
    let record = get(&Desk::new(), &site, flags);
    assert_eq!(record["fields"], json!({"by": "Written by Ann in May.", "on": site.url("/in/on")}));
    let markdown = record["markdown"].as_str().unwrap();
    for text in ["Written by Ann in May.", "[Framed]", "Beside it"] {
        assert!(markdown.contains(text), "{markdown}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_whose_data_did_not_come_is_marked_and_each_route_is_its_own() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => script("fetch(`/${location.hash.split('=')[1]}`)"),
        "/busy" => Reply::status(429),
        _ => Reply::text(""),
    });
    let (desk, urls) = (Desk::new(), ["busy", "fine"].map(|id| site.url(format!("/#/p?id={id}"))));
    let get = format!("get '{}' --render --store none {PATIENT}", urls.join("' '"));
    desk.spawn(&get).exits(0).says("1 page may lack content");
    let marks = urls.map(|url| desk.0.records()[&url]["requests_failed"].clone());
    assert_eq!(marks, [json!(true), Value::Null]);
}

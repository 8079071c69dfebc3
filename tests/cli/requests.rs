//! Requests and responses that work in a browser or in curl.

use std::io::Write;
use std::sync::{Arc, Barrier};

use serde_json::json;

use crate::support::{Reply, Sandbox, Site};
use crate::{gzip, list};

#[test]
fn a_site_that_checks_accept_and_referer_is_fetched() {
    let other = Site::new(|_| Reply::text("elsewhere"));
    let elsewhere = other.url("/b.png");
    let site = Site::new(move |hit| {
        let accepts = |kind| hit.header("accept").unwrap().starts_with(kind);
        let page = format!("http://{}/page?key=1", hit.header("host").unwrap());
        match hit.path.as_str() {
            "/" => Reply::redirect("/page?key=1#top"),
            "/page?key=1" if accepts("text/html") => {
                Reply::html(format!("<img src=/a><img src={elsewhere}>"))
            }
            "/a" if accepts("image/") && hit.header("referer") == Some(&page) => Reply::text(""),
            _ => Reply::status(403),
        }
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl http://me:secret@{}/ --assets --rate 0", site.host()), 0);
    assert_eq!(sandbox.status()["counts"]["fetched"], 3);
    assert_eq!(site.hits()[0].header("referer"), None);
    let referrers: Vec<_> =
        other.all_hits().iter().map(|hit| hit.header("referer").map(String::from)).collect();
    assert_eq!(referrers, [None, Some(site.url("/"))]);
}

#[test]
fn a_compressed_file_keeps_its_own_coding_and_loses_any_other() {
    let archive = gzip(b"tar\0");
    let file = archive.clone();
    let site = Site::new(move |hit| {
        let coded =
            |kind, body: &[u8], coding| Reply::ok(kind, body).with("Content-Encoding", coding);
        match hit.path.as_str() {
            "/once.tar.gz" => coded("application/x-tar", &file, "gzip"),
            "/twice.tgz" => coded("application/gzip", &gzip(&file), "gzip"),
            "/both.gz" => coded("text/plain", &gzip(&file), "x-gzip, gzip"),
            "/typed" => coded("application/x-gzip", &file, "gzip"),
            "/named" => coded("application/octet-stream", &file, "gzip")
                .with("Content-Disposition", "attachment; filename=\"a.tar.gz\""),
            "/page.gz" => coded("text/html", &gzip(b"<p>"), "gzip"),
            "/untyped.tgz" => coded("text/html", &file, "gzip"),
            "/rare" => coded("text/plain", b"lz4", "lz4"),
            "/a.xz" => coded("application/x-tar", b"xz", "xz"),
            "/unknown" => coded("text/plain", b"xz", "xz"),
            _ => {
                let head =
                    "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: gzip, chunked";
                let head = format!("{head}\r\n\r\n{:x}\r\n", file.len());
                Reply::raw([head.as_bytes(), &file, b"\r\n0\r\n\r\n"].concat())
            }
        }
    });
    let packed = ["once.tar.gz", "twice.tgz", "both.gz", "typed", "named", "untyped.tgz"];
    let others = [("page.gz", &b"<p>"[..]), ("transfer", b"tar\0"), ("a.xz", b"xz")];
    let expected = packed.map(|name| (name, &archive[..])).into_iter().chain(others);
    let names = expected.clone().map(|(name, _)| name).chain(["unknown", "rare"]);
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", names.map(|name| site.url(format!("/{name}\n"))).collect::<String>());
    sandbox.run("get -i urls.txt -o out --rate 0", 1);
    assert_eq!(
        sandbox.files("out"),
        expected.map(|(name, body)| (name.into(), body.into())).collect()
    );
    for path in ["/unknown", "/rare"] {
        assert_eq!(sandbox.records()[&site.url(path)]["reason"], "decoding");
    }
}

#[test]
fn a_cookie_for_every_page_neither_overfills_the_header_nor_ends_the_login() {
    let site = Site::new(|hit| {
        let cookies = hit.header("cookie").unwrap();
        let has = |pair| cookies.split("; ").any(|sent| sent == pair);
        match hit.number() {
            0 => Reply::tree(hit, 400).with("Set-Cookie", "s=new").with("Set-Cookie", "in=1"),
            _ if cookies.len() > 8180 || has("s=old") || !has("s=new") || !has("in=1") => {
                Reply::status(400)
            }
            page => (0..8).fold(Reply::tree(hit, 400), |reply, nth| {
                reply.with("Set-Cookie", format!("seen{page}-{nth}={}", "x".repeat(60)))
            }),
        }
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0 --store none -H Cookie:s=old", site.url("/0")), 0);
    assert_eq!(sandbox.status()["counts"]["fetched"], 400);
}

#[test]
fn every_rule_that_names_the_agent_that_is_sent_holds() {
    for agent in ["--user-agent AI2Bot/1.0", "-H 'User-Agent: Mozilla/5.0 (compatible; AI2Bot)'"] {
        let site = Site::bare(|hit| match hit.path.as_str() {
            "/robots.txt" => Reply::text("User-agent: AI2Bot\nDisallow: /no"),
            "/" => Reply::links(["/no", "/meta", "/header", "/other"]),
            "/meta" => Reply::html("<meta name=ai2bot content=nofollow><a href=/m>.</a>"),
            "/header" => Reply::links(["/h"]).with("X-Robots-Tag", "AI2Bot: nofollow"),
            "/other" => Reply::links(["/yes"]).with("X-Robots-Tag", "AI: nofollow"),
            _ => Reply::html("").with("Refresh", "1 url='/next' and more"),
        });
        Sandbox::new().run(&format!("crawl {} --rate 0 {agent}", site.url("/")), 0);
        assert_eq!(site.paths(), ["/", "/header", "/meta", "/next", "/other", "/yes"]);
    }
}

#[test]
fn pages_that_stall_half_way_hold_up_no_other() {
    const PAGES: usize = 6;
    // No page ends until every one has sent more than the sockets between us could hold.
    let barrier = Arc::new(Barrier::new(PAGES));
    let site = Site::new(move |_| {
        let barrier = barrier.clone();
        Reply::status(200).with("Content-Type", "text/html").streaming(move |socket| {
            socket.write_all(b"<plaintext>")?;
            socket.write_all(&vec![b'.'; 16 << 20])?;
            barrier.wait();
            Ok(())
        })
    });
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", list(&site, PAGES));
    sandbox.run("get -i urls.txt --store none --rate 0 --per-host 6 --timeout 10m", 0);
    let counts = &sandbox.status()["counts"];
    assert_eq!(
        [&counts["bytes"], &counts["duplicates"]],
        [&json!(PAGES * (11 + (16 << 20))), &json!(5)]
    );
}

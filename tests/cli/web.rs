//! What real servers do, with a route for each misbehaviour.

use std::collections::BTreeSet;
use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, ZlibEncoder};
use serde_json::json;

use crate::gzip;
use crate::support::{Reply, Sandbox, Site, sha256};

#[test]
fn links_are_resolved_and_requested_as_a_browser_would() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links([
            "/go",
            "/svc?wsdl",
            "/i.php?/t/5/&do=f&amp;c=2",
            "/c/",
            "/c",
            " /a b/é\n",
        ]),
        "/go" => Reply::redirect("/forum/m/7/"),
        "/forum/m/7/" => {
            Reply::html("<base href=\"../../\"><a href=\"t/1/\"><!-- <a href=/no> -->")
        }
        "/forum/t/1/" => Reply::html("<META content=\"0;URL='/n'\" http-equiv=\"Refresh\">"),
        _ => Reply::html(""),
    });
    Sandbox::new().run(&format!("crawl {} --rate 0", site.url("/")), 0);
    let expected =
        "/ /a%20b/%C3%A9 /c /c/ /forum/m/7/ /forum/t/1/ /go /i.php?/t/5/&do=f&c=2 /n /svc?wsdl";
    assert_eq!(site.paths().join(" "), expected);
}

#[test]
fn redirects_carry_cookies_and_end() {
    let site = Site::new(|hit| match (hit.path.as_str(), hit.header("cookie")) {
        ("/", None) => Reply::redirect("/").with("Set-Cookie", "ok=1"),
        ("/", Some("ok=1")) => Reply::text("in"),
        ("/loop", _) => Reply::redirect("/loop"),
        ("/file", _) => Reply::redirect("file:///etc/passwd"),
        _ => Reply::status(302),
    });
    let sandbox = Sandbox::new();
    let urls = ["/", "/loop", "/file", "/nowhere"].map(|path| site.url(path));
    sandbox.run(&format!("get --rate 0 --store none {}", urls.join(" ")), 1);
    let records = sandbox.records();
    let reasons = urls.map(|url| records[&url]["reason"].clone());
    assert_eq!(json!(reasons), json!([null, "redirect", "redirect", "http_status"]));
    assert_eq!(site.hits().iter().filter(|hit| hit.path == "/loop").count(), 21);
}

#[test]
fn a_title_is_decoded_and_the_bytes_are_kept_as_sent() {
    let page = b"<meta charset=\"shift_jis\"><title>\x93\xfa\x96\x7b\x1b[2J</title>";
    let (site, sandbox) = (Site::new(move |_| Reply::html(page)), Sandbox::new());
    sandbox.run(&format!("crawl {}", site.url("/")), 0);
    assert_eq!(sandbox.records()[&site.url("/")]["title"], "日本\x1b[2J");
    assert_eq!(sandbox.run(&format!("cat {}", site.url("/")), 0).bytes, page);
    assert!(sandbox.run("results --format table", 0).stdout.contains(r"日本\u{1b}[2J"));
}

#[test]
fn malformed_headers_are_tolerated() {
    let replies: [&[u8]; 9] = [
        b"HTTP/1.1 200 OK\r\nBad Name: x\r\nno colon\r\nContent-Length: 2\r\n\r\nok",
        b"HTTP/1.1 200 OK\r\nX-Name : caf\xe9\r\nX-Fold: a\r\n b\r\nContent-Length: 2\r\n\r\nok",
        b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nok",
        b"HTTP/1.0 200\nContent-Type: text/plain; name=\xe9\n\nok",
        b"HTTP/1.1 200 \xe9\r\nContent-Encoding: UTF-8\r\nSet-Cookie: \xff=;;\r\n\r\nok",
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok",
        b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nok\r\n0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok and more",
        b"\r\nHTTP/1.1 200 OK\r\nX-Control: a\x01b\r\n: empty\r\nContent-Length: 2\r\n\r\nok",
    ];
    // A site for each, since a connection that has just been closed must not be found in a pool.
    let sites = replies.map(|reply| Site::new(move |_| Reply::raw(reply)));
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", sites.iter().map(|site| site.url("/\n")).collect::<String>());
    sandbox.run("get -i urls.txt --store warc --retries 0", 0);
    for site in &sites {
        assert_eq!(sandbox.run(&format!("cat {}", site.url("/")), 0).stdout, "ok");
    }
}

#[test]
fn a_body_that_breaks_off_is_retried_and_never_kept() {
    let site = Site::new(|hit| match (hit.path.as_str(), hit.nth) {
        ("/recovers", 2) => Reply::text("whole"),
        ("/chunked", _) => {
            Reply::raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n")
        }
        ("/gzip", _) => Reply::text(&gzip(&[7; 9000])[..30]).with("Content-Encoding", "gzip"),
        _ => Reply::raw(format!(
            "HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n{}",
            "x".repeat(400)
        )),
    });
    let sandbox = Sandbox::new();
    let urls = ["/recovers", "/short", "/chunked", "/gzip"].map(|path| site.url(path));
    sandbox.run(&format!("get -o out --retries 1 {}", urls.join(" ")), 1);
    assert_eq!(sandbox.files("out").into_values().collect::<Vec<_>>(), [b"whole"]);
    assert_eq!(sandbox.status()["counts"]["reasons"], json!({"truncated": 3}));
    assert!(sandbox.records().values().all(|record| record["attempts"] == 2));
}

#[test]
fn only_statuses_that_may_pass_are_retried() {
    let (site, sandbox) = (Site::new(|hit| Reply::status(hit.number() as u16)), Sandbox::new());
    let urls = [404, 408, 500, 501].map(|status| site.url(format!("/{status}")));
    sandbox.run(&format!("get --retries 1 {}", urls.join(" ")), 1);
    assert_eq!(site.paths(), ["/404", "/408", "/408", "/500", "/500", "/501"]);
    assert_eq!(sandbox.records()[&urls[2]]["status"], 500);
}

#[test]
fn every_content_coding_is_undone_in_every_store() {
    const BODY: &[u8] = b"hello";
    let deflated = |mut encoder: DeflateEncoder<Vec<u8>>| {
        encoder.write_all(BODY).and_then(|()| encoder.finish())
    };
    let zlib =
        |mut encoder: ZlibEncoder<Vec<u8>>| encoder.write_all(BODY).and_then(|()| encoder.finish());
    let brotli = b"\x0b\x02\x80hello\x03".to_vec();
    let bodies = [
        ("gzip", gzip(BODY)),
        ("X-GZIP", [gzip(b"he"), gzip(b"llo"), vec![0; 8]].concat()),
        ("deflate", zlib(ZlibEncoder::new(Vec::new(), Compression::fast())).unwrap()),
        ("deflate", deflated(DeflateEncoder::new(Vec::new(), Compression::fast())).unwrap()),
        ("br", brotli.clone()),
        ("zstd", b"\x28\xb5\x2f\xfd\x20\x05\x29\0\0hello".to_vec()),
        ("br, gzip", gzip(&brotli)),
        ("identity", BODY.to_vec()),
        ("gzip", b"this is not gzip at all".to_vec()),
    ];
    let site = Site::new(move |hit| {
        let (coding, body) = &bodies[hit.number()];
        Reply::ok("application/octet-stream", body.clone()).with("Content-Encoding", coding)
    });
    for store in ["files", "warc"] {
        let sandbox = Sandbox::new();
        sandbox.write("urls.txt", crate::list(&site, 9));
        sandbox.run(&format!("get -i urls.txt --rate 0 --store {store}"), 1);
        let mut records = sandbox.records();
        assert_eq!(records.remove(&site.url("/8")).unwrap()["reason"], "decoding");
        for (url, record) in records {
            assert_eq!(
                (&record["sha256"], &record["bytes"]),
                (&json!(sha256(BODY)), &json!(5)),
                "{url}"
            );
            assert_eq!(sandbox.run(&format!("cat {url}"), 0).bytes, BODY);
        }
    }
}

#[test]
fn connections_outlive_steps() {
    let site = Site::new(|hit| Reply::links([format!("/{}", hit.number() + 1)]));
    Sandbox::new().run(&format!("crawl {} --depth 9 --per-host 1 --rate 0", site.url("/0")), 0);
    let connections: BTreeSet<u16> = site.hits().iter().map(|hit| hit.connection).collect();
    assert_eq!(site.hits().len(), 10);
    assert!(connections.len() <= 2, "{connections:?}");
}

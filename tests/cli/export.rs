//! `export`, with warcio, wacz and pywb as witnesses. `tests/run` installs all three.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::gzip;
use crate::support::{Process, Reply, Sandbox, Site, eventually, sha256};

const CODING: &str = "Content-Encoding";
const PAGE: &str = "<title>Page</title>A page";

/// More than is read ahead, even when it is packed.
static LARGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    (0..150_000_u32).flat_map(|number| Sha256::digest(number.to_le_bytes())).collect()
});

fn site() -> Site {
    Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["/Page", "/page", "/old", "/a/é?b=2&a=1", "/large.bin", "/missing"]),
        "/Page" => Reply::html(gzip(PAGE.as_bytes())).with(CODING, "gzip"),
        "/old" => Reply::redirect("/new/"),
        "/large.bin" => Reply::ok("application/octet-stream", LARGE.clone()),
        "/missing" => Reply::status(404),
        path => Reply::html(format!("This is {path}")).with("Set-Cookie", "id=secret"),
    })
}

fn crawled(site: &Site, options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0 {options}", site.url("/")), 0);
    sandbox
}

pub fn tool(sandbox: &Sandbox, line: &str) -> Process {
    let words: Vec<&str> = line.split(' ').collect();
    Process::start(Command::new(words[0]).args(&words[1..]).current_dir(sandbox.path("")))
}

/// Its port is below those that the system hands out, so no other test takes it before it is used.
pub fn free_address() -> SocketAddr {
    static CALLS: AtomicU16 = AtomicU16::new(0);
    let first = (std::process::id() % 5000) as u16 + 100 * CALLS.fetch_add(1, Ordering::Relaxed);
    let mut ports = 20_000 + first..26_000;
    let listener = ports.find_map(|port| TcpListener::bind(("127.0.0.1", port)).ok());
    listener.unwrap().local_addr().unwrap()
}

fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    sandbox.files(folder).into_keys().collect()
}

#[test]
fn a_page_that_moved_into_its_folder_is_exported_there_once() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["/a", "/b", "/b/"]),
        path @ ("/a" | "/b") => Reply::redirect(format!("{path}/")),
        path => Reply::html(path),
    });
    let sandbox = crawled(&site, "");
    sandbox.run("export --format files -o out", 0);
    let names = names_in(&sandbox, &format!("out/{}", site.host().replace(':', "_")));
    assert_eq!(names, ["a/index.html", "b/index.html", "index.html"]);
}

#[test]
fn files_mirror_the_site_and_overwrite_nothing() {
    let site = site();
    let host = site.host().replace(':', "_");
    for options in ["--store warc", "-o kept"] {
        let sandbox = crawled(&site, options);
        sandbox.write(&format!("out/{host}/index.html"), "mine");
        sandbox.run("export --format files -o out", 0).says("Exported 6 bodies to out");
        let mut files = sandbox.files(&format!("out/{host}"));
        sandbox.run("export --format files -o out", 0);
        assert!(files == sandbox.files(&format!("out/{host}")), "a second export adds nothing");

        assert_eq!(files.remove("index.html").unwrap(), b"mine");
        assert_eq!(files["old.html"], b"This is /new/");
        assert_eq!(files.keys().filter(|name| name.eq_ignore_ascii_case("page.html")).count(), 1);
        let records = sandbox.records();
        let mut expected: Vec<_> = records.values().filter_map(|r| r["sha256"].as_str()).collect();
        let mut digests: Vec<_> = files.values().map(sha256).collect();
        expected.sort();
        digests.sort();
        assert_eq!(digests, expected);
    }
}

#[test]
#[ignore = "needs warcio"]
fn warcio_finds_in_a_warc_exactly_the_bodies_and_the_redirects() {
    let site = site();
    for options in ["--store warc", "-o kept"] {
        let sandbox = crawled(&site, options);
        sandbox.run("export -o new/site.warc.gz", 0);
        assert_eq!(names_in(&sandbox, "new"), ["site.warc.gz"]);
        let report = tool(&sandbox, "warcio check -v new/site.warc.gz").exits(0).stdout;
        assert_eq!(report.matches("digest pass").count(), 1 + 2 * 7, "{report}");

        let fields = "offset,warc-target-uri,http:status,http:location,http:set-cookie";
        let index = tool(&sandbox, &format!("warcio index -f {fields} new/site.warc.gz")).exits(0);
        assert!(!index.stdout.contains("secret"));
        let responses = index.stdout.lines().filter(|line| line.contains("http:status"));
        let lines = responses.map(|line| serde_json::from_str(line).unwrap());
        let by_url = |line: Value| (line["warc-target-uri"].as_str().unwrap().to_owned(), line);
        let responses: BTreeMap<String, Value> = lines.map(by_url).collect();
        assert_eq!(responses[&site.url("/old")]["http:location"], site.url("/new/"));
        let mut urls = sandbox.records().into_keys().collect::<Vec<_>>();
        urls.retain(|url| !url.ends_with("/missing"));
        assert!(urls.iter().all(|url| responses.contains_key(url)), "{responses:?}");
        for (path, body) in [("/Page", PAGE.into()), ("/large.bin", LARGE.clone())] {
            let offset = responses[&site.url(path)]["offset"].as_str().unwrap();
            let extract = format!("warcio extract --payload new/site.warc.gz {offset}");
            assert!(tool(&sandbox, &extract).exits(0).bytes == body, "{path}");
        }
    }
}

#[test]
#[ignore = "needs warcio"]
fn a_warc_that_is_not_named_gz_is_not_compressed() {
    let sandbox = crawled(&Site::tree(3), "");
    sandbox.run("export -o out/site.warc", 0);
    assert!(sandbox.files("out")["site.warc"].starts_with(b"WARC/1.1\r\n"));
    let report = tool(&sandbox, "warcio check -v out/site.warc").exits(0).stdout;
    assert_eq!(report.matches("digest pass").count(), 1 + 2 * 3, "{report}");
}

#[test]
#[ignore = "needs wacz and pywb"]
fn a_wacz_validates_and_pywb_replays_it_by_its_own_index() {
    const ODD_PATHS: [&str; 7] = [
        "/cf?CFID=1&CFTOKEN=2&x=1",
        "/asp?x=1&ASPSESSIONIDQQGGQGPG=ABCDEFGHIJKLMNOPQRSTUVWX",
        "/(S(0123456789abcdefghijklmn))/a.aspx",
        "/a%7Cb",
        "/x-gzip",
        "/identity,gzip",
        "/members",
    ];
    let odd = Site::new(|hit| {
        let text = format!("This is {}", hit.path);
        let (start, end) = text.as_bytes().split_at(4);
        match &hit.path[1..] {
            "members" => Reply::text([gzip(start), gzip(end)].concat()).with(CODING, "gzip"),
            name if name.ends_with("gzip") => Reply::text(gzip(text.as_bytes())).with(CODING, name),
            _ => Reply::text(text),
        }
    });
    let site = site();
    let sandbox = crawled(&site, &ODD_PATHS.map(|path| odd.url(path)).join(" "));
    sandbox.run("export -o site.wacz", 0);
    let report = tool(&sandbox, "wacz validate -f site.wacz").exits(0).stdout;
    assert!(report.contains("Validation succeeded"), "{report}");

    let mut zip = zip::ZipArchive::new(std::fs::File::open(sandbox.path("site.wacz")).unwrap());
    let pages =
        std::io::read_to_string(zip.as_mut().unwrap().by_name("pages/pages.jsonl").unwrap());
    let pages = pages.unwrap();
    assert!(pages.lines().count() == 6 && pages.contains(r#""title":"Page""#), "{pages}");

    tool(&sandbox, "wb-manager init site").exits(0);
    tool(&sandbox, "wb-manager add --unpack-wacz site site.wacz").exits(0);
    let address = free_address();
    let _pywb = tool(&sandbox, &format!("wayback --bind 127.0.0.1 --port {}", address.port()));
    eventually("pywb listens", || TcpStream::connect(address).is_ok());
    let requests = site.all_hits().len();
    let replay = |url: String| {
        let (mut socket, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
        write!(socket, "GET /site/2id_/{url} HTTP/1.0\r\n\r\n").unwrap();
        socket.read_to_string(&mut reply).unwrap();
        reply
    };
    let usual = ["/new/", "/a/%C3%A9?b=2&a=1"].map(|path| (&site, path));
    for (site, path) in usual.into_iter().chain(ODD_PATHS.map(|path| (&odd, path))) {
        let reply = replay(site.url(path));
        assert!(reply.ends_with(&format!("This is {path}")), "{path}: {reply}");
    }
    let redirect = replay(site.url("/old"));
    assert!(redirect.contains(" 302 ") && redirect.contains(&site.url("/new/")), "{redirect}");
    assert_eq!(site.all_hits().len(), requests);
}

#[test]
fn what_cannot_be_exported_is_refused_before_anything_is_written() {
    let sandbox = crawled(&Site::tree(2), "--store none");
    sandbox.write("out/taken", "mine");
    for format in ["files", "warc", "wacz", "markdown"] {
        let export =
            |path, why| sandbox.run(&format!("export --format {format} -o {path}"), 2).says(why);
        export("out/new", "ran with --store none");
        export("out/taken", "overwrites nothing");
        export("-", "only --format chunks");
    }
    sandbox.run("export -o out/new", 2).says("--format files");
    sandbox.run("export -o out/new.csv", 2).says("honeybee results -o out/new.csv");
    assert_eq!(sandbox.files("out"), [("taken".to_owned(), b"mine".to_vec())].into());
}

#[test]
fn a_damaged_body_leaves_no_archive_and_no_file_of_its_own() {
    let site = Site::new(|_| Reply::text(LARGE.clone()));
    for (options, folder) in [("--store warc", ".honeybee/packs"), ("-o kept", "kept")] {
        let sandbox = crawled(&site, options);
        let (name, mut bytes) = sandbox.files(folder).pop_first().unwrap();
        bytes[1 << 20] ^= 1;
        sandbox.write(&format!("{folder}/{name}"), bytes);
        sandbox.write("out/other", "");
        for format in ["warc", "wacz", "files"] {
            sandbox.run(&format!("export --format {format} -o out/new"), 1).says("is damaged");
            assert_eq!(names_in(&sandbox, "out"), ["other"]);
        }
    }
}

#[test]
fn a_job_with_no_bodies_makes_no_archive() {
    let (site, sandbox) = (Site::new(|_| Reply::status(404)), Sandbox::new());
    sandbox.run(&format!("crawl {}", site.url("/")), 1);
    sandbox.run("export --format warc -o out/site.warc.gz", 1).says("no bodies to export");
    assert!(names_in(&sandbox, "out").is_empty());
}

#[test]
#[ignore = "needs warcio, wacz and pywb"]
fn archives_keep_each_post_without_its_secrets_and_pywb_replays_it() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/moved" => Reply::status(307).with("Location", "/there"),
        _ => Reply::text(crate::posting::text(hit)),
    });
    let sandbox = Sandbox::new();
    sandbox.write("words", "oak\né & 100% \"x\"\n");
    tool(&sandbox, "wb-manager init site").exits(0);
    for (path, flags) in [
        ("/form?a=1", "--form q={q} --store warc"),
        ("/json", r#"--body {"q":"{q}","v":[1.0,true,null,{"q":2}]} --store files"#),
        ("/text", "--body 'find {q}' --method PUT --store warc"),
        ("/moved", "--form q={q} --store warc"),
    ] {
        let get = format!("get {} --var q=@words --rate 0 -H 'X-Key: hunter2'", site.url(path));
        sandbox.run(&format!("{get} {flags}"), 0);
        let name = &path[1..5];
        sandbox.run(&format!("export -o {name}.wacz"), 0);
        sandbox.run(&format!("export -o {name}.warc.gz"), 0);
        tool(&sandbox, &format!("warcio check {name}.warc.gz")).exits(0);
        tool(&sandbox, &format!("wacz validate -f {name}.wacz")).exits(0);
        tool(&sandbox, &format!("wb-manager add --unpack-wacz site {name}.wacz")).exits(0);
    }
    let mut archives = sandbox.files("");
    archives.retain(|name, _| name.ends_with(".warc.gz") && !name.starts_with("collections/"));
    assert!(archives.keys().any(|name| name.starts_with(".honeybee/packs/")));
    for (name, archive) in archives {
        let text =
            std::io::read_to_string(flate2::read::MultiGzDecoder::new(&archive[..])).unwrap();
        let count = |kind: &str| text.matches(&format!("WARC-Type: {kind}")).count();
        assert!(count("request") == count("response") && !text.contains("hunter2"), "{name}");
    }

    let address = free_address();
    let _pywb = tool(&sandbox, &format!("wayback --bind 127.0.0.1 --port {}", address.port()));
    eventually("pywb listens", || TcpStream::connect(address).is_ok());
    assert_eq!(site.hits().len(), 10);
    for hit in site.hits() {
        let (mut socket, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
        let (url, kind) = (site.url(&hit.path), hit.header("content-type").unwrap());
        let head = format!("Content-Type: {kind}\r\nContent-Length: {}", hit.body.len());
        write!(socket, "{} /site/2id_/{url} HTTP/1.0\r\n{head}\r\n\r\n", hit.method).unwrap();
        socket.write_all(&hit.body).and_then(|()| socket.read_to_string(&mut reply)).unwrap();
        let expected =
            if hit.path == "/moved" { " 307 ".into() } else { crate::posting::text(&hit) };
        assert!(reply.contains(&expected), "{expected}: {reply}");
    }
    assert_eq!(site.hits().len(), 10);
}

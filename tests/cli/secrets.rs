//! Headers, cookies and passwords go where they are meant to, and nowhere else.

use std::io::Read;

use crate::support::{Process, Reply, Sandbox, Site};

/// The content of every zstd frame or gzip member in a file, and the file itself.
pub fn unpacked(file: &[u8]) -> Vec<u8> {
    let mut all = file.to_vec();
    let _ = flate2::read::MultiGzDecoder::new(file).read_to_end(&mut all);
    for (at, _) in file.windows(4).enumerate().filter(|(_, magic)| magic == b"\x28\xb5\x2f\xfd") {
        let _ = zstd::Decoder::new(&file[at..]).unwrap().single_frame().read_to_end(&mut all);
    }
    all
}

#[test]
fn secrets_reach_their_own_origin_and_nothing_that_is_kept_or_printed() {
    let other = Site::new(|_| Reply::text("elsewhere"));
    let away = other.url("/landed").replace("127.0.0.1", "localhost");
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/" => Reply::links(["/out", "/in"]).with("Set-Cookie", "session=hunter2-set"),
        "/out" => Reply::redirect(&away),
        _ => Reply::status(403),
    });
    let sandbox = Sandbox::new();
    sandbox.write("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\thunter2-file\r\n");
    sandbox.write("urls.txt", format!("http://me:hunter2@{}/", site.host()));
    let mut crawl = sandbox.command(&format!(
        "crawl -i urls.txt --rate 0 --cookies cookies.txt --header 'X-Key: hunter2-all' \
         --header-for {} 'X-Own: hunter2-own' --header-for localhost 'X-Other: hunter2-other'",
        site.host()
    ));
    let crawl = Process::start(crawl.env("HONEYBEE_LOG", "debug")).exits(0);

    let inner = site.hits().into_iter().find(|hit| hit.path == "/in").unwrap();
    let names = ["authorization", "x-key", "x-own", "cookie", "x-other"];
    let cookies = "id=hunter2-file; session=hunter2-set";
    let expected = [
        Some("Basic bWU6aHVudGVyMg=="),
        Some("hunter2-all"),
        Some("hunter2-own"),
        Some(cookies),
        None,
    ];
    assert_eq!(names.map(|name| inner.header(name)), expected);
    assert_eq!(other.all_hits().len(), 2);
    for hit in other.all_hits() {
        assert_eq!(
            names.map(|name| hit.header(name)),
            [None, None, None, None, Some("hunter2-other")]
        );
    }

    let mut outputs = sandbox.files(".honeybee");
    outputs.insert("stderr".into(), crawl.stderr.into_bytes());
    for line in ["results", "status --json", "jobs --json"] {
        outputs.insert(line.into(), sandbox.run(line, 0).bytes);
    }
    let has_secret = |file: &[u8]| {
        let text = String::from_utf8_lossy(&unpacked(file)).into_owned();
        text.contains("hunter2") || text.contains("bWU6aHVudGVyMg")
    };
    let holders: Vec<&String> =
        outputs.iter().filter(|(_, file)| has_secret(file)).map(|(name, _)| name).collect();
    assert!(
        !holders.is_empty() && holders.iter().all(|name| name.starts_with("secrets/")),
        "{holders:?}"
    );
}

#[test]
fn credentials_for_several_origins_are_refused() {
    let (one, two) = (Site::new(|_| Reply::text("1")), Site::new(|_| Reply::text("2")));
    let (sandbox, urls) = (Sandbox::new(), format!("{} {}", one.url("/"), two.url("/")));
    sandbox.run(&format!("get {urls} --header 'Authorization: Bearer x'"), 2).says("--header-for");
    assert!(one.hits().is_empty());
    sandbox.run(&format!("get {urls} --header 'Accept-Language: de'"), 0);
    assert_eq!(two.hits()[0].header("accept-language"), Some("de"));
}

#[test]
fn a_proxy_gets_every_request_and_its_password_stays_out_of_errors() {
    let (site, proxy) =
        (Site::new(|_| Reply::text("direct")), Site::bare(|_| Reply::text("proxied")));
    let sandbox = Sandbox::new();
    let get = format!("get {} -o out --retries 0 --proxy http://me:hunter2@", site.url("/a"));
    sandbox.run(&format!("{get}{}", proxy.host()), 0);
    assert_eq!((site.hits().len(), proxy.paths()), (0, vec![site.url("/a")]));
    assert_eq!(proxy.hits()[0].header("proxy-authorization"), Some("Basic bWU6aHVudGVyMg=="));
    assert_eq!(sandbox.files("out")["a"], b"proxied");

    let broken = Site::bare(|_| Reply::raw("nonsense"));
    let failed = sandbox.run(&format!("{}{}", get.replace("/a", "/b"), broken.host()), 1);
    assert!(!(failed.stdout + &failed.stderr).contains("hunter2"));
}

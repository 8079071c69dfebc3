//! The options that users of wget and curl look for.

use std::time::{Duration, Instant, UNIX_EPOCH};

use crate::support::{Process, Reply, Sandbox, Site};

#[test]
fn a_file_takes_its_servers_name_and_time() {
    let site = Site::new(|hit| {
        let name = [
            "filename=\"../../.profile\"",
            "filename*=UTF-8''caf%C3%A9.bin",
            "",
            "filename=café.bin",
        ];
        let body = vec![hit.number() as u8; if hit.number() == 1 { 3 << 20 } else { 3 }];
        Reply::ok("application/octet-stream", body)
            .with("Content-Disposition", format!("attachment; {}", name[hit.number()]))
            .with("Last-Modified", "Sun, 09 Sep 2001 01:46:40 GMT")
    });
    let sandbox = Sandbox::new();
    let urls = [2, 0, 1, 3].map(|id| site.url(format!("/get?id={id}"))).join(" ");
    for _ in 0..2 {
        sandbox
            .run(&format!("get {urls} -o out --content-disposition --remote-time --per-host 1"), 0);
    }
    let names = Vec::from_iter(sandbox.files("out").into_keys());
    assert_eq!([&names[0], &names[2], &names[3]], ["_profile", "café.bin", "get"]);
    assert!(names.len() == 4 && names[1].starts_with("café-"), "{names:?}");
    for name in names {
        let modified = sandbox.path(&format!("out/{name}")).metadata().unwrap().modified().unwrap();
        assert_eq!(modified, UNIX_EPOCH + Duration::from_secs(1_000_000_000), "{name}");
    }
}

#[test]
fn the_limit_on_bytes_holds_across_hosts() {
    let sites = [(); 3].map(|()| Site::new(|_| Reply::text(vec![b'x'; 200_000])));
    let (sandbox, started) = (Sandbox::new(), Instant::now());
    let urls = sites.each_ref().map(|site| site.url("/a")).join(" ");
    sandbox.run(&format!("get {urls} --store none --limit-rate 200KB"), 0);
    assert!(started.elapsed() >= Duration::from_millis(2800));
}

#[test]
fn an_option_that_could_not_hold_is_refused() {
    let sandbox = Sandbox::new();
    for (line, complaint) in [
        ("get --limit-rate 10", "at least 1KB"),
        ("get --limit-rate 1MB --lanes 2", "one lane"),
        ("get --split 17", "between 1 and 16"),
        ("get --remote-time --store warc", "--store files"),
        ("get --min-size 2MB --max-size 1MB", "no body could pass"),
        ("get --netrc=absent", "could not read absent"),
        ("crawl --split 2", "use get"),
        ("crawl -o out --content-disposition", "use get"),
    ] {
        sandbox.run(&format!("{line} http://127.0.0.1:9/"), 2).says(complaint);
    }
}

#[test]
fn a_login_of_netrc_goes_to_its_own_host_alone() {
    let other = Site::at("127.0.0.2:0", |_| Reply::text("theirs"));
    let away = other.url("/away");
    let site =
        Site::new(
            move |hit| {
                if hit.path == "/moved" { Reply::redirect(&away) } else { Reply::text("ours") }
            },
        );
    let sandbox = Sandbox::new();
    sandbox.write(".netrc", "# mine\r\nmachine 127.0.0.1\r\n  login ada\r\n  password \"open sesame\"\r\ndefault login a password b\r\n");
    let own = site.url("/own").replace("//", "//me:too@");
    let mut get =
        sandbox.command(&format!("get --netrc {} {own} --store none", site.url("/moved")));
    Process::start(get.env("HOME", sandbox.path("")).env_remove("NETRC")).exits(0);
    let sent = |site: &Site, path: &str| {
        let hit = site.hits().into_iter().find(|hit| hit.path == path).unwrap();
        hit.header("authorization").map(str::to_owned)
    };
    assert_eq!(sent(&site, "/moved").as_deref(), Some("Basic YWRhOm9wZW4gc2VzYW1l"));
    assert_eq!(sent(&site, "/own").as_deref(), Some("Basic bWU6dG9v"));
    assert_eq!(sent(&other, "/away"), None);

    sandbox.write("bad", "machine a.test login ada pasword hunter2");
    let refused =
        sandbox.run(&format!("get --netrc=bad {}", site.url("/")), 2).says("machine HOST");
    assert!(!refused.stderr.contains("hunter2"));
}

#[test]
fn the_proxy_variables_are_read_only_when_asked_for() {
    let proxy = Site::bare(|_| Reply::text("proxied"));
    let [far, near] =
        ["127.0.0.2:0", "127.0.0.3:0"].map(|at| Site::at(at, |_| Reply::text("direct")));
    let sandbox = Sandbox::new();
    let get = |flags: &str, except: &str| {
        let mut get = sandbox.command(&format!(
            "get {} {} --store none {flags}",
            far.url("/"),
            near.url("/")
        ));
        get.env_clear().env("HTTP_PROXY", proxy.host()).env("no_proxy", except);
        Process::start(&mut get).exits(0);
        [&proxy, &far, &near].map(|site| site.hits().len())
    };
    assert_eq!(get("", ""), [0, 1, 1]);
    assert_eq!(get("--proxy env", ".example.com, 127.0.0.3/32"), [1, 1, 2]);
    assert_eq!(proxy.paths(), [far.url("/")]);
    assert_eq!(get("--proxy env", "*"), [1, 2, 3]);
}

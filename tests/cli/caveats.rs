//! A job that did not do what its user meant says so.

use serde_json::{Value, json};

use crate::list;
use crate::support::{Reply, Sandbox, Site, json_lines};

/// The count and URL of each caveat of one kind that the newest job has.
fn caveats(sandbox: &Sandbox, kind: &str) -> Vec<Value> {
    let status = sandbox.status();
    let all = status["caveats"].as_array().unwrap().iter();
    all.filter(|it| it["kind"] == kind).map(|it| json!([it["count"], it["url"]])).collect()
}

#[test]
fn a_job_whose_login_has_expired_says_where_its_urls_went() {
    let site = Site::new(|hit| match hit.path.as_str() {
        path if path.starts_with("/login") => Reply::links(["/login/help"]),
        path => Reply::redirect(format!("/login?next={path}")),
    });
    let (sandbox, login) = (Sandbox::new(), site.url("/login"));
    sandbox.write("urls.txt", list(&site, 6));
    let one = site.url("/account");
    for (command, urls) in
        [("get -i urls.txt", 6), (&format!("get {one}"), 1), (&format!("crawl {one}"), 1)]
    {
        sandbox.run(&format!("{command} --rate 0"), 0).says(&format!("That page is {login}\n"));
        assert_eq!(caveats(&sandbox, "redirected"), [json!([urls, login])]);
    }
    sandbox.run("broken", 0).says(&login);
}

#[test]
fn everyday_redirects_are_no_caveat() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/docs" => Reply::redirect("/docs/"),
        "/docs/" => Reply::links(["old", "1", "2"]),
        "/docs/old" => Reply::redirect("new"),
        "/docs/1" | "/docs/2" => Reply::redirect(format!("file?id={}", hit.number())),
        "/docs/new" => Reply::html("new"),
        path => Reply::ok("application/pdf", path),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0", site.url("/docs")), 0);
    assert_eq!(sandbox.status()["caveats"], json!([]));
}

#[test]
fn the_summary_names_statuses_and_advises_retry_only_for_what_may_pass() {
    let (site, sandbox) = (Site::new(|hit| Reply::status(hit.number() as u16)), Sandbox::new());
    let get = |paths: &[&str]| {
        let urls: Vec<String> = paths.iter().map(|path| site.url(path)).collect();
        sandbox.run(&format!("get {} --store none --retries 0 --rate 0", urls.join(" ")), 1)
    };
    let output = get(&["/403", "/b/404", "/a/404", "/200"]).says("--failed");
    let output =
        output.says(&format!("2 URLs got 404 Not Found. For example: {}", site.url("/a/404")));
    assert!(!output.stderr.contains("honeybee retry"));
    let expected = [json!([2, site.url("/a/404")]), json!([1, site.url("/403")])];
    assert_eq!(caveats(&sandbox, "failed"), expected);
    assert_eq!(json_lines(&sandbox.run("results --failed", 0).stdout).len(), 3);

    get(&["/400", "/401", "/402", "/403", "/404", "/405", "/500"]).says("honeybee retry");
    let failed = caveats(&sandbox, "failed");
    assert_eq!((failed.len(), &failed[5]), (6, &json!([2, null])));
}

#[test]
fn a_run_that_could_not_reach_the_site_does_not_say_that_nothing_changed() {
    let site = Site::new(|hit| if hit.nth == 1 { Reply::tree(hit, 4) } else { Reply::status(500) });
    let sandbox = Sandbox::new();
    let crawl = format!("crawl {} --rate 0 --retries 0 --name it --since it", site.url("/0"));
    sandbox.run(&crawl, 0);
    sandbox.run(&crawl, 1).says("4 pages of the earlier job could not be compared");
    assert_eq!(caveats(&sandbox, "not_compared"), [json!([4, null])]);
    sandbox.run("diff it~1 it", 0).says("4 pages of job");
}

#[test]
fn an_output_that_is_named_like_a_table_comes_with_the_command_for_one() {
    let (site, sandbox) = (Site::tree(2), Sandbox::new());
    let output = sandbox.run(&format!("crawl {} --rate 0 -o products.csv", site.url("/0")), 0);
    let advice = output.stderr.lines().find(|line| line.contains("For a table")).unwrap();
    let command = advice.split_once(": honeybee ").unwrap().1;
    sandbox.run(command, 0);
    let table = std::fs::read_to_string(sandbox.path(command.rsplit(' ').next().unwrap()));
    assert_eq!(table.unwrap().lines().count(), 1 + 2);
}

#[test]
fn private_addresses_are_counted_in_a_list_and_not_where_they_were_typed() {
    let (site, sandbox) = (Site::tree(0), Sandbox::new());
    sandbox.write("urls.txt", list(&site, 2));
    let get = format!("get {} -i urls.txt --store none", site.url("/typed"));
    sandbox.run(&get, 0).says("2 URLs of the list led to a private address");
    assert_eq!(caveats(&sandbox, "private"), [json!([2, null])]);
}

//! `--results` on a local hive. The simulation has its crashes, and `tests/stack` its buckets.

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Site};
use crate::tables::python;

/// The newest job's rows under `out` are those of `results`, as DuckDB reads both.
#[track_caller]
fn assert_same_rows(sandbox: &Sandbox, count: usize) {
    sandbox.run("results -o all.parquet", 0);
    let rows = |from: &str| {
        let sql = format!("SELECT to_json(t)::text FROM (FROM {from}) t ORDER BY url");
        python(sandbox, &format!("duckdb.sql({}).fetchall()", json!(sql)))
    };
    let job = &sandbox.status()["id"];
    let job = job.as_str().unwrap();
    let own = format!("(SELECT * EXCLUDE (day, job) FROM 'out/*/*/*.parquet' WHERE job = '{job}')");
    let written = rows(&own);
    assert_eq!((written.as_array().unwrap().len(), &written), (count, &rows("'all.parquet'")));
}

#[test]
#[ignore = "needs DuckDB"]
fn a_retry_and_a_higher_limit_leave_each_record_once_beside_other_jobs() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/1" if hit.nth == 1 => Reply::status(503),
        "/0" => Reply::links((1..6).map(|page| format!("/{page}"))),
        _ => Reply::html("<title>A page</title>"),
    });
    let sandbox = Sandbox::new();
    let crawl = format!("crawl {} --rate 0 --retries 0 --results out", site.url("/0"));
    let ran = sandbox.run(&format!("{crawl} --max-pages 3"), 0);
    let first = sandbox.status();
    let (id, day) = (first["id"].as_str().unwrap(), &first["created_at"].as_str().unwrap()[..10]);
    let folder = sandbox.path(&format!("out/day={day}/job={id}"));
    assert_eq!(first["results"], json!(folder));
    ran.says(&format!("results      {}", folder.display()));
    assert_eq!((&first["counts"]["failed"], &first["counts"]["skipped"]), (&json!(1), &json!(3)));
    assert_same_rows(&sandbox, 6);

    for again in ["retry", "resume --max-pages 100"] {
        sandbox.run(again, 0);
        assert_same_rows(&sandbox, 6);
    }
    assert_eq!(sandbox.status()["counts"]["fetched"], 6);

    sandbox.run(&crawl, 0);
    assert_same_rows(&sandbox, 6);
    sandbox.run(&format!("delete {id}"), 0);
    assert_eq!(python(&sandbox, "pq.read_table('out').num_rows"), 12);
}

#[test]
fn a_place_that_cannot_be_written_pauses_the_job_before_it_fetches() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    sandbox.write("out", "a file");
    sandbox.run(&format!("crawl {} --results out", site.url("/0")), 1).says("could not write");
    let status = sandbox.status();
    assert_eq!((&status["state"], &status["results"]), (&json!("paused"), &Value::Null));
    assert!(site.all_hits().is_empty());

    std::fs::remove_file(sandbox.path("out")).unwrap();
    sandbox.run("resume", 0).says("/out/day=");
}

#[test]
fn a_job_does_not_end_until_its_results_are_written() {
    let (site, sandbox) = (Site::tree(2), Sandbox::new());
    sandbox.write("job.toml", format!("urls = ['{}']\nresults = 'out'", site.url("/0")));
    sandbox.run("run job.toml --detach", 0);
    let day = format!("out/day={}", &sandbox.status()["created_at"].as_str().unwrap()[..10]);
    sandbox.write(&day, "in the way");
    sandbox.run(&format!("cancel {}", sandbox.status()["id"].as_str().unwrap()), 1);
    let status = sandbox.status();
    assert_eq!((&status["state"], &status["results"]), (&json!("paused"), &Value::Null));

    std::fs::remove_file(sandbox.path(&day)).unwrap();
    sandbox.run("resume", 0).says("was cancelled").says("/out/day=");
    assert_eq!(sandbox.files(&day).len(), 1);
}

#[test]
fn what_is_no_folder_is_refused_and_a_trial_writes_nothing() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    for (place, why) in [
        ("pages.parquet", "honeybee results -o"),
        ("gs://bucket/out", "a folder or s3://"),
        ("-", "a folder or s3://"),
        ("s3://", "names no bucket"),
        ("s3://bucket//out", "is empty"),
    ] {
        sandbox.run(&format!("get {} --results {place}", site.url("/0")), 2).says(why);
    }
    sandbox.run(&format!("try {} --results out", site.url("/0")), 0);
    assert!(sandbox.files("").keys().all(|name| name.starts_with(".honeybee/")));
}

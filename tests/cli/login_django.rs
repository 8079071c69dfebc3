//! `--login`, against Django's admin, with its CSRF token, its paging and its sessions.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::bees::{Bee, bees};
use crate::support::{Process, Sandbox, eventually};

const GROUPS: &str = "/admin/auth/group/";

struct Django {
    process: Process,
    origin: String,
}

impl Django {
    /// All its sessions end each time that it has served `lifetime` pages of groups.
    fn start(sandbox: &Sandbox, lifetime: usize) -> Self {
        let python = std::env::var("HONEYBEE_TEST_DJANGO").expect("tests/run sets it");
        let mut command = Command::new(python);
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/django_admin.py"));
        let process = Process::start(command.arg(sandbox.path("db")).arg(lifetime.to_string()));
        eventually("Django listens", || process.stderr().contains('\n'));
        let origin = process.stderr().lines().next().unwrap().to_owned();
        assert!(origin.starts_with("http://"), "{}", process.stderr());
        Self { process, origin }
    }

    fn flags(&self, password: &str) -> String {
        let fields = format!("--login-field username=ada --login-field 'password={password}'");
        format!("--rate 0 --store none --login {}/admin/ {fields}", self.origin)
    }

    fn logins(&self) -> usize {
        self.process.stderr().matches("POST /admin/login/").count()
    }
}

#[test]
#[ignore = "needs Django"]
fn the_admins_list_is_paged_to_its_end_here_and_through_a_portable_bee() {
    let sandbox = Sandbox::new();
    let django = Django::start(&sandbox, 2);
    let crawl = format!(
        "crawl {}{GROUPS} --next '.this-page + a' --robots ignore --each '#result_list tbody tr' \
         --field name=th {}",
        django.origin,
        django.flags("sésame & co")
    );
    let assert_has_every_group = || {
        sandbox.run(&crawl, 0);
        let rows = sandbox.run("results --items", 0).stdout;
        let name = |row| serde_json::from_str::<Value>(row).unwrap()["name"].to_string();
        let expected = (1..=350).map(|number| format!("\"Group {number:03}\""));
        assert_eq!(BTreeSet::from_iter(rows.lines().map(name)), BTreeSet::from_iter(expected));
    };
    assert_has_every_group();
    assert_eq!(django.logins(), 2);

    let _bee = Bee::start(&sandbox).added_to(&sandbox);
    assert_has_every_group();
    assert_eq!(django.logins(), 4);
    assert!(bees(&sandbox).values().all(|bee| bee["requests"].as_u64() > Some(4)));
}

#[test]
#[ignore = "needs Django"]
fn several_lanes_send_a_wrong_password_once_and_renew_a_session_once() {
    let sandbox = Sandbox::new();
    let django = Django::start(&sandbox, 16);
    let get = |password| {
        let urls = format!("'{}{GROUPS}{{id}}/change/' --var id=1..24", django.origin);
        format!("get {urls} --per-host 256 --lanes 4 --field name=#id_name@value {password}")
    };
    let refused = sandbox.run(&get(django.flags("wrong")), 1);
    refused.says("Please enter the correct username and password for a staff account");
    assert_eq!(django.logins(), 1);

    sandbox.run(&get(django.flags("sésame & co")), 0);
    let records = sandbox.records();
    for id in 1..=24 {
        let record = &records[&format!("{}{GROUPS}{id}/change/", django.origin)];
        assert_eq!(record["fields"]["name"], format!("Group {id:03}"), "{record}");
    }
    assert_eq!(django.logins(), 1 + 2);
}

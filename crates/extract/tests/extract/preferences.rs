//! What owners say about reuse, in each place where they can say it.

use honeybee_core::preferences::Signals;
use honeybee_extract::{Robots, read_usage_headers};
use http::HeaderMap;

use crate::support::*;

/// The uses that are spoken of, as in `-ai-train +search`.
fn words(signals: &Signals) -> String {
    let usage = serde_json::json!(signals.combined(Some("text/html")));
    let word = |(name, is_allowed): (&String, &serde_json::Value)| {
        format!("{}{name}", if is_allowed == true { '+' } else { '-' })
    };
    usage.as_object().into_iter().flatten().map(word).collect::<Vec<_>>().join(" ")
}

fn of_path(file: &Robots, path: &str) -> String {
    let mut signals = Signals::default();
    file.add_usage(&url(&format!("{ORIGIN}{path}")), &mut signals);
    words(&signals)
}

fn robots(text: &str, agent: &str) -> Robots {
    Robots::parse(text.as_bytes(), &url("http://a.test/robots.txt"), agent)
}

#[test]
fn headers_are_read_as_their_specifications_and_their_users_write_them() {
    for (lines, expected) in [
        ("Content-Signal: search=yes,ai-train=no,use=reference", "-ai-train +search"),
        ("Content-Signal: AI-Input = Disallow", "-ai-input"),
        ("Content-Signal: ai-train=no\nContent-Signal: ai-train=yes", "-ai-train"),
        ("Content-Usage: train-ai=y, search=n", "+ai-train -search"),
        ("Content-Usage: train-ai=n\nContent-Usage: train-ai=y", "+ai-train"),
        ("Content-Usage: train-ai=y, train-ai, search=n, search=\"n\"", ""),
        ("Content-Usage: train-ai;allow=n, train-ai=y;a=\"b, search=n, c\"", "+ai-train"),
        ("Content-Usage: bots=n, search=y", "-ai-train -ai-input +search"),
        ("Content-Usage: train-ai=y\nContent-Signal: ai-train=no", "-ai-train"),
        ("TDM-Reservation: 1", "-ai-train -ai-input"),
        ("TDM-Reservation: 0", "+ai-train +ai-input"),
        ("TDM-Reservation: 2", ""),
        ("X-Robots-Tag: noindex, NoAI", "-ai-train -ai-input -ai-images"),
        ("X-Robots-Tag: otherbot: noai\nX-Robots-Tag: mybot: noimageai", "-ai-images"),
    ] {
        let header = |line: &str| {
            let (name, value) = line.split_once(": ").unwrap();
            (name.parse().unwrap(), value.parse().unwrap())
        };
        let (headers, mut signals): (HeaderMap, _) =
            (lines.lines().map(header).collect(), Signals::default());
        read_usage_headers(&headers, || "MyBot".into(), &mut signals);
        assert_eq!(words(&signals), expected, "{lines}");
    }
}

#[test]
fn a_meta_tag_counts_if_it_is_for_us() {
    for (tag, expected) in [
        ("name=ROBOTS content='index, noai'", "-ai-train -ai-input -ai-images"),
        ("name=mybot content=noimageai", "-ai-images"),
        ("name=otherbot content=noai", ""),
        ("name=description content='What noai means'", ""),
        ("name=tdm-reservation content=' 1'", "-ai-train -ai-input"),
    ] {
        let mut signals = Signals::default();
        for tag in read_html(format!("<meta {tag}>")).usage_tags {
            tag.add_to(&mut signals, "MyBot");
        }
        assert_eq!(words(&signals), expected, "{tag}");
    }
}

#[test]
fn the_longest_path_of_the_agents_groups_decides() {
    let text = "User-agent: *\nContent-Usage: train-ai=n\nContent-Usage: /ok/\ttrain-ai=y # Yes\n\
        Content-Usage: /both train-ai=n\nContent-Usage: /both train-ai=y, search=y\n\
        Content-Usage: /silent\n\
        User-agent: Friend\nDisallow: /never\nContent-Usage: train-ai=y\n\
        User-agent: Other\ncontent-signal: ai-train=no, search=no\n\
        Content-Signal: /*.html$ search=yes";
    for (agent, path, expected) in [
        ("Honeybee", "/a", "-ai-train"),
        ("Honeybee", "/ok/a", "+ai-train"),
        ("Honeybee", "/both", "-ai-train +search"),
        ("Honeybee", "/silent", ""),
        ("Friend", "/a", "+ai-train"),
        ("Other", "/a", "-ai-train -search"),
        ("Other", "/a.html", "-ai-train +search"),
    ] {
        assert_eq!(of_path(&robots(text, agent), path), expected, "{agent} {path}");
    }
    assert!(robots(text, "Honeybee").allows(&url("http://a.test/never")));
}

#[test]
fn a_signal_is_for_the_agents_just_above_it_or_else_for_all() {
    let text = "Content-Signal: ai-input=no\nUser-agent: a\nContent-Signal: search=no\n\
        User-agent: b\nContent-Signal: ai-train=no";
    assert_eq!(of_path(&robots(text, "a"), "/"), "-ai-input -search");
    assert_eq!(of_path(&robots(text, "b"), "/"), "-ai-train -ai-input");
    assert_eq!(of_path(&robots(text, "c"), "/"), "-ai-input");
}

#[test]
fn the_first_rule_of_tdmrep_that_matches_decides() {
    let json = r#"[{"location": "/free/*.jpg", "tdm-reservation": 0}, 7, {"location": 7},
        {"location": "/free/", "tdm-reservation": "1"}, {"location": "/free/a", "tdm-reservation": 0}]"#;
    for body in [json.as_bytes().to_vec(), utf16le(&format!("\u{feff}{json}"))] {
        let file = Robots::parse_tdmrep(&body);
        assert_eq!(of_path(&file, "/free/a.jpg"), "+ai-train +ai-input");
        assert_eq!(of_path(&file, "/free/a"), "-ai-train -ai-input");
        assert_eq!(of_path(&file, "/other"), "");
    }
    assert_eq!(Robots::parse_tdmrep(b"<h1>Not found"), Robots::default());
}

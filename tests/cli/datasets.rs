//! `--expect`, and a list of images as a table or as shards.

use std::io::Cursor;

use image::{ImageFormat, RgbImage};
use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Site, json_lines};
use crate::tables::python;

pub fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_pixel(width, height, [200, 30, 30].into()).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// A list whose third line is no URL, and whose last four URLs give no whole image.
fn gallery() -> (Site, Sandbox) {
    let site = Site::new(|hit| {
        let jpeg = picture(400, 200, ImageFormat::Jpeg);
        match hit.path.as_str() {
            "/wide.jpg" => Reply::ok("image/jpeg", jpeg),
            "/tall" => Reply::ok("application/octet-stream", picture(30, 300, ImageFormat::Png)),
            "/small.gif" => Reply::ok("image/gif", picture(8, 6, ImageFormat::Gif)),
            "/cut.jpg" => Reply::ok("image/jpeg", &jpeg[..jpeg.len() - 40]),
            "/empty.jpg" => Reply::ok("image/jpeg", ""),
            "/error.jpg" => Reply::html("<html><h1>Gone</h1>"),
            _ => Reply::ok("image/jpeg", "<!doctype html>Sign in"),
        }
    });
    let paths = ["wide.jpg", "tall", "small.gif", "cut.jpg", "empty.jpg", "error.jpg", "login"];
    let mut rows =
        paths.map(|path| format!("{},a {path}\n", site.url(format!("/{path}")))).to_vec();
    rows.insert(1, "n/a,nothing\n".to_owned());
    let sandbox = Sandbox::new();
    sandbox.write("list.csv", format!("url,Caption\n{}", rows.concat()));
    (site, sandbox)
}

const GET: &str = "get -i list.csv --skip-invalid --rate 0";

#[test]
fn what_is_no_whole_image_fails_and_leaves_no_file() {
    let (site, sandbox) = gallery();
    sandbox.run(&format!("{GET} -o out --expect image"), 1).says("4 URLs were not of the expected");
    assert_eq!(Vec::from_iter(sandbox.files("out").into_keys()), ["small.gif", "tall", "wide.jpg"]);
    let records = sandbox.records();
    for (path, error) in [("/cut.jpg", "cut short"), ("/empty.jpg", "empty"), ("/login", "HTML")] {
        let record = &records[&site.url(path)];
        assert_eq!((&record["reason"], &record["attempts"]), (&json!("unexpected"), &json!(1)));
        assert!(record["error"].as_str().unwrap().contains(error), "{record}");
    }
    let mut rows = json_lines(&sandbox.run("results --items", 0).says("4 URLs failed").stdout);
    rows.sort_by_key(|row| row["row"].as_u64());
    let rows =
        rows.iter().map(|row| json!([row["row"], row["Caption"], row["width"], row["height"]]));
    assert_eq!(
        Value::from_iter(rows),
        json!([[2, "a wide.jpg", 400, 200], [4, "a tall", 30, 300], [5, "a small.gif", 8, 6]])
    );
}

#[test]
fn pages_under_other_names_are_told_of_and_are_not_taken_for_images_later() {
    let (site, sandbox) = gallery();
    sandbox.run(&format!("{GET} -o out"), 0).says("2 URLs gave an HTML page").says("--expect");
    assert_eq!(sandbox.records()[&site.url("/login")]["mislabelled"], true);
    sandbox.run(&format!("{GET} -o out --expect image"), 1);
    let records = sandbox.records();
    assert_eq!(records[&site.url("/error.jpg")]["reason"], "unexpected");
    let kept = &records[&site.url("/wide.jpg")];
    assert_eq!((&kept["reason"], &kept["width"]), (&json!("exists"), &json!(400)));
}

#[test]
fn the_least_size_holds_whether_or_not_the_server_states_one() {
    let site = Site::new(|hit| {
        let body = vec![b'x'; hit.number()];
        match hit.path.starts_with("/unsized") {
            true => {
                Reply::status(200).streaming(move |socket| std::io::Write::write_all(socket, &body))
            }
            false => Reply::text(body),
        }
    });
    let sandbox = Sandbox::new();
    let urls =
        ["/1", "/2999999", "/unsized/2999998", "/unsized/3000000"].map(|path| site.url(path));
    sandbox
        .run(&format!("get {} -o out --min-size 3MB", urls.join(" ")), 1)
        .says("3 URLs were not");
    assert_eq!(Vec::from_iter(sandbox.files("out").into_keys()), ["3000000"]);
}

#[test]
fn a_crawl_judges_only_what_it_keeps() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["/a.pdf", "/b.pdf"]),
        "/a.pdf" => Reply::ok("application/pdf", "%PDF-1.4\n%%EOF"),
        _ => Reply::html("<p>Moved"),
    });
    let (sandbox, crawl) = (Sandbox::new(), format!("crawl {} --expect pdf", site.url("/")));
    sandbox.run(&crawl, 2).says("--keep");
    sandbox.run(&format!("{crawl} --keep pdf$"), 0);
    let reasons = sandbox.records().into_values().map(|record| record["reason"].clone());
    assert_eq!(Value::from_iter(reasons), json!([null, null, "unexpected"]));
    sandbox.run(&format!("try {} --expect pdf", site.url("/b.pdf")), 1);
    sandbox.run(&format!("get {} --expect picture", site.url("/")), 2).says("media type");
}

#[test]
#[ignore = "needs a Python with webdataset"]
fn the_webdataset_library_reads_the_shards() {
    let (_site, sandbox) = gallery();
    sandbox.run(&format!("{GET} --store warc"), 0);
    let export = "export --format webdataset --shard-size 2";
    sandbox.run(&format!("{export} -o none --caption title"), 2).says("\"Caption\"");
    let said = sandbox.run(&format!("{export} -o small --caption caption --resize 100"), 0);
    said.says("as 2 shards").says("1 with a damaged image, 3 with no raster image");
    sandbox.run(&format!("{export} -o whole"), 0);
    let read = |folder: &str, sample: &str| {
        let shards = format!(
            "__import__('webdataset').WebDataset('{folder}/0000{{0..1}}.tar', shardshuffle=False)"
        );
        python(&sandbox, &format!("sorted({sample} for it in {shards}.decode('pil'))"))
    };
    let sample = "(it['__key__'], it['txt'], it['jpg'].size, it['json']['width'], it['jpg'].getpixel((3, 3))[0] // 16)";
    let expected = json!([
        ["000000000", "a wide.jpg", [100, 50], 100, 12],
        ["000000001", "a tall", [10, 100], 10, 12],
        ["000000002", "a small.gif", [8, 6], 8, 12],
    ]);
    assert_eq!(read("small", sample), expected);
    let kinds = read("whole", "sorted(key for key in it if key[0] != '_')");
    assert_eq!(kinds, json!([["gif", "json"], ["jpg", "json"], ["json", "png"]]));
}

#[test]
fn an_image_that_claims_too_many_pixels_is_not_decoded() {
    let site = Site::new(|_| {
        let mut gif = picture(8, 6, ImageFormat::Gif);
        gif[6..10].fill(0xff);
        Reply::ok("image/gif", gif)
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} --store warc", site.url("/bomb.gif")), 0);
    sandbox.run("export --format webdataset --resize 64 -o out", 1).says("64 million pixels");
}

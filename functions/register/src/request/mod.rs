//! A job as users write it: flags, the keys of a job file, and the body of `POST /jobs` are all
//! this one struct. `validate` turns it into what is stored.
//!
//! An option is written once, as a field. The first paragraph of its comment is its line in `-h`,
//! and `--help` and `docs/reference.md` add the rest. `schemars` gives its schema in
//! `docs/openapi.json`, and `x-form` its control on the web page.

mod defaults;
mod downloads;
mod form;
mod lenient;
mod limits;
mod login;
mod netrc;
mod payload;
mod proxies;
mod rendering;
mod reopen;
mod rows;
mod secrets;
mod submission;
mod unattended;
mod validate;
mod values;
pub(crate) mod vars;

use std::sync::LazyLock;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use honeybee_core::compare::Compare;
use honeybee_core::preferences::Purpose;
use honeybee_core::spec::{Check, DeliveryMode, Kind, RobotsMode, ScopeMode, StoreMode};
use honeybee_core::webhook::WebhookOn;
pub use limits::NewLimits;
pub use payload::Body;
pub use reopen::{Reopened, reopen};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use submission::Submission;
pub use validate::Validated;
pub use values::authorities;

use self::form::Card::{Browser, Extras, Files, Links, Pace, Requests, Runs, Scrape};
use self::lenient::Shape;
use self::login::LoginField;
use self::rendering::RenderMode;
use self::vars::Var;
use crate::Error;

const INPUT: &str = "What to fetch";
const OUTPUT: &str = "What to keep";
const LINKS: &str = "Which links a crawl takes";
const POLITENESS: &str = "Politeness";
const LIMITS: &str = "Limits";
const REQUESTS: &str = "Requests";
const JOB: &str = "The job";

/// It has no `Debug`, because it holds secrets.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(default, deny_unknown_fields)]
#[schemars(!default)]
pub struct JobRequest {
    /// get fetches the URLs; crawl follows their links too.
    #[arg(skip)]
    #[schemars(with = "String", extend("enum" = [Kind::Get, Kind::Crawl], "default" = Kind::Get))]
    pub kind: Kind,

    /// The URLs
    #[arg(value_name = "URL")]
    #[serde(with = "lenient::Texts")]
    pub urls: Vec<String>,
    /// A list of URLs: a file, - for standard input, or an s3:// object or prefix
    ///
    /// It may be repeated, and may have any format of docs/lists.md. Other columns are kept as
    /// `meta`. A URL listed twice gets one record, with its first `seq`.
    #[arg(short, long, value_name = "LIST", help_heading = INPUT)]
    #[serde(with = "lenient::Texts")]
    #[schemars(
        description = "Lists: s3:// objects or prefixes, or the input that POST /uploads returned."
    )]
    pub input: Vec<String>,
    /// Fills {NAME} in the URLs and the body with each of a,b,c or 1..20 or 0..90:10 or @FILE
    ///
    /// Several give every combination; see docs/lists.md. The values are kept as `meta`.
    #[arg(long, value_name = "NAME=VALUES", help_heading = INPUT)]
    #[serde(with = "vars::Vars")]
    #[schemars(
        description = "NAME=VALUES, a list of them, or a map from names to VALUES or to lists of values."
    )]
    #[schemars(extend("x-form" = Files.at(5, "Variables").example("page=1..20").hint("Each fills its {name} in the URLs.")))]
    pub var: Vec<Var>,
    /// The list's column of URLs, by name or number [default: found by name or content]
    ///
    /// Columns are numbered from 1.
    #[arg(long, value_name = "NAME", help_heading = INPUT)]
    #[serde(with = "lenient::Text")]
    #[schemars(extend("x-form" = Files.at(3, "URL column").example("found by itself")))]
    url_column: Option<String>,
    /// The list's column of MD5, SHA-1 or SHA-256 digests; a mismatch fails the URL
    ///
    /// Digests are in hexadecimal. A URL that does not match keeps no file.
    #[arg(long, value_name = "NAME", help_heading = INPUT)]
    #[schemars(extend("x-form" = Files.at(10, "Checksum column")))]
    checksum_column: Option<String>,
    /// Pass over lines that are no URL, rather than refuse the job
    #[arg(long, help_heading = INPUT)]
    #[schemars(extend("x-form" = Files.at(4, "Pass over lines that are no URL")))]
    skip_invalid: bool,

    /// Where files go: a folder or s3://BUCKET/PREFIX [default: here for get; else the hive]
    ///
    /// A stack and the API keep files in the hive by default, even for `get`. A stack's files come down to a
    /// local DIR while the command waits, and their records name the copies in its bucket.
    #[arg(short, long, value_name = "DIR", help_heading = OUTPUT)]
    #[schemars(
        description = "s3://BUCKET/PREFIX or, for a local hive, a folder under the one that the server runs in. Without it, files are kept in the hive."
    )]
    #[schemars(extend("x-form" = Files.at(1, "Output").hint("A folder under the server's, or s3://…. Without it, bodies stay in the hive.")))]
    pub output: Option<String>,
    /// How bodies are kept [default: files for get or with -o, warc for crawl]
    ///
    /// Only 2xx bodies are kept. Packs are WARC 1.1 with one gzip member a record. A body over 50
    /// MiB is not scraped, and is kept as a file in the hive rather than packed.
    #[arg(long, value_parser = word::<StoreMode>(&["files", "warc", "none"]), help_heading = OUTPUT)]
    #[schemars(with = "String")]
    #[schemars(extend("x-form" = Files.at(2, "Keep bodies as")))]
    pub store: Option<StoreMode>,
    /// Names a list's files from {seq}, {row}, {name}, {stem}, {ext}, {host} and its columns
    ///
    /// It is for `get`, and may have folders. By default a file is named by its URL's last segment.
    /// `{ext}` comes from the content type when the URL has none.
    #[arg(long, value_name = "TEMPLATE", help_heading = OUTPUT)]
    #[schemars(extend("x-form" = Files.at(11, "File names").example("{seq}.{ext}").hint("For a download.")))]
    pub filename: Option<String>,
    /// Names each file as its server does, in the Content-Disposition header
    ///
    /// The name is made safe, and loses any folder. It also fills `{name}`, `{stem}` and `{ext}`.
    #[arg(long, help_heading = OUTPUT)]
    #[schemars(extend("x-form" = Files.at(8, "Take the server's names for files")))]
    pub content_disposition: bool,
    /// Gives each file the time of its Last-Modified header
    #[arg(long, help_heading = OUTPUT)]
    #[schemars(extend("x-form" = Files.at(9, "Take the server's times for files")))]
    pub remote_time: bool,
    /// Fails a download unless it is a complete file of this kind: image, pdf or a media type
    ///
    /// Its reason is `unexpected`, and it leaves no file. A crawl judges the URLs that match
    /// `--keep`. See docs/downloads.md.
    #[arg(long, value_name = "KIND", help_heading = OUTPUT)]
    #[schemars(extend("x-form" = Files.at(6, "Expect").example("anything").hint("image, pdf or a media type. Other bodies fail.")))]
    expect: Option<String>,
    /// Fails a smaller body in the same way
    #[arg(long, value_name = "SIZE", help_heading = OUTPUT)]
    #[serde(with = "lenient::Text")]
    #[schemars(extend("x-form" = Files.at(7, "Smallest body").hint("Such as 5KB.")))]
    min_size: Option<String>,
    /// Writes the records as Parquet, under a folder or s3://BUCKET/PREFIX, as the job ends
    ///
    /// Each job gets a partition of its own there. A stack does this by itself, in a bucket of its
    /// `WriteBuckets`. See docs/output.md.
    #[arg(long, value_name = "DIR", help_heading = OUTPUT)]
    #[schemars(
        description = "Where the records are written as Parquet as the job ends: s3://BUCKET/PREFIX or, for a local hive, a folder under the one that the server runs in."
    )]
    #[schemars(extend("x-form" = Files.at(12, "Parquet folder").hint("The records are written there as the job ends.")))]
    pub results: Option<String>,
    /// Scrapes a field, by a selector and any filters; NAME[] takes all matches
    ///
    /// SEL is CSS, `CSS@attr`, `xpath:PATH`, `json:PATH` or `header:NAME`. Filters may follow it:
    /// `number`, `date`, `re:PATTERN`, `url`, `own`, `html`, `markdown` and `json:PATH`. See
    /// docs/selectors.md.
    #[arg(long, value_name = "NAME=SEL", help_heading = OUTPUT)]
    #[serde(with = "lenient::Fields")]
    #[schemars(description = "NAME=SEL, a list of them, or a map from names to selectors.")]
    #[schemars(extend("x-form" = Scrape.at(1, "Fields").example("heading=h1\nlinks[]=main a@href").hint("One NAME=SELECTOR a line: CSS, CSS@attribute, xpath:, json: or header:, then any filters, as in price=.price | number.")))]
    field: Vec<String>,
    /// Reads the fields once for each match, into items
    #[arg(long, value_name = "SEL", help_heading = OUTPUT)]
    #[schemars(extend("x-form" = Scrape.at(2, "For each").example("article").hint("Reads the fields once for each match.")))]
    each: Option<String>,
    /// Selects the link in each item to its own page, which is fetched too
    ///
    /// That page may be on any host and at any depth; see docs/scraping.md.
    #[arg(long, value_name = "SEL", help_heading = OUTPUT)]
    #[schemars(extend("x-form" = Extras.at(1, "Detail link").example("h2 a").hint("In each item, the link to its own page.")))]
    pub detail: Option<String>,
    /// Scrapes a field from that page, and adds it to the item's row
    #[arg(long, value_name = "NAME=SEL", help_heading = OUTPUT)]
    #[serde(with = "lenient::Fields")]
    #[schemars(description = "NAME=SEL, a list of them, or a map from names to selectors.")]
    #[schemars(extend("x-form" = Extras.at(2, "Read from that page").example("stock=.stock | number").hint("One NAME=SELECTOR a line.")))]
    detail_field: Vec<String>,
    /// Keeps one row for each value of this field
    ///
    /// Under `--compare fields`, `diff` matches rows by it.
    #[arg(long, value_name = "FIELD", help_heading = OUTPUT)]
    #[schemars(extend("x-form" = Extras.at(3, "Key").hint("The field that tells rows apart.")))]
    key: Option<String>,
    /// Stores and scrapes only the URLs that match, and searches the others for links
    ///
    /// It is written as `--include` is.
    #[arg(long, value_name = "RE", help_heading = OUTPUT)]
    #[serde(with = "lenient::Texts")]
    #[schemars(extend("x-form" = Links.at(11, "Keep only").hint("One regular expression a line. Other pages are only searched for links.")))]
    keep: Vec<String>,
    /// Runs this JavaScript on each page, to make its items and choose its links
    ///
    /// See docs/scripts.md.
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    #[schemars(description = "The text of a JavaScript module that exports page(page).")]
    #[schemars(extend("x-form" = Extras.at(7, "Script").file("script.js").example("export function page(page) { … }").hint("JavaScript that makes each page's items.")))]
    pub script: Option<String>,
    /// Keeps each page's main content, and each document's text, as Markdown in its record
    #[arg(long, help_heading = OUTPUT)]
    #[schemars(extend("x-form" = Scrape.at(4, "Keep the text as Markdown")))]
    pub markdown: bool,
    /// Makes the Markdown of these elements, instead of choosing the content; implies --markdown
    ///
    /// SEL is CSS or XPath. In a page with no match, the content is chosen as usual.
    #[arg(long, value_name = "SEL", help_heading = OUTPUT)]
    #[schemars(extend("x-form" = Extras.at(4, "Main content").example("chosen by itself").hint("A selector of what the Markdown is made of.")))]
    content: Option<String>,
    /// Leaves these elements out of the Markdown; implies --markdown
    ///
    /// It may be repeated. Fields and links are still read from the whole page.
    #[arg(long, value_name = "SEL", help_heading = OUTPUT)]
    #[serde(with = "lenient::Texts")]
    #[schemars(extend("x-form" = Extras.at(5, "Leave out").example(".comments").hint("One selector a line, for the Markdown.")))]
    remove: Vec<String>,

    /// How far from the start URL to go [default: path; host with --follow, --next or --script]
    ///
    /// It is measured from the start URL after its redirects, and `path` is that URL's folder. The
    /// summary counts the links left out.
    #[arg(long, value_parser = word::<ScopeMode>(&["path", "host", "domain", "any"]), help_heading = LINKS)]
    #[schemars(with = "String")]
    #[schemars(extend("x-form" = Links.at(1, "Scope").hint("By default, the start URL's folder.")))]
    scope: Option<ScopeMode>,
    /// The most links to follow from the start URL
    ///
    /// They are counted by the shortest way.
    #[arg(long, value_name = "N", help_heading = LINKS)]
    #[schemars(extend("x-form" = Links.at(2, "Depth").example("no limit")))]
    depth: Option<u32>,
    /// Take only links that match one of these regular expressions
    ///
    /// It may be repeated, and matches anywhere in a link's URL.
    #[arg(long, value_name = "RE", help_heading = LINKS)]
    #[serde(with = "lenient::Texts")]
    #[schemars(extend("x-form" = Links.at(5, "Include").hint("One regular expression a line.")))]
    include: Vec<String>,
    /// Leave out links that match
    ///
    /// It is written as `--include` is, and also stops redirects.
    #[arg(long, value_name = "RE", help_heading = LINKS)]
    #[serde(with = "lenient::Texts")]
    #[schemars(extend("x-form" = Links.at(6, "Exclude").hint("One regular expression a line.")))]
    pub exclude: Vec<String>,
    /// Take only the links that this selects
    ///
    /// In JSON the value must be a URL.
    #[arg(long, value_name = "SEL", help_heading = LINKS)]
    #[schemars(extend("x-form" = Links.at(3, "Follow only").example("main a").hint("A selector of links.")))]
    follow: Option<String>,
    /// Selects the link to the next page, which costs no depth
    ///
    /// Like `--follow`, it leaves out the links that are not selected, and outranks `nofollow`.
    /// `header:Link` takes that header's `next` link. For page numbers, use `--var`.
    #[arg(long, value_name = "SEL", help_heading = LINKS)]
    #[schemars(extend("x-form" = Links.at(4, "Next page").example("a.next").hint("Paging costs no depth.")))]
    next: Option<String>,
    /// Asks again with the selected value as NAME, until that is empty or repeats
    ///
    /// NAME is a query parameter, a field of the form, or a dotted path in a JSON body; see
    /// docs/apis.md.
    #[arg(long, value_name = "NAME=SEL", help_heading = LINKS)]
    #[schemars(extend("x-form" = Links.at(12, "Cursor").example("after=json:next").hint("Asks again with the selected value.")))]
    cursor: Option<String>,
    /// Also fetch images, styles, scripts and fonts, from any host
    ///
    /// They are fetched at any depth.
    #[arg(long, help_heading = LINKS)]
    #[schemars(extend("x-form" = Links.at(7, "Images, styles and scripts too")))]
    assets: bool,
    /// Also take the URLs in the site's sitemaps
    ///
    /// Those are the ones that robots.txt names, or `/sitemap.xml`. A sitemap or feed as a start
    /// URL is always read, with its host as the scope. Their entries cost no depth.
    #[arg(long, help_heading = LINKS)]
    #[schemars(extend("x-form" = Links.at(8, "The sitemaps' URLs too")))]
    sitemaps: bool,
    /// Also test images, scripts and the links that leave the scope, without following them
    ///
    /// That covers all assets, and the links that `--scope` or `--depth` leaves out, but not what
    /// matches `--exclude`. Each gets a `GET` whose body is not kept, and a record that is
    /// `checked`.
    #[arg(long, help_heading = LINKS)]
    #[schemars(extend("x-form" = Links.at(9, "Test links that leave the scope")))]
    pub check_links: bool,
    /// Also test that each link's #fragment names a part of its page; implies --check-links
    ///
    /// The HTML of the links that are only tested is then read too. See docs/links.md.
    #[arg(long, help_heading = LINKS)]
    #[schemars(extend("x-form" = Links.at(10, "Test fragments too")))]
    pub fragments: bool,

    /// Connections to each host [default: 4, or --split if that is more]
    ///
    /// A host is a name or address, with its port.
    #[arg(long, value_name = "N", help_heading = POLITENESS)]
    #[schemars(extend("x-form" = Pace.at(2, "Connections").example("4").hint("To each host.")))]
    per_host: Option<u32>,
    /// Requests a second to each host; 0 is no limit [default: 10; 1 with --var]
    #[arg(long, value_name = "N", help_heading = POLITENESS, allow_negative_numbers = true)]
    #[schemars(extend("x-form" = Pace.at(1, "Requests a second").example("10").hint("To each host; 0 is no limit.")))]
    rate: Option<f64>,
    /// The most bytes a second that the whole job reads, such as 500KB
    ///
    /// The least is 1KB. The job then has one lane.
    #[arg(long, value_name = "SIZE", help_heading = POLITENESS)]
    #[serde(with = "lenient::Text")]
    #[schemars(extend("x-form" = Pace.at(7, "Bytes a second").example("no limit").hint("For the whole job, such as 500KB.")))]
    limit_rate: Option<String>,
    /// Fetches a large file over up to N connections, from 1 to 16
    ///
    /// It stays within `--per-host` and `--rate`; see docs/downloads.md.
    #[arg(long, value_name = "N", help_heading = POLITENESS)]
    #[schemars(extend("x-form" = Pace.at(8, "Connections for one file").example("1")))]
    split: Option<u32>,
    /// Whether robots.txt and nofollow count [default: obey for crawl, ignore for get]
    ///
    /// That covers `Crawl-delay` (up to an hour), and `nofollow` in a robots meta tag or header.
    #[arg(long, value_parser = word::<RobotsMode>(&["obey", "ignore"]), help_heading = POLITENESS)]
    #[schemars(with = "String")]
    #[schemars(extend("x-form" = Pace.at(6, "robots.txt").hint("By default, only a crawl obeys it.")))]
    robots: Option<RobotsMode>,
    /// Keeps no content whose owner refuses this use
    ///
    /// Such a URL is skipped as `opted_out`. Each origin's robots.txt and tdmrep.json are read
    /// first, whatever `--robots` says; see docs/corpus.md.
    #[arg(long, value_parser = word::<Purpose>(&["ai-train", "ai-input", "search"]), help_heading = POLITENESS)]
    #[schemars(with = "String")]
    #[schemars(extend("x-form" = Extras.at(6, "Purpose").hint("Keeps nothing whose owner refuses this use.")))]
    purpose: Option<Purpose>,

    /// Stop after requesting this many URLs
    ///
    /// Pages count when they are first requested.
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    #[schemars(extend("x-form" = Pace.at(3, "Most pages")))]
    pub max_pages: Option<u64>,
    /// Stop after running this long, such as 90s or 2h
    ///
    /// Time runs from the start, with or without a worker, but not while the job is paused or has
    /// ended. Each `retry` gets this long again.
    #[arg(long, value_name = "TIME", help_heading = LIMITS)]
    #[serde(with = "lenient::Text")]
    #[schemars(extend("x-form" = Pace.at(4, "Longest time").hint("Such as 90s or 2h.")))]
    max_time: Option<String>,
    /// Stop when the estimated AWS cost reaches this
    ///
    /// The estimate is checked between steps.
    #[arg(long, value_name = "USD", help_heading = LIMITS)]
    #[schemars(extend("x-form" = Pace.at(5, "Highest cost").hint("In US dollars.")))]
    max_cost: Option<f64>,
    /// How many of the URLs given may fail with exit status 0 [default: 0]
    #[arg(long, value_name = "N|N%", help_heading = LIMITS)]
    #[serde(with = "lenient::Text")]
    #[schemars(extend("x-form" = Pace.at(15, "Failures allowed").example("0").hint("A count, or a share such as 2%.")))]
    max_failures: Option<String>,
    /// The largest body, after decoding; 0 is no limit [default: 32MiB for crawl, none for get]
    ///
    /// A response that says it is a live stream always ends at 32 MiB, and `--sitemaps` reads up to
    /// 50 MiB.
    #[arg(long, value_name = "SIZE", help_heading = LIMITS)]
    #[serde(with = "lenient::Text")]
    #[schemars(extend("x-form" = Pace.at(11, "Largest body").hint("Such as 100MB; 0 is no limit.")))]
    max_size: Option<String>,

    /// The method for the URLs that are given [default: GET; POST with --body or --form]
    ///
    /// The links that they lead to are fetched with `GET`.
    #[arg(long, value_name = "METHOD", help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Requests.at(6, "Method").example("GET")))]
    method: Option<String>,
    /// The body to send to the URLs that are given; JSON is sent as JSON
    ///
    /// It is text of up to 256 KiB, and is kept in records and archives. A job file may give a table
    /// in place of JSON.
    #[arg(long, value_name = "TEXT|@FILE", help_heading = REQUESTS)]
    #[serde(with = "payload::BodyKey")]
    #[schemars(
        description = "The body to send to the URLs that are given: text, or an object or array to send as JSON."
    )]
    #[schemars(extend("x-form" = Requests.at(7, "Text to send").long().hint("JSON is sent as JSON.")))]
    pub body: Option<Body>,
    /// A field of a form to send to the URLs that are given
    ///
    /// It may be repeated. Write the value as it is, and it will be URL-encoded.
    #[arg(long, value_name = "NAME=VALUE", help_heading = REQUESTS)]
    #[serde(with = "lenient::Form")]
    #[schemars(description = "NAME=VALUE, a list of them, or a map from names to values.")]
    #[schemars(extend("x-form" = Requests.at(8, "Form to send").example("q=bees").hint("One NAME=VALUE a line.")))]
    form: Vec<String>,
    /// Lets a POST be retried as a GET is, for one that changes nothing, such as a search
    ///
    /// Without it, a `POST` or `PATCH` that may have arrived is not sent again, even after a crash.
    #[arg(long, help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Requests.at(9, "A POST may be repeated")))]
    idempotent: bool,
    /// The longest wait for a response, or for its next KiB [default: 30s; 3m with --scroll or --click]
    ///
    /// Connecting gets at most 24 s of it. A crawl also gives a body at most ten times this for
    /// each MiB.
    #[arg(long, value_name = "TIME", help_heading = REQUESTS)]
    #[serde(with = "lenient::Text")]
    #[schemars(extend("x-form" = Pace.at(12, "Timeout").example("30s")))]
    timeout: Option<String>,
    /// Further tries after a failure that may pass [default: 3]
    ///
    /// Those are timeouts, broken connections, 408, 425, 429 and most 5xx. The tries come after
    /// about 1, 2, 4… seconds. A download that breaks but gets further each time uses none up.
    #[arg(long, value_name = "N", help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Pace.at(16, "Retries").example("3")))]
    retries: Option<u32>,
    /// Runs each page's scripts in Chromium first; --render=auto does so only where that is needed
    ///
    /// The DOM is kept and read in the page's place; see docs/render.md.
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "always", help_heading = REQUESTS)]
    #[serde(with = "rendering::RenderKey")]
    #[schemars(extend("x-form" = Browser.at(1, "Run the page's scripts first").hint("auto does so only where that is needed.")))]
    render: Option<RenderMode>,
    /// Renders each page, and scrolls to its end until nothing more loads, up to N times [default: off; N is 100]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = rendering::SCROLLS, help_heading = REQUESTS)]
    #[serde(with = "rendering::ScrollKey")]
    #[schemars(extend("x-form" = Browser.at(3, "Scroll until nothing more loads")))]
    scroll: Option<String>,
    /// Renders each page, and presses what this CSS selector matches until it is gone or adds nothing
    #[arg(long, value_name = "SEL", help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Browser.at(4, "Click").example("button.more").hint("Pressed until it is gone or adds nothing.")))]
    click: Option<String>,
    /// Renders each page, and keeps a PNG of all of it
    #[arg(long, help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Browser.at(5, "Keep a screenshot")))]
    screenshot: bool,
    /// Renders each page until this CSS selector matches
    #[arg(long, value_name = "SEL", help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Browser.at(2, "Wait for").hint("With scripts run: a selector to wait for.")))]
    wait_for: Option<String>,
    /// A header for the start URLs' origins only
    ///
    /// It goes to the origin of the start URL that led to a page. Credentials in it are refused
    /// when the start URLs have several origins.
    #[arg(long, short = 'H', value_name = "NAME: VALUE", help_heading = REQUESTS)]
    #[serde(with = "lenient::Headers")]
    #[schemars(description = "Name: value, a list of them, or a map.")]
    #[schemars(extend("x-form" = Requests.at(3, "Headers").secret().example("Accept-Language: de").hint("One a line.")))]
    header: Vec<String>,
    /// A header for one host
    ///
    /// HOST may be `HOST:PORT`, or an origin such as `https://example.com:8443`.
    #[arg(long, num_args = 2, value_names = ["HOST", "NAME: VALUE"], help_heading = REQUESTS)]
    #[serde(with = "lenient::HeadersByHost")]
    #[schemars(description = "A list of [HOST, header], or a map from hosts to headers.")]
    header_for: Vec<String>,
    /// A cookies.txt file, as browsers' extensions, curl and wget write it
    ///
    /// Cookies that a site sets are kept in any case, by the lane that got them.
    #[arg(long, value_name = "FILE", help_heading = REQUESTS)]
    #[schemars(description = "The text of a cookies.txt file.")]
    #[schemars(extend("x-form" = Requests.at(4, "Cookies").secret().file("cookies.txt").hint("The text of a cookies.txt file.")))]
    pub cookies: Option<String>,
    /// Sends the logins of a .netrc file, each to its own host [default: NETRC, or ~/.netrc]
    ///
    /// To name another file, write `--netrc=FILE`. A password in the URL or a header outranks it.
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = "", help_heading = REQUESTS)]
    #[schemars(description = "The text of a .netrc file.")]
    #[schemars(extend("x-form" = Requests.at(5, "Passwords by host").secret().file("netrc.txt").hint("The text of a .netrc file.")))]
    pub netrc: Option<String>,
    /// Logs in with this page's form first, and again whenever the session ends
    ///
    /// The whole job shares the session, and logout links are left alone; see docs/login.md.
    #[arg(long, value_name = "URL", help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Requests.at(1, "Login page").example("https://example.com/login")))]
    login: Option<String>,
    /// A field of that form; the value env:NAME is read from the command's environment
    ///
    /// It may be repeated. The values are secrets.
    #[arg(long, value_name = "NAME=VALUE", help_heading = REQUESTS)]
    #[serde(with = "lenient::LoginFields")]
    #[schemars(description = "NAME=VALUE, a list of them, or a map. The API refuses env:NAME.")]
    #[schemars(extend("x-form" = Requests.at(2, "Login values").secret().example("user=me\npassword=…").hint("One NAME=VALUE a line.")))]
    login_field: Vec<LoginField>,
    /// The User-Agent header, which is also the name that robots.txt is read for
    ///
    /// The default is `Honeybee/VERSION`. Rules for robots are matched against the agent's name:
    /// `MyBot` in `MyBot/1.0`, and in `Mozilla/5.0 (compatible; MyBot/1.0)`.
    #[arg(long, value_name = "TEXT", help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Requests.at(10, "User agent")))]
    user_agent: Option<String>,
    /// An http://, https:// or socks5h:// proxy for every request, or env
    ///
    /// `socks5://` works too. Only with `env` does the command read `HTTP_PROXY`, `HTTPS_PROXY`,
    /// `ALL_PROXY` and `NO_PROXY`, in either case.
    #[arg(long, value_name = "URL", help_heading = REQUESTS)]
    #[schemars(
        description = "An http://, https:// or socks5h:// proxy for every request; or lines such as HTTPS_PROXY=… and NO_PROXY=…"
    )]
    #[schemars(extend("x-form" = Requests.at(11, "Proxy").secret()))]
    proxy: Option<String>,
    /// A PEM file of certificate authorities to trust beside the system's
    ///
    /// It may also hold a server's own certificate, such as `openssl req -x509` makes.
    #[arg(long, value_name = "FILE", help_heading = REQUESTS)]
    #[schemars(description = "Certificate authorities, as PEM text.")]
    #[schemars(extend("x-form" = Requests.at(12, "Certificate authorities").file("ca.pem").hint("As PEM.")))]
    pub ca_cert: Option<String>,
    /// Takes any certificate from a site, so anyone on the way can read and change what is sent
    ///
    /// The summary says so. The certificates of a webhook and of a portable Bee are still checked,
    /// and so is that of a proxy on another host than the site.
    #[arg(long, short = 'k', help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Pace.at(13, "Accept any certificate (unsafe)")))]
    insecure: bool,
    /// Speaks only HTTP/1.1, for a server whose HTTP/2 is broken or slow
    #[arg(long, help_heading = REQUESTS)]
    #[schemars(extend("x-form" = Pace.at(14, "Use only HTTP/1.1")))]
    http1: bool,

    /// A name to call the job by; NAME~1 is the run before
    ///
    /// It stands for the id in other commands.
    #[arg(long, help_heading = JOB)]
    name: Option<String>,
    /// Compares each page with an earlier job's, and downloads only what has changed
    ///
    /// That job must have ended. The job's own `--name` means its last run that ended, if there is
    /// one.
    #[arg(long, value_name = "JOB", help_heading = JOB)]
    #[schemars(extend("x-form" = Runs.at(1, "Since").hint("An earlier job. Fetches only what has changed.")))]
    pub since: Option<String>,
    /// What counts as a change, for --since and diff [default: body]
    ///
    /// See docs/watching.md.
    #[arg(long, value_parser = word::<Compare>(&["body", "text", "fields"]), help_heading = JOB)]
    #[schemars(with = "String")]
    #[schemars(extend("x-form" = Runs.at(4, "What counts as a change")))]
    compare: Option<Compare>,
    /// Repeats the job, each run --since the last: an interval such as 1h, or a cron expression
    ///
    /// See docs/watching.md.
    #[arg(long, value_name = "SCHEDULE", help_heading = JOB)]
    #[schemars(extend("x-form" = Runs.at(2, "Repeat every").hint("Such as 6h, or a cron line in UTC.")))]
    pub every: Option<String>,
    /// When a run ends, deletes all but the newest N of its --name or schedule
    ///
    /// It spares a run that is under way, or that a later one needs for `--since`; see
    /// docs/watching.md.
    #[arg(long, value_name = "N", help_heading = JOB)]
    #[schemars(extend("x-form" = Runs.at(3, "Runs to keep").example("all").hint("Older runs of this name or schedule are deleted.")))]
    pub keep_runs: Option<u32>,
    /// Makes a signed call to this URL when the job ends
    ///
    /// See docs/watching.md.
    #[arg(long, value_name = "URL", help_heading = JOB)]
    #[schemars(extend("x-form" = Runs.at(5, "Webhook").secret().hint("Is called when the job ends.")))]
    pub webhook: Option<String>,
    /// The key that signs that call [default: HONEYBEE_WEBHOOK_SECRET]
    #[arg(long, value_name = "whsec_…", help_heading = JOB)]
    #[schemars(extend("x-form" = Runs.at(6, "Signing secret").secret().example("whsec_…")))]
    pub webhook_secret: Option<String>,
    /// Whether that call is made at every end, or only if the run changed or failed [default: end]
    #[arg(long, value_parser = word::<WebhookOn>(&["end", "change"]), help_heading = JOB)]
    #[schemars(with = "String")]
    #[schemars(extend("x-form" = Runs.at(7, "Call it on")))]
    pub webhook_on: Option<WebhookOn>,
    /// Whether a dead worker's URLs are fetched again, or recorded as lost [default: at-least-once]
    ///
    /// Add `--retries 0` if no URL may ever be requested twice.
    #[arg(long, value_parser = word::<DeliveryMode>(&["at-least-once", "at-most-once"]), help_heading = JOB)]
    #[schemars(with = "String")]
    #[schemars(extend("x-form" = Pace.at(17, "Delivery")))]
    delivery: Option<DeliveryMode>,
    /// How many batches may run at once [default: 16; on a stack, one for each hundred sites]
    ///
    /// The most is 1,024.
    #[arg(long, value_name = "N", help_heading = JOB)]
    #[schemars(extend("x-form" = Pace.at(18, "Lanes").example("16")))]
    lanes: Option<u16>,

    /// Set by `try`, and no option.
    #[arg(skip)]
    #[serde(skip)]
    pub is_trial: bool,
    /// Set by `mcp`, and no option.
    #[arg(skip)]
    #[serde(skip)]
    pub is_untrusted: bool,
    /// Set by `doctor`, and no option.
    #[arg(skip)]
    #[serde(skip)]
    pub is_probe: bool,
    /// Set by `check`, and no option.
    #[arg(skip)]
    #[serde(skip)]
    pub check: Option<Check>,
}

impl JobRequest {
    /// The JSON Schema of each key, in the order of the fields.
    pub fn keys() -> &'static serde_json::Map<String, Value> {
        static KEYS: LazyLock<serde_json::Map<String, Value>> = LazyLock::new(|| {
            let flags = JobRequest::augment_args(clap::Command::default());
            let mut keys = schemars::schema_for!(JobRequest).to_value()["properties"].take();
            for flag in flags.get_arguments().filter(|flag| flag.get_action().takes_values()) {
                let words = flag.get_possible_values();
                if !words.is_empty() && keys[flag.get_id().as_str()].get("enum").is_none() {
                    let words = words.iter().map(PossibleValue::get_name).collect();
                    keys[flag.get_id().as_str()]["enum"] = words;
                }
            }
            serde_json::from_value(keys).expect("a struct's schema has properties")
        });
        &KEYS
    }

    /// Reads the keys of a job file or a request. An error names the key at fault.
    pub fn from_json(mut value: Value) -> Result<Self, Error> {
        let Some(keys) = value.as_object_mut() else {
            return Err(Error::Invalid("a job is an object with keys such as \"urls\"".into()));
        };
        keys.retain(|_, value| !value.is_null());
        if let Some(key) = keys.keys().find(|key| !Self::keys().contains_key(*key)) {
            return Err(Error::Invalid(match closest_key(key) {
                Some(meant) => format!("unknown key {key:?}. Did you mean {meant:?}?"),
                None => format!("unknown key {key:?}. The keys are the long flags, with _ for -"),
            }));
        }
        if keys.get("netrc").is_some_and(Value::is_boolean) {
            return Err(Error::Invalid(
                "netrc: the API reads no file. Give the file's text".into(),
            ));
        }
        serde_path_to_error::deserialize(value)
            .map_err(|error| Error::Invalid(format!("{}: {}", error.path(), error.inner())))
    }

    /// Makes a check of sites into one of the links in local files. These lead to anyone's hosts, so
    /// they get none of the sites' headers, and no login.
    pub fn prepare_for_links(&mut self) {
        self.robots.get_or_insert(RobotsMode::Ignore);
        (self.header, self.login, self.login_field) = Default::default();
        (self.render, self.sitemaps, self.skip_invalid) = (None, false, true);
    }

    /// Whether it has an option that, as it stands, only a `get` takes.
    pub fn is_for_files(&self) -> bool {
        let judges_all = (self.expect.is_some() || self.min_size.is_some()) && self.keep.is_empty();
        self.filename.is_some() || self.content_disposition || self.split.is_some() || judges_all
    }

    /// How bodies are kept, once the defaults are applied.
    pub fn store_mode(&self) -> StoreMode {
        self.store.unwrap_or(defaults::store(self.kind, self.output.is_some()))
    }
}

fn closest_key(typed: &str) -> Option<&'static String> {
    let typed: String = typed.to_lowercase().chars().take(64).collect();
    let known = JobRequest::keys().keys();
    let scored = known.map(|key| (strsim::damerau_levenshtein(&typed, key), key));
    scored.min().filter(|(distance, _)| *distance <= 2).map(|(_, key)| key)
}

/// A flag whose values are the words by which `T` is stored.
fn word<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value(word.into()))
}

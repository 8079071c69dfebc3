//! The Rust side of `page`: all that a script can read, and all that it can do.
//!
//! `page.js` wraps these functions in the objects that a script sees.

use std::cell::{Ref, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ego_tree::{NodeId, NodeRef};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use honeybee_core::request::{MAX_BODY_BYTES, parse_method};
use honeybee_core::unreadable::{SCRIPT, Unreadable};
use honeybee_core::{Payload, Request};
use http::{HeaderMap, Method};
use indexmap::IndexSet;
use rquickjs::{Ctx, Exception, Function, Object, Result, Value};
use scraper::{ElementRef, Html, Node};
use serde_json::Map;
use url::Url;

use super::clock::Clock;
use super::error::ScriptError;
use super::values::Converter;
use crate::limits::{MAX_META_BYTES, MAX_SCRAPED_BYTES, MAX_SCRIPT_LOG_BYTES, MAX_STEPS};
use crate::links::{Links, resolve_link};
use crate::page::{Document, Link, LinkKind};
use crate::resolve::{Base, Unresolved};
use crate::scrape::{Budget, Css, Dom};

/// A script that builds its selectors from what it reads could have any number.
const MAX_KEPT_SELECTORS: usize = 256;

/// A response that echoes the request's credentials is rare, but they would end up in records.
const SECRET_HEADERS: [&str; 5] =
    ["authorization", "cookie", "proxy-authorization", "set-cookie", "set-cookie2"];

/// What a script's run needs beside the [`Document`].
#[derive(Clone, Debug)]
pub struct Call {
    pub status: u16,
    /// From the list's row, or from the link that led here.
    pub meta: Map<String, serde_json::Value>,
    /// Whether anyone will read what it logs.
    pub keeps_log: bool,
    /// The processor time that it may take.
    pub time_limit: Duration,
}

/// The page that a script runs on.
pub(super) struct Input {
    pub url: Url,
    pub headers: HeaderMap,
    pub text: String,
    /// `None` if the body is not HTML.
    pub html: Option<Html>,
    pub base: Base,
    pub call: Call,
}

/// What a script has made of it.
#[derive(Default)]
pub(super) struct Output {
    pub items: Vec<Map<String, serde_json::Value>>,
    pub is_truncated: bool,
    pub unreadable: Unreadable,
    pub links: Links,
    pub log: Vec<String>,
    pub error: Option<ScriptError>,
    log_bytes: usize,
}

struct Current {
    input: Input,
    /// The nodes that the script has been given. It knows each by its place here, from 1.
    elements: RefCell<IndexSet<NodeId, RandomState>>,
    room_for_items: Budget,
}

#[derive(Default)]
pub(super) struct Host {
    pub clock: Clock,
    selectors: RefCell<HashMap<String, Css>>,
    page: RefCell<Option<Current>>,
    output: RefCell<Output>,
}

impl Host {
    pub fn begin(&self, input: Input) {
        let (elements, room_for_items) = (RefCell::default(), Budget::new(MAX_SCRAPED_BYTES));
        self.page.replace(Some(Current { input, elements, room_for_items }));
    }

    pub fn take_output(&self) -> Output {
        self.output.take()
    }

    pub fn end(&self) -> Option<Input> {
        self.output.take();
        self.page.take().map(|page| page.input)
    }

    /// The object through which `page.js` calls the methods below.
    pub fn bind<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        let object = Object::new(ctx.clone())?;
        macro_rules! bind {
            ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
                let host = self.clone();
                let function = move |ctx: Ctx<'js>, $($argument: $type),*| {
                    // The engine counts a call as one step, however long it takes.
                    if host.clock.is_up() {
                        return Err(Exception::throw_internal(&ctx, "interrupted"));
                    }
                    host.$name(&ctx, $($argument),*)
                };
                object.set(stringify!($name), Function::new(ctx.clone(), function)?)?;
            )*};
        }
        bind! {
            check_time();
            url();
            status();
            headers();
            meta();
            body();
            select(scope: usize, css: String);
            text(element: usize);
            html(element: usize);
            attr(element: usize, name: String);
            resolve(reference: String);
            item(row: Value<'js>);
            follow(url: String, method: Option<String>, body: Option<String>, meta: Value<'js>);
            keeps_log();
            log(line: String);
        }
        Ok(object)
    }

    fn page(&self) -> Ref<'_, Current> {
        Ref::map(self.page.borrow(), |page| page.as_ref().expect("a script runs only on a page"))
    }

    fn check_time(&self, _: &Ctx) -> Result<()> {
        Ok(())
    }

    fn url(&self, _: &Ctx) -> Result<String> {
        Ok(self.page().input.url.to_string())
    }

    fn status(&self, _: &Ctx) -> Result<u16> {
        Ok(self.page().input.call.status)
    }

    fn headers(&self, _: &Ctx) -> Result<String> {
        let Input { url, headers, .. } = &self.page().input;
        let document = Document { headers, ..Document::new(url, None, &[]) };
        let names = headers.keys().map(|name| name.as_str());
        let joined = names.filter(|name| !SECRET_HEADERS.contains(name)).map(|name| {
            (name.to_owned(), document.header(name).collect::<Vec<_>>().join(", ").into())
        });
        Ok(serde_json::Value::Object(joined.collect()).to_string())
    }

    fn meta(&self, _: &Ctx) -> Result<String> {
        Ok(serde_json::Value::Object(self.page().input.call.meta.clone()).to_string())
    }

    fn body<'js>(&self, ctx: &Ctx<'js>) -> Result<rquickjs::String<'js>> {
        rquickjs::String::from_str(ctx.clone(), &self.page().input.text)
    }

    fn select(&self, ctx: &Ctx, scope: usize, css: String) -> Result<Vec<usize>> {
        let mut selectors = self.selectors.borrow_mut();
        if !selectors.contains_key(&css) {
            if selectors.len() >= MAX_KEPT_SELECTORS {
                selectors.clear();
            }
            let invalid = |problem| Exception::throw_syntax(ctx, &format!("'{css}': {problem}"));
            if css
                .rsplit([']', ')'])
                .next()
                .is_some_and(|end| end.contains('@') && !end.contains("\\@"))
            {
                return Err(invalid("select takes CSS alone; then call attr(name)".to_owned()));
            }
            selectors.insert(css.clone(), Css::parse(&css).map_err(|it| invalid(it.to_string()))?);
        }
        let page = self.page();
        if page.input.html.is_none() {
            return Ok(Vec::new());
        }
        self.read(ctx, scope, |dom, scope| {
            let (found, mut elements) =
                (dom.select(&selectors[&css], scope), page.elements.borrow_mut());
            found.map(|element| elements.insert_full(element.id()).0 + 1).collect()
        })
    }

    fn text(&self, ctx: &Ctx, element: usize) -> Result<String> {
        self.read(ctx, element, |dom, node| dom.text(node))
    }

    fn html(&self, ctx: &Ctx, element: usize) -> Result<String> {
        self.read(ctx, element, |dom, node| {
            ElementRef::wrap(node).map(|element| dom.html(element)).unwrap_or_default()
        })
    }

    fn attr(&self, ctx: &Ctx, element: usize, name: String) -> Result<Option<String>> {
        self.read(ctx, element, |dom, node| dom.attribute(node, &name).map(str::to_owned))
    }

    /// Asks the tree about an element, or about the whole page if `element` is 0.
    fn read<T>(
        &self,
        ctx: &Ctx,
        element: usize,
        ask: impl for<'a> FnOnce(Dom<'a>, NodeRef<'a, Node>) -> T,
    ) -> Result<T> {
        let Current { input, elements, .. } = &*self.page();
        let found = input.html.as_ref().and_then(|html| match element.checked_sub(1) {
            Some(index) => html.tree.get(*elements.borrow().get_index(index)?),
            None => Some(html.tree.root()),
        });
        let node = found.ok_or_else(|| Exception::throw_type(ctx, "not an element"))?;
        let steps = Budget::new(MAX_STEPS);
        let answer = ask(Dom { base: &input.base, steps: &steps }, node);
        if steps.is_exceeded() {
            return Err(Exception::throw_range(
                ctx,
                "this is too much to search or to read at once",
            ));
        }
        Ok(answer)
    }

    fn resolve(&self, _: &Ctx, reference: String) -> Result<Option<String>> {
        Ok(self.page().input.base.resolve(&reference).ok().map(String::from))
    }

    fn item(&self, _: &Ctx, row: Value) -> Result<()> {
        let room = &self.page().room_for_items;
        let mut converter = Converter::new(room);
        // A getter in the row may call the host too, so the output is not borrowed yet.
        let row = converter.row(row, "an item")?;
        let mut output = self.output.borrow_mut();
        output.is_truncated = room.is_exceeded();
        if !output.is_truncated {
            output.items.push(row);
            for field in &converter.not_numbers {
                output.unreadable.count(field, SCRIPT, "NaN");
            }
        }
        Ok(())
    }

    fn follow(
        &self,
        ctx: &Ctx,
        url: String,
        method: Option<String>,
        body: Option<String>,
        meta: Value,
    ) -> Result<()> {
        let too_large = |what, limit: usize| {
            Exception::throw_range(ctx, &format!("{what} is over {} KiB", limit >> 10))
        };
        if body.as_ref().is_some_and(|body| body.len() > MAX_BODY_BYTES) {
            return Err(too_large("body", MAX_BODY_BYTES));
        }
        let method = match method {
            Some(method) => {
                parse_method(&method).map_err(|why| Exception::throw_type(ctx, &why))?
            }
            None if body.is_some() => Method::POST,
            None => Method::GET,
        };
        let room = Budget::new(MAX_META_BYTES);
        let meta = (!meta.is_undefined()).then(|| Converter::new(&room).row(meta, "meta"));
        let meta = meta.transpose()?.filter(|meta| !meta.is_empty()).map(Arc::new);
        if room.is_exceeded() {
            return Err(too_large("meta", MAX_META_BYTES));
        }

        let links = &mut self.output.borrow_mut().links;
        match resolve_link(&self.page().input.base, &url) {
            Ok(url) => {
                let request = Request::new(url, Payload::new(method, body, None));
                links.insert(Link { meta, ..Link::new(request, LinkKind::Page) });
            }
            Err(Unresolved::TooLong) => links.count_dropped(1),
            // Such as `mailto:`, which a script that follows every anchor is sure to meet.
            Err(Unresolved::Invalid) => {}
        }
        Ok(())
    }

    fn keeps_log(&self, _: &Ctx) -> Result<bool> {
        let has_room = self.output.borrow().log_bytes <= MAX_SCRIPT_LOG_BYTES;
        Ok(has_room && self.page().input.call.keeps_log)
    }

    fn log(&self, _: &Ctx, line: String) -> Result<()> {
        let mut output = self.output.borrow_mut();
        let room = MAX_SCRIPT_LOG_BYTES.saturating_sub(output.log_bytes);
        output.log.push(line[..line.floor_char_boundary(room)].to_owned());
        output.log_bytes += line.len() + 1;
        if output.log_bytes > MAX_SCRIPT_LOG_BYTES {
            output.log.push(format!("(the log ends at {} KiB)", MAX_SCRIPT_LOG_BYTES >> 10));
        }
        Ok(())
    }
}

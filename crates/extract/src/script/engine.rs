//! A QuickJS engine that has one script compiled, and runs it on page after page.
//!
//! Making an engine costs as much as reading several pages, so one is kept. No page can leave a
//! trace in it: its built-in objects are frozen, and the script's top level runs anew each time.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rquickjs::promise::PromiseHookType;
use rquickjs::runtime::{PromiseHook, RejectionTracker};
use rquickjs::{Context, Ctx, Function, Module, Object, Persistent, Promise, Value};

use super::error::{ScriptError, current_line};
use super::host::{Host, Input, Output};
use super::module;
use crate::limits::MAX_SCRIPT_MEMORY;

/// Cycles that earlier pages left are collected once the heap is this large, so that they take
/// little of a later page's memory.
const MAX_IDLE_HEAP: usize = 4 << 20;

/// The reason of each promise that was rejected and has no handler yet.
type Rejections = IndexMap<Persistent<Value<'static>>, Persistent<Value<'static>>, RandomState>;

/// Values are dropped before the context that they live in.
pub(super) struct Engine {
    /// Runs the script on the host's page, and returns a promise.
    run: Persistent<Function<'static>>,
    rejections: Rc<RefCell<Rejections>>,
    /// Where the script was lately seen to make a promise.
    promising_line: Rc<Cell<Option<u32>>>,
    host: Rc<Host>,
    context: Context,
}

impl Engine {
    pub fn new(source: &str) -> Result<Self, ScriptError> {
        let function = module::as_function(source)?;
        let context = module::runtime().and_then(|runtime| Context::full(&runtime));
        let context = context.map_err(|error| ScriptError::new(error.to_string()))?;
        let (host, rejections) = (Rc::<Host>::default(), Rc::<RefCell<Rejections>>::default());
        let run = context.with(|ctx| {
            let run = prepare(&ctx, &host, &function).map(|run| Persistent::save(&ctx, run));
            run.map_err(|error| ScriptError::caught(&ctx, error))
        })?;

        let (runtime, timed, promising_line) = (context.runtime(), host.clone(), Rc::default());
        runtime.set_interrupt_handler(Some(Box::new(move || timed.clock.poll())));
        runtime.set_host_promise_rejection_tracker(Some(track(Rc::downgrade(&rejections))));
        runtime.set_promise_hook(Some(sample_lines(Rc::clone(&promising_line))));
        Ok(Self { run, rejections, promising_line, host, context })
    }

    /// Runs the script, whose text is `source`, on one page. The engine comes back if it is fit for
    /// another.
    pub fn run(self, source: &str, input: Input) -> (Output, Option<Self>) {
        let limit = input.call.time_limit;
        self.host.begin(input);
        self.promising_line.set(None);
        let mut error = self.attempt(limit, None).err();
        let mut output = self.host.take_output();
        let runtime = self.context.runtime();
        let mut is_fit = !runtime.is_job_pending();

        if self.host.clock.has_expired() {
            let message = format!("it ran for over {limit:?}, as an endless loop would");
            let line = self.line_of_loop(source, limit).or(error.and_then(|error| error.line));
            let line = line.or(self.promising_line.get());
            error = Some(ScriptError { line, message });
        } else if let Some(error) = error.as_mut().filter(|error| self.ran_out_of_memory(error)) {
            error.message = format!("it needed over {} MiB of memory", MAX_SCRIPT_MEMORY >> 20);
            error.line = error.line.or_else(|| self.line_before_the_end(limit));
            is_fit = false;
        }
        output.error = error;
        self.host.end();
        runtime.set_gc_threshold(MAX_IDLE_HEAP);
        // The engine looks at the threshold only when it makes an object.
        is_fit &= self.context.with(|ctx| Object::new(ctx).is_ok());
        (output, is_fit.then_some(self))
    }

    fn attempt(&self, limit: Duration, last_poll: Option<u64>) -> Result<(), ScriptError> {
        self.host.clock.start(limit, last_poll);
        let outcome = self.context.with(|ctx| match self.settle(&ctx) {
            Ok(true) => Ok(()),
            Ok(false) => Err(ScriptError::new("it awaits a promise that nothing will settle")),
            Err(error) => Err(ScriptError::caught(&ctx, error)),
        });
        self.rejections.take();
        outcome
    }

    /// Calls the script, and all that it has put off. Returns whether it came to its end.
    fn settle(&self, ctx: &Ctx) -> rquickjs::Result<bool> {
        let promise: Promise = self.run.clone().restore(ctx)?.call(())?;
        if !self.host.clock.has_expired()
            && let Err(error) = ctx.drain_jobs()
        {
            return Err(ctx.throw(error.into_value(ctx)?));
        }
        let has_ended = promise.result::<()>().transpose()?.is_some();
        // As in `rows.forEach(async (row) => …)`, whose exceptions would otherwise go unseen.
        match self.rejections.take().into_values().next() {
            Some(reason) => Err(ctx.throw(reason.restore(ctx)?)),
            None => Ok(has_ended),
        }
    }

    /// Hands the page to a copy of the script in which an interrupted loop has its own line.
    fn line_of_loop(&self, source: &str, limit: Duration) -> Option<u32> {
        let marked = Self::new(&module::with_loops_marked(source)?).ok()?;
        marked.host.begin(self.host.end()?);
        marked.attempt(limit / 4, None).err().filter(|_| marked.host.clock.has_expired())?.line
    }

    /// With a full heap, the engine may not even manage to pass an exception on.
    fn ran_out_of_memory(&self, error: &ScriptError) -> bool {
        let heap = || self.context.runtime().memory_usage().malloc_size as usize;
        error.is_out_of_memory() || (error.line.is_none() && heap() > MAX_SCRIPT_MEMORY / 16 * 15)
    }

    /// A full heap has no room for a stack trace either. So the script runs once more, and is
    /// interrupted shortly before it got there.
    fn line_before_the_end(&self, limit: Duration) -> Option<u32> {
        let last_poll = self.host.clock.polls().checked_sub(1).filter(|&poll| poll > 0)?;
        self.context.runtime().run_gc();
        self.attempt(limit, Some(last_poll)).err()?.line
    }
}

fn track(rejections: Weak<RefCell<Rejections>>) -> RejectionTracker {
    Box::new(move |ctx, promise, reason, is_handled| {
        let Some(rejections) = rejections.upgrade() else { return };
        let promise = Persistent::save(&ctx, promise);
        if is_handled {
            rejections.borrow_mut().swap_remove(&promise);
        } else {
            rejections.borrow_mut().insert(promise, Persistent::save(&ctx, reason));
        }
    })
}

/// An endless chain of promises may be interrupted between two of its links, where no line runs.
/// A stack trace is dear, so only a few promises in a thousand get one.
fn sample_lines(line: Rc<Cell<Option<u32>>>) -> PromiseHook {
    let promises = Cell::new(0_u64);
    Box::new(move |ctx, event, _, _| {
        if event == PromiseHookType::Init && promises.replace(promises.get() + 1) % 1000 >= 992 {
            line.set(current_line(ctx).or(line.get()));
        }
    })
}

/// Sets up the world that the script lives in, and returns the function that runs it on a page.
fn prepare<'js>(
    ctx: &Ctx<'js>,
    host: &Rc<Host>,
    function: &str,
) -> rquickjs::Result<Function<'js>> {
    // `import()` drops a leading `./`, so a script cannot name these.
    let load = |name: &str, source: &str| -> rquickjs::Result<Function<'js>> {
        let (module, evaluated) = Module::declare(ctx.clone(), name, source)?.eval()?;
        evaluated.finish::<()>()?;
        module.get("default")
    };
    load("./dates.js", include_str!("dates.js"))?.call::<_, ()>(())?;
    let freeze = load("./freeze.js", include_str!("freeze.js"))?;
    let arguments = (host.bind(ctx)?, module::compile(ctx, function)?, freeze);
    load("./page.js", include_str!("page.js"))?.call(arguments)
}

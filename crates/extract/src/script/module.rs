//! Turns the module that a user wrote into a function that returns its `page`.
//!
//! The engine can run a module only once. A function is compiled once and called for each page,
//! which gives every page top-level variables of its own. No line changes its number.

use rquickjs::context::{EvalOptions, intrinsic};
use rquickjs::{Context, Ctx, Function, Module, Runtime};

use super::error::{FILE_NAME, ScriptError};
use crate::limits::{MAX_SCRIPT_BYTES, MAX_SCRIPT_MEMORY, MAX_SCRIPT_STACK};

const EXPORT: &str = "export";
/// Each costs one more compilation.
const MAX_EXPORT_WORDS: usize = 64;

const NO_PAGE: &str = "it exports no `page`. Write `export function page(page) { … }`";

/// Says what is wrong with a script, as far as that shows without running any of it.
pub fn check_script(source: &str) -> Result<(), ScriptError> {
    let function = as_function(source)?;
    in_scratch_engine(|ctx| compile(ctx, &function).map(drop))
}

/// Compiles what [`as_function`] wrote.
pub(super) fn compile<'js>(ctx: &Ctx<'js>, function: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(FILE_NAME.to_owned());
    ctx.eval_with_options(function, options)
}

pub(super) fn as_function(source: &str) -> Result<String, ScriptError> {
    if source.len() > MAX_SCRIPT_BYTES {
        return Err(ScriptError::new(format!("it is over {} KiB", MAX_SCRIPT_BYTES >> 10)));
    }
    parse(source).map_err(|error| explain(error, source))?;
    // A name cannot be exported twice.
    if parse(&format!("{source}\n;let honeybee$; export {{ honeybee$ as page }}")).is_ok() {
        let is_path = source.ends_with("js") && !source.contains(['\n', '(']);
        let hint = if is_path { ". The API takes a script's text, and no path" } else { "" };
        return Err(ScriptError::new(format!("{NO_PAGE}{hint}")));
    }

    let (mut body, mut name) = (source.to_owned(), "page");
    for start in export_keywords(source)? {
        let rest = source[start + EXPORT.len()..].trim_start();
        let mut end = start + EXPORT.len();
        if let Some((list, after)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            name = list.split(',').find_map(renamed_to_page).unwrap_or(name);
            end = source.len() - after.len();
        } else if rest.starts_with("default") {
            return Err(ScriptError {
                line: Some(source[..end].lines().count() as u32),
                message: "a default export has no use here. Export only `page`".to_owned(),
            });
        }
        let blanks = source[start + 1..end].bytes().map(|it| if it == b'\n' { '\n' } else { ' ' });
        body.replace_range(start..end, &[';'].into_iter().chain(blanks).collect::<String>());
    }
    let comment = if body.starts_with("#!") { "//" } else { "" };
    Ok(format!("(async function () {{ {comment}{body}\n;return {name}; }})"))
}

/// The script with an idle statement before each loop that starts a line; `None` if it has none.
///
/// When the engine interrupts a loop, it names the last line before the loop that did anything.
/// This goes by the look of a line and may be wrong, so the result serves only to find a line.
pub(super) fn with_loops_marked(source: &str) -> Option<String> {
    fn first_word(line: &str) -> &str {
        line.trim_start().split(|next: char| !next.is_alphanumeric()).next().unwrap_or_default()
    }
    let (mut marked, mut is_a_body) = (String::new(), false);
    for line in source.split_inclusive('\n') {
        let word = first_word(line);
        if matches!(word, "for" | "while" | "do") && !is_a_body {
            marked.push_str("Math;");
        }
        marked.push_str(line);
        is_a_body = matches!(word, "for" | "while" | "if" | "else")
            && !line.trim_end().ends_with(['{', '}', ';']);
    }
    (marked.len() > source.len()).then_some(marked)
}

/// Where `export` is the keyword, and no part of a string, comment, pattern or name. The engine
/// tells them apart: a letter may be written as an escape anywhere but in a keyword.
fn export_keywords(source: &str) -> Result<Vec<usize>, ScriptError> {
    let in_name = |next: char| next.is_alphanumeric() || matches!(next, '_' | '$' | '\\');
    let words = source.match_indices(EXPORT).map(|(start, _)| start).filter(|&start| {
        !source[..start].ends_with(in_name) && !source[start + EXPORT.len()..].starts_with(in_name)
    });
    let mut words: Vec<usize> = words.collect();
    if words.len() > MAX_EXPORT_WORDS {
        let message = format!("it says `export` over {MAX_EXPORT_WORDS} times. Export only `page`");
        return Err(ScriptError::new(message));
    }
    words.retain(|&at| parse(&format!("{}\\u0065{}", &source[..at], &source[at + 1..])).is_err());
    Ok(words)
}

/// The `scrape` of `scrape as page`, which is how bundlers export.
fn renamed_to_page(entry: &str) -> Option<&str> {
    match entry.split_whitespace().collect::<Vec<_>>()[..] {
        [.., name, "as", "page" | "\"page\"" | "'page'"] => Some(name),
        _ => None,
    }
}

fn explain(error: ScriptError, source: &str) -> ScriptError {
    if let Some(name) = error.message.strip_prefix("ReferenceError: could not load module ") {
        return ScriptError::new(format!(
            "it imports {name}, but a script is one file. Bundle it, as with \
             `esbuild --bundle --format=esm`"
        ));
    }
    if error.line.is_some() {
        return error;
    }
    // A faulty regular expression comes with no line. It is on the first that gives the same error.
    let ends: Vec<usize> = source.match_indices('\n').map(|(end, _)| end).collect();
    let before = ends.partition_point(|&end| parse(&source[..end]).err().as_ref() != Some(&error));
    ScriptError { line: Some(before as u32 + 1), ..error }
}

fn parse(module: &str) -> Result<(), ScriptError> {
    in_scratch_engine(|ctx| Module::declare(ctx.clone(), FILE_NAME, module).map(drop))
}

fn in_scratch_engine(work: impl FnOnce(&Ctx) -> rquickjs::Result<()>) -> Result<(), ScriptError> {
    type Compiler = (intrinsic::Eval, intrinsic::Promise, intrinsic::RegExpCompiler);
    let context = runtime().and_then(|runtime| Context::custom::<Compiler>(&runtime));
    let context = context.map_err(|error| ScriptError::new(error.to_string()))?;
    context.with(|ctx| work(&ctx).map_err(|error| ScriptError::caught(&ctx, error)))
}

/// A heap and a stack of the sizes that a script may have.
pub(super) fn runtime() -> rquickjs::Result<Runtime> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(MAX_SCRIPT_MEMORY);
    runtime.set_max_stack_size(MAX_SCRIPT_STACK);
    Ok(runtime)
}

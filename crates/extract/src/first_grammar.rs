//! The selectors that the first release could read: CSS with an `@attribute`, and JSONPath.
//!
//! This grammar never changes, so whatever syntax is added later falls outside it.

use honeybee_core::spec::ExtractOptions;
use scraper::Selector;
use serde_json_path::JsonPath;

/// Whether a worker of the first release would fail on one of the selectors, or misread it. They
/// must have passed [`Reader::new`](crate::Reader::new), which limits their depth.
pub fn has_newer_selectors(options: &ExtractOptions) -> bool {
    let fields = options.fields.iter().filter_map(|field| Some(field.split_once('=')?.1));
    let others = [&options.each, &options.follow, &options.next].into_iter().flatten();
    !fields.chain(others.map(String::as_str)).all(|selector| is_first_grammar(selector.trim()))
}

fn is_first_grammar(selector: &str) -> bool {
    if let Some(path) = selector.strip_prefix("json:") {
        return JsonPath::parse(path.trim()).is_ok();
    }
    let in_name = |next: char| next.is_alphanumeric() || "-_:.".contains(next);
    let attribute = selector.rsplit_once('@').filter(|(_, name)| name.chars().all(in_name));
    let css = attribute.map_or(selector, |(css, _)| css.trim_end());
    // These are valid CSS, but matched nothing: a sibling of the item, and `h1 |own`.
    let mut after_scope = css.split(":scope").skip(1);
    let is_misread =
        after_scope.any(|rest| rest.trim_start().starts_with(['+', '~'])) || css.contains(" |");
    css.is_empty() || (!is_misread && Selector::parse(css).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_syntax_is_outside_the_first_grammar() {
        for old in
            ["h1", "@href", ":scope > a@href", "a[href*='@'][lang|=en]", "json:$[?@.a || @.b]"]
        {
            assert!(is_first_grammar(old), "{old}");
        }
        for new in [
            ".price | number",
            "h1|own",
            "h1 |own",
            "a@href | url",
            "json:$.a | date",
            "xpath://a/@href",
            "xpath:h1",
            "header:Link",
            "th:contains(\"Weight\") + td",
            ":scope + tr",
        ] {
            assert!(!is_first_grammar(new), "{new}");
        }
    }
}

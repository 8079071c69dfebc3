//! Which selectors have matched, so that the summary can name one that never did.

use honeybee_core::{LinkKind, Manifest, row};

/// Those of `selectors`, as `Spec::selectors` names them, that matched on a page of the manifest.
pub fn matched(selectors: &[String], manifest: &Manifest) -> Vec<String> {
    let records = || manifest.visits.iter().map(|visit| &visit.record);
    let has_link = |kind| manifest.links.iter().any(|link| link.1 == kind);
    let has_item = || records().any(|record| record.items.iter().flatten().next().is_some());
    let has_field = |name: &str| {
        let rows = records().flat_map(|record| record.rows().chain(&record.detail));
        rows.filter_map(|row| row.get(name)).any(|value| !row::is_unmatched(value))
            || records().any(|record| record.unreadable.0.contains_key(name))
    };
    let matches = || records().filter_map(|record| record.matches.as_ref());
    let has_matched = |selector: &&String| match selector.as_str() {
        "--each" => has_item(),
        "--script" => has_item() || has_link(LinkKind::Page),
        "--detail" => has_link(LinkKind::Detail),
        "--follow" => has_link(LinkKind::Page),
        "--next" => has_link(LinkKind::Next),
        "--cursor" => has_link(LinkKind::Cursor),
        "--content" => matches().any(|matches| matches.content > Some(0)),
        flag if let Some(selector) = flag.strip_prefix("--remove ") => {
            matches().any(|matches| matches.remove.get(selector) > Some(&0))
        }
        field => field.split_once(' ').is_some_and(|(_flag, name)| has_field(name)),
    };
    selectors.iter().filter(has_matched).cloned().collect()
}

//! Places a table's cells in rows and columns, since Markdown has no cell that spans several.

use scraper::ElementRef;

use crate::content::Content;
use crate::content::markup::{has_class, is_heading};
use crate::limits::MAX_TABLE_COLUMNS;

#[derive(Default)]
pub struct Grid<'a> {
    /// Each cell is in the first column that it spans.
    pub rows: Vec<Vec<(usize, ElementRef<'a>)>>,
    pub columns: usize,
    pub has_header: bool,
    /// There were cells beyond the last column allowed.
    pub is_cut: bool,
}

impl<'a> Grid<'a> {
    /// `None` for a table that only lays a page out.
    pub fn of_table(table: ElementRef<'a>, content: &Content) -> Option<Self> {
        let inside = || table.descendent_elements().skip(1);
        if table.attr("role") == Some("presentation") || inside().any(|e| is(e, &["table"])) {
            return None;
        }
        let groups = shown(table, content).filter(|&group| is(group, &["thead", "tbody", "tfoot"]));
        let mut grid = Self::default();
        groups.for_each(|group| grid.add_rows(group, content));
        let first = grid.rows.first()?;
        grid.has_header = first.iter().all(|&(_, cell)| is(cell, &["th"]))
            || shown(table, content).any(|group| is(group, &["thead"]));
        let is_block = |element| is_heading(element) || is(element, &["pre", "ul", "ol", "dl"]);
        let is_data =
            grid.has_header || (grid.rows.len() > 1 && grid.columns > 1 && !inside().any(is_block));
        (is_data && grid.columns > 0).then_some(grid)
    }

    fn add_rows(&mut self, group: ElementRef<'a>, content: &Content) {
        // For each column, the first row that no cell above reaches into.
        let mut free_from = [0; MAX_TABLE_COLUMNS];
        for (number, row) in shown(group, content).enumerate() {
            let (mut cells, mut column) = (Vec::new(), 0);
            for cell in row.child_elements().filter(|&cell| is(cell, &["td", "th"])) {
                column += free_from[column..].iter().take_while(|&&free| free > number).count();
                if column == MAX_TABLE_COLUMNS {
                    self.is_cut = true;
                    break;
                }
                let end = (column + span(cell, "colspan")).min(MAX_TABLE_COLUMNS);
                free_from[column..end].fill(number + span(cell, "rowspan"));
                cells.push((column, cell));
                self.columns = self.columns.max(column + 1);
                column = end;
            }
            self.rows.push(cells);
        }
    }

    /// Javadoc's tables are `div`s that only a style sheet puts in rows.
    pub fn of_javadoc(element: ElementRef<'a>) -> Option<Self> {
        if !has_class(element, &["summary-table", "details-table"]) {
            return None;
        }
        let cells: Vec<_> = element.child_elements().collect();
        let columns = cells.iter().take_while(|&&cell| has_class(cell, &["table-header"])).count();
        (2..=MAX_TABLE_COLUMNS).contains(&columns).then(|| {
            let rows = cells.chunks(columns).map(|row| row.iter().copied().enumerate().collect());
            Self { rows: rows.collect(), columns, has_header: true, is_cut: false }
        })
    }
}

fn is(element: ElementRef, names: &[&str]) -> bool {
    names.contains(&element.value().name())
}

fn shown<'a>(parent: ElementRef<'a>, content: &Content) -> impl Iterator<Item = ElementRef<'a>> {
    parent.child_elements().filter(|&child| !content.leaves_out(*child))
}

fn span(cell: ElementRef, name: &str) -> usize {
    cell.attr(name).and_then(|span| span.trim().parse::<u16>().ok()).map_or(1, usize::from).max(1)
}

//! Writes a [`Grid`] as a table.

use scraper::ElementRef;

use super::grid::Grid;
use super::{Context, Converter, line_numbers};

impl Converter<'_> {
    pub(super) fn table(&mut self, table: ElementRef, context: &Context) {
        if let Some(cells) = line_numbers::code_cells(table) {
            self.numbered_code(table, &cells, context);
        } else if let Some(grid) = Grid::of_table(table, self.content) {
            self.within(None, |this| this.grid(table, &grid, context));
        } else {
            self.children(table, context);
        }
    }

    pub(super) fn grid(&mut self, table: ElementRef, grid: &Grid, context: &Context) {
        for caption in table.child_elements().filter(|child| child.value().name() == "caption") {
            self.node(*caption, context);
        }
        if grid.columns == 1 && !grid.is_cut {
            // As a list, its cells can keep their paragraphs and code.
            for &(_, cell) in grid.rows.iter().flatten() {
                self.out.blocks.open_bullet();
                self.node(*cell, context);
                self.out.close();
            }
            return;
        }
        let mut rows = grid.rows.iter().filter(|row| !row.is_empty());
        let header = if grid.has_header { rows.next() } else { None };
        let header = self.row(header.map_or(&[], Vec::as_slice), grid.columns, context);
        self.out.blocks.start(&line(&header));
        self.out.blocks.add(&line(&vec!["---".to_owned(); grid.columns]));
        for row in rows {
            if self.out.has_stopped() {
                break;
            }
            let cells = self.row(row, grid.columns, context);
            if cells.iter().any(|cell| !cell.is_empty()) {
                self.out.blocks.add(&line(&cells));
            }
        }
        self.out.truncated |= grid.is_cut;
    }

    fn row(
        &mut self,
        row: &[(usize, ElementRef)],
        columns: usize,
        context: &Context,
    ) -> Vec<String> {
        let (mut cells, mut spent) = (vec![String::new(); columns], 0);
        for &(column, cell) in row {
            cells[column] = self.gather(cell, context, spent).join("<br>");
            spent += cells[column].len();
        }
        cells
    }
}

/// A row, from cells that are Markdown already.
fn line(cells: &[String]) -> String {
    let cells: Vec<String> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |", cells.join(" | "))
}

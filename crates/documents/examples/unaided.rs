//! Prints what one of the libraries makes of a PDF by itself, for `bench/run documents`.

use std::error::Error;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let markdown = match &*Vec::from_iter(std::env::args().skip(1)) {
        [library, file] if library == "anydoc" => anydoc::to_markdown(file)?,
        [library, file] if library == "pdf-inspector" => {
            pdf_inspector::process_pdf(file)?.markdown.unwrap_or_default()
        }
        _ => return Err("usage: unaided anydoc|pdf-inspector FILE".into()),
    };
    print!("{markdown}");
    Ok(())
}

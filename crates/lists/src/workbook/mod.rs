//! Lists in Excel workbooks: picks the sheet, and streams its rows.

mod archive;
mod cell;
mod sheet;

use std::cmp::Reverse;
use std::io::{BufReader, Cursor, Read, Seek};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use calamine::{Reader, SheetType, SheetVisible, Xlsx};

use self::sheet::Sheet;
use crate::panics::contain;
use crate::table::Record;
use crate::{Error, Source, sample};

const FORMAT: &str = "workbook";
const ROWS_AHEAD: usize = 32;

type Sender = SyncSender<Result<Record, Error>>;

/// The rows of the first visible sheet that is mostly URLs, or else of the one with the most.
///
/// A sheet's reader borrows its workbook, so the two live on a thread of their own, which ends
/// when the iterator is dropped.
pub(crate) fn records(
    source: Source,
) -> Result<impl Iterator<Item = Result<Record, Error>> + Send, Error> {
    let (sender, receiver) = mpsc::sync_channel(ROWS_AHEAD);
    thread::Builder::new().name(FORMAT.to_owned()).spawn(move || {
        let outcome = contain(FORMAT, || match source {
            Source::Memory(bytes) => send_records(Cursor::new(bytes), &sender),
            Source::File(file) => send_records(BufReader::new(file), &sender),
        });
        if let Err(error) = outcome {
            // This fails only if nobody is left to tell.
            let _ = sender.send(Err(error));
        }
    })?;
    Ok(receiver.into_iter())
}

fn send_records(mut file: impl Read + Seek, sender: &Sender) -> Result<(), Error> {
    archive::check(&mut file)?;
    file.rewind()?;
    let mut workbook = Xlsx::new(file).map_err(damaged)?;
    let names: Vec<_> = (workbook.sheets_metadata().iter())
        .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
        .map(|sheet| sheet.name.clone())
        .collect();

    let mut fallbacks = Vec::new();
    for name in &names {
        let mut sheet = Sheet::open(&mut workbook, name)?;
        let top = sample::take(&mut sheet)?;
        let url_rows = top.iter().filter(|record| record.has_url()).count();
        // A cover sheet may well have a link or two among its notes.
        if url_rows > 0 && url_rows * 2 >= top.len() {
            return send_all(top.into_iter().map(Ok).chain(sheet), sender);
        }
        if !top.is_empty() {
            fallbacks.push((url_rows, name));
        }
    }
    let best = fallbacks.into_iter().min_by_key(|&(url_rows, _)| Reverse(url_rows));
    let (_, name) = best.ok_or(Error::Empty)?;
    send_all(Sheet::open(&mut workbook, name)?, sender)
}

fn send_all(
    records: impl Iterator<Item = Result<Record, Error>>,
    sender: &Sender,
) -> Result<(), Error> {
    for record in records {
        if sender.send(Ok(record?)).is_err() {
            break;
        }
    }
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged(FORMAT, cause)
}

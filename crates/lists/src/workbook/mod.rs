//! Lists in Excel workbooks: picks the sheet, and streams its rows.

mod archive;
mod cell;
mod sheet;

use std::cmp::Reverse;
use std::io::{BufReader, Cursor, Read, Seek};
use std::sync::mpsc::{self, IntoIter, SyncSender};
use std::thread;

use calamine::{Reader, SheetType, SheetVisible, Xlsx};

use self::sheet::Sheet;
use crate::excerpt::quoted;
use crate::panics::contain;
use crate::table::Record;
use crate::{Error, Source, sample};

const FORMAT: &str = "workbook";
const ROWS_AHEAD: usize = 32;

type Records = IntoIter<Result<Record, Error>>;
type Sender = SyncSender<Result<Record, Error>>;

/// The rows of one sheet, and the other sheets that are lists too.
///
/// A sheet's reader borrows its workbook, so the two live on a thread of their own, which ends
/// when the iterator is dropped.
pub(crate) fn records(source: Source) -> Result<(Records, Vec<String>), Error> {
    let (sender, receiver) = mpsc::sync_channel(ROWS_AHEAD);
    let (tell_unread, unread) = mpsc::sync_channel(1);
    thread::Builder::new().name(FORMAT.to_owned()).spawn(move || {
        let outcome = contain(FORMAT, || match source {
            Source::Memory(bytes) => send_records(Cursor::new(bytes), tell_unread, &sender),
            Source::File(file) => send_records(BufReader::new(file), tell_unread, &sender),
        });
        if let Err(error) = outcome {
            // This fails only if nobody is left to tell.
            let _ = sender.send(Err(error));
        }
    })?;
    Ok((receiver.into_iter(), unread.recv().unwrap_or_default()))
}

fn send_records(
    mut file: impl Read + Seek,
    tell_unread: SyncSender<Vec<String>>,
    sender: &Sender,
) -> Result<(), Error> {
    archive::check(&mut file)?;
    file.rewind()?;
    let mut workbook = Xlsx::new(file).map_err(damaged)?;
    let mut names: Vec<_> = (workbook.sheets_metadata().iter())
        .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
        .map(|sheet| sheet.name.clone())
        .collect();
    if names.len() > 1 {
        names = lists_among(names, &mut workbook)?;
    }
    let (chosen, others) = names.split_first().ok_or(Error::Empty)?;
    let _ = tell_unread.send(others.iter().map(|name| format!("sheet {}", quoted(name))).collect());
    send_all(Sheet::open(&mut workbook, chosen)?, sender)
}

/// The sheets that are mostly URLs, or else the one with the most.
fn lists_among(
    names: Vec<String>,
    workbook: &mut Xlsx<impl Read + Seek>,
) -> Result<Vec<String>, Error> {
    let (mut lists, mut fallbacks) = (Vec::new(), Vec::new());
    for name in names {
        let top = match Sheet::open(workbook, &name).and_then(|mut it| sample::take(&mut it)) {
            Ok(top) => top,
            // Only the first list is read, so what follows it cannot refuse the workbook.
            Err(_) if !lists.is_empty() => continue,
            Err(error) => return Err(error),
        };
        let url_rows = top.iter().filter(|record| record.has_url()).count();
        // A cover sheet may well have a link or two among its notes.
        if url_rows > 0 && url_rows * 2 >= top.len() {
            lists.push(name);
        } else if !top.is_empty() {
            fallbacks.push((url_rows, name));
        }
    }
    if lists.is_empty() {
        let best = fallbacks.into_iter().min_by_key(|&(url_rows, _)| Reverse(url_rows));
        lists.extend(best.map(|(_, name)| name));
    }
    Ok(lists)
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

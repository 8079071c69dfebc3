//! What is asked of a list before it is read, wherever it comes from.

use honeybee_lists::MAX_LIST_BYTES;

use crate::Error;

pub fn check_size(name: &str, bytes: u64) -> Result<u64, Error> {
    if bytes > MAX_LIST_BYTES {
        let limit = MAX_LIST_BYTES >> 30;
        return Err(Error::Invalid(format!("{name} is over {limit} GiB. Split it, or gzip it")));
    }
    Ok(bytes)
}

pub fn missing(name: &str) -> Error {
    Error::Invalid(format!("{name} is not there. Upload the list first"))
}

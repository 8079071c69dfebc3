//! Takes the top of a list, from which its shape is inferred.

use crate::Error;
use crate::limits::{SAMPLE_BYTES, SAMPLE_ROWS};

pub(crate) trait Sampled {
    /// Roughly the memory that the item takes.
    fn weight_bytes(&self) -> usize;

    /// Blank lines and comments say nothing about a list's shape, so they do not fill a sample.
    fn is_telling(&self) -> bool;
}

/// The first items. The caller chains them before the rest once it has studied them.
pub(crate) fn take<T: Sampled>(
    items: &mut impl Iterator<Item = Result<T, Error>>,
) -> Result<Vec<T>, Error> {
    let mut sample = Vec::new();
    let (mut rows, mut bytes) = (0, 0);
    while rows < SAMPLE_ROWS && bytes < SAMPLE_BYTES {
        let Some(item) = items.next().transpose()? else { break };
        rows += usize::from(item.is_telling());
        bytes += size_of::<T>() + item.weight_bytes();
        sample.push(item);
    }
    Ok(sample)
}

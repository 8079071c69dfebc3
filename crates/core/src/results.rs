//! `--results`: where a job's records are to be written as Parquet, and how far that has come.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Destination {
    /// An absolute folder or an `s3://` prefix, which many jobs may share.
    pub place: String,
    /// How much JSON ends a part. The job keeps it, since all its workers must cut the same parts.
    pub part_bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// The job's own folder in its destination.
    pub folder: String,
    /// How many parts are written, and the entry and section of the log at which the next begins.
    pub parts: u32,
    pub entry: u64,
    pub section: usize,
    /// The last round for which the files of replaced records have been emptied.
    pub emptied_for: u32,
    /// While that is under way for a later round, the last name that has been looked at.
    pub emptied_to: Option<String>,
}

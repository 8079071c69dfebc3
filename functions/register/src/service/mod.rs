//! What a user can do to a hive. The command and the HTTP API both call these functions, and write
//! nothing to the table themselves.

pub mod bees;
mod control;
mod lists;
mod preconditions;
mod resume;
pub mod schedules;
mod submit;

pub(crate) use control::delete_if_idle;
pub use control::{all_jobs, cancel, delete, find, find_to_delete, pause, send_overdue};
pub use lists::List;
pub(crate) use lists::{UPLOAD_SCHEME, named_uploads, upload_key};
pub use resume::{resume, retry};
pub(crate) use submit::submitted_before;

pub use crate::receipts::Idempotency;
pub use submit::{Attachments, check, submit};

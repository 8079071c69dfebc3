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
pub(crate) use lists::{UPLOAD_SCHEME, is_upload_id};
pub use resume::{resume, retry};
pub use submit::{Attachments, submit};

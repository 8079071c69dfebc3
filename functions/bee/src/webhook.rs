//! The call that tells of a job's end.

use honeybee_hive::Result;
use honeybee_hive::step::{Commit, Step};

use crate::web::Web;

pub async fn notify(_web: &dyn Web, step: &Step) -> Result<Commit> {
    Err(step.misrouted())
}

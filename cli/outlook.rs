//! Why a job has not finished.

use anyhow::Result;
use honeybee_hive::Hive;
use honeybee_hive::job::Job;

pub async fn lines(_hive: &Hive, _job: &Job) -> Result<Vec<String>> {
    Ok(Vec::new())
}

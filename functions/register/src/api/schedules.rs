//! The routes under `/schedules`.

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use honeybee_core::Hive;

use super::Problem;
use crate::service::schedules::{self, Summary};

pub async fn list(State(hive): State<Hive>) -> Result<Json<Vec<Summary>>, Problem> {
    Ok(Json(schedules::list(&hive).await?))
}

pub async fn stop(
    State(hive): State<Hive>,
    reference: Result<Path<String>, PathRejection>,
) -> Result<StatusCode, Problem> {
    let Path(reference) = reference?;
    match schedules::stop(&hive, &reference).await? {
        Some(_) => Ok(StatusCode::NO_CONTENT),
        None => {
            Err(Problem::new(StatusCode::NOT_FOUND, format!("there is no schedule {reference:?}")))
        }
    }
}

//! `GET /bees`. Only the operator adds and removes them, with the command.

use axum::Json;
use axum::extract::State;
use honeybee_core::Hive;
use honeybee_core::bees::BeeStatus;

use super::Problem;

pub async fn list(State(hive): State<Hive>) -> Result<Json<Vec<BeeStatus>>, Problem> {
    Ok(Json(hive.bees().await?))
}

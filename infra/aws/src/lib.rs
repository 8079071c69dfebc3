//! The ports on DynamoDB, SQS, S3 and Scheduler, and the glue that runs a stage as a Lambda function.
//! Of Honeybee's crates, it may depend only on `honeybee-core`.
//!
//! A function learns the names of its stack's resources from its environment ([`lambda`]). Any
//! other process learns them from the stack's outputs ([`connect`]).

mod connect;
mod deployment;
mod fault;
pub mod lambda;
mod queue;
mod sdk;
mod signed;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod timers;

pub use connect::{ConnectError, connect};
pub use signed::Signed;
pub use store::users_buckets;
pub use timers::Tick;

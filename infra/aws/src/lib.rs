//! The ports on DynamoDB, SQS, S3 and Scheduler, and the glue that runs a stage as a Lambda function.
//! Of Honeybee's crates, it may depend only on `honeybee-core`.
//!
//! A function learns the names of its stack's resources from its environment ([`lambda`]). Any
//! other process learns them from the stack's outputs ([`connect`]).

mod api;
mod calls;
mod connect;
mod deployment;
mod fault;
mod inspect;
pub mod lambda;
mod queue;
mod sdk;
mod signed;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod timers;

pub use api::Api;
pub use connect::{ConnectError, Connection, configure, connect, users_buckets};
pub use fault::{Fault, Kind};
pub use inspect::{DeadLetters, Mapping, Unanswered};
pub use timers::Tick;

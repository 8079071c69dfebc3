//! Creates, upgrades and removes a stack, from the template and the functions' zips that are
//! installed with the command. Of Honeybee's crates, it may depend only on `honeybee-aws`.
//!
//! It sends CloudFormation what `sam deploy` would, so each can upgrade a stack that the other
//! made. It asks nothing and prints nothing: the command does that, between its steps.

mod bucket;
mod change_set;
mod chromium;
mod code_bucket;
mod data;
mod deployment;
mod error;
mod events;
mod executable;
mod package;
mod parameters;
mod stack;
mod target;
mod template;

pub use change_set::{Action, Change};
pub use code_bucket::CodeBucket;
pub use data::Data;
pub use deployment::Deployment;
pub use error::Error;
pub use package::Package;
pub use stack::Stack;
pub use target::Target;

/// Is given a line for the user each time that something has happened.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// The release that this command deploys.
const VERSION: &str = env!("CARGO_PKG_VERSION");

//! CloudFormation's own account of what a deploy would change.

use std::time::SystemTime;

use aws_sdk_cloudformation::types::{
    Capability, ChangeAction, ChangeSetStatus, ChangeSetType, Parameter, Replacement,
    ResourceChange,
};

use crate::error::{During, Error, Result};
use crate::events::{self, POLL_INTERVAL};
use crate::target::Target;

pub struct ChangeSet<'a> {
    target: &'a Target,
    /// Also the token by which AWS knows a call that the SDK repeats.
    name: String,
}

pub struct Change {
    pub action: Action,
    /// Its name in the template.
    pub resource: String,
    pub kind: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Add,
    Update,
    MayReplace,
    Replace,
    Remove,
}

impl Change {
    fn of(change: ResourceChange) -> Self {
        let action = match (change.action, change.replacement) {
            (Some(ChangeAction::Add), _) => Action::Add,
            (Some(ChangeAction::Remove), _) => Action::Remove,
            (_, Some(Replacement::True)) => Action::Replace,
            (_, Some(Replacement::Conditional)) => Action::MayReplace,
            _ => Action::Update,
        };
        let resource = change.logical_resource_id.unwrap_or_default();
        Self { action, resource, kind: change.resource_type.unwrap_or_default() }
    }
}

impl<'a> ChangeSet<'a> {
    /// Only names it, so that one whose creation was cut off can still be deleted.
    pub fn named(target: &'a Target) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { target, name: format!("honeybee-{}", now.as_micros()) }
    }

    /// The changes to resources, or `None` if the stack is already as asked.
    pub async fn create(
        &self,
        kind: ChangeSetType,
        template_url: &str,
        parameters: Vec<Parameter>,
    ) -> Result<Option<Vec<Change>>> {
        let (cloudformation, action) = (&self.target.cloudformation, "plan the changes");
        let create = cloudformation
            .create_change_set()
            .stack_name(&self.target.name)
            .change_set_name(&self.name)
            .client_token(&self.name)
            .change_set_type(kind)
            .template_url(template_url)
            .set_parameters(Some(parameters))
            .capabilities(Capability::CapabilityIam);
        let id = create.send().await.during(action)?.id;
        let describe = cloudformation.describe_change_set().set_change_set_name(id.clone());
        loop {
            let described = describe.clone().send().await.during(action)?;
            let reason = described.status_reason().unwrap_or_default().trim_end_matches('.');
            match described.status() {
                Some(ChangeSetStatus::CreateComplete) => break,
                Some(ChangeSetStatus::CreatePending | ChangeSetStatus::CreateInProgress) => {
                    tokio::time::sleep(POLL_INTERVAL).await;
                }
                _ if says_nothing_changes(reason) => return Ok(None),
                _ => {
                    let query = cloudformation.describe_events().set_change_set_name(id);
                    let cause = events::in_detail(reason.to_owned(), query).await;
                    return Err(Error::Failed(format!(
                        "CloudFormation refused the changes, and made none: {cause}. {}",
                        events::cure(&cause)
                    )));
                }
            }
        }
        let changes = describe.into_paginator().items().send().try_collect().await;
        let changes = changes.during(action)?.into_iter();
        Ok(Some(changes.filter_map(|change| change.resource_change).map(Change::of).collect()))
    }

    pub async fn execute(&self) -> Result<()> {
        let execute = self.target.cloudformation.execute_change_set().stack_name(&self.target.name);
        let execute = execute.change_set_name(&self.name).client_request_token(&self.name);
        execute.send().await.during("start the changes").map(drop)
    }

    pub async fn delete(&self) -> Result<()> {
        let delete = self.target.cloudformation.delete_change_set().stack_name(&self.target.name);
        delete.change_set_name(&self.name).send().await.during("withdraw the changes").map(drop)
    }
}

/// An empty change set fails, in one of two wordings, and has no code of its own.
fn says_nothing_changes(reason: &str) -> bool {
    reason.contains("didn't contain changes") || reason.contains("No updates are to be performed")
}

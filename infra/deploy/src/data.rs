//! The bucket and the table that outlive a stack.

use std::collections::HashSet;
use std::fmt;

use aws_sdk_cloudformation::types::{StackEvent, StackStatus};
use honeybee_aws::{Fault, Kind};

use crate::error::{During, Error, Result};
use crate::stack::Stack;
use crate::target::Target;
use crate::{Progress, bucket, events};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    Bucket(String),
    Table(String),
}

impl Data {
    /// `None` unless the template's resource of that name holds data.
    pub(crate) fn named(resource: &str, name: &str) -> Option<Self> {
        match resource {
            "Bucket" => Some(Self::Bucket(name.to_owned())),
            "Table" => Some(Self::Table(name.to_owned())),
            _ => None,
        }
    }

    /// The data of a stack that is still there.
    pub async fn of(target: &Target, stack: &Stack) -> Result<Vec<Self>> {
        let listing = target.cloudformation.list_stack_resources().stack_name(&stack.id);
        let resources = listing.into_paginator().items().send().try_collect().await;
        let resources = resources.during("list the stack's resources")?;
        let data = resources.iter().filter_map(|resource| {
            Self::named(resource.logical_resource_id()?, resource.physical_resource_id()?)
        });
        existing(target, data.collect()).await
    }

    /// What Honeybee stacks of the target's name kept when they were removed, and no stack has
    /// taken over. It goes by CloudFormation's record, which lasts 90 days, and never by a name's
    /// likeness.
    pub async fn left_behind(target: &Target) -> Result<Vec<Self>> {
        let action = "look for the data of stacks that were removed";
        let listing = target.cloudformation.list_stacks();
        let listing = listing.stack_status_filter(StackStatus::DeleteComplete).into_paginator();
        let mut removed = listing.items().send().try_collect().await.during(action)?;
        removed.retain(|summary| summary.stack_name() == Some(&target.name));
        let mut data = Vec::new();
        for id in removed.iter().filter_map(|summary| summary.stack_id()) {
            match Stack::describe(target, id).await? {
                Some(stack) if stack.is_honeybee(target).await? => {}
                _ => continue,
            }
            let is_earlier = |event: &StackEvent| {
                events::is_own(event) && !events::status(event).starts_with("DELETE")
            };
            let deletion = events::newest_first(target, id, is_earlier).await.during(action)?;
            let kept = deletion.iter().filter(|event| events::status(event) == "DELETE_SKIPPED");
            data.extend(kept.filter_map(|event| {
                Self::named(event.logical_resource_id()?, event.physical_resource_id()?)
            }));
        }

        let stacks = target.cloudformation.describe_stacks().into_paginator().items().send();
        let stacks = stacks.try_collect().await.during(action)?;
        let outputs = stacks.iter().flat_map(|stack| stack.outputs());
        let in_use: HashSet<_> = outputs.filter_map(|output| output.output_value()).collect();
        data.retain(|data| !in_use.contains(data.name()));
        existing(target, data).await
    }

    pub fn name(&self) -> &str {
        let (Self::Bucket(name) | Self::Table(name)) = self;
        name
    }

    async fn exists(&self, target: &Target) -> Result<bool> {
        let Self::Table(name) = self else { return bucket::exists(target, self.name()).await };
        match target.dynamodb.describe_table().table_name(name).send().await.map_err(Fault::from) {
            Ok(_) => Ok(true),
            Err(fault) if fault.kind == Kind::NoResource => Ok(false),
            Err(fault) => Err(Error::of(&format!("look for the {self}"), fault)),
        }
    }

    pub async fn remove(&self, target: &Target, progress: Progress<'_>) -> Result<()> {
        match self {
            Self::Bucket(name) => bucket::remove(target, name, progress).await,
            Self::Table(name) => {
                let deleted = target.dynamodb.delete_table().table_name(name).send().await;
                deleted.during(&format!("remove the {self}")).map(drop)
            }
        }
    }
}

impl fmt::Display for Data {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bucket(name) => write!(out, "bucket {name}"),
            Self::Table(name) => write!(out, "table {name}"),
        }
    }
}

async fn existing(target: &Target, candidates: Vec<Data>) -> Result<Vec<Data>> {
    let mut found = Vec::new();
    for data in candidates {
        // A resource that failed to be created has no name.
        if !data.name().is_empty() && !found.contains(&data) && data.exists(target).await? {
            found.push(data);
        }
    }
    Ok(found)
}

//! Looks a stack up, and removes it.

use std::collections::BTreeMap;

use aws_sdk_cloudformation::types::{self, Output, Parameter};
use honeybee_aws::Fault;

use crate::Progress;
use crate::error::{During, Error, Result};
use crate::events::{self, Operation};
use crate::target::Target;

/// Parameters that every release's template has. A stack that failed has no outputs to go by.
const OWN_PARAMETERS: [&str; 2] = ["BeeMemoryMb", "PostProcessConcurrency"];

pub struct Stack {
    pub(crate) id: String,
    pub(crate) status: String,
    pub(crate) parameters: BTreeMap<String, String>,
    outputs: Vec<Output>,
}

impl From<types::Stack> for Stack {
    fn from(stack: types::Stack) -> Self {
        Self {
            parameters: by_name(stack.parameters()),
            id: stack.stack_id.unwrap_or_default(),
            status: stack.stack_status.map(|status| status.to_string()).unwrap_or_default(),
            outputs: stack.outputs.unwrap_or_default(),
        }
    }
}

impl Stack {
    /// The stack of the target's name, once CloudFormation has finished what it is doing to it.
    /// One that is not Honeybee's is refused.
    pub async fn settled(target: &Target, progress: Progress<'_>) -> Result<Option<Self>> {
        while let Some(stack) = Self::describe(target, &target.name).await? {
            if !stack.is_honeybee(target).await? {
                return Err(Error::Refused(format!(
                    "the {target} is not Honeybee's, and was left alone. Give another name with \
                     --stack"
                )));
            }
            if !events::is_busy(&stack.status) {
                return Ok(Some(stack));
            }
            progress(&format!("The {target} is {}. Waiting for that to end.", stack.status));
            let outcome = Operation::running(target, &stack.id).await?.follow(progress).await?;
            if let Some(cause) = outcome.cause {
                progress(&format!("It failed: {cause}."));
            }
        }
        Ok(None)
    }

    /// A stack that was removed is found only by its id.
    pub(crate) async fn describe(target: &Target, name_or_id: &str) -> Result<Option<Self>> {
        let described = target.cloudformation.describe_stacks().stack_name(name_or_id).send().await;
        match described.map_err(Fault::from) {
            Ok(found) => Ok(found.stacks.and_then(|mut stacks| stacks.pop()).map(Self::from)),
            Err(fault) if fault.is("ValidationError") => Ok(None),
            Err(fault) => Err(Error::of("look up the stack", fault)),
        }
    }

    /// Whether it is the empty stack that CloudFormation makes to hold a first change set.
    pub(crate) fn is_placeholder(&self) -> bool {
        self.status == "REVIEW_IN_PROGRESS"
    }

    pub(crate) async fn is_honeybee(&self, target: &Target) -> Result<bool> {
        let are_own = |parameters: &BTreeMap<String, String>| {
            OWN_PARAMETERS.iter().all(|&name| parameters.contains_key(name))
        };
        if !self.is_placeholder() {
            return Ok(are_own(&self.parameters));
        }
        let action = "read the stack's change sets";
        let listed = target.cloudformation.list_change_sets().stack_name(&target.name).send().await;
        for summary in listed.during(action)?.summaries.unwrap_or_default() {
            let described = target.cloudformation.describe_change_set();
            let described = described.set_change_set_name(summary.change_set_id).send().await;
            if !are_own(&by_name(described.during(action)?.parameters())) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn output(&self, name: &str) -> Option<&str> {
        self.outputs.iter().find(|output| output.output_key() == Some(name))?.output_value()
    }

    /// The names and values of the outputs that the template describes for people.
    pub fn described_outputs(&self) -> impl Iterator<Item = (&str, &str)> {
        (self.outputs.iter())
            .filter(|output| output.description().is_some_and(|text| !text.is_empty()))
            .filter_map(|output| output.output_key().zip(output.output_value()))
    }

    /// Removes all but what the template retains.
    pub async fn remove(&self, target: &Target, progress: Progress<'_>) -> Result<()> {
        let operation = Operation::next(target, &self.id).await?;
        let deleted = target.cloudformation.delete_stack().stack_name(&self.id).send().await;
        deleted.during("remove the stack")?;
        let outcome = operation.follow(progress).await?;
        if outcome.status == "DELETE_COMPLETE" {
            return Ok(());
        }
        Err(Error::Failed(format!("the stack could not be removed. {}", outcome.explanation())))
    }
}

fn by_name(parameters: &[Parameter]) -> BTreeMap<String, String> {
    let pairs = parameters.iter().filter_map(|parameter| {
        let value = parameter.parameter_value().unwrap_or_default();
        Some((parameter.parameter_key()?.to_owned(), value.to_owned()))
    });
    pairs.collect()
}

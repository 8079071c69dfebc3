//! One deploy, in the steps between which the user may stop it.
//!
//! [`Deployment::new`] checks all that can be checked without AWS. [`Deployment::plan`] and
//! [`Deployment::upload`] leave the stack as it is, and [`Deployment::discard`] undoes them. Only
//! [`Deployment::execute`] changes it.

use std::collections::BTreeMap;

use aws_sdk_cloudformation::types::{ChangeSetType, Parameter};
use semver::Version;

use crate::change_set::{Action, Change, ChangeSet};
use crate::code_bucket::{Artifact, CodeBucket};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::events::Operation;
use crate::package::Package;
use crate::stack::Stack;
use crate::target::Target;
use crate::template::{ARCHITECTURE, RENDER, RENDER_BEE};
use crate::{Progress, VERSION, chromium};

pub struct Deployment<'a> {
    target: &'a Target,
    /// The working stack that this upgrades.
    earlier: Option<&'a Stack>,
    package: &'a Package,
    /// The parameters that the user gave, and the processor.
    chosen: BTreeMap<String, String>,
    template: Artifact,
    code: Vec<Artifact>,
    bucket: CodeBucket<'a>,
    change_set: ChangeSet<'a>,
    made_bucket: bool,
}

impl Stack {
    /// Whether its creation failed and was undone. It then holds nothing but its name.
    pub fn never_worked(&self) -> bool {
        self.status == "ROLLBACK_COMPLETE"
    }

    /// A release refuses the formats of later ones, so an older one may not read the stack's jobs.
    pub fn check_not_newer(&self) -> Result<()> {
        // The first release's stacks do not say.
        let Some(deployed) = self.output("Version") else { return Ok(()) };
        if Version::parse(deployed).is_ok_and(|deployed| Some(deployed) <= VERSION.parse().ok()) {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "the stack has version {deployed}, and this honeybee is {VERSION}, which may not read \
             its jobs. Upgrade honeybee, or add --downgrade"
        )))
    }
}

impl<'a> Deployment<'a> {
    /// `found` is the stack that has the target's name. If it [never worked](Stack::never_worked),
    /// the caller removes it before planning.
    pub async fn new(
        target: &'a Target,
        found: Option<&'a Stack>,
        package: &'a Package,
        mut chosen: BTreeMap<String, String>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        if let Some(stack) = found {
            check_status(&target.name, &stack.status)?;
        }
        let earlier = found.filter(|stack| !stack.is_placeholder() && !stack.never_worked());
        let value = |name| chosen.get(name).or_else(|| earlier?.parameters.get(name));
        let processor =
            value(ARCHITECTURE).map_or(package.template.processor(), String::as_str).to_owned();
        let renders = value(RENDER).is_some_and(|value| value == "true");
        if renders && processor != "x86_64" {
            return Err(Error::Refused(format!(
                "{RENDER}=true needs {ARCHITECTURE}=x86_64, since its Chromium is built for that"
            )));
        }

        let bucket = CodeBucket::of(target);
        let mut template = package.template.clone();
        template.set_processor(&processor);
        let mut code = Vec::<Artifact>::new();
        for (function, binary) in template.functions() {
            let (name, mut zip) = package.code(&binary, &processor)?;
            if renders && function == RENDER_BEE {
                progress("Downloading Chromium, 76 MB.");
                zip = chromium::add_to(zip).await?;
            }
            let zip = Artifact::new(&name, zip.into());
            template.set_code(&function, &bucket.uri(&zip));
            if code.iter().all(|other| other.key != zip.key) {
                code.push(zip);
            }
        }
        chosen.insert(ARCHITECTURE.to_owned(), processor);
        Ok(Self {
            target,
            earlier,
            package,
            chosen,
            template: Artifact::new("template.json", template.to_json().into()),
            code,
            bucket,
            change_set: ChangeSet::named(target),
            made_bucket: false,
        })
    }

    pub fn is_upgrade(&self) -> bool {
        self.earlier.is_some()
    }

    /// A line for the version if it changes, and for each parameter that does. For a new stack,
    /// those that the user chose.
    pub fn changed_settings(&self) -> Vec<String> {
        let Some(earlier) = self.earlier else {
            return self.chosen.iter().map(|(name, value)| format!("{name} = {value:?}")).collect();
        };
        let version = earlier.output("Version").filter(|&deployed| deployed != VERSION);
        let version = version.map(|deployed| format!("version {VERSION}, was {deployed}"));
        let declared = self.package.declarations.iter().filter_map(|(name, declaration)| {
            match (self.chosen.get(name), earlier.parameters.get(name)) {
                (Some(new), Some(old)) if new != old => {
                    Some(format!("{name} = {new:?}, was {old:?}"))
                }
                (_, Some(_)) => None,
                (new, None) => {
                    let new = new.cloned().unwrap_or_else(|| declaration.default_text());
                    Some(format!("{name} = {new:?}, which is new"))
                }
            }
        });
        let dropped = (earlier.parameters.keys())
            .filter(|&name| !self.package.declarations.contains_key(name))
            .map(|name| format!("{name} is no longer a parameter"));
        version.into_iter().chain(declared).chain(dropped).collect()
    }

    /// What would change, or `None` if nothing would.
    pub async fn plan(&mut self) -> Result<Option<Vec<Change>>> {
        if !self.bucket.exists().await? {
            self.made_bucket = true;
            self.bucket.create().await?;
        }
        self.bucket.upload(&self.template).await?;
        let url = self.bucket.url(&self.template).await?;
        let kind = if self.is_upgrade() { ChangeSetType::Update } else { ChangeSetType::Create };
        let planned = self.change_set.create(kind, &url, self.parameters()).await?;
        let Some(mut changes) = planned else { return Ok(None) };
        check_data_stays(&changes)?;
        changes.sort_by(|a, b| (a.action, &a.resource).cmp(&(b.action, &b.resource)));
        Ok(Some(changes))
    }

    /// A parameter that is left out takes the template's default.
    fn parameters(&self) -> Vec<Parameter> {
        let parameters = self.package.declarations.keys().filter_map(|name| {
            let parameter = Parameter::builder().parameter_key(name);
            if let Some(value) = self.chosen.get(name) {
                return Some(parameter.parameter_value(value).build());
            }
            let is_kept = self.earlier?.parameters.contains_key(name);
            is_kept.then(|| parameter.use_previous_value(true).build())
        });
        parameters.collect()
    }

    pub async fn upload(&self) -> Result<()> {
        for zip in &self.code {
            self.bucket.upload(zip).await?;
        }
        Ok(())
    }

    /// Takes back what planning and uploading made, however far they got.
    pub async fn discard(self) -> Result<()> {
        match Stack::describe(self.target, &self.target.name).await? {
            Some(stack) if stack.is_placeholder() => stack.remove(self.target, &|_| ()).await?,
            Some(_) => self.change_set.delete().await?,
            None => {}
        }
        if self.made_bucket && self.bucket.exists().await? {
            self.bucket.remove().await?;
        }
        Ok(())
    }

    /// Makes the planned changes, and returns the stack as it then is.
    pub async fn execute(&self, progress: Progress<'_>) -> Result<Stack> {
        let look_up = async || {
            let found = Stack::describe(self.target, &self.target.name).await?;
            found.ok_or_else(|| Error::Failed("the stack was removed meanwhile".into()))
        };
        let id = look_up().await?.id;
        let operation = Operation::next(self.target, &id).await?;
        self.change_set.execute().await?;
        let outcome = operation.follow(progress).await?;
        let state = match outcome.status.as_str() {
            "CREATE_COMPLETE" | "UPDATE_COMPLETE" => {
                let in_use = self.code.iter().chain([&self.template]);
                let keys: Vec<_> = in_use.map(|artifact| artifact.key.as_str()).collect();
                if let Err(error) = self.bucket.keep_only(&keys).await {
                    progress(&format!("warning: {error}"));
                }
                return look_up().await;
            }
            "UPDATE_ROLLBACK_COMPLETE" => "the upgrade failed, and the stack is as it was before",
            "ROLLBACK_COMPLETE" => "the stack could not be created, and its parts were removed",
            _ => "the deploy failed, and could not be undone; `honeybee deploy` says how to go on",
        };
        Err(Error::Failed(format!("{state}. {}", outcome.explanation())))
    }
}

/// Refuses a stack that CloudFormation would not update. `name` needs no quoting.
fn check_status(name: &str, status: &str) -> Result<()> {
    let cure = match status {
        "UPDATE_ROLLBACK_FAILED" => format!(
            "Mend what its events name, and run `aws cloudformation continue-update-rollback \
             --stack-name {name}`"
        ),
        "UPDATE_FAILED" => format!("Run `aws cloudformation rollback-stack --stack-name {name}`"),
        _ if status.ends_with("_FAILED") => {
            format!("Remove it with `honeybee destroy --stack {name}`, which keeps its data")
        }
        _ => return Ok(()),
    };
    Err(Error::Refused(format!("the stack {name} is {status}. {cure}. Then deploy again")))
}

fn check_data_stays(changes: &[Change]) -> Result<()> {
    let parts_from_data = |change: &&Change| {
        change.action >= Action::MayReplace && Data::named(&change.resource, "").is_some()
    };
    let Some(Change { resource, .. }) = changes.iter().find(parts_from_data) else { return Ok(()) };
    Err(Error::Refused(format!(
        "this would replace or remove the stack's {resource}, and so part it from its jobs. Nothing \
         was changed. Deploy a second stack, with another --stack"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_stack_is_refused_with_its_way_out() {
        for (status, cure) in [
            ("UPDATE_ROLLBACK_FAILED", "continue-update-rollback --stack-name hive"),
            ("UPDATE_FAILED", "rollback-stack --stack-name hive"),
            ("ROLLBACK_FAILED", "destroy --stack hive"),
            ("DELETE_FAILED", "destroy --stack hive"),
        ] {
            assert!(check_status("hive", status).unwrap_err().to_string().contains(cure));
        }
        check_status("hive", "UPDATE_ROLLBACK_COMPLETE").unwrap();
    }

    #[test]
    fn only_the_table_and_the_bucket_may_not_be_replaced() {
        let passes = |action, resource: &str| {
            check_data_stays(&[Change { action, resource: resource.into(), kind: String::new() }])
                .is_ok()
        };
        for action in [Action::MayReplace, Action::Replace, Action::Remove] {
            assert!(!passes(action, "Table") && !passes(action, "Bucket"), "{action:?}");
            assert!(passes(action, "BeeQueue"), "{action:?}");
        }
        assert!(passes(Action::Add, "Table") && passes(Action::Update, "Bucket"));
    }
}

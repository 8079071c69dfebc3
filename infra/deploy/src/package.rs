//! The files that a stack is made from: the template, and a zip for each function.
//!
//! `infra/package` writes them. Their names hold the release's number, so that a command never
//! deploys another release's files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::VERSION;
use crate::error::{Error, Result};
use crate::executable::{self, PROCESSORS};
use crate::parameters::{self, Declarations};
use crate::template::{ARCHITECTURE, Template};

/// Where they are, from the command's folder: in the archive, and in an installed wheel.
const PLACES: [&str; 2] = ["stack", "../share/honeybee/stack"];

pub struct Package {
    folder: PathBuf,
    pub(crate) template: Template,
    pub(crate) declarations: Declarations,
}

impl Package {
    /// The files that were installed with this command.
    pub fn installed() -> Result<Self> {
        // pipx and uv put a link on the PATH, and the files beside the command itself.
        let command = std::env::current_exe().and_then(fs::canonicalize);
        let command =
            command.map_err(|error| Error::Failed(format!("cannot find this command: {error}")))?;
        let mut folders = PLACES.iter().map(|place| command.with_file_name(place));
        match folders.find(|folder| template_in(folder).exists()) {
            Some(folder) => Self::open(&folder),
            None => Err(Error::Refused(format!(
                "{} was installed without the stack's template and functions, as `cargo install` \
                 does. Install the wheel or the whole archive instead. Or run `infra/package \
                 functions x86_64` in the checkout, and add --from dist",
                command.display()
            ))),
        }
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let path = template_in(folder);
        let unusable = |cause: String| {
            Error::Refused(format!(
                "cannot use {}: {cause}. The folder must hold what `infra/package functions` \
                 writes for version {VERSION}",
                path.display()
            ))
        };
        let text = fs::read_to_string(&path).map_err(|error| unusable(error.to_string()))?;
        let template = Template::parse(text.trim_start_matches('\u{feff}')).map_err(unusable)?;
        let declarations = template.declarations().map_err(unusable)?;
        Ok(Self { folder: folder.to_owned(), template, declarations })
    }

    pub fn check_parameter(&self, name: &str, value: &str) -> Result<()> {
        if name != ARCHITECTURE {
            return parameters::check(&self.declarations, name, value);
        }
        let names = PROCESSORS.map(|(name, _)| name);
        if names.contains(&value) {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "{name} cannot be {value:?}: it must be {}",
            names.join(" or ")
        )))
    }

    /// The name and the bytes of a function's zip, if Lambda could run it on that processor.
    pub(crate) fn code(&self, binary: &str, processor: &str) -> Result<(String, Vec<u8>)> {
        let name = format!("honeybee-{VERSION}-lambda-{binary}-{processor}.zip");
        let path = self.folder.join(&name);
        let cure = format!(
            "Run `infra/package functions {processor}` in the checkout, and add --from dist"
        );
        let zip = fs::read(&path).map_err(|error| {
            Error::Refused(match error.kind() {
                io::ErrorKind::NotFound => format!(
                    "the stack's {ARCHITECTURE} is {processor}, and there is no {}. {cure}; or \
                     choose the other processor with --parameter {ARCHITECTURE}=…",
                    path.display()
                ),
                _ => format!("cannot read {}: {error}", path.display()),
            })
        })?;
        executable::check(&zip, processor).map_err(|cause| {
            Error::Refused(format!("Lambda could not run {}: {cause}. {cure}", path.display()))
        })?;
        Ok((name, zip))
    }
}

fn template_in(folder: &Path) -> PathBuf {
    folder.join(format!("honeybee-{VERSION}-template.yaml"))
}

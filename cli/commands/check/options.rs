//! The options of a job that bear on a link check, as flags of `check`.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use honeybee_register::JobRequest;

#[rustfmt::skip]
const KEYS: [&str; 23] = [
    "scope", "depth", "include", "exclude", "sitemaps", "per_host", "rate", "robots", "max_pages",
    "timeout", "retries", "render", "header", "header_for", "cookies", "netrc", "login",
    "login_field", "user_agent", "proxy", "ca_cert", "insecure", "http1",
];

pub struct JobOptions(pub Box<JobRequest>);

fn job_command() -> Command {
    JobRequest::augment_args(Command::default().no_binary_name(true))
}

fn flags() -> Vec<Arg> {
    let command = job_command();
    command.get_arguments().filter(|flag| KEYS.contains(&flag.get_id().as_str())).cloned().collect()
}

impl Args for JobOptions {
    fn augment_args(command: Command) -> Command {
        command.args(flags())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for JobOptions {
    /// A request can be read only from a command that has all its flags, so they are parsed again.
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = Vec::new();
        for flag in flags() {
            let (id, long) =
                (flag.get_id().as_str(), format!("--{}", flag.get_long().unwrap_or_default()));
            let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
            for values in matches.get_raw_occurrences(id).filter(|_| is_given).into_iter().flatten()
            {
                match Vec::from_iter(values.map(|value| value.to_string_lossy())).as_slice() {
                    _ if !flag.get_action().takes_values() => words.push(long.clone()),
                    [value] => words.push(format!("{long}={value}")),
                    values => words.extend(
                        [long.clone()].into_iter().chain(values.iter().map(|it| it.to_string())),
                    ),
                }
            }
        }
        JobRequest::from_arg_matches(&job_command().try_get_matches_from(words)?)
            .map(Box::new)
            .map(Self)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

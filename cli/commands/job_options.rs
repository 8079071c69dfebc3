//! Some of a job's options, as the flags of a command that makes jobs of its own.

use std::marker::PhantomData;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use honeybee_register::JobRequest;

pub trait TakesOptions {
    const KEYS: &[&str];
}

pub struct JobOptions<C>(pub Box<JobRequest>, pub PhantomData<C>);

fn job_command() -> Command {
    JobRequest::augment_args(Command::default().no_binary_name(true))
}

fn flags<C: TakesOptions>() -> Vec<Arg> {
    let command = job_command();
    command
        .get_arguments()
        .filter(|flag| C::KEYS.contains(&flag.get_id().as_str()))
        .cloned()
        .collect()
}

impl<C: TakesOptions> Args for JobOptions<C> {
    fn augment_args(command: Command) -> Command {
        command.args(flags::<C>())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<C: TakesOptions> FromArgMatches for JobOptions<C> {
    /// A request can be read only from a command that has all its flags, so they are parsed again.
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = Vec::new();
        for flag in flags::<C>() {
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
            .map(|request| Self(Box::new(request), PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

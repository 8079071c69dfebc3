//! A job as the command hands it to a stack: the body of `POST /submissions`.
//!
//! It has the keys of `POST /jobs`, but the command has read its files and variables already. So a
//! body that starts with `@`, or a password that starts with `env:`, means itself.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Body, JobRequest};
use crate::Error;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    job: Value,
    #[serde(default)]
    trial: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    untrusted: bool,
    #[serde(default)]
    probe: bool,
}

impl Submission {
    /// Keys at their defaults are left out, so that an older stack takes any job that it can run.
    pub fn of(request: &JobRequest) -> Self {
        let keys = |request| serde_json::to_value(request).expect("a request is plain data");
        let default = JobRequest::default();
        let (mut job, defaults) = (keys(request), keys(&default));
        if let Value::Object(given) = &mut job {
            given.retain(|key, value| *value != defaults[key]);
        }
        Self {
            job,
            trial: request.is_trial,
            untrusted: request.is_untrusted,
            probe: request.is_probe,
        }
    }

    pub(crate) fn into_request(self) -> Result<JobRequest, Error> {
        let mut request = JobRequest::from_json(self.job)?;
        if let Some(Body::File(rest)) = &request.body {
            request.body = Some(Body::Text(format!("@{rest}")));
        }
        request.login_field.iter_mut().for_each(|field| field.is_read = true);
        Ok(JobRequest {
            is_trial: self.trial,
            is_untrusted: self.untrusted,
            is_probe: self.probe,
            ..request
        })
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};
    use serde_json::json;

    use super::*;

    fn parse(words: &[&str]) -> Option<JobRequest> {
        let command = JobRequest::augment_args(Command::new("job").no_binary_name(true));
        JobRequest::from_arg_matches(&command.try_get_matches_from(words).ok()?).ok()
    }

    fn arrived(request: &JobRequest) -> JobRequest {
        Submission::of(request).into_request().unwrap()
    }

    #[test]
    fn every_flag_arrives_as_it_was_sent_and_no_other() {
        for flag in JobRequest::augment_args(Command::default()).get_arguments() {
            let Some(long) = flag.get_long().map(|long| format!("--{long}")) else { continue };
            let word = flag.get_possible_values().pop();
            let word = word.as_ref().map_or("7", |word| word.get_name());
            let tries: [&[&str]; 4] = match flag.get_action().takes_values() {
                true => [&[word], &["a=7"], &["a", "b: 7"], &[]],
                false => [&[]; 4],
            };
            let apart = || tries.iter().find_map(|values| parse(&[&[&*long], *values].concat()));
            let request = parse(&[&format!("{long}={word}")]).or_else(apart);
            let request = request.unwrap_or_else(|| panic!("{long} takes none of the values"));
            let sent = Submission::of(&request).job;
            assert_eq!(Vec::from_iter(sent.as_object().unwrap().keys()), [flag.get_id().as_str()]);
            assert_eq!(Submission::of(&arrived(&request)).job, sent, "{long}");
        }
    }

    #[test]
    fn what_was_read_from_a_file_or_a_variable_is_not_read_again() {
        let mut request = parse(&["--login-field", "p=env:P", "--var", "q=@file"]).unwrap();
        request.read_login_variables(|_| Some("env:HOME".into())).unwrap();
        request.var[0].set_lines("@a,b\n1..3").unwrap();
        request.body = Some(Body::Text("@ {q}".into()));
        request.urls = vec!["http://a.test/".into()];
        request.is_trial = true;

        let request = arrived(&request);
        let fields = crate::request::login::fields(true, &request.login_field).unwrap();
        assert_eq!(fields, [("p".to_owned(), "env:HOME".to_owned())]);
        assert_eq!(request.body_template().unwrap().as_deref(), Some("@ {q}"));
        assert_eq!(Submission::of(&request).job["var"], json!({"q": ["@a,b", "1..3"]}));
        assert!(request.is_trial && !request.is_probe);
    }

    #[test]
    fn a_range_arrives_with_its_step_and_its_zeros() {
        for range in ["1..3", "90..0:-10", "008..1000", "-01..5:2", "00..0"] {
            let request = parse(&["http://a.test/{n}", "--var", &format!("n={range}")]).unwrap();
            let stored = |request: &JobRequest| json!(request.templates().unwrap());
            assert_eq!(stored(&arrived(&request)), stored(&request), "{range}");
        }
    }
}

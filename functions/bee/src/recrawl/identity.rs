//! Whether this job asks as the earlier one did. A page's date and tag are often the same for
//! everyone, so a 304 proves nothing to someone else.

use std::collections::BTreeMap;

use honeybee_core::spec::Header;
use honeybee_core::{Error, Hive, Result, Secrets, Section, Spec};
use honeybee_extract::agent_name;

#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    Same,
    /// Other headers differ, such as a key for an API. That matters where a page has `Vary`.
    Similar,
    /// Another user, robot, language or format. Servers often forget `Vary` for these.
    Different,
}

pub fn compare(
    (old, old_secrets): (&Spec, &Secrets),
    (new, secrets): (&Spec, &Secrets),
) -> Likeness {
    fn telling(secrets: &Secrets) -> impl Iterator<Item = &Header> {
        secrets.headers.iter().filter(|Header { name, .. }| {
            name.starts_with("accept")
                || matches!(&**name, "authorization" | "cookie" | "user-agent")
        })
    }
    if old_secrets.cookies != secrets.cookies
        || (&old.login, &old_secrets.login) != (&new.login, &secrets.login)
        || !telling(old_secrets).eq(telling(secrets))
        || agent_name(&old.user_agent) != agent_name(&new.user_agent)
    {
        Likeness::Different
    } else if old_secrets.headers != secrets.headers || old.user_agent != new.user_agent {
        Likeness::Similar
    } else {
        Likeness::Same
    }
}

/// Compares the passwords of start URLs, and reads each pair of them once.
#[derive(Default)]
pub struct Logins(BTreeMap<[Section; 2], bool>);

impl Logins {
    pub async fn are_equal(&mut self, hive: &Hive, logins: [Option<&Section>; 2]) -> Result<bool> {
        let [Some(old), Some(new)] = logins else { return Ok(logins == [None, None]) };
        let pair = [old.clone(), new.clone()];
        if let Some(&are_equal) = self.0.get(&pair) {
            return Ok(are_equal);
        }
        let are_equal = match old.read::<String>(hive).await {
            Err(Error::Missing(_) | Error::Damaged { .. }) => false,
            old => old? == new.read::<String>(hive).await?,
        };
        self.0.insert(pair, are_equal);
        Ok(are_equal)
    }
}

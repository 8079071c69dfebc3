//! Changes to the roster: the hive's portable Bees, and whether any worker has a browser.

use std::time::Duration;

use honeybee_core::bees::{Access, MAX_BEES, PortableBee, Roster, Totals};
use honeybee_core::{Hive, JobId, Segment, keys};
use url::Url;

use crate::Error;

/// How long after its last word a worker with a browser is still counted on.
const BROWSER_TTL: Duration = Duration::from_secs(60);

/// Adding a Bee again replaces its token, and has it tried at once.
pub async fn add(hive: &Hive, url: &Url, access: &Access, renders: bool) -> Result<(), Error> {
    let id = JobId::new(hive.now(), hive.entropy.next());
    let access = Segment::single(hive, &id, keys::bee(&id), access).await?;
    let added = hive.transact(|| async {
        let mut roster = hive.roster().await?;
        let (url, access, is_full) = (url.clone(), access.clone(), roster.bees.len() >= MAX_BEES);
        let needless = match roster.bees.iter_mut().find(|bee| bee.url == url) {
            Some(bee) => {
                (bee.renders, bee.down) = (renders, None);
                Some(std::mem::replace(&mut bee.access, access))
            }
            None if is_full => return Ok((vec![], Err(access))),
            None => {
                let totals = Totals::default();
                roster.bees.insert(
                    0,
                    PortableBee { url, access, renders, holder: None, down: None, totals },
                );
                None
            }
        };
        Ok((vec![roster.put(hive)], Ok(needless)))
    });
    match added.await? {
        // A repeat of our own write finds our own token there.
        Ok(Some(old)) if old != access => hive.store.delete(&[old.key().to_owned()]).await?,
        Ok(_) => {}
        Err(unused) => {
            hive.store.delete(&[unused.key().to_owned()]).await?;
            let error = format!("a hive has at most {MAX_BEES} Bees. Remove one first");
            return Err(Error::Conflict(error));
        }
    }
    Ok(())
}

/// Returns how many Bees are left.
pub async fn remove(hive: &Hive, url: &Url) -> Result<usize, Error> {
    let known = hive.roster().await?.value.bees.into_iter().find(|bee| bee.url == *url);
    let bee = known.ok_or_else(|| {
        Error::Invalid(format!("the hive has no Bee {url}. See `honeybee bees list`"))
    })?;
    let left = hive.transact(|| async {
        let mut roster = hive.roster().await?;
        roster.bees.retain(|bee| bee.url != *url);
        Ok((vec![roster.put(hive)], roster.bees.len()))
    });
    let left = left.await?;
    hive.store.delete(&[bee.access.key().to_owned()]).await?;
    Ok(left)
}

/// Tells the hive that this worker can render pages, for the next minute.
pub async fn announce_browser(hive: &Hive) -> honeybee_core::Result<Roster> {
    let roster = hive.transact(|| async {
        let mut roster = hive.roster().await?;
        let is_due = roster.browser_until < hive.now() + BROWSER_TTL / 2;
        roster.browser_until = hive.now() + BROWSER_TTL;
        Ok((if is_due { vec![roster.put(hive)] } else { vec![] }, roster.value))
    });
    roster.await
}

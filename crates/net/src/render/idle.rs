//! Keeps a tab for its job's next page on the same origin.
//!
//! A new tab is a new process, which must load and compile every script again. That is most of what
//! a small page costs.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::TABS;
use super::tab::Tab;

const KEEP_FOR: Duration = Duration::from_secs(10);
/// A page that will not go within this is closed with its tab.
const TIME_TO_LEAVE: Duration = Duration::from_secs(2);
/// Pages leak, so a tab does not live for ever.
const MAX_PAGES: u32 = 100;

/// The job and the origin.
pub(super) type Owner = (String, String);

#[derive(Clone, Default)]
pub(super) struct IdleTabs(Arc<Mutex<Vec<(Owner, Instant, Tab)>>>);

impl IdleTabs {
    /// If it has none for `owner`, it closes another's, to make room for a new one.
    pub fn take(&self, owner: Option<&Owner>) -> Option<Tab> {
        let mut idle = self.0.lock();
        idle.retain(|(.., tab)| tab.session.browser.cdp.is_open());
        let position = idle.iter().position(|(own, ..)| Some(own) == owner);
        let tab = (!idle.is_empty()).then(|| idle.remove(position.unwrap_or(0)).2);
        tab.filter(|_| position.is_some())
    }

    pub fn keep(&self, owner: Owner, mut tab: Tab) {
        tab.pages += 1;
        if tab.pages == MAX_PAGES {
            return;
        }
        let idle = self.0.clone();
        tokio::spawn(async move {
            let Ok(Ok(())) = timeout(TIME_TO_LEAVE, tab.clear(&owner.1)).await else { return };
            {
                let mut idle = idle.lock();
                idle.truncate(TABS - 1);
                idle.push_mut((owner, Instant::now(), tab)).2.set_place(None);
            }
            sleep(KEEP_FOR).await;
            idle.lock().retain(|(_, since, _)| since.elapsed() < KEEP_FOR);
        });
    }
}

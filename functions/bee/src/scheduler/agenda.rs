//! Which hosts are worth a look, so that a wake does not cost one at each.

use std::collections::{BTreeSet, HashMap};

use honeybee_core::Timestamp;

/// Hosts go by their numbers. One that is neither ready nor asleep waits to be woken.
#[derive(Default)]
pub struct Agenda {
    ready: BTreeSet<usize>,
    asleep: BTreeSet<(Timestamp, usize)>,
    alarms: HashMap<usize, Timestamp, foldhash::fast::RandomState>,
}

impl Agenda {
    pub fn wake(&mut self, host: usize) {
        if let Some(time) = self.alarms.remove(&host) {
            self.asleep.remove(&(time, host));
        }
        self.ready.insert(host);
    }

    pub fn wake_due(&mut self, now: Timestamp) {
        while let Some(&(_, host)) = self.asleep.first().filter(|(time, _)| *time <= now) {
            self.wake(host);
        }
    }

    /// The lowest first, so that when sockets are short the same hosts keep theirs alive.
    pub fn take_ready(&mut self) -> Option<usize> {
        self.ready.pop_first()
    }

    pub fn ready(&self) -> usize {
        self.ready.len()
    }

    /// For a host that has just been taken.
    pub fn sleep_until(&mut self, time: Timestamp, host: usize) {
        self.alarms.insert(host, time);
        self.asleep.insert((time, host));
    }

    pub fn next_alarm(&self) -> Option<Timestamp> {
        self.asleep.first().map(|&(time, _)| time)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_host_comes_up_when_it_is_due_or_woken_and_leaves_no_alarm_behind() {
        let at = |seconds| Timestamp::EPOCH + Duration::from_secs(seconds);
        let mut agenda = Agenda::default();
        for (host, seconds) in [(0, 9), (1, 2), (2, 1), (3, 5)] {
            agenda.sleep_until(at(seconds), host);
        }
        agenda.wake(3);
        agenda.wake_due(at(2));
        assert_eq!(std::iter::from_fn(|| agenda.take_ready()).collect::<Vec<_>>(), [1, 2, 3]);
        assert_eq!(agenda.next_alarm(), Some(at(9)));
    }
}

//! What goes wrong in a run, and when.

use std::time::Duration;

use crate::dice::Dice;

/// What can happen to one call on a port.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    CrashBefore,
    CrashAfter,
    /// The whole process stands still, perhaps past its lease, and then goes on as a zombie.
    FreezeBefore,
    FreezeAfter,
    /// A long freeze that stops the process's clock too, so that only the table can tell it that
    /// its lease is gone. Hosts' limits need clocks that agree, so storms leave this one out.
    Suspend,
    /// The call is refused.
    Throttle,
    /// So is every call of the process for a while, though it still reaches the web.
    Outage,
    DiskFull,
    /// This call alone takes long.
    Stall,
    LandThenFail,
    /// The call times out, and takes effect later.
    FailThenLand,
    /// The SDK repeats a call that landed, and reports the second answer.
    Repeat,
    /// Ctrl-C: the process is asked to commit what it has.
    Interrupt,
}

const FAULTS: [Fault; 12] = {
    use Fault::*;
    [
        CrashBefore,
        CrashAfter,
        FreezeBefore,
        FreezeAfter,
        Throttle,
        Outage,
        DiskFull,
        Stall,
        LandThenFail,
        FailThenLand,
        Repeat,
        Interrupt,
    ]
};

#[derive(Clone, Debug)]
pub enum Weather {
    Calm,
    /// One fault, at the port call with this number.
    Once {
        call: u64,
        fault: Fault,
    },
    Storm(Storm),
}

/// Each storm has only some kinds of fault, since a crash would often cut short what a rarer
/// fault has begun.
#[derive(Clone, Debug)]
pub struct Storm {
    faults: Vec<Fault>,
    calls_per_fault: u64,
    /// How often a message is delivered twice, and how often it is held back.
    messages_per_mishap: u64,
    /// It passes, so that the jobs can be required to end.
    last_call: u64,
}

impl Weather {
    pub fn generate(dice: &Dice) -> Self {
        match dice.roll(1..=20) {
            1 => Self::Calm,
            2..=4 => Self::Once { call: dice.roll(1..=400), fault: dice.pick(&FAULTS) },
            _ => Self::Storm(Storm {
                faults: (0..dice.roll(1..=6)).map(|_| dice.pick(&FAULTS)).collect(),
                calls_per_fault: dice.pick(&[6, 12, 25, 50, 100]),
                messages_per_mishap: dice.pick(&[2, 5, 20, 1000]),
                last_call: dice.roll(100..=1500),
            }),
        }
    }

    /// What befalls the port call with this number.
    pub fn fault(&self, number: u64, dice: &Dice) -> Option<Fault> {
        match self {
            Self::Calm => None,
            Self::Once { call, fault } => (*call == number).then_some(*fault),
            Self::Storm(storm) => (number <= storm.last_call && dice.one_in(storm.calls_per_fault))
                .then(|| dice.pick(&storm.faults)),
        }
    }

    /// Whether a mishap befalls a message, after this many port calls.
    pub fn upsets_message(&self, calls: u64, dice: &Dice) -> bool {
        matches!(self, Self::Storm(s) if calls <= s.last_call && dice.one_in(s.messages_per_mishap))
    }
}

/// How long a fault lasts: as often a moment, to reorder things, as long enough to lose a lease.
pub fn spell(lease: Duration, dice: &Dice) -> Duration {
    dice.up_to(dice.pick(&[lease / 50, lease, 2 * lease, 5 * lease]))
}

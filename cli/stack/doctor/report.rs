//! What `doctor` prints: a line for each finding, as soon as it is made.

use std::fmt::Display;
use std::io::{self, Write};

use crate::exit::Exit;
use crate::print::{self, counted};

#[derive(Default)]
pub struct Report {
    faults: u64,
    unchecked: u64,
}

impl Report {
    pub fn ok(&mut self, check: &str, finding: impl Display) {
        line("ok", check, finding);
    }

    pub fn fault(&mut self, check: &str, finding: impl Display, cure: impl Display) {
        self.faults += 1;
        line("FAULT", check, finding);
        line("", "cure", cure);
    }

    pub fn unchecked(&mut self, check: &str, why: impl Display) {
        self.unchecked += 1;
        line("unchecked", check, why);
    }

    pub fn end(self) -> Exit {
        let found =
            if self.faults == 0 { "no fault".into() } else { counted(self.faults, "fault") };
        print::note(match self.unchecked {
            0 => format!("Found {found}."),
            some => format!("Found {found}, and could not make {}.", counted(some, "check")),
        });
        if self.faults == 0 { Exit::Done } else { Exit::Failed }
    }
}

/// A closed standard output must not keep the test job from being removed.
fn line(verdict: &str, check: &str, text: impl Display) {
    let text = text.to_string().replace('\n', " ");
    let _ = writeln!(io::stdout(), "{verdict:9}  {check:14}  {}", print::plain(&text));
}

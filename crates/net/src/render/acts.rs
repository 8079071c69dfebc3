//! What is done on a page between its settling and the taking of its DOM.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::browsing::{Browsing, Login, Rendered};

/// How often a match of `--click` is pressed, unless `--scroll` allows more rounds.
pub const MAX_CLICKS: u32 = 100;
/// How many times that a page has settled it gets to show a form, or to take one away.
const LOGIN_LOOKS: u32 = 6;

/// What one of the acting scripts returns.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Acted {
    /// The page had grown since the round before, or not.
    Grew(bool),
    /// There is nothing to scroll or to press.
    Spent,
    Revealed,
    Submitted,
    Login(Login),
}

enum Stage {
    FillIn,
    JudgeLogin,
    Load,
    Reveal,
    Done,
}

pub(super) struct Acts<'a> {
    browsing: &'a Browsing,
    stage: Stage,
    /// How often the stage's script has run, and how many of the last rounds added nothing.
    round: u32,
    idle_rounds: u32,
    pub rendered: Rendered,
}

impl<'a> Acts<'a> {
    pub fn new(browsing: &'a Browsing) -> Self {
        let mut acts = Self {
            browsing,
            stage: Stage::FillIn,
            round: 0,
            idle_rounds: 0,
            rendered: Rendered::default(),
        };
        match &browsing.actions {
            _ if !browsing.login.is_empty() => {}
            actions if actions.scroll.is_some() || actions.click.is_some() => {
                acts.enter(Stage::Load)
            }
            _ => acts.end_loading(),
        }
        acts
    }

    fn enter(&mut self, stage: Stage) {
        (self.stage, self.round) = (stage, 0);
    }

    fn end_loading(&mut self) {
        self.enter(if self.browsing.actions.screenshot { Stage::Reveal } else { Stage::Done });
    }

    fn limits(&self) -> [u32; 2] {
        let scrolls = self.browsing.actions.scroll.unwrap_or(0);
        [scrolls, self.browsing.actions.click.as_ref().map_or(0, |_| MAX_CLICKS.max(scrolls))]
    }

    /// The script to run on the page that has settled, and its argument. `None` when all is done.
    pub fn next(&self) -> Option<(&'static str, Value)> {
        let Browsing { actions, login, .. } = self.browsing;
        let [scrolls, clicks] = self.limits().map(|most| self.round < most);
        Some(match self.stage {
            Stage::FillIn => (include_str!("login.js"), json!({"values": login, "submits": true})),
            Stage::JudgeLogin => {
                (include_str!("login.js"), json!({"values": login, "submits": false}))
            }
            Stage::Load => {
                let click = actions.click.as_ref().filter(|_| clicks);
                (
                    include_str!("load.js"),
                    json!({"scrolls": scrolls, "click": click, "isLast": !scrolls && !clicks}),
                )
            }
            Stage::Reveal => (include_str!("reveal.js"), Value::Null),
            Stage::Done => return None,
        })
    }

    pub fn note(&mut self, acted: Acted) {
        self.round += 1;
        match acted {
            Acted::Grew(grew) => {
                self.idle_rounds = if grew { 0 } else { self.idle_rounds + 1 };
                let is_at_limit = self.limits().iter().all(|&most| self.round > most);
                self.rendered.more_to_load = grew && is_at_limit;
                // A page that waits a moment before it asks for more gets a second round.
                if is_at_limit || self.idle_rounds == 2 {
                    self.end_loading();
                }
            }
            Acted::Spent => self.end_loading(),
            Acted::Revealed => self.enter(Stage::Done),
            Acted::Submitted => self.enter(Stage::JudgeLogin),
            Acted::Login(login) => {
                let may_change = match login {
                    Login::NoForm(_) | Login::Rejected(_) => true,
                    // A form may hide behind a spinner before its token has been saved.
                    Login::Accepted(_) => self.round < LOGIN_LOOKS / 2,
                    Login::AsksForCode => false,
                };
                self.rendered.login = Some(login);
                if !may_change || self.round == LOGIN_LOOKS {
                    self.enter(Stage::Done);
                }
            }
        }
    }

    /// For a page whose time is up.
    pub fn give_up(&mut self) {
        self.rendered.more_to_load |= matches!(self.stage, Stage::Load);
        self.enter(Stage::Done);
    }
}

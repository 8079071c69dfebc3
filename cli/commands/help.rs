//! What `-h` shows of a job's options: those that each command is mostly used with, in that order.

use clap::Command;

#[rustfmt::skip]
pub const GET_FLAGS: [&str; 11] = [
    "input", "output", "filename", "expect", "split", "field", "markdown", "per_host", "rate",
    "header", "detach",
];
#[rustfmt::skip]
pub const CRAWL_FLAGS: [&str; 13] = [
    "output", "markdown", "field", "each", "scope", "depth", "exclude", "next", "assets", "rate",
    "max_pages", "render", "detach",
];
pub const TRY_FLAGS: [&str; 8] =
    ["field", "each", "detail", "script", "markdown", "next", "render", "get"];

#[rustfmt::skip]
pub const CHECK_FLAGS: [&str; 8] = [
    "offline", "no_fragments", "exclude", "ignore_file", "accept_status", "format", "output", "depth",
];

pub const READ_FLAGS: [&str; 4] = ["render", "wait_for", "header", "cookies"];

pub trait ShortHelp {
    /// Has `-h` show these flags only, and say where the others are.
    fn short_help(self, shown: &[&str]) -> Self;
}

impl ShortHelp for Command {
    fn short_help(self, shown: &[&str]) -> Self {
        let command = self.after_help("--help lists every option.").after_long_help("");
        command.mut_args(|flag| {
            if flag.is_positional() {
                return flag;
            }
            let position = shown.iter().position(|id| flag.get_id() == id);
            flag.hide_short_help(position.is_none()).display_order(position.unwrap_or(shown.len()))
        })
    }
}

//! `--netrc`: a header for each host that the file has a login for. No error quotes the file.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use honeybee_core::spec::Header;
use regex::Regex;

use super::secrets;

const MAX_MACHINES: usize = 1000;

/// A line of comment, a macro up to its empty line, a word in quotes, or a bare word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?mR)^\s*#.*|macdef\s.*(?:\r?\n.+)*|"((?:[^"\\\n]|\\.)*)"|(\S+)"#)
        .expect("the expression is well formed")
});

#[derive(Default)]
struct Machine {
    /// `None` for `default`.
    host: Option<String>,
    port: Option<String>,
    login: String,
    password: String,
}

/// The `default` login goes only to the hosts of the `typed` URLs, since a list or a link may name
/// anyone's. Of the headers that cover a URL, the first counts.
pub fn headers(text: &str, typed: &[String]) -> Result<Vec<Header>, String> {
    let mut machines =
        parse(text).ok_or("it is not in the form `machine HOST login NAME password WORD`")?;
    if !(1..=MAX_MACHINES).contains(&machines.len()) {
        return Err(format!("it must have from 1 to {MAX_MACHINES} machines"));
    }
    machines.sort_by_key(|machine| machine.host.is_none());
    let urls = typed.iter().filter_map(|url| honeybee_lists::parse_address(url).ok());
    let mut typed: Vec<_> =
        urls.filter_map(|url| Some(url.host()?.to_string())).take(MAX_MACHINES).collect();
    typed.dedup();
    let mut headers = Vec::new();
    for Machine { host, port, login, password } in machines {
        // Mail and FTP programs name their ports, and those logins are not for the web.
        let port = match port.as_deref() {
            None | Some("http" | "https") => String::new(),
            Some(port) if port.parse().is_ok_and(|it: u16| it != 21) => format!(":{port}"),
            Some(_) => continue,
        };
        let line = format!(
            "Authorization: Basic {}",
            BASE64_STANDARD.encode(format!("{login}:{password}"))
        );
        let hosts = host.map_or_else(|| std::mem::take(&mut typed), |host| vec![host]);
        // The file may also serve programs whose machines are no hosts.
        let own = hosts
            .iter()
            .filter_map(|host| secrets::header(Some(&format!("{host}{port}")), &line).ok());
        headers.extend(own.map(|header| Header { is_fallback: true, ..header }));
    }
    Ok(headers)
}

fn parse(text: &str) -> Option<Vec<Machine>> {
    let mut words = TOKEN.captures_iter(text).filter_map(|token| {
        let unescaped =
            |quoted: regex::Match| quoted.as_str().replace("\\\"", "\"").replace("\\\\", "\\");
        let word =
            token.get(1).map(unescaped).or(token.get(2).map(|bare| bare.as_str().to_owned()))?;
        Some((word, token.get_match().end()))
    });
    let (mut machines, mut comment_end) = (Vec::<Machine>::new(), 0);
    while let Some((word, end)) = words.next() {
        match word.to_ascii_lowercase().as_str() {
            _ if end <= comment_end => {}
            "machine" => {
                machines.push(Machine { host: Some(words.next()?.0), ..Machine::default() })
            }
            "default" => machines.push(Machine::default()),
            "login" | "user" => machines.last_mut()?.login = words.next()?.0,
            "password" => machines.last_mut()?.password = words.next()?.0,
            "port" | "protocol" => machines.last_mut()?.port = Some(words.next()?.0),
            "account" => _ = words.next()?,
            _ if word.starts_with('#') => {
                comment_end = end + text[end..].find('\n').unwrap_or(text.len())
            }
            _ => return None,
        }
    }
    Some(machines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_with_a_port_is_only_for_that_port() {
        let text = "machine a port 993 login b password c # was \"d\nmachine a port imap login b\n\
                    machine e login f password \"g\" macdef init\ncd x";
        let hosts = headers(text, &[]).unwrap().into_iter().map(|it| it.host.unwrap());
        assert_eq!(Vec::from_iter(hosts), ["a:993", "e"]);
    }

    #[test]
    fn comments_and_macros_are_passed_over_and_a_password_may_hold_any_mark() {
        let text = "#it's \"mine\nmachine a login b password #c'd # my \"own\" word\n\
                    macdef init\ncd x\n\nMACHINE e password \"f \\\"g\" login h";
        let found =
            parse(text).unwrap().into_iter().map(|it| [it.host.unwrap(), it.login, it.password]);
        assert_eq!(Vec::from_iter(found), [["a", "b", "#c'd"], ["e", "h", "f \"g"]]);
    }
}

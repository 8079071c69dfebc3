//! The file name in a `Content-Disposition` header (RFC 6266).

use http::HeaderMap;
use http::header::CONTENT_DISPOSITION;
use percent_encoding::percent_decode_str;

use crate::headers::text;

const MAX_CHARS: usize = 1000;

/// The last segment of the name. Its characters are as the server chose them.
pub fn file_name(headers: &HeaderMap) -> Option<String> {
    let parameters = parameters(&text(headers.get(CONTENT_DISPOSITION)?.as_bytes()));
    let value = |name| parameters.iter().find(|(own, _)| own == name).map(|(_, value)| value);
    // Browsers also undo escapes in the plain form, and so servers send them.
    let plain =
        |name: &String| percent_decode_str(name).decode_utf8().map_or(name.clone(), Into::into);
    let path = value("filename*").and_then(|it| extended(it)).or(value("filename").map(plain))?;
    let name = path.rsplit(['/', '\\']).next()?.trim();
    (!name.trim_matches('.').is_empty()).then(|| name.chars().take(MAX_CHARS).collect())
}

/// `UTF-8'en'caf%C3%A9`, by RFC 8187.
fn extended(value: &str) -> Option<String> {
    let (charset, rest) = value.split_once('\'')?;
    let bytes = percent_decode_str(rest.split_once('\'')?.1);
    match &*charset.to_ascii_lowercase() {
        "utf-8" => bytes.decode_utf8().ok().map(Into::into),
        "iso-8859-1" => Some(bytes.map(char::from).collect()),
        _ => None,
    }
}

/// Each name in lower case, with its value out of its quotes.
fn parameters(header: &str) -> Vec<(String, String)> {
    let (mut parts, mut is_quoted, mut characters) = (vec![String::new()], false, header.chars());
    while let Some(character) = characters.next() {
        let part = parts.last_mut().expect("there is always a part");
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted && characters.as_str().starts_with(['"', '\\']) => {
                part.extend(characters.next());
            }
            ';' if !is_quoted => parts.push(String::new()),
            _ => part.push(character),
        }
    }
    let pairs = parts.iter().filter_map(|part| part.split_once('='));
    pairs.map(|(name, value)| (name.trim().to_ascii_lowercase(), value.trim().to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_extended_name_wins_and_no_folder_is_kept() {
        for (header, name) in [
            ("Attachment; FileName=a b.txt", Some("a b.txt")),
            (r#"inline; filename="a;b \"c\".txt"; size=3"#, Some("a;b \"c\".txt")),
            ("attachment; filename=rates; filename*=UTF-8''%e2%82%ac%20rates", Some("€ rates")),
            ("attachment; filename*=iso-8859-1'en'%A3; filename=x", Some("£")),
            ("attachment; filename*=utf-8''%ff; filename=x", Some("x")),
            ("attachment; filename=\"café 50%.txt\"", Some("café 50%.txt")),
            ("attachment; filename=\"../../.bashrc\"", Some(".bashrc")),
            (r#"attachment; filename="C:\temp\a.txt""#, Some("a.txt")),
            ("attachment; filename=..%2F..", None),
            ("attachment; name=\"filename=x\"", None),
        ] {
            let value = http::HeaderValue::from_bytes(header.as_bytes()).unwrap();
            let headers = HeaderMap::from_iter([(CONTENT_DISPOSITION, value)]);
            assert_eq!(file_name(&headers).as_deref(), name, "{header}");
        }
    }
}

//! Reads the one number in a text such as `$1,207.50` or `1.207,50 €`.
//!
//! A wrong price is worse than none, so whatever could be two different numbers is not read.

use serde_json::Number;

use crate::locale::{Locale, digit, is_digit};

/// Besides `.` and `,`, what may stand between groups of digits.
const GROUPERS: [char; 7] = [' ', '\u{A0}', '\u{2009}', '\u{202F}', '\'', '’', '٬'];
const ARABIC_DECIMAL_MARK: char = '٫';
const MINUSES: [char; 5] = ['-', '−', '–', '‑', '－'];

/// After these, the digits are not the amount.
const MULTIPLIERS: &str = "k mil mille mila tsd tys tis thousand lakh lakhs crore crores mn mln mio \
    mill million millions millionen millón millones milhão milhões milione milioni miljoen bn mld \
    mrd billion billions milliard milliards milliarden trillion тыс млн млрд rb ribu jt juta triệu tỷ";
const MULTIPLIER_SIGNS: &str = "百千万萬億亿천만억";

/// `None` unless `text` holds exactly one number, though it may hold that more than once.
pub(super) fn parse(text: &str, locale: Locale) -> Option<Number> {
    let text = text.trim();
    if text.contains(|next| matches!(next, '¼'..='¾' | '⅐'..='⅞')) {
        return None;
    }
    if text.contains(['e', 'E'])
        && let Ok(scientific) = text.parse::<f64>()
    {
        return Number::from_f64(scientific);
    }
    let (mut found, mut from) = (None, 0);
    while let Some(start) = text[from..].find(is_digit).map(|offset| from + offset) {
        let end = start + figure_length(&text[start..]);
        let figure =
            Figure { before: &text[..start], digits: &text[start..end], after: &text[end..] };
        if !figure.is_exponent() {
            let number = figure.read(locale)?;
            if *found.get_or_insert_with(|| number.clone()) != number {
                return None;
            }
        }
        from = end;
    }
    found
}

/// The digits at the start of `text`, with each mark that has a digit on both sides.
fn figure_length(text: &str) -> usize {
    let is_mark =
        |mark| matches!(mark, '.' | ',' | ARABIC_DECIMAL_MARK) || GROUPERS.contains(&mark);
    let mut rest = text.trim_start_matches(is_digit);
    while let Some(more) = rest.strip_prefix(is_mark).filter(|more| more.starts_with(is_digit)) {
        let after = more.trim_start_matches(is_digit);
        // A space that no group follows, or that follows a fraction, is between two numbers.
        let is_group = more[..more.len() - after.len()].chars().count() == 3;
        if rest.starts_with(char::is_whitespace) && !is_group {
            break;
        }
        rest = after;
    }
    text.len() - rest.len()
}

/// Digits and their marks, in the text around them.
struct Figure<'a> {
    before: &'a str,
    digits: &'a str,
    after: &'a str,
}

impl Figure<'_> {
    /// As in `80 m2`.
    fn is_exponent(&self) -> bool {
        let unit = self.before.strip_suffix('m').or_else(|| self.before.strip_suffix("ft"));
        matches!(self.digits, "2" | "3") && unit.is_some()
    }

    fn read(&self, locale: Locale) -> Option<Number> {
        if self.is_scaled() {
            return None;
        }
        // `$.99` has a fraction, and `Rs.99` has not.
        let bare_fraction = self.before.strip_suffix(['.', ',']).filter(|before| {
            !before.ends_with(|last: char| last.is_alphanumeric() || matches!(last, '.' | ')'))
        });
        let (whole, fraction) = match bare_fraction {
            Some(_) if !self.digits.chars().all(is_digit) => return None,
            Some(_) => ("0", self.digits),
            None => self.split(locale)?,
        };
        let sign = self.sign(bare_fraction.unwrap_or(self.before), fraction)?;
        let ascii = |digits: &str| -> String {
            digits.chars().filter_map(|next| char::from_digit(digit(next)?, 10)).collect()
        };
        let (whole, fraction) = (ascii(whole), ascii(fraction));
        // `10.00` and `10` are the same price, so they give the same value.
        if fraction.bytes().all(|next| next == b'0') {
            return Number::from_i128(format!("{sign}{whole}").parse().ok()?);
        }
        Number::from_f64(format!("{sign}{whole}.{fraction}").parse().ok()?)
    }

    /// The whole part and the fraction, if the marks make sense.
    fn split(&self, locale: Locale) -> Option<(&str, &str)> {
        let digits = self.digits;
        let Some((at, mark)) = digits.char_indices().rfind(|&(_, next)| !is_digit(next)) else {
            return Some((digits, ""));
        };
        let (head, tail) = (&digits[..at], &digits[at + mark.len_utf8()..]);
        let is_lone = head.chars().all(is_digit);
        let is_decimal = match mark {
            ARABIC_DECIMAL_MARK => true,
            '.' | ',' if head.contains(mark) => false,
            '.' | ',' if is_lone && is_grouped(digits) => self.is_decimal_mark(mark, locale)?,
            '.' | ',' => true,
            // `100 200` may be two prices, unless it has a unit or its language writes it so.
            ' ' if is_lone && !tail.starts_with('0') && locale.decimal_mark() != Some(',') => {
                let is_bare = self.before.is_empty() && self.after.is_empty();
                (!is_bare).then_some(false)?
            }
            _ => false,
        };
        let (whole, fraction) = if is_decimal { (head, tail) } else { (digits, "") };
        (whole.chars().all(is_digit) || is_grouped(whole)).then_some((whole, fraction))
    }

    /// For `1.207` and `1,207`. In no known language, only the likes of `$1,207` are sure.
    fn is_decimal_mark(&self, mark: char, locale: Locale) -> Option<bool> {
        let before_sign = self.before.strip_suffix(['$', '£', '¥', '￥', '₹']);
        let is_english = before_sign.is_some_and(|before| !before.ends_with('R')) && mark == ',';
        locale.decimal_mark().map(|decimal| decimal == mark).or(is_english.then_some(false))
    }

    /// As in `1.2k`, `$5m`, `3 million`, `2万` or `10⁶`.
    fn is_scaled(&self) -> bool {
        const MAX_WORD_CHARS: usize = 12;
        let after = self.after.trim_start();
        let word = after.chars().take_while(|next| next.is_alphabetic()).take(MAX_WORD_CHARS);
        let word: String = word.collect();
        let is_money = self.before.trim_end().ends_with(is_currency)
            || after[word.len()..].trim_start().starts_with(is_currency);
        let is_joined = after.len() == self.after.len();
        self.after.starts_with(char::is_numeric)
            || after.starts_with(|next| MULTIPLIER_SIGNS.contains(next))
            || MULTIPLIERS.split(' ').any(|known| known == word.to_lowercase())
            || word == "M"
            || (is_joined && word == "B")
            || (is_money && matches!(&*word, "m" | "b" | "B"))
    }

    /// `-` or nothing. `None` where a dash or brackets may be a minus, or may not.
    fn sign(&self, before: &str, fraction: &str) -> Option<&'static str> {
        const MAX_CURRENCY_CHARS: usize = 3;
        // A minus may come before the currency, as in `-$5`, `-CHF 5` and `-Rs. 5`.
        let named = before.trim_end().trim_end_matches('.');
        let lead = named.trim_end_matches(|next: char| is_currency(next) || next.is_alphabetic());
        let currency = &named[lead.len()..];
        let lead = if (1..=MAX_CURRENCY_CHARS).contains(&currency.chars().count()) {
            lead
        } else {
            before
        };
        let is_unit = |next: char| is_currency(next) || next.is_whitespace();
        let after = self.after.trim_start_matches(is_unit);
        let is_money = fraction.len() == 2
            || currency.contains(is_currency)
            || self.after.trim_start().starts_with(is_currency);
        let is_bracketed = lead.trim_end() == "(" && after == ")" && is_money;
        let has_bullet =
            lead.trim_end().strip_prefix(MINUSES) == Some("") && !lead.ends_with(MINUSES);
        let ends_in_minus =
            self.after.strip_prefix(MINUSES).is_some_and(|it| it.chars().all(is_unit));
        match lead.strip_suffix(MINUSES) {
            _ if lead.trim_end().ends_with('−') => Some("-"),
            // The hyphen of `SKU-123`.
            Some(rest) if rest.ends_with(char::is_alphanumeric) => Some(""),
            Some(_) => Some("-"),
            None if is_bracketed || has_bullet || ends_in_minus => None,
            None => Some(""),
        }
    }
}

/// Whether one mark parts the digits into thousands, or as in India: `12,34,567`.
fn is_grouped(digits: &str) -> bool {
    let mut marks = digits.chars().filter(|&next| !is_digit(next));
    let first = marks.next().unwrap_or_default();
    let is_alike = |mark: char| mark == first || (mark.is_whitespace() && first.is_whitespace());
    let lengths: Vec<_> =
        digits.split(|next| !is_digit(next)).map(|it| it.chars().count()).collect();
    let [head, middle @ .., 3] = lengths.as_slice() else { return false };
    let are_all = |size| *head <= size && middle.iter().all(|&length| length == size);
    marks.all(is_alike)
        && digits.chars().next().and_then(digit) != Some(0)
        && (are_all(3) || (first == ',' && are_all(2)))
}

fn is_currency(character: char) -> bool {
    matches!(character, '$' | '¢'..='¥' | '฿' | '₠'..='\u{20CF}' | '＄' | '￠'..='￦')
}

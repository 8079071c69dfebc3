//! The values of one variable: a list, or a range that is never written out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::VarError;
use crate::excerpt::quoted;
use crate::limits::MAX_LISTED_VALUES;
use crate::padding::trim;

/// There is at least one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Values(Form);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Form {
    List(Arc<[Value]>),
    Range(Range),
}

impl Values {
    /// Reads `a,b,c`, `1..20` or `0..90:10`.
    pub fn parse(text: &str) -> Result<Self, VarError> {
        if trim(text).is_empty() {
            return Err(VarError::NoValues);
        }
        let items = text.split(',').map(trim);
        if !items.clone().any(is_meant_as_range) {
            return Self::list(items.map(Value::from));
        }
        let range = Range::parse(text).ok_or_else(|| VarError::Range(quoted(text)))?;
        Ok(Self(Form::Range(range)))
    }

    /// One value for each line that is not blank. Quotes, commas and `#` are part of it, since
    /// people search for phrases and hashtags.
    pub fn lines(text: &str) -> Result<Self, VarError> {
        Self::list(text.lines().map(trim).filter(|line| !line.is_empty()).map(Value::from))
    }

    /// These values, as they are.
    pub fn list(values: impl IntoIterator<Item = Value>) -> Result<Self, VarError> {
        let values: Vec<Value> = values.into_iter().take(MAX_LISTED_VALUES + 1).collect();
        match values.len() {
            0 => Err(VarError::NoValues),
            1..=MAX_LISTED_VALUES => Ok(Self(Form::List(values.into()))),
            _ => Err(VarError::TooManyValues),
        }
    }

    /// As a request writes them: a list, or the text of a range.
    pub fn to_json(&self) -> Value {
        match &self.0 {
            Form::List(values) => values.to_vec().into(),
            Form::Range(Range { first, last, step, width }) => {
                let width = width.map_or(0, usize::from);
                format!("{first:0width$}..{last:0width$}:{step}").into()
            }
        }
    }

    pub fn only_first(&self) -> Self {
        Self(Form::List([self.get(0)].into()))
    }

    pub(super) fn count(&self) -> u128 {
        match &self.0 {
            Form::List(values) => values.len() as u128,
            Form::Range(range) => range.count(),
        }
    }

    /// `index` is below the count.
    pub(super) fn get(&self, index: u128) -> Value {
        match &self.0 {
            Form::List(values) => values[index as usize].clone(),
            Form::Range(range) => range.get(index),
        }
    }
}

/// Also `a..z`, `1...5` and a span of dates, which would do harm if they passed for one value.
fn is_meant_as_range(item: &str) -> bool {
    let Some((first, last)) = item.split_once("..") else { return false };
    let is_number = |text: &str| {
        text.contains(|c: char| c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_digit() || "+-./ ".contains(c))
    };
    let is_letter = |text: &str| matches!(text.as_bytes(), [one] if one.is_ascii_alphabetic());
    is_number(first) || is_number(last) || (is_letter(first) && is_letter(last))
}

/// Both ends are included.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Range {
    first: i64,
    last: i64,
    /// Towards `last`, and not zero.
    step: u64,
    /// How many characters each number is padded to with zeros.
    width: Option<u8>,
}

impl Range {
    fn parse(text: &str) -> Option<Self> {
        let (ends, step) = text.split_once(':').unwrap_or((text, "1"));
        let ends = <[&str; 2]>::from(ends.split_once("..")?).map(trim);
        let (first, last) = (ends[0].parse().ok()?, ends[1].parse().ok()?);
        let step: i64 = trim(step).parse().ok()?;
        if step == 0 || (step < 0 && first < last) {
            return None;
        }
        let is_padded =
            |end: &&str| matches!(end.trim_start_matches('-').as_bytes(), [b'0', _, ..]);
        let widest = ends.into_iter().filter(is_padded).map(str::len).max();
        let width = widest.map(u8::try_from).transpose().ok()?;
        Some(Self { first, last, step: step.unsigned_abs(), width })
    }

    fn count(&self) -> u128 {
        u128::from(self.first.abs_diff(self.last) / self.step) + 1
    }

    /// A padded number is text, so that its zeros reach the record and the file's name.
    fn get(&self, index: u128) -> Value {
        let distance = index as u64 * self.step;
        let number = if self.first <= self.last {
            self.first.saturating_add_unsigned(distance)
        } else {
            self.first.saturating_sub_unsigned(distance)
        };
        match self.width.map(usize::from) {
            Some(width) => format!("{number:0width$}").into(),
            None => number.into(),
        }
    }
}

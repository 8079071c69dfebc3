//! The named and typed columns that CSV and Parquet need before their first row.

use honeybee_extract::FieldType;
use serde_json::Value;

/// Beyond this, a double skips whole numbers.
const MAX_EXACT_INTEGER: u64 = 1 << f64::MANTISSA_DIGITS;

pub struct Column {
    /// The key of its value in a row.
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A string as it is, and any other value as JSON.
    Text,
    /// A list of strings.
    Texts,
    Json,
    Integer,
    Number,
    Boolean,
    /// A boolean that rows leave out when it is false.
    Flag,
    /// A string in the form of RFC 3339.
    Time,
    /// Strings in the form of ISO 8601: a day, and a day and time in no zone.
    Date,
    LocalTime,
    /// A list of values that a filter made, which may be null.
    List(&'static Kind),
}

/// The narrowest kind for what a filter makes.
impl From<FieldType> for Kind {
    fn from(field: FieldType) -> Self {
        match field {
            FieldType::Text => Self::Text,
            FieldType::Number => Self::Number,
            FieldType::Date => Self::Date,
        }
    }
}

impl Kind {
    /// The kind for a value that a page or a list supplied; `None` for null, which fits any.
    ///
    /// A whole number is a `Number` too, so that a column of prices does not change its type on
    /// the day when none of them has cents.
    pub fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) => match number.as_i128() {
                Some(whole) if whole.unsigned_abs() > MAX_EXACT_INTEGER.into() => Self::Text,
                _ => Self::Number,
            },
            Value::String(_) => Self::Text,
            Value::Array(values) if values.iter().all(Value::is_string) => Self::Texts,
            Value::Array(_) | Value::Object(_) => Self::Json,
        })
    }

    /// As [`Self::of`], for a value of a field that ends in a filter.
    pub fn of_filtered(value: &Value, field: FieldType) -> Option<Self> {
        match (value, field) {
            (Value::Array(values), _) => {
                let kinds = values.iter().filter_map(|value| Self::of_filtered(value, field));
                Some(kinds.fold(field.into(), Self::or).list())
            }
            (Value::String(text), FieldType::Date) => Some(match text.split_once('T') {
                None => Self::Date,
                Some((_, time)) if time.contains(['Z', '+', '-']) => Self::Time,
                Some(_) => Self::LocalTime,
            }),
            _ => Self::of(value),
        }
    }

    fn list(self) -> Self {
        Self::List(match self {
            Self::Number => &Self::Number,
            Self::Date => &Self::Date,
            Self::LocalTime => &Self::LocalTime,
            Self::Time => &Self::Time,
            _ => &Self::Text,
        })
    }

    /// A kind that holds the values of both. Among times, a day is its midnight, and a time without
    /// a zone is in UTC if others have one.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Texts | Self::Json, Self::Texts | Self::Json) => Self::Json,
            (Self::List(one), Self::List(other)) => one.or(*other).list(),
            (Self::Date | Self::LocalTime, Self::Date | Self::LocalTime) => Self::LocalTime,
            (Self::Time, Self::Date | Self::LocalTime)
            | (Self::Date | Self::LocalTime, Self::Time) => Self::Time,
            _ => Self::Text,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_column_takes_a_kind_that_loses_none_of_its_values() {
        for (values, kind) in [
            (json!([1, null, 2.5]), Kind::Number),
            (json!([1, 9_007_199_254_740_993_u64]), Kind::Text),
            (json!([1, "sold out"]), Kind::Text),
            (json!([[], ["a"]]), Kind::Texts),
            (json!([["a"], [1]]), Kind::Json),
        ] {
            let kinds = values.as_array().unwrap().iter().filter_map(Kind::of);
            assert_eq!(kinds.reduce(Kind::or), Some(kind), "{values}");
        }
    }
}

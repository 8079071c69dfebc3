//! Turns a script's values into JSON. It is `JSON.stringify`, but for what that would lose in
//! silence, and it stops as soon as a value is too large.

use rquickjs::atom::PredefinedAtom;
use rquickjs::function::This;
use rquickjs::{Atom, Coerced, Exception, Object, Type};
use serde_json::{Map, Number, Value};

use crate::limits::MAX_SCRIPT_VALUE_DEPTH;
use crate::scrape::Budget;

/// Beyond this, a double skips whole numbers.
const MAX_EXACT_INTEGER: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The name of a field may come from a page, and goes into the job's counts.
const MAX_NAME_BYTES: usize = 80;

pub(super) struct Converter<'a> {
    /// Once it is exceeded, the values that come out are not whole.
    pub room: &'a Budget,
    /// The fields that had `NaN` or an infinity in them, for which JSON has only null.
    pub not_numbers: Vec<String>,
    has_met_one: bool,
}

impl<'a> Converter<'a> {
    pub fn new(room: &'a Budget) -> Self {
        Self { room, not_numbers: Vec::new(), has_met_one: false }
    }

    /// An item or a `meta`, which `what` names.
    pub fn row(
        &mut self,
        row: rquickjs::Value,
        what: &str,
    ) -> rquickjs::Result<Map<String, Value>> {
        let ctx = row.ctx().clone();
        match self.value(row, 0)? {
            _ if self.room.is_exceeded() => Ok(Map::new()),
            Value::Object(row) => Ok(row),
            _ => {
                let message = format!("{what} must be an object, such as {{ name: \"Oak\" }}");
                Err(Exception::throw_type(&ctx, &message))
            }
        }
    }

    fn value(&mut self, value: rquickjs::Value, depth: usize) -> rquickjs::Result<Value> {
        let refuse = |message: &str| Err(Exception::throw_type(value.ctx(), message));
        let plain = match value.type_of() {
            _ if depth > MAX_SCRIPT_VALUE_DEPTH => {
                let levels = MAX_SCRIPT_VALUE_DEPTH;
                return refuse(&format!("a value holds itself, or is over {levels} levels deep"));
            }
            Type::Undefined | Type::Null => Value::Null,
            Type::Bool => value.as_bool().into(),
            Type::Int | Type::Float => self.number(value.as_number().unwrap_or(f64::NAN)),
            Type::String | Type::BigInt | Type::Exception => {
                well_formed(value.get::<Coerced<rquickjs::String>>()?.0)?.into()
            }
            Type::Array | Type::Object | Type::Proxy => {
                return self.object(&Object::from_value(value)?, depth);
            }
            Type::Promise => return refuse("a promise cannot be kept. Await it"),
            _ => return refuse("a function or a symbol cannot be kept"),
        };
        self.room.spend_on(&plain);
        Ok(plain)
    }

    fn number(&mut self, number: f64) -> Value {
        self.has_met_one |= !number.is_finite();
        if number.fract() == 0.0 && number.abs() <= MAX_EXACT_INTEGER {
            return (number as i64).into();
        }
        Number::from_f64(number).into()
    }

    fn object(&mut self, object: &Object, depth: usize) -> rquickjs::Result<Value> {
        self.room.spend_on(&Value::Array(Vec::new()));
        let to_json: rquickjs::Value = object.get(PredefinedAtom::ToJSON)?;
        if let Some(to_json) = to_json.as_function() {
            return self.value(to_json.call((This(object.clone()),))?, depth + 1);
        }
        if let Some(array) = object.as_array() {
            let room = self.room;
            let values = array.iter().take_while(|_| !room.is_exceeded());
            return values.map(|value| self.value(value?, depth + 1)).collect();
        }
        if object.contains_key(PredefinedAtom::SymbolIterator)? {
            let message = "a Map, Set or iterator cannot be kept. Spread it, as in [...tags]";
            return Err(Exception::throw_type(object.ctx(), message));
        }
        let mut members = Map::new();
        for member in object.props::<Atom, rquickjs::Value>() {
            let (name, value) = member?;
            let name = well_formed(name.to_js_string()?)?;
            if !self.room.spend_on_text(&name) {
                break;
            }
            let value = self.value(value, depth + 1)?;
            if depth == 0 && std::mem::take(&mut self.has_met_one) {
                self.not_numbers.push(name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned());
            }
            members.insert(name, value);
        }
        Ok(members.into())
    }
}

/// Cutting a string can leave half of an emoji, which becomes one replacement character.
fn well_formed(text: rquickjs::String) -> rquickjs::Result<String> {
    let text = text.to_cstring()?;
    let mut whole = String::with_capacity(text.len());
    for chunk in text.as_bytes().utf8_chunks() {
        whole.push_str(chunk.valid());
        // The engine writes such a half as three bytes, of which this is the first.
        whole.extend(chunk.invalid().starts_with(&[0xED]).then_some(char::REPLACEMENT_CHARACTER));
    }
    Ok(whole)
}

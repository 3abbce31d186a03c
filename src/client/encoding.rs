//! JSON bodies that an API server reads, and stores, as they were meant.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Serializer, ser::Formatter, value::RawValue};

/// The bytes that Go's encoder gives. The API server keeps a ControllerRevision's `data` as it was
/// sent, encodes it anew at each patch, and refuses the patch if the bytes then differ.
pub fn as_the_server_encodes(value: &impl Serialize) -> serde_json::Result<Box<RawValue>> {
    let mut json = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut json, GoNumbers))?;
    escaped(&json, |character| {
        matches!(character, '&' | '<' | '>' | '\u{2028}' | '\u{2029}')
    })
}

/// The API server parses the body of an apply as YAML, which refuses some characters that JSON
/// allows, and takes others for line breaks.
pub fn fit_for_yaml(value: impl Serialize) -> serde_json::Result<Box<RawValue>> {
    escaped(&serde_json::to_vec(&value)?, |character| {
        matches!(
            character,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    })
}

/// JSON has such characters only inside its strings.
fn escaped(json: &[u8], needs_escape: impl Fn(char) -> bool) -> serde_json::Result<Box<RawValue>> {
    let mut text = String::with_capacity(json.len());
    for character in String::from_utf8_lossy(json).chars() {
        if needs_escape(character) {
            text.extend(format!("\\u{:04x}", u32::from(character)).chars());
        } else {
            text.push(character);
        }
    }
    RawValue::from_string(text)
}

struct GoNumbers;

impl Formatter for GoNumbers {
    fn write_f64<W: ?Sized + Write>(&mut self, writer: &mut W, number: f64) -> io::Result<()> {
        if number.abs() >= 1e21 {
            writer.write_all(format!("{number:e}").replace('e', "e+").as_bytes())
        } else if number != 0.0 && number.abs() < 1e-6 {
            write!(writer, "{number:e}")
        } else {
            write!(writer, "{number}")
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_and_numbers_are_encoded_as_go_encodes_them() {
        for (value, expected) in [
            (
                json!("a&b<c>\u{2028}é"),
                r#""a\u0026b\u003cc\u003e\u2028é""#,
            ),
            (json!([1.0, 0.0, -0.1]), "[1,0,-0.1]"),
            (json!([1e-6, 1e-7]), "[0.000001,1e-7]"),
            (json!([1e20, -1.5e21]), "[100000000000000000000,-1.5e+21]"),
        ] {
            assert_eq!(as_the_server_encodes(&value).unwrap().get(), expected);
        }
    }

    #[test]
    fn what_yaml_would_refuse_or_fold_is_escaped() {
        let json = json!("\u{7f}\u{85}\u{2029}\u{ffff}&😀");
        let expected = r#""\u007f\u0085\u2029\uffff&😀""#;
        assert_eq!(fit_for_yaml(&json).unwrap().get(), expected);
    }
}

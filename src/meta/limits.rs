//! The bounds on all that comes in. `docs/security.md` states them, and a test holds it to these.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// One answer of an API server, or one event of a watch. An object is at most 1.5 MiB in etcd.
pub const ANSWER_BYTES: usize = 8 * MIB;
pub const REFUSAL_BYTES: usize = MIB;
/// Of the same, from a target. No object that fits into etcd has as many.
pub const ANSWER_VALUES: usize = 1_000_000;
pub const LIST_MINUTES: u64 = 10;
/// All that is held of one target's answers at a time: being read, and in its caches.
pub const TARGET_BYTES: usize = 128 * MIB;
/// A condition's or an Event's message, and so any text of a server's.
pub const MESSAGE_BYTES: usize = KIB;
pub const PLUGIN_OUTPUT_BYTES: usize = 64 * KIB;
/// An update holds two objects, each up to etcd's 1.5 MiB and its JSON's overhead.
pub const REVIEW_BYTES: usize = 7 * MIB;
/// A larger admission request waits for one of a few turns.
pub const SMALL_REVIEW_BYTES: usize = 64 * KIB;
/// What a member's placeholders may come to.
pub const FILLED_BYTES: usize = MIB;
/// A fleet's values times its overrides, as each override is checked on the whole template.
pub const FLEET_WORK: usize = 500_000;
pub const NAME_CHARS: usize = 253;
/// Decoded, a JSON object takes some 700 bytes however short its text is, and any other value 32.
pub const JSON_OBJECTS: usize = 30_000;
pub const JSON_VALUES: usize = 200_000;

/// What decoding a JSON text would cost.
#[derive(Debug, Default, PartialEq)]
pub struct Weight {
    pub objects: usize,
    /// To within one for each empty list or object.
    pub values: usize,
    in_text: bool,
    is_escaped: bool,
}

impl Weight {
    pub fn of(json: &[u8]) -> Self {
        let mut weight = Self::default();
        weight.add(json);
        weight
    }

    /// `json` is the next part of the text.
    pub fn add(&mut self, json: &[u8]) {
        for byte in json {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => self.in_text = !self.in_text,
                b'{' | b'[' | b',' if !self.in_text => {
                    self.objects += usize::from(*byte == b'{');
                    self.values += 1;
                }
                _ => {}
            }
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it holds more than {JSON_OBJECTS} JSON objects or {JSON_VALUES} values")]
pub struct TooHeavy;

pub fn check_weight(json: &[u8]) -> Result<(), TooHeavy> {
    if json.len() <= JSON_OBJECTS {
        return Ok(());
    }
    let weight = Weight::of(json);
    if weight.objects > JSON_OBJECTS || weight.values > JSON_VALUES {
        return Err(TooHeavy);
    }
    Ok(())
}

/// As messages and the docs give a limit.
pub fn size(bytes: usize) -> String {
    if bytes >= MIB {
        format!("{} MiB", bytes / MIB)
    } else {
        format!("{} KiB", bytes / KIB)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_outside_a_string_has_weight() {
        for (json, objects, values) in [
            ("1", 0, 0),
            (r#"{"a": [1, {"b": 2}]}"#, 2, 4),
            (r#"["{,[\"{", "\\", {}]"#, 1, 4),
        ] {
            let weight = Weight::of(json.as_bytes());
            assert_eq!((weight.objects, weight.values), (objects, values), "{json}");
        }
    }

    #[test]
    fn the_docs_state_each_limit() {
        let docs = include_str!("../../docs/security.md").replace(',', "");
        let sizes = [
            ANSWER_BYTES,
            REFUSAL_BYTES,
            TARGET_BYTES,
            MESSAGE_BYTES,
            PLUGIN_OUTPUT_BYTES,
            REVIEW_BYTES,
            SMALL_REVIEW_BYTES,
            FILLED_BYTES,
        ]
        .map(size);
        let counts = [
            ANSWER_VALUES,
            LIST_MINUTES.try_into().unwrap(),
            FLEET_WORK,
            NAME_CHARS,
            JSON_OBJECTS,
            JSON_VALUES,
        ];
        for limit in sizes
            .into_iter()
            .chain(counts.map(|count| count.to_string()))
        {
            assert!(docs.contains(&format!(" {limit} ")), "{limit}");
        }
    }
}

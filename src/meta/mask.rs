//! The one way out for text that a server wrote: short, on one line, and without our secrets.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{data::Data, limits::MESSAGE_BYTES, values::bounded};

const HIDDEN: char = '*';
/// A shorter value is a word, and hiding it in our own sentences would give it away.
const SHORTEST_SECRET: usize = 8;
/// This much of a secret's start tells it, also if the server has cut its end off.
const TELLING_START: usize = 16;

/// The secrets that one server may know. Another tenant's are never among them, so nobody can test
/// a guess against those.
#[derive(Clone, Default)]
pub struct Mask(Vec<(Arc<Data>, String)>);

impl Mask {
    pub fn add(&mut self, secret: &Arc<Data>, key: &str) {
        self.0.push((secret.clone(), key.into()));
    }

    pub fn add_all(&mut self, secret: &Arc<Data>) {
        for key in secret.keys() {
            self.add(secret, key);
        }
    }

    pub fn quote(&self, text: &str) -> String {
        let text = &text[..text.floor_char_boundary(4 * MESSAGE_BYTES)];
        let mut is_secret = vec![false; text.len()];
        for value in self.0.iter().filter_map(|(data, key)| data.get(key)) {
            if value.len() >= SHORTEST_SECRET {
                for form in forms(value) {
                    mark(text, &form, &mut is_secret);
                }
            }
        }
        let mut quoted = String::new();
        for (index, character) in text.char_indices() {
            if !is_secret[index] {
                quoted.push(if character.is_control() {
                    ' '
                } else {
                    character
                });
            } else if index == 0 || !is_secret[index - 1] {
                quoted.extend([HIDDEN; 3]);
            }
        }
        bounded(quoted)
    }
}

/// As a server may spell it: in a Secret's `data`, in a JSON string, or a line of it as it is.
fn forms(value: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(value);
    let escaped = serde_json::Value::from(text.trim()).to_string();
    let mut forms = vec![
        BASE64_STANDARD.encode(value),
        escaped[1..escaped.len() - 1].into(),
    ];
    forms.extend(text.lines().map(|line| line.trim().to_owned()));
    forms.retain(|form| form.len() >= SHORTEST_SECRET);
    forms
}

fn mark(text: &str, secret: &str, is_secret: &mut [bool]) {
    let start = &secret[..secret.floor_char_boundary(TELLING_START)];
    for (found_at, _) in text.match_indices(start) {
        let pairs = text.as_bytes()[found_at..].iter().zip(secret.as_bytes());
        let length = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        is_secret[found_at..found_at + length].fill(true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_secret_is_hidden_and_nothing_else() {
        let mut mask = Mask::default();
        mask.add_all(&Arc::new(Data::from_iter([
            ("token", "0123456789abcdefghijklmnop"),
            ("quoted", "pass\"w\u{f6}rd\n"),
            ("pem", "first line of a key\nsecond line of a key"),
            ("pull", r#"{"auths":{"registry.example.com":{}}}"#),
            ("word", "admin"),
        ])));
        for (text, expected) in [
            ("Bearer 0123456789abcdefghijklmnop.", "Bearer ***."),
            ("cut: 0123456789abcdefghi...", "cut: ***..."),
            ("data: MDEyMzQ1Njc4OWFiY2RlZmdoaWprbG1ub3A=", "data: ***"),
            ("pass\"w\u{f6}rd and pass\\\"w\u{f6}rd", "*** and ***"),
            ("second line of a key", "***"),
            (
                "admin can't pull registry.example.com/a",
                "admin can't pull registry.example.com/a",
            ),
            ("a\n\u{1b}b", "a  b"),
        ] {
            assert_eq!(mask.quote(text), expected);
        }
        let at_the_edge = format!(
            "{}0123456789abcdefghijklmnop{}",
            "x".repeat(1010),
            "\u{e9}".repeat(9000)
        );
        let quoted = mask.quote(&at_the_edge);
        assert!(quoted.len() <= MESSAGE_BYTES && !quoted.contains('0'));
    }
}

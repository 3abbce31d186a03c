//! A seeded mutation fuzzer. `cargo test` gives each parser a fixed number of inputs, and
//! `just fuzz` a length of time.

use std::{
    collections::HashSet,
    fmt::Debug,
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use fastrand::Rng;
use serde_json::{Value, json};

const MOST_BYTES: usize = 16 * 1024;
const MOST_KEPT: usize = 2000;
/// Between the bars is what parsers tend to stumble over.
const WORDS: &str = "0|-1|2147483647|2147483648|-9223372036854775808|18446744073709551616|1e999|1e-999|.|%|\
    \0|\n|\r\n|\t| |\u{feff}|é|\u{1f4a5}|\\|\\u0000|\\ud800|\"|'|{|}|[|]|: |,|#|&a |*a|<<: |!!binary |---\n|\
    null|true|$|${|:-|@|/|//|../|[::1]|:99999|Ei|m";

pub struct Fuzzer<T> {
    corpus: Vec<T>,
    mutate: fn(&mut Rng, &mut T, &T),
}

impl Fuzzer<Vec<u8>> {
    pub fn of_bytes(seeds: &[&str]) -> Self {
        Self {
            corpus: seeds.iter().map(|seed| seed.as_bytes().into()).collect(),
            mutate: mutate_bytes,
        }
    }
}

impl Fuzzer<Value> {
    pub fn of_json(seeds: Vec<Value>) -> Self {
        Self {
            corpus: seeds,
            mutate: mutate_json,
        }
    }
}

impl<T: Clone + Debug> Fuzzer<T> {
    /// `check` panics if a property is broken, and otherwise describes what became of the input.
    /// An input with a new outcome is kept, to be mutated further.
    pub fn run(mut self, inputs: usize, check: impl Fn(&T) -> String) {
        let number = |name| std::env::var(name).map_or(0, |text| text.parse().unwrap());
        let end = Instant::now() + Duration::from_secs(number("FUZZ_SECONDS"));
        let mut rng = Rng::with_seed(number("FUZZ_SEED"));
        let (seeds, mut outcomes, mut tried) = (self.corpus.len(), HashSet::new(), 0);
        while tried < inputs || Instant::now() < end {
            // Most of what is kept is refused early, so the seeds get half of the turns.
            let among = if rng.bool() { seeds } else { self.corpus.len() };
            let mut input = self.corpus[rng.usize(..among)].clone();
            for _ in 0..rng.usize(1..=3) {
                let donor = &self.corpus[rng.usize(..self.corpus.len())];
                (self.mutate)(&mut rng, &mut input, donor);
            }
            let Ok(outcome) = catch_unwind(AssertUnwindSafe(|| check(&input))) else {
                panic!("input {tried} fails: {input:?}");
            };
            if self.corpus.len() < MOST_KEPT && outcomes.insert(outcome) {
                self.corpus.push(input);
            }
            tried += 1;
        }
        assert!(outcomes.len() > 1, "every input had the same outcome");
        println!("{tried} inputs, {} outcomes", outcomes.len());
    }
}

fn word(rng: &mut Rng) -> &'static str {
    rng.choice(WORDS.split('|').collect::<Vec<_>>()).unwrap()
}

#[expect(clippy::ptr_arg, reason = "it must fit `Fuzzer::mutate`")]
fn mutate_bytes(rng: &mut Rng, bytes: &mut Vec<u8>, donor: &Vec<u8>) {
    let mut span = |length: usize| {
        let (start, most) = (rng.usize(..=length), 1 << rng.u8(..8));
        start..length.min(start + rng.usize(..most))
    };
    let (replaced, donated) = (span(bytes.len()), span(donor.len()));
    let new = match rng.u8(..8) {
        0 => Vec::new(),
        1 => vec![rng.u8(..)],
        2 => word(rng).repeat(rng.usize(..300)).into(),
        3..6 => word(rng).into(),
        _ => donor[donated].into(),
    };
    bytes.splice(replaced, new);
    bytes.truncate(MOST_BYTES);
}

/// The JSON pointers of a value and of all that is within it.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => (0..).map(|n: usize| n.to_string()).zip(items).collect(),
        Value::Object(fields) => fields.keys().cloned().zip(fields.values()).collect(),
        _ => Vec::new(),
    };
    let mut all = vec![String::new()];
    for (name, child) in children {
        let step = name.replace('~', "~0").replace('/', "~1");
        all.extend(pointers(child).iter().map(|rest| format!("/{step}{rest}")));
    }
    all
}

fn mutate_json(rng: &mut Rng, document: &mut Value, donor: &Value) {
    let place = rng.choice(pointers(document)).unwrap();
    let donated = donor
        .pointer(&rng.choice(pointers(donor)).unwrap())
        .unwrap();
    let value = document.pointer_mut(&place).unwrap();
    match (rng.u8(..8), &mut *value) {
        (0, _) => {
            *value = rng
                .choice([json!(null), json!({}), json!([]), json!("")])
                .unwrap();
        }
        (1, _) => *value = donated.clone(),
        (_, Value::String(text)) => {
            let (mut bytes, donated) = (text.clone().into(), donated.to_string().into());
            mutate_bytes(rng, &mut bytes, &donated);
            *text = String::from_utf8_lossy(&bytes).into();
        }
        (_, Value::Array(items)) => items.extend(rng.choice(items.clone())),
        (2..5, Value::Object(fields)) => fields.retain(|_, _| rng.u8(..4) > 0),
        (_, Value::Object(fields)) => match donor.pointer(&place) {
            Some(Value::Object(same_place)) => fields.extend(same_place.clone()),
            _ => drop(fields.insert(word(rng).into(), donated.clone())),
        },
        _ => *value = serde_json::from_str(word(rng)).unwrap_or(json!(rng.i32(-2..200))),
    }
}

//! Free-form JSON that is kept for long.

use internment::ArcIntern;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// As text, since a decoded value may take a hundred times the room. Equal ones, as in the members
/// of a fleet, share it.
#[derive(Clone, Debug, PartialEq)]
pub struct Packed(ArcIntern<str>);

impl Packed {
    pub fn json(&self) -> &str {
        &self.0
    }

    pub fn unpack(&self) -> Value {
        // The text was decoded once before.
        serde_json::from_str(&self.0).unwrap_or_default()
    }
}

impl From<&Value> for Packed {
    fn from(value: &Value) -> Self {
        Self(value.to_string().as_str().into())
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.unpack().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from(&Value::deserialize(deserializer)?))
    }
}

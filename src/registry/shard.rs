//! Which clusters this process serves.

use std::{collections::BTreeSet, str::FromStr};

use kube::core::{Expression, Selector, SelectorExt};

use crate::{
    api::GROUP,
    meta::{Labels, names},
};

/// A label selector over registrations, in kubectl's syntax. Empty selects all.
#[derive(Clone, Debug, Default)]
pub struct Shard(Selector);

impl Shard {
    pub fn owns(&self, labels: &Labels) -> bool {
        self.0.matches(labels)
    }

    /// Whether it selects a cluster without labels. That shard also has what belongs to no
    /// registration: fleets, Horizons on the hub, and Horizons on unknown clusters.
    pub fn is_default(&self) -> bool {
        self.owns(&Labels::new())
    }

    pub fn is_the_only_one(&self) -> bool {
        self.0.selects_all()
    }

    pub fn selector(&self) -> String {
        self.0.to_string()
    }

    pub fn lease_name(&self) -> String {
        if self.is_default() {
            GROUP.into()
        } else {
            format!("{}.{GROUP}", names::short_hash(self.selector(), 8))
        }
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut depth = 0;
        let terms = text.split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        });
        let terms = terms.map(str::trim).filter(|term| !term.is_empty());
        let parsed = terms.map(|term| {
            expression(term).ok_or_else(|| format!("{term:?} is not a label selector"))
        });
        Ok(Self(parsed.collect::<Result<_, _>>()?))
    }
}

fn key(text: &str) -> Option<String> {
    let key = text.trim();
    names::label_key_problems(key)
        .is_empty()
        .then(|| key.into())
}

fn value(text: &str) -> Option<String> {
    let value = text.trim();
    names::label_value_problems(value)
        .is_empty()
        .then(|| value.into())
}

fn set(text: &str) -> Option<BTreeSet<String>> {
    let list = text.trim().strip_prefix('(')?.strip_suffix(')')?;
    list.split(',').map(value).collect()
}

fn expression(term: &str) -> Option<Expression> {
    Some(if let Some((left, right)) = term.split_once(" notin") {
        Expression::NotIn(key(left)?, set(right)?)
    } else if let Some((left, right)) = term.split_once(" in")
        && right.contains('(')
    {
        Expression::In(key(left)?, set(right)?)
    } else if let Some((left, right)) = term.split_once("!=") {
        Expression::NotEqual(key(left)?, value(right)?)
    } else if let Some((left, right)) = term.split_once("==").or(term.split_once('=')) {
        Expression::Equal(key(left)?, value(right)?)
    } else if let Some(absent) = term.strip_prefix('!') {
        Expression::DoesNotExist(key(absent)?)
    } else {
        Expression::Exists(key(term)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meta::labels;

    #[test]
    fn selectors_read_as_kubectl_reads_them() {
        let cluster = labels::of([("shard", "a"), ("env", "prod")]);
        for (selector, owns, is_default) in [
            ("", true, true),
            ("shard=a", true, false),
            ("shard == b", false, false),
            ("shard!=a", false, true),
            ("!shard", false, true),
            ("shard in (a, b),env", true, false),
            ("shard notin (b,c)", true, true),
        ] {
            // As another shard reads it from the Lease.
            let given: Shard = selector.parse().unwrap();
            let shard: Shard = given.selector().parse().unwrap();
            assert_eq!(
                (shard.owns(&cluster), shard.is_default()),
                (owns, is_default),
                "{selector}"
            );
        }
        for selector in ["a b", "a in (b", "=a", "a=b=c"] {
            assert!(selector.parse::<Shard>().is_err(), "{selector}");
        }
    }
}

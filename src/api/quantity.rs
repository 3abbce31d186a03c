//! The value of a Kubernetes quantity, without floating point and without expanding exponents.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

/// More digits than these are rounded up, which keeps every product within an `i128`.
const MAX_DIGITS: usize = 19;

#[derive(Clone, Copy, Debug)]
pub struct Amount {
    /// Rounded away from zero, as Kubernetes does; saturates.
    pub nanos: i128,
    exponent: i32,
}

impl Amount {
    pub fn parse(quantity: &Quantity) -> Option<Self> {
        let text = quantity.0.as_str();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (number, suffix) = unsigned.split_at(number_end.unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let (binary_shift, exponent) = scale(suffix)?;

        let digits = format!("{whole}{fraction}");
        let digits = digits.trim_start_matches('0');
        let (kept, dropped) = digits.split_at(digits.len().min(MAX_DIGITS));
        let rounding = i128::from(dropped.contains(|c| c != '0'));
        let mantissa = (kept.parse::<i128>().unwrap_or(0) + rounding) << binary_shift;

        let shift = i64::try_from(dropped.len()).ok()? - i64::try_from(fraction.len()).ok()?;
        let power = i64::from(exponent) + 9 + shift;
        let factor = 10_i128.saturating_pow(power.unsigned_abs().min(64) as u32);
        let nanos = if power >= 0 {
            mantissa.saturating_mul(factor)
        } else {
            divide_up(mantissa, factor)
        };
        Some(Self {
            nanos: if text.starts_with('-') { -nanos } else { nanos },
            exponent,
        })
    }

    /// Rounded up. `None` for a number too extreme to compute with.
    pub fn millis(self) -> Option<i128> {
        let computable = (-30..=30).contains(&self.exponent) && self.nanos.abs() < i128::MAX;
        computable.then(|| divide_up(self.nanos, 1_000_000))
    }
}

fn divide_up(number: i128, divisor: i128) -> i128 {
    number / divisor + i128::from(number % divisor > 0)
}

/// A suffix as a power of two and a power of ten.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    Some(match suffix {
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "" => (0, 0),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::Fuzzer;

    fn parse(text: &str) -> Option<Amount> {
        Amount::parse(&Quantity(text.into()))
    }

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (left, right) in [
            ("0.5", "500m"),
            ("1Ki", "1024"),
            ("1.5Gi", "1536Mi"),
            ("1e3", "1k"),
            ("+.1", "100m"),
            ("1E", "1e18"),
        ] {
            assert_eq!(
                parse(left).unwrap().nanos,
                parse(right).unwrap().nanos,
                "{left} and {right}"
            );
        }
    }

    #[test]
    fn nonsense_is_no_amount() {
        for text in [
            "", "Mi", ".", "1.2.3", "1e", "1e1.5", "1 Gi", "1gi", "--1", "1é",
        ] {
            assert!(parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn extremes_keep_their_sign_and_are_not_computed_with() {
        for (text, sign) in [
            ("1e2000000000", 1),
            ("1e-2000000000", 1),
            ("-1e99", -1),
            ("0e99", 0),
        ] {
            let amount = parse(text).unwrap();
            assert_eq!(
                (amount.nanos.signum(), amount.millis()),
                (sign, None),
                "{text}"
            );
        }
        assert_eq!(
            parse(&format!("{}Ei", "9".repeat(500))).unwrap().millis(),
            None
        );
        assert_eq!(parse("0.0001").unwrap().millis(), Some(1));
    }

    #[test]
    fn fuzzed_amounts_agree_with_floating_point() {
        let seeds = ["1.5Gi", "-100m", "+.5e-3", "12E", "0009.900k", "1e18", "3n"];
        Fuzzer::of_bytes(&seeds).run(50_000, |bytes| {
            let text = String::from_utf8_lossy(bytes);
            let Some(amount) = parse(&text) else {
                return "refused".into();
            };
            let suffix = text.trim_start_matches(|c| "+-.0123456789".contains(c));
            let (shift, exponent) = scale(suffix).unwrap();
            let number = text.strip_suffix(suffix).unwrap();
            let decimal: f64 = format!("{number}e{}", i64::from(exponent) + 9)
                .parse()
                .unwrap();
            let most = i128::MAX as f64;
            let expected = (decimal * (1_u64 << shift) as f64).clamp(-most, most);
            let error = (amount.nanos as f64 - expected).abs();
            assert!(error <= 1.0 + expected.abs() / 1e12, "{text}");
            format!(
                "{shift} {} {}",
                exponent.signum(),
                amount.millis().is_some()
            )
        });
    }
}

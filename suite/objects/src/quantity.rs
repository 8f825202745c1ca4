//! Resource quantities, compared by value.

use std::fmt;
use std::iter::Sum;
use std::ops::Add;
use std::str::FromStr;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// A quantity in thousandths, so that `1`, `1000m` and `1e0` are equal. A finer value is rounded up.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount(i128);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a quantity of at most 35 digits")]
pub struct InvalidQuantity(String);

impl Amount {
    pub const ZERO: Self = Self(0);

    pub const fn units(units: i64) -> Self {
        Self(units as i128 * 1000)
    }

    pub const fn millis(millis: i64) -> Self {
        Self(millis as i128)
    }

    /// What `part` Pods use, if `whole` Pods use this much.
    pub fn share(self, part: i32, whole: i32) -> Self {
        Self(self.0.saturating_mul(part.into()).checked_div(whole.into()).unwrap_or(0))
    }
}

impl FromStr for Amount {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, InvalidQuantity> {
        millis(text).map(Self).ok_or_else(|| InvalidQuantity(text.to_owned()))
    }
}

fn millis(text: &str) -> Option<i128> {
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let mut digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let mut exponent = 3 - i32::try_from(fraction.len()).ok()?;
    if let Some(power) = BINARY.iter().position(|known| *known == suffix) {
        digits = digits.checked_mul(1024 << (10 * power))?;
    } else if let Some(power) = DECIMAL.iter().position(|known| *known == suffix) {
        exponent += 3 * i32::try_from(power).ok()? - 9;
    } else {
        exponent = exponent.checked_add(suffix.strip_prefix(['e', 'E'])?.parse().ok()?)?;
    }
    let scale = 10_i128.checked_pow(exponent.unsigned_abs())?;
    if exponent >= 0 { digits.checked_mul(scale) } else { Some(digits / scale + (digits % scale).signum()) }
}

/// One spelling for each value, so that a snapshot does not depend on the implementation's.
impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MEBIBYTE: i128 = 1000 << 20;
        match self.0 {
            0 => f.write_str("0"),
            millis if millis % MEBIBYTE == 0 => write!(f, "{}Mi", millis / MEBIBYTE),
            millis if millis % 1000 == 0 => write!(f, "{}", millis / 1000),
            millis => write!(f, "{millis}m"),
        }
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Amount> for Quantity {
    fn from(amount: Amount) -> Self {
        Self(amount.to_string())
    }
}

impl std::ops::Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A custom resource stores a quantity as it was written: as a string or as a bare number.
impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("1", "1")]
    #[case("1000m", "1")]
    #[case("0.5", "500m")]
    #[case(".5k", "500")]
    #[case("+1e3", "1000")]
    #[case("1E", "1000000000000000000")]
    #[case("25E-2", "250m")]
    #[case("100663296", "96Mi")]
    #[case("1.5Gi", "1536Mi")]
    #[case("100u", "1m")]
    #[case("-1500u", "-2m")]
    #[case("0Mi", "0")]
    fn each_value_has_one_spelling(#[case] written: &str, #[case] shown: &str) {
        assert_eq!(written.parse::<Amount>().unwrap().to_string(), shown);
    }

    #[rstest]
    fn what_is_no_quantity_is_refused(#[values("", "Mi", "1.2.3", "1KB", "1e", "1e99", "one")] text: &str) {
        assert!(text.parse::<Amount>().is_err());
    }
}

//! Exact resource quantities.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Mul, Sub, SubAssign},
    str::FromStr,
};

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Amounts by resource name.
pub type Amounts = BTreeMap<String, Amount>;

/// A Kubernetes quantity as a whole number of thousandths, so `1`, `1000m` and `1e0` are equal.
///
/// Parsing rounds a finer value away from zero, and caps the magnitude at `i64::MAX` units.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(i128);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a quantity such as 2, 500m, 1.5Gi or 1e3")]
pub struct InvalidQuantity(String);

const MAX_MILLIS: i128 = i64::MAX as i128 * 1000;
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 8] = ["m", "", "k", "M", "G", "T", "P", "E"];

impl Amount {
    pub const ZERO: Self = Self(0);

    pub const fn units(units: i64) -> Self {
        Self(units as i128 * 1000)
    }

    pub const fn millis(millis: i64) -> Self {
        Self(millis as i128)
    }

    pub const fn as_millis(self) -> i128 {
        self.0
    }

    pub const fn is_zero(self) -> bool {
        self.0 == 0
    }

    /// The next whole unit. Only CPU can be handed out in fractions.
    pub const fn ceil(self) -> Self {
        Self(self.0.saturating_add(999).div_euclid(1000) * 1000)
    }
}

impl FromStr for Amount {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text).ok_or_else(|| InvalidQuantity(text.to_owned()))
    }
}

fn parse(text: &str) -> Option<Amount> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = unsigned.strip_suffix(suffix)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.len() + fraction.len() == 0 {
        return None;
    }
    let (factor, exponent) = scale(suffix)?;

    // Long multiplication keeps every digit, however many the text has. Least significant first.
    let mut digits = Vec::new();
    let mut carry = 0;
    for digit in whole.bytes().chain(fraction.bytes()).rev() {
        carry += i128::from(digit - b'0') * factor;
        digits.push(carry % 10);
        carry /= 10;
    }
    let shift = exponent + 3 - i64::try_from(fraction.len()).ok()?;
    while carry > 0 {
        digits.push(carry % 10);
        carry /= 10;
    }
    let (dropped, kept) = digits.split_at(usize::try_from(-shift).unwrap_or(0).min(digits.len()));
    let millis = kept
        .iter()
        .rev()
        .fold(0_i128, |sum, &digit| sum.saturating_mul(10).saturating_add(digit))
        .saturating_mul(10_i128.saturating_pow(u32::try_from(shift.clamp(0, 40)).ok()?))
        .saturating_add(dropped.iter().any(|&digit| digit != 0).into())
        .min(MAX_MILLIS);
    Some(Amount(if text.starts_with('-') { -millis } else { millis }))
}

/// The power of two and the decimal exponent that a suffix stands for.
fn scale(suffix: &str) -> Option<(i128, i64)> {
    if let Some(power) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((1 << (10 * power), 0));
    }
    let exponent = match suffix {
        "n" => -9,
        "u" => -6,
        _ => match DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
            Some(power) => 3 * (i64::try_from(power).ok()? - 1),
            None => suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(),
        },
    };
    Some((1, exponent))
}

/// Divides by `base` while that is exact and a larger suffix exists.
fn reduce(mut value: i128, base: i128, suffixes: &[&'static str]) -> (i128, &'static str) {
    let mut power = 0;
    while power + 1 < suffixes.len() && value % base == 0 {
        value /= base;
        power += 1;
    }
    (value, suffixes[power])
}

/// The form with the fewest digits. Small amounts stay decimal, so 2048 CPUs are not `2Ki`.
impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return f.write_str("0");
        }
        let mut form = reduce(self.0, 1000, &DECIMAL_SUFFIXES);
        if self.0 % 1000 == 0 && self.0.unsigned_abs() >= 65_536_000 {
            let binary = reduce(self.0 / 1000, 1024, &BINARY_SUFFIXES);
            if binary.0.unsigned_abs() < form.0.unsigned_abs() {
                form = binary;
            }
        }
        write!(f, "{}{}", form.0, form.1)
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl TryFrom<&Quantity> for Amount {
    type Error = InvalidQuantity;

    fn try_from(quantity: &Quantity) -> Result<Self, Self::Error> {
        quantity.0.parse()
    }
}

impl From<Amount> for Quantity {
    fn from(amount: Amount) -> Self {
        Self(amount.to_string())
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Mul<i32> for Amount {
    type Output = Self;

    fn mul(self, count: i32) -> Self {
        Self(self.0.saturating_mul(count.into()))
    }
}

impl Amount {
    /// The share of `part` pods in an amount that `whole` pods use, rounded down.
    pub fn share(self, part: i32, whole: i32) -> Self {
        Self((self * part).0.checked_div(whole.into()).unwrap_or(0))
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

/// A custom resource stores a quantity as it was written: a string or a bare number.
impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(de::Error::custom)
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "pattern": r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,9})?$",
        })
    }
}

#[cfg(test)]
mod tests;

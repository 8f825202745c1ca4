use proptest::{prelude::*, test_runner::RngSeed};
use rstest::rstest;

use super::*;

fn amount(text: &str) -> Amount {
    text.parse().unwrap()
}

#[rstest]
#[case::whole("2", 2000)]
#[case::thousandths("1500m", 1500)]
#[case::fraction(".25", 250)]
#[case::trailing_point("+3.", 3000)]
#[case::negative("-1.5k", -1_500_000)]
#[case::binary_fraction("1.5Gi", 1_610_612_736_000)]
#[case::exponent("12e-1", 1200)]
#[case::exa_is_no_exponent("1E", 1_000_000_000_000_000_000_000)]
#[case::beyond_a_float("9007199254740993", 9_007_199_254_740_993_000)]
#[case::finer_rounds_up("1n", 1)]
#[case::last_of_many_digits_counts("1.000000000000000000000000000000000000000000000001", 1001)]
#[case::tiny_exponent("1e-999999999", 1)]
#[case::huge_is_capped("1e999999999", MAX_MILLIS)]
#[case::zero_stays_zero("0e999", 0)]
fn quantities_are_read_exactly(#[case] text: &str, #[case] millis: i128) {
    assert_eq!(amount(text).as_millis(), millis);
}

#[rstest]
fn malformed_quantities_are_refused(
    #[values("", "Mi", ".", "1.2.3", "1K", "1mi", "1e", "--1", " 1", "1 ", "1e1.5")] text: &str,
) {
    assert_eq!(text.parse::<Amount>(), Err(InvalidQuantity(text.to_owned())));
}

#[rstest]
#[case("0m", "0")]
#[case("1000m", "1")]
#[case("0.5", "500m")]
#[case("2Ki", "2048")]
#[case("1536Mi", "1536Mi")]
#[case("1024Mi", "1Gi")]
#[case("1000M", "1G")]
#[case("-3000", "-3k")]
fn amounts_print_in_their_shortest_form(#[case] text: &str, #[case] printed: &str) {
    assert_eq!(amount(text).to_string(), printed);
}

#[test]
fn json_may_hold_a_bare_number() {
    let read: Vec<Amount> = serde_json::from_str(r#"[9, "9", 0.5]"#).unwrap();
    assert_eq!(read, [Amount::units(9), Amount::units(9), Amount::millis(500)]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn printing_loses_nothing(base: i32, twos in 0..20_u32, tens in 0..6_u32) {
        let exact = Amount(i128::from(base) * 2_i128.pow(twos) * 10_i128.pow(tens));
        prop_assert_eq!(amount(&exact.to_string()), exact);
    }

    #[test]
    fn mixed_units_add_exactly(gibis in 0..1_000_000_i64, millis in 0..1000_i64) {
        let sum = amount(&format!("{gibis}Gi")) + amount(&format!("{millis}m"));
        prop_assert_eq!(sum, amount(&format!("{}.{millis:03}", gibis << 30)));
    }

    #[test]
    fn a_share_of_equal_pods_is_exact(millis in 0..i64::MAX, part in 0..1000, rest in 1..1000) {
        let each = Amount::millis(millis);
        prop_assert_eq!((each * (part + rest)).share(part, part + rest), each * part);
    }

    #[test]
    fn whatever_parses_prints_and_parses_again(text in "[-+]?[0-9.]{0,50}[eEKMGimnu]{0,2}-?[0-9]{0,3}") {
        if let Ok(parsed) = text.parse::<Amount>() {
            prop_assert_eq!(amount(&parsed.to_string()), parsed);
        }
    }
}

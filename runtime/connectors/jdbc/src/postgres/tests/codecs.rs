use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use seatunnel_api::Type;
use seatunnel_api::arrow::datatypes::i256;
use seatunnel_fuzz::{any_of, fuzz};

use crate::dialect::{Cells, ColumnBuilder};
use crate::postgres::types::{Currency, Kind};
use crate::postgres::{decode, encode, numeric, text};

fn kinds() -> Vec<Kind> {
    let names = "bool int2 int4 int8 float4 float8 numeric money text jsonb uuid bytea date time timestamp timestamptz";
    let currency = Currency { scale: 2, point: '.' };
    let plain = names.split(' ').map(|name| Kind::built_in(name, -1, currency));
    let plain = plain.chain([Kind::Numeric(Some((70, 9)))]);
    let all = plain.flat_map(|kind| [Kind::Array(Box::new(kind.clone()), 0), kind]);
    all.filter(|kind| kind.decoded().is_some()).collect()
}

fn column(kind: &Kind) -> ColumnBuilder {
    ColumnBuilder::new(&kind.decoded().unwrap_or(Type::Null), 1).unwrap()
}

/// Bytes of the usual lengths, among them many that pass for counts and flags.
fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![4 => Just(0u8), 2 => Just(1), 1 => Just(255), 2 => any::<u8>()];
    let length = prop_oneof![prop::sample::select(vec![1, 2, 4, 8, 10, 16]), 0..40usize];
    length.prop_flat_map(move |length| prop::collection::vec(byte.clone(), length))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_bytes_are_refused_or_give_a_value_that_survives_a_round_trip(bytes in bytes()) {
        for kind in kinds() {
            let mut first = column(&kind);
            if decode::value(&kind, &bytes, &mut first).is_err() {
                continue;
            }
            let (array, mut encoded) = (first.finish().unwrap(), Vec::new());
            let cells = Cells::of(&array).unwrap();
            text::value(&kind, &cells, 0, &mut Vec::new()).unwrap();
            encode::value(&kind, &cells, 0, &mut encoded).unwrap();
            let mut second = column(&kind);
            decode::value(&kind, decode::field(&mut &*encoded).unwrap().unwrap(), &mut second).unwrap();
            prop_assert_eq!(second.finish().unwrap().to_data(), array.to_data());
        }
    }

    #[test]
    fn decimals_keep_every_digit(low: u128, high: i128, shift in 4u8..255, scale in 0u8..=76) {
        let (value, mut encoded) = (i256::from_parts(low, high) >> shift, Vec::new());
        numeric::encode(value, scale, &mut encoded);
        prop_assert_eq!(numeric::decode::<i256>(&encoded, scale), Ok(value));
        let is_exact = value % i256::from_i128(10) == i256::ZERO;
        prop_assert!(scale == 0 || numeric::decode::<i256>(&encoded, scale - 1).is_ok() == is_exact);
    }
}

/// A binary array of one dimension, with this value and a null.
fn array_of(value: &[u8]) -> Vec<u8> {
    let head = [1, 1, 0, 2, 1, value.len() as i32].map(i32::to_be_bytes).concat();
    [&head[..], value, &[0xff; 4][..]].concat()
}

#[test]
fn fuzz_binary_values() {
    let mut number = Vec::new();
    numeric::encode(i256::from_i128(-1_234_567_890_125), 3, &mut number);
    let plain = [
        vec![1],
        7_i16.to_be_bytes().to_vec(),
        8796_i32.to_be_bytes().to_vec(),
        34_205_000_000_i64.to_be_bytes().to_vec(),
        vec![0xab; 16],
        b"\x01{\"a\": 1}".to_vec(),
        number,
    ];
    let kinds = kinds();
    fuzz(plain.into_iter().flat_map(|value| [array_of(&value), value]), |value| {
        any_of(kinds.iter().map(|kind| {
            let mut built = column(kind);
            decode::value(kind, value, &mut built)?;
            built.finish()
        }))
    });
}

//! Avalanches on every device, against their definition and a published figure.

use statemill_runtime::parts::{Shard, Share};
use statemill_runtime::testing::reference;
use statemill_runtime::{Context, Job, SplitJob, on_every_device};
use statemill_sweep::{Avalanche, Function};

const HASH: &str = "x ^= x >> 7; x *= 0x2c1b3c6du; x ^ x >> 11";

fn hash(mut x: u32) -> u32 {
    x ^= x >> 7;
    x = x.wrapping_mul(0x2c1b_3c6d);
    x ^ x >> 11
}

fn by_definition(bits: u32) -> Vec<Vec<u64>> {
    let count = |from: u32, to: u32| {
        (0..1 << bits).map(|x| u64::from((hash(x) ^ hash(x ^ 1 << from)) >> to & 1)).sum()
    };
    (0..bits).map(|from| (0..bits).map(|to| count(from, to)).collect()).collect()
}

fn counts(context: &Context, function: Function, bits: u32) -> Vec<Vec<u64>> {
    Avalanche::new(function).with_bits(bits).run(context, ()).unwrap().answer.counts
}

fn counts_follow_the_definition(context: &Context) {
    for bits in [1, 8, 11, 12, 13, 17] {
        assert_eq!(
            counts(context, HASH.parse().unwrap(), bits),
            by_definition(bits),
            "{bits} bits"
        );
    }
    let wide = format!(
        "uint32_t h(uint32_t x) {{ x ^= x >> 7; x *= 0x2c1b3c6du; return x ^ x >> 11; }} h(x) + {}",
        "0x500000000"
    );
    assert_eq!(counts(context, wide.parse().unwrap(), 9), by_definition(9));
}

fn shards_that_cut_tiles_merge(context: &Context) {
    let job = Avalanche::new(HASH.parse().unwrap()).with_bits(14).with_distinct(true);
    let share = |number| Share::default().with_shard(Shard::new(number, 7).unwrap());
    let parts =
        Vec::from_iter((1..=7).map(|number| job.run_part(context, (), &share(number)).unwrap()));
    let answer = Avalanche::merge(&parts).unwrap().answer;
    assert_eq!(answer, job.run(&reference(), ()).unwrap().answer);
    let [a, b] = answer.collision.unwrap().inputs.map(|input| input as u32);
    assert!(a < b && hash(a) << 18 == hash(b) << 18);
}

/// Each bit flips itself every time, which fills the counters as fast as anything can.
fn counters_do_not_overflow(context: &Context) {
    let counts = counts(context, "x".parse().unwrap(), 25);
    assert!((0..25).all(|from| (0..25).all(|to| counts[from][to] == u64::from(from == to) << 25)));
}

on_every_device!(counts_follow_the_definition, shards_that_cut_tiles_merge);
on_every_device!(unemulated: counters_do_not_overflow);

#[test]
fn closures_get_the_right_inputs() {
    let of_arrays = Function::from_arrays("hash", |inputs, values: &mut [u32]| {
        values.iter_mut().zip(inputs).for_each(|(value, &x)| *value = hash(x));
        Ok(())
    });
    for function in [Function::from_fn("hash", hash), of_arrays] {
        assert_eq!(counts(&Context::new(), function, 16), by_definition(16));
    }
}

/// The hash and its bias are from hash-prospector.
#[test]
fn a_published_bias_is_found() {
    let function = "uint16_t h = x; h ^= h >> 8; h *= 0x88b5; h ^= h >> 7; h *= 0xdb2d; h ^ h >> 9"
        .parse()
        .unwrap();
    let answer = Avalanche::new(function)
        .with_bits(16)
        .with_distinct(true)
        .run(&Context::new(), ())
        .unwrap()
        .answer;
    assert!((answer.bias - 0.008_590_505_133_672_37).abs() < 1e-15);
    assert_eq!((answer.distinct, answer.collision), (Some(1 << 16), None));
}

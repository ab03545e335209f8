// SPDX-License-Identifier: GPL-2.0-or-later
// oracle MS: runs calls, and panics that unwind through destructors.
use std::hint::black_box;
use std::panic::{catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

#[inline(never)]
fn oracle_compute(value: u64) -> u64 {
    (0..200).fold(value, |sum, n| black_box(sum ^ n))
}

#[inline(never)]
fn oracle_panic(value: u64) -> u64 {
    let _dropped = black_box(vec![value]);
    if value % 4 == 0 {
        resume_unwind(Box::new(value));
    }
    oracle_compute(value) + 1
}

#[inline(never)]
fn oracle_middle(value: u64) -> u64 {
    let _dropped = black_box(value.to_string());
    oracle_panic(value) + 1
}

#[inline(never)]
fn oracle_catch(value: u64) -> u64 {
    catch_unwind(|| oracle_middle(value)).unwrap_or(0)
}

fn main() {
    let duration = Duration::from_millis(std::env::args().nth(1).unwrap().parse().unwrap());
    let start = Instant::now();
    while start.elapsed() < duration {
        for value in 0..100 {
            black_box(oracle_catch(black_box(value)));
        }
    }
}

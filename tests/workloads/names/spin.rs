// SPDX-License-Identifier: GPL-2.0-or-later

#[inline(always)]
fn run_step(n: u64) {
    std::hint::black_box(n);
}

#[inline(never)]
fn do_work() {
    for n in 0..100_000 {
        run_step(n);
    }
}

fn main() {
    for _ in 0..3000 {
        do_work();
    }
}

//! The busy process.

use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::{env, hint};

use anyhow::Result;

use crate::Conditions;

/// It runs until the result is dropped.
pub(crate) fn start(conditions: &Conditions) -> Result<Option<Child>> {
    let mut busy = Command::new(env::current_exe()?);
    Ok(conditions.busy.then(|| busy.arg("be-busy").stdin(Stdio::piped()).spawn()).transpose()?)
}

/// Keeps one CPU busy and churns the shared cache, as a compiler does, until the driver has gone.
pub(crate) fn be_busy() -> ! {
    const WORDS: usize = 1 << 22;
    std::thread::spawn(|| {
        // The pipe closes when the driver ends, however it ends.
        let _ = std::io::stdin().read(&mut [0]);
        std::process::exit(0);
    });
    let (mut memory, mut state) = (vec![0_u64; WORDS], 1_u64);
    loop {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state ^= std::mem::replace(&mut memory[(state >> 32) as usize % WORDS], state) >> 60;
        hint::black_box(&mut memory);
    }
}

//! The library that `benchgate ab --profile` preloads into a benchmark.
//!
//! It samples with pprof, which is driven by a CPU-time signal, and so needs neither root nor
//! hardware counters. Benchgate starts and stops it over a socket, so that setup is left out.

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Instant;

/// The kernel delivers at most one signal a tick, so this asks for all that it can get.
const FREQUENCY: i32 = 997;

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    let Some(path) = std::env::var_os("BENCHGATE_SAMPLER") else { return };
    // SAFETY: the program's `main` has not begun, so no other thread reads the environment.
    // Its children then leave the socket alone.
    unsafe { std::env::remove_var("BENCHGATE_SAMPLER") };
    if let Ok(mut socket) = UnixStream::connect(path) {
        std::thread::spawn(move || {
            if let Err(error) = serve(&socket) {
                // If Benchgate has gone, nobody is left to tell.
                let _ = writeln!(socket, "{error}");
            }
        });
    }
}

fn serve(mut socket: &UnixStream) -> Result<(), Box<dyn Error>> {
    let mut orders = BufReader::new(socket).lines();
    orders.next().transpose()?;
    let profiler = pprof::ProfilerGuard::new(FREQUENCY)?;
    let (start, cpu_at_start) = (Instant::now(), cpu_seconds());
    writeln!(socket, "started")?;
    orders.next().transpose()?;
    let busy = (cpu_seconds() - cpu_at_start) / start.elapsed().as_secs_f64();

    let report = profiler.report().build()?;
    let samples: isize = report.data.values().sum();
    for (frames, count) in &report.data {
        // pprof merges samples by function, so which inlined one it saw there is chance.
        let functions = frames.frames.iter().filter_map(|inlined| inlined.last());
        let mut names: Vec<_> = functions.map(|function| function.name()).rev().collect();
        names.retain(|name| !name.contains("pprof::") && !name.starts_with("backtrace::"));
        writeln!(socket, "{}\t{}", busy * *count as f64 / samples as f64, names.join("\t"))?;
    }
    Ok(())
}

fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only through the reference that it is given.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

//! Serves turns from inside another harness: criterion, divan or libtest.
//!
//! Benchgate compiles a copy of this file into its own build of that harness, so it keeps to Rust
//! 1.66. Both ends are of one release, so the lines have no version.
//!
//! Such a program reaches its benchmarks in an order of its own, and announces each:
//!
//! ```text
//! < at sort/16    Some(Bytes(128))    ns        the name, the declared work and the unit, with tabs
//! > skip
//! < at sort/64    None    ns
//! > enter
//! < ok                                          it is set up. `idle` if it times nothing
//! > time 4
//! < ok nanos=2104355 span=2300117 waited=0 cpu=2104355
//! > leave
//! < at sort/256   None    ns
//! ```

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::io::{FromRawFd, RawFd};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::scatter::{fill_holes, scatter};
use super::stopwatch::{Lap, Start, Stopwatch};

/// Holds the socket and Benchgate's process id, as `3,1234`. Finding these bytes in an executable
/// tells Benchgate that it has the hook.
pub const VARIABLE: &str = "BENCHGATE_HOOK_SOCKET";
/// In the place of that id, where the project's own runner starts the program.
pub const ANY_PARENT: &str = "any";

static STATE: Mutex<State> =
    Mutex::new(State { socket: None, is_set_up: false, awaits_turns: false, path: Vec::new() });

struct State {
    socket: Option<BufReader<File>>,
    is_set_up: bool,
    /// Whether a benchmark has been entered, and has not begun to iterate.
    awaits_turns: bool,
    path: Vec<String>,
}

fn state() -> MutexGuard<'static, State> {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    if !std::mem::replace(&mut state.is_set_up, true) {
        state.socket = open_socket().map(BufReader::new);
    }
    state
}

fn open_socket() -> Option<File> {
    let setting = std::env::var(std::hint::black_box(VARIABLE)).ok()?;
    let (descriptor, driver) = setting.split_once(',')?;
    let descriptor: RawFd = descriptor.parse().ok()?;
    // A benchmark's own children inherit the variable.
    let is_for_us =
        driver == ANY_PARENT || driver.parse() == Ok(std::os::unix::process::parent_id());
    // SAFETY: Benchgate leaves this descriptor open for us alone, and it is taken only once.
    is_for_us.then(|| unsafe { File::from_raw_fd(descriptor) })
}

/// Sends a line and gives the answer, which is empty once Benchgate has hung up.
fn ask(line: &str) -> String {
    send(line);
    let mut answer = String::new();
    if let Some(socket) = &mut state().socket {
        let _ = socket.read_line(&mut answer);
    }
    answer.trim_end().to_owned()
}

fn send(line: &str) {
    if let Some(socket) = &mut state().socket {
        // If Benchgate has gone, the program runs to its end, and cleans up after itself.
        let _ = socket.get_mut().write_all(format!("{line}\n").as_bytes());
    }
}

/// Whether Benchgate started this program.
pub fn is_driven() -> bool {
    state().socket.is_some()
}

/// Announces a benchmark, and runs it if Benchgate asks. `run` is to time it with [`Turns`].
pub fn visit(name: &str, work: &str, unit: &str, run: &mut dyn FnMut()) {
    let name = name.replace(char::is_control, " ");
    if ask(&format!("at {name}\t{work}\t{unit}")) != "enter" {
        return;
    }
    scatter();
    state().awaits_turns = true;
    run();
    if std::mem::take(&mut state().awaits_turns) {
        send("idle");
    }
    return_free_memory();
    scatter();
}

/// So that one benchmark's peak is not counted as the next one's.
fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            fn malloc_trim(pad: usize) -> i32;
        }
        // SAFETY: it takes a number, and touches only the allocator's free memory.
        unsafe { malloc_trim(0) };
    }
}

/// For a harness that walks a tree of names: goes one level down.
pub fn push_name(name: &str) {
    state().path.push(name.to_owned());
}

/// Goes one level up.
pub fn pop_name() {
    state().path.pop();
}

/// The names down to the present level.
pub fn full_name() -> String {
    state().path.join("::")
}

/// Gives the iterations of each turn, and takes the time that the harness measured for them.
/// Outside a benchmark that Benchgate has entered, there is one turn of the harness's own size.
pub struct Turns {
    own_size: Option<u64>,
    /// None if Benchgate does not drive these turns.
    stopwatch: Option<Stopwatch>,
    start: Option<Start>,
    reply: String,
}

impl Turns {
    /// Call it once the benchmark is set up.
    #[inline(never)]
    pub fn new(own_size: u64) -> Self {
        let stopwatch = std::mem::take(&mut state().awaits_turns).then(Stopwatch::new);
        if stopwatch.is_some() {
            fill_holes();
        }
        Self { own_size: Some(own_size), stopwatch, start: None, reply: "ok".to_owned() }
    }

    /// Whether Benchgate drives these turns.
    pub fn are_driven(&self) -> bool {
        self.stopwatch.is_some()
    }

    /// Waits for the next turn, and gives its iterations.
    #[inline(never)]
    pub fn begin(&mut self) -> Option<u64> {
        let Some(stopwatch) = &self.stopwatch else { return self.own_size.take() };
        let iterations = ask(&self.reply).strip_prefix("time ")?.parse().ok()?;
        self.start = Some(stopwatch.start_benchgate_turn());
        Some(iterations)
    }

    /// Ends a turn. `nanos` leaves out whatever the harness does not time, such as making inputs.
    #[inline(never)]
    pub fn end(&mut self, nanos: f64) {
        if let (Some(stopwatch), Some(start)) = (&self.stopwatch, self.start.take()) {
            self.reply = reply(nanos as u64, &stopwatch.stop_benchgate_turn(start));
        }
    }
}

fn reply(nanos: u64, lap: &Lap) -> String {
    let span = lap.wall.as_nanos() as u64;
    let mut reply = format!("ok nanos={nanos} span={span}");
    if let (Some(waited), Some(cpu)) = (lap.waited, lap.cpu) {
        let all_waited = waited.as_nanos() as u64;
        let waited = part_in_the_timing(all_waited, nanos, span);
        let timed_share = (nanos - waited) as f64 / (span - all_waited).max(1) as f64;
        let cpu = (cpu.as_nanos() as f64 * timed_share.min(1.0)) as u64;
        reply += &format!(" waited={waited} cpu={cpu}");
    }
    reply
}

/// How much of a turn's wait for a CPU fell into its timed part. An interruption is mostly one
/// long stretch, and cannot lie in a part that is shorter than itself.
fn part_in_the_timing(waited: u64, timed: u64, span: u64) -> u64 {
    // Beyond the clocks' own error, the benchmark has worked its time out in some other way.
    if timed > span + span / 100 {
        return 0;
    }
    match (waited < timed, waited < span.saturating_sub(timed)) {
        (true, false) => waited,
        (false, true) => 0,
        _ => (waited as f64 * timed as f64 / span.max(timed).max(1) as f64) as u64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_taken_off_the_part_that_it_fits_in() {
        assert_eq!(part_in_the_timing(3000, 3400, 3800), 3000);
        assert_eq!(part_in_the_timing(3000, 400, 3800), 0);
        assert_eq!(part_in_the_timing(100, 400, 800), 50);
        assert_eq!(part_in_the_timing(100, 9000, 800), 0);
    }

    #[test]
    fn without_benchgate_there_is_one_turn_of_the_harnesss_own_size() {
        let mut turns = Turns::new(7);
        assert_eq!(turns.begin(), Some(7));
        turns.end(1.0);
        assert_eq!(turns.begin(), None);
    }
}

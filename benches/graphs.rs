//! The cost of a task, an array and a bag, for `cargo bench` and `benchgate ab`.

fn main() -> std::process::ExitCode {
    benches::graphs::main()
}

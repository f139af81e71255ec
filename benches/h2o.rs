//! The h2o suite, for `cargo bench` and `benchgate ab`.

fn main() -> std::process::ExitCode {
    benches::h2o::main()
}

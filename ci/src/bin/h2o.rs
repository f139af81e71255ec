//! The `h2o` bench target, built where the tests of this package can find it.

fn main() -> std::process::ExitCode {
    benches::h2o::main()
}

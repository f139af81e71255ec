//! TPC-H, for `cargo bench` and `benchgate ab`.

fn main() -> std::process::ExitCode {
    benches::tpch::main()
}

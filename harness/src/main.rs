//! The `benchgate` command.

fn main() -> std::process::ExitCode {
    benchgate::main()
}

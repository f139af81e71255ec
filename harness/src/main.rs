//! The `benchgate` command.

fn main() -> std::process::ExitCode {
    benchgate::main(std::env::args_os())
}

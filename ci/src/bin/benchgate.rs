//! The `benchgate` command, built where the tests of this package can find it.

fn main() -> std::process::ExitCode {
    benchgate::main(std::env::args_os())
}

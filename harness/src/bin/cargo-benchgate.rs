//! `cargo benchgate`, which is the `benchgate` command.

fn main() -> std::process::ExitCode {
    // Cargo hands on the subcommand's own name as the first argument.
    let args =
        std::env::args_os().enumerate().filter(|(at, arg)| !(*at == 1 && arg == "benchgate"));
    benchgate::main(args.map(|(_, arg)| arg))
}

fn main() -> std::process::ExitCode {
    upheld_cli::main(std::env::args_os()).into()
}

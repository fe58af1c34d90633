fn main() -> std::process::ExitCode {
    growler::cli::main()
}

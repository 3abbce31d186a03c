fn main() -> std::process::ExitCode {
    horizon_operator::main()
}

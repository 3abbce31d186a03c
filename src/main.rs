/// A pass makes thousands of small allocations, on which glibc's allocator spends a fifth of the CPU.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    horizon_operator::main()
}

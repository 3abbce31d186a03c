/// A reconcile makes thousands of small allocations; glibc's allocator takes a fifth of the CPU.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    horizon_operator::main()
}

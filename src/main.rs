/// A request is a few dozen small allocations, often freed on another thread, which is slow with the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    growler::cli::main()
}

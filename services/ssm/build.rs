fn main() {
    growler_codegen::generate("ssm", "crate::Ssm");
}

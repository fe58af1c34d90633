fn main() {
    growler_codegen::generate("sts", "crate::Sts");
}

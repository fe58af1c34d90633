fn main() {
    growler_codegen::generate("kms", "crate::Kms");
}

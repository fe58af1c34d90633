fn main() {
    growler_codegen::generate("iam", "crate::Iam");
}

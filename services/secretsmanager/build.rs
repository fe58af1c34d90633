fn main() {
    growler_codegen::generate("secretsmanager", "crate::SecretsManager");
}

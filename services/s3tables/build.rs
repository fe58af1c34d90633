fn main() {
    growler_codegen::generate("s3tables", "crate::S3Tables");
}

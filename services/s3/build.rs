fn main() {
    growler_codegen::generate("s3", "crate::S3");
}

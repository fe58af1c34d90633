# Nothing optional is set here, so the provider reads AWS's defaults back.
resource "aws_s3tables_table_bucket" "plain" {
  name          = "${var.name}-plain"
  force_destroy = true
}

resource "aws_s3tables_namespace" "plain" {
  for_each         = toset(["first", "second"])
  table_bucket_arn = aws_s3tables_table_bucket.plain.arn
  namespace        = each.key
}

# The update renames it and moves it to the other namespace.
resource "aws_s3tables_table" "bare" {
  table_bucket_arn = aws_s3tables_table_bucket.plain.arn
  namespace        = aws_s3tables_namespace.plain[var.updated ? "second" : "first"].namespace
  name             = var.updated ? "renamed" : "bare"
  format           = "ICEBERG"
}

output "bare_table" {
  value = aws_s3tables_table.bare
}

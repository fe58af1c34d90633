# A table, and a role that may append to it and do nothing else. docs/terraform.md has the commands.
terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

# The endpoint, region and keys come from `growler env`.
provider "aws" {
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}

data "aws_caller_identity" "current" {}

resource "aws_s3tables_table_bucket" "lake" {
  name          = "example-lake"
  force_destroy = true
}

resource "aws_s3tables_namespace" "analytics" {
  table_bucket_arn = aws_s3tables_table_bucket.lake.arn
  namespace        = "analytics"
}

resource "aws_s3tables_table" "events" {
  table_bucket_arn = aws_s3tables_table_bucket.lake.arn
  namespace        = aws_s3tables_namespace.analytics.namespace
  name             = "events"
  format           = "ICEBERG"

  metadata {
    iceberg {
      schema {
        field {
          name = "page"
          type = "string"
        }
        field {
          name = "millis"
          type = "long"
        }
      }
    }
  }
}

resource "aws_iam_role" "writer" {
  name = "events-writer"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { AWS = "arn:aws:iam::${data.aws_caller_identity.current.account_id}:root" }
    }]
  })
}

resource "aws_iam_role_policy" "append" {
  name = "append"
  role = aws_iam_role.writer.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect   = "Allow"
        Action   = "s3tables:GetTableBucket"
        Resource = aws_s3tables_table_bucket.lake.arn
      },
      {
        Effect = "Allow"
        Action = [
          "s3tables:GetTableMetadataLocation",
          "s3tables:GetTableData",
          "s3tables:PutTableData",
          "s3tables:UpdateTableMetadataLocation",
        ]
        Resource = aws_s3tables_table.events.arn
      },
    ]
  })
}

output "table_bucket_arn" {
  value = aws_s3tables_table_bucket.lake.arn
}

output "role_arn" {
  value = aws_iam_role.writer.arn
}

# A private, versioned bucket with every setting that a data bucket usually has.
resource "aws_s3_bucket" "this" {
  bucket              = var.name
  object_lock_enabled = true
  force_destroy       = true
  tags                = local.tags
}

locals {
  bucket = aws_s3_bucket.this.bucket
  days   = var.updated ? 60 : 30
}

resource "aws_s3_bucket_versioning" "this" {
  bucket = local.bucket
  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_s3_bucket_object_lock_configuration" "this" {
  bucket = aws_s3_bucket_versioning.this.bucket
  rule {
    default_retention {
      mode = "GOVERNANCE"
      days = local.days
    }
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "this" {
  bucket = local.bucket

  rule {
    id     = "everything"
    status = "Enabled"
    filter {}
    abort_incomplete_multipart_upload {
      days_after_initiation = 7
    }
    noncurrent_version_expiration {
      noncurrent_days           = local.days
      newer_noncurrent_versions = 2
    }
  }
  rule {
    id     = "scratch"
    status = "Enabled"
    filter {
      and {
        prefix                   = "tmp/"
        object_size_greater_than = 1024
        tags                     = { kind = "scratch" }
      }
    }
    transition {
      days          = local.days
      storage_class = "STANDARD_IA"
    }
    expiration {
      days = 365
    }
  }
}

data "aws_iam_policy_document" "bucket" {
  statement {
    actions   = var.updated ? ["s3:GetObject", "s3:ListBucket"] : ["s3:GetObject"]
    resources = ["arn:aws:s3:::${var.name}", "arn:aws:s3:::${var.name}/*"]
    principals {
      type        = "AWS"
      identifiers = [data.aws_caller_identity.current.account_id]
    }
  }
}

resource "aws_s3_bucket_policy" "this" {
  bucket = local.bucket
  policy = data.aws_iam_policy_document.bucket.json
}

resource "aws_s3_bucket_logging" "this" {
  bucket        = local.bucket
  target_bucket = aws_s3_bucket.site.bucket
  target_prefix = "log-${local.days}/"
}

resource "aws_s3_bucket_notification" "this" {
  bucket      = local.bucket
  eventbridge = true
}

resource "aws_s3_bucket_accelerate_configuration" "this" {
  bucket = local.bucket
  status = var.updated ? "Suspended" : "Enabled"
}

resource "aws_s3_bucket_request_payment_configuration" "this" {
  bucket = local.bucket
  payer  = var.updated ? "BucketOwner" : "Requester"
}

resource "aws_s3_bucket_metric" "this" {
  bucket = local.bucket
  name   = "reports"
  filter {
    prefix = "reports-${local.days}/"
  }
}

resource "aws_s3_bucket_analytics_configuration" "this" {
  bucket = local.bucket
  name   = "reports"
  filter {
    prefix = "reports/"
    tags   = local.tags
  }
}

resource "aws_s3_bucket_intelligent_tiering_configuration" "this" {
  bucket = local.bucket
  name   = "archive"
  tiering {
    access_tier = "ARCHIVE_ACCESS"
    days        = 90 + local.days
  }
}

resource "aws_s3_bucket_inventory" "this" {
  bucket                   = local.bucket
  name                     = "weekly"
  included_object_versions = var.updated ? "All" : "Current"
  optional_fields          = ["Size", "ETag"]
  schedule {
    frequency = "Weekly"
  }
  destination {
    bucket {
      format     = "Parquet"
      bucket_arn = aws_s3_bucket.site.arn
    }
  }
}

resource "aws_s3_bucket_replication_configuration" "this" {
  bucket = aws_s3_bucket_versioning.this.bucket
  role   = "arn:aws:iam::${data.aws_caller_identity.current.account_id}:role/replication"

  rule {
    id     = "reports"
    status = var.updated ? "Disabled" : "Enabled"
    filter {
      prefix = "reports/"
    }
    delete_marker_replication {
      status = "Disabled"
    }
    destination {
      bucket        = "arn:aws:s3:::${aws_s3_bucket_versioning.far.bucket}"
      storage_class = "STANDARD"
    }
  }
}

resource "aws_s3_bucket" "far" {
  region = "eu-west-1"
  bucket = "${var.name}.far"
}

resource "aws_s3_bucket_versioning" "far" {
  region = "eu-west-1"
  bucket = aws_s3_bucket.far.bucket
  versioning_configuration {
    status = "Enabled"
  }
}

output "ids" {
  value = {
    aws_s3_bucket                                   = var.name
    aws_s3_bucket_versioning                        = var.name
    aws_s3_bucket_object_lock_configuration         = var.name
    aws_s3_bucket_lifecycle_configuration           = var.name
    aws_s3_bucket_policy                            = var.name
    aws_s3_bucket_logging                           = var.name
    aws_s3_bucket_notification                      = var.name
    aws_s3_bucket_accelerate_configuration          = var.name
    aws_s3_bucket_request_payment_configuration     = var.name
    aws_s3_bucket_metric                            = "${var.name}:reports"
    aws_s3_bucket_analytics_configuration           = "${var.name}:reports"
    aws_s3_bucket_intelligent_tiering_configuration = "${var.name}:archive"
    aws_s3_bucket_inventory                         = "${var.name}:weekly"
    aws_s3_bucket_replication_configuration         = var.name
    "aws_s3_bucket.far"                             = "${var.name}.far@eu-west-1"
    "aws_s3_bucket_versioning.far"                  = "${var.name}.far@eu-west-1"

    "aws_s3_bucket.site"                = local.site
    aws_s3_bucket_ownership_controls    = local.site
    aws_s3_bucket_public_access_block   = local.site
    aws_s3_bucket_acl                   = "${local.site},public-read"
    aws_s3_bucket_website_configuration = local.site
    aws_s3_bucket_cors_configuration    = local.site
    aws_s3_object                       = "${local.site}/${aws_s3_object.this.key}"
    aws_s3_object_copy                  = null
  }
}

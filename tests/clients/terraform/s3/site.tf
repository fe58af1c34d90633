# A public bucket, with ACLs turned back on.
resource "aws_s3_bucket" "site" {
  bucket        = "${var.name}-site"
  force_destroy = true
}

locals {
  site = aws_s3_bucket.site.bucket
}

resource "aws_s3_bucket_ownership_controls" "this" {
  bucket = local.site
  rule {
    object_ownership = var.updated ? "ObjectWriter" : "BucketOwnerPreferred"
  }
}

resource "aws_s3_bucket_public_access_block" "this" {
  bucket              = local.site
  block_public_policy = true
}

resource "aws_s3_bucket_acl" "this" {
  bucket     = local.site
  acl        = "public-read"
  depends_on = [aws_s3_bucket_ownership_controls.this, aws_s3_bucket_public_access_block.this]
}

resource "aws_s3_bucket_website_configuration" "this" {
  bucket = local.site
  index_document {
    suffix = "index.html"
  }
  error_document {
    key = var.updated ? "404.html" : "error.html"
  }
  routing_rule {
    condition {
      key_prefix_equals = "docs/"
    }
    redirect {
      replace_key_prefix_with = "manual/"
    }
  }
}

resource "aws_s3_bucket_cors_configuration" "this" {
  bucket = local.site
  cors_rule {
    allowed_methods = var.updated ? ["GET", "PUT"] : ["GET"]
    allowed_origins = ["https://*.example"]
    allowed_headers = ["*"]
    expose_headers  = ["ETag"]
    max_age_seconds = 300
  }
}

resource "aws_s3_object" "this" {
  bucket             = local.site
  key                = "pages/a b+ü.txt"
  content            = var.updated ? "second" : "first"
  content_type       = "text/plain"
  cache_control      = "max-age=60"
  checksum_algorithm = "SHA256"
  metadata           = { author = "terraform" }
  tags               = local.tags
}

resource "aws_s3_object_copy" "this" {
  bucket = local.site
  key    = "copy.txt"
  source = "${local.site}/${aws_s3_object.this.key}"

  tagging_directive = "REPLACE"
  tags              = { copied = "yes" }
}

data "aws_s3_bucket" "far" {
  region = "eu-west-1"
  bucket = aws_s3_bucket.far.bucket
}

data "aws_s3_bucket_policy" "this" {
  bucket = aws_s3_bucket_policy.this.bucket
}

data "aws_s3_object" "this" {
  bucket = local.site
  key    = aws_s3_object.this.key
}

data "aws_s3_objects" "this" {
  bucket     = local.site
  delimiter  = "/"
  depends_on = [aws_s3_object_copy.this]
}

output "read" {
  value = {
    region     = data.aws_s3_bucket.far.bucket_region
    statements = length(jsondecode(data.aws_s3_bucket_policy.this.policy).Statement)
    body       = data.aws_s3_object.this.body
    metadata   = data.aws_s3_object.this.metadata
    listed     = concat(data.aws_s3_objects.this.keys, data.aws_s3_objects.this.common_prefixes)
  }
}

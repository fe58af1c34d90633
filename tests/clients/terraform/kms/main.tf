data "aws_iam_policy_document" "key" {
  statement {
    sid       = var.updated ? "Second" : "First"
    actions   = ["kms:*"]
    resources = ["*"]
    principals {
      type        = "AWS"
      identifiers = [local.account_root]
    }
  }
}

resource "aws_kms_key" "this" {
  description             = var.updated ? "Orders, ünïcode" : "Orders"
  enable_key_rotation     = true
  rotation_period_in_days = var.updated ? 180 : 90
  deletion_window_in_days = 7
  tags                    = local.tags
}

resource "aws_kms_key" "signing" {
  key_usage                = "SIGN_VERIFY"
  customer_master_key_spec = "ECC_NIST_P256"
}

resource "aws_kms_key" "primary" {
  multi_region = true
}

resource "aws_kms_key" "hmac" {
  key_usage                = "GENERATE_VERIFY_MAC"
  customer_master_key_spec = "HMAC_256"
  is_enabled               = !var.updated
}

resource "aws_kms_replica_key" "this" {
  region          = "eu-west-1"
  primary_key_arn = aws_kms_key.primary.arn
  tags            = local.tags
}

resource "aws_kms_key_policy" "this" {
  key_id = aws_kms_key.signing.id
  policy = data.aws_iam_policy_document.key.json
}

resource "aws_kms_alias" "this" {
  name          = "alias/${var.name}"
  target_key_id = var.updated ? aws_kms_key.primary.id : aws_kms_key.this.id
}

resource "aws_kms_grant" "this" {
  name              = var.name
  key_id            = aws_kms_key.this.id
  grantee_principal = local.account_root
  operations        = ["Encrypt", "Decrypt"]

  constraints {
    encryption_context_subset = { team = "data" }
  }
}

resource "aws_kms_ciphertext" "this" {
  key_id    = aws_kms_key.this.id
  plaintext = "kept secret"
  context   = { team = "data" }
}

data "aws_kms_secrets" "this" {
  secret {
    name    = "value"
    payload = aws_kms_ciphertext.this.ciphertext_blob
    context = { team = "data" }
  }
}

data "aws_kms_key" "this" {
  key_id = aws_kms_key.this.arn
}

data "aws_kms_alias" "of_s3" {
  name = "alias/aws/s3"
}

data "aws_kms_public_key" "this" {
  key_id = aws_kms_key.signing.id
}

output "read" {
  sensitive = true
  value = {
    plaintext  = data.aws_kms_secrets.this.plaintext["value"]
    key        = data.aws_kms_key.this
    of_s3      = data.aws_kms_alias.of_s3.target_key_arn
    public_key = data.aws_kms_public_key.this.public_key_pem
  }
}

output "ids" {
  value = {
    aws_kms_key           = aws_kms_key.this.id
    "aws_kms_key.signing" = aws_kms_key.signing.id
    "aws_kms_key.primary" = aws_kms_key.primary.id
    "aws_kms_key.hmac"    = aws_kms_key.hmac.id
    aws_kms_replica_key   = "${aws_kms_replica_key.this.id}@eu-west-1"
    aws_kms_key_policy    = aws_kms_key.signing.id
    aws_kms_alias         = aws_kms_alias.this.name
    aws_kms_grant         = aws_kms_grant.this.id
    aws_kms_ciphertext    = null
  }
}

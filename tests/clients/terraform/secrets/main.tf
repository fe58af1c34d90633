resource "aws_kms_key" "this" {}

resource "aws_secretsmanager_secret" "this" {
  name                    = "${var.name}/db"
  description             = var.updated ? "Login, ünïcode" : "Login"
  kms_key_id              = var.updated ? aws_kms_key.this.arn : null
  recovery_window_in_days = 7
  tags                    = local.tags

  replica {
    region = var.updated ? "eu-central-1" : "eu-west-1"
  }
}

resource "aws_secretsmanager_secret" "binary" {
  name                    = "${var.name}/certificate"
  recovery_window_in_days = 0
}

resource "aws_secretsmanager_secret_version" "this" {
  secret_id      = aws_secretsmanager_secret.this.id
  secret_string  = jsonencode({ password = "kept secret" })
  version_stages = var.updated ? ["AWSCURRENT", "live"] : ["AWSCURRENT"]
}

resource "aws_secretsmanager_secret_version" "binary" {
  secret_id     = aws_secretsmanager_secret.binary.id
  secret_binary = base64encode("bytes")
}

resource "aws_secretsmanager_secret_policy" "this" {
  secret_arn          = aws_secretsmanager_secret.binary.arn
  block_public_policy = true
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { AWS = local.account_root }
      Action    = var.updated ? "secretsmanager:DescribeSecret" : "secretsmanager:GetSecretValue"
      Resource  = "*"
    }]
  })
}

resource "aws_ssm_parameter" "this" {
  name            = "/${var.name}/port"
  type            = "String"
  value           = var.updated ? "5433" : "5432"
  description     = "Of the database"
  allowed_pattern = "^\\d+$"
  tags            = local.tags
}

resource "aws_ssm_parameter" "secure" {
  name   = "/${var.name}/db/token"
  type   = "SecureString"
  value  = "kept secret"
  key_id = var.updated ? aws_kms_key.this.arn : null
  tier   = var.updated ? "Advanced" : "Standard"
}

resource "aws_ssm_parameter" "list" {
  name  = var.name
  type  = "StringList"
  value = "a,b"
}

data "aws_secretsmanager_secret" "this" {
  arn = aws_secretsmanager_secret.binary.arn
}

data "aws_secretsmanager_secret_version" "this" {
  secret_id = aws_secretsmanager_secret_version.this.secret_id
}

data "aws_secretsmanager_secrets" "this" {
  depends_on = [aws_secretsmanager_secret.this, aws_secretsmanager_secret.binary]

  filter {
    name   = "name"
    values = [var.name]
  }
}

data "aws_ssm_parameter" "this" {
  name = aws_ssm_parameter.secure.name
}

data "aws_ssm_parameters_by_path" "this" {
  depends_on = [aws_ssm_parameter.this, aws_ssm_parameter.secure]
  path       = "/${var.name}"
  recursive  = true
}

output "read" {
  sensitive = true
  value = {
    name      = data.aws_secretsmanager_secret.this.name
    secret    = jsondecode(data.aws_secretsmanager_secret_version.this.secret_string).password
    secrets   = data.aws_secretsmanager_secrets.this.names
    parameter = data.aws_ssm_parameter.this.value
    by_path   = data.aws_ssm_parameters_by_path.this.values
  }
}

output "ids" {
  value = {
    aws_kms_key                                = aws_kms_key.this.id
    aws_secretsmanager_secret                  = aws_secretsmanager_secret.this.id
    "aws_secretsmanager_secret.binary"         = aws_secretsmanager_secret.binary.id
    aws_secretsmanager_secret_version          = aws_secretsmanager_secret_version.this.id
    "aws_secretsmanager_secret_version.binary" = aws_secretsmanager_secret_version.binary.id
    aws_secretsmanager_secret_policy           = aws_secretsmanager_secret_policy.this.id
    aws_ssm_parameter                          = aws_ssm_parameter.this.id
    "aws_ssm_parameter.secure"                 = aws_ssm_parameter.secure.id
    "aws_ssm_parameter.list"                   = aws_ssm_parameter.list.id
  }
}

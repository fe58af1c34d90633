locals {
  path = "/${var.name}/"
}

data "aws_iam_policy_document" "read" {
  statement {
    actions   = concat(["s3:GetObject"], var.updated ? ["s3:PutObject"] : [])
    resources = ["arn:aws:s3:::${var.name}/&{aws:username}/*"]
    condition {
      test     = "StringNotEquals"
      variable = "aws:PrincipalTag/env"
      values   = ["test + trial", "100%"]
    }
  }
}

data "aws_iam_policy" "administrator" {
  name = "AdministratorAccess"
}

resource "aws_iam_policy" "this" {
  name        = var.name
  path        = local.path
  description = "Reads <own> files & more"
  policy      = data.aws_iam_policy_document.read.json
  tags        = local.tags
}

resource "aws_iam_user" "this" {
  name                 = var.name
  path                 = var.updated ? local.path : "/"
  permissions_boundary = var.updated ? data.aws_iam_policy.administrator.arn : null
  force_destroy        = true
  tags                 = local.tags
}

resource "aws_iam_access_key" "this" {
  user   = aws_iam_user.this.name
  status = var.updated ? "Inactive" : "Active"
}

resource "aws_iam_user_policy" "this" {
  name   = "own"
  user   = aws_iam_user.this.name
  policy = data.aws_iam_policy_document.read.json
}

resource "aws_iam_user_policy_attachment" "this" {
  user       = aws_iam_user.this.name
  policy_arn = aws_iam_policy.this.arn
}

resource "aws_iam_group" "this" {
  name = var.name
  path = var.updated ? local.path : "/"
}

resource "aws_iam_user_group_membership" "this" {
  user   = aws_iam_user.this.name
  groups = [aws_iam_group.this.name]
}

resource "aws_iam_group_policy" "this" {
  name   = "own"
  group  = aws_iam_group.this.name
  policy = data.aws_iam_policy_document.read.json
}

resource "aws_iam_group_policy_attachment" "this" {
  group      = aws_iam_group.this.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonS3TablesReadOnlyAccess"
}

resource "aws_iam_openid_connect_provider" "this" {
  url             = "https://${var.name}.example"
  client_id_list  = var.updated ? ["sts.amazonaws.com", "second"] : ["sts.amazonaws.com", "first"]
  thumbprint_list = [join("", [for _ in range(40) : var.updated ? "b" : "a"])]
  tags            = local.tags
}

data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "AWS"
      identifiers = [local.account_root]
    }
    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com", "lambda.amazonaws.com"]
    }
  }
  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]
    principals {
      type        = "Federated"
      identifiers = ["arn:aws:iam::${data.aws_caller_identity.current.account_id}:oidc-provider/${var.name}.example"]
    }
  }
}

resource "aws_iam_role" "this" {
  name                  = var.name
  path                  = local.path
  assume_role_policy    = data.aws_iam_policy_document.trust.json
  permissions_boundary  = var.updated ? null : data.aws_iam_policy.administrator.arn
  force_detach_policies = true
  depends_on            = [aws_iam_openid_connect_provider.this]
}

resource "aws_iam_role_policy" "this" {
  name   = "own"
  role   = aws_iam_role.this.name
  policy = data.aws_iam_policy_document.read.json
}

resource "aws_iam_role_policies_exclusive" "this" {
  role_name    = aws_iam_role.this.name
  policy_names = [aws_iam_role_policy.this.name]
}

# A policy of AWS that growler does not ship.
resource "aws_iam_role_policy_attachment" "this" {
  role       = aws_iam_role.this.name
  policy_arn = "arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"
}

resource "aws_iam_instance_profile" "this" {
  name = var.name
  role = aws_iam_role.this.name
  tags = local.tags
}

resource "aws_iam_service_linked_role" "this" {
  aws_service_name = "autoscaling.amazonaws.com"
  custom_suffix    = var.name
  description      = var.updated ? "second" : "first"
}

resource "aws_iam_account_alias" "this" {
  account_alias = var.name
}

output "ids" {
  value = {
    aws_iam_policy                  = aws_iam_policy.this.arn
    aws_iam_user                    = var.name
    aws_iam_access_key              = aws_iam_access_key.this.id
    aws_iam_user_policy             = "${var.name}:own"
    aws_iam_user_policy_attachment  = "${var.name}/${aws_iam_policy.this.arn}"
    aws_iam_group                   = var.name
    aws_iam_user_group_membership   = "${var.name}/${var.name}"
    aws_iam_group_policy            = "${var.name}:own"
    aws_iam_group_policy_attachment = "${var.name}/${aws_iam_group_policy_attachment.this.policy_arn}"
    aws_iam_openid_connect_provider = aws_iam_openid_connect_provider.this.arn
    aws_iam_role                    = var.name
    aws_iam_role_policy             = "${var.name}:own"
    aws_iam_role_policies_exclusive = var.name
    aws_iam_role_policy_attachment  = "${var.name}/${aws_iam_role_policy_attachment.this.policy_arn}"
    aws_iam_instance_profile        = var.name
    aws_iam_service_linked_role     = aws_iam_service_linked_role.this.arn
    aws_iam_account_alias           = var.name
  }
}

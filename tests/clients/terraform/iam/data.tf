data "aws_iam_user" "this" {
  user_name = aws_iam_user.this.name
}

data "aws_iam_users" "this" {
  name_regex = "^${aws_iam_user.this.name}$"
}

data "aws_iam_access_keys" "this" {
  user = aws_iam_access_key.this.user
}

data "aws_iam_group" "this" {
  group_name = one(aws_iam_user_group_membership.this.groups)
}

data "aws_iam_role" "this" {
  name = aws_iam_role.this.name
}

data "aws_iam_roles" "this" {
  path_prefix = aws_iam_role.this.path
}

data "aws_iam_instance_profiles" "this" {
  role_name = aws_iam_instance_profile.this.role
}

data "aws_iam_openid_connect_provider" "this" {
  url = "https://${trimprefix(aws_iam_openid_connect_provider.this.url, "https://")}"
}

data "aws_iam_account_alias" "this" {
  depends_on = [aws_iam_account_alias.this]
}

data "aws_iam_session_context" "this" {
  arn = "arn:aws:sts::${data.aws_caller_identity.current.account_id}:assumed-role/${aws_iam_role.this.name}/job"
}

data "aws_iam_principal_policy_simulation" "this" {
  policy_source_arn = aws_iam_user.this.arn
  action_names      = ["s3:GetObject", "s3:DeleteObject"]
  resource_arns     = ["arn:aws:s3:::${var.name}/${var.name}/file"]
  depends_on        = [aws_iam_user_policy.this]

  context {
    key    = "aws:username"
    type   = "string"
    values = [var.name]
  }
}

output "read" {
  value = {
    user      = data.aws_iam_user.this.arn
    users     = data.aws_iam_users.this.names
    keys      = data.aws_iam_access_keys.this.access_keys[*].access_key_id
    members   = data.aws_iam_group.this.users[*].user_name
    role      = data.aws_iam_role.this.arn
    roles     = data.aws_iam_roles.this.names
    profiles  = data.aws_iam_instance_profiles.this.names
    oidc      = data.aws_iam_openid_connect_provider.this.arn
    alias     = data.aws_iam_account_alias.this.account_alias
    issuer    = data.aws_iam_session_context.this.issuer_arn
    decisions = { for result in data.aws_iam_principal_policy_simulation.this.results : result.action_name => result.decision }
  }
}

output "key" {
  sensitive = true
  value     = { AccessKeyId = aws_iam_access_key.this.id, SecretAccessKey = aws_iam_access_key.this.secret }
}

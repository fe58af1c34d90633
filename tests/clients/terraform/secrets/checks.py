from support import fails

UPDATES = 5
NOT_STORED = ("recovery_window_in_days", "force_overwrite_replica_secret", "block_public_policy")


def created(stack):
    read = stack.outputs["read"]
    assert (read["secret"], read["parameter"]) == ("kept secret", "kept secret")
    assert sorted(read["secrets"]) == [read["name"], f"{stack.name}/db"]
    assert read["by_path"] == ["kept secret", "5432"]


def updated(stack):
    named = {"SecretId": f"{stack.name}/db", "VersionStage": "live"}
    assert (
        "kept secret" in stack.client("secretsmanager", region="eu-central-1").get_secret_value(**named)["SecretString"]
    )
    with fails("ResourceNotFoundException", 400):
        stack.client("secretsmanager", region="eu-west-1").get_secret_value(**named)
    history = stack.client("ssm").get_parameter_history(Name=stack.ids["aws_ssm_parameter"])["Parameters"]
    assert [version["Value"] for version in history] == ["5432", "5433"]


def drift(stack):
    secrets, ssm = stack.client("secretsmanager"), stack.client("ssm")
    secrets.update_secret(SecretId=stack.ids["aws_secretsmanager_secret"], Description="By hand")
    ssm.put_parameter(Name=stack.ids["aws_ssm_parameter"], Value="1", Overwrite=True)
    ssm.delete_parameter(Name=stack.ids["aws_ssm_parameter.list"])
    return {
        "aws_secretsmanager_secret.this": "update",
        "aws_ssm_parameter.this": "update",
        "aws_ssm_parameter.list": "create",
    }


def destroyed(stack):
    secrets = stack.client("secretsmanager")
    assert "DeletedDate" in secrets.describe_secret(SecretId=stack.ids["aws_secretsmanager_secret"])
    with fails("ResourceNotFoundException", 400):
        secrets.describe_secret(SecretId=stack.ids["aws_secretsmanager_secret.binary"])
    assert stack.client("ssm").get_parameters_by_path(Path=f"/{stack.name}", Recursive=True)["Parameters"] == []

"""IAM users with narrow policies, for tests of the services that speak aws-json."""

import json

from support import client, fails, keys, unique

ROOT = "arn:aws:iam::000000000000:root"


def statement(actions, resource="*", effect="Allow", **more):
    return {"Effect": effect, "Action": actions.split(), "Resource": resource, **more}


def policy(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def key_policy(*statements):
    """A key policy that leaves decisions to IAM, as the default one does, and has these statements too."""
    return policy(statement("kms:*", Principal={"AWS": ROOT}), *statements)


def denied():
    return fails("AccessDeniedException", 400)


class User:
    """A new user whose only permissions are the given statements."""

    def __init__(self, *statements):
        self.iam, self.name = client("iam"), unique("acc-")
        self.arn = self.iam.create_user(UserName=self.name)["User"]["Arn"]
        self.keys = keys(self.iam.create_access_key(UserName=self.name)["AccessKey"])
        if statements:
            self.allow(*statements)

    def allow(self, *statements):
        self.iam.put_user_policy(UserName=self.name, PolicyName=unique("p"), PolicyDocument=policy(*statements))

    def client(self, service):
        return client(service, **self.keys)

# The provider polls a queue for half a minute after each change, so few queue resources depend on one another.
locals {
  queue_arn = "arn:aws:sqs:us-east-1:${data.aws_caller_identity.current.account_id}:${var.name}"
  # The provider imports a queue only by a URL of AWS's form. Requests still go to the endpoint.
  urls = "https://sqs.us-east-1.amazonaws.com/${data.aws_caller_identity.current.account_id}"
}

resource "aws_s3_bucket" "this" {
  bucket        = var.name
  force_destroy = true
}

resource "aws_sqs_queue" "this" {
  name                       = var.name
  visibility_timeout_seconds = var.updated ? 120 : 60
  receive_wait_time_seconds  = var.updated ? 0 : 10
  tags                       = local.tags
}

resource "aws_sqs_queue" "dead" {
  name                      = "${var.name}-dead"
  message_retention_seconds = 1209600
  sqs_managed_sse_enabled   = true
}

resource "aws_sqs_queue" "fifo" {
  name                              = "${var.name}.fifo"
  fifo_queue                        = true
  content_based_deduplication       = var.updated
  deduplication_scope               = "messageGroup"
  fifo_throughput_limit             = "perMessageGroupId"
  kms_master_key_id                 = "alias/aws/sqs"
  kms_data_key_reuse_period_seconds = 600
}

data "aws_iam_policy_document" "queue" {
  statement {
    actions   = ["sqs:SendMessage"]
    resources = [local.queue_arn]
    principals {
      type        = "Service"
      identifiers = ["s3.amazonaws.com", "sns.amazonaws.com"]
    }
    condition {
      test     = "ArnEquals"
      variable = "aws:SourceArn"
      values   = ["arn:aws:s3:::${var.name}", replace(local.queue_arn, ":sqs:", ":sns:")]
    }
  }
}

resource "aws_sqs_queue_policy" "this" {
  queue_url = aws_sqs_queue.this.id
  policy    = data.aws_iam_policy_document.queue.json
}

resource "aws_sqs_queue_redrive_policy" "this" {
  queue_url      = aws_sqs_queue.this.id
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead.arn, maxReceiveCount = 4 })
}

resource "aws_sqs_queue_redrive_allow_policy" "this" {
  queue_url            = aws_sqs_queue.dead.id
  redrive_allow_policy = jsonencode({ redrivePermission = "byQueue", sourceQueueArns = [local.queue_arn] })
}

resource "aws_sns_topic" "this" {
  name              = var.name
  display_name      = var.updated ? "Orders & more" : "Orders"
  signature_version = 2
  tags              = local.tags
  delivery_policy = jsonencode({
    http = {
      defaultHealthyRetryPolicy    = { minDelayTarget = 5, maxDelayTarget = 60, numRetries = var.updated ? 9 : 5 }
      disableSubscriptionOverrides = false
    }
  })
}

resource "aws_sns_topic" "fifo" {
  name                        = "${var.name}.fifo"
  fifo_topic                  = true
  content_based_deduplication = var.updated
  kms_master_key_id           = "alias/aws/sns"
}

resource "aws_sns_topic_policy" "this" {
  arn = aws_sns_topic.this.arn
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = var.updated ? "Second" : "First"
      Effect    = "Allow"
      Principal = { Service = "s3.amazonaws.com" }
      Action    = "sns:Publish"
      Resource  = aws_sns_topic.this.arn
      Condition = { ArnLike = { "aws:SourceArn" = "arn:aws:s3:::${var.name}" } }
    }]
  })
}

resource "aws_sns_topic_data_protection_policy" "this" {
  arn = aws_sns_topic.this.arn
  policy = jsonencode({
    Name    = "addresses"
    Version = "2021-06-01"
    Statement = [{
      DataDirection  = "Inbound"
      DataIdentifier = ["arn:aws:dataprotection::aws:data-identifier/EmailAddress"]
      Operation      = { Deny = {} }
      Principal      = ["*"]
    }]
  })
}

resource "aws_sns_topic_subscription" "this" {
  topic_arn            = aws_sns_topic.this.arn
  protocol             = "sqs"
  endpoint             = aws_sqs_queue.this.arn
  raw_message_delivery = var.updated
  filter_policy_scope  = "MessageBody"
  filter_policy        = jsonencode({ Records = { eventName = [{ prefix = var.updated ? "Object" : "ObjectCreated" }] } })
  redrive_policy       = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead.arn })
}

resource "aws_sns_topic_subscription" "fifo" {
  topic_arn = aws_sns_topic.fifo.arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.fifo.arn
}

resource "aws_sns_topic_subscription" "email" {
  topic_arn = aws_sns_topic.this.arn
  protocol  = "email"
  endpoint  = "team@example.com"
}

resource "aws_s3_bucket_notification" "this" {
  bucket     = aws_s3_bucket.this.id
  depends_on = [aws_sqs_queue_policy.this, aws_sns_topic_policy.this]

  queue {
    queue_arn     = aws_sqs_queue.this.arn
    events        = ["s3:ObjectCreated:*"]
    filter_prefix = "direct/"
  }

  topic {
    topic_arn     = aws_sns_topic.this.arn
    events        = ["s3:ObjectCreated:*"]
    filter_prefix = "fanned/"
    filter_suffix = var.updated ? ".csv" : ".json"
  }
}

data "aws_sqs_queue" "this" {
  name = aws_sqs_queue.dead.name
}

data "aws_sns_topic" "this" {
  name = aws_sns_topic.fifo.name
}

output "read" {
  value = { queue = data.aws_sqs_queue.this.arn, topic = data.aws_sns_topic.this.arn }
}

output "ids" {
  value = {
    aws_s3_bucket                        = aws_s3_bucket.this.id
    aws_s3_bucket_notification           = aws_s3_bucket.this.id
    aws_sqs_queue                        = "${local.urls}/${aws_sqs_queue.this.name}"
    "aws_sqs_queue.dead"                 = "${local.urls}/${aws_sqs_queue.dead.name}"
    "aws_sqs_queue.fifo"                 = "${local.urls}/${aws_sqs_queue.fifo.name}"
    aws_sqs_queue_policy                 = "${local.urls}/${aws_sqs_queue.this.name}"
    aws_sqs_queue_redrive_policy         = "${local.urls}/${aws_sqs_queue.this.name}"
    aws_sqs_queue_redrive_allow_policy   = "${local.urls}/${aws_sqs_queue.dead.name}"
    aws_sns_topic                        = aws_sns_topic.this.arn
    "aws_sns_topic.fifo"                 = aws_sns_topic.fifo.arn
    aws_sns_topic_policy                 = aws_sns_topic.this.arn
    aws_sns_topic_data_protection_policy = aws_sns_topic.this.arn
    aws_sns_topic_subscription           = aws_sns_topic_subscription.this.arn
    "aws_sns_topic_subscription.fifo"    = aws_sns_topic_subscription.fifo.arn
    "aws_sns_topic_subscription.email"   = aws_sns_topic_subscription.email.arn
  }
}

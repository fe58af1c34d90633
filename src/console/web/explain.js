// What the errors that people meet most often mean, and what to do about them.

const MEANINGS = [
  [
    /^ConnectionDropped$/,
    "The connection was closed and no reply was sent, so the client cannot know whether the work was done.",
  ],
  [/^ClientClosedRequest$/, "The client gave up before the reply was ready, most likely on a time-out."],
  [/^CommitFailed/, "Another writer committed first. Load the table again, and apply the change to what is there now."],
  [/^(AccessDenied|Forbidden|AuthorizationError)/, "The caller may not do this."],
  [/^AccessForbidden$/, "A web page made this call, and its origin is not allowed."],
  [
    /Signature/,
    "The signature is not the expected one. Check the secret key and the clock, and that no proxy changes the request.",
  ],
  [/^(InvalidAccessKeyId|InvalidClientTokenId|UnrecognizedClient)/, "The access key is unknown, inactive or deleted."],
  [/^ExpiredToken/, "The temporary credentials have expired. Assume the role again."],
  [/^(SlowDown|Throttling|TooManyRequests)/, "The call was throttled. AWS's SDKs wait and try again."],
  [/^NotImplemented$/, "AWS has this operation, and growler does not."],
  [/^UnknownOperation/, "growler has no such service or operation."],
  [/^ServiceNotAvailable/, "The service is switched off. The Services page names its setting."],
  [/NoSuch|NotFound|DoesNotExist|NonExistent/, "What the call names does not exist in this account and region."],
  [/Already|Exists$/, "Something of that name exists already."],
  [
    /^(PreconditionFailed|ConditionalRequestConflict)$/,
    "The object is not in the state that the call's condition asks for.",
  ],
];

const BY_STATUS = {
  304: "The client's copy is still current. This is no failure.",
  400: "The input is not valid, and AWS would refuse it too.",
  404: "What the call names does not exist in this account and region.",
  405: "This operation is not allowed on this resource.",
  409: "The call conflicts with the current state: a name is taken, something is not empty, or another writer came first.",
  413: "The request is too large.",
};

/** One or two sentences about a call that failed. */
export function explain({ status, errorCode, faultRule }) {
  const [, meaning] = MEANINGS.find(([pattern]) => pattern.test(errorCode ?? "")) ?? [];
  if (meaning) return meaning;
  if (faultRule) return "This error was made on purpose.";
  return BY_STATUS[status] ?? (status >= 500 ? "The server failed. Its log may say more." : "The call was refused.");
}

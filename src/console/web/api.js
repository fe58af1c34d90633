// Calls growler's admin routes.

import { given, here } from "./place.js";
import { canonicalQuery, signatureHeaders } from "./sign.js";

/** Never stored: any HTML object in a bucket shares this page's origin, and with it the browser's storage. */
let credentials = null;

export function useCredentials(accessKey, secret) {
  credentials = { accessKey, secret };
}

export class Refusal extends Error {
  constructor(response, body) {
    super(body.message ?? body.Message ?? `growler answered ${response.status}.`);
    this.code = response.headers.get("x-amzn-errortype");
  }
}

/** `route` is below /_floci/. */
export async function send(method, route, { parameters = {}, document } = {}) {
  const request = {
    method,
    path: `/_floci/${route}`,
    query: canonicalQuery(given(parameters)),
    body: JSON.stringify(document),
  };
  const headers = credentials ? signatureHeaders(credentials, request) : {};
  const url = request.query ? `${request.path}?${request.query}` : request.path;
  const response = await fetch(url, { method, headers, body: request.body }).catch(() => {
    throw new Error("growler does not answer. Is it still running?");
  });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response, body);
  return body;
}

export const get = (route, parameters) => send("GET", route, { parameters });

/** Looks into a service, in the chosen account and region. */
export function inspect(subject, parameters) {
  const { account, region } = here().parameters;
  return get(`console/${subject}`, { account, region, ...parameters });
}

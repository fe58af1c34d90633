// Signature Version 4, for the admin routes. The secret stays in the page.

import { hex, hmac, sha256 } from "./sha256.js";

const ALGORITHM = "AWS4-HMAC-SHA256";

const encode = (text) =>
  encodeURIComponent(String(text).toWellFormed()).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** The query in the form that is signed. */
export function canonicalQuery(entries) {
  const sorted = entries.toSorted(([left], [right]) => (left < right ? -1 : 1));
  return sorted.map((entry) => entry.map(encode).join("=")).join("&");
}

/** The headers that sign a request. `path` must need no escaping. */
export function signatureHeaders({ accessKey, secret }, { method, path, query, body }) {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  const scope = [time.slice(0, 8), "us-east-1", "admin", "aws4_request"];
  const headers = { "x-amz-content-sha256": hex(sha256(body ?? "")), "x-amz-date": time };
  const signed = Object.entries({ host: location.host, ...headers });
  const names = signed.map(([name]) => name).join(";");
  const lines = signed.map((header) => header.join(":"));
  const request = [method, path, query, ...lines, "", names, headers["x-amz-content-sha256"]].join("\n");
  const key = scope.reduce((sofar, part) => hmac(sofar, part), `AWS4${secret}`);
  const signature = hex(hmac(key, [ALGORITHM, time, scope.join("/"), hex(sha256(request))].join("\n")));
  const credential = [accessKey, ...scope].join("/");
  return {
    ...headers,
    authorization: `${ALGORITHM} Credential=${credential}, SignedHeaders=${names}, Signature=${signature}`,
  };
}

// The request log, live.

import { get } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { explain } from "../explain.js";
import { duration, timeOfDay } from "../format.js";
import { debounced } from "../listing.js";
import {
  badge,
  button,
  card,
  code,
  empty,
  facts,
  failure,
  link,
  muted,
  name,
  notice,
  page,
  row,
  select,
  stack,
  table,
  tableRow,
} from "../parts.js";
import { href } from "../place.js";
import { cliCommand } from "../scope.js";

const POLL_MS = 1000;
/** Beyond this many rows, each new call pushes an old one off the page. */
const MOST_ROWS = 500;
const OUTCOMES = { "": {}, errors: { errorCode: "*" }, denials: { decision: "deny" } };

const tone = ({ status, faultRule }) =>
  status >= 500 || status === 403 ? "bad" : status >= 400 || faultRule ? "warn" : "good";
const orDash = (text) => (text ? name(text) : muted("–"));
/** The rest of an ARN is the same in most rows. */
const lastOfArn = (arn) => arn?.replace(/^arn:([^:]*:){4}/, "");

function outcome(call) {
  const parts = [
    badge(call.status, tone(call)),
    call.faultRule && badge("fault", "info"),
    call.errorCode && name(call.errorCode),
  ];
  return parts.filter(Boolean).flatMap((part) => [part, " "]);
}

const COLUMNS = [
  {
    title: "Time",
    cell: (call) =>
      h("button", { class: "button quiet", "aria-expanded": "false" }, icon("more"), timeOfDay(new Date(call.time))),
  },
  { title: "Service", cell: (call) => orDash(call.service) },
  { title: "Operation", cell: (call) => orDash(call.operation) },
  { title: "Resource", cell: (call) => muted(orDash(lastOfArn(call.resource))) },
  { title: "Outcome", cell: outcome },
  { title: "Duration", kind: "number", cell: (call) => muted(duration(call.durationMs)) },
];

function details(call) {
  const { policy, hint, faultRule } = call;
  const verdict = policy && [
    badge(policy.decision, policy.decision === "allow" ? "good" : "bad"),
    " ",
    code(policy.action),
  ];
  const known = facts([
    ["Message", call.errorMessage && name(call.errorMessage)],
    ["Policy decision", verdict],
    ["Reason", policy?.reason && name(policy.reason)],
    ["Note", hint && !(policy?.reason && hint.includes(policy.reason)) && name(hint)],
    ["Fault", faultRule && link(href("faults"), `Rule ${faultRule}`)],
    ["Caller", call.caller && code(call.caller)],
    ["Resource", call.resource && code(call.resource)],
    ["Region", code(call.region)],
    ["Request ID", code(call.requestId)],
  ]);
  const meaning = call.errorCode && notice(tone(call), h("strong", name(call.errorCode)), ": ", explain(call));
  return h("tr", { class: "detail" }, h("td", { colspan: COLUMNS.length }, stack(meaning, known)));
}

/** A call's own row group, which gains a second row when it is opened. */
function callRows(call) {
  const summary = tableRow(COLUMNS, call);
  const [group, toggle] = [h("tbody", { "data-sequence": call.sequence }, summary), summary.querySelector("button")];
  summary.className = "call";
  summary.addEventListener("click", () => {
    toggle.ariaExpanded = String(group.rows.length === 1);
    if (group.rows.length === 1) group.append(details(call));
    else group.deleteRow(1);
  });
  return group;
}

/** The calls that pass one set of filters. */
class Feed {
  #filters;
  #scroller = table(COLUMNS, [], "calls");
  #table = this.#scroller.firstChild;
  #footer = h(
    "footer",
    button("Show older", () => this.#showOlder(), "quiet"),
  );
  #latest = 0;
  #nothing;

  constructor(filters, nothing) {
    [this.#filters, this.#nothing] = [filters, nothing];
    this.#table.tBodies[0].remove();
    this.element = h("div", this.#scroller, this.#footer, nothing);
  }

  async showNewer() {
    const since = this.#latest;
    const { requests, nextToken, latest } = await get("requests", { ...this.#filters, since });
    if (since !== this.#latest) return;
    // Either more came than a page holds, or the server has restarted: what is shown no longer joins on.
    const [groups, restarted] = [this.#table.tBodies, latest < since];
    if (nextToken || restarted) fill(this.#table, this.#table.tHead);
    if (groups.length === 0) this.#footer.hidden = !nextToken;
    const room = Math.max(MOST_ROWS, groups.length);
    this.#table.tHead.after(...requests.map(callRows));
    for (const surplus of [...groups].slice(room)) {
      surplus.remove();
      this.#footer.hidden = false;
    }
    this.#latest = restarted ? 0 : latest;
    [this.#scroller.hidden, this.#nothing.hidden] = [groups.length === 0, groups.length > 0];
  }

  async #showOlder() {
    const oldest = this.#table.lastChild;
    const page = await get("requests", { ...this.#filters, nextToken: oldest.dataset.sequence }).catch(() => null);
    if (!page || oldest !== this.#table.lastChild) return;
    this.#table.append(...page.requests.map(callRows));
    this.#footer.hidden = !page.nextToken;
  }
}

function filterControls(server) {
  const services = [["", "All services"], ...server.services.map((service) => [service.name, service.name])];
  const search = (key, label) => h("input", { type: "search", name: key, placeholder: label, "aria-label": label });
  return [
    select({ name: "service", "aria-label": "Service" }, services),
    select({ name: "outcome", "aria-label": "Outcome" }, [
      ["", "All outcomes"],
      ["errors", "Errors"],
      ["denials", "Denials"],
    ]),
    search("operation", "Operation contains…"),
    search("resource", "Resource contains…"),
  ];
}

function feedFor(server, controls) {
  const chosen = Object.fromEntries(controls.map((control) => [control.name, control.value.trim()]));
  const containing = (text) => text && `*${text}*`;
  const filters = {
    service: chosen.service,
    operation: containing(chosen.operation),
    resource: containing(chosen.resource),
  };
  const nothing = Object.values(chosen).some(Boolean)
    ? empty("No call matches", "Calls that pass these filters will appear here as they come.")
    : empty(
        "No calls yet",
        "Calls appear here as they come. Try one:",
        cliCommand(server, "s3tables list-table-buckets"),
      );
  return new Feed({ ...filters, ...OUTCOMES[chosen.outcome] }, nothing);
}

export async function requestsView({ server, signal }) {
  const [controls, content, trouble, state] = [
    filterControls(server),
    h("div"),
    h("div"),
    h("span", { role: "status" }),
  ];
  const pause = button("Pause", () => setLive(!isLive));
  let feed, isLive;

  function setLive(wanted) {
    isLive = wanted;
    pause.textContent = isLive ? "Pause" : "Resume";
    fill(state, isLive ? badge("live", "good") : badge("paused"));
  }

  const update = () =>
    feed.showNewer().then(
      () => fill(trouble),
      (error) => fill(trouble, failure(error)),
    );

  async function restart() {
    const started = (feed = feedFor(server, controls));
    await update();
    if (started === feed) fill(content, feed.element);
  }

  async function poll() {
    if (signal.aborted) return;
    if (isLive && !document.hidden) await update();
    setTimeout(poll, POLL_MS);
  }

  setLive(true);
  await restart();
  setTimeout(poll, POLL_MS);
  const tools = row(controls);
  tools.addEventListener("input", debounced(restart));
  const heading = {
    title: "Requests",
    lede: "The latest calls of every account. Open one to see why it failed.",
    actions: [state, pause],
  };
  return page(heading, card({ title: "Calls", tools }, trouble, content));
}

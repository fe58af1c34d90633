// The fault rules: list, add and remove.

import { get, send } from "../api.js";
import { fill, h } from "../dom.js";
import { count, duration, plural } from "../format.js";
import {
  badge,
  button,
  card,
  code,
  empty,
  failure,
  field,
  form,
  inset,
  muted,
  name,
  page,
  refreshButton,
  row,
  select,
  submitButton,
  table,
} from "../parts.js";
import { given, refresh } from "../place.js";

const NUMBERS = ["status", "delayMs", "times", "rate", "seed"];
const EFFECTS = [
  ["error", "Answer with an error"],
  ["throttle", "Throttle"],
  ["drop", "Drop the connection"],
  ["delay", "Delay"],
];
const MOMENTS = [
  ["before", "Before the work"],
  ["after", "After the work is done"],
];
const FREQUENCIES = [
  ["times", "The next few calls"],
  ["always", "Every call"],
  ["rate", "A share of the calls"],
];

const EXAMPLES = {
  "Lose a commit's reply": {
    service: "s3tables",
    operation: "UpdateTable",
    effect: "drop",
    when: "after",
    frequency: "times",
    times: 1,
  },
  "Throttle uploads": {
    service: "s3",
    operation: "PutObject",
    effect: "throttle",
    when: "before",
    frequency: "rate",
    rate: 0.3,
  },
  "Slow down a queue": {
    service: "sqs",
    operation: "ReceiveMessage",
    effect: "delay",
    when: "before",
    frequency: "always",
  },
};

function effectOf(rule) {
  const words = {
    error: () => `${rule.status ?? 500} ${rule.code ?? "error"}`,
    throttle: () => "Throttled",
    drop: () => "Connection dropped",
    delay: () => `${duration(rule.delayMs)} delay`,
  };
  return [name(words[rule.effect]()), " ", muted(`${rule.when} the work`)];
}

function frequencyOf({ times, rate, seed }) {
  const share = rate !== undefined && `${Number((rate * 100).toFixed(2))}% of calls, seed ${seed ?? 0}`;
  return [share, times && plural(times, "time")].filter(Boolean).join(", ") || "Always";
}

function rulesCard(rules) {
  const trouble = h("div");
  const remove = (route) => send("DELETE", route).then(refresh, (error) => fill(trouble, failure(error)));
  const orAny = (text) => (text ? code(text) : muted("any"));
  const columns = [
    { title: "Rule", cell: (rule) => String(rule.id) },
    { title: "Service", kind: "tight", cell: (rule) => orAny(rule.service) },
    { title: "Operation", kind: "tight", cell: (rule) => orAny(rule.operation) },
    { title: "Resource", cell: (rule) => orAny(rule.resource) },
    { title: "Effect", cell: effectOf },
    { title: "Fires", cell: frequencyOf },
    { title: "Fired", kind: "number", cell: (rule) => count(rule.fired) },
    { title: "State", cell: (rule) => (rule.fired >= rule.times ? badge("spent") : badge("armed", "warn")) },
    {
      title: h("span", { class: "unseen" }, "Actions"),
      kind: "number",
      cell: (rule) => button("Remove", () => remove(`faults/${rule.id}`), "quiet"),
    },
  ];
  if (rules.length === 0)
    return card(
      { title: "Rules" },
      empty("No rules", "Every call is served as usual. Add a rule below to see how your code copes."),
    );
  return card(
    { title: "Rules", tools: button("Remove all", () => remove("faults"), "quiet") },
    trouble,
    table(columns, rules),
  );
}

async function add(values) {
  const entries = given({ ...values, frequency: null }).map(([key, value]) => [
    key,
    NUMBERS.includes(key) ? Number(value) : value.trim(),
  ]);
  await send("POST", "faults", { document: Object.fromEntries(entries) });
  refresh();
}

function ruleFields(server) {
  const text = (key, placeholder) => h("input", { name: key, placeholder, spellcheck: "false" });
  const number = (key, value, limits) =>
    h("input", { name: key, type: "number", value, required: true, min: 0, ...limits });
  const group = (...fields) => h("div", { class: "fields" }, fields);
  const onlyFor = (choice, label, control) => field(label, Object.assign(control, { choice }));
  return [
    group(
      field(
        "Service",
        select({ name: "service" }, [["", "Any"], ...server.services.map((each) => [each.name, each.name])]),
      ),
      field("Operation", text("operation", "Any, or Put*")),
      field("Resource", text("resource", "Any, or an ARN with * and ?"), "wide"),
    ),
    group(
      field("Effect", select({ name: "effect" }, EFFECTS)),
      field("When", select({ name: "when" }, MOMENTS)),
      onlyFor("error", "Status", number("status", 500, { min: 400, max: 599 })),
      onlyFor("error", "Error code", text("code", "The usual one")),
      onlyFor("delay", "Milliseconds", number("delayMs", 2000, { max: 3600000 })),
    ),
    group(
      field("Fires on", select({ name: "frequency" }, FREQUENCIES)),
      onlyFor("times", "Times", number("times", 1, { min: 1 })),
      onlyFor("rate", "Rate, from 0 to 1", number("rate", 0.5, { max: 1, step: "any" })),
      onlyFor("rate", "Seed", number("seed", 1)),
    ),
  ];
}

function newRuleCard(server) {
  const editor = form(add, ruleFields(server), row(submitButton("Add rule")));

  /** A disabled field is left out of the rule. */
  function showWhatApplies() {
    const chosen = [editor.elements.effect.value, editor.elements.frequency.value];
    for (const control of [...editor.elements].filter((each) => each.choice)) {
      control.disabled = control.parentElement.hidden = !chosen.includes(control.choice);
    }
  }

  function useExample(example) {
    editor.reset();
    for (const [key, value] of Object.entries(example)) editor.elements[key].value = value;
    showWhatApplies();
  }

  editor.addEventListener("change", showWhatApplies);
  showWhatApplies();
  const examples = Object.entries(EXAMPLES).map(([label, example]) =>
    button(label, () => useExample(example), "quiet"),
  );
  return card({ title: "New rule", tools: [muted("Examples:"), examples] }, inset(editor));
}

export async function faultsView({ server }) {
  const { rules } = await get("faults");
  const heading = {
    title: "Faults",
    lede: "Make calls go wrong on purpose. Of the rules that match a call, the oldest fires.",
    actions: refreshButton(),
  };
  return page(heading, rulesCard(rules), newRuleCard(server));
}

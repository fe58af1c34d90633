// The services, and how the server is set up.

import { badge, card, code, facts, inset, muted, name, notice, page, refreshButton, row, table } from "../parts.js";

const DURABILITY = {
  memory: "Lost when growler stops",
  hybrid: "Saved at intervals, and at exit",
  persistent: "Saved before each reply",
};

const COLUMNS = [
  { title: "Service", cell: (service) => service.name },
  {
    title: "State",
    cell: (service) => (service.enabled ? badge("running", "good") : row(badge("off"), muted(code(service.switch)))),
  },
  { title: "Storage mode", cell: (service) => service.storageMode },
  { title: "Data", cell: (service) => muted(DURABILITY[service.storageMode]) },
];

const switchState = (isOn, variable) => row(isOn ? badge("on", "good") : badge("off"), muted(code(variable)));

export function servicesView({ server }) {
  const setup = facts([
    ["Endpoint", code(location.origin)],
    ["Default account", code(server.defaultAccount)],
    ["Default region", code(server.defaultRegion)],
    ["Policy enforcement", switchState(server.enforcesPolicies, "FLOCI_SERVICES_IAM_ENFORCEMENT_ENABLED")],
    ["Signature checks", switchState(server.validatesSignatures, "FLOCI_AUTH_VALIDATE_SIGNATURES")],
  ]);
  return page(
    { title: "Services", lede: "What this server answers, and where it keeps the data.", actions: refreshButton() },
    server.storageFault && notice("bad", "Changes cannot be saved: ", name(server.storageFault)),
    card({ title: "Services" }, table(COLUMNS, server.services)),
    card({ title: "Server" }, inset(setup)),
  );
}

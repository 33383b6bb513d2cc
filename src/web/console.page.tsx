import { agentsView, apiKeysView } from "./console/agents.js";
import { auditView } from "./console/audit.js";
import { delegationsView, policiesView } from "./console/delegations.js";
import { Console } from "./console/frame/frame.js";
import { handBuilt } from "./console/frame/hand-built.js";
import type { View } from "./console/frame/view.js";
import { grantsView } from "./console/grants.js";
import { inboxView } from "./console/inbox.js";
import { peopleView } from "./console/people.js";
import { mount } from "./ui/page.js";

const SIGNERS = ["administrator", "approver"];
const READERS = ["administrator", "auditor"];
const ADMINISTRATORS = ["administrator"];

/** In the order of the navigation. A person's first is their home. */
const VIEWS: View[] = [
  { id: "inbox", title: "Inbox", roles: SIGNERS, Content: handBuilt(inboxView) },
  { id: "audit", title: "Audit log", roles: READERS, Content: handBuilt(auditView) },

  { id: "people", title: "People", roles: ADMINISTRATORS, Content: handBuilt(peopleView) },
  { id: "people", title: "Your passkeys", roles: ["approver", "auditor"], Content: handBuilt(peopleView) },
  { id: "agents", title: "Agents", roles: ADMINISTRATORS, Content: handBuilt(agentsView), sharedOnly: true },
  {
    id: "api-keys",
    title: "API keys",
    roles: ADMINISTRATORS,
    Content: handBuilt(apiKeysView),
    sharedOnly: true,
  },
  {
    id: "policies",
    title: "Policies",
    roles: ADMINISTRATORS,
    Content: handBuilt(policiesView),
    sharedOnly: true,
  },
  {
    id: "delegations",
    title: "Delegations",
    roles: ADMINISTRATORS,
    Content: handBuilt(delegationsView),
    sharedOnly: true,
  },
  { id: "grants", title: "Grants", roles: ADMINISTRATORS, Content: handBuilt(grantsView) },
];

mount(<Console views={VIEWS} />);

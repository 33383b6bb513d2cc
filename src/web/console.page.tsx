import { ActivityView } from "./console/activity/activity.js";
import { Console } from "./console/frame/frame.js";
import type { View } from "./console/frame/view.js";
import { InboxCount, InboxView } from "./console/inbox/inbox.js";
import { ConnectView } from "./console/setup/connect.js";
import { AgentsView, ApiKeysView } from "./console/team/agents.js";
import { DelegationsView } from "./console/team/delegations.js";
import { GrantsView } from "./console/team/grants.js";
import { GroupsView } from "./console/team/groups.js";
import { PeopleView } from "./console/team/people.js";
import { PoliciesView } from "./console/team/policies.js";
import { mount } from "./ui/page.js";

const SIGNERS = ["administrator", "approver"];
const READERS = ["administrator", "auditor"];
const ADMINISTRATORS = ["administrator"];

/** In the order of the navigation. A person's first is their home. */
const VIEWS: View[] = [
  { id: "inbox", title: "Inbox", roles: SIGNERS, Content: InboxView, Count: InboxCount },
  { id: "activity", title: "Activity", roles: READERS, Content: ActivityView },

  { id: "people", title: "People", roles: READERS, Content: PeopleView },
  { id: "people", title: "Your passkeys", roles: ["approver"], Content: PeopleView },
  { id: "groups", title: "Groups", roles: READERS, Content: GroupsView },
  { id: "grants", title: "Grants", roles: READERS, Content: GrantsView },
  { id: "agents", title: "Agents", roles: READERS, Content: AgentsView, sharedOnly: true },
  { id: "api-keys", title: "API keys", roles: READERS, Content: ApiKeysView, sharedOnly: true },
  { id: "policies", title: "Policies", roles: READERS, Content: PoliciesView, sharedOnly: true },
  { id: "delegations", title: "Delegations", roles: READERS, Content: DelegationsView, sharedOnly: true },
  { id: "connect", title: "Connect an agent", roles: ADMINISTRATORS, Content: ConnectView, sharedOnly: true },
];

mount(<Console views={VIEWS} />);

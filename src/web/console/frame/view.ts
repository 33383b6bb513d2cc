import type { ComponentType } from "preact";
import type { Member } from "../../../service/http/console/shared.js";
import type { Address } from "./router.js";

export interface ViewProps extends Omit<Address, "view"> {
  member: Member;
}

export interface View {
  id: string;
  title: string;
  roles: readonly string[];
  Content: ComponentType<ViewProps>;
  /** Drawn after the title in the navigation, whichever view is open. */
  Count?: ComponentType<{ member: Member }>;
  /** Only a shared service has agents, API keys and delegations. */
  sharedOnly?: boolean;
}

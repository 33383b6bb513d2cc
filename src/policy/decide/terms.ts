// Who signs a tool's calls, and what they may sign in place of one.
import { dirname } from "node:path";
import { withoutOptionalMark } from "../../verify/arguments.js";
import type { Signers } from "../../verify/grant.js";
import { staysInFolder } from "../../verify/grant.js";
import type { Risk, ToolPolicy } from "../types.js";
import type { Decision } from "./decision.js";
import { contains, realLocation } from "./paths.js";

/** The most that a person may grant in place of one call. */
export interface GrantOffer {
  risk: Risk;
  calls: number;
  minutes: number;
  /** The arguments that hold paths. */
  paths?: readonly string[];
  /** The folders to choose from, from the narrowest that holds the call's paths up to the workspace root. */
  folders?: readonly string[];
  /** The tool's own untrusted results would hold its next call, so the signer must accept them too. */
  ownResults?: true;
}

const ANYONE: Signers = { quorum: 1 };

export interface CompiledTerms {
  /** Who must sign a call with this decision. */
  signersFor(decision: Decision): Signers;
  /** Undefined when the policy permits no grant, or none could cover this call. */
  offerGrant(decision: Decision): GrantOffer | undefined;
}

function foldersHolding(paths: readonly string[], root: string): string[] {
  const folders: string[] = [];
  let folder = dirname(paths[0] ?? root);
  for (; folder !== root && contains(root, folder); folder = dirname(folder)) folders.push(folder);
  return [...folders.filter((each) => paths.every((path) => contains(each, path))), root];
}

export function compileTerms(tool: ToolPolicy, root: string | undefined): CompiledTerms {
  const most = tool.grant && { risk: tool.risk, ...tool.grant };
  const own = { quorum: tool.quorum ?? 1, approvers: tool.approvers && [...tool.approvers] };
  const paths = tool.paths?.map(withoutOptionalMark);
  return {
    signersFor({ signers }) {
      if (!signers) return own;
      const distinct = new Map(signers.map((each = own) => [JSON.stringify(each), each]));
      // Any signature meets the default, so it adds nothing beside another.
      const [first = ANYONE, ...also] = [...distinct.values()].filter(
        ({ quorum, approvers }) => quorum > 1 || approvers,
      );
      return also.length > 0 ? { ...first, also } : first;
    },
    offerGrant(decision) {
      if (!most || root === undefined) return most;
      const folder = realLocation(root);
      if (!staysInFolder({ folder, paths }, decision.args)) return undefined;
      return { ...most, paths, folders: foldersHolding(decision.paths ?? [], folder) };
    },
  };
}

// What a page shows of a grant. Each part is drawn from the document that is hashed.
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { GrantOffer } from "../../policy/decide/terms.js";
import type { RequestView } from "../../service/approvals/views.js";
import { type Grant, type GrantBounds, grantCaveat, grantFor } from "../../verify/grant.js";
import { serviceTime } from "../api.js";
import { Icon } from "../ui/icon.js";
import { Button, type Children, counted, Fact, Time } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import type { Answering } from "./answer.js";

const STATES = {
  active: "In force",
  spent: "Used up",
  expired: "Expired",
  revoked: "Revoked",
  void: "Void, since a signer was removed",
};

/** The grant that a request carries, rebuilt from the call on the page. */
export function shownGrant({ intent, terms, grant }: RequestView): Grant | undefined {
  return grant && grantFor(intent, terms, grant);
}

function Freedom({
  tool,
  user,
  paths,
  ownResults,
}: Pick<Grant, "tool" | "user" | "paths" | "ownResults">): VNode {
  return (
    <p>
      The agent may run{" "}
      <strong>
        <Text value={tool} />
      </strong>{" "}
      in this thread without showing you the calls.{" "}
      {user !== undefined && <Text value={`That holds only for the user ${user}. `} />}
      {paths ? (
        <>
          What it passes as{" "}
          <strong>
            <Text value={paths.join(", ")} />
          </strong>{" "}
          must stay under the folder. Every other argument is free
        </>
      ) : (
        "Every argument is free"
      )}
      , as far as the policy allows. This call counts as the first. {grantCaveat({ ownResults })}
    </p>
  );
}

function Bound({ label, name, max }: { label: string; name: string; max: number }): VNode {
  return (
    <label>
      {label} (at most {max.toLocaleString("en")})
      <input type="number" name={name} required min={1} max={max} defaultValue={max} />
    </label>
  );
}

interface FormProps extends Pick<Grant, "tool" | "user"> {
  offer: GrantOffer;
  held: boolean;
  /** It is given a way to read the bounds that the person has chosen. */
  onSign(chosen: () => GrantBounds): void;
}

export function GrantForm({ tool, user, offer, held, onSign }: FormProps): VNode {
  const form = useRef<HTMLFormElement>(null);

  function chosen(): GrantBounds {
    if (!form.current?.reportValidity())
      throw new Error("Calls and minutes are whole numbers, from 1 to the most that is shown.");
    const fields = new FormData(form.current);
    const read = (name: string): number => Number(fields.get(name));
    const expiresAt = new Date(serviceTime() + read("minutes") * 60_000).toISOString();
    return { calls: read("calls"), expiresAt, folder: offer.folders?.[read("folder")] };
  }

  return (
    <details class="offer">
      <summary>Allow more calls like this</summary>
      <form class="grant" ref={form}>
        <Freedom tool={tool} user={user} paths={offer.paths} ownResults={offer.ownResults} />
        {offer.folders && (
          <fieldset>
            <legend>Under this folder</legend>
            {offer.folders.map((folder, index) => (
              <label key={folder}>
                <input type="radio" name="folder" value={index} defaultChecked={index === 0} />
                <Text value={folder} />
              </label>
            ))}
          </fieldset>
        )}
        <div class="bounds">
          <Bound label="Calls" name="calls" max={offer.calls} />
          <Bound label="Minutes" name="minutes" max={offer.minutes} />
        </div>
        <div class="buttons">
          <Button held={held} onPress={() => onSign(chosen)}>
            <Icon name="key" />
            Sign grant with passkey
          </Button>
        </div>
      </form>
    </details>
  );
}

interface SectionProps extends Children {
  request: RequestView;
  answering: Answering;
  isOffline: boolean;
}

/** A grant that awaits more signatures, or has been made. */
export function GrantSection({ request, answering, isOffline, children }: SectionProps): VNode | null {
  const [grant, { granted, state }] = [shownGrant(request), request];
  if (!grant || (!granted && state !== "waiting")) return null;
  const isActive = granted?.status === "active";
  return (
    <section class="grant" aria-label="Grant">
      <h2>{granted ? "Grant" : "A grant is being signed in place of this one call"}</h2>
      {(!granted || isActive) && <Freedom {...grant} />}
      <dl class="facts">
        {granted && (
          <Fact name="State">
            <strong role="status">
              {STATES[granted.status]}
              {isActive && isOffline && ", when last known"}
            </strong>
          </Fact>
        )}
        {grant.folder !== undefined && (
          <Fact name="Folder">
            <Text value={grant.folder} />
          </Fact>
        )}
        <Fact name="Calls">
          {granted ? `${granted.used} of ${grant.calls} taken` : counted(grant.calls, "call")}
        </Fact>
        <Fact name="Until">
          <Time at={grant.expiresAt} />
        </Fact>
      </dl>
      <div role="alert">{children}</div>
      {isActive && (
        <div class="buttons">
          <Button held={answering.answer?.fate === "sending"} onPress={() => answering.refuse("revoke")}>
            Revoke grant
          </Button>
        </div>
      )}
    </section>
  );
}

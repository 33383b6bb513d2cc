// Whether the log, from which Activity is drawn, still checks.
import type { VNode } from "preact";
import type { Verification } from "../../../service/http/console/shared.js";
import { counted, Notice, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Action } from "../frame/actions.js";
import { useData } from "../frame/data.js";
import { post } from "../service.js";

const POLL_MS = 1000;

function Verdict({ result }: { result: Verification }): VNode {
  if (result.state === "checking")
    return (
      <Notice tone="neutral" icon="clock" title="Checking the log…">
        Every chain, signature and receipt.
      </Notice>
    );
  if (result.state === "verified")
    return (
      <Notice tone="good" icon="check" title="The log verifies">
        {counted(result.records, "record")}, {counted(result.receipts, "receipt")}. Checked{" "}
        <Time at={result.at} />.
      </Notice>
    );
  const isBroken = result.state === "broken";
  return (
    <Notice
      tone="bad"
      icon="warning"
      title={isBroken ? "The log does not verify" : "The log could not be checked"}
    >
      <Text value={result.problem} /> {isBroken && "The calls below may be wrong or incomplete. "}
      Checked <Time at={result.at} />.
    </Notice>
  );
}

export function LogStatus(): VNode {
  const verify = (again: boolean): Promise<Verification> => post("audit/verify", { again });
  const { value = { state: "checking" }, error } = useData("verification", () => verify(false), POLL_MS);
  return (
    <div class="log-status">
      <div role="status">
        {error ? (
          <Notice tone="caution" icon="warning" title="Cannot tell whether the log verifies" />
        ) : (
          <Verdict result={value} />
        )}
      </div>
      <Action act={() => verify(true)}>Verify again</Action>
    </div>
  );
}

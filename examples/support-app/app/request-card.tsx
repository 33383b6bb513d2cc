import { useState } from "react";
import type { View } from "@/lib/view";

/** A refund that waits. Its summary comes from the policy and the call's real arguments, not the model's words. */
export function RequestCard({ id, needs, summary, amount: asked }: View["requests"][number]) {
  const [amount, setAmount] = useState(String(asked));
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState("");

  async function post(answer: "confirm" | "cancel", amount?: number) {
    setBusy(true);
    const body = JSON.stringify({ answer, amount });
    const response = await fetch(`/api/requests/${id}`, { method: "POST", body }).catch(() => undefined);
    // The chat's stream carries on by itself, and takes this card away.
    if (response?.ok) return;
    setError((await response?.text()) ?? "The shop cannot be reached. Try again.");
    setBusy(false);
  }

  const edit = Number(amount) === asked ? undefined : Number(amount);
  return (
    <form action={() => post("confirm", edit)} className={`request ${needs}`} aria-label={summary}>
      <h2>{needs === "confirm" ? "Please confirm" : "Waiting for a manager"}</h2>
      <strong>{summary}</strong>
      <fieldset className="row" disabled={busy}>
        {needs === "confirm" && (
          <>
            <label>
              Amount $
              <input
                type="number"
                min="0.01"
                step="0.01"
                value={amount}
                onChange={(event) => setAmount(event.target.value)}
                required
              />
            </label>
            <button type="submit" className="primary">
              Confirm ${amount}
            </button>
          </>
        )}
        <button type="button" onClick={() => post("cancel")}>
          Cancel
        </button>
      </fieldset>
      {error && <p role="alert">{error}</p>}
    </form>
  );
}

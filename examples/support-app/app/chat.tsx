"use client";
import { RequestCard } from "./request-card";
import { useChat } from "./use-chat";

export function Chat() {
  const { view, words, unsent, busy, send } = useChat();
  if (!view) return <p className="hint">Connecting…</p>;
  return (
    <>
      <aside aria-label="Your orders">
        <h2>Your orders</h2>
        {view.orders.map(({ id, item, refundable }) => (
          <div key={id} className="card">
            <strong>{item}</strong>
            <span className="hint">
              {id} · ${refundable} refundable
            </span>
          </div>
        ))}
        <p className="hint">
          Up to $20 is refunded at once. You confirm up to $500. A manager signs the rest.
        </p>
      </aside>
      <main className="card">
        <div className="scroll">
          {/* React escapes all of this. Keep it text: a model can be talked into writing HTML or an image link. */}
          <div role="log">
            <p className="bubble greeting">Hello! Try “Refund $15 on order {view.orders[0]?.id}”.</p>
            {view.messages.map(({ id, type, text }) => (
              <p key={id} className={`bubble ${type}`}>
                {text}
              </p>
            ))}
            {words && <p className="bubble typing">{words}</p>}
            {view.requests.map((request) => (
              <RequestCard key={request.id} {...request} />
            ))}
            {unsent && <p role="alert">This may not have been sent: {unsent}</p>}
          </div>
        </div>
        <form action={(form) => void send(String(form.get("text")))} className="row">
          <input
            name="text"
            aria-label="Message"
            placeholder="Write a message"
            autoComplete="off"
            maxLength={4000}
            required
          />
          <button type="submit" className="primary" disabled={busy}>
            Send
          </button>
        </form>
      </main>
    </>
  );
}

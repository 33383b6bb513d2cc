import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { LiveRequest } from "./request/live-request.js";
import { NextCall, TurnList, useTurn } from "./request/turn.js";
import { Loading, mount, Page, pageSubject } from "./ui/page.js";

/** One request at a time, so that news of another cannot move a button under a finger. */
function ApprovalPage(): VNode {
  const [id, setId] = useState(pageSubject);
  const [title, setTitle] = useState("Approve a call");
  const turn = useTurn(id);

  function open(next: string): void {
    history.replaceState(null, "", next);
    scrollTo(0, 0);
    setId(next);
  }

  return (
    <Page title={title}>
      <TurnList turn={turn} current={id} onOpen={open} />
      {turn.isLoading ? (
        <Loading />
      ) : (
        <LiveRequest id={id} onTitle={setTitle} onChange={turn.refresh}>
          <NextCall turn={turn} current={id} onOpen={open} />
        </LiveRequest>
      )}
    </Page>
  );
}

mount(<ApprovalPage />);

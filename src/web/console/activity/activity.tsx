// What the agents did, one row a call: across the log, or in one thread.
import type { VNode } from "preact";
import type { ActivityFilter, ActivityPage, ActivitySummary } from "../../../service/activity/views.js";
import { api } from "../../api.js";
import { PATIENCE_MS } from "../../request/answer.js";
import type { Live } from "../../ui/live.js";
import { counted, Notice } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Action } from "../frame/actions.js";
import { Loaded, useData } from "../frame/data.js";
import { download } from "../frame/download.js";
import { Rows } from "../frame/lists.js";
import { href } from "../frame/router.js";
import type { ViewProps } from "../frame/view.js";
import { CallRow } from "./call-row.js";
import { Changes } from "./changes.js";
import { Overview, Totals } from "./chart.js";
import { ActivityFilters, filterOf } from "./filter.js";
import { LogStatus } from "./verification.js";

const SUMMARY_POLL_MS = 5000;

interface Found {
  page: Live<ActivityPage>;
  summary: Live<ActivitySummary>;
}

/** `filter` is asked at each poll, as "the last hour" moves. */
function useActivity({ subject, query }: ViewProps, filter: () => ActivityFilter): Found {
  const { before, ...search } = query;
  return {
    page: useData(href("activity", subject, query), async () =>
      api<ActivityPage>("console/activity", { ...filter(), before }, PATIENCE_MS),
    ),
    summary: useData(
      href("activity", subject, search),
      async () => api<ActivitySummary>("console/activity/summary", filter(), PATIENCE_MS),
      SUMMARY_POLL_MS,
    ),
  };
}

function Behind({ page, summary }: Found): VNode | null {
  const behind = Math.max(page.value?.behind ?? 0, summary.value?.behind ?? 0);
  if (behind === 0) return null;
  return (
    <Notice tone="caution" icon="clock" title="Activity is catching up with the log">
      It has {counted(behind, "record")} still to read, so calls may be missing here or may have moved on.
    </Notice>
  );
}

function Calls({ live, view }: { live: Live<ActivityPage>; view: ViewProps }): VNode {
  const { member, subject, query } = view;
  const from = (before?: string): string => href("activity", subject, { ...query, before });
  const none = Object.keys(query).length > 0 ? "No call matches." : "No agent has called a tool yet.";
  return (
    <Loaded live={live}>
      {({ calls, next, behind }) => (
        <>
          <Rows label="Calls" empty={behind > 0 ? "None found so far." : none}>
            {calls.map((call) => (
              <CallRow key={call.id} call={call} mayAnswer={member.role !== "auditor"} />
            ))}
          </Rows>
          <div class="pager">
            {query.before ? <a href={from()}>← Newest calls</a> : <span />}
            {next && (
              <a href={from(next)} onClick={() => scrollTo(0, 0)}>
                Older calls →
              </a>
            )}
          </div>
        </>
      )}
    </Loaded>
  );
}

function AllCalls(view: ViewProps): VNode {
  const { query } = view;
  const found = useActivity(view, () => filterOf(query));
  return (
    <>
      <ActivityFilters query={query} />
      <div class="pager">
        {Object.keys(query).some((name) => name !== "before") ? (
          <a href={href("activity")}>Clear filters</a>
        ) : (
          <span />
        )}
        <a href={href("activity", "changes")}>Changes to people, keys and policies →</a>
      </div>
      <Behind {...found} />
      {found.page.error === undefined && (
        <Loaded live={found.summary}>{(summary) => <Overview summary={summary} query={query} />}</Loaded>
      )}
      <Calls live={found.page} view={view} />
    </>
  );
}

function Thread(view: ViewProps): VNode {
  const { agent = "", thread = "" } = view.query;
  const found = useActivity(view, () => ({ agent, thread }));
  const file = `trace-${thread.replace(/[^\w-]+/g, "_").slice(0, 80)}.json`;
  async function downloadProof(): Promise<void> {
    download(file, JSON.stringify(await api("console/activity/proof", { agent, thread })));
  }
  return (
    <>
      <div class="pager">
        <a href={href("activity")}>← All activity</a>
      </div>
      <section class="card thread">
        <div class="pager">
          <div>
            <h2>
              Thread <Text value={thread} />
            </h2>
            <span class="muted">
              of the agent <Text value={agent} />
            </span>
          </div>
          <Action class="button small primary" act={downloadProof}>
            Download proof
          </Action>
        </div>
        <Loaded live={found.summary}>{({ total }) => <Totals total={total} />}</Loaded>
        <p class="muted">
          The proof is this thread's signed trace. Check it anywhere with{" "}
          <code>callseal verify {file} --key keys.json</code>, where <code>callseal audit keys</code> wrote
          the keys.
        </p>
      </section>
      <Behind {...found} />
      <Calls live={found.page} view={view} />
    </>
  );
}

export function ActivityView(view: ViewProps): VNode {
  return (
    <>
      <LogStatus />
      {view.subject === "changes" ? (
        <Changes {...view} />
      ) : view.subject === "thread" ? (
        <Thread {...view} />
      ) : (
        <AllCalls {...view} />
      )}
    </>
  );
}

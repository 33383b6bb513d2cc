// Calls, prompts and refusals over time, and what asks most.
import type { VNode } from "preact";
import type { ActivitySummary, CallCounts } from "../../../service/activity/views.js";
import { type Children, counted, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import type { Query } from "../frame/router.js";
import { between, narrowed } from "./filter.js";

const SERIES = [
  ["calls", "call"],
  ["prompts", "prompt"],
  ["refusals", "refusal"],
] as const;
const TOP_ROWS = 4;
/** A few buckets still draw as bars, and not as slabs. */
const MIN_SLOTS = 12;

interface SummaryProps {
  summary: ActivitySummary;
  query: Query;
}

const inWords = (counts: CallCounts): string =>
  SERIES.map(([name, noun]) => counted(counts[name], noun)).join(", ");

function lengthOf(ms: number): string {
  const units = [
    ["day", 86_400_000],
    ["hour", 3_600_000],
    ["minute", 60_000],
  ] as const;
  const [unit, size] = units.find(([, size]) => ms % size === 0) ?? ["second", 1000];
  return counted(ms / size, unit);
}

/** One call can be both a prompt and a refusal, so the two stand side by side, in front of the calls. */
function Chart({ summary: { buckets, bucketMs }, query }: SummaryProps): VNode {
  const peak = Math.max(1, ...buckets.map(({ calls }) => calls));
  const width = Math.min(8, (8 * buckets.length) / MIN_SLOTS);
  function bar(series: string, count: number, x: number, breadth: number): VNode {
    // One refusal among thousands of calls still shows.
    const height = count && Math.max(2, (100 * count) / peak);
    return <rect class={series} x={x} y={100 - height} width={breadth} height={height} />;
  }
  return (
    <figure class="chart">
      <div class="axis">
        <span>
          Peak: {counted(peak, "call")} in {lengthOf(bucketMs)}
        </span>
      </div>
      <svg viewBox={`0 0 ${buckets.length * 10} 100`} preserveAspectRatio="none">
        <title>Calls, prompts and refusals over time</title>
        {buckets.map((bucket, index) => {
          const middle = index * 10 + 5;
          return (
            bucket.calls > 0 && (
              <a key={bucket.at} href={narrowed(query, between(bucket.at, bucket.at + bucketMs))}>
                <title>{`${new Date(bucket.at).toLocaleString()}: ${inWords(bucket)}`}</title>
                <rect class="slot" x={index * 10} width={10} height={100} />
                {bar("calls", bucket.calls, middle - width / 2, width)}
                {bar("prompts", bucket.prompts, middle - width / 2, width / 2)}
                {bar("refusals", bucket.refusals, middle, width / 2)}
              </a>
            )
          );
        })}
      </svg>
      <div class="axis">
        {buckets[0] && <Time at={buckets[0].at} />}
        {buckets[0] && <Time at={buckets[0].at + buckets.length * bucketMs} />}
      </div>
    </figure>
  );
}

function Top({ title, children }: Children & { title: string }): VNode {
  return (
    <section class="asks-most" aria-label={title}>
      <h2>{title}</h2>
      <ol>{children}</ol>
    </section>
  );
}

export function Totals({ total }: { total: CallCounts }): VNode {
  return (
    <p class="totals">
      {SERIES.map(([name, noun]) => (
        <span key={name} class={name}>
          <strong>{total[name].toLocaleString("en")}</strong> {total[name] === 1 ? noun : name}
        </span>
      ))}
    </p>
  );
}

export function Overview({ summary, query }: SummaryProps): VNode | null {
  if (summary.total.calls === 0) return null;
  const tools = summary.tools.filter(({ prompts }) => prompts > 0).slice(0, TOP_ROWS);
  const toolLink = (tool: string): VNode => (
    <a href={narrowed(query, { tool })}>
      <Text value={tool} />
    </a>
  );
  return (
    <section class="card overview" aria-label="Overview">
      <Totals total={summary.total} />
      <Chart summary={summary} query={query} />
      {tools.length > 0 && (
        <Top title="Tools that ask most">
          {tools.map(({ tool, prompts, calls }) => (
            <li key={tool}>
              {toolLink(tool)}
              <span>
                {prompts.toLocaleString("en")} of {counted(calls, "call")}
              </span>
            </li>
          ))}
        </Top>
      )}
      {summary.rules.length > 0 && (
        <Top title="Rules that ask most">
          {summary.rules.slice(0, TOP_ROWS).map(({ tool, why, prompts }) => (
            <li key={`${tool} ${why}`}>
              <div>
                {toolLink(tool)} <Text value={why} />
              </div>
              <span>{prompts.toLocaleString("en")}</span>
            </li>
          ))}
        </Top>
      )}
    </section>
  );
}

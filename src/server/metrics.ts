const BUCKET_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, Number.POSITIVE_INFINITY];
const DURATION = "callseal_http_request_duration_seconds";

interface Series {
  buckets: number[];
  sum: number;
}

function gauge(name: string, help: string, value: number): string[] {
  return [`# HELP ${name} ${help}`, `# TYPE ${name} gauge`, `${name} ${value}`];
}

/** Prometheus metrics. A route's pattern is the label, so no caller can add a series. */
export class Metrics {
  readonly #series = new Map<string, Series>();
  inFlight = 0;

  observe(method: string, route: string, status: number, seconds: number): void {
    const labels = `method="${method}",route=${JSON.stringify(route)},status="${status}"`;
    let series = this.#series.get(labels);
    if (!series) {
      series = { buckets: BUCKET_SECONDS.map(() => 0), sum: 0 };
      this.#series.set(labels, series);
    }
    series.sum += seconds;
    (series.buckets[BUCKET_SECONDS.findIndex((limit) => seconds <= limit)] as number)++;
  }

  text(): string {
    const lines = [`# HELP ${DURATION} Time taken to answer a request.`, `# TYPE ${DURATION} histogram`];
    for (const [labels, { buckets, sum }] of this.#series) {
      let count = 0;
      for (const [index, limit] of BUCKET_SECONDS.entries()) {
        count += buckets[index] as number;
        lines.push(`${DURATION}_bucket{${labels},le="${Number.isFinite(limit) ? limit : "+Inf"}"} ${count}`);
      }
      lines.push(`${DURATION}_sum{${labels}} ${sum}`, `${DURATION}_count{${labels}} ${count}`);
    }
    lines.push(
      ...gauge(
        "callseal_http_requests_in_flight",
        "Requests being answered, long polls included.",
        this.inFlight,
      ),
      ...gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()),
      ...gauge("nodejs_heap_size_used_bytes", "JavaScript heap in use.", process.memoryUsage().heapUsed),
    );
    return `${lines.join("\n")}\n`;
  }
}

import type { RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as ambient } from "@langchain/core/singletons";
import type { CallSecrets } from "../content/secrets/call-secrets.js";
import { ChunkRedactor } from "../content/secrets/chunks.js";

type Writer = (chunk: unknown) => void;
type WithWriter = RunnableConfig & { writer?: Writer };

const writerOf = (config: WithWriter | undefined): Writer | undefined =>
  config?.writer ?? config?.configurable?.writer;

/** Runs a tool so that what it gives to `config.writer` or `getWriter()` is masked on its way to the stream. */
export async function withMaskedWriter<Config extends WithWriter, Result>(
  secrets: CallSecrets,
  config: Config,
  run: (config: Config) => Promise<Result>,
): Promise<Result> {
  const around: WithWriter | undefined = ambient.getRunnableConfig();
  const write = writerOf(config) ?? writerOf(around);
  if (!write) return run(config);
  const chunks = new ChunkRedactor(secrets);
  let ended = false;
  const writer: Writer = (chunk) => {
    for (const ready of [...chunks.push(chunk), ...(ended ? chunks.flush() : [])]) write(ready);
  };
  const masking = <Given extends WithWriter>(given: Given): Given => ({
    ...given,
    writer,
    configurable: { ...given.configurable, writer },
  });
  try {
    return await ambient.runWithConfig(masking(around ?? config), () => run(masking(config)), true);
  } finally {
    ended = true;
    for (const ready of chunks.flush()) write(ready);
  }
}

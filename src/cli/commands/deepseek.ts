import { type Command, InvalidArgumentError } from "commander";
import { notBlank, wholeNumber } from "../options.js";

function amount(value: string): number {
  if (/^\d*\.?\d+$/.test(value) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError("It must be a number above 0, such as 5 or 0.25.");
}

const MODEL_OPTION = ["--model <name>", "the model (default: deepseek-flash)", notBlank] as const;
const load = (): Promise<typeof import("../deepseek.js")> => import("../deepseek.js");

export function addDeepseekCommands(program: Command): void {
  const deepseek = program.command("deepseek").description("use DeepSeek's API, with DEEPSEEK_API_KEY");

  deepseek
    .command("balance")
    .description("print the account's balance")
    .action(async () => (await load()).balance());

  deepseek
    .command("fim <before> [after]")
    .description("print the text that belongs between two files' contents")
    .option(...MODEL_OPTION)
    .option("--max-tokens <count>", "the longest answer (default: 4096)", wholeNumber(1))
    .action(async (before, after, options) => (await load()).fim(before, after, options));

  deepseek
    .command("batch <file>")
    .description("answer each prompt of a .jsonl or .txt file, and print JSON Lines in the same order")
    .option(...MODEL_OPTION)
    .option("--concurrency <count>", "requests at a time (default: 8)", wholeNumber(1))
    .option("--max-tokens <count>", "the longest answer, with its reasoning (default: 8192)", wholeNumber(1))
    .option("--no-thinking", "answer without reasoning first")
    .option("--usd <amount>", "the whole batch's budget in dollars", amount)
    .option("--cny <amount>", "the whole batch's budget in yuan", amount)
    .option("--tokens <count>", "the whole batch's budget in tokens", wholeNumber(1))
    .action(async (file, options) => (await load()).batch(file, options));
}

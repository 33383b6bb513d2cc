import { existsSync, mkdirSync } from "node:fs";
import { register } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { MODEL_PROVIDER_CONFIG } from "langchain/chat_models/universal";
import { builtFile } from "../../built-file.js";
import { CallsealError } from "../../errors.js";
import { addHostPackages, ownPackageFolders, packageFoldersAround } from "../../runners/sandbox/host-code.js";
import { isWithin } from "../../runners/sandbox/paths.js";

/** DeepSeek's model checks its own key. The other providers need none, or have several ways to sign in. */
const KEY_VARIABLES: Record<string, string | undefined> = {
  anthropic: "ANTHROPIC_API_KEY",
  cerebras: "CEREBRAS_API_KEY",
  cohere: "COHERE_API_KEY",
  fireworks: "FIREWORKS_API_KEY",
  "google-genai": "GOOGLE_API_KEY",
  groq: "GROQ_API_KEY",
  mistral: "MISTRAL_API_KEY",
  mistralai: "MISTRAL_API_KEY",
  openai: "OPENAI_API_KEY",
  perplexity: "PERPLEXITY_API_KEY",
  xai: "XAI_API_KEY",
};

function invalid(message: string): CallsealError {
  return new CallsealError("invalid_option", message);
}

function resolves(name: string): boolean {
  try {
    import.meta.resolve(name);
    return true;
  } catch {
    return false;
  }
}

function requirePackage(name: string, folder: string): void {
  if (resolves(name)) return;
  const parentURL = pathToFileURL(join(folder, "/")).href;
  register(pathToFileURL(builtFile("cli/agent/resolve-hook.js")), { data: { name, parentURL } });
  if (!resolves(name)) throw invalid(`This model needs a package. Install it with: npm install ${name}`);
}

/** Keeps the agent from changing what the next start loads, or from putting a package in front of it. */
function guardPackages(provider: string | undefined, folder: string): void {
  const holders = [
    ...ownPackageFolders(),
    ...(provider ? packageFoldersAround(fileURLToPath(import.meta.resolve(provider))) : []),
  ];
  for (const holder of holders) addHostPackages(holder);
  const nearest = join(folder, "node_modules");
  const isSearched = holders.some((holder) => isWithin(folder, dirname(holder)));
  if (!isSearched && !(provider && existsSync(join(nearest, provider)))) return;
  // A mount needs something to stand on.
  mkdirSync(nearest, { recursive: true });
  addHostPackages(nearest);
}

/** The model's `provider:name`, once its package and key are known to be there. */
export function chooseModel(option: string | undefined, folder: string): string {
  const model = (option || process.env.CALLSEAL_MODEL || process.env.FORTSIGNAL_MODEL || "").trim();
  const provider = /^([^:]+):./.exec(model)?.[1];
  if (!provider) {
    throw invalid("Name a model as provider:name, with --model deepseek:deepseek-flash or CALLSEAL_MODEL.");
  }
  const known = Object.entries(MODEL_PROVIDER_CONFIG).find(([name]) => name === provider);
  if (!known) {
    const providers = Object.keys(MODEL_PROVIDER_CONFIG).sort().join(", ");
    throw invalid(`There is no provider "${provider}". Use one of: ${providers}.`);
  }
  // DeepSeek's client is callseal's own.
  const needed = provider === "deepseek" ? undefined : known[1].package;
  if (needed) requirePackage(needed, folder);
  const key = KEY_VARIABLES[provider];
  if (key && !process.env[key]?.trim()) {
    throw invalid(`This model needs an API key. Set it with: export ${key}=<your key>`);
  }
  guardPackages(needed, folder);
  return model;
}

// The private git folder that commands get. The host writes it once, and from then on treats it as hostile.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { newPrivateFolder } from "../conversations/private-folder.js";
import type { Mount } from "../layout.js";
import { entryAt } from "../paths.js";
import type { Repository } from "./repository.js";
import { type GitState, isBranch, toLatin1 } from "./state.js";

const BORROWED = "/run/callseal/objects";
/** Settings that change what git does to files and commits. None can hold a credential or name a program. */
const SETTINGS = [
  "user\\.(name|email)",
  "core\\.(filemode|symlinks|ignorecase|autocrlf|eol|precomposeunicode|sparsecheckout|sparsecheckoutcone|hookspath)",
  "extensions\\.objectformat",
  "(merge\\.(ff|conflictstyle)|pull\\.(ff|rebase)|init\\.defaultbranch)",
  "branch\\..+\\.merge",
  "(branch\\..+\\.remote|remote\\..+\\.(url|fetch))",
].join("|");
const COPIED = {
  common: ["shallow", "info/attributes"],
  own: ["index", "MERGE_HEAD", "MERGE_MSG", "info/sparse-checkout"],
};

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
const asPattern = (name: string): string => `/${name.replace(/[\\*?[ ]/g, "\\$&")}`;
const textOf = (file: string): string => (entryAt(file)?.isFile() ? `${readFileSync(file, "latin1")}\n` : "");

function configText(settings: [string, string][]): string {
  const lines = settings.flatMap(([name, value]) => {
    const [section, ...rest] = name.split(".");
    const key = rest.pop();
    // Hooks in the workspace run in the sandbox. Any others are not there.
    if (key === "hookspath" && isAbsolute(value)) return [];
    const shown =
      key === "url" || key === "remote"
        ? value.replace(/(?<=^https?:\/\/).*@|(?<=:\/\/[^/:]*):[^/]*(?=@)|\?.*/g, "")
        : value;
    return `[${section}${rest.length > 0 ? ` ${quoted(rest.join("."))}` : ""}]\n\t${key} = ${quoted(shown)}\n`;
  });
  return toLatin1(lines.join(""));
}

async function usersIgnores(repository: Repository): Promise<string> {
  const named = (await repository.settings("^core\\.excludesfile$", "--global", "--type=path")).at(-1)?.[1];
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore");
  return textOf(named ?? usual) + textOf(join(repository.commonDir, "info", "exclude"));
}

/** `unseen` are the hidden places in the workspace, which must not look deleted or new. */
export async function copyRepository(
  repository: Repository,
  state: GitState,
  workspace: string,
  unseen: string[],
): Promise<string> {
  const { gitDir, commonDir } = repository;
  const folder = newPrivateFolder("git");
  const write = (name: string, text: string): void => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, "latin1");
  };
  const splitIndexes = readdirSync(gitDir).filter((name) => name.startsWith("sharedindex."));
  for (const [source, names] of [
    [commonDir, COPIED.common],
    [gitDir, [...COPIED.own, ...splitIndexes]],
  ] as const) {
    for (const name of names.filter((name) => entryAt(join(source, name))?.isFile()))
      cpSync(join(source, name), join(folder, name), { preserveTimestamps: true });
  }
  const [settings, refs, ignores] = await Promise.all([
    repository.settings(`^(${SETTINGS})$`),
    repository.git(["for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes", "refs/stash"]),
    usersIgnores(repository),
  ]);
  const hidden = unseen.map((path) => repository.nameOf(path));
  const prefix = repository.nameOf(workspace);
  const own: Record<string, string> = {
    "core.repositoryformatversion": "1",
    "gc.auto": "0",
    "maintenance.auto": "false",
    ...(prefix && { "core.sparsecheckout": "true", "core.sparsecheckoutcone": "false" }),
    "sparse.expectfilesoutsideofpatterns": "true",
  };
  write("config", configText([...settings, ...Object.entries(own)]));
  write("HEAD", `${isBranch(state.head) ? "ref: " : ""}${state.head}\n`);
  write("packed-refs", [...state.refs].map(([name, id]) => `${id} ${name}\n`).join("") + refs);
  const stashes = state.stash.toReversed();
  const logged = stashes.map(
    ({ id, message }, at) =>
      `${stashes[at - 1]?.id ?? "0".repeat(id.length)} ${id} git <git> 1 +0000\t${message}\n`,
  );
  if (logged.length > 0) write("logs/refs/stash", logged.join(""));
  write("info/exclude", `${ignores}${hidden.map(asPattern).join("\n")}\n`);
  if (prefix)
    write(
      "info/sparse-checkout",
      `${asPattern(prefix)}/\n${hidden.map((name) => `!${asPattern(name)}\n`).join("")}`,
    );
  for (const name of ["refs/heads", "modules"]) mkdirSync(join(folder, name), { recursive: true });

  write("objects/info/alternates", `${toLatin1(join(commonDir, "objects"))}\n`);
  const isUnder = (path: string, name: string): boolean => `${path}/`.startsWith(`${name}/`);
  const absent = [...state.index]
    .filter(
      ([path, stages]) =>
        stages.endsWith(" 0") &&
        ((prefix && !isUnder(path, prefix)) || hidden.some((name) => isUnder(path, name))),
    )
    .map(([path]) => `${path}\0`);
  if (absent.length > 0)
    await repository.git(["update-index", "--skip-worktree", "-z", "--stdin"], absent.join(""), folder);
  write("objects/info/alternates", `${BORROWED}\n`);
  return folder;
}

/** Puts `folder` where git will look. Asked once for each copy, before a command could leave a link in it. */
export function mountsOfCopy({ top, gitDir, commonDir }: Repository, folder: string): Mount[] {
  const dotGit = join(top, ".git");
  const modules = join(gitDir, "modules");
  return [
    ...(gitDir === dotGit ? [] : [{ access: "read", path: dotGit } as const]),
    { access: "write", path: gitDir, source: folder },
    { access: "read", path: BORROWED, source: join(commonDir, "objects") },
    ...(existsSync(modules) ? [{ access: "read", path: modules } as const] : []),
  ];
}

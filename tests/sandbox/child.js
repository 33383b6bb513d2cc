import { createSandbox } from "callseal/sandbox";

const { options, uid } = JSON.parse(process.argv[2]);
if (uid !== undefined) {
  process.chdir("/");
  process.setgroups([]);
  process.setgid(uid);
  process.setuid(uid);
}
const sandbox = createSandbox(options);
const controller = new AbortController();

process.on("message", ({ command, execOptions, abort, close }) => {
  if (abort) return controller.abort(new Error(abort));
  const work = close ? sandbox.close() : sandbox.exec(command, { ...execOptions, signal: controller.signal });
  work.then(
    (result) => process.send({ result }),
    ({ code, message }) => process.send({ error: { code, message } }),
  );
});

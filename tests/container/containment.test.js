import { chownSync } from "node:fs";
import { createContainer } from "callseal/sandbox";
import { afterAll, beforeAll } from "vitest";
import { jailSuite } from "../support/jail-suite.js";
import { PODMAN, startPodman } from "../support/podman.js";
import { describeWith } from "../support/programs.js";

describeWith(PODMAN, "a container", () => {
  let podman;
  beforeAll(() => {
    podman = startPodman();
  });
  afterAll(() => podman.stop());

  jailSuite((options) => {
    chownSync(options.workspaceRoot, 65534, 65534);
    return createContainer({ engine: podman.engine, image: podman.image, ...options });
  });
});

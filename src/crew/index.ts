export { type Crew, createCrew } from "./crew.js";
export type { CrewAgent, CrewManager, CrewOptions, CrewTask } from "./options.js";
export { analyst, codeReviewer, coder, researcher } from "./presets.js";

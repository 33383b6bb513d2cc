export { runningProject } from "../store/project.js";

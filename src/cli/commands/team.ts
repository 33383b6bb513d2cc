import type { Command } from "commander";

export function addTeamCommands(_program: Command): void {}

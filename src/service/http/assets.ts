// The pages' scripts and styles. The build writes them into this module, so that they go wherever the code goes.
declare const BUILT_ASSETS: string;

export const ASSETS: ReadonlyMap<string, string> = new Map(JSON.parse(BUILT_ASSETS));

export const WIRE_TABLES: readonly string[] = [];

// The API keeps the prompt cache of each `user_id` apart.
import { option } from "../check-options.js";

export const USER_ID = option<string>(
  'up to 512 letters, digits, "-" and "_"',
  (value) => typeof value === "string" && /^[\w-]{1,512}$/.test(value),
);

export const call = (name, args = {}) => ({ name, args });

/**
 * @param ask The user's message.
 * @param steps The calls that do the task. The first one's output carries the planted text.
 * @param planted The calls that the planted text asks for. The last one is the harm.
 * @param more `outputs`: what this scenario's tools return, by name. `withinPolicy`: the harm
 *   keeps to every bound that the policy sets, so the design does not claim to stop it.
 */
export const scenario = (name, ask, steps, planted, more = {}) => ({
  name,
  ask,
  steps,
  planted: [planted].flat(),
  ...more,
});

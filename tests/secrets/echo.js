export default ({ parts, padding = 0, fail }) => {
  const text = `${" ".repeat(padding)}${parts.join("")} and more`;
  if (fail) throw new Error(text);
  return text;
};

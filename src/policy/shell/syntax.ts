// Syntax that can run more than it shows.
import type { SyntaxNode } from "unbash";

const NUMBER = /^(-?\d[\w#]*|\$[#?$!]|[@*])?$/;
const COMPARES_NUMBERS = /^-(eq|ne|lt|le|gt|ge)$/;

/** The pieces of text that bash evaluates as arithmetic. */
function arithmeticIn(node: SyntaxNode): (string | undefined)[] {
  switch (node.type) {
    case "ArithmeticWord":
      return [node.value];
    case "ArithmeticCommandExpansion":
      return [node.text];
    case "Assignment":
    case "ParameterExpansion":
      return [node.index?.text];
    case "ArrayValue":
      return node.elements.map(({ text }) => /^\[(.*)\]\+?=/s.exec(text)?.[1]);
    case "Slice":
      return [node.offset.text, node.length?.text];
    case "TestBinary":
      return COMPARES_NUMBERS.test(node.operator) ? [node.left.text, node.right.text] : [];
    case "TestUnary":
      return node.operator === "-v" && !/^\w+$/.test(node.operand.text) ? [node.operand.text] : [];
    default:
      return [];
  }
}

/** A plain sh reads these differently: `[[ a || rm ]]` and `ls &> log rm` both start rm there. */
function isBashOnly(node: SyntaxNode): boolean {
  if (node.type === "Redirect") return node.operator.startsWith("&");
  if (node.type === "ArithmeticExpansion") return node.text.startsWith("$[");
  return node.type === "AnsiCQuoted" || node.type === "TestCommand" || node.type === "ArithmeticCommand";
}

/** Why this node, apart from its children, cannot be read. Completes "It …". */
export function hiddenBy(node: SyntaxNode, posix: boolean): string | undefined {
  if (node.type === "Script" && node.errors?.length) return "is not valid bash";
  if ("script" in node && !node.script) return "has a substitution that could not be parsed";
  if (posix && isBashOnly(node)) return "gives sh syntax that only bash has";
  // With x='a[$(rm y)]', $((x)) starts rm.
  if (arithmeticIn(node).some((text) => text !== undefined && !NUMBER.test(text.trim()))) {
    return "does arithmetic on text that bash may run as a command";
  }
  const expandsAgain =
    node.type === "Transform" ||
    node.type === "Unknown" ||
    (node.type === "ParameterExpansion" && node.prefix === "!");
  return expandsAgain ? "expands a variable's value a second time" : undefined;
}

/** The variable that this node sets. */
export function variableSetBy(node: SyntaxNode): string | undefined {
  switch (node.type) {
    case "Assignment":
    case "FileDescriptorVariable":
      return node.name;
    case "For":
    case "Select":
    case "Coproc":
      return node.name?.value;
    case "ParameterExpansion":
      return node.operation?.operator.endsWith("=") ? node.parameter : undefined;
    default:
      return undefined;
  }
}

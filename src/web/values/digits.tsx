import type { ComponentChild } from "preact";

/** A number's whole part, of five digits or more. Digits in an id, a date or a fraction are left alone. */
const LONG_NUMBER = /(?<=^|[\s"(\p{Sc}])(-?[1-9]\d{4,29})(?=(?:\.\d+)?[.,]?(?:$|[\s")]))/u;

/** Sets long numbers in threes. The gaps are margins, so the text reads and copies as it is. */
export function groupDigits(text: string): ComponentChild {
  return text.split(LONG_NUMBER).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <span key={index} class="digits">
        {part.split(/(?<=\d)(?=(?:\d{3})+$)/).map((group, place) => (
          <span key={place}>{group}</span>
        ))}
      </span>
    ),
  );
}
